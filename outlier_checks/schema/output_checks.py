"""Pandera's checks on values, reduced to those that an action on some columns can violate."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from functools import partial
from typing import Any

import pandas as pd
from pandera.api.pandas.components import Column
from pandera.api.pandas.container import DataFrameSchema
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrorReason as Reason

from outlier_checks.engine.checked import OutputCheck, Violation
from outlier_checks.schema.components import altered, unique_keys
from outlier_checks.schema.faults import Call, find_faults
from outlier_checks.schema.matching import with_time_limit
from outlier_checks.schema.pandera_problems import check_of, column_of, fault_of
from outlier_checks.spec.patterns import covered_by


def build_output_check(
    schema: DataFrameSchema, changed_columns: Collection[Hashable]
) -> OutputCheck | None:
    """Return None if `schema` has no check that can read `changed_columns`.

    Parsers, coercion and defaults have already run, and actions keep each column's type.
    """
    columns = {}
    for name, column in schema.columns.items():
        is_changed = bool(covered_by(name, column.regex, changed_columns))
        checks = [
            check for check in _get_error_checks(column) if is_changed or check.groupby is not None
        ]
        unique = column.unique and is_changed
        if checks or unique:
            options = {"regex": column.regex, "nullable": True, "required": False}
            columns[name] = with_time_limit(
                Column(checks=checks, unique=unique, name=name, **options)
            )
    table_checks = _get_error_checks(schema)
    keys = [key for key in unique_keys(schema) if any(name in changed_columns for name in key)]
    if not (columns or table_checks or keys):
        return None
    # The constructor would refuse a `groupby` on a column that is not listed.
    reduced = altered(DataFrameSchema(checks=table_checks, unique=keys or None), columns=columns)
    return partial(_find_violations, reduced)


def _get_error_checks(component: Any) -> list[Any]:
    return [check for check in component.checks if not check.raise_warning]


def _find_violations(schema: DataFrameSchema, frame: pd.DataFrame) -> list[Violation]:
    with config_context(True, ValidationDepth.SCHEMA_AND_DATA):
        _, faults = find_faults(schema, frame, Call(True, {}))
    violations = []
    for error, rows in faults:
        column = column_of(error)
        columns: tuple[Hashable, ...] = () if column is None else (column,)
        if getattr(error.check, "groupby", None) is not None:
            columns = ()
        if error.reason_code is Reason.DUPLICATES:
            columns = tuple(frame.columns)
        violations.append(Violation(check_of(error), columns, fault_of(error), rows))
    return violations
