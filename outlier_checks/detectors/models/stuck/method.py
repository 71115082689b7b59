"""Runs of one repeated value in a series."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.fitted import Grouped, RowsToJudge
from outlier_checks.detectors.core.series import FittedSeries, SeriesDetector
from outlier_checks.detectors.models.stuck.runs import TIMES_USUAL, Repeats
from outlier_checks.errors import CannotFitError

_FEWEST_RUNS = 10
_TOO_FEW_RUNS = "the series changes too seldom to show how long a run may be; give max_run"


class Stuck(SeriesDetector[None]):
    """Flags frozen readings: runs of one value that are far longer than the series' own.

    Every row of such a run is flagged, and a missing value does not end a run. By default a run
    may be ten times the usual length. That is the longest of: the length that 95% of the
    series' runs stay within; the run that its median row is in; the shorter of the runs on either
    side; and, if the value recurs, the run of that value's median row and half its fifth longest
    run. So rounded readings, a slow turning point and a solar panel's nights are left alone.

    A value that fills three quarters of the other rows, such as no rain, may last any time, so a
    fault that leaves the series there needs `max_run`. So does a series with a long run and under
    ten runs in all, which is otherwise unjudged. The score is a run's length over the longest
    allowed. Nothing is kept in a baseline.

    >>> Stuck(max_run=2).flag([1, 2, 2, 3, 3, 3, 4]).nonzero()[0].tolist()
    [3, 4, 5]
    """

    method = "stuck"
    state_type = type(None)
    remedies = ()

    max_run: int | None = Field(
        default=None,
        ge=1,
        le=10**12,
        description="The most equal values in a row that are kept; by default, from the series.",
    )

    def fit_groups(self, grouped: Grouped) -> FittedRuns:
        return FittedRuns(grouped, self.max_run)

    def estimate(self, rows: Floats) -> None:
        if np.isnan(self.measure(rows, None)).any():
            raise CannotFitError(_TOO_FEW_RUNS)

    def measure(self, rows: Floats, state: None) -> Floats:
        fitted = self.fit_groups(Grouped(rows, np.array([len(rows)])))
        return fitted.scores(RowsToJudge(rows, None, slice(None), fitted=True))

    def limit(self, state: None) -> float:
        return 1.0

    def explain(self, score: float, state: None) -> str:
        return f"is in a run of equal values that is {score:.3g} times the longest allowed"


class FittedRuns(FittedSeries):
    """Which runs are too long, and how long each may be."""

    def __init__(self, grouped: Grouped, max_run: int | None) -> None:
        sizes, self._max_run = grouped.sizes, max_run
        self._runs = runs = Repeats(grouped.values[:, 0], sizes)
        self._has_fit = sizes > 0
        if max_run is None:
            with_long_runs = runs.series[runs.lengths > TIMES_USUAL]
            self._has_fit[with_long_runs] = runs.by_series.counts[with_long_runs] >= _FEWEST_RUNS
            allowed = TIMES_USUAL * runs.usual_lengths()
            self._allowed_in_series = TIMES_USUAL * runs.common_lengths()
        else:
            allowed = np.full(len(runs.lengths), float(max_run))
            self._allowed_in_series = np.full(len(sizes), max_run)
        self._allowed = allowed
        stuck = (runs.lengths > allowed) & self._has_fit[runs.series]
        outliers = _places(runs.starts[stuck], runs.lengths[stuck])
        series_starts = np.cumsum(sizes) - sizes
        unjudged = _places(series_starts[~self._has_fit], sizes[~self._has_fit])
        super().__init__(grouped, outliers, unjudged)

    def _lengths_and_allowed(self, rows: RowsToJudge) -> tuple[Floats, Floats]:
        places = self.places(rows)
        found, known = np.full((2, len(places)), np.nan), places >= 0
        series = self._runs.series_of(places[known])
        runs, lengths = self._runs.around(places[known])
        allowed = self._allowed_in_series[series].astype(np.float64)
        allowed[runs >= 0] = self._allowed[runs[runs >= 0]]
        found[:, known] = lengths, np.where(self._has_fit[series], allowed, np.nan)
        return found[0], found[1]

    def has_fit(self) -> Mask:
        return self._has_fit

    def why_unfitted(self) -> str:
        return _TOO_FEW_RUNS

    def scores(self, rows: RowsToJudge) -> Floats:
        lengths, allowed = self._lengths_and_allowed(rows)
        return lengths / allowed

    def limits(self, rows: RowsToJudge) -> Floats:
        return np.ones(1)

    def explain(self, rows: RowsToJudge, scores: Floats) -> list[str]:
        lengths, allowed = self._lengths_and_allowed(rows)
        if self._max_run is not None:
            limits = [f"max_run is {self._max_run:,}"] * len(lengths)
        else:
            limits = [f"the usual run is {most:,.0f}" for most in allowed / TIMES_USUAL]
        return [
            f"is one of {length:,.0f} equal values in a row, where {limit}"
            for length, limit in zip(lengths, limits, strict=True)
        ]


def _places(starts: Ints, lengths: Ints) -> Ints:
    """Every place in each of some stretches."""
    shifts: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))
