"""The one grammar for durations: 90min, 1h 30m, 01:30:00, 18.00.00, 2 days 03:00:00, PT90M."""

from __future__ import annotations

import re
from datetime import timedelta
from fractions import Fraction

_SECOND = 10**9
_NANOSECONDS = {
    spelling: nanoseconds
    for spellings, nanoseconds in [
        ("ns", 1),
        ("us microsecond microseconds", 10**3),
        ("ms millisecond milliseconds", 10**6),
        ("s sec secs second seconds", _SECOND),
        ("m min mins minute minutes", 60 * _SECOND),
        ("h hr hrs hour hours", 3600 * _SECOND),
        ("d D day days", 86_400 * _SECOND),
        ("w W week weeks", 604_800 * _SECOND),
    ]
    for spelling in spellings.split()
}
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_CLOCK = (
    r"(?:(-?[0-9]+) days?,? \+?|(-))?"
    r"([0-9]+:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?|[0-9]{1,2}\.[0-5][0-9]\.[0-5][0-9])"
)
_ISO = f"-?P(?:[0-9]+D|(?:[0-9]+D)?T(?:[0-9]+[HM]|{_AMOUNT}S)+)"
_AMOUNTS = f"-?(?:{_AMOUNT} ?(?:{'|'.join(_NANOSECONDS)}) ?)+"
DURATION = re.compile(f"^(?:{_CLOCK}|{_ISO}|{_AMOUNTS})$")
"""Matches what the parsers here accept. Arrow can run its pattern too."""
_LONGEST = 200


def parse_nanoseconds(text: str) -> int:
    """A duration to the nanosecond, which a `timedelta` cannot hold. Raises `ValueError`."""
    if len(text) > _LONGEST or not (found := DURATION.fullmatch(text)):
        raise ValueError(f"{text[:_LONGEST]!r} is not a duration, such as 90min or 01:30:00")
    days, minus, clock = found.groups()
    if clock:
        # The sign of "-1 days +23:00:00" belongs to the days alone.
        parts = [(days or "0", "d"), *zip(re.split("[:.]", clock, maxsplit=2), "hms", strict=True)]
    else:
        minus = text.startswith("-")
        parts = re.findall(f"({_AMOUNT}) ?([a-z]+)", text.lower().replace("dt", "d"))
    total = round(sum(_exactly(amount) * _NANOSECONDS[unit] for amount, unit in parts))
    return -total if minus else total


def _exactly(amount: str) -> Fraction | int:
    return Fraction(amount) if "." in amount else int(amount)


def parse_duration(text: str) -> timedelta:
    """The duration that `text` spells. Raises `ValueError` if it spells none.

    >>> parse_duration("1h 30min") == parse_duration("01:30:00") == parse_duration("PT90M")
    True
    """
    try:
        return timedelta(microseconds=round(parse_nanoseconds(text), -3) // 1000)
    except OverflowError:
        raise ValueError(f"{text!r} is too long a duration") from None


def spell_duration(duration: timedelta) -> str:
    """In the largest unit that divides it.

    >>> spell_duration(timedelta(hours=1.5))
    '90min'
    """
    nanoseconds = duration // timedelta(microseconds=1) * 1000
    units = ("d", "h", "min", "s", "ms", "us")
    unit = next(unit for unit in units if nanoseconds % _NANOSECONDS[unit] == 0)
    return f"{nanoseconds // _NANOSECONDS[unit]}{unit}"
