"""The runs of equal values in many series laid end to end, and how long is usual for each."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints

TIMES_USUAL = 10
"""A run may be so many times the usual length."""
_COMMON_SHARE = 0.95
_RECURRING_RUNS = 5
_RECURRING_SHARE = 1 / 3
_RESTING_SHARE = 0.75


class Repeats:
    """Lists only the runs of two or more, since in most series nearly every run is one value."""

    def __init__(self, values: Floats, sizes: Ints) -> None:
        self._values, self._ends = values, np.cumsum(sizes)
        repeats = np.zeros(len(values) + 1, bool)
        np.equal(values[1:], values[:-1], out=repeats[1:-1])
        repeats[self._ends] = False
        edges = np.flatnonzero(repeats[1:] != repeats[:-1])
        self.starts, self.lengths = edges[::2], edges[1::2] - edges[::2] + 1
        listed = np.diff(self.starts.searchsorted(self._ends), prepend=0)
        self.series = np.arange(len(sizes)).repeat(listed)
        self.by_series = RunLengths(self.series, self.lengths, sizes)

    def series_of(self, places: Ints) -> Ints:
        return self._ends.searchsorted(places, side="right")

    def common_lengths(self) -> Ints:
        """For each series, the length that nearly all its runs stay within."""
        counts = self.by_series.counts
        longer = counts - 1 - (_COMMON_SHARE * (counts - 1)).astype(np.int64)
        return self.by_series.after_longest(np.arange(len(counts)), longer).clip(1)

    def usual_lengths(self) -> Floats:
        """For each listed run, as `Stuck` defines it. Only long runs need more than the common."""
        usual: Floats = self.common_lengths()[self.series].astype(np.float64)
        if not len(long := np.flatnonzero(self.lengths > TIMES_USUAL * usual)):
            return usual
        other_rows, of_series = self.by_series.without(self.series[long], self.lengths[long])
        by_value, pools = self._by_value(long)
        rows, of_value = by_value.without(pools, self.lengths[long])
        rival = by_value.after_longest(pools, _RECURRING_RUNS - 1)
        recurs = (rival > 0) | (rows > _RECURRING_SHARE * other_rows)
        measures = [usual[long], of_series, of_value * recurs, rival // 2, self._beside(long)]
        usual[long] = np.where(rows > _RESTING_SHARE * other_rows, np.inf, np.max(measures, axis=0))
        return usual

    def _by_value(self, chosen: Ints) -> tuple[RunLengths, Ints]:
        """The runs of the chosen runs' values, pooled by series and value; and the pool of each."""
        levels = np.unique(self._values[self.starts[chosen]])
        is_alike = np.isin(self._values, levels)

        def pair_of(places: Ints) -> Ints:
            return self.series_of(places) * len(levels) + levels.searchsorted(self._values[places])

        pairs, rows = np.unique(pair_of(np.flatnonzero(is_alike)), return_counts=True)
        alike = np.flatnonzero(is_alike[self.starts])
        pools = pairs.searchsorted(pair_of(self.starts[alike]))
        return RunLengths(pools, self.lengths[alike], rows), pools[alike.searchsorted(chosen)]

    def _beside(self, chosen: Ints) -> Floats:
        """The shorter of the runs on either side, or the only one at an end of the series."""
        starts = self.starts[chosen]
        places = np.array([starts - 1, starts + self.lengths[chosen]])
        exists = (places >= 0) & (self.series_of(places) == self.series[chosen])
        return np.asarray(np.where(exists, self.around(places)[1], np.inf).min(axis=0))

    def around(self, places: Ints) -> tuple[Ints, Ints]:
        """The listed run that holds each place, or else -1; and the length of its run."""
        if not len(self.starts):
            return np.full_like(places, -1), np.ones_like(places)
        runs = self.starts.searchsorted(places, side="right") - 1
        inside = (runs >= 0) & (places < self.starts[runs] + self.lengths[runs])
        return np.where(inside, runs, -1), np.where(inside, self.lengths[runs], 1)


class RunLengths:
    """The lengths of runs, sorted within each of some pools. Runs of one value fill up `rows`."""

    def __init__(self, pools: Ints, lengths: Ints, rows: Ints) -> None:
        bits = int(lengths.max(initial=0)).bit_length()
        packed = np.sort(pools << bits | lengths)
        self._edges = packed.searchsorted(np.arange(len(rows) + 1) << bits)
        # The extra entry at the end keeps every lookup in range.
        self._lengths = np.append(packed & ((1 << bits) - 1), 0)
        self._totals = np.cumsum(self._lengths) - self._lengths
        self._rows, self._singles = rows, rows - np.diff(self._totals[self._edges])
        self.counts = self._singles + np.diff(self._edges)
        """How many runs each pool has."""

    def after_longest(self, pools: Ints, skipped: Ints | int) -> Ints:
        """The longest run of each pool but for so many; zero if it has no more."""
        at = self._edges[pools + 1] - 1 - skipped
        unlisted = skipped < self.counts[pools]
        return np.asarray(np.where(at >= self._edges[pools], self._lengths[at.clip(0)], unlisted))

    def without(self, pools: Ints, lengths: Ints) -> tuple[Ints, Ints]:
        """Of each pool less one long run: its rows, and the length of its median row's run."""
        rows = self._rows[pools] - lengths
        past_singles = (rows + 1) // 2 - self._singles[pools]
        middle = self._totals.searchsorted(self._totals[self._edges[pools]] + past_singles) - 1
        return rows, np.where(past_singles > 0, self._lengths[middle], 1)
