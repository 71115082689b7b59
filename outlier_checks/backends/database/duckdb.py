"""DuckDB, which speaks Arrow itself."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self
from urllib.parse import parse_qsl

import duckdb
import pyarrow as pa

from outlier_checks.backends.database.database import (
    BLOCK_CELLS,
    Database,
    Types,
    unique_name,
    within_calendar,
)
from outlier_checks.backends.database.names import file_of, parts_of, qualified, quoted
from outlier_checks.needs import ColumnNeed

_OFFLINE = {"autoinstall_known_extensions": False}
_MEMORY_LIMIT = "1GB"
_TABLES = """
    SELECT table_catalog, table_schema, table_catalog IN ('temp', current_database()),
        table_schema = if(table_catalog = current_database(), current_schema(), 'main')
    FROM information_schema.tables WHERE lower(table_name) = lower(?)
"""


class DuckDB(Database):
    driver_error = duckdb.Error

    @classmethod
    def connect(cls, url: str, *, writing: bool) -> Self:
        settings: dict[str, Any] = dict(parse_qsl(url.partition("?")[2]))
        config = {"memory_limit": _MEMORY_LIMIT, **settings, **_OFFLINE}
        connection = duckdb.connect(str(file_of(url)), read_only=not writing, config=config)
        # Or a misspelt table's name could stand for a Python variable.
        connection.execute("SET python_enable_replacements = false")
        return cls(connection)

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        # DuckDB has no savepoints, and a second BEGIN would abort the caller's transaction.
        first, second = (self.connection.execute("SELECT txid_current()").fetchall() for _ in "12")
        if first == second:
            yield
            return
        self.execute("BEGIN")
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(duckdb.Error):
                self.execute("ROLLBACK")
            raise

    def has(self, table: str) -> bool:
        *place, name = (part.lower() for part in parts_of(table))
        for catalog, schema, own_catalog, own_schema in self.connection.execute(
            _TABLES, [name]
        ).fetchall():
            spellings = [
                [catalog.lower(), schema.lower()],
                own_catalog and [schema.lower()],
                own_schema and [catalog.lower()],
                own_catalog and own_schema and [],
            ]
            if place in spellings:
                return True
        return False

    def get_default_schema(self) -> Sequence[str]:
        cursor = self.connection.execute("SELECT current_database(), current_schema()")
        return list(cursor.fetchone())

    def types(self, table: str) -> Types:
        relation = self.connection.sql(f"SELECT * FROM {qualified(table)}")
        return dict(zip(relation.columns, relation.types, strict=True))

    def read(
        self, relation: str, types: Types, needs: Mapping[str, ColumnNeed], order: str
    ) -> Generator[pa.Table]:
        query = self.connection.sql(f"SELECT {selected(types)} FROM {relation} {order}")
        with query.to_arrow_reader(BLOCK_CELLS // len(types)) as reader:
            yield as_judged(reader.schema.empty_table(), types)
            try:
                for batch in reader:
                    yield as_judged(pa.Table.from_batches([batch]), types)
            except (OSError, pa.ArrowException) as error:
                # An error in the middle of a result comes by way of Arrow.
                raise duckdb.Error(str(error)) from error

    def load(self, relation: str, rows: pa.Table) -> None:
        self.connection.register(name := unique_name(), rows)
        self.execute(f"INSERT INTO {relation} SELECT * FROM {name}")
        self.connection.unregister(name)


def selected(types: Types) -> str:
    """The columns, in types that pandas can hold once they have been through `as_judged`."""

    def readable(column: str, kind: Any) -> str:
        if kind.id in ("date", "timestamp", "timestamp with time zone"):
            return within_calendar(column, str(kind))
        forms = {"interval": f"epoch_us({column})", "enum": f"CAST({column} AS VARCHAR)"}
        return forms.get(kind.id, column)

    return ", ".join(f"{readable(quoted(n), kind)} AS {quoted(n)}" for n, kind in types.items())


def as_judged(rows: pa.Table, types: Types) -> pa.Table:
    """In UTC, so that no verdict depends on the time zone of the machine."""
    judged = {"interval": pa.duration("us"), "timestamp with time zone": pa.timestamp("us", "UTC")}
    for at, (name, kind) in enumerate(types.items()):
        if kind.id in judged:
            rows = rows.set_column(at, name, rows.column(at).cast(judged[kind.id]))
    return rows
