"""Write a table in a format that is not its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from outlier_checks.files.cells.spelling import TIME_UNITS, as_inert_text, time_type, time_unit
from outlier_checks.files.edits import BlockEdits, Change
from outlier_checks.files.formats import creator_for
from outlier_checks.files.reader import Output, Reader, WriteBlocks


@contextmanager
def converter(
    reader: Reader, output: Output, appended: Mapping[str, Sequence[str]] | None
) -> Iterator[WriteBlocks]:
    export = reader.export(output)
    positions = range(len(reader.header.names))
    schema = next(export(positions)).schema
    # All of a column's times are written alike, with no more zeros than any of them needs.
    times = [at for at in positions if pa.types.is_timestamp(schema.types[at])]
    units = dict.fromkeys(times if output.format != "parquet" else (), 0)
    for table in export(times) if units else ():
        for at, moments in zip(times, table.columns, strict=True):
            units[at] = max(units[at], TIME_UNITS.index(time_unit(moments)))
    tables, output_schema = export(positions), schema

    def edited(table: pa.Table, edits: BlockEdits) -> pa.Table:
        for at, unit in units.items():
            moments = table[at].cast(time_type(TIME_UNITS[unit], schema.types[at].tz))
            table = table.set_column(at, table.column_names[at], moments)
        changed = {
            at: Change(change.rows, reader.spelled(at, change.values))
            for at, change in edits.changed.items()
            if schema.types[at] == pa.string()
        }
        edits = replace(edits, changed=edits.changed | changed)
        if output.format == "csv":
            names = as_inert_text(pa.array(edits.added, pa.string())).to_pylist()
            texts = map(as_inert_text, edits.added.values())
            edits = replace(edits, added=dict(zip(names, texts, strict=True)))
        return edits.apply(table, output.nullified)

    def write(blocks: dict[int, BlockEdits]) -> None:
        nonlocal output_schema
        for edits in blocks.values():
            table = edited(next(tables), edits)
            output_schema = table.schema
            write_table(table)

    with creator_for(output) as write_table:
        yield write
        if appended:
            row_count = len(next(iter(appended.values())))
            columns = [
                pa.array(appended.get(field.name, [None] * row_count), field.type)
                for field in output_schema
            ]
            write_table(pa.table(columns, schema=output_schema))
