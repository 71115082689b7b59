"""Which rows lie in the window centred on each row, along many series laid end to end."""

from __future__ import annotations

from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.durations import spell_duration
from outlier_checks.errors import DataError

MAX_ROWS_IN_DURATION = 100_000
FEWEST_ROWS = 3
_PROBED = 500


class RowWindows:
    """As in pandas with `center=True, min_periods=1`: a window stops at its series' ends."""

    def __init__(self, sizes: Ints, width: int) -> None:
        self.sizes, self.ends = sizes, np.cumsum(sizes)
        self.starts = self.ends - sizes
        self.widest = width
        """No window holds more rows."""

    def __len__(self) -> int:
        return int(self.sizes.sum())

    def series_of(self, rows: Ints) -> Ints:
        return self.ends.searchsorted(rows, side="right")

    def around(self, rows: Ints) -> tuple[Ints, Ints]:
        """Where the window of each of these rows starts and stops. Neither ever moves back."""
        starts, stops = self._reach(rows)
        series = self.series_of(rows) if len(self.sizes) > 1 else 0
        np.maximum(starts, self.starts[series], out=starts)
        np.minimum(stops, self.ends[series], out=stops)
        return starts, stops

    def _reach(self, rows: Ints) -> tuple[Ints, Ints]:
        return rows - self.widest // 2, rows + (self.widest + 1) // 2

    def too_narrow(self) -> Ints:
        """The rows whose windows hold too few values to tell which of them is odd."""
        return np.flatnonzero(np.repeat(self.sizes < FEWEST_ROWS, self.sizes))

    def usual_width(self) -> tuple[int, float]:
        """The median number of rows in a window, and about what share hold exactly as many."""
        starts, stops = self.around(np.linspace(0, len(self) - 1, _PROBED).astype(np.int64))
        width = int(np.sort(stops - starts)[_PROBED // 2])
        return width, float(np.mean(stops - starts == width))


class TimeWindows(RowWindows):
    """As in pandas with `center=True`: after half the duration before, up to half of it after."""

    def __init__(self, sizes: Ints, duration: timedelta, seconds: Floats) -> None:
        super().__init__(sizes, MAX_ROWS_IN_DURATION)
        self._duration = duration
        # Whole microseconds compare exactly, which 0.1 seconds do not. Complex numbers sort by
        # their real part first, so that one search serves every series.
        self._times: NDArray[np.inexact] = np.rint(seconds * 1e6)
        if np.count_nonzero(sizes) > 1:
            self._times = np.arange(len(sizes)).repeat(sizes) + 1j * self._times

    def _reach(self, rows: Ints) -> tuple[Ints, Ints]:
        span, own = self._duration // timedelta(microseconds=1), self._times[rows]
        unit = 1j if np.iscomplexobj(own) else 1.0
        starts = self._times.searchsorted(own - unit * ((span + 1) // 2), side="right")
        stops = self._times.searchsorted(own + unit * (span // 2), side="right")
        if (most := (stops - starts).max(initial=0)) > self.widest:
            raise DataError(
                f"a window of {spell_duration(self._duration)} holds {most:,} rows, and hampel "
                f"takes up to {self.widest:,}; shorten it, or part the series with group_by"
            )
        return starts, stops

    def too_narrow(self) -> Ints:
        # A row with a near neighbour on each side needs no search.
        apart = np.abs(np.diff(self._times, prepend=np.nan, append=np.nan))
        near = apart < self._duration / timedelta(microseconds=2)
        near[self.ends] = False
        rows = np.flatnonzero(~(near[:-1] & near[1:]))
        starts, stops = self.around(rows)
        return rows[stops - starts < FEWEST_ROWS]
