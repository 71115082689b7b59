"""Tell rows of data from other lines by their shape: which cells hold figures, and which words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from outlier_checks.files.cells.dates import DATE
from outlier_checks.files.cells.marks import without_sign
from outlier_checks.files.cells.style import MISSING

SEARCHED_LINES = 300
EMPTY, NUMBER, TIME, WORD, DOUBT = " ", "n", "t", "w", "?"
FIGURES = NUMBER + TIME
# A number with a short unit is a figure gone wrong, not a name.
_NUMBER = re.compile(r"[-+\u2212<>(]?[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?(?:\)| [^\W\d]{1,3}|\*+)?")
_TIME = re.compile(r"\d+[-:/][-+\d.,:/\sTZ]+")
_DOUBT = re.compile(r"(?i)[-?.x*]{1,2}|#[\w/]+[!?]|-?inf|err(or)?|fail(ed)?|bad|missing|unknown")
_REMARK = re.compile(
    r"(?i)#(?!\d)|[*©%]|//|[-_=`]{3}|(data )?((foot)?notes?|sources?|quelle|fuente|fonte)\s*(:|$)"
)
_ASIDE = re.compile(r"[(\[]|[^\W\d][\w .]{0,30}:(\s|$)")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[Uu]nits?|[-=]{3,}|%|°.*|deg\w*|\S+/\S+|EUR|USD|GBP|UTC"
    r"|[kMcmµh]?(m[23²³]?|g|s|W|Wh|V|A|Pa|Hz|l|bar)|pp[mb]|min|days|hours"
)


def kind_of_cell(cell: str) -> str:
    if not (cell := cell.strip()):
        return EMPTY
    if cell in MISSING or _DOUBT.fullmatch(cell):
        return DOUBT
    if _NUMBER.fullmatch(cell) or _NUMBER.fullmatch(without_sign(cell)):
        return NUMBER
    return TIME if _TIME.fullmatch(cell) or DATE.match(cell) else WORD


@dataclass(frozen=True)
class FileLine:
    """A record that is not empty."""

    number: int
    cells: list[str]
    follows_gap: bool

    @cached_property
    def kinds(self) -> str:
        """A letter for each cell up to the last that is filled, or the first hundred."""
        return "".join(map(kind_of_cell, self.cells[:100])).rstrip(EMPTY)

    @cached_property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @cached_property
    def figures(self) -> int:
        return sum(map(self.kinds.count, FIGURES))

    def kind(self, at: int) -> str:
        return self.kinds[at : at + 1] or EMPTY


def lines_of(rows: Sequence[tuple[int, list[str]]]) -> list[FileLine]:
    """From each record's line number and cells."""
    is_filled = [any(cell.strip(" \t\r\n\x1a") for cell in cells) for _, cells in rows]
    return [
        FileLine(number, cells, at > 0 and not is_filled[at - 1])
        for at, (number, cells) in enumerate(rows)
        if is_filled[at]
    ]


def named_width(cells: Sequence[str]) -> int:
    """The number of cells without the empty ones at the end."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


class Shape:
    """What the rows of data have in common."""

    def __init__(self, lines: Sequence[FileLine]) -> None:
        lengths: Counter[int] = Counter()
        for line in reversed(lines[len(lines) // 2 :]):
            lengths[len(line.cells)] += len(line.filled) + 2 * line.figures
        self.length = max(lengths, key=lengths.__getitem__, default=0)
        """The cells in a row, filled or not."""
        rows = [line for line in lines if len(line.cells) == self.length]
        rows = [line for line in rows if len(line.filled) > 1] or rows
        rows = rows[len(rows) // 2 :]
        self.width = max((len(row.filled) for row in rows), default=0)
        """The most cells that a row fills."""
        self.reach = max((named_width(row.cells) for row in rows), default=0)
        """The cells up to the last that some row fills."""
        self._marks_rows = sum(bool(_REMARK.match(row.filled[0])) for row in rows) > len(rows) / 2
        self.figures: dict[int, str] = {}
        """The kind of each column of numbers or times."""
        self.always_filled: set[int] = set()
        for at in range(min(self.length, 100)):
            kinds = Counter(row.kind(at) for row in rows)
            figure = max(FIGURES, key=kinds.__getitem__)
            if kinds[figure] and kinds[figure] >= kinds[WORD]:
                self.figures[at] = figure
            # One of these lines may itself be a note.
            if kinds[EMPTY] <= (len(rows) > 2):
                self.always_filled.add(at)

    def matches(self, line: FileLine) -> int:
        """In how many columns of figures the line has one."""
        return sum(line.kind(at) == kind for at, kind in self.figures.items())

    def words(self, line: FileLine) -> int:
        """In how many columns of figures the line has a word."""
        return sum(line.kind(at) == WORD for at in self.figures)

    def fits(self, line: FileLine) -> bool:
        is_even = len(line.cells) == self.length and not self.words(line)
        # A row may leave its sparse columns empty.
        is_filled = self.matches(line) >= len(self.figures) / 2 or not self.gaps(line)
        return is_even and self.matches(line) > 0 and is_filled

    def gaps(self, line: FileLine) -> int:
        """In how many columns that every row fills the line has nothing."""
        return sum(line.kind(at) in (EMPTY, DOUBT) for at in self.always_filled)

    def is_remark(self, line: FileLine, *, detached: bool) -> bool:
        """Whether the line differs from the rows in more ways than one bad cell could."""
        is_uneven = len(line.cells) != self.length
        is_displaced = self.length > 1 and 0 in self.figures and line.kind(0) == WORD
        if is_displaced and self.gaps(line) and detached:
            return True
        if self.matches(line) and not is_uneven:
            return False
        text = line.filled[0]
        is_marked = bool(_REMARK.match(text)) and line.kinds.strip()[:1] != DOUBT
        is_marked &= not (self._marks_rows and self.figures)
        if is_marked and (is_uneven or text.startswith("# ")):
            return self.length > 1 or bool(self.figures)
        is_one_text = len(line.filled) == 1 or all(cell[:1] in " " for cell in line.cells[1:])
        if self.matches(line) or not is_one_text or not (is_uneven or self.figures):
            return False
        # Prose alone is no evidence: a title in a column of titles is a row with missing values.
        is_prose = len(" ".join(line.filled).split()) > 2 or bool(_ASIDE.match(text))
        if is_displaced:
            return is_marked or is_uneven or detached or is_prose or self.gaps(line) > 1
        return is_marked or (detached and (is_uneven or is_prose))

    def is_units(self, line: FileLine, body: Sequence[FileLine]) -> bool:
        words = [at for at, kind in enumerate(line.kinds) if kind == WORD]
        recurs = any(row.cells[at : at + 1] == [line.cells[at]] for row in body for at in words)
        if self.matches(line) or recurs or not self.words(line):
            return False
        unknown = {at for at in words if not _UNIT.fullmatch(line.cells[at].strip())}
        if unknown <= self.figures.keys():
            return len(words) + self.gaps(line) > 1 or not unknown
        # Beside a name, one unit might be a bad cell.
        return self.words(line) > 1 and not unknown & self.figures.keys()
