"""From the dtype that a schema declares to a pandas column of that dtype."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from outlier_checks.files.arrays import Array, convert_to_pandas, whole
from outlier_checks.needs import ColumnNeed

_KINDS = {
    "number": re.compile(r"u?int(?!erval)|float|double|decimal"),
    "date": re.compile(r"date|timestamp"),
    "duration": re.compile(r"timedelta|duration"),
    "bool": re.compile(r"bool"),
    "text": re.compile(r"str|large_string|object"),
}


def kind_of(need: ColumnNeed | None) -> str:
    """What to read a column's text as: the declared dtype comes before the rules' wishes."""
    if need is None:
        return "any"
    dtype = (need.dtype or "").lower()
    return next((kind for kind, pattern in _KINDS.items() if pattern.match(dtype)), need.kind)


def integer_type(dtype: str | None) -> np.dtype[np.integer] | None:
    found = re.match(r"(u?int)(8|16|32|64)?\b", (dtype or "").lower())
    return np.dtype(found[1] + (found[2] or "64")) if found else None


def declared_zone(dtype: str | None) -> str | None:
    found = re.match(
        r"(?:datetime64|timestamp)\[\w+, *(?:tz=)?(?:UTC(?=[-+]))?([^]]+)]", dtype or ""
    )
    return found[1] if found else None


def is_stored_as(stored: pa.DataType, dtype: str) -> bool:
    """Whether the dtype is one of pandas' several forms of this Arrow type."""
    name = dtype.lower().removesuffix("[pyarrow]")
    if pa.types.is_timestamp(stored):
        return name.startswith(("datetime", "timestamp")) and ("," in name) == bool(stored.tz)
    if pa.types.is_duration(stored):
        return name.startswith(("timedelta", "duration"))
    if pa.types.is_string(stored) or pa.types.is_large_string(stored):
        return name.startswith(("str", "object"))
    aliases = {"boolean": "bool", "float64": "double", "float32": "float"}
    return aliases.get(name, name) == str(stored)


class ColumnFacts:
    """What decides a column's dtype, gathered over all its rows."""

    def __init__(self, kind: pa.DataType, dtype: str | None) -> None:
        self.has_nulls = False
        self.categories: dict[object, None] = {}
        self._is_encoded = pa.types.is_dictionary(kind)
        self._is_category = self._is_encoded or dtype == "category"
        self.matter = self._is_category or has_no_null(kind) or bool(integer_type(dtype))

    def add(self, values: Array) -> None:
        self.has_nulls |= values.null_count > 0
        if self._is_category:
            found = whole(values).dictionary if self._is_encoded else values.unique().drop_null()
            self.categories |= dict.fromkeys(found.to_pandas())

    def categorical(self, column: Any) -> Any:
        categories: list[Any] = list(self.categories)
        return column.set_categories(categories if self._is_encoded else sorted(categories))


def to_pandas(values: Array, dtype: str | None, facts: ColumnFacts | None = None) -> Any:
    """The values in the declared dtype, if that loses nothing; else in their natural one."""
    has_nulls = values.null_count > 0 or bool(facts and facts.has_nulls)
    column = _natural(values, has_nulls)
    if dtype and dtype not in ("str", "date", str(column.dtype)):
        with suppress(TypeError, ValueError), np.errstate(over="ignore"):
            target = pd.api.types.pandas_dtype(dtype)
            if not (has_nulls and isinstance(target, np.dtype) and target.kind in "iub"):
                column = pd.Series(column, copy=False).astype(target)
    if facts and isinstance(column.dtype, pd.CategoricalDtype):
        return facts.categorical(column.array)
    if isinstance(column, pd.Series):
        # An index has no labels to align, and stops pandas from guessing a type for objects.
        return pd.Index(column, dtype=object) if column.dtype == object else column.array
    return column


def has_no_null(kind: pa.DataType) -> bool:
    """Whether NumPy would turn a column with nulls into floats or objects."""
    return bool(pa.types.is_integer(kind) or pa.types.is_boolean(kind))


def _natural(values: Array, has_nulls: bool) -> Any:
    is_integer = pa.types.is_integer(values.type)
    if has_nulls and has_no_null(values.type):
        filled = np.array(values.fill_null(0 if is_integer else False))
        masked = pd.arrays.IntegerArray if is_integer else pd.arrays.BooleanArray
        return masked(filled, np.array(values.is_null()))
    if is_integer or pa.types.is_floating(values.type):
        return values.to_numpy(zero_copy_only=False)
    return convert_to_pandas(values)
