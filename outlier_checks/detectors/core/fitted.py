"""What a method has learnt of one rule's groups: the one protocol that the engine judges by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask

if TYPE_CHECKING:
    from outlier_checks.detectors.core.fence import Fences


@dataclass(frozen=True)
class Grouped:
    """The rows to fit on, group after group. The rows of a series are in its order."""

    values: Floats
    """Shaped (rows, columns). Finite, but for the NaN of a method that `takes_missing`."""
    sizes: Ints
    """The rows in each group, which may be none."""
    categorical: tuple[bool, ...] = ()
    """For each column, whether it holds the codes of categories."""
    counts: Ints | None = None
    """How many of the table's rows each stands for. Only for a method that `reads_labels`."""
    positions: Ints | None = None
    """Where each stands in the table; None if they are all its rows, in its order."""
    times: Floats | None = None
    """For a series ordered by dates or durations, those in seconds."""


@dataclass(frozen=True)
class RowsToJudge:
    """The rows to judge. One with NaN is never an outlier, unless the method `takes_missing`."""

    values: Floats
    entries: Ints | None
    """Each row's entry in the fit. None stands for the last entry throughout."""
    positions: Ints | slice
    """Where each stands in the table that was fitted. Only a series needs them."""
    fitted: bool
    """Whether they are among the rows that were fitted, so that none may vouch for itself."""


class Expectation(NamedTuple):
    """For each of some rows, the one cell that is wrong and what it should have been."""

    columns: Ints
    values: Floats
    because: Ints | None = None
    """Shaped (rows, a few): the columns that led to the value, the weightiest first; then -1."""
    is_consistent: Mask | None = None
    """The rows whose cell satisfies an exact relation, so that no action may change it."""


class Fitted(Protocol):
    """An entry for each group. The last entry is for all rows together."""

    def has_fit(self) -> Mask:
        """Which entries could be fitted."""

    def why_unfitted(self) -> str | Sequence[str]:
        """One reason for all the entries that could not, or else a text for each entry."""

    def lacks_fit(self, rows: RowsToJudge) -> Mask | None:
        """Rows that cannot be judged though their entry has a fit; None if there never are any."""

    def judge(self, rows: RowsToJudge) -> tuple[Mask, Floats | None]:
        """Which rows are outliers; and all the scores, if they were costly to find."""

    def judge_by_all(self, rows: RowsToJudge) -> Mask:
        """Which rows every entry would call an outlier."""

    def scores(self, rows: RowsToJudge) -> Floats:
        """Higher is worse; NaN where a row has no value or no fit."""

    def limits(self, rows: RowsToJudge) -> Floats:
        """The score above which each row is an outlier; a single one if it serves them all."""

    def fences(self, rows: RowsToJudge) -> Fences | None:
        """Those of each row, or a single pair that serves them all; None without fences."""

    def last_fences(self) -> Fences | None:
        """The outer fences of the last entry; None without fences, or where they move."""

    def expected(self, rows: RowsToJudge) -> Expectation | None:
        """None where the method has no better guess than the group's median."""

    def explain(self, rows: RowsToJudge, scores: Floats) -> list[str] | None:
        """For each outlier, the end of a sentence about it. None where the fences say it all."""

    def contributions(self, rows: RowsToJudge) -> Floats:
        """How much each cell adds to its row's score."""

    def evidence(self, rows: RowsToJudge) -> Floats | None:
        """What `Detector.moved` reads. That of a table is the sum of that of its parts."""


class Storable(Fitted, Protocol):
    """The fit of a method that `has_baseline`."""

    def holds_rows(self) -> bool: ...

    def joined(self, later: Sequence[Self]) -> Self: ...

    def to_json(self) -> list[dict[str, Any]]:
        """Each entry, as `Detector.load` reads it back."""
