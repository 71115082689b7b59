"""A bound as people write it: a number, a date, a moment or a duration."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from outlier_checks.durations import parse_duration, spell_duration

Value = int | float | date | timedelta


def _parse_text(text: str) -> date | timedelta:
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text) if len(text) == 10 else datetime.fromisoformat(text)
    return parse_duration(text)


def _parse(written: object) -> Value:
    with suppress(ValueError, OverflowError):
        if isinstance(written, str):
            return _parse_text(written.strip())
        if isinstance(written, date | timedelta):
            return written
        is_number = isinstance(written, int | float | Decimal) and not isinstance(written, bool)
        if is_number and not math.isnan(number := float(written)):  # type: ignore[arg-type]
            return written if isinstance(written, int) else number
    raise ValueError("should be a number, a date such as 2026-03-01, or a duration such as 90min")


def spell(bound: Value) -> int | float | str:
    """The bound as a schema would write it."""
    if isinstance(bound, timedelta):
        return spell_duration(bound)
    return str(bound) if isinstance(bound, date) else bound


def kind_of(bound: Value) -> Literal["number", "date", "duration"]:
    if isinstance(bound, timedelta):
        return "duration"
    return "date" if isinstance(bound, date) else "number"


Bound = Annotated[
    Value,
    PlainValidator(_parse),
    PlainSerializer(spell),
    WithJsonSchema({"type": ["number", "string"]}),
]
