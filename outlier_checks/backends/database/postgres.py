"""PostgreSQL. Rows travel both ways as CSV, which Arrow reads and writes without Python."""

from __future__ import annotations

import re
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, Self

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import tuple_row
from pyarrow import csv

from outlier_checks.backends.database.database import (
    POSTGRES_INTERVAL_MICROSECONDS,
    Database,
    Types,
    within_calendar,
)
from outlier_checks.backends.database.names import qualified, quoted
from outlier_checks.errors import DatabaseError
from outlier_checks.needs import ColumnNeed

_BLOCK_BYTES = 16 << 20
_CSV = "(FORMAT csv, ENCODING 'UTF8')"
_ARROW_TYPES = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "numeric": pa.float64(),
}
_MOST_DIGITS = 38
_ISO_TIMESTAMP = "YYYY-MM-DD HH24:MI:SS.US"
_COLUMN_DOMAIN = """
    SELECT format_type(atttypid, NULL), format_type(typbasetype, typtypmod),
        CAST(CAST(nullif(attcollation, 0) AS regcollation) AS text)
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = CAST(%s AS regclass) AND attname = %s AND typtype = 'd'
"""


class _Projection(NamedTuple):
    """How to select a column, and the Arrow type of the text that results."""

    expression: str
    arrow_type: pa.DataType


class PostgreSQL(Database):
    driver_error = psycopg.Error

    @classmethod
    def connect(cls, url: str, *, writing: bool) -> Self:
        if not _is_sound(url):
            raise DatabaseError(
                "the database's URL cannot be read; write it like postgresql://user@host/name, "
                "and in a password or an option write %40 for @, %2F for / and %25 for %"
            )
        connection = psycopg.connect(url, prepare_threshold=None, client_encoding="UTF8")
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        # None leaves default_transaction_read_only in force, which False would override.
        connection.read_only = None if writing else True
        return cls(connection)

    def transaction(self, *, writing: bool) -> AbstractContextManager[object]:
        transaction: AbstractContextManager[object] = self.connection.transaction()
        return transaction

    def _fetch_row(self, query: str, *parameters: str) -> Any:
        with psycopg.Cursor(self.connection, row_factory=tuple_row) as cursor:
            return cursor.execute(query, parameters or None).fetchone()

    def has(self, table: str) -> bool:
        return bool(self._fetch_row("SELECT to_regclass(%s) IS NOT NULL", qualified(table))[0])

    def get_default_schema(self) -> Sequence[str]:
        (schema,) = self._fetch_row("SELECT current_schema()")
        if schema is None:
            raise DatabaseError(
                "search_path names no schema that exists; write the output's name as schema.table"
            )
        return [schema]

    def is_in_hierarchy(self, table: str) -> bool:
        query = "SELECT 1 FROM pg_inherits WHERE to_regclass(%s) IN (inhrelid, inhparent)"
        return self._fetch_row(query, qualified(table)) is not None

    def allow_nulls(self, table: str, column: str) -> None:
        """Replace a domain that rejects null with its base type, which may be a domain too."""
        while row := self._fetch_row(_COLUMN_DOMAIN, qualified(table), column):
            domain, base_type, collation = row
            if self._accepts_null(domain):
                return
            if collation is not None:
                base_type += f" COLLATE {collation}"
            self.execute(f"ALTER TABLE {qualified(table)} ALTER {quoted(column)} TYPE {base_type}")

    def _accepts_null(self, domain: str) -> bool:
        try:
            with self.connection.transaction():
                self.execute(f"SELECT CAST(NULL AS {domain})")
        except psycopg.IntegrityError:
            return False
        return True

    def types(self, table: str) -> Types:
        """From the table's row type, since SELECT * needs a grant on every column."""
        query = "SELECT format_type(reltype, NULL) FROM pg_class WHERE oid = CAST(%s AS regclass)"
        (row_type,) = self._fetch_row(query, qualified(table))
        cursor = self.connection.execute(f"SELECT (CAST(NULL AS {row_type})).* LIMIT 0")
        return {column.name: column for column in cursor.description}

    def read(
        self, relation: str, types: Types, needs: Mapping[str, ColumnNeed], order: str
    ) -> Generator[pa.Table]:
        projections = [self._project(relation, types[name], needs.get(name)) for name in types]
        columns, kinds = zip(*projections, strict=True)
        schema = pa.schema(zip(types, kinds, strict=True))
        yield schema.empty_table()
        query = f"COPY (SELECT {', '.join(columns)} FROM {relation} {order}) TO STDOUT {_CSV}"
        with self._exact_floats(), self.connection.cursor().copy(query) as copy:
            for block in _blocks(copy, self.connection.pgconn):
                yield _parsed(block, schema)

    def _project(
        self, relation: str, column: psycopg.Column, need: ColumnNeed | None
    ) -> _Projection:
        """A `numeric` that identifies rows or groups is a float only if no digit is lost."""
        projection = _project_by_type(column)
        is_label = need is not None and need.is_label
        if not is_label or _get_type_name(column) != "numeric":
            return projection
        if pa.types.is_decimal(projection.arrow_type):
            return projection
        name = f"nullif({quoted(column.name)}, 'NaN')"
        integer_digits, scale, has_infinity = self._fetch_row(
            f"SELECT coalesce(max(length(CAST(trunc(abs({name})) AS text))), 0), "
            f"coalesce(max(min_scale({name})), 0), bool_or(scale({name}) IS NULL AND {name} <> 0) "
            f"FROM {relation}"
        )
        digits = integer_digits + scale
        if digits <= sys.float_info.dig:
            return projection
        if digits > _MOST_DIGITS or has_infinity:
            return _Projection(f"CAST(trim_scale({name}) AS text)", pa.string())
        return _Projection(f"trim_scale({name})", pa.decimal128(_MOST_DIGITS, scale))

    @contextmanager
    def _exact_floats(self) -> Iterator[None]:
        """The savepoint takes the setting back."""
        with self.connection.transaction(force_rollback=True):
            self.execute("SET LOCAL extra_float_digits = 3")
            yield

    def load(self, relation: str, rows: pa.Table) -> None:
        for at, field in enumerate(rows.schema):
            if pa.types.is_duration(field.type):
                ticks = rows.column(at).cast(pa.duration("us"), safe=False).cast(pa.int64())
                text = pc.binary_join_element_wise(ticks.cast(pa.string()), "us", " ")
                rows = rows.set_column(at, field.name, text)
        csv.write_csv(rows, sink := pa.BufferOutputStream(), csv.WriteOptions(include_header=False))
        with self.connection.cursor().copy(f"COPY {relation} FROM STDIN {_CSV}") as copy:
            copy.write(sink.getvalue().to_pybytes())


def _is_sound(url: str) -> bool:
    """libpq repeats a URL that it cannot parse, and takes what follows a stray @ for the host."""
    try:
        conninfo_to_dict(url)
    except psycopg.Error, ValueError:
        return False
    return re.fullmatch(r"\w+://([^@/]*@)?[^@]*", url) is not None


def _get_type_name(column: psycopg.Column) -> str:
    known = psycopg.postgres.types.get(column.type_code)
    return known.name if known and known.oid == column.type_code else "other"


def _project_by_type(column: psycopg.Column) -> _Projection:
    """Dates are formatted in the query: setting TimeZone or DateStyle would change a view."""
    kind, name = _get_type_name(column), quoted(column.name)
    digits, scale = column.precision or 0, column.scale or 0
    if kind == "numeric" and 0 <= scale <= digits and 0 < digits <= _MOST_DIGITS:
        return _Projection(f"nullif({name}, 'NaN')", pa.decimal128(digits, scale))
    if kind == "date":
        day = f"CAST({within_calendar(name, 'date')} AS timestamp)"
        return _Projection(f"to_char({day}, 'YYYY-MM-DD')", pa.date32())
    if kind == "timestamp":
        timestamp = within_calendar(name, "timestamp")
        return _Projection(f"to_char({timestamp}, '{_ISO_TIMESTAMP}')", pa.timestamp("us"))
    if kind == "timestamptz":
        utc = within_calendar(f"({name} AT TIME ZONE 'UTC')", "timestamp")
        return _Projection(f"to_char({utc}, '{_ISO_TIMESTAMP}Z')", pa.timestamp("us", "UTC"))
    if kind == "interval":
        microseconds = POSTGRES_INTERVAL_MICROSECONDS.format(name)
        return _Projection(f"CAST({microseconds} AS bigint)", pa.duration("us"))
    if kind in _ARROW_TYPES:
        return _Projection(name, _ARROW_TYPES[kind])
    return _Projection(f"CAST({name} AS text)", pa.string())


def _blocks(copy: psycopg.Copy, libpq: Any) -> Iterator[bytearray]:
    """Whole rows. Those that have arrived come straight from libpq, at three times the speed."""
    block, arrived = bytearray(), libpq.get_copy_data
    while True:
        size, row = arrived(1)
        if size < 0 or not (size or (row := copy.read())):
            break
        block += row
        if len(block) > _BLOCK_BYTES:
            yield block
            block = bytearray()
    for result in list(iter(libpq.get_result, None)):
        if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
            raise psycopg.OperationalError(result.get_error_message())
    if block:
        yield block


def _parsed(block: bytearray, schema: pa.Schema) -> pa.Table:
    # Arrow would take U+FEFF at the start of the first cell for a byte order mark.
    text = b"\n" + block
    return csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=schema.names, block_size=len(text), skip_rows=1),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
