"""Tell a decimal mark from a thousands separator."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from outlier_checks.files.cells.ambiguity import MIN_DECIDING_CELLS, MIN_SAMPLE_FRACTION
from outlier_checks.files.cells.style import MISSING, Hints

OTHER_MARK = {".": ",", ",": "."}
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
"""Thousands separators that are never decimal marks."""
MINUS = "\N{MINUS SIGN}"


def _number_pattern(decimal: str) -> str:
    grouped = [f"[1-9][0-9]{{0,2}}(?:[{by}][0-9]{{3}})+" for by in (OTHER_MARK[decimal], SPACERS)]
    indian = ["[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if decimal == "." else []
    whole = "|".join(["[0-9]+", *grouped, *indian])
    digits = f"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"^[-+{MINUS}]?(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


NUMBER = {decimal: re.compile(_number_pattern(decimal)) for decimal in OTHER_MARK}
ANY_NUMBER = re.compile("|".join(number.pattern for number in NUMBER.values()))
_SIGN = r"[A-Z]{0,2}[$¢-¥\u20a0-\u20c0]|%|EUR|USD|GBP|CHF|kr\.?|zł|Kč"
_SPACED_SIGN = re.compile(rf"\s?(?:{_SIGN})\s?")
_SIGNED = re.compile(rf"[-+(]?((?:{_SIGN})\s?)?[^%]*?[0-9](\s?(?:{_SIGN}))?\)?")
"""A number, with any currency or percent sign on either side."""


def usual_sign(cells: list[str]) -> tuple[str, str]:
    """What most of these numbers have before and after their digits."""
    if not re.search(r"[^-0-9.,]", "".join(cells)):
        return "", ""
    signs = Counter(
        (found[1] or "", found[2] or "") for found in map(_SIGNED.fullmatch, cells) if found
    )
    return max(signs, key=signs.__getitem__, default=("", ""))


def without_sign(cell: str) -> str:
    return _SPACED_SIGN.sub("", cell, count=1)


def find_decimal_marks(rows: Iterable[Sequence[str]]) -> frozenset[str]:
    """Return the decimal mark of each column in which many cells are valid with only that mark."""
    marks = set()
    for column in zip_longest(*rows, fillvalue=""):
        cells = [without_sign(cell.strip()) for cell in column if cell.strip() not in MISSING]
        for mark, number in NUMBER.items():
            if not all(map(number.match, cells)):
                continue
            deciding_count = sum(not NUMBER[OTHER_MARK[mark]].match(cell) for cell in cells)
            if deciding_count >= max(MIN_DECIDING_CELLS, MIN_SAMPLE_FRACTION * len(cells)):
                marks.add(mark)
    return frozenset(marks)


def get_usual_mark(hints: Hints) -> str | None:
    """Return the mark that is a decimal mark in this file even in 1.234 or 1,234, if any."""
    if len(hints.decimals_seen) == 1:
        return min(hints.decimals_seen)
    return None if hints.decimals_seen or hints.delimiter == ";" else "."


def find_ambiguous_mark(cells: list[str], hints: Hints) -> str:
    """Return the mark of cells such as 1,234, or "". Of two, the one that is not usual."""
    ambiguous_text = "".join(
        cell for cell in cells if all(number.match(cell) for number in NUMBER.values())
    )
    marks = [mark for mark in OTHER_MARK if mark in ambiguous_text]
    return min(marks, key=lambda mark: mark == get_usual_mark(hints), default="")


def get_default_mark(ambiguous_mark: str, hints: Hints) -> str | None:
    """Return the decimal mark that the rest of the file implies for cells such as 1,234."""
    if not ambiguous_mark:
        return None
    if ambiguous_mark == get_usual_mark(hints):
        return ambiguous_mark
    # A thousands separator needs both the other columns and the delimiter to imply it.
    decimal = OTHER_MARK[ambiguous_mark]
    delimiter_agrees = (hints.delimiter == ";") == (decimal == ",")
    return decimal if hints.decimals_seen == {decimal} and delimiter_agrees else None
