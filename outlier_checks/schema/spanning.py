"""Pandera's checks that span rows, which no partition can run alone."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from pandera.api.pandas.components import Column
from pandera.api.pandas.container import DataFrameSchema
from pandera.errors import SchemaErrorReason as Reason

from outlier_checks.schema.components import altered, levels_of, unique_keys, with_levels
from outlier_checks.spec.patterns import covered_by

_REPEATS = (Reason.SERIES_CONTAINS_DUPLICATES, Reason.DUPLICATES)
_INDEX = "the index"


class SpanningCheck(NamedTuple):
    columns: list[Any]
    select: Callable[[pd.DataFrame], pd.DataFrame]
    by_value: bool
    schema: DataFrameSchema
    reasons: tuple[Reason, ...]


def split_spanning(
    schema: DataFrameSchema, names: Sequence[Hashable]
) -> tuple[DataFrameSchema, list[SpanningCheck]]:
    """The schema without such checks, and a small schema for each of them."""

    def small(columns: dict[Any, Any], **more: Any) -> DataFrameSchema:
        shared = {key: getattr(schema, key) for key in ("coerce", "report_duplicates")}
        more.setdefault("drop_invalid_rows", schema.drop_invalid_rows)
        return DataFrameSchema(columns, **shared, **more)

    listed = {
        name: altered(column, name=name, regex=False, checks=[], unique=False, nullable=True)
        for key, column in schema.columns.items()
        for name in covered_by(key, column.regex, names)
    }
    found: list[SpanningCheck] = []

    def alone(
        component: Any, bare: Any, reads: list[Any], select: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> None:
        """`bare` is the column or level of the index as a column that checks nothing."""
        if component.unique:
            unique = small({bare.name: altered(bare, unique=True)})
            found.append(SpanningCheck(reads, select, True, unique, _REPEATS))
        if checks := list(filter(_needs_every_value, component.checks)):
            whole = altered(bare, checks=checks, drop_invalid_rows=False)
            reasons = (Reason.DATAFRAME_CHECK, Reason.CHECK_ERROR)
            every = small({bare.name: whole}, drop_invalid_rows=False)
            found.append(SpanningCheck(reads, select, False, every, reasons))

    for key, column in schema.columns.items():
        for name in covered_by(key, column.regex, names):
            alone(column, listed[name], [name], partial(_columns, [name]))
    for key in unique_keys(schema):
        if present := [name for name in key if name in names]:
            joint = small(
                {name: listed[name] for name in present if name in listed}, unique=present
            )
            found.append(SpanningCheck(present, partial(_columns, present), True, joint, _REPEATS))
    for number, level in enumerate(levels_of(schema)):
        options = {key: getattr(level, key) for key in ("report_duplicates", "drop_invalid_rows")}
        alone(level, Column(name=_INDEX, nullable=True, **options), [], partial(_level, number))
    columns = {name: _local(column) for name, column in schema.columns.items()}
    index = with_levels(schema.index, list(map(_local, levels_of(schema))))
    return altered(schema, columns=columns, index=index, _unique=None), found


def _needs_every_value(check: Any) -> bool:
    """Told by its function, since users may give a check any name."""
    return getattr(check._check_fn, "__name__", None) == "unique_values_eq"


def _local(component: Any) -> Any:
    checks = [check for check in component.checks if not _needs_every_value(check)]
    return altered(component, unique=False, checks=checks)


def _columns(names: list[Any], frame: pd.DataFrame) -> pd.DataFrame:
    return frame.loc[:, frame.columns.isin(names)]


def _level(number: int, frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({_INDEX: frame.index.get_level_values(number)})
