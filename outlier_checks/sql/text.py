"""SQL templates that normalize text as `spec.normalization` does. {0} is the operand."""

from __future__ import annotations

import unicodedata
from functools import cache
from itertools import groupby

from outlier_checks.spec.normalization import WHITESPACE

_END_OF_DECOMPOSITIONS = 0x30000
_NOT_NFC = (
    "outlier-checks: {dialect} cannot normalize text to NFC, and a cell has a combining "
    "character; store the text in NFC or use outlier-checks validate. The cell: "
)


@cache
def get_normalization_template(dialect: str) -> str:
    """SQLite and Spark have no NFC function, so their query fails on text that may need one."""
    if dialect == "duckdb":
        whitespace = " || ".join(f"chr({ord(space)})" for space in WHITESPACE)
        return f"nfc_normalize(trim({{0}}, {whitespace}))"
    if dialect == "postgres":
        whitespace = "".join(f"\\{ord(space):04X}" for space in WHITESPACE)
        return f"normalize(btrim({{0}} COLLATE \"C\", U&'{whitespace}'), NFC)"
    message = _NOT_NFC.format(dialect=dialect)
    whitespace = _escape(WHITESPACE)
    unstable = _escape(_build_unstable_class())
    if dialect == "spark":
        return (
            f"CASE WHEN {{0}} RLIKE '{unstable}' THEN raise_error('{message}' || {{0}}) "
            f"ELSE btrim({{0}} COLLATE UTF8_BINARY, '{whitespace}') END"
        )
    # SQLite reads Unicode escapes only in JSON, and raises a custom message only for a JSON path.
    return (
        f"CASE WHEN {{0}} GLOB json_extract('\"*{unstable}*\"', '$') "
        f"THEN json_extract('0', '{message}' || {{0}}) "
        f"ELSE trim({{0}}, json_extract('\"{whitespace}\"', '$')) END"
    )


def _build_unstable_class() -> str:
    """A character class of what NFC replaces, or composes with the preceding character."""
    code_points = set()
    for code_point in range(_END_OF_DECOMPOSITIONS):
        character = chr(code_point)
        if unicodedata.is_normalized("NFD", character) or character.isspace():
            continue
        if unicodedata.is_normalized("NFC", character):
            code_points.add(ord(unicodedata.normalize("NFD", character)[-1]))
        else:
            code_points.add(code_point)
    ranges = []
    for _, run in groupby(enumerate(sorted(code_points)), lambda pair: pair[1] - pair[0]):
        first, *others = (chr(code_point) for _, code_point in run)
        ranges.append(f"{first}-{others[-1]}" if others else first)
    return f"[{''.join(ranges)}]"


def _escape(text: str) -> str:
    """With the UTF-16 escapes that JSON and Spark share."""
    units = text.encode("utf-16-be").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)
