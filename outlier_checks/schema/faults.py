"""Run Pandera on a table, and find the position of each row that it objects to."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandera.api.pandas.container import DataFrameSchema
from pandera.errors import SchemaError, SchemaErrors
from pandera.errors import SchemaErrorReason as Reason

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.judging.verdict import NO_ROWS
from outlier_checks.schema.components import altered
from outlier_checks.schema.pandera_problems import column_of, is_about_index


class Call(NamedTuple):
    """How `validate` was called on a pandas table."""

    lazy: bool
    subsample: dict[str, Any]
    """Those of Pandera's `head`, `tail`, `sample` and `random_state` that were given."""


class Fault(NamedTuple):
    error: Any
    rows: Ints = NO_ROWS


def cannot_check(schema: Any, cause: object) -> Any:
    message = f"Pandera could not check this table: {cause}"
    error = SchemaError(schema, None, message, message, reason_code=Reason.CHECK_ERROR)
    error.__cause__ = cause if isinstance(cause, BaseException) else None
    return error


def gave_up(error: Any) -> bool:
    """Whether the error is from `cannot_check`."""
    return error.reason_code is Reason.CHECK_ERROR and error.check is None


def find_faults(
    schema: DataFrameSchema, table: pd.DataFrame, call: Call
) -> tuple[pd.DataFrame, list[Fault]]:
    """The table as Pandera leaves it, and its faults. Unless lazy, Pandera may raise the first."""
    schema = _without_sound_columns(schema, table)
    # Pandera leaves repeated labels out of a subsample, and with them their rows' faults.
    skips_rows = bool(call.subsample) and not table.index.is_unique
    validated, errors = _attempt(schema, table, call.lazy or skips_rows, call.subsample)
    labels = validated.index
    faults = [Fault(error, _rows_at_fault(error, labels)) for error in errors]
    if skips_rows or (errors and not _has_plain_labels(labels)):
        # Pandera speaks of rows by label, so where labels are not unique it gets positions.
        by_position = altered(schema, index=None), table.reset_index(drop=True)
        validated, errors = _attempt(*by_position, True, call.subsample)
        located = [Fault(error, _rows_at_fault(error, validated.index)) for error in errors]
        faults = _matched(faults, located, labels, all_count=skips_rows)
        validated.index = labels
    return validated, faults


def _has_plain_labels(index: pd.Index) -> bool:
    return index.nlevels == 1 and index.is_unique and not index.hasnans


def _matched(
    faults: list[Fault], located: list[Fault], index: pd.Index, *, all_count: bool
) -> list[Fault]:
    """The `faults` seen with the true index, each with the rows `located` without it."""

    def identity(fault: Fault) -> Any:
        error = fault.error
        return is_about_index(error), repr(column_of(error)), error.check_index, str(error.check)

    for error, _ in located:
        cases = error.failure_cases
        if (
            isinstance(cases, pd.DataFrame)
            and "index" in cases
            and cases["index"].dtype.kind == "i"
        ):
            labels = index.take(cases["index"].to_numpy()).to_flat_index()
            error.failure_cases = cases.assign(index=labels.array)
    if located and (all_count or any(gave_up(fault.error) for fault in faults)):
        known = set(map(identity, located))
        return located + [f for f in faults if f.error.check and identity(f) not in known]
    # A check that reads the index knows its own rows, if any.
    twins = {identity(fault): fault for fault in located}
    return [f if len(f.rows) else twins.get(identity(f), f) for f in faults]


def _without_sound_columns(schema: DataFrameSchema, table: pd.DataFrame) -> DataFrameSchema:
    """Pandera takes half a millisecond a column even to confirm a dtype and the lack of nulls."""
    if schema.strict or schema.ordered or schema.dtype or schema.add_missing_columns:
        return schema
    counts = Counter(table.columns)

    def is_sound(name: Any, column: Any) -> bool:
        if counts[name] != 1 or column.default is not None:
            return False
        if column.checks or column.parsers or column.unique or column.regex:
            return False
        dtype = (series := table[name]).dtype
        if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
            return False
        if column.dtype is not None and str(column.dtype) != dtype.name:
            return False
        return (
            column.nullable or dtype.kind != "f" or not np.isnan(series.to_numpy().min(initial=0))
        )

    return altered(schema, columns={n: c for n, c in schema.columns.items() if not is_sound(n, c)})


def _attempt(
    schema: DataFrameSchema, table: pd.DataFrame, lazy: bool, subsample: dict[str, Any]
) -> tuple[pd.DataFrame, list[Any]]:
    keys = "columns index checks dtype strict unique unique_column_names".split()
    if not any(getattr(schema, key) for key in keys):
        # With nothing to check, Pandera's backends need not even load.
        return table.copy(deep=False), []
    private = table.copy(deep=False)
    try:
        inplace = schema.strict != "filter"
        return schema.validate(private, lazy=lazy, inplace=inplace, **subsample), []
    except Exception as error:
        if not lazy and isinstance(error, SchemaError | SchemaErrors):
            raise
        if isinstance(error, SchemaErrors):
            return error.data, error.schema_errors
        # Pandera has no answer for some tables, such as one with a repeated column name.
        repeated = [
            name for name in table.columns[table.columns.duplicated()] if name in schema.columns
        ]
        cause = f'several columns are named "{repeated[0]}"; rename them' if repeated else error
        return table.copy(deep=False), [cannot_check(schema, cause)]


def _rows_at_fault(error: Any, labels: pd.Index) -> Ints:
    # Failure cases omit null cells and may be cut short, so the check's own output comes first.
    output, cases = error.check_output, error.failure_cases
    if isinstance(output, pd.DataFrame):
        output = output.all(axis="columns")
    if isinstance(output, pd.Series) and output.index.equals(labels):
        return np.flatnonzero(~output.to_numpy(bool, na_value=True))
    if is_about_index(error):
        return _labels_at_fault(error, labels)
    if not _has_plain_labels(labels):
        return NO_ROWS
    if isinstance(output, pd.Series):
        failing = output.index[~output.to_numpy(bool, na_value=True)]
    elif isinstance(cases, pd.DataFrame) and "index" in cases:
        failing = pd.Index(cases["index"])
    else:
        return NO_ROWS
    rows = np.unique(labels.get_indexer(failing))
    return rows[rows >= 0]


def _labels_at_fault(error: Any, index: pd.Index) -> Ints:
    cases = error.failure_cases
    if not isinstance(cases, pd.DataFrame):
        return NO_ROWS
    if index.nlevels > 1:
        named = cases["column"].iloc[0] if "column" in cases and len(cases) else error.schema.name
        if named is None or index.names.count(named) != 1:
            # With no name to tell the level by, there is only the text of each label.
            return np.flatnonzero(index.map(str).isin(cases["index"].map(str)))
        index = index.get_level_values(named)
    if error.reason_code is Reason.SERIES_CONTAINS_DUPLICATES:
        keep: Any = {"exclude_first": "first", "exclude_last": "last"}
        return np.flatnonzero(index.duplicated(keep.get(error.schema.report_duplicates, False)))
    return np.flatnonzero(index.isin(cases["failure_case"]))
