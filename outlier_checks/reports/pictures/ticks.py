"""Round values to mark on an axis, and their labels."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import tzinfo
from functools import partial

import numpy as np
import pandas as pd

from outlier_checks.judging.column import Column

Ticks = Callable[[float, float], dict[float, str]]
"""From the ends of an axis to a label for each of some values. A few may lie beyond the ends."""

_TICKS = 8
_DATE_TICKS = 6
_DAY = 86_400
_UNITS = {"d": _DAY, "h": 3600, "min": 60, "s": 1}
_CLOCK_STEPS = [1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, _DAY]
_CLOCK_STEPS += [2 * _DAY, 7 * _DAY, 14 * _DAY]
_MONTH = 30.5 * _DAY
_MONTH_STEPS = [1, 2, 3, 6, *(12 * years for years in (1, 2, 5, 10, 20, 50, 100, 200, 500, 5000))]
_SECONDS_WITH_A_DATE = (-6e10, 2.5e11)
_LARGEST_LOG = 700


def ticks_for(column: Column, origin: int = 0, *, log: bool = False) -> Ticks:
    """For encoded values: less the `origin`, and in seconds for dates and durations."""
    if log:
        return partial(_log_ticks, unit="s" * column.is_time)
    if column.kind == "date":
        return partial(date_ticks, origin=origin, zone=column.zone)
    if column.kind == "duration":
        return _duration_ticks
    if origin:
        return lambda low, high: {at: str(origin + round(at)) for at in _steps(low, high, least=1)}
    return number_ticks


def number_ticks(low: float, high: float) -> dict[float, str]:
    return {at: _number(at) for at in _steps(low, high)}


def count_ticks(low: float, high: float) -> dict[float, str]:
    return {at: f"{at:,.0f}" for at in _steps(low, high, least=1)}


def share_ticks(low: float, high: float) -> dict[float, str]:
    return {at: f"{_number(100 * at)}%" for at in _steps(low, high) if 0 <= at <= 1}


def date_ticks(
    low: float, high: float, origin: int = 0, zone: tzinfo | None = None
) -> dict[float, str]:
    """On whole hours, days, months or years of the column's own clock."""
    first, last = np.clip([origin + low, origin + high], *_SECONDS_WITH_A_DATE).tolist()
    rough, offset = (last - first) / _DATE_TICKS, _offset(first, zone)
    ends = np.array([first + offset, last + offset]).astype("M8[s]")
    if step := next((step for step in _CLOCK_STEPS if step >= rough), 0):
        unit, width = "s", next(w for size, w in [(_DAY, 10), (60, 16), (1, 19)] if step >= size)
    else:
        step = next(step for step in _MONTH_STEPS if step * _MONTH >= rough)
        unit, width = "M", 7 if step < 12 else 4
    start, stop = ends.astype(f"M8[{unit}]").astype(np.int64).tolist()
    marks = np.arange(start - start % step, stop + 1, step).astype(f"M8[{unit}]").astype("M8[s]")
    return {
        seconds - _offset(seconds - offset, zone) - origin: str(mark).replace("T", " ")[:width]
        for mark, seconds in zip(marks, marks.astype(np.int64).tolist(), strict=True)
    }


def _offset(seconds: float, zone: tzinfo | None) -> int:
    """By how many seconds the zone's clock is ahead of UTC at that moment."""
    if zone is None:
        return 0
    moment = pd.Timestamp(int(np.clip(seconds, -9e9, 9e9)), unit="s", tz="UTC")
    return round(
        (moment.tz_convert(zone).tz_localize(None) - moment.tz_localize(None)).total_seconds()
    )


def _duration_ticks(low: float, high: float) -> dict[float, str]:
    unit = next((unit for unit, size in _UNITS.items() if high - low >= 3 * size), "s")
    size = _UNITS[unit]
    return {at * size: f"{_number(at)}{unit}" for at in _steps(low / size, high / size)}


def _log_ticks(low: float, high: float, unit: str) -> dict[float, str]:
    first, last = np.exp(np.clip([low, high], -_LARGEST_LOG, _LARGEST_LOG)).tolist()
    values = [at for at in _steps(first, last) if at > 0]
    if last > 10 * first:
        powers = _steps(math.log10(first) - 1, math.log10(last), least=1)
        factors = (1, 2, 5) if last < 300 * first else (1,)
        values = [factor * 10**power for power in powers for factor in factors]
    return {math.log(value): _number(value) + unit for value in values}


def _steps(low: float, high: float, least: float = 1e-300) -> list[float]:
    """The multiples of 1, 2 or 5 times a power of ten, of which a few lie between the ends."""
    rough = max((high - low) / _TICKS, least, 1e-12 * abs(high))
    power = 10.0 ** math.floor(math.log10(rough))
    step = power * next(factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _number(value: float) -> str:
    """With digits enough to tell close ticks apart, and none of the noise of their arithmetic."""
    return f"{value:.12g}"
