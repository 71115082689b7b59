"""The contract of methods that draw a lower and an upper fence around one column."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, cast

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.fitted import Fitted, Grouped, RowsToJudge
from outlier_checks.detectors.core.fitted_models import as_json
from outlier_checks.detectors.core.grouping import for_each_block
from outlier_checks.detectors.core.options import Side
from outlier_checks.detectors.core.regions import KeptRange, Region
from outlier_checks.detectors.core.robust import ROUNDING
from outlier_checks.errors import CannotFitError
from outlier_checks.threads import CACHED_VALUES, map_in_threads, slices

_COMPARED_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Fences:
    """One entry for each group (for a series, each row); NaN where there is no fit.

    A value on a fence is inside it. One set of fences serves flagging, scoring and clipping.

    >>> fences = Fences.between(np.array([0.0]), np.array([10.0]))
    >>> fences.outside(np.array([-1.0, 10.0, 11.0])).tolist()
    [True, False, True]
    """

    lower: Floats
    upper: Floats
    scale: Floats
    """The distance that adds one to a score."""

    @classmethod
    def around(
        cls, low: Floats, high: Floats, scale: Floats, threshold: float, side: Side = "both"
    ) -> Fences:
        """Fences `threshold` times `scale` below `low` and above `high`."""
        reach = threshold * scale
        return cls(low - reach, np.add(high, reach, out=reach), scale).facing(side)

    @classmethod
    def between(cls, lower: Floats, upper: Floats) -> Fences:
        """Given fences, scaled by their distance or else by the size of the only one."""
        size = np.minimum(np.abs(lower), np.abs(upper))
        scale = np.where(np.isfinite(lower) & np.isfinite(upper), upper - lower, size)
        return cls(lower, upper, np.where((scale > 0) & (scale < np.inf), scale, 1.0))

    @classmethod
    def absent(cls, count: int) -> Self:
        return cls(*np.full((len(fields(cls)), count), np.nan))

    @classmethod
    def joined(cls, parts: list[Fences]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def put(self, entries: Ints | Mask | slice, found: Fences) -> None:
        for name, column in vars(self).items():
            column[entries] = getattr(found, name)

    def facing(self, side: Side) -> Fences:
        """Open the side that holds no outliers."""
        lower, upper = self.lower, self.upper
        if side == "upper":
            lower = np.where(np.isnan(lower), np.nan, -np.inf)
        if side == "lower":
            upper = np.where(np.isnan(upper), np.nan, np.inf)
        return Fences(lower, upper, self.scale)

    def take(self, entries: Ints | slice) -> Self:
        return type(self)(*(column[entries] for column in vars(self).values()))

    def nearest(self, values: Floats) -> Fences:
        """The pair of fences that decides each value, where a subclass has more than one pair."""
        return self

    def padded(self) -> tuple[Floats, Floats]:
        """The fences plus rounding error, so that a value on one stays inside in any units."""
        lower, upper = np.abs(self.lower), np.abs(self.upper)
        lower[lower == np.inf], upper[upper == np.inf] = 0, 0
        slack = 4 * ROUNDING * (np.fmax(lower, upper) + self.scale)
        return self.lower - slack, self.upper + slack

    def outside(self, values: Floats, entries: Ints | None = None) -> Mask:
        """`entries` names each value's fences; without it they pair off, or one serves all."""
        if entries is None and len(self.lower) > 1:
            # With fences for every value, only the few outside are worth padding.
            outside = (values < self.lower) | (values > self.upper)
            rows = np.flatnonzero(outside)
            outside[rows] = self.take(rows).outside(values[rows], np.arange(len(rows)))
            return outside
        lower, upper = self.padded()
        outside = np.empty(len(values), bool)

        def compare(part: slice) -> None:
            own = slice(None) if entries is None else entries[part]
            np.logical_or(values[part] < lower[own], values[part] > upper[own], out=outside[part])

        step = _COMPARED_AT_ONCE if entries is None else CACHED_VALUES
        map_in_threads(compare, slices(len(values), step))
        return outside

    def scores(self, values: Floats, limit: float) -> Floats:
        """`limit` on a fence, and one more for each `scale` beyond it."""
        lower, upper = self.padded()
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            excess = np.maximum(lower - values, values - upper)
            scores: Floats = limit + excess / self.scale
        if (flat := self.scale == 0).any():
            scores[flat & (excess <= 0)] = 0.0
        return scores


class FenceDetector(Detector[Fences]):
    """A method that draws two fences. It defines `fit_block`, which fits many groups at once.

    >>> class Halves(FenceDetector):
    ...     method, fence_name = "halves", "half or double of the median"
    ...
    ...     def fit_block(self, block):
    ...         median = np.median(block, axis=1)
    ...         return Fences.between(median / 2, median * 2)
    >>> Halves().flag([9, 10, 11, 4, 30]).tolist()
    [False, False, False, True, True]
    """

    state_type: ClassVar[type[Fences]] = Fences
    has_fences = True
    has_region = True
    remedies: ClassVar[tuple[str, ...]] = ("auto", "transform: log", "group_by", "adjusted_boxplot")

    @abstractmethod
    def fit_block(self, block: Floats) -> Fences:
        """Fences for each row of `block`: groups of one size, at least `min_rows()`.

        The values are finite and are not to be changed.
        """

    def min_rows(self) -> int:
        return 3

    def why_unfitted(self) -> str:
        """Why a group is left without fences."""
        return f"{self.method} needs at least {self.min_rows()} values"

    def fit_groups(self, grouped: Grouped) -> Fitted:
        return FittedFences(self, self.fit_each(grouped.values[:, 0], grouped.sizes))

    def fit_each(self, values: Floats, sizes: Ints) -> Fences:
        """Groups of one size make a matrix, so the loop is over sizes rather than groups."""
        if len(sizes) == 1 and sizes[0] >= self.min_rows():
            return self.fit_block(values[None, :])
        fences = self.state_type.absent(len(sizes))
        for_each_block(
            lambda members, block: fences.put(members, self.fit_block(block)),
            values,
            sizes,
            self.min_rows(),
        )
        return fences

    def load(self, stored: list[dict[str, Any]]) -> Fitted:
        columns = (
            np.array([np.nan if "unfitted" in s else s[field.name] for s in stored], np.float64)
            for field in fields(self.state_type)
        )
        return FittedFences(self, self.state_type(*columns))

    def regions(self, fitted: Fitted) -> list[Region | None]:
        stored = cast(FittedFences, fitted).stored
        columns = [getattr(stored, name) for name in KeptRange._fields if name in vars(stored)]
        ranges = (KeptRange(*entry) for entry in zip(*columns, strict=True))
        return [None if np.isnan(kept.upper) else kept for kept in ranges]

    def estimate(self, rows: Floats) -> Fences:
        if len(rows) >= self.min_rows():
            fences = self.fit_block(rows.T)
            if not np.isnan(fences.upper).all():
                return fences
        raise CannotFitError(self.why_unfitted())

    def measure(self, rows: Floats, state: Fences) -> Floats:
        return state.nearest(rows[:, 0]).scores(rows[:, 0], self.limit(state))

    def limit(self, state: Fences) -> float:
        return float(getattr(self, "threshold", 0.0))

    def explain(self, score: float, state: Fences) -> str:
        return f"is beyond the {self.fence_name}"


@dataclass(frozen=True)
class FittedFences:
    detector: FenceDetector
    stored: Fences

    def has_fit(self) -> Mask:
        return ~np.isnan(self.stored.upper)

    def why_unfitted(self) -> str:
        return self.detector.why_unfitted()

    def lacks_fit(self, rows: RowsToJudge) -> None:
        return None

    def judge(self, rows: RowsToJudge) -> tuple[Mask, None]:
        fences = self.stored if rows.entries is not None else self._of(rows)
        return fences.outside(rows.values[:, 0], rows.entries), None

    def judge_by_all(self, rows: RowsToJudge) -> Mask:
        stored, values = self.stored, rows.values[:, 0]
        lowest = np.argmax(stored.lower == np.fmin.reduce(stored.lower))
        highest = np.argmax(stored.upper == np.fmax.reduce(stored.upper))
        lower, upper = stored.take(np.array([lowest, highest])).padded()
        return np.asarray((values < np.fmin.reduce(lower)) | (values > np.fmax.reduce(upper)))

    def scores(self, rows: RowsToJudge) -> Floats:
        return self.detector.measure(rows.values, self._of(rows))

    def limits(self, rows: RowsToJudge) -> Floats:
        return np.array([self.detector.limit(self.stored)])

    def fences(self, rows: RowsToJudge) -> Fences:
        return self._of(rows).nearest(rows.values[:, 0])

    def _of(self, rows: RowsToJudge) -> Fences:
        return self.stored.take(slice(-1, None) if rows.entries is None else rows.entries)

    def last_fences(self) -> Fences:
        return self.stored.take(slice(-1, None))

    def expected(self, rows: RowsToJudge) -> None:
        return None

    def explain(self, rows: RowsToJudge, scores: Floats) -> None:
        return None

    def contributions(self, rows: RowsToJudge) -> Floats:
        return np.ones_like(rows.values)

    def evidence(self, rows: RowsToJudge) -> None:
        return None

    def holds_rows(self) -> bool:
        return False

    def joined(self, later: Sequence[FittedFences]) -> FittedFences:
        return FittedFences(self.detector, self.stored.joined([p.stored for p in [self, *later]]))

    def to_json(self) -> list[dict[str, Any]]:
        columns = {name: as_json(column.tolist()) for name, column in vars(self.stored).items()}
        unfitted = {"unfitted": self.detector.why_unfitted()}
        return [
            unfitted if fences[1] == "nan" else dict(zip(columns, fences, strict=True))
            for fences in zip(*columns.values(), strict=True)
        ]
