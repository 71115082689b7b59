"""The local outlier factor."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.models.neighbours.reference import MAX_NEIGHBORS, Reference
from outlier_checks.detectors.numerics.score_limit import CHANCE, score_limit


@dataclass(frozen=True)
class LofFit:
    reference: Reference
    radii: Floats
    """Each reference row's distance to its farthest neighbour."""
    densities: Floats
    """Each reference row's local reachability density."""
    limit: float


class Lof(Detector[LofFit]):
    """How much sparser a row's surroundings are than those of its nearest rows.

    A score near one is usual. It assumes no shape, and suits clusters of different density; the
    columns are scaled robustly first. It fails when outliers are numerous enough to be each other's
    neighbours, and can flag the rim of a very tight cluster. A far group of under about 2% of the
    rows is flagged, as is one far value, such as 9999, in up to a quarter of them. Repeated rows
    count as lying the usual distance apart, so every score is finite.

    It needs 10 rows and takes up to 100 columns. Neighbours are sought in a seeded sample of at
    most 5,000 rows, which a baseline stores. In a table of any size, a compact cluster of 50 rows
    or more, within 30 robust standard deviations of the rest, is sought out and added to it.

    Breunig, Kriegel, Ng and Sander (2000), "LOF: identifying density-based local outliers".

    >>> dense, sparse = np.linspace(0, 1, 200), np.linspace(50, 100, 200)
    >>> Lof().flag([*dense, *sparse, 3]).nonzero()[0].tolist()
    [400]
    """

    method = "lof"
    arity = "joint"
    state_type = LofFit
    stores_values = True
    stores_rows = True
    remedies = ("transform: log", "group_by", "more neighbors", "a higher threshold")

    neighbors: int = Field(
        default=50,
        ge=1,
        le=MAX_NEIGHBORS,
        description="How many nearest rows a row is compared with; at most a third of the rows.",
    )
    threshold: float | None = Field(
        default=None,
        gt=0,
        description="Flag rows whose local outlier factor is above this. "
        "By default it comes from the spread of the fitted rows' scores.",
    )

    def estimate(self, rows: Floats) -> LofFit:
        reference = Reference.of(self.method, rows, self.neighbors)
        distances, found = reference.own_neighbours()
        # Copies of a row would make its density infinite, and outliers of all the rows near it.
        copies = (distances == 0).mean(axis=1)
        radii = np.maximum(distances[:, -1], copies * reference.usual_distance(distances[:, -1]))
        densities = 1 / _reach(radii, distances, found)
        scores = _factors(radii, densities, distances, found)
        # Where a neighbourhood is a large share of the rows, a clean tail scores high too.
        share, columns = reference.neighbors / len(scores), rows.shape[1]
        least_ratio = 1.5 + (0.5 + 12 * share / columns) / columns
        limit = score_limit(scores, 3.5 + 6 / columns, least_ratio)
        return LofFit(reference, radii, densities, limit)

    def measure(self, rows: Floats, state: LofFit) -> Floats:
        return _scores(rows, state, fitted=False)

    def measure_fitted(self, rows: Floats, state: LofFit) -> Floats:
        return _scores(rows, state, fitted=True)

    def limit(self, state: LofFit) -> float:
        return self.threshold or state.limit

    def explain(self, score: float, state: LofFit) -> str:
        return (
            f"lies where rows are {score:.3g} times as far apart as around its nearest rows, "
            f"beyond the limit of {self.limit(state):.3g}"
        )

    def contributions(self, rows: Floats, state: LofFit) -> Floats:
        return state.reference.contributions(rows)

    def chance(self) -> float:
        return CHANCE


def _scores(rows: Floats, state: LofFit, *, fitted: bool) -> Floats:
    factors = partial(_factors, state.radii, state.densities)
    return state.reference.summarise(rows, factors, fitted=fitted)


def _reach(radii: Floats, distances: Floats, found: Ints) -> Floats:
    """The mean distance to the neighbours, none counting as nearer than its own radius."""
    return np.asarray(np.maximum(distances, radii[found]).mean(axis=1))


def _factors(radii: Floats, densities: Floats, distances: Floats, found: Ints) -> Floats:
    return np.asarray(densities[found].mean(axis=1) * _reach(radii, distances, found))
