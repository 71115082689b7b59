"""Measure one column. A value counts the same whichever dtype it arrives in."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.history.sketch import DistinctSketch, Hashes, mixed

MAX_CATEGORIES = 50
_MAX_LABEL = 100
_MISSING = np.uint64(0x6D697373696E67)


@dataclass(frozen=True, eq=False)
class ColumnMetrics:
    """Counts and sums, which add up over partitions."""

    sketch: DistinctSketch
    """Of the values that are not missing."""
    values: Counter[str | float] | None = None
    """The rows of each number or short text, while there are few enough to be categories."""
    numbers: int = 0
    zeros: int = 0
    """Zeros, and empty texts."""
    negative: int = 0
    infinite: int = 0
    log_sum: float = 0.0
    """The sum of the log magnitudes of the finite numbers that are not zero."""
    log_count: int = 0

    def __add__(self, other: ColumnMetrics) -> ColumnMetrics:
        values = None
        if self.values is not None and other.values is not None:
            values = self.values + other.values
        return ColumnMetrics(
            self.sketch + other.sketch,
            values if len(values or ()) <= MAX_CATEGORIES else None,
            self.numbers + other.numbers,
            self.zeros + other.zeros,
            self.negative + other.negative,
            self.infinite + other.infinite,
            self.log_sum + other.log_sum,
            self.log_count + other.log_count,
        )


def measure_column(column: pd.Series[Any]) -> tuple[ColumnMetrics, Hashes]:
    """The column's metrics, and a hash of each of its cells."""
    kind = column.dtype.kind
    if kind in "iuf":
        return _measure_numbers(column.array)
    if kind == "m":
        durations = np.asarray(pa.array(column))
        return _measure_numbers(pd.Series(durations / np.timedelta64(1, "s")).array)
    if kind == "M":
        moments = np.asarray(pa.array(column).cast(pa.timestamp("us"), safe=False))
        hashes = np.where(np.isnat(moments), _MISSING, mixed(moments.view(np.uint64)))
        sketch = DistinctSketch.of(hashes[hashes != _MISSING])
        return ColumnMetrics(sketch, None if sketch.total else Counter()), hashes
    return _measure_objects(column)


def writable(text: object) -> str:
    """Text that UTF-8 can hold, which a lone surrogate is not."""
    return str(text).encode(errors="backslashreplace").decode()


def _measure_numbers(cells: Any) -> tuple[ColumnMetrics, Hashes]:
    # Adding zero turns -0.0 into 0.0.
    numbers = cells.to_numpy(np.float64, na_value=np.nan) + 0.0
    sizes = np.abs(numbers)
    hashes = mixed(numbers.view(np.uint64))
    if cells.dtype.kind in "iu" and (long := sizes >= 2**53).any():
        # As floats, neighbouring ids of this length would be equal.
        hashes[long] = mixed(cells[long].to_numpy(f"{cells.dtype.kind}8").view(np.uint64))
    present = hashes
    if (missing := np.isnan(numbers)).any():
        hashes[missing] = _MISSING
        present, numbers, sizes = hashes[~missing], numbers[~missing], sizes[~missing]
    sketch, values = DistinctSketch.of(present), None
    if len(sketch.hashes) <= MAX_CATEGORIES:
        distinct, counts = np.unique(numbers, return_counts=True)
        values = Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
    zeros, infinite = _count(sizes == 0), _count(sizes == np.inf)
    if zeros or infinite:
        sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    log_sum = float(np.log(sizes).sum())
    negative = _count(numbers < 0)
    metrics = ColumnMetrics(
        sketch, values, len(numbers), zeros, negative, infinite, log_sum, len(sizes)
    )
    return metrics, hashes


def _measure_objects(column: pd.Series[Any]) -> tuple[ColumnMetrics, Hashes]:
    """Text, categories and anything else: each distinct value is looked at once."""
    codes, distinct = _factorized(column)
    kind = pd.api.types.infer_dtype(distinct)
    if kind == "integer" and distinct.min() >= -(2**63) and distinct.max() < 2**63:
        return _measure_numbers(pd.array(distinct, "Int64").take(codes, allow_fill=True))
    is_text, is_number = np.ones(len(distinct), bool), np.zeros(len(distinct), bool)
    if kind != "string" or not all(map(str.isascii, distinct)):
        distinct = np.array([_plain(value) for value in distinct], object)
        is_text = np.array([isinstance(value, str) for value in distinct], bool)
        is_number = np.array([isinstance(value, float) for value in distinct], bool)
    is_time = ~is_text & ~is_number

    # Numbers are left as missing here, and measured apart below.
    hashes = np.full(len(distinct), _MISSING)
    hashes[is_text] = pd.util.hash_array(distinct[is_text], categorize=False)
    if is_time.any():
        hashes[is_time] = mixed(distinct[is_time].astype("M8[us]").view(np.uint64))
    # A missing cell has the code -1, which picks what is appended.
    cell_hashes = np.append(hashes, _MISSING)[codes]
    texts = distinct[is_text]
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:][is_text]
    metrics = ColumnMetrics(
        DistinctSketch.of(cell_hashes[cell_hashes != _MISSING]),
        values=None if is_time.any() else _as_categories(texts, counts),
        zeros=int(counts[texts == ""].sum()),
    )
    if is_number.any():
        number_rows = np.append(is_number, False)[codes]
        numbers = np.where(is_number, distinct, np.nan).astype(np.float64)[codes[number_rows]]
        of_numbers, cell_hashes[number_rows] = _measure_numbers(pd.Series(numbers).array)
        metrics += of_numbers
    return metrics, cell_hashes


def _factorized(column: pd.Series[Any]) -> tuple[Ints, NDArray[Any]]:
    try:
        codes, distinct = column.array.factorize()
    except TypeError, UnicodeError, NotImplementedError:  # Lists and records have no hash.
        codes, distinct = pd.factorize(np.array([_plain(cell) for cell in column.tolist()], object))
    return codes, np.asarray(distinct, object)


def _as_categories(texts: NDArray[Any], counts: Ints) -> Counter[str | float] | None:
    """The rows of each text, if the texts are few and short. One may be listed twice."""
    if len(texts) > MAX_CATEGORIES or any(len(text) > _MAX_LABEL for text in texts):
        return None
    rows: Counter[str | float] = Counter()
    for text, count in zip(texts, counts.tolist(), strict=True):
        rows[text] += count
    return rows


def _plain(value: Any) -> str | float | np.datetime64 | None:
    """Text, a number or a moment."""
    if isinstance(value, str):
        return writable(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, timedelta | np.timedelta64):
        return pd.Timedelta(value).total_seconds()
    if isinstance(value, Real | Decimal):
        return float(Decimal(value) if isinstance(value, int) else value)
    if isinstance(value, date | np.datetime64):
        return pd.Timestamp(value).as_unit("us").asm8
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([str(_plain(item)) for item in value])
    if isinstance(value, dict):
        return json.dumps(sorted((str(key), str(_plain(item))) for key, item in value.items()))
    return writable(value)


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
