"""Bounds that a schema gives, in a column's own integers or floats, where they are exact."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from typing import Any, cast

import numpy as np

from outlier_checks.detectors.core.bounds import kind_of
from outlier_checks.detectors.core.fence import FenceDetector, Fences, FittedFences
from outlier_checks.detectors.fences.cutoff import last_kept
from outlier_checks.errors import DataError
from outlier_checks.judging.column import Column, moment
from outlier_checks.judging.inputs import Inputs

_EXAMPLES = {"number": "500", "date": "2026-03-31", "duration": "90min"}


def given_edges(inputs: Inputs) -> tuple[Any, Any] | None:
    """The lowest and highest value of the column's `raw` that the method's bounds keep."""
    if (bounds := inputs.rule.detector.bounds) is None:
        return None
    (column,), kind = inputs.columns, next(kind_of(b) for b in bounds if b is not None)
    if column.kind != kind:
        missing = 0 if column.missing is None else column.missing.sum()
        if column.kind != "empty" and len(column.raw) > missing:
            raise DataError(
                f'column "{column.name}" holds {column.kind}s, but the bounds are {kind}s; '
                f"write them like {_EXAMPLES[column.kind]}"
            )
        bounds = None, None
    return _edge(bounds[0], column, upper=False), _edge(bounds[1], column, upper=True)


def given_fences(inputs: Inputs) -> FittedFences | None:
    """The same as encoded values, for scores and pictures."""
    if (edges := given_edges(inputs)) is None:
        return None
    ticks = inputs.columns[0].ticks_per_second
    lower, upper = (np.array([(e - inputs.encodings[0].origin * ticks) / ticks]) for e in edges)
    return FittedFences(cast(FenceDetector, inputs.rule.detector), Fences.between(lower, upper))


def _edge(bound: Any, column: Column, *, upper: bool) -> int | float:
    if bound is None or not column.is_time:
        return last_kept(bound, column.raw.dtype, upper=upper)
    if isinstance(bound, timedelta):
        nanoseconds = bound // timedelta(microseconds=1) * 1000
    else:
        nanoseconds = _nanoseconds(bound, column, upper=upper)
    per_tick = 10**9 // column.ticks_per_second
    return nanoseconds // per_tick if upper else -(-nanoseconds // per_tick)


def _nanoseconds(bound: date, column: Column, *, upper: bool) -> int:
    if upper and not isinstance(bound, datetime):
        if bound == date.max:
            return 10**30
        return _nanoseconds(bound + timedelta(days=1), column, upper=False) - 1
    if getattr(bound, "tzinfo", None) is not None and column.zone is None:
        raise DataError(
            f'column "{column.name}" has no time zone, but the bound {bound} has one; remove it '
            "from the bound, or give the column one"
        )
    stamp = moment(bound, column.zone, latest=upper)
    return int(stamp.as_unit("us", round_ok=True).asm8.view("i8")) * 1000 + stamp.nanosecond
