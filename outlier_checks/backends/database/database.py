"""What a kind of database must do, and the SQL that all kinds share."""

from __future__ import annotations

import secrets
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self

import pyarrow as pa

from outlier_checks.backends.database.names import parts_of, qualified, quoted
from outlier_checks.needs import ColumnNeed

Types = Mapping[str, Any]
"""For each column, in order: its type, as the database's own driver describes it."""
BLOCK_CELLS = 1_000_000
FIRST_DAY, LAST_DAY = "0001-01-01", "9999-12-31"
"""Dates beyond these, such as `infinity`, are judged as these."""
POSTGRES_INTERVAL_MICROSECONDS = (
    "((extract(epoch FROM {0}) - extract(year FROM {0}) * 453600) * 1000000)"
)
"""`epoch` counts a year as 365.25 days, which is 453,600 seconds more than 12 months of 30 days."""


class Database(ABC):
    """An open connection. A `relation` is a quoted name, and a `table` is as the user wrote it."""

    driver_error: ClassVar[type[Exception]]

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    @classmethod
    @abstractmethod
    def connect(cls, url: str, *, writing: bool) -> Self:
        """Never creates a database."""

    @abstractmethod
    def transaction(self, *, writing: bool) -> AbstractContextManager[object]:
        """Inside one that is already open, the commit is left to its owner."""

    @abstractmethod
    def has(self, table: str) -> bool:
        """Whether there is such a table or view."""

    @abstractmethod
    def get_default_schema(self) -> Sequence[str]:
        """The parts of the name of the schema in which an unqualified table is created."""

    @abstractmethod
    def types(self, table: str) -> Types: ...

    @abstractmethod
    def read(
        self, relation: str, types: Types, needs: Mapping[str, ColumnNeed], order: str
    ) -> Generator[pa.Table]:
        """The columns that `types` names, in at least one block. `order` ends the query."""

    @abstractmethod
    def load(self, relation: str, rows: pa.Table) -> None:
        """Append rows, whose values take the types of the relation's columns."""

    def execute(self, statement: str) -> None:
        self.connection.execute(statement)

    def resolve_target(self, table: str) -> str:
        """Qualify the name of an output, so that no statement finds another schema's table."""
        parts = parts_of(table)
        if len(parts) == 1:
            parts = [*self.get_default_schema(), *parts]
        return ".".join(map(quoted, parts))

    def is_in_hierarchy(self, table: str) -> bool:
        """Whether the table shares rows with a parent or child, by partitioning or inheritance."""
        return False

    def allow_nulls(self, table: str, column: str) -> None:  # noqa: B027
        """Change the column's type if the type itself rejects null."""

    def create(self, table: str, like: str, types: Types, added: Mapping[str, str]) -> None:
        """An empty table with some columns of the relation `like`, and `added` ones by type."""
        new = [f"CAST(NULL AS {kind}) AS {quoted(name)}" for name, kind in added.items()]
        columns = ", ".join([*map(quoted, types), *new])
        self.execute(f"CREATE TABLE {qualified(table)} AS SELECT {columns} FROM {like} LIMIT 0")

    def create_temporary(self, query: str) -> str:
        self.execute(f"CREATE TEMPORARY TABLE {(relation := unique_name())} AS {query}")
        return relation


def unique_name() -> str:
    return f"outlier_checks_{secrets.token_hex(6)}"


def sql_type(kind: pa.DataType) -> str:
    """For a new column, such as a flag or a reason."""
    if pa.types.is_timestamp(kind):
        return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
    for name, test in [
        ("BOOLEAN", pa.types.is_boolean),
        ("BIGINT", pa.types.is_integer),
        ("DOUBLE PRECISION", pa.types.is_floating),
        ("DATE", pa.types.is_date),
    ]:
        if test(kind):
            return name
    return "TEXT"


def within_calendar(column: str, kind: str) -> str:
    first, last = (f"CAST('{day}' AS {kind})" for day in (FIRST_DAY, LAST_DAY))
    return (
        f"CASE WHEN {column} < {first} THEN {first} "
        f"WHEN CAST({column} AS DATE) > DATE '{LAST_DAY}' THEN {last} ELSE {column} END"
    )
