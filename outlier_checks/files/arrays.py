"""Small steps between Arrow, NumPy and bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Array = Any
"""An Arrow array, chunked or not."""
type Positions = NDArray[np.intp]
_VIEW_REPLACEMENTS = {
    pa.string_view().id: pa.large_string(),
    pa.binary_view().id: pa.large_binary(),
}


def whole(array: Array) -> Array:
    """The array in one chunk."""
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def replace_leaf_types(
    data_type: pa.DataType, replace: Callable[[pa.DataType], pa.DataType]
) -> pa.DataType:
    """Apply `replace` to each type in `data_type` that is not nested."""

    def replace_field(field: pa.Field) -> pa.Field:
        return field.with_type(replace_leaf_types(field.type, replace))

    if isinstance(data_type, pa.BaseExtensionType):
        storage_type = replace_leaf_types(data_type.storage_type, replace)
        return data_type if storage_type == data_type.storage_type else storage_type
    if pa.types.is_struct(data_type):
        return pa.struct(map(replace_field, data_type))
    if pa.types.is_map(data_type):
        key, item = replace_field(data_type.key_field), replace_field(data_type.item_field)
        return pa.map_(key, item, data_type.keys_sorted)
    if pa.types.is_list(data_type):
        return pa.list_(replace_field(data_type.value_field))
    if pa.types.is_large_list(data_type):
        return pa.large_list(replace_field(data_type.value_field))
    if pa.types.is_fixed_size_list(data_type):
        return pa.list_(replace_field(data_type.value_field), data_type.list_size)
    return replace(data_type)


def replace_view_types(data_type: pa.DataType) -> pa.DataType:
    """Without string and binary views at any depth, since most Arrow kernels do not take them."""
    return replace_leaf_types(data_type, lambda leaf: _VIEW_REPLACEMENTS.get(leaf.id, leaf))


def remove_views(array: Array) -> Array:
    target = replace_view_types(array.type)
    return array if target == array.type else array.cast(target)


def take_rows(array: Array, rows: Positions) -> Array:
    """`array.take(rows)` for any type."""
    taken = remove_views(array).take(rows)
    return taken if taken.type == array.type else taken.cast(array.type)


def convert_to_pandas(array: Array) -> Any:
    """`array.to_pandas()` for any type. Dates that Python objects cannot hold become text."""
    array = remove_views(array)
    try:
        return array.to_pandas()
    except pa.ArrowNotImplementedError:  # A list view of string views has no cast either.
        return pd.Series(array.to_pylist(), dtype=object)
    except ValueError, OverflowError:
        return array.cast(replace_leaf_types(array.type, _replace_date_with_text)).to_pandas()


def _replace_date_with_text(leaf: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_timestamp(leaf) or pa.types.is_date(leaf) else leaf


def where(mask: Array) -> Positions:
    return np.flatnonzero(whole(mask.fill_null(False)).to_numpy(zero_copy_only=False))


def only(mask: Array, array: Array) -> Array:
    """The array, with nulls where the mask is not true."""
    return pc.if_else(mask, array, pa.scalar(None, array.type))


def matches(texts: Array, pattern: str) -> Array:
    return pc.match_substring_regex(texts, pattern)


def try_cast(array: Array, target: pa.DataType) -> Array | None:
    try:
        # A failing cast is slow, since it still visits every value.
        if len(array) > 100:
            array[: min(100, len(array) // 20)].cast(target)
        return array.cast(target)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None


def map_distinct(array: Array, work: Callable[[Any], object], target: pa.DataType) -> Array:
    """Apply a Python function once to each distinct value; nulls stay null."""
    distinct = pc.unique(array).drop_null()
    results = pa.array([work(value) for value in distinct.to_pylist()], target)
    return results.take(pc.index_in(array, distinct))


def joined(texts: Array) -> memoryview:
    """The bytes of all the texts, end to end, without a copy."""
    texts = whole(texts)
    if not len(texts):
        return memoryview(b"")
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64 if texts.type == pa.large_string() else np.int32)
    return memoryview(data or b"")[bounds[texts.offset] : bounds[texts.offset + len(texts)]]


def holds_any(texts: Array, characters: str) -> bool:
    """Whether any text has one of these ASCII characters; far quicker than a pattern on each."""
    content = bytes(joined(texts))
    return any(code in content for code in characters.encode())


def cut_at(texts: Array, lengths: Array) -> tuple[Array, Array]:
    """The first `lengths` bytes of each text, and the rest. No text may be null."""
    sizes = np.column_stack([lengths, pc.subtract(pc.binary_length(texts), lengths)])
    bounds = np.append(0, sizes.cumsum(dtype=np.int64))
    pieces = pa.LargeStringArray.from_buffers(
        sizes.size, pa.py_buffer(bounds), pa.py_buffer(joined(texts))
    )
    firsts = np.arange(0, sizes.size, 2)
    return pieces.take(firsts).cast(pa.string()), pieces.take(firsts + 1).cast(pa.string())


def recut(tables: Iterable[pa.Table], sizes: Iterable[int]) -> Iterator[pa.Table]:
    """The same rows, in tables of these sizes. There must be at least one table."""
    tables = iter(tables)
    rest = next(tables)
    for size in sizes:
        while rest.num_rows < size:
            rest = pa.concat_tables([rest, next(tables)])
        yield rest[:size]
        rest = rest[size:]
