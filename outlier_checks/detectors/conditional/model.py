"""All that `conditional` learns of a table, and how it weighs each cell of a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from outlier_checks.detectors.conditional.inputs import (
    Layout,
    Predictors,
    mask_outside_fences,
    without_far_values,
)
from outlier_checks.detectors.conditional.number import NumberColumn
from outlier_checks.detectors.conditional.odds import ErrorCurve, fit_curve, log_odds
from outlier_checks.detectors.conditional.relation import Relation, fit_relation
from outlier_checks.detectors.conditional.sample import shuffled_sample
from outlier_checks.detectors.conditional.trend import Equations, fit_lines
from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.fences.auto.tail import FEW
from outlier_checks.errors import CannotFitError

_FEWEST_ROWS = 30
_CERTAIN = 15.0
"""The least log odds of a value that its column's own fences condemn."""
_TOLERATED_SHARE = 0.005
_USUAL_SCORE = 2.0
_MOST_ALLOWANCE = 2.0
_SCORED_ROWS = 5000


class Cells(NamedTuple):
    """Each array is shaped (judged columns, rows)."""

    log_odds: Floats
    """NaN where a cell is not judged."""
    expected: Floats
    errors: Floats
    """In scales; NaN where there is no relation."""


@dataclass(frozen=True)
class JudgedColumn:
    number: int
    """Its place among the layout's numbers."""
    relation: Relation | None = None
    curve: ErrorCurve | None = None
    """Without these two, it is judged by its own fences alone."""

    @classmethod
    def of(
        cls, layout: Layout, inputs: Predictors, number: int, lines: Equations, seed: int
    ) -> JudgedColumn:
        if (number, 0) not in lines:
            return cls(number)
        own, rng = inputs.having(number), np.random.default_rng(seed)
        relation, residuals = fit_relation(layout, own, number, lines, rng)
        curve = fit_curve(layout.numbers[number], own.values[number], residuals, rng)
        return cls(number, relation, curve)

    def weigh(self, layout: Layout, inputs: Predictors) -> tuple[Floats, Floats, Floats]:
        """One column of `Cells`."""
        column, values = layout.numbers[self.number], inputs.values[self.number]
        outside, excess = column.beyond_fences(values)
        if self.relation is None or self.curve is None:
            odds = np.where(np.isnan(values), np.nan, 0.0)
            odds[outside] = _CERTAIN + np.log1p(excess)
            return odds, np.full_like(odds, column.warps[0].centre), np.full_like(odds, np.nan)
        residuals = self.relation.residuals(layout, inputs, outside)
        odds = log_odds(column, self.curve, values, residuals)
        # The rest of a row can vouch for a value just outside the fences, but not for a far one.
        least = _CERTAIN * column.is_far(values[outside], excess)
        odds[outside] = np.fmax(odds[outside], least) + np.log1p(excess)
        return odds, residuals.expected, residuals.errors


@dataclass(frozen=True)
class TableModel:
    layout: Layout
    judged: list[JudgedColumn]
    width: int
    """How many columns there are to judge. They come first, and some may have had no values."""
    allowance: float = 0.0
    """Taken off the scores of new rows, where the fitted ones were often surprising too."""

    @classmethod
    def of(cls, rows: Floats, categorical: Sequence[bool], width: int, seed: int) -> TableModel:
        sample = shuffled_sample(rows, categorical, seed)
        layout = Layout.of(rows, sample, categorical)
        numbers = [at for at, column in enumerate(layout.numbers) if column.position < width]
        if not numbers:
            raise CannotFitError(f"conditional needs at least {FEW} values in a column")
        sample = without_far_values(sample, layout.numbers)
        inputs, lines = layout.read(sample), Equations()
        if len(layout.numbers) + len(layout.categories) > 1:
            for at in numbers:
                if (own := inputs.having(at)).values.shape[1] >= _FEWEST_ROWS:
                    lines |= fit_lines(layout, own, at)
        judged = [JudgedColumn.of(layout, inputs, at, lines, seed) for at in numbers]
        model = cls(layout, judged, width)
        scores = np.nan_to_num(model.scores(sample[:_SCORED_ROWS]))
        excess = np.quantile(scores, 1 - _TOLERATED_SHARE) - _USUAL_SCORE
        return replace(model, allowance=float(np.clip(excess, 0, _MOST_ALLOWANCE)))

    def judged_numbers(self) -> list[NumberColumn]:
        return self.layout.numbers[: len(self.judged)]

    def weigh(self, rows: Floats) -> Cells:
        """An extrapolation from a `given` value may clear a cell, but not flag or replace it."""
        given = self.layout.numbers[len(self.judged) :]
        rows = without_far_values(rows, given)
        cells = self._weigh_as_given(rows)
        if not given:
            return cells
        bounded = self._mask_extrapolated(rows, cells.expected)
        indices = np.flatnonzero((np.isnan(bounded) & ~np.isnan(rows)).any(axis=1))
        if len(indices):
            second = self._weigh_as_given(bounded[indices])
            is_lower = second.log_odds < cells.log_odds[:, indices]
            cells.log_odds[:, indices] = np.fmin(second.log_odds, cells.log_odds[:, indices])
            cells.errors[:, indices] = np.where(is_lower, second.errors, cells.errors[:, indices])
            cells.expected[:, indices] = second.expected
        return cells

    def _mask_extrapolated(self, rows: Floats, expected: Floats) -> Floats:
        """Return `rows` with NaN for each `given` value outside the fitted range.

        That is one outside its fences. Fences have a margin, so it is also one in an outermost
        bin if the row has an `expected` value outside the fences of the predicted column.
        """
        given = self.layout.numbers[len(self.judged) :]
        is_implausible = np.zeros(len(rows), bool)
        for column in self.judged_numbers():
            is_implausible |= column.fences.outside(expected[column.position])
        rows = mask_outside_fences(rows, given)
        for column in given:
            if len(column.edges):
                values = rows[:, column.position]
                # An edge is midway between two values, so those within a step of it were seen.
                lower, upper = column.edges[0] - column.step, column.edges[-1] + column.step
                is_outermost = (values < lower) | (values > upper)
                values[is_outermost & is_implausible] = np.nan
        return rows

    def _weigh_as_given(self, rows: Floats) -> Cells:
        inputs = self.layout.read(rows)
        cells = np.full((3, self.width, len(rows)), np.nan)
        for judged, column in zip(self.judged, self.judged_numbers(), strict=True):
            cells[:, column.position] = judged.weigh(self.layout, inputs)
        return Cells(*cells)

    def scores(self, rows: Floats) -> Floats:
        """The log of the mean of a row's odds, so that more columns bring no more alarms."""
        odds = self.weigh(rows).log_odds
        highest = np.fmax.reduce(odds)
        return np.asarray(highest + np.log(np.nansum(np.exp(odds - highest), axis=0) / len(odds)))
