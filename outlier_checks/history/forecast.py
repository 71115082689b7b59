"""What each metric should be next: its recent level, plus the offset of its season."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.history.arrays import (
    Gapless,
    count_known,
    lagged,
    mean,
    quantile,
    rolling_mean,
)
from outlier_checks.history.moments import Season
from outlier_checks.history.timeline import Timeline

LEVEL_BATCHES = 7


class Forecast(NamedTuple):
    """Each table has a column for each metric, and a row for each past batch and the next."""

    level: Floats
    """The median of the last few values, without their seasons."""
    last: Floats
    """The last value, without its season."""
    offset: Floats
    """What the season adds."""
    errors: Floats
    """How far each past value lay from the nearer of `level` and `last`."""

    @property
    def usual(self) -> Floats:
        """For the next batch."""
        result: Floats = self.level[-1] + self.offset[-1]
        return result


def forecast(
    timeline: Timeline, seasons: Sequence[Season], step: float
) -> tuple[Forecast, list[Season | None]]:
    """The forecast and each metric's season: the one, if any, that made its errors clearly less."""
    past = timeline.past
    gapless = Gapless(past)
    best = _with_offset(past, gapless, np.zeros(timeline.values.shape), 1.0)
    chosen: list[Season | None] = [None] * past.shape[1]
    for season in seasons:
        offset, seen = _seasonal_offsets(timeline, season, step)
        # Each value has helped to make its own offset, which hides a part of its error.
        inflation = np.sqrt((seen[:-1] + 1) / np.where(seen[:-1] > 1, seen[:-1] - 1, np.nan))
        seasonal = _with_offset(past, gapless, offset, inflation)
        both = np.isfinite(seasonal.errors + best.errors)
        # Among few errors, a season can seem to help by chance.
        gain = np.maximum(0.15, 1.3 / np.sqrt(np.maximum(both.sum(axis=0), 1)))
        better = _loss(seasonal.errors, both) < (1 - gain) * _loss(best.errors, both)
        better &= (seen[-1] > 0) & (both.sum(axis=0) >= LEVEL_BATCHES)
        pairs = zip(seasonal, best, strict=True)
        best = Forecast(*(np.where(better, new, old) for new, old in pairs))
        chosen = [season if wins else old for wins, old in zip(better, chosen, strict=True)]
    return best, chosen


def _seasonal_offsets(timeline: Timeline, season: Season, step: float) -> tuple[Floats, Ints]:
    """For each batch: what its phase, such as Tuesday, adds, and how many values tell that."""
    phases = [season.phase(record.moment) for record in timeline.records]
    codes = np.unique(phases, return_inverse=True)[1]
    cycle = max(round(season.seconds / step), 1)
    trend = rolling_mean(np.where(timeline.flagged[:-1], np.nan, timeline.past), cycle)
    by_phase = _grouped(timeline.past - trend, codes)
    seen = count_known(by_phase)[codes]
    return np.where(seen > 0, quantile(by_phase, 0.5)[codes], 0), seen


def _with_offset(
    past: Floats, gapless: Gapless, offset: Floats, inflation: Floats | float
) -> Forecast:
    plain = past - offset[:-1]
    recent = lagged(gapless.pack(plain), LEVEL_BATCHES)
    level, last = (
        np.concatenate([gapless.unpack(packed[:-1]), packed[-1:]])
        for packed in (quantile(recent, 0.5), recent[-1])
    )
    errors = np.minimum(np.abs(plain - level[:-1]), np.abs(plain - last[:-1]))
    return Forecast(level, last, offset, errors * inflation)


def _grouped(values: Floats, groups: Ints) -> Floats:
    """The rows of each group along the first axis, and the groups along the second."""
    order = np.argsort(groups[: len(values)], kind="stable")
    ordered = groups[order]
    ranks = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    table = np.full((ranks.max() + 1, groups.max() + 1, values.shape[1]), np.nan)
    table[ranks, ordered] = values[order]
    return table


def _loss(errors: Floats, counted: Mask) -> Floats:
    """The mean error, with the very largest cut down so that no single incident decides."""
    errors = np.where(counted, errors, np.nan)
    return mean(np.minimum(errors, quantile(errors, 0.97)))
