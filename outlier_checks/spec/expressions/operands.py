"""What operations work on, and how a result becomes a pandas column."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.spec.expressions import signatures

MICROSECONDS, NANOSECONDS = 10**6, 10**9
_UNITS = {MICROSECONDS: "us", NANOSECONDS: "ns"}
WIDE = np.longdouble
"""For whole numbers that may not fit in int64. On x86 and Linux it keeps all that do fit exact."""


@dataclass(frozen=True)
class Operand:
    """A value for each row, or one value with no dimensions for all of them."""

    type: str
    """As in `signatures`; or "empty" for a column with no values, which fits anywhere."""
    data: Any
    """Arrow for text, and NumPy for the rest. Dates and durations count ticks."""
    missing: Mask | None = None
    ticks_per_second: int = MICROSECONDS
    zone: tzinfo | Ints | None = None
    """A date's time zone; or, if it was text, each row's seconds ahead of UTC."""

    @property
    def is_constant(self) -> bool:
        return isinstance(self.data, pa.Scalar) or getattr(self.data, "ndim", 1) == 0

    def types(self) -> signatures.Types:
        """What it may serve as. Text is taken to be like a cell that is not blank."""
        if self.type == "empty":
            return signatures.ANYTHING
        if self.type != "text":
            return signatures.serves_as(self.type)
        if self.is_constant:
            return signatures.types_of_text(self.data.as_py())
        if self.is_blank:
            return frozenset({"text", "date", "duration"})
        return signatures.types_of_text(self._example())

    @property
    def is_blank(self) -> bool:
        """Whether it is a column of text with no character in it."""
        return self.type == "text" and not self.is_constant and not self._example()

    def _example(self) -> str:
        return self.data[0].as_py() or pc.max(plain_text(self.data)).as_py() or ""


EMPTY = Operand("empty", np.array(0), np.array(True))


def mask_or_none(mask: Any) -> Mask | None:
    return np.asarray(mask) if mask.any() else None


def numbers(data: Any, missing: Mask | None = None) -> Operand:
    """Of int64, floats or `WIDE`."""
    data = np.asarray(data)
    if data.dtype.kind == "f":
        missing = union_of(missing, mask_or_none(np.isnan(data)))
    elif data.dtype == np.uint64 and data.max(initial=0) >= 2**63:
        data = data.astype(WIDE)
    else:
        data = data.astype(np.int64, copy=False)
    return Operand("number", data, missing)


def union_of(*masks: Mask | None) -> Mask | None:
    """The union of masks, of which None marks nothing."""
    union = None
    for mask in masks:
        if mask is not None:
            union = mask if union is None else union | mask
    return union


def plain_text(text: Any) -> Any:
    """Categories as the text that they stand for."""
    return text.dictionary_decode() if isinstance(text, pa.DictionaryArray) else text


def to_series(operand: Operand, length: int) -> pd.Series:
    """Whole numbers and conditions take a nullable dtype only if some are missing."""
    if operand.type == "text":
        text = pa.repeat(operand.data, length) if operand.is_constant else plain_text(operand.data)
        return pd.Series(pd.arrays.ArrowStringArray(text))
    data, missing = operand.data, operand.missing
    if operand.is_constant:
        data = np.full(length, data)
    if missing is not None:
        missing = np.broadcast_to(missing, length).copy()
    if operand.type in ("date", "duration"):
        times = to_times(replace(operand, data=data, missing=missing))
        if operand.zone is not None:
            zone = operand.zone if isinstance(operand.zone, tzinfo) else "UTC"
            times = times.tz_localize("UTC").tz_convert(zone)
        return pd.Series(times, copy=False)
    if data.dtype == WIDE:
        with np.errstate(over="ignore"):
            data = data.astype(np.float64)
    if missing is None:
        return pd.Series(data, copy=False)
    if data.dtype.kind in "fO":
        return pd.Series(np.where(missing, np.nan, data), copy=False)
    masked = pd.arrays.BooleanArray if operand.type == "condition" else pd.arrays.IntegerArray
    return pd.Series(masked(data, missing), copy=False)


def to_times(operand: Operand) -> Any:
    """As a pandas index with no time zone. What lies beyond any calendar is missing."""
    ticks, per_second, missing = operand.data, operand.ticks_per_second, operand.missing
    if ticks.dtype.kind == "f":
        if per_second == NANOSECONDS and (np.isfinite(ticks) & (np.abs(ticks) >= 2**63)).any():
            ticks, per_second = ticks / 1000, MICROSECONDS
        fits = np.abs(ticks) < 2**63
        ticks, missing = (
            np.where(fits, np.rint(ticks), 0).astype(np.int64),
            union_of(missing, ~fits),
        )
    if missing is not None:
        ticks = np.where(missing, np.iinfo(np.int64).min, ticks)
    letter = "M" if operand.type == "date" else "m"
    return pd.Index(np.atleast_1d(ticks).view(f"{letter}8[{_UNITS[per_second]}]"), copy=False)
