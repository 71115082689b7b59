"""Metrics over time with their bands, as plain data for a picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from outlier_checks.history.bands import Band, Bands, bands_for, values_of
from outlier_checks.history.record import AMOUNTS, BatchRecord, Metric
from outlier_checks.spec.batch import BatchOptions

_BATCHES = 60


class TrendPoint(NamedTuple):
    """One batch. A number is NaN where the batch lacked the metric, or had no band for it."""

    batch: str
    value: float
    expected: float
    lower: float
    upper: float
    flagged: bool


class MetricTrend(NamedTuple):
    """One metric over time. The last point is the judged batch."""

    metric: str
    column: str | None
    is_share: bool
    points: list[TrendPoint]


def trends_of(
    record: BatchRecord,
    bands: Bands,
    earlier: Sequence[BatchRecord],
    options: BatchOptions,
    limit: int,
) -> list[MetricTrend]:
    """Earlier batches are judged again, since a history holds no bands."""
    judged = []
    for place in range(len(earlier))[-_BATCHES:]:
        past = earlier[place]
        judged.append((past, values_of(past) | bands_for(past, earlier[:place], options)))
    judged.append((record, bands))
    trends = []
    for metric in _most_telling(bands, limit):
        lacking = Band(metric, math.nan)
        points = [
            TrendPoint(one.batch, *found.get(metric, lacking).numbers, metric in one.flagged)
            for one, found in judged
        ]
        trends.append(MetricTrend(metric.title, metric.column, metric.kind not in AMOUNTS, points))
    return trends


def _most_telling(bands: Bands, limit: int) -> list[Metric]:
    """The clearest metric of each cause, then the other flagged ones; and always the rows."""
    flagged = sorted((band for band in bands.values() if band.reason), key=lambda b: -b.excess)
    clearest = {band.reason: band for band in reversed(flagged)}
    flagged.sort(key=lambda band: band is not clearest[band.reason])
    shown = [band.metric for band in flagged[:limit]]
    if Metric("rows") in shown:
        return shown
    return [*shown[: max(limit - 1, 0)], Metric("rows")]
