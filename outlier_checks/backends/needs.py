"""What a schema asks of a table, and tables that are opened only once that is known."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from outlier_checks.engine.backend import Backend
from outlier_checks.errors import Problem
from outlier_checks.needs import ColumnNeed
from outlier_checks.spec.patterns import covered_by


@dataclass(frozen=True)
class Needs:
    columns: Sequence[ColumnNeed] = ()
    everything: bool = True
    """Whether columns that no need names may be read too."""
    index: bool = False
    """Whether the schema checks an index."""
    nullified: Sequence[Hashable] = ()
    """Names or patterns of the columns whose cells a rule may empty."""

    def dtypes(self, names: Sequence[Hashable]) -> dict[Hashable, str]:
        """The dtype that the schema declares for each of these columns that has one."""
        present = dict.fromkeys(names)
        return {
            name: need.dtype
            for need in self.columns
            if need.dtype
            for name in covered_by(need.name, need.regex, present)
        }

    def find_nullified_columns(self, names: Iterable[Hashable]) -> list[Hashable]:
        """Return those of `names` that `nullified` lists or matches."""
        patterns = {need.name for need in self.columns if need.regex}
        present = dict.fromkeys(names)
        return [
            name for each in self.nullified for name in covered_by(each, each in patterns, present)
        ]

    def lacking_an_index(self, kind: str) -> list[Problem]:
        message = f"the schema checks an index, which {kind} do not have"
        return [Problem(message, "index")] * self.index


@runtime_checkable
class StoredTable(Protocol):
    """A table in a file or a database, which a schema takes as it does one in memory."""

    def open_for(self, needs: Needs) -> Backend[Any]: ...
