"""Outliers by a mixture of Gaussians."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.options import Alpha, Seed
from outlier_checks.detectors.models.mixture.em import MixtureFitter, fewest_rows
from outlier_checks.detectors.models.mixture.gaussians import Gaussians, combine
from outlier_checks.detectors.numerics.blas import one_blas_thread
from outlier_checks.detectors.numerics.bulk import Bulk
from outlier_checks.detectors.numerics.rarity import times_lower
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.detectors.numerics.tails import surprise_limit
from outlier_checks.errors import CannotFitError
from outlier_checks.threads import map_in_threads, slices

_MOST_COLUMNS = 100
_CELLS_AT_ONCE = 2**17


@dataclass(frozen=True)
class MixtureFit:
    scaling: Scaling
    components: Gaussians
    """In scaled units."""
    typical_log_density: float = 0.0
    limit: float = 0.0


class Mixture(Detector[MixtureFit]):
    """Flags rows that are unlikely under a mixture of Gaussians: for data with several humps.

    It tries up to 8 components and keeps the number with the lowest BIC. A component must hold
    2.5% of the rows, and at least 10, or it is dropped, so a few outliers cannot earn one; a real
    group that small is flagged as well. The score is the log of how much lower the density is
    than at a typical row. The limit extends the tail of the scores, so no share of the rows has
    to be flagged.

    It assumes that a few ellipses cover the data. On very long tails it flags up to about 1.5%:
    use transform: log. Outliers that are many and alike become a hump of their own, unless they are
    one value far beyond the rest, such as 9999, in up to a quarter of the rows. It fits on a seeded
    sample of 20,000 rows, takes at most 100 columns, and needs 10 rows, or two for each column and
    two more, for every component.

    Fraley and Raftery (2002), "Model-based clustering, discriminant analysis, and density
    estimation".

    >>> humps = [*np.linspace(10, 12, 100), *np.linspace(30, 32, 100)]
    >>> Mixture().flag([*humps, 21]).nonzero()[0].tolist()
    [200]
    """

    method = "mixture"
    arity = "joint"
    state_type = MixtureFit
    remedies = ("transform: log", "group_by", "kde")

    components: Annotated[int, Field(ge=1, le=40)] | Literal["auto"] = Field(
        default="auto", description="How many Gaussians to fit; auto chooses by BIC."
    )
    alpha: Alpha = 0.001
    seed: Seed = 0

    @one_blas_thread()
    def estimate(self, rows: Floats) -> MixtureFit:
        self._check_size(*rows.shape)
        bulk = Bulk.of(rows, self.alpha, self.seed)
        points = np.ascontiguousarray(bulk.scaling.apply(bulk.keep(bulk.sample)).T)
        fitter = MixtureFitter(points, bulk.step, self.seed)
        try:
            count = self.components
            components = fitter.best() if count == "auto" else fitter.fit(count)[0]
        except np.linalg.LinAlgError as error:
            raise CannotFitError("the values differ too much in size for a mixture") from error
        state = MixtureFit(bulk.scaling, components)
        scores = self.measure(bulk.sample, state)
        typical = float(np.median(scores))
        limit = surprise_limit(scores, self.alpha)
        return replace(state, typical_log_density=-typical, limit=limit - typical)

    def measure(self, rows: Floats, state: MixtureFit) -> Floats:
        scores = np.empty(len(rows))

        def fill(part: slice) -> None:
            points = np.ascontiguousarray(state.scaling.apply(rows[part]).T)
            logs, _ = combine(state.components.log_densities(points))
            scores[part] = state.typical_log_density - logs

        map_in_threads(fill, slices(len(rows), _CELLS_AT_ONCE // state.components.means.size))
        return scores

    def limit(self, state: MixtureFit) -> float:
        return state.limit

    def explain(self, score: float, state: MixtureFit) -> str:
        count = len(state.components.weights)
        model = "Gaussian" if count == 1 else f"mixture of {count} Gaussians"
        return f"lies where the density of the fitted {model} is {times_lower(score)}"

    def contributions(self, rows: Floats, state: MixtureFit) -> Floats:
        return state.components.surprises(state.scaling.apply(rows).T).T

    def _check_size(self, size: int, columns: int) -> None:
        if columns > _MOST_COLUMNS:
            raise CannotFitError(
                f"mixture takes at most {_MOST_COLUMNS} columns, not {columns}; "
                "try isolation_forest"
            )
        needed = fewest_rows(columns) * (1 if self.components == "auto" else self.components)
        if size < needed:
            raise CannotFitError(
                f"mixture needs at least {needed} rows, {fewest_rows(columns)} for each component"
            )
