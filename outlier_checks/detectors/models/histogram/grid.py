"""The cells of a histogram in one or more columns; only occupied cells take memory."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.robust import ROUNDING
from outlier_checks.detectors.numerics.sampling import ascending
from outlier_checks.detectors.numerics.scaling import FARTHEST
from outlier_checks.threads import slices

_ROWS_AT_ONCE = 2**15
_DENSE_UP_TO = 2**16
# A value on an edge belongs to the upper bin, though rounding may leave it this far short.
_ON_EDGE = 1e-7


@dataclass(frozen=True)
class BinnedColumn:
    """The bins of one column, which together run from `lowest` to `highest`."""

    lowest: float
    highest: float
    bins: int
    inner_edges: Floats
    """Where bins of unequal width meet; empty when they are equal."""

    @classmethod
    def equal_width(cls, lowest: float, highest: float, bins: int) -> BinnedColumn:
        flat = highest - lowest <= ROUNDING * abs(highest)
        return cls(lowest, highest, 1 if flat else bins, np.empty(0))

    def by_depth(self, column: Floats) -> BinnedColumn:
        """Move the edges so that the bins share `column` equally, as far as ties allow."""
        edges = ascending(column)[np.arange(1, self.bins) * len(column) // self.bins]
        slack = ROUNDING * np.abs(edges)
        edges = edges[
            (np.diff(edges, prepend=self.lowest) > slack) & (self.highest - edges > slack)
        ]
        return BinnedColumn(self.lowest, self.highest, len(edges) + 1, edges)

    def locate(self, column: Floats) -> Ints:
        """Each value's bin; the nearest one, for a value beyond the range."""
        if len(self.inner_edges) or self.bins == 1:
            edges = self.inner_edges - ROUNDING * np.abs(self.inner_edges)
            return np.searchsorted(edges, column, side="right")
        width = (self.highest - self.lowest) / self.bins
        position = column.clip(self.lowest, self.highest - width / 2)
        position -= self.lowest - _ON_EDGE * width
        position /= width
        bins = position.astype(np.int64)
        # Where bins are as fine as the floats, rounding can carry a value past the last.
        return np.minimum(bins, self.bins - 1, out=bins)

    def edges(self) -> Floats:
        if len(self.inner_edges):
            return np.concatenate([[self.lowest], self.inner_edges, [self.highest]])
        return np.linspace(self.lowest, self.highest, self.bins + 1)

    def shares(self, bins: Ints) -> Floats:
        """These bins' shares of the range. Between far humps there can be too many to list all."""
        if not len(self.inner_edges):
            return np.full(len(bins), 1 / self.bins)
        widths = np.diff(self.edges())[bins]
        return np.maximum(widths / (self.highest - self.lowest), 1 / FARTHEST)

    def excess(self, column: Floats) -> Floats:
        """How many bins of average width each value is beyond the range."""
        size = max(abs(self.lowest), abs(self.highest))
        width = max((self.highest - self.lowest) / self.bins, ROUNDING * size) or 1 / FARTHEST
        with np.errstate(over="ignore"):
            beyond = np.maximum(self.lowest - column, column - self.highest) - 4 * ROUNDING * size
            return (beyond / width).clip(0, FARTHEST)


@dataclass(frozen=True)
class Grid:
    axes: list[BinnedColumn]
    cells: Ints
    """The occupied cells in ascending order, numbered with the last column changing fastest."""
    counts: Ints

    @classmethod
    def count(cls, rows: Floats, axes: list[BinnedColumn]) -> Grid:
        total = math.prod(axis.bins for axis in axes)
        if total > _DENSE_UP_TO:
            return cls(axes, *np.unique(cell_numbers(rows, axes), return_counts=True))
        counts = np.zeros(total, np.int64)
        for part in slices(len(rows), _ROWS_AT_ONCE):
            counts += np.bincount(cell_numbers(rows[part], axes), minlength=total)
        return cls(axes, np.flatnonzero(counts), counts[counts > 0])

    @classmethod
    def count_sorted(cls, column: Floats, axis: BinnedColumn) -> Grid:
        """Finds where each bin starts, and so locates only some of the values near an edge."""
        bins, edges = np.arange(axis.bins), axis.edges()[:-1]
        slack = _ON_EDGE * (axis.highest - axis.lowest) + 4 * ROUNDING * np.abs(edges).max()
        starts = column.searchsorted(edges - slack)
        doubtful = column.searchsorted(edges + slack, "right") - starts
        for bit in reversed(range(int(doubtful.max()).bit_length())):
            trial = np.minimum(starts + (1 << bit), len(column))
            starts = np.where(axis.locate(column[trial - 1]) < bins, trial, starts)
        counts = np.diff(starts, append=len(column))
        return cls([axis], np.flatnonzero(counts), counts[counts > 0])

    def cell_bins(self) -> tuple[Ints, ...]:
        """For each column, the bin of every occupied cell."""
        return np.unravel_index(self.cells, [axis.bins for axis in self.axes])

    def look_up(self, rows: Floats, occupied: Floats, empty: float) -> Floats:
        """For each row, its cell's entry in `occupied`, or else `empty`."""
        total = math.prod(axis.bins for axis in self.axes)
        table = np.full(total if total <= _DENSE_UP_TO else 0, empty)
        if len(table):
            table[self.cells] = occupied
        found = np.empty(len(rows))
        for part in slices(len(rows), _ROWS_AT_ONCE):
            numbers = cell_numbers(rows[part], self.axes)
            if len(table):
                table.take(numbers, out=found[part], mode="wrap")
            else:
                slots = np.searchsorted(self.cells[:-1], numbers)
                found[part] = np.where(self.cells[slots] == numbers, occupied[slots], empty)
        return found


def cell_numbers(rows: Floats, axes: list[BinnedColumn]) -> Ints:
    numbers = axes[0].locate(rows[:, 0])
    for axis, column in zip(axes[1:], rows.T[1:], strict=True):
        numbers *= axis.bins
        numbers += axis.locate(column)
    return numbers
