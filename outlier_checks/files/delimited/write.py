"""Write delimited text: records copied from a file, or a table from another format."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.files.arrays import Array, Positions, cut_at, joined, whole
from outlier_checks.files.cells.spelling import as_inert_text, spell
from outlier_checks.files.delimited.dialect import DELIMITERS, Dialect
from outlier_checks.files.delimited.parse import Parser
from outlier_checks.files.edits import BlockEdits
from outlier_checks.files.reader import Output, WriteTable
from outlier_checks.files.records import Records
from outlier_checks.files.source import extension_of


@dataclass(frozen=True)
class Copier:
    parser: Parser
    extended: Dialect
    """The dialect once columns are added, for which a one-column file needs a delimiter."""

    def header(self, record: str, edits: BlockEdits, shift: int) -> str:
        """`shift` is the column that the header's first cell names."""
        if not (edits.added or edits.removed):
            return record
        typed = self.parser.dialect.split(record)
        typed = self._evened(typed, self.parser.width - shift) if edits.added else typed
        cells = [cell for at, cell in enumerate(typed, shift) if at not in edits.removed]
        names = self.extended.quote(as_inert_text(pa.array(edits.added, pa.string())))
        return self.extended.delimiter.join(cells + names.to_pylist()) + self.extended.end_of(
            record
        )

    def block(
        self, records: Records, rows: Positions, keep: Positions, edits: BlockEdits
    ) -> memoryview:
        """The records to `keep`. `rows` has the record of each row, and changed values are text."""
        dialect, written = self.parser.dialect, rows[edits.rows]
        # New columns line up only if all rows end at the same column.
        uneven = self.parser.uneven(records, written).tolist() if edits.added else []
        cells = {at: self._evened(dialect.split(records[at]), self.parser.width) for at in uneven}
        for position, change in edits.changed.items():
            texts = dialect.quote(change.values).to_pylist()
            for record, text in zip(rows[change.rows].tolist(), texts, strict=True):
                row = cells.get(record) or cells.setdefault(record, dialect.split(records[record]))
                row += [""] * (position + 1 - len(row))
                row[position] = _like(row[position], text)
        is_row = set(written.tolist()) if edits.removed else set()
        for record in keep.tolist() if edits.removed else ():
            row = cells.get(record) or dialect.split(records[record])
            if record in is_row or len(row) >= self.parser.columns:
                cells[record] = [cell for at, cell in enumerate(row) if at not in edits.removed]
        edited = {
            record: (dialect.delimiter.join(cells[record]) or '""')
            + dialect.end_of(records[record])
            for record in sorted(cells)
        }
        texts = records.copied(keep, edited)
        return joined(self._with_added(texts, keep, written, edits) if edits.added else texts)

    def _evened(self, cells: list[str], width: int) -> list[str]:
        blank = '""' if self.parser.dialect.aligned else ""
        return (cells + [blank] * width)[:width]

    def _with_added(
        self, texts: Array, keep: Positions, rows: Positions, edits: BlockEdits
    ) -> Array:
        picks = pc.index_in(pa.array(keep), pa.array(rows))
        added = (as_inert_text(values).take(picks) for values in edits.added.values())
        bodies, ends = cut_at(texts, pc.binary_length(pc.ascii_rtrim(texts, "\r\n")))
        cells = map(self.extended.quote, added)
        longer = pc.binary_join_element_wise(bodies, *cells, self.extended.delimiter)
        return pc.binary_join_element_wise(pc.if_else(picks.is_null(), bodies, longer), ends, "")


def _like(old: str, new: str) -> str:
    """The new cell, indented and quoted as the old one was."""
    typed = old.lstrip(" ")
    if typed.startswith('"') and not new.startswith('"'):
        new = f'"{new}"'
    return old[: len(old) - len(typed)] + new if old.startswith(" ") and '"' not in new else new


@contextmanager
def create(output: Output) -> Iterator[WriteTable]:
    dialect, has_header = Dialect(DELIMITERS.get(extension_of(output.target), ",")), False

    def write_rows(columns: list[Array]) -> None:
        cells = [dialect.quote(spell(whole(column))) for column in columns]
        rows = pc.binary_join_element_wise(*cells, dialect.delimiter)
        rows = pc.if_else(pc.equal(rows, ""), '""', rows)
        output.stream.write(joined(pc.binary_join_element_wise(rows, "\n", "")))

    def write(table: pa.Table) -> None:
        nonlocal has_header
        if not has_header:
            write_rows([pa.array([name]) for name in table.column_names])
            has_header = True
        write_rows(table.columns)

    yield write
