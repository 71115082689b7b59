"""Write values as text that reads back the same, where no column sets a convention."""

from __future__ import annotations

import base64
import json
from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.files.arrays import Array, map_distinct, try_cast

TIME_UNITS = ["day", "s", "ms", "us", "ns"]


def spell(values: Array) -> Array:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_duration(values.type):
        return map_distinct(values, spell_value, pa.string())
    text = try_cast(values, pa.string())
    if text is None:
        return pa.array([spell_value(value) for value in values.to_pylist()], pa.string())
    return text


def as_inert_text(values: Array) -> Array:
    """Values that we add, as text that no spreadsheet runs as a formula."""
    texts = spell(values)
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return pc.replace_substring_regex(texts, r"^(\s*[-=+@]|[\t\r])", r"'\1")
    return texts


def time_unit(moments: Array) -> str:
    """The coarsest of `TIME_UNITS` that holds these timestamps."""
    if not moments.type.tz:
        is_midnight = pc.equal(pc.floor_temporal(moments, unit="day"), moments)
        if pc.all(is_midnight, min_count=0).as_py():
            return "day"
    fits = (
        u for u in TIME_UNITS[1:] if try_cast(moments, time_type(u, moments.type.tz)) is not None
    )
    return next(fits)


def time_type(unit: str, zone: str | None) -> pa.DataType:
    return pa.date32() if unit == "day" else pa.timestamp(unit, zone)


def spell_value(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=spell_value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, timedelta):
        parts = abs(pd.Timedelta(value)).components
        fraction = f".{parts.milliseconds:03}{parts.microseconds:03}{parts.nanoseconds:03}"
        clock = f"{parts.days * 24 + parts.hours:02}:{parts.minutes:02}:{parts.seconds:02}"
        return ("-" if value < timedelta(0) else "") + clock + fraction.rstrip("0").rstrip(".")
    return str(value)
