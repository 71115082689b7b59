"""Classical Mahalanobis distance."""

from __future__ import annotations

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.options import Alpha
from outlier_checks.detectors.core.regions import KeptEllipsoid
from outlier_checks.detectors.models.covariance.ellipsoid import (
    Ellipsoid,
    fitted_row_limit,
    new_row_limit,
)
from outlier_checks.detectors.models.covariance.scatter import Scatter
from outlier_checks.detectors.numerics.blas import one_blas_thread
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.detectors.numerics.sizes import require_size

MAX_COLUMNS = 1000


class Mahalanobis(Detector[Ellipsoid]):
    """Distance from the mean, allowing for the spread and correlation of the columns.

    It assumes that the rows form one normal cloud, and finds rows that are usual in each
    column but not in combination. The outliers enter the mean and covariance, so a cluster of
    them, or one wild value, can hide the rest: mcd resists that. Where the fitted rows keep an
    exact relation, any row that breaks it is flagged.

    The limit is exact for normal rows at any sample size. New rows scatter more widely than the
    fitted ones, so against a baseline their distances are scaled down to meet the same limit;
    the factor nears one as the baseline grows. It needs three more rows than columns, and takes
    up to 1,000 columns.

    Mahalanobis (1936), "On the generalised distance in statistics"; the limit is from Wilks
    (1963), "Multivariate statistical outliers".

    >>> rows = [[x, x + x % 3] for x in range(60)] + [[10, 50]]
    >>> Mahalanobis().flag(rows).nonzero()[0].tolist()
    [60]
    """

    method = "mahalanobis"
    arity = "several"
    state_type = Ellipsoid
    has_region = True
    remedies = ("transform: log", "group_by", "mixture")

    alpha: Alpha = 0.001

    @one_blas_thread()
    def estimate(self, rows: Floats) -> Ellipsoid:
        require_size(self.method, rows, min_rows=rows.shape[1] + 3, max_columns=MAX_COLUMNS)
        scaling = Scaling.of(rows)
        scatter = Scatter.of(scaling.apply(rows), scaling.rounding())
        return Ellipsoid.of(scaling, scatter, len(rows))

    def measure(self, rows: Floats, state: Ellipsoid) -> Floats:
        reach = new_row_limit(self.alpha, state.rows_fitted, state.dimensions)
        return state.distances(rows) * (self.limit(state) / reach)

    def measure_fitted(self, rows: Floats, state: Ellipsoid) -> Floats:
        return state.distances(rows)

    def limit(self, state: Ellipsoid) -> float:
        return fitted_row_limit(self.alpha, state.rows_fitted, state.dimensions)

    def region(self, state: Ellipsoid) -> KeptEllipsoid:
        return state.within(new_row_limit(self.alpha, state.rows_fitted, state.dimensions))

    def explain(self, score: float, state: Ellipsoid) -> str:
        return (
            f"lies at Mahalanobis distance {score:.3g} from the mean, "
            f"beyond the limit of {self.limit(state):.3g}"
        )

    def contributions(self, rows: Floats, state: Ellipsoid) -> Floats:
        return state.contributions(rows)
