import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from outlier_checks.detectors import IsolationForest, Knn, Lof, Mcd

COUNTERPARTS = {"MCD": Mcd(), "KNN": Knn(), "LOF": Lof(), "IForest": IsolationForest()}


@pytest.mark.parametrize("peer", COUNTERPARTS)
def test_ranks_labelled_outliers_as_well_as_pyod(reference, peer):
    """Run with `-s` to see the figures."""
    detector = COUNTERPARTS[peer]
    pyod = pd.read_csv(reference / "labelled/pyod_roc_auc.csv", index_col="dataset")[peer]
    figures = []
    for name in pyod.index:
        table = pd.read_parquet(reference / f"labelled/{name}.parquet")
        labels = table.pop("label")
        state = detector.fit(table)
        scores = detector.score(table, state, fitted=True)
        flags = scores > detector.limit(state)
        figures.append((roc_auc_score(labels, scores), f1_score(labels, flags)))
    auc, f1 = np.mean(figures, axis=0)
    print(f"{detector.method}: ROC-AUC {auc:.3f} (PyOD {pyod.mean():.3f}), F1 {f1:.3f}")
    assert auc >= pyod.mean() - 0.01
