"""A table read from delimited text, which it can copy record by record."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from outlier_checks.errors import Problem
from outlier_checks.files.arrays import Positions, matches, where
from outlier_checks.files.cells.marks import find_decimal_marks
from outlier_checks.files.cells.style import Hints
from outlier_checks.files.delimited.dialect import DELIMITERS, NO_DELIMITER, Dialect
from outlier_checks.files.delimited.parse import Parser
from outlier_checks.files.delimited.quotes import join_quoted
from outlier_checks.files.delimited.sniff import sniff
from outlier_checks.files.delimited.write import Copier
from outlier_checks.files.edits import BlockEdits, Change
from outlier_checks.files.layout.grid import GridReader
from outlier_checks.files.layout.shape import (
    NUMBER,
    SEARCHED_LINES,
    TIME,
    FileLine,
    Shape,
    lines_of,
    named_width,
)
from outlier_checks.files.layout.totals import TOTAL_WORDS
from outlier_checks.files.problems import Listing, truncated
from outlier_checks.files.reader import Output, WriteBlocks
from outlier_checks.files.records import Records, TextFile
from outlier_checks.files.source import Request, Source, extension_of
from outlier_checks.files.store import map_ahead
from outlier_checks.files.untyped import Parsed


class DelimitedReader(GridReader):
    format = "csv"

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        self._text = text = TextFile(source, request)
        settings = request.settings
        start = text.head(max(settings.header_line or 0, settings.first_line or 0) + 30)
        dialect, sniffed = sniff(start, request)
        head, header = sniffed.lines, sniffed.header
        if head and "\0" in "".join(sniffed.names):
            raise text.make_decoding_error(head[header or 0].number)
        body = self._below(head, header)
        shape = Shape(body)
        self._hints = Hints(
            settings, find_decimal_marks(row.cells for row in body), dialect.delimiter
        )

        line = head[header or 0].number
        self._titles = text.start + int(start.bounds[line - 1])
        join = partial(join_quoted, self.name, dialect, shape)
        text.find_blocks(self._titles, line, shape.length, join)
        self._block_count = len(text.blocks)
        typed = "" if header is None else text[0][0]
        names = self._match_rows(dialect, typed, body, shape)

        self.header = request.wanted.match(names)
        tail, end = self._tail()
        self._find_rows(head, header, tail, end)
        if dialect.delimiter == NO_DELIMITER:
            rows = [line.number for line in tail if line.number <= self._last]
            self._last = max(rows, default=self._last if self._block_count > 1 else 0)
        self.header = request.wanted.match(names[: self._used_width(names)])
        self._read_frame()
        self._report()

    def _match_rows(
        self, dialect: Dialect, header: str, body: list[FileLine], shape: Shape
    ) -> list[str]:
        """Settle how the header's cells and the rows' go together, and return the names."""
        settings, names = self.request.settings, dialect.texts(header) if header else None
        rows = [line.cells for line in body if len(line.cells) == shape.length]
        self._shift = 0
        if names and dialect.aligned and names[0] == "#" and len(names) == shape.length + 1:
            names, self._shift = names[1:], -1
        elif names and len(names) == shape.length - 1 and _have_labels(rows, dialect, header):
            names, self._shift = ["", *names], 1
            self.notes.append("the header is one cell short, so each row starts with its label")
        elif names:
            names[0] = re.sub("^# (?!of )", "", names[0])
        names = self._names(names, max(map(named_width, rows), default=0))
        named = named_width(names)
        has_spare = sum(named_width(row) <= len(names) for row in rows) > len(rows) / 2
        width = max(shape.length if has_spare else 0, named)
        uneven = [line for line in body if len(line.cells) != shape.length and shape.matches(line)]
        all_short = len(rows) > 1 and not uneven
        fills = settings.short_rows == "fill" or (not settings.short_rows and all_short)
        least = min(named, 1 if settings.short_rows else shape.length) if fills else named
        lengths = range(least, max(width, len(names)) + 1)
        self._parser = Parser(dialect, header, shape, min(width, len(names)), width, lengths)
        return names[:width]

    def _tail(self) -> tuple[list[FileLine], int]:
        """The last lines, and the number of the very last."""
        rows: list[tuple[int, list[str]]] = []
        for block in reversed(range(self._block_count)):
            records = self._text[block]
            some = range(len(records))[len(rows) - SEARCHED_LINES :]
            rows[:0] = [
                (int(records.lines[at]), self._parser.dialect.texts(records[at])) for at in some
            ]
            if len(rows) == SEARCHED_LINES:
                break
        return lines_of(rows), int(self._text.blocks[-1].lines()[-1]) - 1

    def _used_width(self, names: list[str]) -> int:
        """The number of columns, without those at the end that have no name and no values."""
        used = named_width(names)
        for block in range(self._block_count):
            if unnamed := dict.fromkeys(range(used, len(names)), False):
                for at, cells in self._parse(block, unnamed).cells.items():
                    if pc.any(pc.not_equal(pc.utf8_trim_whitespace(cells), "")).as_py():
                        used = at + 1
        return used

    def _parse(self, block: int, floats: Mapping[int, bool], lossless: bool = False) -> Parsed:
        records = self._text[block]
        span = records.lines[:-1].searchsorted([self._first, self._last + 1]).tolist()
        return self._parser.parse(records, slice(span[0], max(span)), floats, self._subtotal_lines)

    def _find_possible_totals(self, shape: Shape) -> Iterator[FileLine]:
        dialect = self._parser.dialect
        labelled = f'[{dialect.mark}" ]*(?:[^{dialect.mark}]* )?(?:{TOTAL_WORDS})'
        unlabelled = f'(?:"")? *{dialect.mark}[^A-Za-z]*$'
        pattern = f"{labelled}|{unlabelled}" if 0 in shape.always_filled else labelled

        def search_block(block: int) -> tuple[Records, Positions]:
            records = self._text[block]
            first_bytes = np.frombuffer(records.data, np.uint8)[records.bounds[:-1]]
            # Most blocks of numeric rows need no search. "2025 Total" starts with a digit too.
            starts_with_number = (first_bytes >= ord("-")) & (first_bytes <= ord("9"))
            if starts_with_number.all() and b"otal" not in records.data:
                return records, np.zeros(0, np.intp)
            return records, where(matches(records.texts(), f"(?i)^(?:{pattern})"))

        blocks = range(self._block_count if NUMBER in shape.figures.values() else 0)
        for records, indices in map_ahead(search_block, blocks):
            for index in indices.tolist():
                yield from lines_of([(int(records.lines[index]), dialect.texts(records[index]))])

    def find_non_data_lines(self) -> Iterator[tuple[int, str]]:
        blank = f'{self._parser.dialect.delimiter}" \t\r\n\x1a'
        titles = self._text.read(self._text.start, self._titles - self._text.start).splitlines()
        for number, title in enumerate(titles, 1):
            if title.decode().strip(blank):
                yield number, title.decode()
        for block in range(self._block_count):
            records = self._text[block]
            is_other = ~np.isin(records.lines[:-1], self.lines(block))
            if block == 0 and self._parser.header:
                is_other[0] = False
            for index in np.flatnonzero(is_other).tolist():
                if records[index].strip(blank):
                    yield int(records.lines[index]), records[index].rstrip("\r\n")

    def _check_faults(self, faults: Listing[Problem]) -> None:
        records = self._text[self._block_count - 1]
        last = records[len(records) - 1] if len(records) else "\n"
        is_short = len(self._parser.dialect.split(last)) < self._parser.columns
        # Among other ragged rows, a short last one is no sign that the file was cut.
        is_only_fault = faults.count == 1 and faults.first[0].line == records.lines[-2]
        if is_only_fault and is_short and not last.endswith(("\n", "\r")):
            raise truncated(self.name, faults.first[0])

    def can_copy(self, target: str) -> bool:
        own, extension = self._parser.dialect.delimiter, extension_of(target)
        wanted = DELIMITERS.get(extension, own)
        if extension == ".csv" and (extension_of(self.name) in DELIMITERS or own == " "):
            wanted = ","
        is_renamed = extension != extension_of(self.name)
        return super().can_copy(target) and (wanted == own or not is_renamed)

    @contextmanager
    def copier(self, output: Output) -> Iterator[WriteBlocks]:
        text, dialect = self._text, self._parser.dialect
        if dialect.delimiter == NO_DELIMITER:
            blocks = range(self._block_count)
            unused = (
                mark for mark in ",;\t|" if all(ord(mark) not in text[at].data for at in blocks)
            )
            dialect = replace(dialect, delimiter=next(unused, "\t"))
        copier = Copier(self._parser, dialect)

        def copied(item: tuple[int, BlockEdits]) -> bytes | memoryview:
            block, edits = item
            records = text[block]
            rows, keep = records.kept(self.lines(block), edits.rows, output.excerpt)
            keep = keep[keep >= (block == 0 and bool(self._parser.header))]
            changed = {
                at: Change(change.rows, self.spelled(at, change.values))
                for at, change in edits.changed.items()
            }
            return text.encode(copier.block(records, rows, keep, replace(edits, changed=changed)))

        def write(blocks: dict[int, BlockEdits]) -> None:
            if 0 in blocks:
                header = self._parser.header
                header = header and copier.header(header, blocks[0], self._shift)
                output.stream.write(text.encode(text.read(0, self._titles) + header.encode()))
            for content in map_ahead(copied, blocks.items()):
                output.stream.write(content)

        yield write


def _have_labels(rows: list[list[str]], dialect: Dialect, header: str) -> bool:
    """Whether each row starts with a label of its own, as R writes them, and no value is split."""
    kinds = {FileLine(0, row, False).kinds for row in rows}
    is_split = dialect.aligned and all(TIME + TIME in each for each in kinds)
    if dialect.delimiter == "," and not header.startswith('"'):
        is_split = any(
            all(row[at].strip("-").isdigit() and row[at + 1].isdigit() for row in rows)
            for at in range(len(rows[0]) - 1)
        )
    is_full = sum(bool(row[-1].strip()) for row in rows) > len(rows) / 2
    return len({row[0] for row in rows}) == len(rows) > 1 and is_full and not is_split


read = DelimitedReader
