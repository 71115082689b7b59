"""A table read from a sheet of an Excel workbook, as one block."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from copy import copy

import numpy as np

from outlier_checks.errors import FileError
from outlier_checks.files.cells.native import as_texts, native_hints, stored_kind
from outlier_checks.files.edits import BlockEdits, Change
from outlier_checks.files.excel.edit import open_for_editing, remove_rows
from outlier_checks.files.excel.sheets import as_lines, read_sheet, unpacking, with_safe_escapes
from outlier_checks.files.excel.values import UnfitError, put, refusing, save
from outlier_checks.files.layout.grid import GridReader
from outlier_checks.files.layout.shape import SEARCHED_LINES, FileLine, Shape
from outlier_checks.files.layout.totals import TOTAL_LABEL
from outlier_checks.files.reader import Output, WriteBlocks
from outlier_checks.files.source import Request, Source
from outlier_checks.files.untyped import Parsed

MAX_CELLS = 50_000_000


class ExcelReader(GridReader):
    format = "excel"

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        with unpacking(self.name):
            self._data = with_safe_escapes(source.stream.read())
            (self._sheet, head, header, _), self._rows = read_sheet(self._data, request)
        body = [self._rows[line.number] for line in self._below(head, header)]
        self._hints = native_hints(request.settings, body)
        self._header_row = None if header is None else head[header].number
        self.header = request.wanted.match([""] * len(head[0].cells))
        self._is_one_column = False
        tail = as_lines(list(self._rows.items())[-SEARCHED_LINES:], len(head[0].cells))
        self._find_rows(head, header, tail, tail[-1].number)

        rows = [self._rows[number] for number in self._numbers()]
        width = max(map(len, [*rows, self._rows.get(self._header_row or 0, [])]))
        if width * len(rows) > MAX_CELLS:
            raise FileError(
                f"{self.name}: the table spans {len(rows):,} rows and {width:,} columns; "
                f"the limit is {MAX_CELLS:,} cells"
            )
        self._is_one_column = width == 1
        names = None if header is None else (head[header].cells + [""] * width)[:width]
        self.header = request.wanted.match(self._names(names, width))
        self._stored = {at: stored_kind(_column(rows, at)) for at in range(width)}
        self._read_frame()
        self._report()

    def _numbers(self) -> list[int]:
        numbers = [number for number in self._rows if self._first <= number <= self._last]
        if self._is_one_column and numbers:
            # With one column an empty row is a missing value.
            return [*range(self._first, numbers[-1] + 1)]
        return sorted(set(numbers).difference(self._subtotal_lines))

    def _find_possible_totals(self, shape: Shape) -> Iterator[FileLine]:
        for number, row in self._rows.items():
            first = row[0]
            if first is None or (isinstance(first, str) and TOTAL_LABEL.search(first)):
                yield from as_lines([(number, row)], shape.length)

    def find_non_data_lines(self) -> Iterator[tuple[int, str]]:
        for number in sorted(self._rows.keys() - {self._header_row, *self._numbers()}):
            (line,) = as_lines([(number, self._rows[number])], 0)
            yield number, ", ".join(line.cells)

    def _parse(self, block: int, floats: Mapping[int, bool], lossless: bool = False) -> Parsed:
        numbers = self._numbers()
        rows = [self._rows.get(number, []) for number in numbers]
        cells = {
            at: as_texts(
                _column(rows, at), without_mark=self._reading(at).drops_mark and not lossless
            )
            for at in floats
        }
        return Parsed(cells, np.array(numbers, np.intp))

    def copier(self, output: Output) -> AbstractContextManager[WriteBlocks] | None:
        return None if output.excerpt else self._copy(output)

    @contextmanager
    def _copy(self, output: Output) -> Iterator[WriteBlocks]:
        with refusing(self.name):
            yield lambda blocks: save(self._edited(blocks[0]), output.stream)

    def _edited(self, edits: BlockEdits) -> object:
        if edits.removed:
            raise UnfitError("removing columns would upset the sheet's layout")
        lines, width = self.lines(0), len(self.header.names)
        removed = np.delete(lines, edits.rows).tolist()
        workbook = open_for_editing(self._data, self._sheet, rows_move=bool(removed))
        sheet, changes = workbook[self._sheet], dict(edits.changed)
        for at, (name, values) in enumerate(edits.added.items(), width):
            changes[at] = Change(edits.rows, values)
            if self._header_row:
                title = sheet.cell(self._header_row, at + 1)
                title.font = copy(sheet.cell(self._header_row, width).font)
                put(title, name)
        for at, change in changes.items():
            values = change.values.to_pylist()
            texts = self.spelled(at, change.values).to_pylist() if at < width else values
            for line, value, text in zip(lines[change.rows].tolist(), values, texts, strict=True):
                cell = sheet.cell(line, at + 1)
                put(cell, text if cell.data_type == "s" else value)
        remove_rows(sheet, removed)
        return workbook


def _column(rows: list[list[object]], at: int) -> list[object]:
    return [row[at] if at < len(row) else None for row in rows]


read = ExcelReader
