"""Pandera's errors as short sentences that name the column, the rows and the fix."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from pandera.api.pandas.components import Index, MultiIndex
from pandera.errors import SchemaErrorReason as Reason

from outlier_checks.errors import ROWS_KEPT, Problem, did_you_mean

_EXAMPLES = 3
_ABOUT_TYPE = (Reason.SERIES_CONTAINS_NULLS, Reason.WRONG_DATATYPE, Reason.DATATYPE_COERCION)
FIXES = {
    Reason.SERIES_CONTAINS_NULLS: "add nullable: true to allow missing values",
    Reason.COLUMN_NOT_IN_DATAFRAME: "add required: false if it is optional",
    Reason.WRONG_DATATYPE: "add coerce: true to convert it",
}


def column_of(error: Any) -> Any:
    if error.reason_code in (Reason.COLUMN_NOT_IN_DATAFRAME, Reason.COLUMN_NOT_IN_SCHEMA):
        return error.failure_cases
    if hasattr(error.schema, "columns"):
        return None
    return error.schema.name if error.column_name is None else error.column_name


def is_about_index(error: Any) -> bool:
    return isinstance(error.schema, Index | MultiIndex)


def check_of(error: Any) -> str:
    if error.reason_code is Reason.COLUMN_NOT_IN_DATAFRAME:
        return "required"
    check = error.check
    return str(getattr(check, "error", None) or getattr(check, "name", check) or "pandera")


def subject_of(error: Any) -> str:
    if is_about_index(error):
        return "the index"
    return "the row" if (column := column_of(error)) is None else f'column "{column}"'


def fault_of(error: Any) -> str:
    """What is wrong with one row."""
    subject = subject_of(error)
    if error.reason_code is Reason.DUPLICATES and isinstance(error.failure_cases, str):
        return error.failure_cases
    if error.reason_code is Reason.SERIES_CONTAINS_NULLS:
        return f"{subject} has no value"
    if error.reason_code in (Reason.SERIES_CONTAINS_DUPLICATES, Reason.DUPLICATES):
        return f"{subject} is not unique"
    if error.reason_code is Reason.DATATYPE_COERCION:
        return f"{subject} cannot be converted to {error.schema.dtype}"
    return f"{subject} fails {check_of(error)}"


def describe(error: Any, rows: Sequence[int], names: Iterable[Any]) -> Problem:
    """`rows` are the positions at fault, where known, and `names` the table's columns."""
    column = column_of(error)
    if error.reason_code is Reason.COLUMN_NOT_IN_DATAFRAME:
        hint = did_you_mean(column, names)
        hint = hint if hint.endswith("?") else f"; {FIXES[error.reason_code]}"
        return Problem(f'column "{column}" is not in the table{hint}', "required", str(column))
    fix = f"; {FIXES[error.reason_code]}" if error.reason_code in FIXES else ""
    place = {
        "check": check_of(error),
        "column": None if column is None else str(column),
        "rows": tuple(rows[:ROWS_KEPT]),
        "about_type": error.reason_code in _ABOUT_TYPE,
    }
    if error.reason_code is Reason.COLUMN_NOT_IN_SCHEMA:
        message = f'column "{column}" is not in the schema, which is strict'
    elif error.reason_code is Reason.INVALID_COLUMN_NAME:
        message = f'no column matches "{column}"; {FIXES[Reason.COLUMN_NOT_IN_DATAFRAME]}'
    elif len(rows) and error.reason_code is not Reason.WRONG_DATATYPE:
        return Problem.in_rows(fault_of(error), len(rows), _examples(error) + fix, **place)
    else:
        message = (str(error).strip().splitlines() or [""])[0][:300].rstrip(":")
        if column is not None and str(column) not in message:
            message = f'column "{column}": {message}'
    return Problem(message + fix, **place)  # type: ignore[arg-type]


def _examples(error: Any) -> str:
    cases = error.failure_cases
    if not isinstance(cases, pd.DataFrame) or error.reason_code is Reason.SERIES_CONTAINS_NULLS:
        return ""
    shown = ", ".join(map(reprlib.repr, cases["failure_case"].head(_EXAMPLES).tolist()))
    return shown and f", such as {shown}"
