"""Pandera's own checks, as the pipeline sees them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.backend import Columns, Rejection
from outlier_checks.errors import Problem


@dataclass
class Checked:
    """A partition after Pandera's own checks."""

    given: pd.DataFrame
    """As it came in. Positions count its rows."""
    frame: pd.DataFrame
    """Parsed and coerced, and without the rejected rows."""
    positions: Ints | None = None
    """Where each row of `frame` stands in `given`; None if they are the same rows."""
    rejections: list[Rejection] = field(default_factory=list)
    parsed: Sequence[Hashable] = ()
    """The columns whose values a parser may have changed."""
    defaulted: Sequence[Hashable] = ()
    """The columns whose missing values Pandera filled with a default."""
    rebuilt: bool = False
    """Whether a parser made rows that cannot be traced, so that `given` is its output."""
    problems: list[Problem] = field(default_factory=list)
    errors: list[Any] = field(default_factory=list)
    """Pandera's own exceptions."""

    def in_given(self, rows: Ints) -> Ints:
        return rows if self.positions is None else self.positions[rows]


class Spanning(NamedTuple):
    """A check that needs rows from every partition, such as that for unique values."""

    columns: Columns
    select: Callable[[pd.DataFrame], pd.DataFrame]
    """What it needs of a partition: some columns, and the rows still indexed as they were."""
    by_value: bool
    """Whether it is enough to see all the rows with equal values together."""
    structure: Structure


class Violation(NamedTuple):
    """A check that fails on the output."""

    check: str
    columns: tuple[Hashable, ...]
    """The columns that the check reads; empty if it may read any."""
    reason: str
    rows: Ints
    """Empty if the check fails as a whole."""


OutputCheck = Callable[[pd.DataFrame], list[Violation]]


class Structure(Protocol):
    @property
    def checks_table(self) -> bool:
        """Whether it has a check on the table as a whole, its column names or its index."""

    @property
    def alters(self) -> bool:
        """Whether it may change values or reject rows, so that it must run before a fit."""

    def reads(self, names: Sequence[Hashable]) -> Columns:
        """Which of a table's columns it needs."""

    def get_checked_columns(self, names: Sequence[Hashable]) -> set[Hashable]:
        """Return those of `names` whose type or values it checks."""

    def get_output_check(self, changed_columns: Collection[Hashable]) -> OutputCheck | None:
        """Return its checks that changes to `changed_columns` can violate; None if it has none."""

    def check(
        self, frame: pd.DataFrame, names: Sequence[Hashable], rejected: Sequence[Rejection] = ()
    ) -> Checked:
        """`names` are all the table's columns; `rejected` rows are left out from the start."""

    def split(self, names: Sequence[Hashable]) -> tuple[Structure, list[Spanning]]:
        """The checks that a partition can run alone, and the rest."""
