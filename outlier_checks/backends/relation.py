"""DuckDB relations. One is run once, into memory, and comes back on its own connection."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from outlier_checks.backends.arrow import ArrowBackend, edited
from outlier_checks.backends.database.duckdb import as_judged, selected
from outlier_checks.backends.database.names import quoted
from outlier_checks.backends.needs import Needs
from outlier_checks.engine.backend import Columns, Partition
from outlier_checks.engine.edits import Edits
from outlier_checks.errors import DataError

_NOT_IN_ARROW = ("bit", "bignum", "uhugeint", "time with time zone")
"""These travel as text."""


class RelationBackend(ArrowBackend):
    def __init__(self, relation: Any, needs: Needs) -> None:
        self._relation, self._types = (
            relation,
            dict(zip(relation.columns, relation.types, strict=True)),
        )
        if len(self._types) < len(relation.columns):
            raise DataError("two of the relation's columns have one name; rename one")
        as_text = {
            name: "VARCHAR" for name, kind in self._types.items() if kind.id in _NOT_IN_ARROW
        }
        self._rows = relation.project(_cast(relation.columns, as_text)).to_arrow_table()
        # Most columns are judged as they are, and are not worth a second copy.
        judged = self._rows
        if timed := {n: t for n, t in self._types.items() if pa.types.is_temporal(judged[n].type)}:
            found = as_judged(self._on(judged, selected(timed)).to_arrow_table(), timed)
            judged = pa.table({n: (found if n in timed else judged)[n] for n in self._types})
        super().__init__(judged, needs)
        self.outline = replace(self.outline, has_row_order=False)

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> Any:
        (edits,), rows = self.map(edit, columns), self._rows
        for at, (name, kind) in enumerate(self._types.items()):
            if kind.id == "interval" and name in edits.changed:
                rows = rows.set_column(at, name, self._table[name])
        rows, new = edited(rows, edits), {*edits.converted, *edits.added}
        kept = {name: kind for name, kind in self._types.items() if name not in new}
        return self._on(rows, _cast(rows.column_names, kept))

    def column(self, table: Any, name: str) -> Any:
        return table

    def _on(self, outlier_checks_rows: pa.Table, columns: str) -> Any:
        # A relation does not give away its connection, but its queries can name local variables.
        query = f"SELECT {columns} FROM outlier_checks_rows"
        return self._relation.query("outlier_checks_source", query)


def _cast(names: list[str], types: Mapping[str, Any]) -> str:
    return ", ".join(
        f"CAST({quoted(name)} AS {types[name]}) AS {quoted(name)}"
        if name in types
        else quoted(name)
        for name in names
    )
