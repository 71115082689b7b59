"""Distance to the nearest rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.models.neighbours.reference import MAX_NEIGHBORS, Reference
from outlier_checks.detectors.numerics.score_limit import CHANCE, score_limit

_LEAST_DISTANCE = 0.3
"""In robust standard deviations. Nearer rows are a thin tail, however dense the rest."""


@dataclass(frozen=True)
class KnnFit:
    reference: Reference
    usual_distance: float
    """In robust standard deviations. A score is a multiple of it."""
    limit: float


class Knn(Detector[KnnFit]):
    """How far a row is from its nearest rows, as a multiple of the usual distance.

    It assumes no shape, only that clean rows have others close by; the columns are scaled
    robustly first. One limit serves the whole table, so it fails where some clusters are far
    sparser than others (lof allows for that), and a tight cluster of more than `neighbors`
    outliers passes, unless it is far out in some column and under about 2% of the rows. One far
    value, such as 9999, is flagged in up to a quarter of the rows.

    It needs 10 rows and takes up to 100 columns. Neighbours are sought in a seeded sample of at
    most 5,000 rows, which a baseline stores. In a table of any size, a compact cluster of 50 rows
    or more, within 30 robust standard deviations of the rest, is sought out and added to it.

    Ramaswamy, Rastogi and Shim (2000), "Efficient algorithms for mining outliers from large data
    sets".

    >>> ring = [[np.cos(angle), np.sin(angle)] for angle in range(200)]
    >>> Knn().flag([*ring, [0, 0]]).nonzero()[0].tolist()
    [200]
    """

    method = "knn"
    arity = "joint"
    state_type = KnnFit
    stores_values = True
    stores_rows = True
    remedies = ("transform: log", "group_by", "lof", "a higher threshold")

    neighbors: int = Field(
        default=10,
        ge=1,
        le=MAX_NEIGHBORS,
        description="The distance is to the farthest of this many nearest rows, "
        "or of a third of the rows if that is fewer.",
    )
    threshold: float | None = Field(
        default=None,
        gt=0,
        description="Flag rows beyond this multiple of the usual distance. "
        "By default it comes from the spread of the fitted rows' scores.",
    )

    def estimate(self, rows: Floats) -> KnnFit:
        reference = Reference.of(self.method, rows, self.neighbors)
        distances = reference.own_neighbours()[0][:, -1]
        usual = reference.usual_distance(distances)
        scores = np.where(distances > 0, distances / usual, 1.0)
        columns = rows.shape[1]
        limit = score_limit(scores, 1.7 + 2 / columns, least_ratio=1.4 + 1.4 / max(columns, 2))
        return KnnFit(reference, usual, max(limit, _LEAST_DISTANCE / usual))

    def measure(self, rows: Floats, state: KnnFit) -> Floats:
        return state.reference.summarise(rows, _farthest, fitted=False) / state.usual_distance

    def measure_fitted(self, rows: Floats, state: KnnFit) -> Floats:
        return state.reference.summarise(rows, _farthest, fitted=True) / state.usual_distance

    def suspects_among(self, rows: Floats, state: KnnFit) -> Ints | None:
        return state.reference.outside_dense_cells(rows, self.limit(state) * state.usual_distance)

    def limit(self, state: KnnFit) -> float:
        return self.threshold or state.limit

    def explain(self, score: float, state: KnnFit) -> str:
        return (
            f"lies {score:.3g} times as far from its nearest rows as is usual, "
            f"beyond the limit of {self.limit(state):.3g}"
        )

    def contributions(self, rows: Floats, state: KnnFit) -> Floats:
        return state.reference.contributions(rows)

    def chance(self) -> float:
        return CHANCE


def _farthest(distances: Floats, _: Ints) -> Floats:
    return distances[:, -1].copy()  # A view would keep every neighbour's distance alive.
