"""Fences around a rolling median."""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.bounds import spell
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.fitted import Grouped, RowsToJudge
from outlier_checks.detectors.core.options import Side
from outlier_checks.detectors.core.series import SeriesDetector
from outlier_checks.detectors.fences.hampel.fitted import FittedHampel
from outlier_checks.detectors.fences.hampel.windows import FEWEST_ROWS, RowWindows, TimeWindows
from outlier_checks.durations import parse_duration, spell_duration
from outlier_checks.errors import DataError

# A MAD of n normal values is as steady as a standard deviation of this share of n.
_MAD_EFFICIENCY = 0.37
_USUAL_ROWS, _MOST_ROWS = 31, 10_001


def _parse_window(written: object) -> int | timedelta:
    with suppress(ValueError):
        window = parse_duration(written.strip()) if isinstance(written, str) else written
        if isinstance(window, timedelta) and window > timedelta(0):
            return window
        if type(window) is int and FEWEST_ROWS <= window <= _MOST_ROWS:
            return window
    raise ValueError(f"should be {FEWEST_ROWS} to {_MOST_ROWS} rows, or a duration such as 24h")


_ROWS: dict[str, Any] = {"type": "integer", "minimum": FEWEST_ROWS, "maximum": _MOST_ROWS}
Window = Annotated[
    int | timedelta,
    PlainValidator(_parse_window),
    PlainSerializer(spell),
    WithJsonSchema({"anyOf": [_ROWS, {"type": "string"}]}),
]


class Hampel(SeriesDetector[Fences], FenceDetector):
    """Flags spikes in a series: values far from the median of the rows around them.

    Each row is judged by the exact median and MAD of a window centred on it, which is cut short
    at the ends of the series. Where a window's MAD is zero, as with rounded readings, the spread
    comes from the whole series' deviations from their window medians.

    A window is a number of rows, or a duration if the first `order_by` column holds dates or
    durations. Either holds the same rows as pandas' `rolling(window, center=True)`. A duration
    may hold up to 100,000 rows, and a row is unjudged if its window holds under 3.

    It assumes that the level changes slowly against the window. It misses a shift that lasts
    for half a window or more, and windows under about 15 rows flag several percent of clean
    noise. The time taken grows with the window. Nothing is kept in a baseline.

    Hampel (1974), "The influence curve and its role in robust estimation"; Pearson and others
    (2016), "Generalized Hampel filters".

    >>> Hampel(window=5).flag([1, 2, 3, 40, 5, 6, 7]).nonzero()[0].tolist()
    [3]
    """

    method = "hampel"
    fence_name = "Hampel fence of the rows around it"
    remedies = ("order_by", "group_by", "another window", "a higher threshold")

    window: Window = Field(
        default=_USUAL_ROWS,
        description="The rows centred on a row that judge it: a count, or a duration such as 24h.",
    )
    threshold: float = Field(
        default=3.5, gt=0, description="How many scaled MADs from the window's median a fence is."
    )
    side: Side = "both"

    def fit_groups(self, grouped: Grouped) -> FittedHampel:
        return FittedHampel(grouped, self._windows(grouped), self.threshold, self.side)

    def fit_block(self, block: Floats) -> Fences:
        values = block.reshape(-1, 1)
        fitted = self.fit_groups(Grouped(values, np.full(len(block), block.shape[1])))
        return fitted.fences(RowsToJudge(values, None, slice(None), fitted=True))

    def _windows(self, grouped: Grouped) -> RowWindows:
        if isinstance(self.window, int):
            return RowWindows(grouped.sizes, self.window)
        if grouped.times is None and len(grouped.values):
            raise DataError(
                f"window: {spell_duration(self.window)} needs order_by, with dates or durations "
                "in its first column; or give the window as a number of rows"
            )
        times = np.empty(0) if grouped.times is None else grouped.times
        return TimeWindows(grouped.sizes, self.window, times)

    def chance(self) -> float:
        from scipy.special import stdtr

        rows = self.window if isinstance(self.window, int) else _USUAL_ROWS
        tail = float(stdtr(_MAD_EFFICIENCY * rows, -self.threshold))
        return 2 * tail if self.side == "both" else tail
