"""Dates and durations: their units, their time zones and the calendar."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from outlier_checks.spec.expressions.arithmetic import exact
from outlier_checks.spec.expressions.operands import MICROSECONDS, Operand, mask_or_none, to_times


def in_one_unit(operands: Sequence[Operand]) -> list[Operand]:
    """With every date and duration in the finest ticks that any of them has."""
    finest = max(operand.ticks_per_second for operand in operands)

    def refined(time: Operand) -> Operand:
        if time.type not in ("date", "duration") or time.ticks_per_second == finest:
            return time
        ticks = exact(operator.mul, time.data, np.array(finest // time.ticks_per_second))
        return replace(time, data=np.asarray(ticks), ticks_per_second=finest)

    return [refined(operand) for operand in operands]


def zone_of(operands: Sequence[Operand]) -> Any:
    return next((operand.zone for operand in operands if operand.zone is not None), None)


def in_one_zone(operands: list[Operand]) -> list[Operand]:
    """A date that the expression gives without a time zone is in the column's."""
    zone = zone_of(operands)

    def placed(date: Operand) -> Operand:
        if zone is None or date.type != "date" or date.zone is not None:
            return date
        if not date.is_constant:
            raise ValueError("dates with a time zone cannot be set against dates without one")
        if isinstance(zone, np.ndarray):
            return replace(date, data=date.data - zone * date.ticks_per_second, zone=zone)
        wall = to_times(date).as_unit("s")
        zoned = wall.tz_localize(zone, ambiguous=np.array([True]), nonexistent="shift_forward")
        offset = (wall.asi8[0] - zoned.asi8[0]) * date.ticks_per_second
        return replace(date, data=np.asarray(date.data - offset), zone=zone)

    return [placed(operand) for operand in operands]


def wall_clock(date: Operand) -> Operand:
    """The time that a clock in its zone shows, in whole ticks."""
    if date.zone is None and date.data.dtype.kind == "i":
        return date
    times = to_times(date)
    if isinstance(date.zone, np.ndarray):
        times = times + date.zone.astype("m8[s]")
    elif date.zone is not None:
        times = times.tz_localize("UTC").tz_convert(date.zone).tz_localize(None)
    seconds, missing = times.as_unit("s").asi8, mask_or_none(times.isna().reshape(date.data.shape))
    return Operand("date", seconds.reshape(date.data.shape) * MICROSECONDS, missing)


def _since_1970(unit: str, seconds: Any) -> Any:
    return np.asarray(seconds // 86_400).astype("M8[D]").astype(f"M8[{unit}]")


CALENDAR: dict[str, Callable[[Any], Any]] = {
    "hour": lambda seconds: seconds // 3600 % 24,
    "weekday": lambda seconds: (seconds // 86_400 + 3) % 7,  # 1970 began on a Thursday
    "day": lambda seconds: (_since_1970("D", seconds) - _since_1970("M", seconds)).astype(int) + 1,
    "month": lambda seconds: _since_1970("M", seconds).astype(int) % 12 + 1,
    "year": lambda seconds: _since_1970("Y", seconds).astype(int) + 1970,
    "date": lambda seconds: seconds // 86_400 * 86_400,
}
