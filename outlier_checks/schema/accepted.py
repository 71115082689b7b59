"""A reviewed findings file, and how findings are matched with its lines."""

from __future__ import annotations

import copy
import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal, InvalidOperation
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.errors import FileError, count_of
from outlier_checks.files import Table, read_table
from outlier_checks.judging.display import as_list
from outlier_checks.judging.labels import label_text
from outlier_checks.needs import ColumnNeed
from outlier_checks.spec.file_settings import FileSettings
from outlier_checks.storage import Location, is_remote

_REQUIRED_COLUMNS = ("rule", "key", "value")
_COLUMNS = (*_REQUIRED_COLUMNS, "id", "row")
_MAX_LISTED = 10
_DIGITS = 12
"""A derived value may differ in its last digits from one machine to the next."""
_ID_PREFIX = "y"
_INEXACT_ID_PREFIX = "x"
"""Of the ids from releases that rounded a key to `_DIGITS` digits and did not escape its parts."""
_NO_LINE = -1
_LINES_EXHAUSTED = -2
"""For a finding without a key, whose matching lines have all accepted other findings."""
_LIKE_A_DATE = re.compile(
    r"[0-9][-0-9/.:+T ]*|[0-9 -]*(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*[0-9 -]+",
    re.I,
)
FORMULA = re.compile(r"(?=[=+\-@\t\r'])(?!-?[0-9.]+(e[-+]?[0-9]+)?\Z|-inf\Z)")
"""Where text needs a ' before it, so that a spreadsheet does not run it."""


def cell_text(value: Any) -> str:
    """A value as a findings file holds it, however the table was read."""
    if isinstance(value, tuple):
        return " | ".join(map(cell_text, value))
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | Decimal) and not float(value).is_integer():
        return f"{float(value):.{_DIGITS}g}"
    return unicodedata.normalize("NFC", label_text(value).strip())


def format_key(key: Any) -> str:
    """Like `cell_text`, but with every digit, and with a "|" inside a part escaped."""
    if isinstance(key, tuple):
        return " | ".join(format_key(part).replace("|", "\\|") for part in key)
    if not isinstance(key, float | Decimal) or pd.isna(key):
        return cell_text(key)
    text = label_text(key)
    if isinstance(key, Decimal) and Decimal(text) != key:
        return f"{key:f}".rstrip("0")  # It has more digits than a float.
    return text


def finding_id(rule: str, key: str, value: str) -> str:
    """Text that no spreadsheet alters, as it does 007, long numbers and dates."""
    content = repr((rule, key, value)).encode(errors="backslashreplace")
    return _ID_PREFIX + hashlib.sha256(content).hexdigest()[:16]


class _Entry(NamedTuple):
    """What a line accepts. Several lines may have the same entry."""

    rule: str
    key: str
    value: str
    id: str

    @property
    def is_ambiguous(self) -> bool:
        """True if several findings may match: it has no key, or a spreadsheet altered it."""
        if not self.key:
            return True
        return bool(self.id) and self.id[1:] != finding_id(self.rule, self.key, self.value)[1:]


class _Line(NamedTuple):
    entry: _Entry
    row: str
    label: str
    """Such as "line 7", for messages."""


class Accepted:
    """A line accepts one finding of a table, with the same rule, key and value."""

    def __init__(self, path: Location, lines: Sequence[_Line]) -> None:
        self.name, self._lines = str(path), lines
        self.location = self.name if is_remote(path) else os.path.realpath(path)
        self._indices: dict[tuple[_Entry, str | None], list[int]] = {}
        """The lines of each entry: under each line's row, and all of them under None."""
        for index, (entry, row, _) in enumerate(lines):
            self._indices.setdefault((entry, row), []).append(index)
            self._indices.setdefault((entry, None), []).append(index)
        entries = dict.fromkeys(line.entry for line in lines)
        self._by_id: dict[str, list[_Entry]] = {}
        """Keyed by the id without its prefix."""
        self._by_content: dict[tuple[str, str, Decimal | str], list[_Entry]] = {}
        for entry in entries:
            self._by_id.setdefault(entry.id[1:], []).append(entry)
            content = entry.rule, entry.key, _plain(entry.value)
            self._by_content.setdefault(content, []).append(entry)
        self._ambiguous = {entry for entry in entries if entry.is_ambiguous}
        self._pinned: dict[tuple[str, int], int] | None = None
        """After `pin`: the line that accepts each rule and row."""

    @classmethod
    def load(cls, path: Location) -> Accepted:
        table = _read_findings(path)
        if table.problems:
            raise FileError(*(f"{path}: {problem}" for problem in table.problems))
        frame = table.frame
        if absent := [name for name in _REQUIRED_COLUMNS if list(frame.columns).count(name) != 1]:
            raise FileError(
                f'{path}: a findings file has one column named "{absent[0]}"; write one with '
                "--report findings.csv, and delete the lines that you do not accept"
            )
        rows = np.arange(len(frame))
        numbers = table.lines(rows)
        labels = [f"row {n}" for n in rows] if numbers is None else [f"line {n}" for n in numbers]
        columns = (
            [_unguarded(cell_text(cell)) for cell in frame.get(name, [None] * len(frame))]
            for name in _COLUMNS
        )
        lines = [
            _Line(_Entry(rule, key, value, identifier), row, label)
            for label, rule, key, value, identifier, row in zip(labels, *columns, strict=False)
        ]
        return cls(path, lines)

    @property
    def needs_pinning(self) -> bool:
        return bool(self._ambiguous)

    def pin(self, candidates: pd.DataFrame) -> Accepted:
        pinned = copy.copy(self)
        pinned._pinned = {}
        for rule, found in candidates.groupby("rule"):
            for row, index in zip(found["row"], self.match(str(rule), found), strict=True):
                if index >= 0:
                    pinned._pinned[cell_text(rule), row] = index
        return pinned

    def match(self, rule: str, found: pd.DataFrame) -> Ints:
        rule = cell_text(rule)
        rows, keys, values = (as_list(found[name].array) for name in ("row", "key", "value"))
        entries = [
            self._find_entries(rule, *finding) for finding in zip(rows, keys, values, strict=True)
        ]
        if self._pinned is None:
            indices = self._assign_lines(rows, entries)
        else:
            indices = [self._pinned.get((rule, row), _NO_LINE) for row in rows]
        for position, key in enumerate(keys):
            if indices[position] == _NO_LINE and key is None and any(entries[position]):
                indices[position] = _LINES_EXHAUSTED
        return np.array(indices, np.int64)

    def _find_entries(self, rule: str, row: int, key: Any, value: Any) -> list[list[_Entry]]:
        """Return the entries that match a finding by their id, and those that do by content."""
        key_text, value_text = format_key(key), cell_text(value)
        by_id = self._find_by_id(rule, key_text, value_text)
        # An inexact key may stand for several findings, so the line's row must agree as well.
        if (inexact_key := cell_text(key)) != key_text:
            for entry in self._find_by_id(rule, inexact_key, value_text):
                if entry.id.startswith(_INEXACT_ID_PREFIX) and (entry, str(row)) in self._indices:
                    by_id.append(entry)
        return [by_id, self._by_content.get((rule, key_text, _plain(value_text)), [])]

    def _find_by_id(self, rule: str, key: str, value: str) -> list[_Entry]:
        return [
            entry
            for entry in self._by_id.get(finding_id(rule, key, value)[1:], ())
            if _may_be_saved_as(rule, entry.rule)
            and _may_be_saved_as(key, entry.key)
            and _may_be_saved_as(value, entry.value)
        ]

    def _assign_lines(self, rows: list[int], entries: list[list[list[_Entry]]]) -> list[int]:
        """Prefer a match by id, then a line that names the finding's row, then the first row."""
        indices = [_NO_LINE] * len(rows)
        used: set[int] = set()
        remaining: dict[tuple[_Entry, str | None], Iterator[int]] = {}
        positions = np.argsort(rows).tolist()
        for preference, needs_same_row, position in product((0, 1), (True, False), positions):
            for entry in entries[position][preference]:
                if indices[position] != _NO_LINE:
                    break
                if entry not in self._ambiguous:
                    indices[position] = self._indices[entry, None][0]
                    continue
                group = entry, str(rows[position]) if needs_same_row else None
                lines = remaining.setdefault(group, iter(self._indices.get(group, ())))
                indices[position] = next((index for index in lines if index not in used), _NO_LINE)
                used.add(indices[position])
        return indices

    def unmatched(self, matched: Collection[int]) -> list[str]:
        notes = []
        if _LINES_EXHAUSTED in matched:
            notes.append(
                f"the schema has no key, so a line of {self.name} accepts only one finding, and "
                "more rows have its value; add a line for each from a new findings file, or list "
                "the value under the rule's ignore"
            )
        # A repeated line with a key is redundant, not unmatched.
        used_entries = {self._lines[index].entry for index in matched if index >= 0}
        unused = [
            line.label
            for index, line in enumerate(self._lines)
            if index not in matched and not (line.entry.key and line.entry in used_entries)
        ]
        if unused:
            listed = ", ".join(unused[:_MAX_LISTED])
            if len(unused) > _MAX_LISTED:
                listed += ", ..."
            notes.append(
                f"{self.name} accepts {count_of(len(unused), 'finding')} that this table does not "
                f"have: {listed}"
            )
        return notes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Accepted) and self._lines == other._lines

    def __deepcopy__(self, memo: object) -> Accepted:
        return self


def _read_findings(path: Location) -> Table:
    needs = [ColumnNeed(name, required=name in _REQUIRED_COLUMNS, dtype="str") for name in _COLUMNS]
    settings = FileSettings.model_construct(total_rows="data")
    try:
        return read_table(os.fspath(path), needs, settings, only_needed=True)
    except FileError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
    # A spreadsheet saves CSV in its system's code page, and `encoding` is for the data. The wrong
    # one is harmless here: a line with garbled text is matched by its id, or accepts nothing.
    settings = settings.model_copy(update={"encoding": "cp1252"})
    return read_table(os.fspath(path), needs, settings, only_needed=True)


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text[1:]) else text


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 400 else None


def _plain(value: str) -> Decimal | str:
    """So that a value typed as 1263.0 is 1263."""
    return value if (number := _number(value)) is None else number


def _may_be_saved_as(written: str, seen: str) -> bool:
    """Whether a spreadsheet, rather than a reviewer, may have turned the one into the other."""
    if written.casefold() == seen.casefold():
        return True
    if (number := _number(written)) is None:
        # It rewrites whatever looks like a date or a time, and may spoil accents.
        return bool(seen) and (not written.isascii() or bool(_LIKE_A_DATE.fullmatch(written)))
    readings = (seen.replace(",", mark) for mark in (".", ""))
    return any(
        abs(shown - number) <= Decimal(1).scaleb(int(shown.as_tuple().exponent)) / 2
        or abs(shown - number) <= abs(number).scaleb(-14)
        for reading in readings
        if (shown := _number(reading)) is not None
    )
