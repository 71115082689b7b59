"""Find the header among a file's first lines."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from outlier_checks.errors import FileError
from outlier_checks.files.header import Wanted
from outlier_checks.files.layout.shape import NUMBER, WORD, FileLine, Shape
from outlier_checks.files.problems import quoted
from outlier_checks.files.source import Request
from outlier_checks.spec.file_settings import FileSettings, how_to_set


def has_no_header(settings: FileSettings) -> bool:
    return settings.header_line == 0 or bool(settings.names and not settings.header_line)


def find_header(lines: Sequence[FileLine], request: Request) -> tuple[int | None, int]:
    """The header's position, if there is one, and how many of the schema's columns it names."""
    given = request.settings.header_line
    if has_no_header(request.settings) or not lines:
        return None, 0
    if given:
        at = next((at for at, line in enumerate(lines) if line.number == given), None)
        return at, 0 if at is None else request.wanted.score(lines[at].cells)
    if (last := request.settings.last_line or 0) > 0:
        lines = [line for line in lines if line.number <= last]
    shape = Shape(lines)
    scores = _scores(lines, shape, request.wanted)
    first = _first_row(lines, shape)
    # The header is among the lines of words that lead up to the first row.
    start = next((at for at in reversed(range(first)) if lines[at].figures), 0)

    def rank(at: int) -> tuple[object, ...]:
        line = lines[at]
        # The first name is empty above an index column.
        unnamed = not line.cells[0].strip() and len(line.filled) > 1
        is_broad = (
            len(line.filled) + unnamed > shape.width / 2 or len(line.cells) == shape.length - 1
        )
        is_plain = not line.cells[0].startswith("# ")
        is_even = len(line.kinds) <= shape.length
        if not shape.figures:
            return scores[at], is_broad, len(line.cells) == shape.length, -at
        names = len({cell.strip() for cell in line.cells[: shape.reach]} - {""}) + unnamed
        names -= 0 if _is_axis(line) else 2 * line.figures
        section = sum(line.follows_gap for line in lines[: min(at, first) + 1])
        return scores[at], start <= at <= first, is_broad, is_plain, is_even, names, section, -at

    candidates = [at for at, score in enumerate(scores) if score] or range(start, first)
    if not candidates:
        return None, 0
    best = max(candidates, key=rank)
    is_title = len(lines[best].filled) == 1 and shape.width > 2
    if not scores[best] and (is_title or _is_metadata(lines, best)):
        return None, 0
    return next(at for at, line in enumerate(lines) if line.cells == lines[best].cells), scores[
        best
    ]


def _is_metadata(lines: Sequence[FileLine], index: int) -> bool:
    """Return True for a line with a figure that is one of several alike, or has a measurement."""
    line = lines[index]
    if not line.figures or _is_axis(line):
        return False
    neighbors = [*lines[max(index - 1, 0) : index], *lines[index + 1 : index + 2]]
    numbers = [cell for cell, kind in zip(line.cells, line.kinds, strict=False) if kind == NUMBER]
    has_fraction = any(re.search(r"\d[.,]\d", number) for number in numbers)
    return any(other.kinds == line.kinds for other in neighbors) or (index > 0 and has_fraction)


def _scores(lines: Sequence[FileLine], shape: Shape, wanted: Wanted) -> list[int]:
    scores = [wanted.score(line.cells) for line in lines]
    for at, (before, line) in enumerate(pairwise(lines), 1):
        # A row of data may hold a column's name by chance.
        is_data = shape.fits(line) and len(before.cells) == len(line.cells)
        if is_data and len(before.filled) > shape.width / 2 and not _is_axis(line):
            scores[at] *= scores[at] == len(line.filled)
    return scores


def _first_row(lines: Sequence[FileLine], shape: Shape) -> int:
    """Where the longest run of data starts."""
    if not shape.figures:
        return len(lines)
    nearly = [shape.matches(line) > 0.4 * len(shape.figures) for line in lines] + [False]
    is_row = [shape.fits(line) or (nearly[at] and nearly[at + 1]) for at, line in enumerate(lines)]
    breaks = [
        at
        for at, line in enumerate(lines)
        if line.follows_gap and not nearly[at] and shape.words(line) > len(shape.figures) / 2
    ]
    start, stop = max(pairwise([0, *breaks, len(lines)]), key=lambda at: sum(is_row[slice(*at)]))
    rows = [at for at in range(start, stop) if is_row[at]] or [len(lines)]
    is_header = len(rows) > 1 and _is_axis(lines[rows[0]]) and not _is_axis(lines[rows[1]])
    return rows[is_header]


def _is_axis(line: FileLine) -> bool:
    """Whether the line's numbers are names: years, or a count such as 0, 1, 2."""
    cells = [cell.strip() for cell, kind in zip(line.cells, line.kinds) if kind == NUMBER]  # noqa: B905
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    are_years = all(1800 <= number <= 2100 for number in numbers)
    is_count = len(steps) == 1 and len(numbers) > 3 - (numbers[0] == 0)
    return (min(steps) > 0 or max(steps) < 0) and (are_years or is_count)


def no_header(lines: Sequence[FileLine], request: Request) -> FileError:
    if given := request.settings.header_line:
        advice = how_to_set("header_line", "N")
        return FileError(f"{request.name}: line {given} holds no column names; {advice}")
    first_index = _first_row(lines, Shape(lines))
    row = lines[first_index if first_index < len(lines) else 0]
    skip_advice = f", and --first-line {row.number} skips the lines above" if first_index else ""
    return FileError(
        f"{request.name}: the table has no header: line {row.number} looks like data "
        f"({quoted(', '.join(row.filled))}); to name the columns, {how_to_set('names', 'A,B')}; "
        f"--header-line 0 calls them column_1, column_2 and so on{skip_advice}"
    )


def refuse_second_table(lines: Sequence[FileLine], header: int, request: Request) -> None:
    """Raises `FileError` if another line of names has rows of its own below it."""
    settings, own = request.settings, lines[header]
    is_named = request.wanted.score(own.cells) > 0
    for at, line in enumerate(lines):
        score = request.wanted.score(line.cells)
        if line.figures or line.cells == own.cells or line.kinds.count(WORD) + score < 2:
            continue
        rows = list(takewhile(lambda row: row.figures, lines[at + 1 : at + 11]))
        rows = [row for row in rows if len(row.cells) == len(line.cells)]
        if at < header:
            # Pairs such as "Height,88" are details of the export, not a table.
            least = 2 if score else 10 if len(line.filled) == 2 else 3
            is_table = not settings.header_line and len(rows) >= least and (score or not is_named)
        else:
            is_new = len(line.cells) != len(own.cells) or score or Shape(rows).words(line) > 1
            follows_rows = any(row.figures for row in lines[header + 1 : at])
            is_apart = follows_rows and (line.follows_gap or score)
            is_table = not settings.last_line and len(rows) > 1 and is_new and is_apart
        if is_table:
            upper, lower = sorted([own.number, line.number])
            raise FileError(
                f"{request.name}: there are two tables, with headers on lines {upper} and {lower}; "
                f"for the first, pass --header-line {upper} --last-line {lower - 1}; "
                f"for the second, {how_to_set('header_line', lower)}"
            )
