"""Outliers by a kernel density estimate."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.options import Alpha
from outlier_checks.detectors.models.kde.kernels import Kernels
from outlier_checks.detectors.models.kde.lattice import Lattice
from outlier_checks.detectors.numerics.bulk import Bulk
from outlier_checks.detectors.numerics.ranges import outside_safe_runs
from outlier_checks.detectors.numerics.rarity import times_lower
from outlier_checks.detectors.numerics.sampling import between, seeded_sample
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.detectors.numerics.tails import surprise_limit
from outlier_checks.errors import CannotFitError
from outlier_checks.threads import map_in_threads, slices

_MOST_COLUMNS = 20
_BINNED_FROM = 200
_SAMPLED_KERNELS = 1000
_ROWS_AT_ONCE = 2**15
_ISOLATED_DISTANCE = 2.0
_ISOLATED_SUM = math.exp(-(_ISOLATED_DISTANCE**2) / 2)
_JUST_BEYOND = 0.01
_BLAME_NEIGHBOURS = 8


@dataclass(frozen=True)
class KdeFit:
    scaling: Scaling
    """Its scale is each column's bandwidth."""
    kernels: Kernels
    fitted_lower: Floats
    fitted_upper: Floats
    """Rows beyond these bounds have no kernel."""
    typical_log_sum: float = 0.0
    limit: float = 0.0


class Kde(Detector[KdeFit]):
    """Flags rows where a smooth estimate of the density is very low, whatever the data's shape.

    Each row spreads a Gaussian kernel, and no row counts toward its own density. The score is the
    log of how much lower the density is than at a typical row; for a row with no other within two
    bandwidths it grows with the distance to the nearest. The limit extends the tail of the
    scores, so no share of the rows has to be flagged. A far group of under about 2% of the rows
    is left out of the fit, and flagged, as is one far value, such as 9999, in up to a quarter of
    them. A group in a gap between humps vouches for itself.

    One or two columns are binned, and use every row. More columns, or two with tails too long to
    bin, use a sample of 1,000 rows and are far slower. It blurs narrow ridges, such as two
    closely related columns, and loses power beyond about five columns: prefer mixture or knn
    there. It takes at most 20 columns, and needs 10 rows for each.

    Silverman (1986), "Density Estimation for Statistics and Data Analysis".

    >>> humps = [*np.linspace(10, 12, 100), *np.linspace(30, 32, 100)]
    >>> Kde().flag([*humps, 21]).nonzero()[0].tolist()
    [200]
    """

    method = "kde"
    arity = "joint"
    state_type = KdeFit
    stores_values = True
    remedies = ("a larger bandwidth", "transform: log", "group_by")

    bandwidth: Annotated[float, Field(ge=1e-6, le=1e6)] | Literal["auto"] = Field(
        default="auto",
        description="The kernel's width, in robust standard deviations of each column.",
    )
    alpha: Alpha = 0.001

    def estimate(self, rows: Floats) -> KdeFit:
        size, columns = rows.shape
        if columns > _MOST_COLUMNS:
            raise CannotFitError(
                f"kde takes at most {_MOST_COLUMNS} columns, not {columns}; "
                "try mixture, knn or isolation_forest"
            )
        if size < 10 * columns:
            raise CannotFitError(f"kde needs at least {10 * columns} rows, 10 for each column")
        bulk, kept = Bulk.trim(rows, self.alpha)
        state = KdeFit(*self._place_kernels(kept, bulk), bulk.lower, bulk.upper)
        scores = self.measure_fitted(bulk.sample, state)
        typical = float(np.median(scores))
        # A spot that holds a share alpha of the rows by itself cannot be among the rarest alpha.
        common = -math.log(self.alpha * state.kernels.weights.sum())
        limit = max(surprise_limit(scores, self.alpha), common)
        return replace(state, typical_log_sum=-typical, limit=limit - typical)

    def measure(self, rows: Floats, state: KdeFit) -> Floats:
        return _scores(rows, state, fitted=False)

    def measure_fitted(self, rows: Floats, state: KdeFit) -> Floats:
        return _scores(rows, state, fitted=True)

    def density(self, rows: Floats, state: KdeFit) -> Floats:
        """The estimate itself at finite rows, in the columns' own units."""
        sums = state.kernels.sum_function()(state.scaling.apply(self._as_rows(rows)), None)
        volume = np.prod(math.sqrt(2 * math.pi) * state.scaling.scale)
        return np.asarray(sums / (state.kernels.weights.sum() * volume))

    def suspects_among(self, rows: Floats, state: KdeFit) -> Ints | None:
        # What a row adds to the sum at its own place is one, give or take the binning.
        needed = max(np.exp(state.typical_log_sum - state.limit), _ISOLATED_SUM) + 1.01
        if rows.shape[1] == 1:
            places, sums = state.kernels.profile()
            edges = state.scaling.centre + state.scaling.scale * places
            return outside_safe_runs(rows[:, 0], np.minimum(sums[:-1], sums[1:]) > needed, edges)
        if rows.shape[1] > 2 or state.kernels.binned:
            return None
        least_sums = state.kernels.lower_bound()
        parts = (state.scaling.apply(rows[part]) for part in slices(len(rows), _ROWS_AT_ONCE))
        return np.flatnonzero(np.hstack([least_sums(points) <= needed for points in parts]))

    def holds_rows(self, state: KdeFit) -> bool:
        return not state.kernels.binned

    def limit(self, state: KdeFit) -> float:
        return state.limit

    def explain(self, score: float, state: KdeFit) -> str:
        return f"lies where the density of rows is {times_lower(score)}"

    def contributions(self, rows: Floats, state: KdeFit) -> Floats:
        points = state.scaling.apply(rows)
        _, centres = state.kernels.nearest(points, _BLAME_NEIGHBOURS)
        return np.asarray(np.square(centres - points[:, None]).mean(axis=1))

    def _place_kernels(self, rows: Floats, bulk: Bulk) -> tuple[Scaling, Kernels]:
        if len(rows) >= _BINNED_FROM and rows.shape[1] <= 2:
            scaling = self._bandwidths(len(rows), bulk)
            if lattice := Lattice.covering(rows, scaling.apply):
                return scaling, Kernels(*lattice.condense(rows, scaling.apply), binned=True)
        sample = seeded_sample(bulk.keep(bulk.sample), _SAMPLED_KERNELS, 0, bulk.scaling)
        scaling = self._bandwidths(len(sample), bulk)
        return scaling, Kernels(scaling.apply(sample), np.ones(len(sample)), binned=False)

    def _bandwidths(self, size: int, bulk: Bulk) -> Scaling:
        if self.bandwidth != "auto":
            return Scaling(bulk.scaling.centre, bulk.scaling.scale * self.bandwidth)
        columns = len(bulk.step)
        silverman = (4 / (size * (columns + 2))) ** (1 / (columns + 4))
        # Kernels narrower than the rounding would leave a hole between every two values.
        widths = np.maximum(silverman, bulk.step / 2)
        return Scaling(bulk.scaling.centre, bulk.scaling.scale * widths)


def _scores(rows: Floats, state: KdeFit, *, fitted: bool) -> Floats:
    sums_at, sums = state.kernels.sum_function(), np.empty(len(rows))

    def fill(part: slice) -> None:
        own = between(rows[part], state.fitted_lower, state.fitted_upper) if fitted else None
        sums[part] = sums_at(state.scaling.apply(rows[part]), own)

    map_in_threads(fill, slices(len(rows), _ROWS_AT_ONCE))
    isolated = np.flatnonzero(sums < _ISOLATED_SUM)
    logs = np.log(np.maximum(sums, 1e-12, out=sums), out=sums)
    if len(isolated):
        # A Gaussian dies out so fast that every lone row of a long tail would seem impossible.
        distances = state.kernels.distance_to_others(state.scaling.apply(rows[isolated]))
        beyond = np.log(distances / _ISOLATED_DISTANCE).clip(0)
        logs[isolated] = math.log(_ISOLATED_SUM) - (rows.shape[1] + 1) * beyond
    scores = np.subtract(state.typical_log_sum, logs, out=logs)
    # Among few rows the limit is loose, but what was too far out to fit on is beyond it.
    far = isolated[~between(rows[isolated], state.fitted_lower, state.fitted_upper)]
    scores[far] = np.logaddexp(scores[far], state.limit + _JUST_BEYOND)
    return scores
