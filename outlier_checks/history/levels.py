"""The levels, besides the usual one, near which a metric is no surprise."""

from __future__ import annotations

from calendar import monthrange
from collections.abc import Iterator, Sequence

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.history.arrays import (
    Gapless,
    count_known,
    is_known,
    mean,
    quantile,
)
from outlier_checks.history.forecast import LEVEL_BATCHES, Forecast
from outlier_checks.history.moments import Season
from outlier_checks.history.timeline import Timeline


def nearest_level(
    timeline: Timeline, predicted: Forecast, limit: Floats, seasons: Sequence[Season], step: float
) -> Floats:
    """For each metric, the level that lies nearest to the judged batch."""
    value, offset = timeline.scaled[-1], predicted.offset[-1]
    surprise = value - predicted.usual
    # More rows may bring more distinct values. The first metric is the number of rows.
    with_rows = np.where(timeline.kinds == "distinct", surprise[0], 0)
    drifts = np.stack([_unseen_trend(timeline, predicted, limit, step), with_rows])
    levels = np.vstack(
        [
            predicted.usual + np.clip(surprise, drifts.clip(max=0), drifts.clip(min=0)),
            predicted.last[-1] + offset,
            _before_acceptance(timeline, predicted, limit) + offset,
            _unchanged_since_acceptance(timeline),
            *_monthly_peaks(timeline, predicted, limit),
            *(_seen_once(timeline, season) for season in seasons),
        ]
    )
    distances = np.where(is_known(levels), np.abs(levels - value), np.inf)
    nearest: Floats = levels[distances.argmin(axis=0), np.arange(len(value))]
    return nearest


def _before_acceptance(timeline: Timeline, predicted: Forecast, limit: Floats) -> Floats:
    """For each accepted change that has lasted, the level before it; elsewhere NaN."""
    accepted, before = timeline.past - predicted.offset[:-1], predicted.level[:-1]
    a_while_later = np.minimum(np.arange(len(before)) + LEVEL_BATCHES, len(before))
    after = predicted.level[a_while_later]
    after = np.where(is_known(after), after, predicted.level[-1])
    lasted = (abs(after - accepted) < abs(after - before)) & (abs(after - before) > limit / 2)
    return np.where(timeline.accepted[:-1] & lasted, before, np.nan)


def _unchanged_since_acceptance(timeline: Timeline) -> Floats:
    """An accepted value that has lasted exactly, such as no rows, to which no season adds."""
    past = timeline.past
    last: Floats = Gapless(past).pack(past)[-1]
    return np.where((timeline.flagged[:-1] & (past == last)).any(axis=0), last, np.nan)


def _seen_once(timeline: Timeline, season: Season) -> Floats:
    """The value last Saturday, say, while there has been only one; elsewhere NaN."""
    *phases, phase = (season.phase(record.moment) for record in timeline.records)
    values = timeline.past[np.equal(phases, phase)]
    return np.where(count_known(values) == 1, mean(values), np.nan)


def _monthly_peaks(timeline: Timeline, predicted: Forecast, limit: Floats) -> Iterator[Floats]:
    """Where this day of the month, from its start or its end, stood out twice alike; else NaN."""
    moments = [record.moment for record in timeline.records]
    days = np.array([(at.day, at.day - monthrange(at.year, at.month)[1]) for at in moments])
    surprises = timeline.past - (predicted.level + predicted.offset)[:-1]
    for is_same_day in (days[:-1] == days[-1]).T:
        if len(rows := np.flatnonzero(is_same_day)[-2:]) == 2 and rows[1] - rows[0] > 1:
            one, other = surprises[rows]
            recurs = (abs(one - other) < limit) & (np.minimum(abs(one), abs(other)) > limit / 2)
            yield np.where(recurs, predicted.usual + (one + other) / 2, np.nan)


def _unseen_trend(timeline: Timeline, predicted: Forecast, limit: Floats, step: float) -> Floats:
    """How far a metric that rises or falls steadily, such as a counter, may have gone in a gap.

    Steady means that its first, middle and last third are each clearly apart; one jump is not.
    """
    plain = timeline.past - predicted.offset[:-1]
    instants = np.array([record.instant for record in timeline.records])
    times = np.where(is_known(plain), instants[:-1, None], np.nan)
    unseen = instants[-1] - np.fmax.reduce(times) - step
    if not (unseen > 0).any():
        return np.zeros(len(limit))
    ranks = np.cumsum(is_known(plain), axis=0)
    thirds = [(3 * ranks - 1) // np.maximum(ranks[-1], 1) == third for third in range(3)]
    first, middle, last = (quantile(np.where(third, plain, np.nan), 0.5) for third in thirds)
    start, _, end = (quantile(np.where(third, times, np.nan), 0.5) for third in thirds)
    rises = np.stack([middle - first, last - middle])
    is_steady = (rises > limit / 10).all(axis=0) | (rises < -limit / 10).all(axis=0)
    return np.where(is_steady, (last - first) / (end - start) * unseen.clip(min=0), 0)
