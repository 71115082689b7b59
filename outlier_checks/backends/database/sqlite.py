"""SQLite, whose columns may hold any type, so that their values decide how they are read."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from outlier_checks.backends.database.database import BLOCK_CELLS, Database, Types
from outlier_checks.backends.database.names import file_of, parts_of, qualified, quoted
from outlier_checks.files.cells.dtypes import kind_of
from outlier_checks.needs import ColumnNeed
from outlier_checks.spec.normalization import WHITESPACE, normalize_text

_WAIT_SECONDS = 30
_ISO_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
# The first that is true of a cell says what it holds. The comparison of dates refuses February 30.
_HOLDS = f"""CASE
    WHEN typeof({{0}}) = 'integer' AND {{0}} IN (0, 1) THEN 'bit'
    WHEN typeof({{0}}) <> 'text' THEN typeof({{0}})
    WHEN {{0}} NOT GLOB '{_ISO_DAY}*' OR {{0}} GLOB '??????????[^ T]*'
        OR substr({{0}}, 12, 2) = '24' OR julianday({{0}}) IS NULL
        OR date(substr({{0}}, 1, 10), '+0 days') IS NOT substr({{0}}, 1, 10) THEN 'text'
    WHEN length({{0}}) = 10 THEN 'day'
    WHEN {{0}} GLOB '*Z' OR {{0}} GLOB '*[-+]??:??' THEN 'zoned'
    ELSE 'moment' END"""


class SQLite(Database):
    driver_error = sqlite3.Error

    @classmethod
    def connect(cls, url: str, *, writing: bool) -> Self:
        uri = f"{file_of(url).as_uri()}?mode={'rw' if writing else 'ro'}"
        return cls(sqlite3.connect(uri, timeout=_WAIT_SECONDS, uri=True, isolation_level=None))

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        if self.connection.in_transaction:
            begin, commit = "SAVEPOINT outlier_checks", "RELEASE outlier_checks"
            undo = ["ROLLBACK TO outlier_checks", commit]
        else:
            # A transaction that has only read cannot write once another writer has committed.
            begin, commit, undo = "BEGIN IMMEDIATE" if writing else "BEGIN", "COMMIT", ["ROLLBACK"]
        self.execute(begin)
        try:
            yield
            self.execute(commit)
        except BaseException:
            with suppress(sqlite3.Error):
                for statement in undo:
                    self.execute(statement)
            raise

    def _query(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> Any:
        cursor = self.connection.cursor()
        cursor.row_factory = None
        return cursor.execute(query, parameters)

    def _declared(self, table: str) -> Types:
        *schema, name = parts_of(table)
        query = "SELECT name, type FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1"
        return dict(self._query(query, [name, ".".join(schema) or None]))

    def has(self, table: str) -> bool:
        return bool(self._declared(table))

    def get_default_schema(self) -> Sequence[str]:
        return ["main"]

    def types(self, table: str) -> Types:
        self.execute(f"SELECT * FROM {qualified(table)} LIMIT 0")
        return self._declared(table)

    def read(
        self, relation: str, types: Types, needs: Mapping[str, ColumnNeed], order: str
    ) -> Generator[pa.Table]:
        codes: dict[str, str] = {}
        cells = [_cell(name, declared, needs.get(name), codes) for name, declared in types.items()]
        probes = ", ".join(f"group_concat(DISTINCT {_HOLDS.format(cell)})" for cell in cells)
        held = self._query(f"SELECT {probes} FROM {relation}", codes).fetchone()
        schema = pa.schema(
            (
                name,
                _arrow_type({*(found or "null").split(",")} - {"null"}, declared, needs.get(name)),
            )
            for (name, declared), found in zip(types.items(), held, strict=True)
        )
        columns = ", ".join(
            f"CAST({cell} AS TEXT)" if kind == pa.string() else cell
            for cell, kind in zip(cells, schema.types, strict=True)
        )
        yield schema.empty_table()
        cursor = self._query(f"SELECT {columns} FROM {relation} {order}", codes)
        while rows := cursor.fetchmany(BLOCK_CELLS // len(types)):
            yield pa.table(
                list(map(_array, zip(*rows, strict=True), schema.types, strict=True)), schema=schema
            )

    def load(self, relation: str, rows: pa.Table) -> None:
        marks = ", ".join("?" * rows.num_columns)
        values = zip(*map(_storable, rows.columns), strict=True)
        self.connection.executemany(f"INSERT INTO {relation} VALUES ({marks})", values)

    def create(self, table: str, like: str, types: Types, added: Mapping[str, str]) -> None:
        """CREATE TABLE AS would keep neither the declared types nor the collations."""
        columns = [
            f"{quoted(name)} {_type_name(declared)} {self._collation(like, name)}".strip()
            for name, declared in types.items()
        ]
        columns += [f"{quoted(name)} {kind}" for name, kind in added.items()]
        self.execute(f"CREATE TABLE {qualified(table)} ({', '.join(columns)})")

    def _collation(self, relation: str, name: str) -> str:
        """No catalogue lists it, but it shows in how the column's values would compare."""
        probe = f"SELECT {quoted(name)} AS x FROM {relation} WHERE 0 UNION ALL SELECT 'a'"
        found = self._query(f"SELECT x = 'A', x = 'a ' FROM ({probe})").fetchone()
        return {(1, 0): "COLLATE NOCASE", (0, 1): "COLLATE RTRIM"}.get(found, "")


def _type_name(declared: str) -> str:
    if declared.upper() in ("", "ANY"):
        return ""  # Outside a strict table, ANY would turn the text "007" into 7.
    # Quoted, even a type that reads like a constraint or a second column is only a type.
    return quoted(declared)


def _cell(name: str, declared: str, need: ColumnNeed | None, codes: dict[str, str]) -> str:
    """Null for text that means "missing", which would make a column of numbers one of text.

    Adds the parameters that it uses to `codes`.
    """
    missing = list(need.ignore if need else ())
    if re.search("INT|REAL|FLOA|DOUB|NUM|DEC|DATE|TIME|BOOL", declared.upper()):
        missing.append("")
    # The plus hides the declared type from any converter that the connection has.
    cell = f"+{quoted(name)}"
    if not missing:
        return cell
    codes["whitespace"] = WHITESPACE
    parameters = []
    for code in missing:
        codes[parameter := f"code{len(codes)}"] = normalize_text(code)
        parameters.append(f":{parameter}")
    is_missing = f"trim({cell}, :whitespace) IN ({', '.join(parameters)})"
    return f"CASE WHEN typeof({cell}) = 'text' AND {is_missing} THEN NULL ELSE {cell} END"


def _arrow_type(held: set[str], declared: str, need: ColumnNeed | None) -> pa.DataType:
    declared, wanted = declared.upper(), kind_of(need)
    is_dated = re.search("DATE|TIME", declared) or wanted in ("date", "quantity")
    if is_dated and wanted != "text" and held and held <= {"day", "moment", "zoned"}:
        if held == {"day"} and not re.search("TIME", declared) and not (need and need.dtype):
            return pa.date32()
        return pa.timestamp("us", "UTC" if "zoned" in held else None)
    if held <= {"bit"} and wanted != "number" and ("BOOL" in declared or wanted == "bool"):
        return pa.bool_()
    if not held and re.search("CHAR|CLOB|TEXT", declared):
        return pa.string()
    # SQLite stores 12.00 as an integer.
    if held <= {"bit", "integer"} and not re.search(r"REAL|FLOA|DOUB|, *[1-9]", declared):
        return pa.int64()
    if held <= {"bit", "integer", "real"}:
        return pa.float64()
    return pa.binary() if "blob" in held else pa.string()


def _array(values: tuple[Any, ...], kind: pa.DataType) -> pa.Array:
    if pa.types.is_temporal(kind):
        moments = pd.to_datetime(pd.Series(values, dtype=object), format="ISO8601", utc=True)
        return pa.array(moments).cast(kind, safe=False)
    if kind == pa.bool_():
        return pa.array(values, pa.int8()).cast(kind)
    if kind == pa.float64():
        return pa.array(pd.Series(values, dtype="float64"))
    if kind == pa.binary():
        values = tuple(v if v is None or isinstance(v, bytes) else str(v).encode() for v in values)
    return pa.array(values, kind)


def _storable(column: pa.ChunkedArray) -> list[Any]:
    values: list[Any] = column.to_pylist()
    if pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        return [None if value is None else str(value) for value in values]
    return values
