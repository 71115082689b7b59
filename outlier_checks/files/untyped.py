"""What the formats without column types share: cells become typed columns, or problems."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from outlier_checks.errors import FileError, Problem
from outlier_checks.files.arrays import Array, Positions
from outlier_checks.files.cells.dates import Date
from outlier_checks.files.cells.dtypes import declared_zone
from outlier_checks.files.cells.infer import Reading
from outlier_checks.files.cells.style import Hints, Text
from outlier_checks.files.columns import TypedColumn, read_columns
from outlier_checks.files.problems import SHOWN, Listing, capped, quoted
from outlier_checks.files.reader import Output, Reader, UnreadCells
from outlier_checks.files.source import Request, Source
from outlier_checks.needs import ColumnNeed
from outlier_checks.spec.file_settings import how_to_set

_MAX_PROBLEMS = 100


@dataclass(frozen=True)
class Parsed:
    cells: dict[int, Array]
    lines: Positions
    """The line of each row."""
    faults: Listing[Problem] = field(default_factory=Listing)
    """Records that should be rows, and are not."""
    notes: Listing[str] = field(default_factory=Listing)


class UntypedReader(Reader):
    _hints: Hints
    _block_count = 1
    _faults = "ragged rows"

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(request)
        self._store = source.store
        self._stored: dict[int, str | None] = {}
        self._parsed: dict[int, tuple[int, Callable[[], Positions], Parsed]] = {}

    @abstractmethod
    def _parse(self, block: int, floats: Mapping[int, bool], lossless: bool = False) -> Parsed:
        """These columns' cells as text; those of a column marked True may come as floats."""

    def _cells(self, block: int, floats: Mapping[int, bool], lossless: bool) -> dict[int, Array]:
        parsed = self._parse(block, floats, lossless)
        if any(len(cells) != len(parsed.lines) for cells in parsed.cells.values()):
            raise FileError(
                f"{self.name}: the rows from line {parsed.lines[0]} on cannot be matched to their "
                "lines; check the file's quotes, or save it again as CSV"
            )
        if block not in self._parsed:
            lines = self._store.put_ascending(parsed.lines)
            rest = replace(parsed, cells={}, lines=parsed.lines[:0].copy())
            self._parsed[block] = len(parsed.lines), lines, rest
        return parsed.cells

    def _blocks(self) -> Iterator[int]:
        for block in range(self._block_count):
            self.request.progress(f"reading {self.name}", block / self._block_count)
            yield block

    def _read_columns(self, readings: dict[int, Reading], lossless: bool) -> dict[int, TypedColumn]:
        parse = partial(self._cells, lossless=lossless)
        return read_columns(readings, parse, self._blocks, self._store)

    def _reading(self, at: int) -> Reading:
        return Reading(self.header.needs[at], self._hints, self._stored.get(at))

    def _read_frame(self) -> None:
        readings = {at: self._reading(at) for at in self.header.in_frame}
        self._columns = self._read_columns(readings, lossless=False)
        self.sizes = [self._parsed[block][0] for block in range(self._block_count)]
        self._starts = np.cumsum([0, *self.sizes])
        self.frame_bytes = sum(column.bytes for column in self._columns.values())

    def _report(self) -> None:
        faults: Listing[Problem] = Listing()
        notes: Listing[str] = Listing()
        for block in range(self._block_count):
            faults.extend(self._parsed[block][2].faults)
            notes.extend(self._parsed[block][2].notes)
        self._check_faults(faults)
        more = [f"and {notes.count - SHOWN:,} more lines are not data"] * (notes.count > SHOWN)
        self.notes += notes.first + more
        self.problems += capped(faults.first, faults.count, self._faults)
        for at, column in self._columns.items():
            self.problems += self._bad_cells(at, column)
        if rest := self.problems[_MAX_PROBLEMS:]:
            columns = len({problem.column for problem in rest})
            message = f"and more bad cells in {columns:,} columns"
            self.problems[_MAX_PROBLEMS:] = [Problem(message, "file")]

    def _check_faults(self, faults: Listing[Problem]) -> None:
        """Refuses the file if its faulty records show that it is no such table."""

    def _bad_cells(self, at: int, column: TypedColumn) -> list[Problem]:
        label, need = str(self.header.labels[at]), self.header.needs[at]
        if column.vote and column.vote.example and not column.reading.is_optional:
            row, text = column.vote.example
            cell = f"{quoted(text)} in column {quoted(label)}"
            raise FileError(f"{self.name}: line {self._line(row)}: {cell} {column.vote.message}")
        if need and need.reads_local_time:
            self._check_single_offset(label, column)
        if need and need.drops_invalid:
            return []

        count = sum(len(rows()) for rows, _ in column.bad.values())
        valid_count = sum(len(block()) - block().null_count for block in column.values if count)
        if count > 1 and not valid_count:
            block, (rows, texts) = next(iter(column.bad.items()))
            line = self._line(int(self._starts[block]) + rows()[0].as_py())
            message = (
                f"column {quoted(label)} holds only text, such as {quoted(texts()[0].as_py())} on "
                f"line {line}, but the schema needs {column.style.expected} in it"
            )
            return [Problem(message, "file", label, line=line)]

        def problems() -> Iterator[Problem]:
            for block, (rows, texts) in column.bad.items():
                found = (rows()[:SHOWN].to_numpy() + self._starts[block]).tolist()
                for row, reason in zip(found, self._reasons(at, texts()[:SHOWN]), strict=True):
                    line = self._line(row)
                    advice = self._advice(row, line) if count < valid_count else ""
                    yield Problem(f"line {line}: {reason}{advice}", "file", label, (row,), line)

        kind = f"bad cells in column {quoted(label)}"
        return capped(islice(problems(), SHOWN), count, kind, label)

    def _check_single_offset(self, label: str, column: TypedColumn) -> None:
        """Raise `FileError` if converting the column to UTC has lost its local times."""
        if not isinstance(column.style, Date) or declared_zone(column.style.dtype):
            return
        if column.style.zoned and column.style.lenient:
            raise FileError(
                f"{self.name}: column {quoted(label)} has several UTC offsets, and an expression "
                'needs its local time; set its "dtype" to datetime64[ns, ZONE] for the time in '
                "one zone, or to str for each value's own offset"
            )

    def _advice(self, row: int, line: int) -> str:
        if self.format == "jsonl" or 0 < row < self._starts[-1] - 1:
            return ""
        setting = how_to_set("last_line", line - 1) if row else how_to_set("first_line", line + 1)
        return f"; if the line is not data, {setting}"

    def _reasons(self, at: int, texts: Array) -> list[str]:
        label, expected = quoted(str(self.header.labels[at])), self._columns[at].style.expected
        cells = (quoted(text.strip()) for text in texts.to_pylist())
        return [f"{cell} in column {label} is not {expected}" for cell in cells]

    def _line(self, row: int) -> int:
        block = int(self._starts.searchsorted(row, "right")) - 1
        return int(self.lines(block)[row - self._starts[block]])

    def lines(self, block: int) -> Positions:
        return self._parsed[block][1]()

    def values(self, positions: Sequence[int]) -> Iterator[list[Array]]:
        for block in range(self._block_count):
            yield [self._columns[at].judged(block) for at in positions]

    def dtype(self, position: int) -> str | None:
        need = self.header.needs[position]
        return need.dtype if need else None

    def unread(self, block: int) -> list[UnreadCells]:
        return [
            UnreadCells(
                str(self.header.labels[at]),
                bad[0]().to_numpy(),
                np.array(self._reasons(at, bad[1]()), object),
            )
            for at, column in self._columns.items()
            if (bad := column.bad.get(block))
            and (need := column.reading.need)
            and need.drops_invalid
        ]

    def export(self, output: Output) -> Callable[[Sequence[int]], Iterator[pa.Table]]:
        names = [name.strip() for name in self.header.names]
        readings = {at: replace(self._reading(at), lossless=True) for at in range(len(names))}
        if output.format == self.format == "csv":
            as_text = Reading(ColumnNeed("", dtype="str"), self._hints, lossless=True)
            readings, typed = dict.fromkeys(readings, as_text), {}
        else:
            # A column has its declared type, and so does one whose bad cells' rows are gone.
            typed = {
                at: column
                for at, column in self._columns.items()
                if (not output.excerpt if column.bad else self.dtype(at))
                and not isinstance(column.style, Text)
            }
        rest = {at: reading for at, reading in readings.items() if at not in typed}
        columns = typed | (self._read_columns(rest, lossless=True) if rest else {})

        def tables(positions: Sequence[int]) -> Iterator[pa.Table]:
            for block in range(self._block_count):
                arrays = [columns[at].values[block]() for at in positions]
                yield pa.table(arrays, [names[at] for at in positions])

        return tables

    def spelled(self, position: int, values: Array) -> Array:
        """New values as text, written the way the column's other cells are."""
        if values.null_count == len(values):
            return pa.nulls(len(values), pa.string())
        return self._columns[position].style.spell(values)
