"""Give each column of text one style, a block at a time.

A column's first cells suggest a style, and the whole column is read in it. The first cells that do
not fit join the evidence, and if that suggests another style, the column is read again. So a clean
file is parsed once, and the outcome does not depend on where the blocks end. If the evidence leaves
a decimal mark or a date order open, all the column's cells vote on it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.files.arrays import Array, Positions, where, whole
from outlier_checks.files.cells.ambiguity import AmbiguousError, SettingVote
from outlier_checks.files.cells.dtypes import has_no_null
from outlier_checks.files.cells.infer import Reading
from outlier_checks.files.cells.style import Style, Text
from outlier_checks.files.store import Store, Stored, map_ahead

_SAMPLED_CELLS = 200
_WITNESSES = 50
Parse = Callable[[int, Mapping[int, bool]], dict[int, Array]]
"""A block's cells as text, by column. Those of a column marked True may come as floats."""


@dataclass
class TypedColumn:
    reading: Reading
    style: Style = field(default_factory=Text)
    evidence: dict[int, str] = field(default_factory=dict)
    """Cells, by their row."""
    vote: SettingVote | None = None
    """On a setting that the evidence leaves open. It stays set if the column does too."""
    values: list[Stored] = field(default_factory=list)
    bad: dict[int, tuple[Stored, Stored]] = field(default_factory=dict)
    """The positions and texts of the bad cells, for each block that has some."""
    bytes: int = 0
    _inferred_from: int | None = None
    """The size of the evidence when `style` was last inferred."""

    def judged(self, block: int) -> Array:
        """A bad cell whose row is dropped is not null, which would change the column's dtype."""
        values, need = self.values[block](), self.reading.need
        if block not in self.bad or not (need and need.drops_invalid and has_no_null(values.type)):
            return values
        is_bad = np.isin(np.arange(len(values)), self.bad[block][0]())
        is_integer = pa.types.is_integer(values.type)
        unlikely = np.iinfo(values.type.to_pandas_dtype()).max if is_integer else False
        return pc.if_else(is_bad, pa.scalar(unlikely, values.type), values)

    def update_style(self) -> bool:
        """Infer the style from the evidence. Return True if the column must be read with it."""
        if self.vote is not None or self._inferred_from == len(self.evidence):
            return False
        try:
            style = self.reading.infer(list(self.evidence.values()))
        except AmbiguousError as error:
            self.vote = error.vote
            return False
        is_new = self._inferred_from is None or style != self.style
        self.style, self._inferred_from = style, len(self.evidence)
        return is_new

    def apply_vote(self, vote: SettingVote) -> bool:
        """Return True if the column must be read. An undecided column is read as text."""
        if (value := vote.decide_from_column()) is None:
            self.style = Text()
            return True
        self.reading = self.reading.with_setting(vote.setting, value)
        self.vote, self._inferred_from = None, None
        return self.update_style()


def read_columns(
    readings: Mapping[int, Reading], parse: Parse, blocks: Callable[[], Iterable[int]], store: Store
) -> dict[int, TypedColumn]:
    """Every block is parsed at least once, even if no column is asked for."""
    columns = {at: TypedColumn(reading) for at, reading in readings.items()}
    _sample(columns, parse, blocks())
    pending = _update_styles(columns, parse, blocks)
    while True:
        _read(pending, parse, blocks(), store)
        pending = _update_styles(pending, parse, blocks)
        if not pending:
            return columns


def _update_styles(
    columns: dict[int, TypedColumn], parse: Parse, blocks: Callable[[], Iterable[int]]
) -> dict[int, TypedColumn]:
    """Return the columns that have a new style."""
    columns = {index: column for index, column in columns.items() if column.vote is None}
    updated = {index: column for index, column in columns.items() if column.update_style()}
    while votes := {
        index: column.vote
        for index, column in columns.items()
        if column.vote is not None and index not in updated
    }:
        first_row = 0
        for cells in map_ahead(lambda block: parse(block, dict.fromkeys(votes, False)), blocks()):
            for index, texts in cells.items():
                votes[index].add_cells(columns[index].reading.present(whole(texts)), first_row)
            first_row += len(texts)
        for index, vote in votes.items():
            if columns[index].apply_vote(vote):
                updated[index] = columns[index]
    return updated


def _sample(columns: dict[int, TypedColumn], parse: Parse, blocks: Iterable[int]) -> None:
    wanting = {at: column for at, column in columns.items() if column.reading.kind != "text"}
    start = 0
    for block in blocks:
        if not wanting:
            return
        for at, texts in parse(block, dict.fromkeys(wanting, False)).items():
            cells, evidence = wanting[at].reading.present(texts), wanting[at].evidence
            rows = where(cells.is_valid())[: _SAMPLED_CELLS - len(evidence)]
            evidence.update(zip((rows + start).tolist(), cells.take(rows).to_pylist(), strict=True))
            if len(evidence) == _SAMPLED_CELLS:
                del wanting[at]
        start += len(texts)


def _read(
    columns: dict[int, TypedColumn], parse: Parse, blocks: Iterable[int], store: Store
) -> None:
    floats = {at: column.reading.takes_floats(column.style) for at, column in columns.items()}

    def read(block: int) -> dict[int, tuple[Array, Positions, Array]]:
        found = {}
        for at, cells in parse(block, floats).items():
            values, bad = columns[at].reading.read(whole(cells), columns[at].style)
            found[at] = values, bad, cells.take(bad)
        return found

    witnesses: dict[int, dict[str, int]] = {at: {} for at in columns}
    for column in columns.values():
        column.values, column.bad, column.bytes = [], {}, 0
    start = 0
    for block, found in enumerate(map_ahead(read, blocks)):
        for at, (values, bad, texts) in found.items():
            column = columns[at]
            column.values.append(store.put(values))
            column.bytes += values.nbytes
            if len(bad):
                column.bad[block] = store.put(pa.array(bad)), store.put(texts)
                _add_witnesses(witnesses[at], bad + start, texts)
        start += len(values) if found else 0
    for at, cells in witnesses.items():
        columns[at].evidence |= {row: text.strip() for text, row in cells.items()}


def _add_witnesses(witnesses: dict[str, int], rows: Positions, texts: Array) -> None:
    """The first few distinct texts, each with its first row."""
    if len(witnesses) < _WITNESSES:
        for text in texts.unique()[: 2 * _WITNESSES].to_pylist():
            if len(witnesses) < _WITNESSES and text not in witnesses:
                witnesses[text] = int(rows[texts.index(text).as_py()])
