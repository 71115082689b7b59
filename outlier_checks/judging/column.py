"""A pandas column of any dtype as plain numbers, without losing a digit."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Mask
from outlier_checks.errors import DataError

Kind = Literal["number", "date", "duration", "label", "empty"]
_MASKED = pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.ArrowExtensionArray
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class Column:
    series: pd.Series
    kind: Kind
    raw: NDArray[Any]
    """Floats; or integers, which for dates and durations count ticks, and for labels are codes."""
    missing: Mask | None = None
    """Where `raw` means nothing. Floats are also missing where they are NaN."""
    unit: Literal["s", "ms", "us", "ns"] = "s"
    zone: tzinfo | None = None
    labels: Any = None
    """An index of the value that each code stands for."""

    @property
    def name(self) -> Hashable:
        return self.series.name

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "duration")

    @property
    def ticks_per_second(self) -> int:
        return _TICKS_PER_SECOND[self.unit]


def read_quantity(series: pd.Series, ignore: tuple[Any, ...] = ()) -> Column:
    """Raises `DataError` unless the column holds numbers, dates or durations."""
    values = _unwrapped(series)
    if isinstance(values.dtype, pd.ArrowDtype) and pa.types.is_decimal(values.dtype.pyarrow_dtype):
        # By way of text, since Arrow's own cast may miss the nearest float.
        floats = pa.array(values).cast(pa.string()).cast(pa.float64())
        values = pd.Series(floats.to_numpy(zero_copy_only=False), name=values.name)
    if values.dtype.kind not in "iufMm":
        if ignore:
            values = values.mask(values.isin(ignore))
        if values.isna().all():
            return Column(series, "empty", np.full(len(series), np.nan))
        values = _from_objects(values)
    if values.dtype.kind in "Mm":
        return _read_times(series, values, ignore)
    raw, missing = _numbers(values)
    for code in ignore:
        if isinstance(code, int | float):
            # NumPy compares in the column's precision, so -999.9 matches in float32 too.
            with np.errstate(over="ignore"):
                missing = raw == code if missing is None else missing | (raw == code)
    return Column(series, "number", raw, missing)


def _numbers(values: pd.Series) -> tuple[NDArray[Any], Mask | None]:
    if not isinstance(values.array, _MASKED):
        dtype = values.dtype if isinstance(values.dtype, np.dtype) else np.float64
        return values.to_numpy(dtype), None
    # By way of Arrow, a nullable column's numbers need no copy.
    array = pa.array(values.array)
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    bare = pa.Array.from_buffers(
        array.type, len(array), [None, array.buffers()[1]], 0, array.offset
    )
    return bare.to_numpy(), values.isna().to_numpy() if array.null_count else None


def _unwrapped(series: Any) -> pd.Series:
    if isinstance(series.dtype, pd.CategoricalDtype):
        categories = pd.array(series.cat.categories)
        taken = categories.take(series.cat.codes.to_numpy(), allow_fill=True)
        return pd.Series(taken, name=series.name)
    plain: pd.Series = (
        series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series
    )
    return plain


def _from_objects(values: pd.Series) -> pd.Series:
    objects = values.astype(object).where(values.notna(), None)
    inferred = pd.api.types.infer_dtype(objects, skipna=True)
    with suppress(ValueError, TypeError, OverflowError):
        if inferred in ("date", "datetime", "datetime64"):
            zoned = getattr(objects.dropna().iloc[0], "tzinfo", None) is not None
            return objects.astype("datetime64[us, UTC]" if zoned else "datetime64[us]")
        if inferred in ("timedelta", "timedelta64"):
            return pd.Series(pd.to_timedelta(objects))
        if inferred == "integer":
            return objects.astype("Int64" if objects.dropna().max() < 2**63 else "UInt64")
    with suppress(OverflowError):
        if inferred in ("floating", "decimal") or all(map(_is_number, objects.dropna())):
            return objects.astype(np.float64)
    raise DataError(_describe_misfit(objects))


def _is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def _describe_misfit(objects: pd.Series) -> str:
    present = [(row, value) for row, value in enumerate(objects) if value is not None]
    misfits = [cell for cell in present if not _is_number(cell[1])] or present
    # Among numbers kept as text, the cell that is not one is the one to show.
    parsed = pd.to_numeric(pd.Series([str(value) for _, value in misfits]), errors="coerce")
    row, value = misfits[int(parsed.isna().to_numpy().argmax())]
    what = "text" if isinstance(value, str) else f"{type(value).__name__} values"
    return (
        f'column "{objects.name}" holds {what}, such as {reprlib.repr(value)} in row {row}, where '
        "the rule needs numbers, dates or durations; fix the cell, list it under ignore, or give "
        "the column a dtype and coerce: true"
    )


def _read_times(series: pd.Series, values: pd.Series, ignore: tuple[Any, ...]) -> Column:
    if isinstance(values.dtype, pd.ArrowDtype):
        values = pa.array(values).to_pandas(date_as_object=False)
    times: Any = values.array
    is_date = values.dtype.kind == "M"
    zone = times.tz if is_date else None
    missing = np.array(times.isna())
    for code in ignore:
        if isinstance(code, str | date | timedelta):
            with suppress(ValueError, TypeError):
                missing |= times == (moment(code, zone) if is_date else pd.Timedelta(code))  # type: ignore[arg-type]
    kind: Kind = "date" if is_date else "duration"
    return Column(series, kind, times.asi8, missing if missing.any() else None, times.unit, zone)


def moment(written: Any, zone: tzinfo | None, *, latest: bool = False) -> pd.Timestamp:
    """A moment with no time zone is in the column's. Clock changes resolve to the widest span."""
    stamp: pd.Timestamp = pd.Timestamp(written)
    if stamp.tzinfo is None and zone is not None:
        return stamp.tz_localize(zone, ambiguous=not latest, nonexistent="shift_forward")
    return stamp
