"""Constants, and pandas columns of any dtype, as operands; and text as dates and durations."""

from __future__ import annotations

import re
import reprlib
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.durations import parse_nanoseconds
from outlier_checks.spec.expressions import signatures
from outlier_checks.spec.expressions.operands import (
    EMPTY,
    MICROSECONDS,
    NANOSECONDS,
    WIDE,
    Operand,
    mask_or_none,
    numbers,
    plain_text,
)
from outlier_checks.spec.normalization import normalize_text

_TEXT_TYPES = (pa.string(), pa.large_string())


def of_constant(value: bool | int | float | str) -> Operand:
    if isinstance(value, str):
        encoded = normalize_text(value).encode(errors="replace")
        return Operand("text", pa.scalar(encoded, pa.large_string()))
    if isinstance(value, bool):
        return Operand("condition", np.array(value))
    return numbers(np.array(value, WIDE if isinstance(value, int) and value < -(2**63) else None))


def of_series(series: pd.Series) -> Operand:
    if series.iloc[:1].isna().all() and series.isna().all():
        return EMPTY
    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _of_categories(series)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return numbers(series.to_numpy())
    if isinstance(series.array, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray):
        return _of_times(series.array)
    with suppress(ValueError, TypeError, OverflowError, NotImplementedError):
        return _of_objects(series) if series.dtype == object else _of_arrow(pa.array(series))
    return Operand("other", series.to_numpy(), mask_or_none(series.isna().to_numpy()))


def _of_categories(series: pd.Series) -> Operand:
    categories: Any = series.cat.categories
    codes = series.cat.codes.to_numpy()
    if categories.inferred_type != "string":
        return of_series(pd.Series(pd.array(categories).take(codes, allow_fill=True)))
    missing, labels = mask_or_none(codes < 0), pa.array(categories.array, pa.large_string())
    indices = pa.array(codes, mask=missing)
    text = pa.DictionaryArray.from_arrays(indices, pa.array(labels), ordered=series.cat.ordered)
    return Operand("text", text, missing)


def _of_times(times: Any) -> Operand:
    per_second = NANOSECONDS if times.unit == "ns" else MICROSECONDS
    ticks, missing = times.asi8, mask_or_none(times.isna())
    if missing is not None:
        ticks = np.where(missing, 0, ticks)
    if times.unit in ("s", "ms"):
        ticks = ticks * {"s": 10**6, "ms": 10**3}[times.unit]
    type_ = "date" if times.dtype.kind == "M" else "duration"
    return Operand(type_, ticks, missing, per_second, getattr(times, "tz", None))


def _of_objects(series: pd.Series) -> Operand:
    with suppress(TypeError):
        return _of_arrow(pa.array(series, pa.large_string(), from_pandas=True))
    present = series.dropna()
    inferred = pd.api.types.infer_dtype(present)
    if inferred == "datetime":
        # By way of text, each keeps its own offset from UTC.
        return as_date(_of_arrow(pa.array(series.map(str).where(series.notna()), from_pandas=True)))
    if inferred in ("date", "datetime64"):
        return of_series(series.where(series.notna(), None).astype("datetime64[us]"))
    if inferred != "decimal":
        with suppress(ValueError, TypeError, OverflowError):
            return _of_arrow(pa.array(series, from_pandas=True))
    if not all(isinstance(value, Real | Decimal) for value in present):
        raise TypeError("mixed types")
    return numbers(series.to_numpy(np.float64, na_value=np.nan))


def _of_arrow(array: Any) -> Operand:
    held = array.type
    if pa.types.is_dictionary(held):
        return _of_arrow(array.cast(held.value_type))
    if pa.types.is_decimal(held):
        # Arrow's own cast can miss the nearest float, so that 0.1 would not equal 0.1.
        return _of_arrow(array.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_time(held):
        return _of_arrow(array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns")))
    if pa.types.is_date(held) or pa.types.is_timestamp(held) or pa.types.is_duration(held):
        return _of_times(array.to_pandas(date_as_object=False).array)
    missing = np.asarray(array.is_null()) if array.null_count else None
    if held in _TEXT_TYPES or pa.types.is_string_view(held):
        return Operand("text", array.cast(pa.large_string()), missing)
    if pa.types.is_boolean(held):
        return Operand("condition", np.asarray(array.fill_null(False)), missing)
    if pa.types.is_integer(held) or pa.types.is_floating(held):
        return numbers(np.asarray(array.fill_null(0)), missing)
    raise TypeError(held)


def _cells(text: Operand) -> Any:
    """As an array, in which a blank cell is missing."""
    cells = pa.repeat(text.data, 1) if text.is_constant else plain_text(text.data)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _shaped_like(text: Operand, read: Operand) -> Operand:
    if not text.is_constant:
        return read
    zone = read.zone[0, ...] if isinstance(read.zone, np.ndarray) else None
    missing = None if read.missing is None else read.missing[0, ...]
    return replace(read, data=read.data[0, ...], missing=missing, zone=zone)


def _timestamps(cells: Any, zone: str | None) -> Operand:
    try:
        return _of_arrow(cells.cast(pa.timestamp("us", zone)))
    except pa.ArrowInvalid:
        return _of_arrow(cells.cast(pa.timestamp("ns", zone)))


def as_date(text: Operand) -> Operand:
    """Raises `ValueError`, with a cell to show, unless the text is all ISO dates."""
    cells = _cells(text)
    with suppress(pa.ArrowInvalid):
        return _shaped_like(text, _timestamps(cells, None))
    with suppress(pa.ArrowInvalid):
        utc = _timestamps(cells, "UTC")
        bare = pc.replace_substring_regex(cells, f"(?:{signatures.UTC_OFFSET})$", "")
        offsets = (_timestamps(bare, None).data - utc.data) // utc.ticks_per_second
        return _shaped_like(text, replace(utc, zone=offsets))
    for cell in pc.unique(cells).drop_null().to_pylist():
        if "date" not in signatures.types_of_text(cell):
            raise ValueError(f"{reprlib.repr(cell)} is not a date such as 2026-03-01 18:00:00")
    raise ValueError("some dates have a time zone and some have none")


def as_duration(text: Operand, *, clock: bool = False) -> Operand:
    """Raises `ValueError` for a cell that is none. On a `clock`, 18:30 is hours and minutes."""
    cells = _cells(text)
    distinct = pc.unique(cells).drop_null()
    spellings = distinct.to_pylist()
    if clock:
        spellings = [re.sub(r"^([0-9]{1,2})[:.]([0-9]{2})$", r"\1:\2:00", s) for s in spellings]
    ticks = [parse_nanoseconds(spelling) for spelling in spellings]
    unit = "ns"
    if not any(tick % 1000 for tick in ticks):
        unit, ticks = "us", [tick // 1000 for tick in ticks]
    if max(map(abs, ticks), default=0) >= 2**63:
        raise ValueError("a duration is too long")
    durations = pa.array(ticks, pa.duration(unit)).take(pc.index_in(cells, distinct))
    return _shaped_like(text, _of_arrow(durations))
