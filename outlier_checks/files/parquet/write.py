"""Write Parquet, in row groups that do not depend on the blocks in which the rows came."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outlier_checks.files.arrays import Array, whole
from outlier_checks.files.parquet.types import get_writable_schema
from outlier_checks.files.reader import Output, WriteTable

_GROUP_ROWS = 1 << 20
_GROUP_CELLS = 1 << 22


class _RowGroups:
    """Gathers rows, and encodes one group in a thread while the next is gathered."""

    def __init__(self, writer: Any, thread: ThreadPoolExecutor) -> None:
        self._writer, self._thread = writer, thread
        self._size = min(_GROUP_ROWS, max(_GROUP_CELLS // max(len(writer.schema), 1), 1024))
        self._waiting = writer.schema.empty_table()
        self._busy = thread.submit(bool)

    def add(self, table: pa.Table, *, least: int | None = None) -> None:
        self._waiting = pa.concat_tables([self._waiting, table.cast(self._writer.schema)])
        while self._waiting.num_rows >= (least or self._size):
            group, self._waiting = self._waiting[: self._size], self._waiting[self._size :]
            columns = [_without_unused(whole(column)) for column in group.columns]
            self._busy.result()
            group = pa.Table.from_arrays(columns, schema=group.schema)
            self._busy = self._thread.submit(self._writer.write_table, group, self._size)

    def finish(self) -> None:
        self.add(self._waiting[:0], least=1)
        self._busy.result()


@contextmanager
def create(output: Output, **options: Any) -> Iterator[WriteTable]:
    groups: list[_RowGroups] = []

    def write(table: pa.Table) -> None:
        if not groups:
            writer = opened.enter_context(_open_writer(output, table.schema, options))
            groups.append(_RowGroups(writer, opened.enter_context(ThreadPoolExecutor(1))))
        groups[0].add(table)

    with ExitStack() as opened:
        yield write
        groups[0].finish()


def _open_writer(output: Output, schema: pa.Schema, options: dict[str, Any]) -> Any:
    """Arrow readers get `schema` back, even where its columns are written in other types."""
    writer = pq.ParquetWriter(output.stream, get_writable_schema(schema), **options)
    if writer.schema != schema:
        writer.add_key_value_metadata({"ARROW:schema": b64encode(schema.serialize())})
    return writer


def _without_unused(values: Array) -> Array:
    """So that a dropped row's category is gone. An ordered type declares its categories."""
    if not pa.types.is_dictionary(values.type) or values.type.ordered:
        return values
    used = np.sort(values.indices.unique().drop_null().to_numpy())
    indices = pc.index_in(values.indices, pa.array(used)).cast(values.type.index_type)
    return pa.DictionaryArray.from_arrays(indices, values.dictionary.take(used))
