"""From a URL or a connection to a transaction. No message shows the URL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from outlier_checks.backends.database.database import Database
from outlier_checks.errors import DatabaseError, import_extra

_DRIVERS = {"duckdb": "duckdb", "postgresql": "psycopg", "postgres": "psycopg", "sqlite": "sqlite3"}
_CLASSES = {
    "duckdb": ("duckdb", "DuckDB"),
    "psycopg": ("postgres", "PostgreSQL"),
    "sqlite3": ("sqlite", "SQLite"),
}
# SQLAlchemy's URLs may name a driver, as in postgresql+psycopg2://.
_SCHEME = re.compile(rf"({'|'.join(_DRIVERS)})(?:\+\w+)?://")


def is_database_url(text: str) -> bool:
    return _SCHEME.match(text) is not None


def kind_of_database(database: object) -> type[Database]:
    """Its driver is imported only now."""
    if not isinstance(database, str):
        libraries = {kind.__module__.partition(".")[0].lstrip("_") for kind in type(database).mro()}
        driver = next((name for name in _CLASSES if name in libraries), None)
        if driver is None or not hasattr(database, "cursor"):
            raise TypeError(
                "expected a URL, or a connection of duckdb, psycopg or sqlite3, "
                f"got {type(database)}"
            )
    elif scheme := _SCHEME.match(database):
        driver = _DRIVERS[scheme[1]]
    else:
        raise DatabaseError(
            "the database's URL should be like duckdb:///lake.db, sqlite:///app.db or "
            "postgresql://user@host/name"
        )
    import_extra(driver, "sql")
    module, name = _CLASSES[driver]
    kind: type[Database] = getattr(import_module(f"{__package__}.{module}"), name)
    return kind


@contextmanager
def transaction_in(database: object, *, writing: bool) -> Iterator[Database]:
    """A connection that is opened here is closed here."""
    kind = kind_of_database(database)
    with reporting(kind), ExitStack() as stack:
        if isinstance(database, str):
            opened = kind.connect(_SCHEME.sub(r"\1://", database, count=1), writing=writing)
            stack.callback(opened.connection.close)
        else:
            opened = kind(database)
        with opened.transaction(writing=writing):
            yield opened


@contextmanager
def reporting(kind: type[Database], place: str | None = None) -> Iterator[None]:
    """Turns the driver's errors into ours, without the query that some of them repeat."""
    try:
        yield
    except kind.driver_error as error:
        cause = " ".join(str(error).partition("\nLINE ")[0].split())[:500]
        raise DatabaseError(f"{place or kind.__name__}: {cause}") from None
