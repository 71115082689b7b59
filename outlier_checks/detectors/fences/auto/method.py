"""Fences for a column of any shape."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.grouping import for_each_block
from outlier_checks.detectors.core.options import Side
from outlier_checks.detectors.core.robust import ROUNDING, STRAY_SHARE
from outlier_checks.detectors.fences.auto.tail import CODE_SHARE, FEW, STEPS, SUSPECT_SHARE, Tail

_USUAL_ZEROS = 0.01
"""Zero is allowed where more than this share of the rows hold it."""
_MANY = 0.02
"""Above this share of the rows, the values of one sign, or the zeros, are more than strays."""
_NEAR_CODE_SHARE = 0.1
"""A small value of the other sign, such as -1, is a code for missing up to this share."""
_NEAR_ZERO, _NEAR_ZERO_IF_SIGNED = 0.005, 0.05
"""A gap around zero is closed if it is narrower than this share of the median."""
_PROBED = 64
_SLACK = 1e-14


@dataclass(frozen=True)
class GappedFences(Fences):
    """Outer fences, and between them a gap around zero whose values are outliers too."""

    gap_lower: Floats
    gap_upper: Floats
    zero: Floats
    """1 where zero itself is allowed, and else 0."""

    def nearest(self, values: Floats) -> Fences:
        """The fences of the nearest stretch: below the gap, above it, or zero alone."""
        has_gap = self.gap_lower < self.gap_upper
        is_above = values > (self.gap_lower + self.gap_upper) / 2
        lower = np.where(has_gap & is_above, self.gap_upper, self.lower)
        upper = np.where(has_gap & ~is_above, self.gap_lower, self.upper)
        is_zero = has_gap & (self.zero == 1)
        is_zero = is_zero & (np.abs(values) < np.maximum(lower - values, values - upper))
        lower[is_zero] = upper[is_zero] = 0.0
        return Fences(lower, upper, np.broadcast_to(self.scale, lower.shape))

    def outside(self, values: Floats, entries: Ints | None = None) -> Mask:
        outside = Fences(self.lower, self.upper, self.scale).outside(values, entries)
        if (self.gap_lower < self.gap_upper).any():
            own = slice(None) if entries is None else entries
            in_gap = (values > self.gap_lower[own]) & (values < self.gap_upper[own])
            outside |= in_gap & ((values != 0) | (self.zero == 0)[own])
        return outside


@dataclass(frozen=True)
class _Sorted:
    """A column sorted within its groups, and an entry for each group that can be fitted."""

    ordered: Floats
    starts: Ints
    sizes: Ints
    negatives: Ints
    positives: Ints

    @classmethod
    def of(cls, values: Floats, sizes: Ints, fitted: Mask) -> _Sorted:
        ordered, starts = values.copy(), np.cumsum(sizes) - sizes
        negatives, positives = np.zeros((2, len(sizes)), np.int64)

        def sort(members: Ints, block: Floats) -> None:
            block.sort(axis=1)
            if len(members) == 1:  # A lone group's block is a view, and may be very long.
                negatives[members] = block[0].searchsorted(0)
                positives[members] = block.size - block[0].searchsorted(0, "right")
            else:
                ordered[starts[members, None] + np.arange(block.shape[1])] = block
                negatives[members], positives[members] = (block < 0).sum(1), (block > 0).sum(1)

        if len(sizes) == 1:
            sort(np.array([0]), ordered[None, :])
        else:
            for_each_block(sort, ordered, sizes, FEW)
        return cls(ordered, *(each[fitted] for each in (starts, sizes, negatives, positives)))

    @cached_property
    def step(self) -> Floats:
        """The least distance between values, strays aside; zero for a constant."""
        strays = np.maximum(1, (STRAY_SHARE * self.sizes).astype(int))
        shares = np.linspace(0, 1, min(int(self.sizes.max()), _PROBED))[:, None]
        ranks = (shares * (self.sizes - 1 - 2 * strays)).astype(int) + strays
        values = self.ordered[self.starts + ranks]
        steps = np.diff(values, axis=0)
        steps[steps <= ROUNDING * np.abs(values[1:])] = np.inf
        return np.asarray(np.nan_to_num(steps.min(axis=0), posinf=0))


class Auto(FenceDetector):
    """Fences that follow a column's own shape: skewed, signed, mostly zero, counts or humps.

    It continues each tail from the values just inside its outermost 1.5%, so errors among those
    do not push the fence out. Positive and negative values are fitted apart, by their orders of
    magnitude, so a value can also be too close to zero, as after a slip of the decimal point.
    Zero and a second sign are allowed where they are usual. One repeated value far beyond the
    rest, such as -999, is flagged in up to a quarter of the rows.

    A value between two humps of one sign is not flagged: `mixture` does that. Needs five values,
    and is generous with few.

    >>> prices = [0, 0, 0, 0, 0.09, 7.5, 8, 8.5, 9, 9, 9.5, 10, 11, 12, 14, 950]
    >>> [price for price, wrong in zip(prices, Auto().flag(prices)) if wrong]
    [0.09, 950]
    """

    method = "auto"
    state_type = GappedFences
    fence_name = "fence of the column's usual values"
    remedies = ("group_by", "a smaller alpha")

    alpha: float = Field(
        default=0.001,
        gt=0,
        le=0.01,
        description="About the share of clean rows that will be flagged.",
    )
    side: Side = "both"

    def min_rows(self) -> int:
        return FEW

    def fit_block(self, block: Floats) -> Fences:
        return self.fit_each(block.ravel(), np.full(len(block), block.shape[1]))

    def fit_each(self, values: Floats, sizes: Ints) -> Fences:
        """Only the sorting goes block by block. The rest reads a few ranks of every group."""
        fences = GappedFences.absent(len(sizes))
        if (fitted := sizes >= FEW).any():
            fences.put(fitted, self._fences(_Sorted.of(values, sizes, fitted)))
        return fences

    def _fences(self, column: _Sorted) -> GappedFences:
        size, step = column.sizes, column.step
        zeros = size - column.negatives - column.positives
        # Groups without values of a sign compute nonsense for it, which is then not used.
        with np.errstate(all="ignore"):
            least_below, most_below = self._magnitudes(column, -1)
            least_above, most_above = self._magnitudes(column, 1)
        has_below, has_above = ~np.isnan(most_below), ~np.isnan(most_above)
        has_both = has_below & has_above
        smallest = np.fmin(least_below, least_above)
        allows_zero = (zeros > np.maximum(1, _USUAL_ZEROS * size)) | ~(smallest > 0)
        allows_zero |= (zeros > 0) & ((smallest <= step) | has_both)
        lower = np.where(has_below, -most_below, np.where(allows_zero, 0.0, least_above))
        upper = np.where(has_above, most_above, np.where(allows_zero, 0.0, -least_below))
        has_gap = (allows_zero | has_both) & (smallest > 0) & (self.side == "both")
        gap_lower, gap_upper = np.nan_to_num([-least_below, least_above]) * has_gap
        outer = Fences(lower, upper, upper / 8 - lower / 8).facing(self.side)
        zero = allows_zero.astype(np.float64)
        return GappedFences(outer.lower, outer.upper, outer.scale, gap_lower, gap_upper, zero)

    def _magnitudes(self, column: _Sorted, sign: int) -> Floats:
        """The least and the greatest magnitude allowed to one sign; NaN if it is not allowed."""
        ordered, size, step = column.ordered, column.sizes, column.step
        count, opposite = column.positives, column.negatives
        end, other_end = column.starts + size - 1, column.starts
        if sign < 0:
            count, opposite = opposite, count
            end, other_end = other_end, end
        if not count.any():
            return np.full((2, len(size)), np.nan)
        outer = Tail(ordered, size, sign, 1, end, count, step)
        smallest, median = outer.magnitudes(np.array([count - 1, count // 2]))
        opposite_median = np.abs(ordered[other_end + sign * (opposite // 2)])
        is_signed = opposite > count / 4
        step = np.minimum(step, median)
        step = np.where(is_signed, np.minimum(step, opposite_median), step)
        high = replace(outer, step=step, shift=median).fence(self.alpha)
        low = Tail(ordered, size, sign, -1, end - sign * (count - 1), count, step).fence(self.alpha)
        # Values that run up to zero, or through it, leave no gap there.
        through_zero = np.maximum(_NEAR_ZERO_IF_SIGNED * median, step)
        low[low < np.where(opposite > _MANY * size, through_zero, _NEAR_ZERO * median)] = 0.0
        # Logarithms round, and a tie must stay inside its own fences.
        bounds = np.array([low * (1 - _SLACK), high * (1 + _SLACK)])

        strays = np.where(count < FEW, np.maximum(1, _MANY * size), SUSPECT_SHARE * opposite)
        is_usual = count > strays
        # The lesser sign may be nothing but one code for missing.
        is_code = (smallest == median) & (median > STEPS * step) & is_signed
        most = np.where(median > opposite_median, CODE_SHARE, _NEAR_CODE_SHARE) * size
        is_usual &= ~is_code | (count > most)
        # A few values just across zero are the end of the other sign's tail, unless zero is a wall.
        edge, within = sign * ordered[end - sign * np.array([1 + size // 60, 2 + size // 6])]
        reach = edge + 1.5 * (edge - within)
        crosses = (count > 0) & (smallest <= reach) & (size - count - opposite <= _MANY * size)
        crosses &= ~is_usual & (count <= 1 + size // 60)
        return np.where(is_usual, bounds, np.where(crosses, [0 * reach, reach], np.nan))
