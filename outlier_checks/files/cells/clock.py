"""The time-of-day part of a date: its seconds and zone, and how to write another like it."""

from __future__ import annotations

import re
from datetime import date, timedelta, timezone
from typing import Any

import pandas as pd

CLOCK = (
    r"(?P<clock>[0-9]{1,2}(?::[0-9]{2}(?::[0-9]{2})?|\.[0-9]{2}(?:\.[0-9]{2})?))"
    "(?:[.,](?P<fraction>[0-9]+))?(?P<half> ?[AaPp][Mm])?"
)
ZONE = "(?P<zone> ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?))?"


def clock_seconds(text: str) -> int | None:
    """Seconds since midnight, or None if there is no such time."""
    half = text[-2:].lower()
    hour, minute, second, *_ = *map(int, re.findall("[0-9]+", text)), 0, 0, 0
    if half in ("am", "pm"):
        hour = hour % 12 + (12 if half == "pm" else 0) if hour <= 12 else 24
    return hour * 3600 + minute * 60 + second if hour < 24 and max(minute, second) < 60 else None


def offset_seconds(zone: str) -> int | None:
    digits = re.sub("[^0-9]", "", zone).ljust(4, "0")
    seconds = int(digits[:2]) * 3600 + int(digits[2:]) * 60
    return None if seconds >= 86_400 else -seconds if "-" in zone else seconds


def spell_time(value: Any, model: re.Match[str]) -> tuple[date, str]:
    """The day of `value`, and its time written like the model's, with more digits if need be."""
    moment, zone = pd.Timestamp(value), model["zone"] or ""
    if zone and moment.tz:
        moment = moment.tz_convert(timezone(timedelta(seconds=offset_seconds(zone) or 0)))
    if not model["clock"] and moment == moment.normalize():
        return moment.date(), ""
    fraction = f"{moment.microsecond:06}{moment.nanosecond:03}".rstrip("0")
    fraction = fraction.ljust(len(model["fraction"] or ""), "0")
    clock, half, hour = model["clock"] or "00:00:00", model["half"] or "", moment.hour
    if half:
        hour, half = (hour + 11) % 12 + 1, half[:-2] + ("AM" if hour < 12 else "PM")
    mark = clock[-3]
    text = f"{hour:0{clock.index(mark)}}{mark}{moment.minute:02}"
    if clock.count(mark) == 2 or moment.second or fraction:
        text += f"{mark}{moment.second:02}" + (f".{fraction}" if fraction else "")
    return moment.date(), (model["gap"] or " ") + text + half + zone
