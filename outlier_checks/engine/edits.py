"""What to do to one partition: rows to keep, cells to change, columns to add and remove."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints, Mask


@dataclass(frozen=True)
class Edits:
    """A column that these do not name is copied from the table, for `rows`."""

    frame: pd.DataFrame
    """The columns that were read, changed or added, with the rows to drop still in them."""
    origins: Ints | None = None
    """Where each row of `frame` stands in the partition; None if they are the same rows."""
    dropped: Mask | None = None
    """Which rows of `frame` to leave out."""
    changed: Mapping[Hashable, Ints] = field(default_factory=dict)
    """The rows of `frame` in which each column has new values."""
    converted: Sequence[Hashable] = ()
    """Columns that Pandera coerced or parsed. A file keeps them as typed, but for `changed`."""
    added: Sequence[Hashable] = ()
    removed: Sequence[Hashable] = ()
    excerpt: bool = False
    """Whether this is a list of some rows, such as a quarantine, rather than the table again."""

    @property
    def rows(self) -> Ints:
        """The partition's rows to keep. They ascend, unless a Pandera parser has reordered them."""
        origins = np.arange(len(self.frame)) if self.origins is None else self.origins
        return np.asarray(self._kept(origins))

    @property
    def row_count(self) -> int:
        dropped_count = 0 if self.dropped is None else int(np.count_nonzero(self.dropped))
        return len(self.frame) - dropped_count

    def column(self, name: Hashable) -> pd.Series:
        """One of `frame`, with a value for each of `rows`."""
        column: pd.Series = self._kept(self.frame[name]).reset_index(drop=True)
        return column

    def cells(self, name: Hashable) -> pd.Series:
        """The new values of a `changed` column, indexed by their rows in the partition."""
        rows = self.changed[name]
        cells: pd.Series = self.frame[name].take(rows)
        return cells.set_axis(rows if self.origins is None else self.origins[rows])

    def names(self, present: Sequence[Hashable]) -> list[Hashable]:
        """The columns that come out of a table which has those `present`, in order."""
        names = [name for name in present if name not in self.removed] + list(self.added)
        return list(self.frame.columns) if set(names) == set(self.frame.columns) else names

    def only_dropping(self) -> Edits | None:
        """These edits without the values, unless some are new."""
        if self.changed or self.converted or self.added:
            return None
        return replace(self, frame=pd.DataFrame(index=pd.RangeIndex(len(self.frame))))

    def to_pandas(self) -> pd.DataFrame:
        """All of the outcome, where `frame` has all of the table's columns."""
        frame: pd.DataFrame = self._kept(self.frame)
        return frame

    def _kept(self, rows: Any) -> Any:
        return rows if self.dropped is None else rows.take(np.flatnonzero(~self.dropped))


def with_columns(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """`frame` with more columns, from arrays."""
    if not columns:
        return frame
    typed = {name: pd.Series(v, frame.index, v.dtype, copy=False) for name, v in columns.items()}
    joined = pd.concat([frame, pd.DataFrame(typed)], axis=1)
    joined.columns.name = frame.columns.name
    joined.attrs = frame.attrs
    return joined
