"""How a delimited file marks its cells."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow.compute as pc

from outlier_checks.files.arrays import Array, holds_any
from outlier_checks.spec.file_settings import how_to_set

DELIMITERS = {".tsv": "\t", ".tab": "\t", ".psv": "|"}
NO_DELIMITER = "\x1e"
"""Stands in for the delimiter of a one-column file, where a comma is part of the cell."""
ESCAPE_ADVICE = "if a backslash escapes the next character, " + how_to_set("escape", "'\\'")
_QUOTED = '"[^"]*(?:""[^"]*)*"'
_ESCAPED = r"\\[\s\S]"
_QUOTED_WITH_ESCAPES = rf'"(?:[^"\\]|""|{_ESCAPED})*"'


@dataclass(frozen=True)
class Dialect:
    """Its patterns serve both Python and Arrow, and agree with Arrow's CSV parser."""

    delimiter: str
    padded: bool = False
    """Whether spaces may come between a delimiter and an opening quote."""
    aligned: bool = False
    """Whether a run of spaces is one delimiter."""
    escape: str | None = None
    """A backslash, if it makes the next character literal."""

    @property
    def mark(self) -> str:
        """The delimiter, escaped for a pattern."""
        return f"\\x{ord(self.delimiter):02x}"

    def cell(self, *, strict: bool = False) -> str:
        """A quote counts only at a cell's start. Unless strict, text may follow its partner."""
        pad = " " if self.padded or self.aligned else ""
        bare = f'[^"{pad}{self.mark}\\r\\n][^{self.mark}\\r\\n]*'
        after = " *" if strict else f'(?:[^"{self.mark}\\r\\n][^{self.mark}\\r\\n]*)?'
        quoted = _QUOTED
        if self.escape:
            quoted = _QUOTED_WITH_ESCAPES
            rest = rf"(?:[^{self.mark}\r\n\\]|{_ESCAPED})*"
            bare = rf'(?:[^"{pad}{self.mark}\r\n\\]|{_ESCAPED}){rest}'
        if self.aligned:
            return f" *(?:{quoted}{'' if strict else after}|{bare})"
        return f"{pad and ' *'}(?:{quoted}{after}|{bare})?"

    def record(self, *, strict: bool = False) -> str:
        cell = self.cell(strict=strict)
        cells = f"{cell}(?:{self.mark}{cell})*"
        return (f"(?:{cells})? *" if self.aligned else cells) + "(?:\\r\\n|\\r|\\n|$)"

    @cached_property
    def _cells(self) -> re.Pattern[str]:
        return re.compile(f"({self.cell()}){self.mark}")

    def split(self, record: str) -> list[str]:
        """The cells as they were typed, quotes and all."""
        record = record.rstrip("\r\n")
        if '"' not in record and not self.aligned and not self.escape:
            return record.split(self.delimiter)
        return self._cells.findall(record + self.delimiter)

    def end_of(self, record: str) -> str:
        """What follows the last cell."""
        return record[len(record.rstrip("\r\n " if self.aligned else "\r\n")) :]

    def texts(self, record: str) -> list[str]:
        cells = (
            cell.lstrip(" ") if self.padded or self.aligned else cell for cell in self.split(record)
        )
        if self.escape:
            return [self._unescape(cell) for cell in cells]
        if '"' not in record:
            return list(cells)
        return [
            re.sub(f"^{_QUOTED}", lambda found: found[0][1:-1].replace('""', '"'), cell)
            for cell in cells
        ]

    def _unescape(self, cell: str) -> str:
        rows = csv.reader([cell or '""'], delimiter=self.delimiter, escapechar=self.escape)
        return next(rows)[0]

    def tightened(self, records: Array) -> Array:
        """The records without the spaces that pad their cells, as Arrow's parser needs them."""
        if self.escape:
            # Databases that escape with backslashes write a null as \N.
            records = pc.replace_substring_regex(records, rf"\\N\b|({_ESCAPED})", r"\1")
        if not (self.padded or self.aligned):
            return records
        if self.aligned:
            records = pc.replace_substring_regex(records, " +([\\r\\n]*)$", "\\1")
        cell = f" *({self.cell()}(?:{self.mark}|[\\r\\n]+|$))"
        return pc.replace_substring_regex(records, cell, "\\1")

    def quote(self, texts: Array) -> Array:
        """Texts as cells, in quotes where they need them."""
        texts = texts.fill_null("")
        if self.aligned:
            quoted = replace(self, aligned=False).quote(texts)
            return pc.if_else(pc.equal(texts, ""), '""', quoted)
        if self.escape:
            texts = pc.replace_substring(texts, self.escape, self.escape * 2)
        if not holds_any(texts, f'"{self.delimiter}\r\n'):
            return texts
        needed = pc.match_substring_regex(texts, f'["{self.mark}\\r\\n]')
        escaped = pc.replace_substring(texts, '"', '""')
        return pc.if_else(needed, pc.binary_join_element_wise('"', escaped, '"', ""), texts)
