"""The columns that a schema needs of one table, as they were at one moment."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from outlier_checks.backends.database.connecting import reporting
from outlier_checks.backends.database.database import Database, unique_name
from outlier_checks.backends.database.names import qualified
from outlier_checks.backends.database.spool import Spool
from outlier_checks.backends.needs import Needs
from outlier_checks.errors import DatabaseError
from outlier_checks.spec.patterns import covered_by

POSITION = unique_name()
"""The column of a copy that numbers its rows from 0."""


class Snapshot:
    """One query fetches it, so every pass sees the same rows in the same order.

    Rows have no positions in a database, so edits need a `numbered` snapshot. That is read from
    a temporary copy of the whole table, from which untouched cells are later copied in their turn.
    """

    def __init__(self, database: Database, table: str, needs: Needs, *, numbered: bool) -> None:
        self.database, self.table = database, table
        relation, order = qualified(table), ""
        with reporting(type(database), table):
            self.types = database.types(table)
            if not self.types:
                raise DatabaseError(f"{table}: the table has no columns")
            named: dict[Any, Any] = {
                name: need
                for need in needs.columns
                for name in covered_by(need.name, need.regex, self.types)
            }
            self.nullified = set(needs.find_nullified_columns(self.types))
            wanted = [name for name in self.types if needs.everything or name in named]
            if numbered:
                query = f"SELECT row_number() OVER () - 1 AS {POSITION}, * FROM {relation}"
                relation, order = database.create_temporary(query), f"ORDER BY {POSITION}"
            self.relation = relation
            # With no column to read, the rows must still be counted.
            types = {name: self.types[name] for name in wanted or list(self.types)[:1]}
            with closing(database.read(relation, types, named, order)) as blocks:
                self.spool = Spool(blocks)
