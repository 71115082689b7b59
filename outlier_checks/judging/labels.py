"""Values of any type as codes, and as text that is the same however the table was read."""

from __future__ import annotations

import re
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.errors import DataError
from outlier_checks.judging.column import Column
from outlier_checks.judging.display import nameable

_LONG = 2_000_000
_FRACTION = re.compile(r"-?[0-9]{1,7}\.[0-9]+|-?[0-9](\.[0-9]+)?e-[0-9]+")


def label_text(value: object) -> str:
    """Zone 7 is "7" whether it is an integer, a float because of a null, or text from a CSV."""
    if isinstance(value, str):
        return value
    if type(value) is float:
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, (bool, np.bool_)):
        return str(value).lower()
    if isinstance(value, (np.floating, Decimal, float)):
        return str(int(value) if float(value).is_integer() else float(str(value)))
    if isinstance(value, datetime):
        if value.tzinfo is not None:
            return str(value.astimezone(UTC))
        return str(value.date() if value.time() == time.min else value)
    return str(value)


def spellings(label: str | None) -> list[str | None]:
    """The label first. A float32 turns 0.1 into 0.10000000149011612, so either stands for both."""
    if label is None or not _FRACTION.fullmatch(label):
        return [label]
    both = [str(float(narrow := np.float32(label))), str(float(str(narrow)))]
    return [label, *{*both} - {label}] if label in both else [label]


def label_texts(values: Any) -> list[str]:
    """For an index of values."""
    labels: list[Any] = nameable(values).to_numpy(object).tolist()
    return labels if values.inferred_type == "string" else list(map(label_text, labels))


def factorize(series: pd.Series) -> tuple[Ints, Any]:
    """A code for each row, -1 where it is missing, and the value of each code."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _merged(series.cat.codes.to_numpy(), series.dtype.categories)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iu" and len(series):
        keys = series.to_numpy()
        low, high = int(keys.min()), int(keys.max())
        if high - low < len(keys) and high < 2**63:
            # Dense integers are their own codes, which is several times faster than hashing.
            offsets: Any = keys.astype(np.int64, copy=False) - low
            return offsets, pd.RangeIndex(low, high + 1)
    try:
        codes, values = pd.factorize(series)
    except (TypeError, NotImplementedError) as error:
        raise DataError(f'column "{series.name}" holds lists or mappings, not labels') from error
    if len(series) > _LONG:
        # Arrow would sit on the several copies of the codes that pandas had it make.
        pa.default_memory_pool().release_unused()
    return _merged(codes, values)


def _merged(codes: NDArray[Any], values: Any) -> tuple[Ints, Any]:
    """Among mixed types, 7 and "7" are one label."""
    if values.dtype == object and values.inferred_type.startswith("mixed"):
        merged, values = pd.factorize(values.map(label_text))
        codes = np.append(merged, -1)[codes]
    return codes.astype(np.int64, copy=False), values


def narrowed(codes: Ints, count: int) -> NDArray[Any]:
    """Codes from -1 to below `count`, in as few bytes as hold them."""
    return codes.astype(np.min_scalar_type(-count - 1))


def read_labels(series: pd.Series, ignore: tuple[Any, ...] = ()) -> Column:
    codes, values = factorize(series)
    codes = narrowed(codes, len(values))
    missing = codes < 0
    if ignored := {text for value in ignore for text in spellings(label_text(value))}:
        missing = np.array([*(label in ignored for label in label_texts(values)), True])[codes]
    return Column(series, "label", codes, missing if missing.any() else None, labels=values)
