"""Robust distance from the minimum covariance determinant estimate."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.options import Alpha, Seed, rows_in
from outlier_checks.detectors.core.regions import KeptEllipsoid
from outlier_checks.detectors.models.covariance.ellipsoid import Ellipsoid, new_row_limit
from outlier_checks.detectors.models.covariance.fastmcd import best_subset
from outlier_checks.detectors.models.covariance.reweighting import reweight
from outlier_checks.detectors.models.covariance.scatter import Scatter
from outlier_checks.detectors.numerics.blas import one_blas_thread
from outlier_checks.detectors.numerics.sampling import rows_where, seeded_sample
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.detectors.numerics.sizes import require_size

MAX_COLUMNS = 100
SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 4_000_000


@dataclass(frozen=True)
class McdFit:
    ellipsoid: Ellipsoid
    """Fitted on the rows that agree with the best subset."""
    subset_rows: int
    log_determinant: float
    """Of the best subset's sample covariance, in the columns' own units."""


class Mcd(Detector[McdFit]):
    """Distance from the centre of the tightest half of the rows, which outliers cannot sway.

    It assumes that most rows form one elliptical cloud, and withstands outliers in nearly half
    of them. It fails on data that is skewed, curved or has several humps, where it flags a whole
    tail or hump. Where most rows share a value or keep an exact relation, the spread in that
    direction comes from the rows that differ; but rows that plainly break a relation, up to a
    tenth of them, are outliers.

    It needs two more rows than twice the columns, and flags more than alpha of clean rows below
    about a hundred rows (0.6% at 30 rows, 2.6% at 10). It takes up to 100 columns, and fits
    on a seeded sample of at most 100,000 rows and four million values.

    Rousseeuw and Van Driessen (1999), "A fast algorithm for the minimum covariance determinant
    estimator".

    >>> rows = [[x, x + x % 3] for x in range(60)] + [[10, 50], [11, 51], [12, 50]]
    >>> Mcd().flag(rows).nonzero()[0].tolist()
    [60, 61, 62]
    """

    method = "mcd"
    arity = "several"
    state_type = McdFit
    has_region = True
    remedies = ("transform: log", "group_by", "mixture", "a larger support_fraction")

    alpha: Alpha = 0.001
    support_fraction: float | None = Field(
        default=None,
        ge=0.5,
        le=1,
        description="The share of rows trusted to be clean. By default, and at the least, "
        "(rows + columns + 1) / 2 of them.",
    )
    seed: Seed = 0

    @one_blas_thread()
    def estimate(self, rows: Floats) -> McdFit:
        columns = rows.shape[1]
        require_size(self.method, rows, min_rows=2 * columns + 2, max_columns=MAX_COLUMNS)
        scaling = Scaling.of(rows)
        size = min(SAMPLE_ROWS, SAMPLE_CELLS // columns)
        sample = scaling.apply(np.asfortranarray(seeded_sample(rows, size, self.seed, scaling)))
        trusted = math.floor(rows_in(self.support_fraction or 0.0, len(sample)))
        support = max(trusted, (len(sample) + columns + 1) // 2)
        subset = best_subset(sample, support, self.seed)
        raw = Scatter.of(rows_where(sample, subset), scaling.rounding())
        ellipsoid = Ellipsoid.of(scaling, *reweight(sample, subset, raw, scaling.rounding()))
        log_spreads = np.log(raw.spread) + np.log(scaling.scale)
        return McdFit(ellipsoid, support, 2 * float(log_spreads.sum()))

    def measure(self, rows: Floats, state: McdFit) -> Floats:
        return state.ellipsoid.distances(rows)

    def limit(self, state: McdFit) -> float:
        return new_row_limit(self.alpha, state.ellipsoid.rows_fitted, state.ellipsoid.dimensions)

    def region(self, state: McdFit) -> KeptEllipsoid:
        return state.ellipsoid.within(self.limit(state))

    def explain(self, score: float, state: McdFit) -> str:
        return (
            f"lies at robust distance {score:.3g} from the centre, "
            f"beyond the limit of {self.limit(state):.3g}"
        )

    def contributions(self, rows: Floats, state: McdFit) -> Floats:
        return state.ellipsoid.contributions(rows)
