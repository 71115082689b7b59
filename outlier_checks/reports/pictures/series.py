"""Values over time: a series with its moving fences, or a metric of each batch with its band."""

from __future__ import annotations

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.history.moments import instant_of, parse_moment
from outlier_checks.history.trends import MetricTrend
from outlier_checks.judging.encoding import Encoding
from outlier_checks.judging.inputs import Inputs
from outlier_checks.judging.verdict import Verdict
from outlier_checks.reports.pictures.axis import Axis, column_axis, span
from outlier_checks.reports.pictures.canvas import LEFT, RIGHT, TOP, Canvas, Picture
from outlier_checks.reports.pictures.ticks import (
    count_ticks,
    date_ticks,
    number_ticks,
    share_ticks,
    ticks_for,
)

_PIXELS_IN_A_STRETCH = 2
_METRICS = {"repeated": "repeated rows", "size": "typical size", "distinct": "distinct values"}


def series(verdict: Verdict) -> list[Picture]:
    inputs, flagged = verdict.inputs, verdict.flagged
    rows = np.flatnonzero(inputs.only_usable(~flagged) | flagged)
    title = f"{verdict.rule.columns[0]}, with outliers in red"
    if inputs.groups is not None:
        codes = inputs.groups.codes
        chosen, which = np.bincount(codes[rows]).argmax(), "the longest series"
        if verdict.tally.flagged:
            chosen, which = codes[verdict.worst(1)[0]], "the series with the worst finding"
        rows = rows[codes[rows] == chosen]
        title += f", for {inputs.groups.describe(rows[:1])[0]}, {which}"
    for key in reversed(inputs.sort_keys):
        rows = rows[np.argsort(key.raw[rows], kind="stable")]
    canvas, values, is_outlier = Canvas(210), inputs.take(rows)[:, 0], flagged[rows]
    xs, x_axis = _positions(inputs, rows)
    traced = np.flatnonzero(np.isfinite(values + xs))
    fences, crossed = verdict.fences(rows[traced]), np.zeros(0)
    if fences is not None:
        # With these on the scale, an outlier on its edge is seen to be outside the fences.
        crossed = values[traced].clip(fences.lower, fences.upper)[is_outlier[traced]]
    ends = span(values[~is_outlier], np.concatenate([values[is_outlier], crossed]))
    y_axis = column_axis(inputs, 0, ends, (canvas.bottom, TOP))
    canvas.y_axis(y_axis)
    canvas.x_axis(x_axis)

    # Each stretch is drawn by its extremes, so no spike is lost however long the series.
    starts = np.flatnonzero(np.diff(xs[traced] // _PIXELS_IN_A_STRETCH, prepend=-1))

    def extremes(lows: Floats, highs: Floats) -> Floats:
        return y_axis.pixels([np.fmin.reduceat(lows, starts), np.fmax.reduceat(highs, starts)])

    if fences is not None:
        canvas.band(xs[traced][starts], *extremes(fences.lower, fences.upper))
        title += "; the shade lies between the moving fences"
    ys = extremes(values[traced], values[traced]).ravel("F")
    canvas.line(xs[traced][starts].repeat(2), ys, "trace")
    canvas.dots(xs[is_outlier], y_axis.pixels(values[is_outlier]), "flagged")
    canvas.off_scale(y_axis.is_off_scale(values[is_outlier]))
    return [canvas.picture(title)]


def _positions(inputs: Inputs, rows: Ints) -> tuple[Floats, Axis]:
    """The pixel of each row: by the column that orders them, or else by their order alone."""
    keys, places = inputs.sort_keys, np.arange(len(rows), dtype=np.float64)
    title = "rows in order"
    if keys:
        title += f" of {', '.join(str(key.name) for key in keys)}"
    axis = Axis(0, max(len(rows) - 1, 1), LEFT, RIGHT, count_ticks, title)
    for key in keys[:1]:
        is_category = isinstance(key.series.dtype, pd.CategoricalDtype)
        if key.is_time or (len(keys) == 1 and not is_category):
            encoding = Encoding.of(key, log=False)
            places, ticks = encoding.encode(key, rows, log=False), ticks_for(key, encoding.origin)
            axis = Axis(*span(places), LEFT, RIGHT, ticks, str(key.name))
    return axis.pixels(places), axis


def trend(metric: MetricTrend) -> Picture:
    batches, *numbers, flagged = zip(*metric.points, strict=True)
    values, _, lower, upper = np.array(numbers, np.float64)
    times = np.array([instant_of(parse_moment(batch)) for batch in batches])
    canvas, is_flagged = Canvas(150), np.array(flagged)
    x_axis = Axis(*span(times), LEFT, RIGHT, date_ticks, "batch")
    ticks = share_ticks if metric.is_share else number_ticks
    # The judged batch is the point of the picture, so it is on the scale however far off it is.
    shown = np.append(values[~is_flagged], values[-1])
    y_axis = Axis(*span(shown, [*values, *lower, *upper]), canvas.bottom, TOP, ticks)
    canvas.y_axis(y_axis)
    canvas.x_axis(x_axis)
    xs, ys = x_axis.pixels(times), y_axis.pixels(values)
    # NaN on one side of a band leaves that side open; on both, the batch had no band.
    banded = ~(np.isnan(lower) & np.isnan(upper))
    edges = np.fmax(lower, -np.inf), np.fmin(upper, np.inf)
    canvas.band(xs[banded], *(y_axis.pixels(edge[banded]) for edge in edges))
    canvas.line(xs, ys, "trace")
    canvas.dots(xs[~is_flagged], ys[~is_flagged], "batches")
    canvas.dots(xs[is_flagged], ys[is_flagged], "flagged")
    canvas.off_scale(y_axis.is_off_scale(values))
    name = _METRICS.get(metric.metric, metric.metric)
    if metric.column is not None:
        name = f"{metric.column}: {name}"
    return canvas.picture(f"{name}, in each batch up to this one; the shade is what was expected")
