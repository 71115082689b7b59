"""Rules on several columns: two columns against each other, or one against its expected value."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.judging.blame import contributions, guilty_cells
from outlier_checks.judging.verdict import Verdict
from outlier_checks.reports.pictures.axis import Axis, column_axis, span
from outlier_checks.reports.pictures.canvas import LEFT, RIGHT, TOP, Canvas, Picture

_OUTLIERS_WEIGHED = 500
_KEPT_DRAWN = 2500
_COLUMNS_DRAWN = 3
_COLUMNS_NAMED = 4
_BOTTOM = 260
_IMPOSSIBLE = 1e100


def scatter(verdict: Verdict) -> list[Picture]:
    """The two columns that contribute most to the outliers."""
    inputs, names = verdict.inputs, verdict.rule.columns
    blame = np.zeros(len(names))
    if verdict.tally.flagged:
        blame = contributions(verdict, verdict.worst(_OUTLIERS_WEIGHED)).mean(axis=0)
    ranked = np.argsort(-blame[: len(names)], kind="stable").tolist()
    across, up = pair = ranked[:2]
    title = f"{names[up]} against {names[across]}, with outliers in red"
    if blame.any():
        shares = (f"{names[place]} {blame[place]:.0%}" for place in ranked[:_COLUMNS_NAMED])
        title += f". Contributing most: {', '.join(shares)}"
    kept = inputs.take(_some_kept(verdict))[:, pair]
    outliers = inputs.take(np.flatnonzero(verdict.flagged))[:, pair]
    x_axis = column_axis(inputs, across, span(kept[:, 0], outliers[:, 0]), (LEFT, RIGHT))
    y_axis = column_axis(inputs, up, span(kept[:, 1], outliers[:, 1]), (_BOTTOM, TOP))
    return [_points(x_axis, y_axis, kept, outliers).picture(title)]


def against_expected(verdict: Verdict) -> list[Picture]:
    """A picture for each of the columns that hold the worst wrong cells."""
    inputs, kept_rows = verdict.inputs, _some_kept(verdict)
    worst = verdict.worst(_OUTLIERS_WEIGHED)
    guilty = guilty_cells(verdict, worst).columns
    pictures = []
    for place in list(dict.fromkeys(guilty.tolist()))[:_COLUMNS_DRAWN] or [0]:
        kept = _with_expected(verdict, kept_rows, place)
        outliers = _with_expected(verdict, worst[guilty == place], place)
        ends = span(kept.ravel(), outliers.ravel())
        y_axis = column_axis(inputs, place, ends, (_BOTTOM, TOP))
        x_axis = replace(y_axis, start=LEFT, end=RIGHT, title=f"expected {y_axis.title}")
        canvas = _points(x_axis, y_axis, kept, outliers)
        canvas.line(x_axis.pixels(ends), y_axis.pixels(ends), "fence")
        name = inputs.columns[place].name
        title = f"{name} against its expected value, with wrong cells in red"
        pictures.append(canvas.picture(f"{title}; on the dashed line the two are equal"))
    return pictures


def _with_expected(verdict: Verdict, rows: Ints, place: int) -> Floats:
    """For each row, the expected value of one column and then its value.

    A method says what a cell should be only when it blames that cell, so the cell is spoiled.
    """
    taken = verdict.rows(rows)
    spoiled = taken.values.copy()
    spoiled[:, place] = _IMPOSSIBLE
    expected = np.full(len(rows), np.nan)
    if (found := verdict.fit.fitted.expected(replace(taken, values=spoiled))) is not None:
        np.copyto(expected, found.values, where=found.columns == place)
    return np.column_stack([expected, taken.values[:, place]])


def _some_kept(verdict: Verdict) -> Ints:
    rows = np.flatnonzero(verdict.inputs.only_usable(~verdict.flagged))
    return rows[:: len(rows) // _KEPT_DRAWN + 1]


def _points(x_axis: Axis, y_axis: Axis, kept: Floats, outliers: Floats) -> Canvas:
    canvas = Canvas(_BOTTOM)
    canvas.y_axis(y_axis)
    canvas.x_axis(x_axis)
    for points, style in [(kept, "kept"), (outliers, "flagged")]:
        canvas.dots(x_axis.pixels(points[:, 0]), y_axis.pixels(points[:, 1]), style)
    is_off = x_axis.is_off_scale(outliers[:, 0]) | y_axis.is_off_scale(outliers[:, 1])
    canvas.off_scale(is_off)
    return canvas
