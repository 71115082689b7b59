"""Choose between the readings of a column, such as day first or month first, or refuse to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.errors import OutlierChecksError
from outlier_checks.files.arrays import Array
from outlier_checks.files.cells.style import Style

MIN_DECIDING_CELLS = 2
MIN_SAMPLE_FRACTION = 0.25
"""Above the fraction of a sample that can be cells which were added for being invalid."""
_MIN_COLUMN_FRACTION = 0.02


class AmbiguousError(OutlierChecksError):
    """A sample of a column does not determine a file setting. Only the whole column can."""

    def __init__(self, vote: SettingVote) -> None:
        super().__init__(vote.message)
        self.vote = vote


@dataclass
class SettingVote:
    """Counts the cells that support each value of a file setting."""

    setting: str
    message: str
    """Follows the quoted cell in the error, if the vote is undecided."""
    candidates: Mapping[Any, Style]
    """The style that each value of the setting gives."""
    required_text: str = ""
    """Only cells that contain this text vote."""
    default: str | None = None
    """The value that the rest of the file implies."""
    valid_counts: Counter[Any] = field(default_factory=Counter)
    ambiguous_count: int = 0
    """The cells that are valid in several styles, with different values."""
    example: tuple[int, str] | None = None
    """The row index and the text of the first ambiguous cell."""

    def add_cells(self, cells: Array, first_row: int = 0) -> None:
        texts, counts = cells.value_counts().flatten()

        def count_cells(mask: Array) -> int:
            return int(pc.sum(counts.filter(mask), min_count=0).as_py())

        is_voting = pc.match_substring(texts, self.required_text)
        readings = []
        for value, style in self.candidates.items():
            readings.append(style.read(texts))
            self.valid_counts[value] += count_cells(pc.and_(readings[-1].is_valid(), is_voting))
        differences = [pc.not_equal(*pair).fill_null(False) for pair in combinations(readings, 2)]
        is_ambiguous = reduce(pc.or_, differences)
        self.ambiguous_count += count_cells(is_ambiguous)
        if self.example is None and is_ambiguous.true_count:
            text = texts.filter(is_ambiguous)[0]
            self.example = first_row + cells.index(text).as_py(), text.as_py()

    def decide_from_sample(self, cells: list[str]) -> str:
        """Return the value that many of `cells` support, or raise `AmbiguousError`."""
        self.add_cells(pa.array(cells, pa.string()))
        leader, margin = self._get_leader()
        if margin >= max(MIN_DECIDING_CELLS, MIN_SAMPLE_FRACTION * len(cells)):
            return leader
        self.valid_counts, self.ambiguous_count, self.example = Counter(), 0, None
        raise AmbiguousError(self)

    def decide_from_column(self) -> str | None:
        """Return the value that all the added cells determine, or None if they are ambiguous.

        A few cells may be typos, so they do not decide how a larger number of others are read.
        """
        leader, margin = self._get_leader()
        min_margin = max(MIN_DECIDING_CELLS, _MIN_COLUMN_FRACTION * self.ambiguous_count)
        if margin >= min(min_margin, self.ambiguous_count):
            return leader
        return self.default

    def _get_leader(self) -> tuple[str, int]:
        (leader, first_count), (_, second_count) = self.valid_counts.most_common(2)
        return leader, first_count - second_count
