"""What a sheet and a delimited file share: a table with other lines around it."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice

from outlier_checks.errors import FileError
from outlier_checks.files.layout.head import has_no_header, no_header, refuse_second_table
from outlier_checks.files.layout.shape import FileLine, Shape
from outlier_checks.files.layout.totals import SUBTOTAL_LABEL, classify_candidates, get_candidate
from outlier_checks.files.problems import SHOWN, quoted
from outlier_checks.files.source import empty
from outlier_checks.files.untyped import Parsed, UntypedReader
from outlier_checks.spec.file_settings import how_to_set

_SUMMARY = re.compile(r"(?i)(mean|average|avg|median|min(imum)?|max(imum)?|count|std|sd):?")
_MAX_TOTAL_CANDIDATES = 20_000
"""With more, the label is taken for a category and its rows for data."""


class GridReader(UntypedReader):
    _first: int
    _last: int
    """The lines of the first and the last row, which `_parse` keeps to."""
    _subtotal_lines: Sequence[int] = ()
    """The lines between them that `_parse` leaves out."""

    @abstractmethod
    def _find_possible_totals(self, shape: Shape) -> Iterator[FileLine]:
        """Yield at least the lines that have a total's label, or numbers and no label."""

    def _below(self, head: list[FileLine], header: int | None) -> list[FileLine]:
        """The first lines that may be data, once it is clear that there is one table."""
        settings = self.request.settings
        if not head:
            raise empty(self.name)
        if header is None and not has_no_header(settings):
            raise no_header(head, self.request)
        if header is not None:
            refuse_second_table(head, header, self.request)
        last = settings.last_line if (settings.last_line or 0) > 0 else None
        below = head if header is None else head[header + 1 :]
        return [
            line
            for line in below
            if (settings.first_line or 0) <= line.number <= (last or line.number)
        ]

    def _names(self, header: list[str] | None, width: int) -> list[str]:
        given = self.request.settings.names
        if given and len(given) < width:
            raise FileError(f'{self.name}: "names" has {len(given)} names for {width} columns')
        return given or header or [f"column_{at + 1}" for at in range(width)]

    def _find_rows(
        self, head: list[FileLine], header: int | None, tail: list[FileLine], end: int
    ) -> None:
        """Set aside what is not data, given the first lines, the last, and the last's number."""
        settings, body = self.request.settings, self._below(head, header)
        start = 1 if header is None else head[header].number + 1
        self._first, self._last = max(settings.first_line or 0, start), settings.last_line or end
        if self._last < 0:
            self._last += end + 1
        shape = Shape(body)
        shape.figures = {at: k for at, k in shape.figures.items() if at < len(self.header.names)}
        while len(body) > 1 and not settings.first_line and _leads(body, shape):
            self._first = body.pop(0).number + 1
        rows = [line for line in tail if self._first <= line.number <= self._last]
        if not settings.last_line:
            self._last = self._find_line_before_footer(rows, shape)
        if settings.total_rows != "data" and body:
            self._exclude_totals(body, [row for row in rows if row.number <= self._last], shape)
        self._note(head[: header or 0], "above the header")
        self._note([line for line in head if start <= line.number < self._first], "above the rows")
        seen = {line.number: line for line in [*head, *tail] if line.number > self._last}
        self._note(list(seen.values()), "below the rows")

    def _find_line_before_footer(self, tail: list[FileLine], shape: Shape) -> int:
        start = len(tail)
        while start and _may_be_remark(tail[start - 1], shape):
            start -= 1
        for line in tail[start:]:
            if shape.is_remark(line, detached=line.follows_gap):
                return line.number - 1
        return self._last

    def _exclude_totals(self, head: list[FileLine], tail: list[FileLine], shape: Shape) -> None:
        """`head` and `tail` are the first and the last lines of the rows."""
        while len(tail) > 1 and _may_follow_total(tail[-1], shape):
            tail = tail[:-1]
        first_row, last_row = head[0].number, tail[-1].number if tail else self._last
        totals, ambiguous = self._classify_totals(head, shape, {first_row, last_row})
        if ambiguous:
            raise self._make_total_error(ambiguous[0], first_row, last_row)
        if totals and totals[-1].number >= last_row and not self.request.settings.last_line:
            self._last = totals.pop().number - 1
        if totals and totals[0].number == first_row:
            self._first = totals.pop(0).number + 1
        self._subtotal_lines = [line.number for line in totals]
        for line in totals[:SHOWN]:
            self._note([line], "a subtotal")
        if len(totals) > SHOWN:
            self.notes.append(f"and {len(totals) - SHOWN:,} more lines are subtotals")

    def _classify_totals(
        self, head: list[FileLine], shape: Shape, edge_lines: set[int]
    ) -> tuple[list[FileLine], list[FileLine]]:
        """Return the totals, and the rows that may be totals or data."""
        settings = self.request.settings
        # A line that a setting names as the first or last line of data is data.
        lines = range(
            self._first + bool(settings.first_line), self._last + (not settings.last_line)
        )
        possible = (line for line in self._find_possible_totals(shape) if line.number in lines)
        found = filter(None, (get_candidate(line, shape) for line in possible))
        is_excluding = settings.total_rows == "exclude"
        candidates = list(islice(found, None if is_excluding else _MAX_TOTAL_CANDIDATES + 1))
        if is_excluding and any(candidate.label for candidate in candidates):
            return [candidate.line for candidate in candidates if candidate.label], []
        if not candidates or len(candidates) > _MAX_TOTAL_CANDIDATES:
            return [], [each.line for each in candidates if SUBTOTAL_LABEL.search(each.label)]

        def read_columns(indices: list[int]) -> Iterator[Parsed]:
            for block in self._blocks():
                yield self._parse(block, dict.fromkeys(indices, False))

        return classify_candidates(candidates, head, shape, self._hints, read_columns, edge_lines)

    def _make_total_error(self, line: FileLine, first_row: int, last_row: int) -> FileError:
        advice = how_to_set("total_rows", "data", "exclude")
        if line.number == last_row:
            advice += f"; --last-line {line.number - 1} also leaves it out"
        elif line.number == first_row:
            advice += f"; --first-line {line.number + 1} also leaves it out"
        return FileError(
            f"{self.name}: line {line.number} is labelled as a total, but was not found to be the "
            f"sum of other rows: {quoted(', '.join(line.filled))}; {advice}"
        )

    def _note(self, lines: Sequence[FileLine], place: str) -> None:
        if lines:
            first, last = lines[0].number, lines[-1].number
            which = f"line {first} is" if first == last else f"lines {first} to {last} are"
            texts = [quoted(", ".join(line.filled)) for line in lines[:3]] + ["..."] * (
                len(lines) > 3
            )
            self.notes.append(f"{which} not data, {place}: {', '.join(texts)}")


def _leads(body: list[FileLine], shape: Shape) -> bool:
    line = body[0]
    return shape.is_remark(line, detached=False) or shape.is_units(line, body[1:])


def _may_be_remark(line: FileLine, shape: Shape) -> bool:
    """Whether the line could be part of a footer that has begun."""
    is_bare = len(line.filled) == 1 or len(line.cells) != shape.length
    return shape.is_remark(line, detached=True) or (is_bare and not shape.matches(line))


def _may_follow_total(line: FileLine, shape: Shape) -> bool:
    if _SUMMARY.fullmatch(line.filled[0]):
        return True
    return not shape.matches(line) and _may_be_remark(line, shape)
