"""Work out a delimited file's separator and header from its first lines."""

from __future__ import annotations

import csv
import re
from contextlib import suppress
from dataclasses import dataclass

from outlier_checks.files.delimited.dialect import NO_DELIMITER, Dialect
from outlier_checks.files.layout.head import find_header, has_no_header
from outlier_checks.files.layout.shape import (
    FIGURES,
    SEARCHED_LINES,
    FileLine,
    Shape,
    kind_of_cell,
    lines_of,
    named_width,
)
from outlier_checks.files.records import Records
from outlier_checks.files.source import Request

_USUAL = ["\t", ";", "|", ","]
_UNUSUAL = ["spaces", " ", ":", "^", "~", "\x01", "\x1f"]
"""Taken only if the schema's names bear them out, or for "spaces", a column of figures."""
_SEP_LINE = re.compile(r'(?i)"?sep=([ -!#-~\t])"?[,;\s]*$')
_SAMPLE_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class Sniffed:
    """The first lines, read with one delimiter."""

    delimiter: str
    lines: list[FileLine]
    header: int | None
    score: int
    """How many of the schema's columns the header names."""

    @property
    def names(self) -> list[str]:
        """Without a header, a row stands in for it."""
        return self.lines[len(self.lines) // 2 if self.header is None else self.header].cells

    @property
    def body(self) -> list[FileLine]:
        return self.lines[0 if self.header is None else self.header + 1 :]

    def fits(self) -> bool:
        """Whether the delimiter makes a table: several columns, and rows as wide as the header."""
        least, most = named_width(self.names) - self.names[0].startswith("#"), len(self.names) + 1
        even = sum(named_width(r.cells) <= most and len(r.cells) >= least for r in self.body)
        return len(self.body[-1].cells if self.body else self.names) + len(self.names) > 2 and (
            even >= len(self.body) / 2
        )

    def is_plausible(self) -> bool:
        if self.delimiter in _UNUSUAL:
            # Sentences split at spaces too, so without a header most columns must be figures.
            least = len(self.names) / 2 if self.header is None else 0
            has_figures = self.delimiter == "spaces" and len(Shape(self.body).figures) > least
            return len(self.names) > 1 and self.fits() and (self.score > 0 or has_figures)
        return len(self.names) > 1 or self.fits() or self.delimiter == NO_DELIMITER

    def rank(self) -> tuple[object, ...]:
        # A header with several names is one even if the rows below it are ragged.
        is_table = self.fits() or (self.header == 0 and len(self.lines[0].filled) > 2)
        is_table &= self.delimiter != NO_DELIMITER
        cells = [c for row in [self.names, *(r.cells for r in self.body[:10])] for c in row[:50]]
        untidy = [cell for cell in cells if any(mark in cell for mark in _USUAL)]
        untidiness = sum(kind_of_cell(cell) not in FIGURES for cell in untidy) / len(cells)
        return self.score, is_table, self.delimiter not in _UNUSUAL, -untidiness


def sniff(records: Records, request: Request) -> tuple[Dialect, Sniffed]:
    settings, announced = request.settings, len(records) and _SEP_LINE.match(records[0])
    given_line = settings.first_line if has_no_header(settings) else settings.header_line
    first = given_line - 1 if given_line else int(bool(announced))
    sample = _sample(records, first)
    text = "".join(sample)
    if given := settings.delimiter or (announced and announced[1]):
        delimiters = [given]
    elif _is_one_column(sample):
        delimiters = [NO_DELIMITER]
    else:
        marks = [*_USUAL, *_UNUSUAL]
        delimiters = [*(m for m in marks if m.replace("spaces", " ") in text), NO_DELIMITER]
    tried: list[Sniffed] = []
    for delimiter in delimiters:
        is_found = any(each.delimiter in _USUAL and each.score and each.fits() for each in tried)
        if delimiter in _USUAL or not is_found:
            tried.append(_read(sample, first, delimiter, request))
    plausible = [each for each in tried if each.lines and each.is_plausible()]
    best = max(plausible, key=Sniffed.rank, default=tried[-1])
    if best.delimiter == "spaces":
        return Dialect(" ", aligned=True, escape=settings.escape), best
    padded = best.delimiter != " " and re.search(f'{re.escape(best.delimiter)} +"', text)
    return Dialect(best.delimiter, bool(padded), escape=settings.escape), best


def _is_one_column(sample: list[str]) -> bool:
    """One name above numbers such as 1,5, whose commas are decimal."""
    number = re.compile(r"\s*(?:[-+]?\d[\d.]*(?:,\d+)?)?\s*")
    return all(map(number.fullmatch, sample[1:])) and not re.search("[\t;|,]", "".join(sample[:1]))


def _sample(records: Records, first: int) -> list[str]:
    sample, size = [], 0
    for line in range(first, min(first + SEARCHED_LINES, len(records))):
        sample.append(records[line])
        size += len(sample[-1])
        if size > _SAMPLE_CHARACTERS and len(sample) >= 30:
            break
    return sample


def _read(sample: list[str], first: int, delimiter: str, request: Request) -> Sniffed:
    is_aligned = delimiter == "spaces"
    reader = csv.reader(
        map(str.strip, sample) if is_aligned else sample,
        delimiter=" " if is_aligned else delimiter,
        escapechar=request.settings.escape,
        skipinitialspace=delimiter != " ",
    )
    rows, line = [], first + 1
    with suppress(csv.Error):  # A cell too long for the csv module just ends the sample.
        for row in reader:
            rows.append((line, row))
            line = first + reader.line_num + 1
    lines = lines_of(rows)
    return Sniffed(delimiter, lines, *find_header(lines, request))
