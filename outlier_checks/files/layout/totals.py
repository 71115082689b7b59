"""Distinguish total and subtotal rows from data rows.

A total is the sum of the rows above it, and has a total's label or no label. A row that has such a
label and is not the sum is ambiguous, unless its values show that the label is an ordinary name.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.files.arrays import Array, whole
from outlier_checks.files.cells.ambiguity import AmbiguousError
from outlier_checks.files.cells.numbers import Number, number_styles
from outlier_checks.files.cells.style import Hints, Style
from outlier_checks.files.layout.shape import EMPTY, NUMBER, WORD, FileLine, Shape
from outlier_checks.files.untyped import Parsed

_SUBTOTAL = "sub[- ]?tota+l[se]?|sous-total|zwischensumme|小計|小计"
TOTAL_WORDS = (
    "totals?|totaal|totale|totalt|totaux|sum|summe|summa|suma|somme|zusammen|celkem|razem|ogółem"
    "|(?:ins)?gesamt(?:summe|betrag|ergebnis)?|összesen|yhteensä|i alt|toplam|итого|всего"
    f"|合計|合计|总计|합계|{_SUBTOTAL}"
)
TOTAL_LABEL = re.compile(rf"(?i)(?:^| )(?:{TOTAL_WORDS})\b")
_EXACT_LABEL = re.compile(rf"(?i)(?:grand |overall )?(?:{TOTAL_WORDS}):?")
SUBTOTAL_LABEL = re.compile(f"(?i){_SUBTOTAL}")
_MAX_NESTED_SUBTOTALS = 50
_MIN_UNLABELLED_ADDENDS = 4
_LABELLED_RELATIVE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Candidate:
    """A row that may be a total."""

    line: FileLine
    label: str
    """Empty if the row has no label."""


def get_candidate(line: FileLine, shape: Shape) -> Candidate | None:
    if not any(kind == line.kind(index) == NUMBER for index, kind in shape.figures.items()):
        return None
    if TOTAL_LABEL.search(line.filled[0]):
        return Candidate(line, line.filled[0])
    if line.kind(0) == EMPTY and 0 in shape.always_filled and WORD not in line.kinds:
        return Candidate(line, "")
    return None


class TotalClassifier:
    """Compares each candidate with the sums of the other rows' numeric columns."""

    def __init__(self, candidates: Sequence[Candidate], styles: dict[int, Style]) -> None:
        self._candidates, self._styles = candidates, styles
        self._label_counts = Counter(candidate.label for candidate in candidates)
        self._line_numbers = np.array([candidate.line.number for candidate in candidates])
        # Segment i is the rows between candidates i - 1 and i.
        self._segment_sums = np.zeros((len(candidates) + 1, len(styles)))
        self._segment_counts = np.zeros_like(self._segment_sums)
        self._max_magnitudes = np.zeros(len(styles))

    def add_rows(self, parsed: Parsed) -> None:
        is_other = ~np.isin(parsed.lines, self._line_numbers)
        segments = self._line_numbers.searchsorted(parsed.lines[is_other])
        size = len(self._segment_sums)
        for column, (index, style) in enumerate(self._styles.items()):
            values = np.nan_to_num(_parse_floats(whole(parsed.cells[index]), style)[is_other])
            self._segment_sums[:, column] += np.bincount(segments, values, size)
            self._segment_counts[:, column] += np.bincount(segments, values != 0, size)
            self._max_magnitudes[column] = abs(values).max(initial=self._max_magnitudes[column])

    def classify(self, edge_lines: set[int]) -> tuple[list[FileLine], list[FileLine]]:
        """Return the totals and the ambiguous rows. `edge_lines` are the first and last row."""
        values = np.column_stack(
            [
                _parse_floats(pa.array(_get_cells(self._get_lines(), index), pa.string()), style)
                for index, style in self._styles.items()
            ]
        )
        are_sums = self._find_sums(values)
        data_labels = {
            candidate.label
            for candidate, is_sum in zip(self._candidates, are_sums, strict=True)
            if not is_sum and self._is_category(candidate)
        }
        totals, ambiguous = [], []
        for candidate, row, is_sum in zip(self._candidates, values, are_sums, strict=True):
            if candidate.label in data_labels:
                continue
            if is_sum:
                totals.append(candidate.line)
            elif self._is_ambiguous(candidate, row, candidate.line.number in edge_lines):
                ambiguous.append(candidate.line)
        return totals, ambiguous

    def _get_lines(self) -> list[FileLine]:
        return [candidate.line for candidate in self._candidates]

    def _is_category(self, candidate: Candidate) -> bool:
        """Return True for a label that recurs, as "Total" does beside "Male" and "Female"."""
        is_repeated = self._label_counts[candidate.label] > 1
        return is_repeated and not SUBTOTAL_LABEL.search(candidate.label)

    def _find_sums(self, values: Floats) -> list[bool]:
        """Return whether each candidate is the sum since the first row or an earlier total."""
        # Each holds the sums and the addend counts of the data rows up to some line.
        segments = np.stack([self._segment_sums, self._segment_counts], axis=1)
        running = np.zeros_like(segments[0])
        starts, are_sums = [running], []
        for index, (candidate, row) in enumerate(zip(self._candidates, values, strict=True)):
            running = running + segments[index]
            ranges = running - np.array([starts[0], *starts[-_MAX_NESTED_SUBTOTALS:]])
            if index == 0 and not running.any():
                ranges = segments.sum(axis=0, keepdims=True)
            are_sums.append(self._is_sum(candidate, row, ranges, follows_total=len(starts) > 1))
            if are_sums[-1]:
                starts.append(running)
            else:
                addends = np.nan_to_num(row)
                running = running + np.array([addends, addends != 0])
        return are_sums

    def _is_sum(
        self, candidate: Candidate, row: Floats, ranges: Floats, *, follows_total: bool
    ) -> bool:
        sums, counts = ranges[:, 0], ranges[:, 1]
        if not candidate.label:
            min_addends, relative_tolerance = _MIN_UNLABELLED_ADDENDS, 1e-9
        else:
            may_have_one_row = follows_total or SUBTOTAL_LABEL.search(candidate.label)
            min_addends = 1 if may_have_one_row else 2
            relative_tolerance = _LABELLED_RELATIVE_TOLERANCE
        steps = [
            _get_rounding_step(_get_cells([candidate.line], index)[0]) for index in self._styles
        ]
        tolerance = np.maximum(relative_tolerance * abs(sums), np.sqrt(counts) / 2 * steps)
        match_count = ((abs(sums - row) <= tolerance) & (counts >= min_addends)).sum(axis=1).max()
        # A row of totals may also hold a mean or two.
        if self._is_category(candidate):
            min_matches = float(np.count_nonzero(np.nan_to_num(row)))
        elif _EXACT_LABEL.fullmatch(candidate.label):
            min_matches = 1
        else:
            min_matches = np.count_nonzero(~np.isnan(row)) / 2
        return bool(match_count >= max(min_matches, 1))

    def _is_ambiguous(self, candidate: Candidate, row: Floats, is_edge: bool) -> bool:
        if not candidate.label:
            return False
        if SUBTOTAL_LABEL.search(candidate.label):
            return True
        if is_edge and _EXACT_LABEL.fullmatch(candidate.label):
            return True
        has_addends = self._segment_counts.sum(axis=0) > 1
        exceeding_count = np.count_nonzero(has_addends & (abs(row) > self._max_magnitudes))
        return bool(exceeding_count >= max(np.count_nonzero(~np.isnan(row)) / 2, 1))


def classify_candidates(
    candidates: Sequence[Candidate],
    sample: Sequence[FileLine],
    shape: Shape,
    hints: Hints,
    read_columns: Callable[[list[int]], Iterable[Parsed]],
    edge_lines: set[int],
) -> tuple[list[FileLine], list[FileLine]]:
    """Return the totals and the ambiguous rows. This reads the numeric columns of every row."""
    lines = [*sample, *(candidate.line for candidate in candidates)]
    styles = {
        index: _infer_number_style(_get_cells(lines, index), hints)
        for index, kind in shape.figures.items()
        if kind == NUMBER
    }
    classifier = TotalClassifier(candidates, styles)
    for parsed in read_columns(list(styles)):
        classifier.add_rows(parsed)
    return classifier.classify(edge_lines)


def _get_cells(lines: Sequence[FileLine], index: int) -> list[str]:
    return [line.cells[index].strip() if line.kind(index) == NUMBER else "" for line in lines]


def _infer_number_style(cells: list[str], hints: Hints) -> Style:
    cells = list(filter(None, cells))
    try:
        style = number_styles(cells, "float", hints, Number())[0]
    except AmbiguousError as error:
        # If the column is ambiguous and the schema reads it, reading it reports that.
        error.vote.add_cells(pa.array(cells))
        return error.vote.candidates[error.vote.decide_from_column() or "."]
    return replace(style, undecided_marks="")


def _parse_floats(texts: Array, style: Style) -> Floats:
    """Return NaN for each cell that is not a finite number."""
    values: Floats = style.read(pc.utf8_trim_whitespace(texts)).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _get_rounding_step(cell: str) -> float:
    fraction = re.search(r"[.,](\d+)\D*$", cell)
    return 10.0 ** -len(fraction[1]) if fraction else 0.0
