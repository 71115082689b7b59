"""Open a workbook, and find the sheet that holds the table."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import islice, zip_longest
from typing import Any, NamedTuple
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from outlier_checks.errors import FileError, did_you_mean
from outlier_checks.files.cells.spelling import spell_value
from outlier_checks.files.layout.head import find_header
from outlier_checks.files.layout.shape import SEARCHED_LINES, FileLine
from outlier_checks.files.problems import quoted
from outlier_checks.files.source import Request, damaged, empty
from outlier_checks.spec.file_settings import how_to_set

SheetRows = dict[int, list[object]]
"""The rows that hold a value, by their number, each up to its last value."""
# A formula with no stored result; one whose result is empty text has the type "str".
_NEVER_CALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


class Start(NamedTuple):
    sheet: str
    lines: list[FileLine]
    header: int | None
    score: int


def with_safe_escapes(data: bytes) -> bytes:
    """openpyxl deletes "x005F_", the escape of an underscore, but leaves it in lower case."""
    with ZipFile(BytesIO(data)) as archive:
        texts = [name for name in archive.namelist() if re.search("sharedStrings|sheets/", name)]
        if not any(b"_x005F_" in archive.read(name) for name in texts):
            return data
        with ZipFile(copy := BytesIO(), "w") as safe:
            for name in archive.namelist():
                part = archive.read(name)
                safe.writestr(name, part.replace(b"_x005F_", b"_x005f_") if name in texts else part)
    return copy.getvalue()


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions, which reading does not need.
            warnings.simplefilter("ignore")
            yield
    except FileError, MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise damaged(name, "Excel", error) from error


def read_sheet(data: bytes, request: Request) -> tuple[Start, SheetRows]:
    """A formula with no stored result is read as its text, so that it is not "missing"."""
    workbook = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True)
    start = _find_start(workbook, request)
    rows = dict(_rows(workbook[start.sheet]))
    with ZipFile(BytesIO(data)) as archive:
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if not any(_NEVER_CALCULATED.search(archive.read(name)) for name in sheets):
            return start, rows
    for number, typed in _rows(openpyxl.load_workbook(BytesIO(data), read_only=True)[start.sheet]):
        rows[number] = [
            getattr(formula, "text", formula) if value is None else value
            for value, formula in zip_longest(rows.get(number, []), typed)
        ]
    return start, dict(sorted(rows.items()))


def _rows(sheet: Any) -> Iterator[tuple[int, list[object]]]:
    # Some programs record a size that is too small.
    sheet.reset_dimensions()
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        row = [unescape(value) if isinstance(value, str) else value for value in values]
        while row and (row[-1] is None or not str(row[-1]).strip()):
            row.pop()
        if row:
            yield number, row


def as_lines(rows: list[tuple[int, list[object]]], width: int) -> list[FileLine]:
    return [
        FileLine(
            number,
            [spell_value(value) or "" for value in row] + [""] * (width - len(row)),
            at > 0 and rows[at - 1][0] < number - 1,
        )
        for at, (number, row) in enumerate(rows)
    ]


def _find_start(workbook: Any, request: Request) -> Start:
    sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    if (name := request.settings.sheet) is not None:
        sheets = [sheet for sheet in workbook.worksheets if sheet.title.lower() == name.lower()]
        if not sheets:
            hint = did_you_mean(name, workbook.sheetnames)
            raise FileError(f"{request.name}: no sheet is named {quoted(name)}{hint}")
    starts = []
    for sheet in sheets:
        first = request.settings.header_line or 0
        head = list(islice((row for row in _rows(sheet) if row[0] >= first), SEARCHED_LINES))
        if lines := as_lines(head, max((len(row) for _, row in head), default=0)):
            starts.append(Start(sheet.title, lines, *find_header(lines, request)))
    if not starts:
        raise empty(request.name)
    best = [start for start in starts if start.score == max(start.score for start in starts)]
    if len(best) > 1:
        names = ", ".join(quoted(start.sheet) for start in best)
        raise FileError(
            f"{request.name}: the table may be on any of the sheets {names}; "
            + how_to_set("sheet", "NAME")
        )
    return best[0]
