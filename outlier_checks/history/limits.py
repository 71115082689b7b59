"""How far each metric may lie from its expected value, on the timeline's scale."""

from __future__ import annotations

import math

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.history.arrays import (
    count_known,
    is_known,
    quantile,
)
from outlier_checks.history.forecast import Forecast
from outlier_checks.history.moments import DAY, WEEK
from outlier_checks.history.record import Kind
from outlier_checks.history.timeline import Timeline
from outlier_checks.spec.batch import BatchOptions

_LEAST_ERROR: dict[Kind, float] = {
    "rows": 0.05,
    "size": 0.05,
    "distinct": 0.15,
    "category": 0.03,
    "repeated": 0.04,
    "missing": 0.08,
    "numbers": 0.08,
    "zeros": 0.1,
    "negative": 0.2,
    "infinite": 0.04,
}
"""So that a tiny change in a flat metric raises no alarm."""
_USUAL_SHARE = 0.95
"""The usual error is the one that this share of past errors stay within."""
_INCIDENT_CAP, _GROSS_ERROR = 2.5, 5
"""As multiples of the usual error between incidents."""
_SHORT_HISTORY = 14


def limits(timeline: Timeline, predicted: Forecast, options: BatchOptions, step: float) -> Floats:
    least = np.array([_LEAST_ERROR[metric.kind] for metric in timeline.metrics])
    counts = _sample_sizes(timeline, predicted)
    # Fewer cells give a noisier metric, so past errors are rescaled to this batch's size.
    noise = np.hypot(least, counts**-0.5)
    errors = predicted.errors * noise[-1] / noise[:-1]
    age = np.cumsum(is_known(errors)[::-1], axis=0)[::-1]
    errors[age > options.window] = np.nan
    least = np.maximum(least, _error_of_a_few_rows(timeline, predicted, counts[-1]))

    # An accepted incident, and the return from it, count as no more than a near miss, and a gross
    # one only for a while. To leave them all out would narrow the limits with every alarm.
    incident = timeline.flagged[:-1].copy()
    incident[1:] |= (timeline.flagged & timeline.accepted)[:-2]
    calm = np.fmax(quantile(np.where(incident, np.nan, errors), _USUAL_SHARE), least)
    old = slice(-(options.window // 2))
    errors[old][(incident & (errors > _GROSS_ERROR * calm))[old]] = np.nan
    usual = np.fmax(quantile(np.minimum(errors, _INCIDENT_CAP * calm), _USUAL_SHARE), least)

    # A few errors tell little, so the least error counts 21 times after 3, and 1.7 times after 13.
    known = np.maximum(count_known(errors), 1)
    limit = options.threshold * np.maximum(usual * (1 + 6 / known), least * (1 + 250 / known**2.3))
    # Even the shortest history catches an amount that is 20 times off.
    widest = np.where(timeline.is_amount, math.log(20), 1.2) * max(options.threshold / 2.5, 1)
    if _is_first_weekend(timeline, step):
        limit = np.maximum(limit, widest)
    is_short = count_known(timeline.past) < _SHORT_HISTORY
    result: Floats = np.where(is_short, np.minimum(limit, widest), limit)
    return result


def lowest_allowed(timeline: Timeline) -> Floats:
    """However wide the band, it leaves out an empty load or a stuck column if none has passed."""
    passed = np.where(timeline.flagged | timeline.failed, np.nan, timeline.values)[:-1]
    fewest = np.fmin.reduce(passed, axis=0)
    has_cells = timeline.counts[-1] >= np.fmax(np.fmin.reduce(timeline.counts[:-1]) / 2, 10)
    lowest = np.full(len(fewest), np.nan)
    lowest[(timeline.kinds == "rows") & (fewest >= 1)] = 0.5
    lowest[(timeline.kinds == "distinct") & (fewest >= 4) & has_cells] = 1.5
    return timeline.scale(lowest)


def _sample_sizes(timeline: Timeline, predicted: Forecast) -> Floats:
    """A count is its own sample size; the last is the expected one, as it may have collapsed."""
    is_count = timeline.is_amount & (timeline.kinds != "size")
    counts = np.vstack([timeline.values[:-1], timeline.unscale(predicted.usual)])
    return np.maximum(np.where(is_count, counts, timeline.counts), 1)


def _error_of_a_few_rows(timeline: Timeline, predicted: Forecast, cells: Floats) -> Floats:
    """At the default threshold, five rows of something rare are never an alarm."""
    share = np.sin(predicted.usual) ** 2
    rarer_rows = np.minimum(share, 1 - share) * cells
    return 0.9 * np.where(timeline.is_amount, 0.4, 4 / np.fmax(rarer_rows, 4)) / np.sqrt(cells)


def _is_first_weekend(timeline: Timeline, step: float) -> bool:
    """From Saturday to Monday in a history's first week, nothing says yet what a weekend does."""
    first, now = timeline.records[0], timeline.records[-1]
    is_first_week = step < 2 * DAY and now.instant - first.instant < WEEK
    is_later_day = now.moment.date() != first.moment.date()
    return is_first_week and is_later_day and now.moment.weekday() in (5, 6, 0)
