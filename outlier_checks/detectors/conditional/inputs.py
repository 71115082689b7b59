"""The forms in which predictions read a table: scaled numbers, their bins, and categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from outlier_checks.detectors.conditional.bins import Bins, to_bins
from outlier_checks.detectors.conditional.number import NumberColumn
from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.fences.auto.method import Auto, GappedFences
from outlier_checks.detectors.fences.auto.tail import FEW

UNSEEN, _NULL, _FIRST_LEVEL = range(3)


@dataclass(frozen=True)
class CategoryColumn:
    position: int
    counts: Ints
    """The fitted rows at each level. The first two levels are the unseen and the null."""

    @classmethod
    def of(cls, position: int, codes: Floats) -> CategoryColumn:
        levels = np.nan_to_num(codes + _FIRST_LEVEL, nan=_NULL).astype(np.int64)
        return cls(position, np.bincount(levels))

    def levels(self, codes: Floats) -> Ints:
        levels = np.where(codes < 0, UNSEEN, np.nan_to_num(codes + _FIRST_LEVEL, nan=_NULL))
        known = np.where(levels < len(self.counts), levels, UNSEEN).astype(np.int64)
        # The offset of a level with one row would vouch for that row, and give away its value.
        return np.where(self.counts[known] > 1, known, UNSEEN)


@dataclass(frozen=True)
class Predictors:
    """Some rows. The last axis of each array runs over them."""

    values: Floats
    warped: Floats
    """Shaped (warps, numbers, rows)."""
    bins: Bins
    levels: Ints

    def having(self, number: int) -> Predictors:
        """The rows in which this number is not missing."""
        if (present := ~np.isnan(self.values[number])).all():
            return self
        return Predictors(*(array.compress(present, axis=-1) for array in vars(self).values()))


@dataclass(frozen=True)
class Layout:
    numbers: list[NumberColumn]
    categories: list[CategoryColumn]

    @classmethod
    def of(cls, rows: Floats, sample: Floats, categorical: Sequence[bool]) -> Layout:
        """Fences come from all the rows. A column with next to no values is left out."""
        numbers, categories = [], []
        for position, column in enumerate(sample.T):
            if categorical[position]:
                categories.append(CategoryColumn.of(position, column))
            elif np.count_nonzero(~np.isnan(column)) >= FEW:
                fences = cast(GappedFences, Auto().fit(rows[:, position]))
                numbers.append(NumberColumn.of(position, column, fences))
        return cls(numbers, categories)

    def positions(self) -> list[int]:
        """Where the numbers, and then the categories, stand in a row."""
        return [column.position for column in self.numbers] + [c.position for c in self.categories]

    def unfamiliar(self, inputs: Predictors) -> Mask:
        """For the numbers and then the categories: nulls and levels that the fit hardly saw."""
        seldom_null = np.array([[column.null_bin > 0] for column in self.numbers])
        return np.vstack([np.isnan(inputs.values) & seldom_null, inputs.levels == UNSEEN])

    def level_counts(self) -> list[int]:
        return [len(category.counts) for category in self.categories]

    def read(self, rows: Floats) -> Predictors:
        values = np.array([rows[:, column.position] for column in self.numbers])
        warped, bins = np.empty((2, *values.shape)), np.empty(values.shape, np.uint8)
        for at, column in enumerate(self.numbers):
            warped[:, at] = [warp.apply(values[at]) for warp in column.warps]
            bins[at] = to_bins(values[at], column.edges)
            bins[at, bins[at] == 0] = column.null_bin
        levels = np.empty((len(self.categories), len(rows)), np.int64)
        for at, category in enumerate(self.categories):
            levels[at] = category.levels(rows[:, category.position])
        return Predictors(values, warped, bins, levels)


def mask_outside_fences(rows: Floats, columns: list[NumberColumn]) -> Floats:
    """Return a copy of `rows` with NaN for each value outside the fences of its column."""
    rows = rows.copy(order="F")
    for column in columns:
        values = rows[:, column.position]
        values[column.fences.outside(values)] = np.nan
    return rows


def without_far_values(rows: Floats, columns: list[NumberColumn]) -> Floats:
    """A copy, with nulls in place of the far values of these columns."""
    rows = rows.copy(order="F")
    for column in columns:
        outside, excess = column.beyond_fences(values := rows[:, column.position])
        values[outside[column.is_far(values[outside], excess)]] = np.nan
    return rows
