"""New values for outliers: their fences or their expected values, in the column's own dtype."""

from __future__ import annotations

import math
from collections.abc import Hashable
from datetime import date, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.errors import DataError
from outlier_checks.judging.blame import guilty_cells
from outlier_checks.judging.column import Column
from outlier_checks.judging.display import in_own_units
from outlier_checks.judging.verdict import Verdict

_SECONDS_A_DAY = 86_400


def clipped(verdicts: list[Verdict], rows: Ints) -> Any:
    """New values for `rows`: inside the fences of every rule that flagged each of them.

    Where those fences leave no room between them, the upper one wins.
    """
    column = _repairable(verdicts[0].inputs.columns[0], "clipped")
    raw = column.raw[rows]
    hits = []
    for verdict in verdicts:
        if (fences := verdict.fences(rows[hit := verdict.flagged[rows]])) is not None:
            hits.append((hit, *verdict.edges(fences)))
    values = raw.astype(np.result_type(np.float64, *(lower for _, lower, _ in hits)))
    with np.errstate(invalid="ignore"):
        for hit, lower, _ in hits:
            values[hit] = np.where(values[hit] < lower, lower, values[hit])
        for hit, _, upper in hits:
            values[hit] = np.where(values[hit] > upper, upper, values[hit])
    if (stuck := (values == raw) | (abs(values) == math.inf)).any():
        row = rows[stuck.argmax()]
        raise DataError(
            f'column "{column.name}": {column.series.iloc[row]} in row {row} has no fence to be '
            "clipped to; add a rule that drops or nullifies it, or a fence on that side"
        )
    return _in_own_type(values, raw, column)


def replaced(verdict: Verdict, name: Hashable, rows: Ints) -> Any:
    """The expected values of this column in `rows`."""
    place = verdict.rule.columns.index(name)
    column = _repairable(verdict.inputs.columns[place], "replaced")
    expected = guilty_cells(verdict, rows, place).values
    if (unknown := ~np.isfinite(expected)).any():
        row = rows[unknown.argmax()]
        raise DataError(
            f'column "{column.name}": {column.series.iloc[row]} in row {row} has no expected '
            "value to be replaced by; add a rule that drops or nullifies it"
        )
    if column.raw.dtype.kind != "f" and not column.is_time:
        expected = expected.round()
    values = verdict.inputs.encodings[place].raw_values(expected, column)
    return _in_own_type(values, column.raw[rows], column)


def _repairable(column: Column, how: str) -> Column:
    if isinstance(dtype := column.series.dtype, pd.CategoricalDtype | pd.SparseDtype):
        raise DataError(f'column "{column.name}" cannot be {how} as {dtype}; convert it')
    return column


def _in_own_type(values: NDArray[Any], raw: NDArray[Any], column: Column) -> Any:
    """Rounded away from the old values, so that a clipped one stays inside its fence."""
    lowered = np.asarray(values < raw, dtype=bool)
    if column.is_time:
        return _as_times(values, raw, lowered, column)
    if raw.dtype.kind != "f":
        return _as_integers(values, lowered, raw.dtype)
    if (step := _decimal_step(column.series)) is not None:
        exact = Context(prec=400)
        return [
            Decimal(repr(value)).quantize(step, ROUND_FLOOR if down else ROUND_CEILING, exact)
            for value, down in zip(values.tolist(), lowered.tolist(), strict=True)
        ]
    narrow = values.astype(raw.dtype)
    overshot = np.where(lowered, narrow > values, narrow < values)
    inward = np.where(lowered, -np.inf, np.inf).astype(raw.dtype)
    return np.where(overshot, np.nextafter(narrow, inward), narrow)


def _as_integers(values: NDArray[Any], lowered: Mask, dtype: np.dtype[Any]) -> NDArray[Any]:
    if values.dtype != object:
        values = np.where(lowered, np.floor(values), np.ceil(values))
    limits = np.iinfo(dtype)
    return np.asarray(values.clip(limits.min, limits.max).astype(dtype))


def _as_times(values: NDArray[Any], raw: NDArray[Any], lowered: Mask, column: Column) -> Any:
    ticks = _as_integers(values, lowered, raw.dtype)
    if column.kind == "duration" or column.zone is not None:
        return in_own_units(ticks, column)
    day = _SECONDS_A_DAY * column.ticks_per_second
    first = column.series.dropna().iloc[0]
    holds_days = isinstance(first, date) and not isinstance(first, datetime)
    # A date-only max runs to the end of its day, but a date clipped to it stays a date.
    whole_days = holds_days | ((raw % day == 0) & ((ticks + 1) % day == 0))
    ticks = np.where(whole_days, np.where(lowered, ticks // day, -(-ticks // day)) * day, ticks)
    moments = in_own_units(ticks, column)
    return moments.date if holds_days else moments


def _decimal_step(series: pd.Series) -> Decimal | None:
    """The smallest step of a column of decimals."""
    if isinstance(series.dtype, pd.ArrowDtype):
        scale = getattr(series.dtype.pyarrow_dtype, "scale", None)
        return None if scale is None else Decimal(1).scaleb(-scale)
    if series.dtype != object:
        return None
    exponents = [
        int(v.as_tuple().exponent) for v in series if isinstance(v, Decimal) and v.is_finite()
    ]
    return Decimal(1).scaleb(min(exponents)) if exponents else None
