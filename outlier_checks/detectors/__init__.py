"""Outlier detectors on plain NumPy arrays, and all that a method of your own needs.

>>> from outlier_checks.detectors import Iqr
>>> Iqr(threshold=3).flag([1, 2, 3, 4, 99]).tolist()
[False, False, False, False, True]
>>> DETECTORS["iqr"] is Iqr
True
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.fitted import Expectation
from outlier_checks.detectors.core.options import Alpha, Seed, Side
from outlier_checks.detectors.core.robust import median_and_mad
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.detectors.registry import BuiltIn, Registry
from outlier_checks.errors import CannotFitError

if TYPE_CHECKING:
    from outlier_checks.detectors.conditional.method import Conditional
    from outlier_checks.detectors.fences.adjusted_boxplot.method import AdjustedBoxplot
    from outlier_checks.detectors.fences.auto.method import Auto
    from outlier_checks.detectors.fences.cutoff import Cutoff
    from outlier_checks.detectors.fences.gesd.method import Gesd
    from outlier_checks.detectors.fences.hampel.method import Hampel
    from outlier_checks.detectors.fences.iqr import Iqr
    from outlier_checks.detectors.fences.mad import Mad
    from outlier_checks.detectors.fences.quantile import Quantile
    from outlier_checks.detectors.fences.zipf import Zipf
    from outlier_checks.detectors.fences.zscore import Zscore
    from outlier_checks.detectors.models.covariance.mahalanobis import Mahalanobis
    from outlier_checks.detectors.models.covariance.mcd import Mcd
    from outlier_checks.detectors.models.histogram.method import Histogram
    from outlier_checks.detectors.models.isolation_forest.method import IsolationForest
    from outlier_checks.detectors.models.kde.method import Kde
    from outlier_checks.detectors.models.mixture.method import Mixture
    from outlier_checks.detectors.models.neighbours.knn import Knn
    from outlier_checks.detectors.models.neighbours.lof import Lof
    from outlier_checks.detectors.models.rare import Rare
    from outlier_checks.detectors.models.stuck.method import Stuck

__all__ = [
    "BUILT_IN",
    "DETECTORS",
    "AdjustedBoxplot",
    "Alpha",
    "Auto",
    "CannotFitError",
    "Conditional",
    "Cutoff",
    "Detector",
    "Expectation",
    "FenceDetector",
    "Fences",
    "Floats",
    "Gesd",
    "Hampel",
    "Histogram",
    "Ints",
    "Iqr",
    "IsolationForest",
    "Kde",
    "Knn",
    "Lof",
    "Mad",
    "Mahalanobis",
    "Mask",
    "Mcd",
    "Mixture",
    "Quantile",
    "Rare",
    "Scaling",
    "Seed",
    "Side",
    "Stuck",
    "Zipf",
    "Zscore",
    "median_and_mad",
]

# Each is imported when first asked for, since a schema uses few of them.
_CLASSES = {
    "adjusted_boxplot": ("fences.adjusted_boxplot.method", "AdjustedBoxplot"),
    "auto": ("fences.auto.method", "Auto"),
    "cutoff": ("fences.cutoff", "Cutoff"),
    "gesd": ("fences.gesd.method", "Gesd"),
    "hampel": ("fences.hampel.method", "Hampel"),
    "iqr": ("fences.iqr", "Iqr"),
    "mad": ("fences.mad", "Mad"),
    "quantile": ("fences.quantile", "Quantile"),
    "zipf": ("fences.zipf", "Zipf"),
    "zscore": ("fences.zscore", "Zscore"),
    "histogram": ("models.histogram.method", "Histogram"),
    "isolation_forest": ("models.isolation_forest.method", "IsolationForest"),
    "kde": ("models.kde.method", "Kde"),
    "knn": ("models.neighbours.knn", "Knn"),
    "lof": ("models.neighbours.lof", "Lof"),
    "mahalanobis": ("models.covariance.mahalanobis", "Mahalanobis"),
    "mcd": ("models.covariance.mcd", "Mcd"),
    "mixture": ("models.mixture.method", "Mixture"),
    "rare": ("models.rare", "Rare"),
    "stuck": ("models.stuck.method", "Stuck"),
    "conditional": ("conditional.method", "Conditional"),
}
BUILT_IN: Mapping[str, type[Detector[Any]]] = BuiltIn(_CLASSES)
"""The methods that come with this package, by name."""
DETECTORS: Mapping[str, type[Detector[Any]]] = Registry(BUILT_IN)
"""Those, and the methods of the entry point group `outlier_checks.methods`."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> type[Detector[Any]]:
        for method, (_, kind) in _CLASSES.items():
            if kind == name:
                return BUILT_IN[method]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
