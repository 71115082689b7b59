"""What the pipeline asks of a kind of table. A backend holds no statistics and no gate."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.edits import Edits
from outlier_checks.errors import Problem

Output = TypeVar("Output")
Table_co = TypeVar("Table_co", covariant=True)
Columns = Collection[Hashable] | None
"""The columns that some work reads; None for all. A backend may give more than these."""
GATHERED_CELLS = 20_000_000


class Rejection(NamedTuple):
    """Rows that go to the quarantine before any rule sees them."""

    rows: Ints
    check: str
    reason: Any
    """One text for them all, or an array with one for each."""


class Partition(NamedTuple):
    frame: pd.DataFrame
    start: int = 0
    """The position of its first row in the table."""
    unreadable: Sequence[Rejection] = ()
    """Its rows with a cell of the wrong type, where the schema drops invalid rows."""


@dataclass(frozen=True)
class Outline:
    """What is known of a table before its values are."""

    names: Sequence[Hashable]
    """All its columns."""
    sizes: Sequence[int]
    """The rows in each partition. There is at least one, and they are the same in every pass."""
    on_cluster: bool = False
    """Whether the work runs in other processes, from which only a bounded amount may come back."""
    gather_limit: int = GATHERED_CELLS
    """The most cells that one fit may bring together."""
    source: str | None = None
    """How reports name the table."""
    lines: Callable[[Ints], Ints | None] | None = None
    """From positions to the lines of a file."""
    problems: Sequence[Problem] = ()
    """What was found wrong in reading it."""
    notes: Sequence[str] = field(default_factory=list)
    column_subsets: Sequence[Backend[Any]] = ()
    """Where several files make the table: those that have an optional column, which others lack."""
    has_row_order: bool = True
    """False if rows arrive in storage order, so that a series needs `order_by`."""


class Backend(Protocol[Table_co]):
    @property
    def outline(self) -> Outline: ...

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> Iterable[Output]:
        """The output of `work` for each partition, in order. `work` can be pickled."""

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> Table_co:
        """The table with each partition's edits, as a table of its own kind."""

    def column(self, table: Any, name: str) -> Any:
        """One column of a table that `apply` gave."""
