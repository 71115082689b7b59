"""False alarms and planted outliers for every method; ranking on labelled tables beside PyOD."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from outlier_checks.detectors import DETECTORS
from tests.benchmarks import harness
from tests.support import METHODS

SIZES = (300, 5000, 10**6)
COUNTERPARTS = {
    "mcd": "MCD",
    "mixture": "GMM",
    "knn": "KNN",
    "lof": "LOF",
    "isolation_forest": "IForest",
}


def trial(method, rows, seed):
    """The share of clean normal rows flagged, and the share of planted outliers found."""
    detector, rng = DETECTORS[method](), np.random.default_rng(seed)
    columns = 1 if detector.arity == "one" else 2
    values = rng.normal(size=(rows, columns))
    # gesd looks for ten at most, and zipf only upward, where a power law leaves much room.
    count = min(rows // 100, 10 if method == "gesd" else 1000)
    directions = rng.normal(size=(count, columns))
    planted = (
        directions
        / np.linalg.norm(directions, axis=1, keepdims=True)
        * rng.uniform(8, 30, (count, 1))
    )
    if method == "zipf":
        values, planted = values + 10, 10 * abs(planted)
    spoiled, places = values.copy(), rng.choice(rows, count, replace=False)
    spoiled[places] = planted
    return detector.flag(values).mean(), detector.flag(spoiled)[places].mean()


def main(word):
    harness.heading("flagged of clean / found of planted", *(f"{rows:,} rows" for rows in SIZES))
    for method in METHODS:
        if word in method and method not in ("cutoff", "quantile", "rare", "stuck"):
            found = [
                np.mean(
                    [trial(method, rows, seed) for seed in range(max(1, 30_000 // rows))], axis=0
                )
                for rows in SIZES
            ]
            harness.row(method, *(f"{alarms:.2%} / {caught:.0%}" for alarms, caught in found))
    if folder := os.environ.get("OUTLIER_CHECKS_REFERENCE_DATA"):
        print()
        labelled(Path(folder) / "labelled", word)


def labelled(folder, word):
    pyod = pd.read_csv(folder / "pyod_roc_auc.csv", index_col="dataset")
    harness.heading("method", "mean ROC-AUC", "PyOD's", "mean F1 at defaults")
    for method in (method for method in COUNTERPARTS if word in method):
        detector, figures = DETECTORS[method](), []
        for name in pyod.index:
            labels = (table := pd.read_parquet(folder / f"{name}.parquet")).pop("label")
            scores = detector.score(table, state := detector.fit(table), fitted=True)
            figures.append(
                (roc_auc_score(labels, scores), f1_score(labels, scores > detector.limit(state)))
            )
        auc, f1 = np.mean(figures, axis=0)
        harness.row(method, f"{auc:.3f}", f"{pyod[COUNTERPARTS[method]].mean():.3f}", f"{f1:.2f}")
    print(f"\nPyOD's best is {pyod.mean().idxmax()}, at {pyod.mean().max():.3f}.")
