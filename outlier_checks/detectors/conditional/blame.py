"""Which cell of an outlying row is the wrong one, what it should be, and why."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.conditional.exact import is_exact, satisfies_exact_relation
from outlier_checks.detectors.conditional.inputs import mask_outside_fences, without_far_values
from outlier_checks.detectors.conditional.model import JudgedColumn, TableModel
from outlier_checks.detectors.conditional.odds import stray_density
from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.fitted import Expectation

_SUSPECTS = 10
_NOTICED = 3.0
"""Log odds this far below even still count against a repair."""
_MOST_GAIN = 50
_REASONS = 3
_LEAST_INFLUENCE = 0.05


def wrong_cells(model: TableModel, rows: Floats) -> Expectation:
    # A second wrong cell must not spoil the value that is written in place of the first.
    trusted = without_far_values(rows, model.layout.numbers)
    columns = _guilty(model, rows, (np.isnan(trusted) & ~np.isnan(rows)).T[: model.width])
    values = model.weigh(trusted).expected[columns, np.arange(len(rows))]
    influences, is_consistent = np.zeros(rows.shape), np.zeros(len(rows), bool)
    for judged, column in zip(model.judged, model.judged_numbers(), strict=True):
        own = np.flatnonzero(columns == column.position)
        extrapolated = own[_is_extrapolated(model, judged, rows[own], values[own])]
        if len(extrapolated):
            trusted[extrapolated] = mask_outside_fences(rows[extrapolated], model.layout.numbers)
            values[extrapolated] = model.weigh(trusted[extrapolated]).expected[column.position]
        values[own] = column.rounded(values[own])
        if judged.relation is not None and len(own):
            consistent = own[satisfies_exact_relation(model.layout, judged.relation, rows[own])]
            is_consistent[consistent] = True
            values[consistent] = rows[consistent, column.position]
            trusted[consistent] = rows[consistent]
            cells = np.ix_(own, model.layout.positions())
            influences[cells] = judged.relation.influences(np.isnan(trusted[cells]))
    because = np.argsort(-influences, axis=1, kind="stable")[:, :_REASONS]
    weights = np.take_along_axis(influences, because, axis=1)
    because = np.where(weights > _LEAST_INFLUENCE * weights[:, :1], because, -1)
    return Expectation(columns, values, because, is_consistent)


def _is_extrapolated(
    model: TableModel, judged: JudgedColumn, rows: Floats, expected: Floats
) -> Mask:
    """Return which `expected` values are outside the column's fences without support.

    An exact relation holds at any size, so it supports one beyond the same fence as the cell.
    """
    column = model.layout.numbers[judged.number]
    is_outside = column.fences.outside(expected)
    if judged.relation is None or not is_exact(model.layout, judged.relation):
        return is_outside
    values, centre = rows[:, column.position], column.warps[0].centre
    is_supported = column.fences.outside(values) & ((values > centre) == (expected > centre))
    return np.asarray(is_outside & ~is_supported)


def _guilty(model: TableModel, rows: Floats, far: Mask) -> Ints:
    """A wrong cell makes its relatives look wrong too. Its repair leaves the likeliest row."""
    cells = model.weigh(rows)
    odds = np.nan_to_num(cells.log_odds, nan=-np.inf)
    # Several far cells can make a sound one look like the odd one out.
    odds[~far & far.any(axis=0)] = -np.inf
    ranks = np.argsort(-odds, axis=0, kind="stable").argsort(axis=0)
    suspects = (ranks < _SUSPECTS) & (odds > -np.inf)
    columns, some = np.nonzero(suspects)
    repaired = rows[some]
    repaired[np.arange(len(some)), columns] = cells.expected[suspects]
    costs = np.full(odds.shape, np.inf)
    costs[suspects] = np.nansum(np.logaddexp(model.weigh(repaired).log_odds + _NOTICED, 0), axis=0)
    for column in model.judged_numbers():
        # Any term repairs a sum, so it also counts how usual the new value is beside the old.
        old, new = rows[:, column.position], cells.expected[column.position]
        gain = np.log(stray_density(column, new) / stray_density(column, old))
        costs[column.position] -= np.nan_to_num(gain).clip(-_MOST_GAIN, _MOST_GAIN)
    return np.asarray(costs.argmin(axis=0))
