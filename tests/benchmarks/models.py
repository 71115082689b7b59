"""The speed targets of the fitted models."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from statsmodels.nonparametric.kde import KDEUnivariate
lazy from pyod.models.hbos import HBOS

import outlier_checks as oc
from outlier_checks.detectors import Kde, Mcd
from tests.benchmarks import tables


@dataclass
class Job:
    table: pd.DataFrame | None
    ours: Callable
    rivals: dict[str, tuple[Callable, float | None]]
    """Each peer's work, and the ratio to reach."""
    agree: Callable
    extrapolated: float = 1
    weighed: Callable | None = None
    """Our work inside this process, where `ours` starts another."""


def dropping(table, method, **options):
    rule = {"method": method, "columns": [*table], "action": "drop", **options}
    return partial(oc.load_schema({"tolerance": "100%", "outliers": [rule]}).validate, table)


def ranks_ours_highest(table):
    """The peer's scores must rank the rows that we dropped above those that we kept."""
    return lambda clean, scores: roc_auc_score(~table.index.isin(clean.index), scores) > 0.95


def mcd(rows, columns, target):
    table = tables.correlated(rows, columns)
    values = table.to_numpy()

    def agree(clean, fitted):
        # scikit-learn rounds the subset's size up, and a larger subset has a larger determinant.
        ours = Mcd(support_fraction=float(fitted.raw_support_.mean())).fit(values).log_determinant
        theirs = np.linalg.slogdet(np.cov(values[fitted.raw_support_].T))[1]
        return ours <= theirs + 0.001 and ranks_ours_highest(table)(clean, fitted.dist_)

    rivals = {"scikit-learn": (lambda: MinCovDet(random_state=0).fit(values), target)}
    return Job(table, dropping(table, "mcd"), rivals, agree)


def exact_density(values, within):
    """Our density against the sum of every kernel, at 200 of the rows."""
    state = Kde().fit(values)
    points, bandwidths = values[:200], state.scaling.scale
    exact = [stats.norm.pdf(values, point, bandwidths).prod(axis=1).mean() for point in points]
    return np.allclose(Kde().density(points, state), exact, rtol=within, atol=0)


def kde_of_one():
    table = tables.humps(10**6)
    values = table.c0.to_numpy()

    def theirs():
        fitted = KDEUnivariate(values).fit(fft=True)
        return -np.interp(values, fitted.support, fitted.density)

    def agree(clean, scores):
        return ranks_ours_highest(table)(clean, scores) and exact_density(values[:, None], 0.001)

    return Job(table, dropping(table, "kde"), {"statsmodels FFT": (theirs, 5)}, agree)


def kde_of_two():
    table = tables.of(np.random.default_rng(0).normal(size=(2, 10**5)))
    values = table.to_numpy()
    rivals = {
        "SciPy, from 1% of the rows": (lambda: stats.gaussian_kde(values.T)(values[:1000].T), 500)
    }
    return Job(table, dropping(table, "kde"), rivals, lambda *_: exact_density(values, 0.02), 100)


def mixture():
    table = tables.humps(10**6)
    values = table.to_numpy()

    def theirs():
        fits = [GaussianMixture(count, random_state=0).fit(values) for count in range(1, 6)]
        return -min(fits, key=lambda fit: fit.bic(values)).score_samples(values)

    return Job(
        table, dropping(table, "mixture"), {"scikit-learn": (theirs, 15)}, ranks_ours_highest(table)
    )


def histogram():
    table = tables.normal(10**6, 10)
    rules = [{"method": "histogram", "columns": [name], "action": "drop"} for name in table]
    rivals = {"PyOD HBOS": (lambda: HBOS().fit(table.to_numpy()), 4)}
    planted = (table > 300).any(axis=1)

    def agree(clean, fitted):
        """We drop every planted row, and the peer's bins are nearly empty where they lie."""
        sparse = fitted.hist_[fitted.bin_edges_[1:] > 300].max() < 0.01 * fitted.hist_.max()
        return sparse and not planted[clean.index].any() and len(clean) > 0.97 * len(table)

    return Job(table, partial(oc.load_schema({"outliers": rules}).validate, table), rivals, agree)


SCORERS = {
    "knn": lambda values: (
        NearestNeighbors(n_neighbors=10, n_jobs=-1).fit(values).kneighbors()[0][:, -1]
    ),
    "lof": lambda values: -LocalOutlierFactor(50, n_jobs=-1).fit(values).negative_outlier_factor_,
    "isolation_forest": lambda values: (
        -IsolationForest(random_state=0, n_jobs=-1).fit(values).score_samples(values)
    ),
}


def scored(method, rows, columns, target):
    table = tables.of(np.random.default_rng(0).normal(size=(columns, rows)))
    table.iloc[::500] *= 8
    rivals = {"scikit-learn": (partial(SCORERS[method], table.to_numpy()), target)}
    return Job(table, dropping(table, method), rivals, ranks_ours_highest(table))


MODEL_JOBS = {
    "mcd, 1k x 5": partial(mcd, 1000, 5, 15),
    "mcd, 100k x 10": partial(mcd, 10**5, 10, 150),
    "kde, 1M x 1": kde_of_one,
    "kde, 100k x 2": kde_of_two,
    "mixture, 1M x 1": mixture,
    # PyOD needs Numba, which has no build for Python 3.15.
    **({"histogram, 1M x 10, one by one": histogram} if find_spec("pyod") else {}),
    **{f"{method}, 100k x 5": partial(scored, method, 10**5, 5, 3) for method in ("knn", "lof")},
    **{f"{method}, 100k x 20": partial(scored, method, 10**5, 20, 1) for method in ("knn", "lof")},
    "isolation_forest, 1M x 10": partial(scored, "isolation_forest", 10**6, 10, 2),
}
