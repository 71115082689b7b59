"""What each operator and function does, to operands of the types that its signature names."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.spec.expressions.arithmetic import ON_NUMBERS, exact, in_floats, in_one_dtype
from outlier_checks.spec.expressions.operands import (
    WIDE,
    Operand,
    mask_or_none,
    numbers,
    plain_text,
    union_of,
)
from outlier_checks.spec.expressions.reading import as_duration
from outlier_checks.spec.expressions.text import compare_text
from outlier_checks.spec.expressions.times import (
    CALENDAR,
    in_one_unit,
    in_one_zone,
    wall_clock,
    zone_of,
)

_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}


def apply(name: str, operands: Sequence[Operand], result_type: str) -> Operand:
    """Raises `ValueError` if the operands cannot go together."""
    if name in ("and", "or"):
        return _connect(name == "or", *operands)
    if name == "datetime":
        day, time = operands
        time = as_duration(time, clock=True) if time.type == "text" else time
        return apply("+", [apply("date", [day], "date"), time], "date")
    if name in CALENDAR:
        operands = [wall_clock(operands[0])]
    operands = in_one_zone(in_one_unit(operands))
    per_second = max(operand.ticks_per_second for operand in operands)
    if name == "coalesce":
        result, missing = _coalesce(operands)
    else:
        result = _compute(name, operands, per_second)
        missing = union_of(*(operand.missing for operand in operands))
    if result_type == "text":
        return Operand("text", result, missing)
    if result_type == "condition":
        return Operand("condition", np.asarray(result), missing)
    if result_type == "number":
        return numbers(result, missing)
    # What is left are dates and durations, which count whole ticks.
    if result.dtype.kind == "f":
        result, missing = (
            np.rint(result).astype(WIDE),
            union_of(missing, mask_or_none(~np.isfinite(result))),
        )
    zone = zone_of(operands) if result_type == "date" else None
    return Operand(result_type, np.asarray(result), missing, per_second, zone)


def _compute(name: str, operands: Sequence[Operand], ticks_per_second: int) -> Any:
    """The result in every row. It means nothing where an operand is missing."""
    data = [operand.data for operand in operands]
    if operands[0].type == "text":
        return compare_text(name, *data)
    if name == "date":
        midnight = CALENDAR[name](data[0] // ticks_per_second)
        return exact(operator.mul, midnight, np.array(ticks_per_second))
    if name in CALENDAR:
        return CALENDAR[name](data[0] // ticks_per_second)
    if name in _SECONDS:
        return in_floats(np.divide, data[0], np.array(ticks_per_second * _SECONDS[name]))
    return ON_NUMBERS[name](*data)


def _connect(decisive: bool, left: Operand, right: Operand) -> Operand:
    """`or` if True decides the result, else `and`. A decisive operand outweighs a missing one."""
    missing = union_of(left.missing, right.missing)
    if missing is None:
        return Operand("condition", left.data | right.data if decisive else left.data & right.data)
    decided = known_as(decisive, left) | known_as(decisive, right)
    return Operand("condition", decided if decisive else ~decided, mask_or_none(missing & ~decided))


def known_as(truth: bool, condition: Operand) -> Any:
    """Where a condition is not missing, and has this value."""
    matches = condition.data if truth else ~condition.data
    return matches if condition.missing is None else matches & ~condition.missing


def _coalesce(operands: Sequence[Operand]) -> tuple[Any, Any]:
    if operands[0].type == "text":
        text = pc.coalesce(*(plain_text(operand.data) for operand in operands))
        return text, None if isinstance(text, pa.Scalar) else mask_or_none(
            np.asarray(text.is_null())
        )
    data, missing = operands[0].data, operands[0].missing
    for other in operands[1:]:
        gaps = np.array(False) if missing is None else missing
        data = np.where(gaps, *in_one_dtype(other.data, data))
        missing = None if other.missing is None else mask_or_none(gaps & other.missing)
    return data, missing
