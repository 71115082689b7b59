"""Arrow tables, and the way to and from pandas for every backend that speaks Arrow."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from outlier_checks.backends.needs import Needs
from outlier_checks.engine.backend import Columns, Outline, Output, Partition
from outlier_checks.engine.edits import Edits
from outlier_checks.files.arrays import take_rows, whole
from outlier_checks.files.cells.dtypes import is_stored_as, to_pandas
from outlier_checks.files.edits import Change, with_change


class ArrowBackend:
    def __init__(self, table: pa.Table, needs: Needs) -> None:
        names, problems = table.column_names, needs.lacking_an_index("Arrow tables")
        self._table, self._dtypes = table, needs.dtypes(names)
        self.outline = Outline(names, [table.num_rows], problems=problems)

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> list[Output]:
        return [work(Partition(to_frame(self._table, columns, self._dtypes)))]

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> pa.Table:
        return edited(self._table, *self.map(edit, columns))

    def column(self, table: pa.Table, name: str) -> pa.ChunkedArray:
        return table[name]


def to_frame(
    table: pa.Table, columns: Columns, dtypes: Mapping[Hashable, str], start: int = 0
) -> pd.DataFrame:
    """Some columns as pandas holds them, indexed by their position in a larger table."""
    read = [(at, n) for at, n in enumerate(table.column_names) if columns is None or n in columns]
    arrays = {at: to_array(table.column(at), dtypes.get(name)) for at, name in read}
    frame = pd.DataFrame(arrays, pd.RangeIndex(start, start + table.num_rows), copy=False)
    return frame.set_axis([name for _, name in read], axis="columns")


def to_array(values: Any, dtype: str | None) -> Any:
    """In the declared `dtype` if that is just one of pandas' several forms of the Arrow type."""
    if dtype is None and (pa.types.is_decimal(values.type) or pa.types.is_date(values.type)):
        return pd.arrays.ArrowExtensionArray(values)
    return to_pandas(values, dtype if dtype and is_stored_as(values.type, dtype) else None)


def edited(table: pa.Table, edits: Edits) -> pa.Table:
    """Cells that the edits do not name stay as they are, be they NaN or null."""
    rows = None if edits.dropped is None and edits.origins is None else edits.rows
    stored = iter(
        (field, column)
        for field, column in zip(table.schema, table.columns, strict=True)
        if field.name not in edits.removed and field.name not in edits.converted
    )
    fields, columns = [], []
    for name in edits.names(table.column_names):
        if name in edits.converted or name in edits.added:
            column = from_series(edits.column(name))
            field = pa.field(str(name), column.type)
        else:
            field, column = next(stored)
            if name in edits.changed:
                column = with_cells(column, edits.cells(name))
            column = column if rows is None else take_rows(column, rows)
        fields.append(field.with_nullable(field.nullable or column.null_count > 0))
        columns.append(column)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields, _metadata(table.schema, edits)))


def from_series(values: pd.Series) -> Any:
    """Objects with no value at all, as in an empty quarantine, are text."""
    array = pa.array(values, from_pandas=True)
    return array.cast(pa.string()) if pa.types.is_null(array.type) else array


def with_cells(column: pa.ChunkedArray, cells: pd.Series) -> pa.ChunkedArray:
    """`cells` are indexed by their rows."""
    return with_change(column, Change(cells.index.to_numpy(), whole(from_series(cells))))


def _metadata(schema: pa.Schema, edits: Edits) -> dict[bytes, bytes] | None:
    """Without pandas' own record of dtypes that no longer hold."""
    if (record := schema.pandas_metadata) is None:
        return schema.metadata  # type: ignore[no-any-return]
    stale = {*edits.converted, *edits.removed}
    record["columns"] = [c for c in record["columns"] if c["field_name"] not in stale]
    record["index_columns"] = [
        index for index in record["index_columns"] if isinstance(index, dict) or index not in stale
    ]
    return {**schema.metadata, b"pandas": json.dumps(record).encode()}
