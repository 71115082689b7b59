"""One column: its distribution, its fences and its outliers; or its categories."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.fence import Fences
from outlier_checks.judging.labels import label_texts
from outlier_checks.judging.verdict import Verdict
from outlier_checks.reports.pictures.axis import Axis, column_axis, span
from outlier_checks.reports.pictures.canvas import LEFT, RIGHT, TOP, Canvas, Picture
from outlier_checks.reports.pictures.ticks import count_ticks

_BINS = 90
_CATEGORIES = 7
_ROW_HEIGHT = 20
_MAX_LABEL = 30


def distribution(verdict: Verdict, after: Floats | None) -> list[Picture]:
    """`after` holds the column once cleaned, to be drawn below on the same scales."""
    fences, values = verdict.common_fences(), verdict.inputs.take(slice(None))[:, 0]
    outliers = near = values[verdict.flagged]
    title = "Rows by value, with outliers in red"
    if fences is not None:
        near = np.concatenate([outliers, fences.lower, fences.upper])
        title += "; the shade lies outside the fences"
    axis = column_axis(verdict.inputs, 0, span(values[~verdict.flagged], near), (LEFT, RIGHT))
    everything, flagged = _counts(values, axis), _counts(outliers, axis)
    max_count = int(everything.max())
    before = _bars(everything - flagged, flagged, max_count, axis, fences)
    before.off_scale(axis.is_off_scale(outliers))
    if after is None:
        return [before.picture(title)]
    cleaned = _bars(_counts(after, axis), 0 * flagged, max_count, axis, fences)
    return [before.picture(f"Before. {title}"), cleaned.picture("After cleaning")]


def _counts(values: Floats, axis: Axis) -> Ints:
    shares = (axis.pixels(values[~np.isnan(values)]) - LEFT) / (RIGHT - LEFT)
    return np.bincount((shares * _BINS).astype(np.intp).clip(max=_BINS - 1), minlength=_BINS)


def _bars(kept: Ints, flagged: Ints, most: int, axis: Axis, fences: Fences | None) -> Canvas:
    canvas = Canvas(140)
    if fences is not None:
        _shade(canvas, axis, fences)
    counts = Axis(0, max(int(most), int(kept.max()), 1), canvas.bottom, TOP + 8, count_ticks)
    canvas.y_axis(counts)
    width = (RIGHT - LEFT) / _BINS
    tops = np.full(_BINS, float(canvas.bottom))
    # A single outlier among a million rows must still be seen.
    for rows, least, style in [(kept, 1, "kept"), (flagged, 4, "flagged")]:
        heights = np.where(
            rows > 0, np.maximum(canvas.bottom - counts.pixels(rows), least), 0
        ).round()
        tops -= heights
        canvas.boxes(
            ((LEFT + n * width, tops[n], width - 1, heights[n]) for n in range(_BINS)), style
        )
    canvas.x_axis(axis)
    return canvas


def _shade(canvas: Canvas, axis: Axis, fences: Fences) -> None:
    """Asks the fences about each pixel, so that a gap between them is shaded too."""
    outside = fences.outside(np.linspace(axis.low, axis.high, RIGHT - LEFT + 1))
    ends = np.flatnonzero(np.diff(outside, prepend=False, append=False)) + LEFT
    height = canvas.bottom - TOP
    canvas.boxes(((x, TOP, end - x, height) for x, end in ends.reshape(-1, 2).tolist()), "outside")
    canvas.path((f"M{x} {TOP}v{height}" for x in ends if LEFT < x <= RIGHT), "fence")


def categories(verdict: Verdict) -> list[Picture]:
    (column,) = verdict.inputs.columns
    present = column.raw if column.missing is None else column.raw[~column.missing]
    flagged = np.bincount(column.raw[verdict.flagged], minlength=len(column.labels))
    kept = np.bincount(present, minlength=len(column.labels)) - flagged
    shown = [
        (label_texts(column.labels[[code]])[0], int(counts[code]), style)
        for counts, style in [(kept, "kept"), (flagged, "flagged")]
        for code in np.argsort(-counts, kind="stable")[:_CATEGORIES]
        if counts[code]
    ]
    canvas = Canvas(TOP + _ROW_HEIGHT * len(shown))
    left, most = 230, max(count for _, count, _ in shown)
    for number, (label, count, style) in enumerate(shown):
        y, length = TOP + number * _ROW_HEIGHT, max(3, (RIGHT - left - 70) * count / most)
        canvas.text(left - 8, y + 12, label[:_MAX_LABEL] + "…" * (len(label) > _MAX_LABEL), "end")
        canvas.boxes([(left, y, length, _ROW_HEIGHT - 5)], style)
        canvas.text(left + length + 6, y + 12, f"{count:,}", "start")
    return [canvas.picture("The commonest categories, and rare ones in red", below=4)]
