"""The form in which rules compare text: without surrounding whitespace, and in Unicode NFC."""

from __future__ import annotations

import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
"""The characters that `str.strip` and Arrow's `utf8_trim_whitespace` remove."""
_STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_MAX_ASCII = 0x7F


def normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def normalize_value(value: Any) -> Any:
    """Normalize a string, and return any other value unchanged."""
    return normalize_text(value) if isinstance(value, str) else value


def normalize_column(column: pd.Series) -> pd.Series:
    """Normalize the strings of a column of any dtype. `column` is not modified.

    >>> normalize_column(pd.Series([" card", "card ", "cafe\\u0301"])).tolist()
    ['card', 'card', 'café']
    """
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _normalize_categories(column)
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype):
        value_type = dtype.pyarrow_dtype.value_type
        return _normalize_strings(column) if value_type in _STRING_TYPES else column
    if isinstance(dtype, pd.SparseDtype) and dtype.kind == "O":
        return normalize_column(column.astype(object))
    inferred_type = pd.api.types.infer_dtype(column) if dtype.kind in "OU" else None
    if inferred_type == "string":
        # Arrow rejects lone surrogates, which are normalized as Python objects below.
        with suppress(UnicodeError):
            return _normalize_strings(column)
    if inferred_type in ("string", "mixed", "mixed-integer"):
        return pd.Series(map(normalize_value, column), column.index, object, column.name)
    return column


def _normalize_categories(column: pd.Series) -> pd.Series:
    """Merge the categories that have the same normalized text."""
    categories = pd.Series(column.cat.categories)
    normalized = normalize_column(categories)
    if normalized.equals(categories):
        return column
    new_codes, new_categories = pd.factorize(normalized)
    # The code of a missing value is -1, which selects the appended element.
    codes = np.append(new_codes, -1)[column.cat.codes]
    values = pd.Categorical.from_codes(codes, new_categories, column.cat.ordered)
    return pd.Series(values, column.index, name=column.name)


def _normalize_strings(column: pd.Series) -> pd.Series:
    strings = pa.chunked_array(pa.array(column, from_pandas=True)).cast(pa.large_string())
    if not all(map(_is_trimmed_ascii, strings.chunks)):
        encoded = strings.combine_chunks().dictionary_encode()
        distinct = pc.utf8_normalize(pc.utf8_trim_whitespace(encoded.dictionary), "NFC")
        strings = distinct.take(encoded.indices)
    return pd.Series(pd.array(strings, "str"), column.index, name=column.name, copy=False)


def _is_trimmed_ascii(strings: pa.LargeStringArray) -> bool:
    """Scan the buffers, so that clean text is neither hashed nor copied."""
    if not len(strings):
        return True
    _, offset_buffer, data_buffer = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(strings) + 1, 8 * strings.offset)
    if offsets[0] == offsets[-1]:
        return True
    data = np.frombuffer(data_buffer, np.uint8)
    used_bytes = data[offsets[0] : offsets[-1]]
    if used_bytes.max() > _MAX_ASCII:
        return False
    if used_bytes.min() > ord(" "):
        return True
    first_bytes = data.take(offsets[:-1], mode="clip")
    last_bytes = data.take(offsets[1:] - 1, mode="clip")
    return bool(min(first_bytes.min(), last_bytes.min()) > ord(" "))
