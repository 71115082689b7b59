"""The band in which each metric of a batch is usual, given the batches before it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outlier_checks.detectors.core.arrays import Mask
from outlier_checks.history.arrays import (
    count_known,
)
from outlier_checks.history.forecast import LEVEL_BATCHES, Forecast, forecast
from outlier_checks.history.history import latest
from outlier_checks.history.levels import nearest_level
from outlier_checks.history.limits import limits, lowest_allowed
from outlier_checks.history.moments import seasons_for, usual_step
from outlier_checks.history.record import BatchRecord, Metric
from outlier_checks.history.timeline import Timeline
from outlier_checks.spec.batch import BatchOptions

MIN_BATCHES = 4
"""A metric is compared once so many earlier batches have it."""
_HOURS_OF_A_WEEK = 168
_WHILE_FAILING = 0.7
"""The limit shrinks to this share on the side where the batch before failed."""
_CYCLES_SEEN = 4


class Band(NamedTuple):
    metric: Metric
    value: float
    expected: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    excess: float = 0.0
    """The distance from `expected` over the distance allowed: above 1 is outside the band."""
    season: str = ""
    """Such as "on a Tuesday", for a metric that follows one."""
    is_new: bool = False
    """For a category that most earlier batches did not name: `expected` is only a bound."""
    reason: str | None = None

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return self.value, self.expected, self.lower, self.upper


Bands = dict[Metric, Band]


def step_before(earlier: Sequence[BatchRecord], instant: float) -> float:
    return usual_step([*(record.instant for record in earlier[-20:]), instant])


def values_of(record: BatchRecord) -> Bands:
    """Every metric of the batch, with no band around it."""
    pairs = zip(record.points.metrics, record.points.table[0].tolist(), strict=True)
    return {metric: Band(metric, value) for metric, value in pairs if not metric.is_stand_in}


def within_reach(
    earlier: Sequence[BatchRecord], step: float, options: BatchOptions
) -> Sequence[BatchRecord]:
    """The batches that a band rests on: enough for the window, and for a few of each season."""
    reach = options.window + LEVEL_BATCHES
    for season in seasons_for(step):
        cycle = min(round(season.seconds / step), _HOURS_OF_A_WEEK)
        reach = max(reach, _CYCLES_SEEN * cycle)
    return latest(earlier, reach)


def bands_for(record: BatchRecord, earlier: Sequence[BatchRecord], options: BatchOptions) -> Bands:
    """A band for each metric that enough of the earlier batches have."""
    usable = [other for other in earlier if not other.is_from_failed_run]
    if len(usable) < MIN_BATCHES:
        return {}
    step = step_before(earlier, record.instant)
    seasons = seasons_for(step)
    timeline = Timeline([*within_reach(usable, step, options), record])
    predicted, chosen = forecast(timeline, seasons, step)
    limit = limits(timeline, predicted, options, step)
    nearest = nearest_level(timeline, predicted, limit, seasons, step)
    limit = np.where(_goes_on_failing(timeline, predicted), _WHILE_FAILING * limit, limit)

    value, usual, lowest = timeline.scaled[-1], predicted.usual, lowest_allowed(timeline)
    is_usual = (abs(value - usual) <= limit) & ~(value < lowest)
    expected = np.where(~is_usual & (abs(value - nearest) <= limit), nearest, usual)
    lower = np.fmax(expected - limit, np.where(expected > lowest, lowest, np.nan))
    excess = np.maximum((value - expected) / limit, (expected - value) / (expected - lower))

    expected, lower, upper = timeline.unscale(np.stack([expected, lower, expected + limit]))
    # A batch names each of its categories that an earlier one named, so an unnamed one is absent.
    # It is judged by its stand-in, as in the earlier batches, but shown with its true share.
    is_absent = timeline.unnamed[-1]
    value = np.where(is_absent, 0, timeline.values[-1])
    lower[is_absent & (excess <= 1)] = 0
    numbers = np.column_stack([value, expected, lower, upper, excess]).tolist()
    described = {season: season.describe(record.moment) for season in seasons}
    known = count_known(timeline.past)
    is_new = (2 * timeline.unnamed[:-1].sum(axis=0) > known).tolist()
    bands = {}
    for place in np.flatnonzero(known >= MIN_BATCHES).tolist():
        metric, season = timeline.metrics[place], chosen[place]
        when = described[season] if season else ""
        bands[metric] = Band._make([metric, *numbers[place], when, is_new[place], None])
    return bands


def _goes_on_failing(timeline: Timeline, predicted: Forecast) -> Mask:
    """Which metrics failed in the batch before, and lie on the same side of their level now.

    A lasting fault near the limit would otherwise slip through one day, and become the level.
    """
    before = timeline.scaled[-2] - predicted.offset[-2] - predicted.level[-1]
    now = timeline.scaled[-1] - predicted.usual
    return np.asarray(timeline.flagged[-2] & timeline.failed[-2] & (before * now > 0))
