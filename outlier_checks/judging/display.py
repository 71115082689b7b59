"""Values and fences as people read them."""

from __future__ import annotations

import math
from datetime import MAXYEAR
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Mask
from outlier_checks.judging.column import Column

_MAX_LABEL = 80
_TYPED_LENGTH = 14
_NOT_A_TIME = np.iinfo(np.int64).min


def in_own_units(edges: NDArray[Any], column: Column) -> Any:
    """Fences as numbers, dates or durations; missing where a side is open."""
    if not column.is_time:
        floats = edges.astype(np.float64)
        exact = np.abs(floats[np.isfinite(floats)]).max(initial=0) < 2**53
        return np.where(np.isfinite(floats), floats if exact else edges, np.nan)
    ticks = np.array([e if abs(e) < 2**63 else _NOT_A_TIME for e in edges.tolist()], np.int64)
    if column.kind == "duration":
        return pd.TimedeltaIndex(ticks.view(f"m8[{column.unit}]")).array
    moments = pd.DatetimeIndex(ticks.view(f"M8[{column.unit}]"))
    return (
        moments if column.zone is None else moments.tz_localize("UTC").tz_convert(column.zone)
    ).array


def short_fences(edges: NDArray[Any], values: NDArray[Any], column: Column) -> list[str]:
    """Fences in few digits, but enough to tell each from the value that is beyond it."""
    if column.is_time:
        ticks = column.ticks_per_second
        rounded = [
            edge - edge % ticks if math.isfinite(edge) and abs(edge - value) > 100 * ticks else edge
            for edge, value in zip(edges.tolist(), values.tolist(), strict=True)
        ]
        return list(map(str, in_own_units(np.array(rounded, dtype=object), column)))
    if edges.dtype == object:
        return list(map(str, edges))
    distinct, inverse = np.unique(edges, return_inverse=True)
    texts = np.array([short_number(edge) for edge in distinct.tolist()], dtype=object)[inverse]
    close = near(edges, values)
    texts[close] = [repr(edge) for edge in edges[close].tolist()]
    return list(texts)


def near(edges: NDArray[Any], values: NDArray[Any]) -> Mask:
    """Where a value and its fence would look alike in few digits."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(np.abs(values - edges) <= 1e-4 * np.abs(edges), dtype=bool)


def short_number(number: float) -> str:
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e16 else f"{number:.6g}"


def value_texts(values: Any, column: Column, exact: Mask | None = None) -> list[str]:
    """Text is quoted, and a float has all its digits only where `exact`."""
    if column.kind == "label":
        return [_quoted(cell) if isinstance(cell, str) else str(cell) for cell in as_list(values)]
    if column.raw.dtype == np.float32:
        values = values.to_numpy(np.float32, na_value=np.nan)
    cells = as_list(values)
    texts = list(map(_readable, cells))
    for place in () if exact is None else np.flatnonzero(exact).tolist():
        texts[place] = str(cells[place])
    return texts


def cell_texts(cells: pd.Series) -> list[str]:
    """For the cells beside an outlier, which may be of any type, or missing."""
    pairs = zip(as_list(cells.array), cells.isna().tolist(), strict=True)
    return ["(missing)" if missing else _readable(cell)[:_MAX_LABEL] for cell, missing in pairs]


def _readable(cell: object) -> str:
    """A number as it was typed, or in five digits if it is the long result of arithmetic."""
    text = str(cell)
    if len(text) <= _TYPED_LENGTH or not isinstance(cell, float):
        return text
    return repr(round(cell, 1) if 1e4 <= abs(cell) < 1e16 else float(f"{cell:.5g}"))


def as_list(values: Any) -> list[Any]:
    """Quickly. Narrow floats stay NumPy's, since as Python's 0.1 would print as 0.10000000149."""
    if type(values) is pd.arrays.NumpyExtensionArray:
        values = np.asarray(values)
    cells: list[Any] = list(nameable(values).tolist())
    dtype = getattr(values.dtype, "numpy_dtype", values.dtype)
    if isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize < 8:
        return [dtype.type(cell) if isinstance(cell, float) else cell for cell in cells]
    return cells


def nameable(values: Any) -> Any:
    """Moments in UTC if any is from the year 9999 on, where pandas may have no local time."""
    is_zoned = isinstance(values.dtype, pd.DatetimeTZDtype)
    if is_zoned and (utc := values.tz_convert("UTC")).max().year >= MAXYEAR:
        return utc
    return values


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= _MAX_LABEL else f'"{text[:_MAX_LABEL]}..."'
