"""The isolation forest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.options import Seed
from outlier_checks.detectors.models.isolation_forest.forest import Forest, expected_cuts
from outlier_checks.detectors.models.isolation_forest.paths import Paths
from outlier_checks.detectors.models.isolation_forest.span import Span
from outlier_checks.detectors.numerics.sampling import seeded_sample
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.detectors.numerics.score_limit import CHANCE, score_limit
from outlier_checks.detectors.numerics.sentinels import set_aside
from outlier_checks.detectors.numerics.sizes import require_size
from outlier_checks.threads import map_in_threads, slices

MIN_ROWS = 10
MAX_COLUMNS = 100
SAMPLE_ROWS = 10_000
_HIGHEST_LIMIT = 0.87
_OVERSHOOT_WEIGHT = 3
_ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class ForestFit:
    scaling: Scaling
    span: Span
    forest: Forest
    limit: float


class IsolationForest(Detector[ForestFit]):
    """How few random cuts it takes to set a row apart from the rest.

    Scores run from 0 to 1, and about 0.5 or less is usual. It assumes only that outliers are
    few and different. Its cuts follow the columns, so it misses rows that break a correlation
    (mcd finds those) or lie between clusters (knn does), and it flags the rare values of a
    column that is mostly one value. A plain forest scores a value far beyond the data like one at
    its edge; here the score goes on rising towards 1, unless over 2.5% of a column's values lie
    that far out on one side. One such value, repeated in up to a quarter of the rows, is flagged.

    It needs 10 rows and takes up to 100 columns. Each tree has at most 64 leaves and is grown on
    256 rows of a seeded sample of at most 10,000, with each column's range cut into 256 steps.

    Liu, Ting and Zhou (2008), "Isolation forest".

    >>> grid = [[x, y] for x in range(15) for y in range(15)]
    >>> IsolationForest().flag([*grid, [90, -60]]).nonzero()[0].tolist()
    [225]
    """

    method = "isolation_forest"
    arity = "joint"
    state_type = ForestFit
    remedies = ("transform: log", "group_by", "knn", "a higher threshold")

    trees: int = Field(
        default=100, ge=1, le=1000, description="More trees give steadier scores, and take longer."
    )
    threshold: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Flag rows whose isolation score is above this. "
        "By default it comes from the spread of the fitted rows' scores.",
    )
    seed: Seed = 0

    def estimate(self, rows: Floats) -> ForestFit:
        require_size(self.method, rows, min_rows=MIN_ROWS, max_columns=MAX_COLUMNS)
        scaling = Scaling.of(rows)
        sample = seeded_sample(rows, SAMPLE_ROWS, self.seed, scaling)
        sample, _, _ = set_aside(sample, np.sort(sample.T))
        standard = scaling.apply(sample)
        span = Span.of(standard)
        forest = Forest.grow(span.steps(standard), self.trees, np.random.default_rng(self.seed))
        scores, columns = _scores(sample, scaling, span, forest), rows.shape[1]
        limit = score_limit(scores, 4 + 1 / columns, least_ratio=1.2 + 0.25 / columns)
        return ForestFit(scaling, span, forest, min(limit, _HIGHEST_LIMIT))

    def measure(self, rows: Floats, state: ForestFit) -> Floats:
        return _scores(rows, state.scaling, state.span, state.forest)

    def limit(self, state: ForestFit) -> float:
        return self.threshold or state.limit

    def explain(self, score: float, state: ForestFit) -> str:
        return (
            f"is easily set apart from the other rows: its isolation score is {score:.3g}, "
            f"beyond the limit of {self.limit(state):.3g}"
        )

    def contributions(self, rows: Floats, state: ForestFit) -> Floats:
        return np.square(state.span.shares(state.scaling.apply(rows)))

    def chance(self) -> float:
        return CHANCE


def _scores(rows: Floats, scaling: Scaling, span: Span, forest: Forest) -> Floats:
    paths = Paths(forest, rows.shape[1])
    usual_length = expected_cuts(np.array(forest.rows_per_tree))

    def score_part(part: slice) -> Floats:
        standard = scaling.apply(rows[part])
        # The farther a row lies outside the span, the likelier the first cut sets it apart.
        shortening = 1 + _OVERSHOOT_WEIGHT * span.overshoot(standard)
        return np.exp2(-paths.mean_lengths(span.steps(standard)) / shortening / usual_length)

    return np.concatenate(map_in_threads(score_part, slices(len(rows), _ROWS_AT_ONCE)))
