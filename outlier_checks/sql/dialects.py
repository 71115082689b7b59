"""How each database spells what a query needs. In a template, {0} stands for the operand.

A query is written without seeing the table, so some templates ask for a column's type as it runs.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from outlier_checks.backends.database.database import POSTGRES_INTERVAL_MICROSECONDS
from outlier_checks.backends.database.names import quoted
from outlier_checks.sql.text import get_normalization_template

# What dbt and Spark fill in, even between quotes; and what could steer a terminal or a CI runner.
_SPELLED_BY_CODE = re.compile(r"([{\\\x00-\x1f\x7f-\x9f]|#(?=#))")
_UNSAFE_IN_A_NAME = re.compile(r"\{[{%#]|\$\{|[\x00\x1b\x9b]|##(vso)?\[")
# As the database backend does, an infinite date is judged as the first or last day of the calendar.
_FINITE_DATE = (
    "CASE WHEN isfinite({0}) THEN %s WHEN {0} > DATE '2000-01-01' THEN 253402214400000000 "
    "WHEN {0} IS NOT NULL THEN -62135596800000000 END"
)


@dataclass(frozen=True, kw_only=True)
class SqlDialect:
    name: str
    quote: str = '"'
    double: str = "CAST({0} AS DOUBLE)"
    text: str
    exactly: str = "{0}"
    """Text that compares byte by byte, whatever the column's collation."""
    character: str = "chr({0})"
    constant: str = "{0}"
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    without_nan: str = "nullif({0}, CAST('NaN' AS DOUBLE))"
    number_column: str = "{0}"
    condition_column: str = "CAST({0} AS BOOLEAN)"
    date_column: str
    duration_column: str | None
    """Both in microseconds. Dates count from 1970, in UTC if they have a time zone."""
    calendar: str = "extract({part} FROM DATE '1970-01-01' + CAST({0} AS INTEGER))"
    floor: str = "floor({0})"
    least: str = "least"
    greatest: str = "greatest"
    is_text: str
    is_float32: str
    is_fractional: str
    as_fraction: str = "TRY_CAST({text} AS DOUBLE)"
    is_timestamp: str
    as_timestamp: str
    """Like `as_fraction`, it compiles for any column, and is right if the test before it holds."""
    fraction_text: str
    """Text that tells any two doubles apart."""
    has_booleans: bool = True
    for_all: str = "NOT EXISTS (SELECT 1 FROM {table} AS other WHERE NOT {0})"

    def column(self, name: object) -> str:
        if _UNSAFE_IN_A_NAME.search(str(name)):
            raise ValueError(f"the name {name!r} could be taken for a template; rename the column")
        # Qualified, since SQLite takes a bare misspelt name for text.
        return f"source.{quoted(name, self.quote)}"

    def normalize_text(self, column: str) -> str:
        """A column of any type as trimmed NFC text."""
        return get_normalization_template(self.name).format(self.text.format(column))

    def number(self, value: float) -> str:
        if math.isinf(value):
            return self.infinity if value > 0 else f"(-{self.infinity})"
        digits = repr(float(value))
        spelled = self.constant.format(digits if "e" in digits else f"{digits}e0")
        return f"({spelled})" if digits[0] == "-" else spelled

    def string(self, value: str) -> str:
        parts = [
            self.character.format(ord(part)) if at % 2 else self._plain(part)
            for at, part in enumerate(_SPELLED_BY_CODE.split(value))
            if part or not value
        ]
        return parts[0] if len(parts) == 1 else f"({' || '.join(parts)})"

    def _plain(self, text: str) -> str:
        # Spark reads 'it''s' as two strings, which it joins.
        return "'" + text.replace("'", "\\'" if self.quote == "`" else "''") + "'"


_DUCKDB = SqlDialect(
    name="duckdb",
    text="CAST({0} AS VARCHAR)",
    exactly='({0} COLLATE "binary")',
    date_column=_FINITE_DATE % "epoch_us({0})",
    duration_column="epoch_us({0})",
    is_text="typeof({0}) LIKE 'VARCHAR%'",
    is_float32="typeof({0}) = 'FLOAT'",
    is_fractional="regexp_matches(typeof({0}), '^(FLOAT|DOUBLE|DECIMAL)')",
    is_timestamp="typeof({0}) LIKE 'TIMESTAMP%'",
    as_timestamp="TRY_CAST({text} || if(typeof({0}) LIKE '%ZONE', '', '+00') AS TIMESTAMPTZ)",
    fraction_text="CAST({0} AS VARCHAR)",
    # It would work out a subquery for every row, even where no row needs it.
    for_all="len(list_filter((SELECT list(t) FROM {table} AS t), lambda other: NOT {0})) = 0",
)
# coalesce gives the type beneath a domain.
_POSTGRES_TYPE = "pg_typeof(coalesce({0}, NULL)) = ANY (CAST('{{%s}}' AS regtype[]))"
_POSTGRES = SqlDialect(
    name="postgres",
    double="CAST({0} AS float8)",
    text="CAST({0} AS text)",
    exactly='({0} COLLATE "C")',
    constant="{0}::float8",
    infinity="'Infinity'::float8",
    without_nan="nullif({0}, 'NaN'::float8)",
    date_column=_FINITE_DATE % "extract(epoch FROM {0}) * 1000000",
    duration_column=POSTGRES_INTERVAL_MICROSECONDS,
    is_text=_POSTGRES_TYPE % "text,varchar,bpchar",
    is_float32=_POSTGRES_TYPE % "float4",
    is_fractional=_POSTGRES_TYPE % "float4,float8,numeric",
    as_fraction="CAST({text} AS float8)",
    is_timestamp=_POSTGRES_TYPE % "timestamp,timestamptz",
    as_timestamp=(
        f"CAST({{text}} || CASE WHEN {_POSTGRES_TYPE % 'timestamp'} THEN '+00' ELSE '' END "
        "AS timestamptz)"
    ),
    fraction_text="CAST({0} AS text)",
)
_SQLITE = SqlDialect(
    name="sqlite",
    double="CAST({0} AS REAL)",
    text="CAST({0} AS TEXT)",
    exactly="({0} COLLATE BINARY)",
    character="char({0})",
    infinity="9e999",
    without_nan="{0}",
    number_column="nullif({0}, '')",
    condition_column="(nullif({0}, '') <> 0)",
    # Its own functions round to milliseconds, so the fraction of a second is read apart.
    date_column=(
        "(strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')) * 1000000 + "
        "CASE substr({0}, 20, 1) WHEN '.' THEN round(substr({0}, 20) * 1000000) ELSE 0 END)"
    ),
    duration_column=None,
    calendar="strftime('%{code}', {0} * 86400, 'unixepoch')",
    least="min",
    greatest="max",
    is_text="typeof({0}) = 'text'",
    is_float32="0",
    is_fractional="typeof({0}) = 'real'",
    as_fraction="{0}",
    is_timestamp="({0} GLOB '????-??-??*' AND julianday({0}) IS NOT NULL)",
    as_timestamp="{0}",
    fraction_text="quote({0})",
    has_booleans=False,
)
_SPARK = SqlDialect(
    name="spark",
    quote="`",
    text="CAST({0} AS STRING)",
    date_column=(
        "CASE typeof({0}) WHEN 'timestamp' THEN unix_micros(CAST({0} AS TIMESTAMP)) ELSE "
        "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', CAST({0} AS TIMESTAMP_NTZ)) END"
    ),
    duration_column="CAST(CAST({0} AS INTERVAL SECOND) AS DECIMAL(25, 6)) * 1000000",
    floor="CASE WHEN abs({0}) < 4e15 THEN CAST(floor({0}) AS DOUBLE) ELSE {0} END",
    is_text="typeof({0}) LIKE 'string%'",
    is_float32="typeof({0}) = 'float'",
    is_fractional="typeof({0}) RLIKE '^(float|double|decimal)'",
    is_timestamp="typeof({0}) LIKE 'timestamp%'",
    as_timestamp="TRY_CAST({text} || if(typeof({0}) = 'timestamp', '', '+00') AS TIMESTAMP)",
    fraction_text="CAST({0} AS STRING)",
)
DIALECTS = {dialect.name: dialect for dialect in (_DUCKDB, _POSTGRES, _SQLITE, _SPARK)}
