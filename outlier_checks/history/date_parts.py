"""Tell the columns that hold a part of their batch's date, and so are meant to change."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from datetime import date, datetime, timedelta

from outlier_checks.history.moments import DAY, MONTHS, WEEK, WEEKDAYS, YEAR

_DATE_PARTS: dict[str, tuple[int, Callable[[date], int]]] = {
    "monday 0": (WEEK, date.weekday),
    "monday 1": (WEEK, date.isoweekday),
    "sunday 0": (WEEK, lambda day: day.isoweekday() % 7),
    "sunday 1": (WEEK, lambda day: day.isoweekday() % 7 + 1),
    "day": (28 * DAY, lambda day: day.day),
    "month": (YEAR, lambda day: day.month),
    "quarter": (YEAR, lambda day: (day.month + 2) // 3),
    "week": (YEAR, lambda day: day.isocalendar().week),
    "week from sunday": (YEAR, lambda day: int(f"{day:%U}")),
    "day of year": (YEAR, lambda day: day.timetuple().tm_yday),
}
"""Each with the seconds after which it comes round again."""
_DATE_WORDS = "|".join(f"{word[:3]}({word[3:]})?" for word in WEEKDAYS + MONTHS)
_DATE_TEXT = re.compile(rf"(?i)^({_DATE_WORDS}|[QWM]\d\d?)$|(?<!\d)(19|20)\d\d")
"""Such as "April", "Tue", "Q2", "2026-04" and "trips_20260401.csv"."""


class DateParts:
    """Tells which parts of its batch's date, such as the month, a column could be."""

    def __init__(self, moment: datetime, step: float) -> None:
        # A batch may be named by the start of its period, by its end, or in another time zone.
        reach = min(max(round(1.15 * step / DAY), 1), 100)
        # It may also take in a weekend, though a weekday judged so loosely could be any.
        self._most_values = reach + 3
        days = [moment.date() + timedelta(offset) for offset in range(-reach - 2, reach + 3)]
        self._parts: dict[str, set[int]] = {
            name: set(map(part, days[2:-2] if cycle == WEEK else days))
            for name, (cycle, part) in _DATE_PARTS.items()
            if cycle > 3 * step
        }
        is_weekend = moment.weekday() >= 5
        self._parts |= {"weekend": {is_weekend}, "working day": {not is_weekend}}
        if step < 0.75 * DAY:
            self._parts["hour"] = set(range(24))

    def matching(self, values: Collection[str | float]) -> tuple[str, ...]:
        if not 0 < len(values) <= self._most_values:
            return ()
        if all(isinstance(value, str) and _DATE_TEXT.search(value) for value in values):
            return ("text",)
        numbers = set(map(_as_number, values))
        names = [name for name, possible in self._parts.items() if numbers <= possible]
        return tuple(name for name in names if name != "hour" or len(numbers) == 1)


def _as_number(value: str | float) -> object:
    if isinstance(value, str):
        return int(value) if value.isdecimal() else {"false": 0, "true": 1}.get(value)
    return value
