"""Join the lines that a quoted line break makes one record."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.errors import FileError
from outlier_checks.files.arrays import matches, where
from outlier_checks.files.delimited.dialect import ESCAPE_ADVICE, Dialect
from outlier_checks.files.layout.shape import FileLine, Shape
from outlier_checks.files.problems import quoted
from outlier_checks.files.records import Records

_ENDS_IN_ESCAPED_NEWLINE = r"(?:^|[^\\])(?:\\\\)*\\\n$"


def join_quoted(
    name: str, dialect: Dialect, shape: Shape, lines: Records, is_last: bool
) -> Records:
    """Leaves out a record that goes on beyond these lines."""
    if b'"' not in lines.data and not dialect.escape:
        return lines
    if b'\\"' in lines.data and not dialect.escape:
        _check_no_escaped_quote(name, dialect, lines)
    closed = matches(lines.texts().view(pa.large_binary()), f"^{dialect.record()}$")
    if dialect.escape:
        closed = pc.and_not(closed, matches(lines.texts(), _ENDS_IN_ESCAPED_NEWLINE))
    opening = where(pc.invert(closed))
    # Strict, so that a stray quote seldom pairs with a later one.
    record = re.compile(dialect.record(strict=True).encode())
    starts_record, after = np.ones(len(lines.bounds), bool), 0
    for line in opening.tolist():
        if line < after:
            continue
        found = record.match(lines.data, lines.bounds[line], lines.bounds[-1])
        if not is_last and (found is None or found.end() == lines.bounds[-1]):
            starts_record[line + 1 :] = False
            break
        place = f"{name}: line {lines.lines[line]}"
        if found is None:
            raise FileError(
                f"{place}: a quote is never closed; it is stray, or the file ends inside it: "
                + quoted(lines[line])
            )
        after = int(lines.bounds.searchsorted(found.end()))
        if _are_rows(lines, range(line, after), dialect, shape):
            raise FileError(
                f"{place}: a quote is not closed until line {lines.lines[after - 1]}, though the "
                f"lines between look like rows; remove it, or quote its cell: {quoted(lines[line])}"
            )
        starts_record[line + 1 : after] = False
    return Records(lines.data, lines.bounds[starts_record], lines.lines[starts_record])


def _check_no_escaped_quote(name: str, dialect: Dialect, lines: Records) -> None:
    """Raise `FileError` for a line that is well formed only if a backslash escapes a quote."""
    texts = lines.texts()
    as_plain, as_escaped = (
        matches(texts, f"^{each.record(strict=True)}$")
        for each in (dialect, replace(dialect, escape="\\"))
    )
    index = pc.index(pc.and_not(as_escaped, as_plain), True).as_py()
    if index >= 0:
        raise FileError(
            f"{name}: line {lines.lines[index]}: a quote follows a backslash in "
            f"{quoted(lines[index])}; {ESCAPE_ADVICE}"
        )


def _are_rows(lines: Records, span: range, dialect: Dialect, shape: Shape) -> bool:
    def is_row(at: int) -> bool:
        cells = dialect.split(lines[at].replace('"', ""))
        if len(cells) != shape.length:
            return False
        if not shape.figures:
            return min(len(span), shape.length) > 2
        return shape.matches(FileLine(0, cells, False)) > len(shape.figures) / 2

    return is_row(span[0]) and sum(map(is_row, span[1:50])) > len(span[1:50]) / 2
