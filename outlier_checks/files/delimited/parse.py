"""Cut a block of records into columns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from outlier_checks.errors import Problem
from outlier_checks.files.arrays import Array, Positions, joined, matches, where
from outlier_checks.files.cells.style import MISSING
from outlier_checks.files.delimited.dialect import ESCAPE_ADVICE, NO_DELIMITER, Dialect
from outlier_checks.files.layout.shape import FileLine, Shape, named_width
from outlier_checks.files.problems import SHOWN, Listing, bad_record, quoted
from outlier_checks.files.records import Records
from outlier_checks.files.untyped import Parsed
from outlier_checks.spec.file_settings import how_to_set


@dataclass(frozen=True)
class Parser:
    dialect: Dialect
    header: str
    """As typed, or empty if there is none."""
    shape: Shape
    columns: int
    width: int
    """Cells in most rows: the columns, and perhaps empty cells after them."""
    lengths: range
    """How many cells a row may have, as long as those after the columns are empty."""

    def parse(
        self,
        records: Records,
        span: slice,
        floats: Mapping[int, bool],
        excluded_lines: Sequence[int],
    ) -> Parsed:
        spare = dict.fromkeys(range(self.columns, self.width), False)
        wanted = spare | dict(floats) or {0: False}
        texts, rows = records.texts()[span], np.arange(len(records))[span]
        layout = self._layout(records, span)
        if excluded_lines:
            layout = np.union1d(
                layout, np.flatnonzero(np.isin(records.lines[rows], excluded_lines))
            )
        if len(layout):
            rows = np.delete(rows, layout)
            texts = records.texts().take(rows)
        asides = [at for at in (layout + span.start).tolist() if self._repeats(records[at])]
        table, skipped = self._read(texts, wanted)
        odd = set(rows[skipped].tolist())
        for at in spare:
            stray = where(pc.not_equal(pc.utf8_trim_whitespace(table[str(at)]), ""))
            odd.update(np.delete(rows, skipped)[stray].tolist())
        mended = {at: text for at in sorted(odd) if (text := self._mended(records[at]))}
        asides += [at for at in odd - mended.keys() if self._is_comment(records[at])]
        ragged = sorted(odd - mended.keys() - set(asides))
        if odd:
            rows = np.setdiff1d(rows, list(odd - mended.keys()))
        if mended or table.num_rows != len(rows):
            table, _ = self._read(records.copied(rows, mended), wanted)
        notes = [
            f"line {records.lines[at]} is not data: {quoted(records[at])}"
            for at in sorted(asides)[:SHOWN]
        ]
        return Parsed(
            {at: table[str(at)] for at in floats},
            records.lines[rows],
            Listing([self._ragged(records, at) for at in ragged[:SHOWN]], len(ragged)),
            Listing(notes, len(asides)),
        )

    def uneven(self, records: Records, rows: Positions) -> Positions:
        """Those of these rows that have more or fewer cells than most."""
        if len(self.lengths) == 1:
            return rows[:0]
        return rows[self._read(records.texts().take(rows), {0: False})[1]]

    def _layout(self, records: Records, span: slice) -> Positions:
        """Where the span has empty rows, or the header again."""
        header = self.header.rstrip("\r\n")
        first = np.frombuffer(records.data, np.uint8)[records.bounds[span]]
        starts = [ord(self.dialect.delimiter), *header.encode()[:1], 0xEF]
        is_possible = ((first <= ord('"')) | np.isin(first, starts)).any()
        # With one column an empty line is a missing value.
        if self.dialect.delimiter == NO_DELIMITER or not is_possible:
            return np.zeros(0, np.intp)
        texts = records.texts()[span]
        is_layout = matches(texts, f'^(?:[\\s\\x1a{self.dialect.mark}]|"")*$')
        if header:
            is_header = pc.equal(pc.utf8_trim(texts, "\ufeff\r\n"), header)
            is_layout = pc.or_(is_layout, is_header)
        return where(is_layout)

    def _repeats(self, record: str) -> bool:
        return bool(self.header) and record.strip("\ufeff\r\n") == self.header.rstrip("\r\n")

    def _is_comment(self, record: str) -> bool:
        line = FileLine(0, self.dialect.texts(record), False)
        return bool(re.match(r"\s*#", record)) and self.shape.is_remark(line, detached=False)

    def _mended(self, record: str) -> str | None:
        cells = self.dialect.split(record)
        if len(cells) not in self.lengths or self._is_comment(record):
            return None
        if named_width(self.dialect.texts(record)) > self.columns:
            return None
        cells = cells[: self.columns]
        return self.dialect.delimiter.join(cells + ['""'] * (self.width - len(cells))) + "\n"

    def _ragged(self, records: Records, at: int) -> Problem:
        count, line = len(self.dialect.split(records[at])), int(records.lines[at])
        if count in self.lengths:
            return bad_record(line, "a cell beyond the last named column", records[at])
        fault = f"{count} cell{'s' * (count != 1)} where the header has {self.columns}"
        advice = ""
        if not self.dialect.escape and "\\" in records[at]:
            advice = f"; {ESCAPE_ADVICE}"
        elif 1 < count < self.columns:
            advice = f"; if rows may leave out empty last cells, {how_to_set('short_rows', 'fill')}"
        elif count == 1 and at == len(records) - 1:
            advice = f"; if the data ends before it, {how_to_set('last_line', line - 1)}"
        return bad_record(line, fault, records[at], advice)

    def _read(self, texts: Array, floats: Mapping[int, bool]) -> tuple[pa.Table, list[int]]:
        """The records that have `width` cells, and the positions of the others."""
        types = {str(at): pa.float64() if yes else pa.string() for at, yes in floats.items()}
        if not len(texts):
            return pa.schema(types).empty_table(), []
        data = joined(self.dialect.tightened(texts))
        if any(floats.values()):
            with suppress(pa.ArrowInvalid):
                return self._read_with_arrow(data, types)
        return self._read_with_arrow(data, dict.fromkeys(types, pa.string()))

    def _read_with_arrow(
        self, data: memoryview, types: dict[str, pa.DataType]
    ) -> tuple[pa.Table, list[int]]:
        skipped: list[int] = []

        def skip(row: Any) -> str:
            skipped.append(row.number - 1)
            return "skip"

        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(
                column_names=[str(at) for at in range(self.width)],
                use_threads=False,
                block_size=len(data) + 1,
            ),
            csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                escape_char=self.dialect.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(MISSING),
                check_utf8=False,
            ),
        )
        return table, skipped
