"""The plain part of a prediction: a sum or a product of columns, and offsets for categories."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outlier_checks.detectors.conditional.gaps import StandIns
from outlier_checks.detectors.conditional.inputs import UNSEEN, Layout, Predictors
from outlier_checks.detectors.conditional.line import (
    Equation,
    first_least,
    fit_line,
    middle,
    misfit,
)
from outlier_checks.detectors.conditional.offsets import (
    Offsets,
    fit_offsets,
    robust_weights,
    within_levels,
)
from outlier_checks.detectors.core.arrays import Floats

_COMPARED_ROWS = 2500

Equations = dict[tuple[int, int], Equation]
"""By the number that each predicts, and its warp."""


@dataclass(frozen=True)
class Trend:
    """A line and the categories' offsets."""

    warp: int
    line: Equation
    stand_ins: StandIns
    offsets: list[Offsets]

    def predict(self, inputs: Predictors) -> tuple[Floats, Floats]:
        """The value in each row, and the variance that nulls and unseen levels add to it."""
        values, variances = self.stand_ins.predict(self.line, inputs.warped[self.warp])
        for offset in self.offsets:
            levels = inputs.levels[offset.category]
            values += offset.values[levels]
            variances += offset.variance * (levels == UNSEEN)
        return values, variances


def fit_lines(layout: Layout, inputs: Predictors, number: int) -> Equations:
    """A line on each warp. The column has a value in every row."""
    return {
        (number, warp): fit_line(columns, number, _floor(layout, inputs, number, warp))
        for warp, columns in enumerate(inputs.warped)
    }


def fit_trend(
    layout: Layout, inputs: Predictors, number: int, lines: Equations
) -> tuple[Trend, Floats]:
    """The trend, and each row's error had it been left out."""
    fits = [_fit_on_warp(layout, inputs, number, lines, warp) for warp in range(len(inputs.warped))]
    stretches = [
        np.log(w.slope(inputs.values[number])).mean() for w in layout.numbers[number].warps
    ]
    floors = [_floor(layout, inputs, number, trend.warp) for trend, _ in fits]
    costs = [misfit(errors, floors[trend.warp]) - stretches[trend.warp] for trend, errors in fits]
    return fits[first_least(costs)]


def _fit_on_warp(
    layout: Layout, inputs: Predictors, number: int, lines: Equations, warp: int
) -> tuple[Trend, Floats]:
    columns, floor = inputs.warped[warp], _floor(layout, inputs, number, warp)

    def with_offsets(line: Equation) -> tuple[Trend, Floats]:
        stand_ins = StandIns.of(line, columns, number)
        errors = columns[number] - stand_ins.predict(line, columns)[0]
        line = replace(line, constant=line.constant + (shift := middle(errors)))
        offsets, errors = fit_offsets(inputs.levels, layout.level_counts(), errors - shift, floor)
        # A line lies closer to the rows that it was fitted on than to new ones.
        errors *= 1 + (len(line.terms) + 1) / len(errors)
        return Trend(warp, line, stand_ins, offsets), errors

    # A sum with exceptions is most easily found from its total, so other columns' lines vie.
    candidates = [lines[number, warp]] + [
        line.solved_for(number, target)
        for (target, its_warp), line in lines.items()
        if its_warp == warp and number in line.terms
    ]
    some = np.nan_to_num(columns[:, :_COMPARED_ROWS])
    costs = [
        misfit(some[number] - line.values(some), floor) + len(line.terms) / some.shape[1]
        for line in candidates
    ]
    trend, errors = pooled = with_offsets(candidates[first_least(costs)])
    if not trend.offsets:
        return pooled
    within = within_levels(columns, inputs.levels, trend.offsets, robust_weights(errors, floor))
    fits = [pooled, with_offsets(fit_line(within, number, floor))]
    return fits[first_least([misfit(errors, floor) for _, errors in fits])]


def _floor(layout: Layout, inputs: Predictors, number: int, warp: int) -> float:
    """The warped size of an error that rounding alone would make."""
    column = layout.numbers[number]
    return column.step * middle(column.warps[warp].slope(inputs.values[number])) / 4
