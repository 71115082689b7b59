"""The calendar part of a date: which day a text means, and how to write another like it."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date

_PART = "(?:[0-9]{1,4}|[A-Za-z]{3,9})"
DAY = f"{_PART}[-/., ]{{1,2}}{_PART}[-/., ]{{1,2}}[0-9]{{1,4}}|[0-9]{{8}}|[0-9]{{4}}-[0-9]{{2}}"
_TOKEN = re.compile("[0-9]+|[A-Za-z]+")
_MONTH_NAMES = (
    "January February March April May June July August September October November December"
)
_MONTHS = dict(enumerate(_MONTH_NAMES.split(), 1))
_EPOCH = date(1970, 1, 1)
DEFAULT_MIN_YEAR = 1969
_AMBIGUOUS_YEARS = range(40, 69)
"""Two-digit years that could be in either century, such as those of births or of maturities."""


def _parts(text: str, order: str) -> dict[str, str]:
    """The text of the year, month and day, in their order in `text`."""
    tokens = [text[:4], text[4:6], text[6:]] if text.isdigit() else _TOKEN.findall(text)
    if tokens[0].isalpha():
        order = "mdy"
    elif len(tokens[0]) == 4:
        order = "ymd"
    elif tokens[1].isalpha() and (order == "mdy" or len(tokens[2]) == 4):
        order = "dmy"
    return dict(zip(order, tokens, strict=False))


def day_number(text: str, order: str | None, min_year: int | None) -> int | None:
    """Days since 1970; None if there is no such day, or it depends on a setting that is None."""
    if order is None:
        readings = {day_number(text, each, min_year) for each in get_date_orders([text])}
        return readings.pop() if len(readings) == 1 else None
    parts = _parts(text, order)
    named = (at for at, name in _MONTHS.items() if name.lower().startswith(parts["m"].lower()))
    with suppress(ValueError):
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            if min_year is None and year in _AMBIGUOUS_YEARS:
                return None
            min_year = min_year or DEFAULT_MIN_YEAR
            year = min_year + (year - min_year) % 100
        if len(parts["y"]) in (2, 4):
            month = next(named, None) or int(parts["m"])
            return (date(year, month, int(parts.get("d", 1))) - _EPOCH).days
    return None


def get_date_orders(texts: list[str]) -> list[str]:
    has_short_parts = any(re.fullmatch(r"\d\d-\d\d-\d\d", text) for text in texts)
    return ["dmy", "mdy", "ymd"] if has_short_parts else ["dmy", "mdy"]


def spell_day(day: date, model: str, order: str, min_year: int | None) -> str:
    """`day`, written like `model`."""
    parts = _parts(model, order)
    if model.isdigit() or ("d" not in parts and day.day != 1):
        return day.isoformat().replace("-", "" if model.isdigit() else "-")
    width = min(len(parts["m"]), len(parts.get("d", "00")), 2)
    is_recoverable = day_number(day.strftime("%d/%m/%y"), "dmy", min_year) == (day - _EPOCH).days
    short_year = len(parts["y"]) == 2 and is_recoverable
    new = {
        "y": f"{day.year % 100:02}" if short_year else f"{day.year:04}",
        "m": f"{day.month:0{width}}",
        "d": f"{day.day:0{width}}",
    }
    if parts["m"].isalpha():
        new["m"] = _MONTHS[day.month][: 3 if len(parts["m"]) == 3 else None]
    fields = iter(parts)
    return _TOKEN.sub(lambda _: new[next(fields)], model)
