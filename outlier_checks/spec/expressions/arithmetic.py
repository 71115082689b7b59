"""Operators and functions on NumPy arrays of numbers, in which whole numbers stay exact."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from outlier_checks.spec.expressions.operands import WIDE
from outlier_checks.spec.expressions.signatures import COMPARISONS

_LONG_LIST = 8


def _extent(data: Any) -> int:
    return max(-int(data.min(initial=0)), int(data.max(initial=0)))


def in_one_dtype(*data: Any) -> list[Any]:
    """Floats if any is; else whole numbers, which are wide if any is."""
    if any(each.dtype.kind == "f" and each.dtype != WIDE for each in data):
        return [each.astype(np.float64, copy=False) for each in data]
    return [each.astype(np.result_type(*data), copy=False) for each in data]


def exact(function: Callable[..., Any], *data: Any) -> Any:
    """Arithmetic in which whole numbers stay whole, and widen where they might wrap round."""
    data = tuple(in_one_dtype(*data))
    if data[0].dtype.kind == "i":
        extents = [_extent(each) for each in data]
        largest = extents[0] * extents[1] if function is operator.mul else sum(extents)
        divides = function in (operator.floordiv, operator.mod)
        if largest >= 2**63 or (divides and not data[1].all()):
            data = tuple(each.astype(WIDE) for each in data)
    return function(*data)


def in_floats(function: Any, *data: Any) -> Any:
    return function(*data, dtype=np.float64)


def _round(data: Any, decimals: Any = 0) -> Any:
    if data.dtype.kind == "i" and decimals >= 0:
        return data
    floats = data.astype(np.float64)
    rounded = np.round(floats, int(decimals))
    return np.where(np.isfinite(rounded), rounded, floats)


def _comparable(data: Any, other: Any) -> Any:
    """As in pandas, a constant takes the precision of a float32 column, so 0.1 equals 0.1."""
    if data.ndim == 0 and other.dtype in (np.float16, np.float32):
        return data.astype(other.dtype)
    return data.astype(np.float64) if data.dtype == WIDE and other.dtype == np.float64 else data


def _compare(function: Any, left: Any, right: Any) -> Any:
    return function(_comparable(left, right), _comparable(right, left))


def _among(data: Any, *choices: Any) -> Any:
    if len(choices) > _LONG_LIST and not any(choice.ndim for choice in choices):
        return np.isin(data, [_comparable(choice, data) for choice in choices])
    return reduce(operator.or_, (_compare(np.equal, data, choice) for choice in choices))


ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "+": partial(exact, operator.add),
    "-": partial(exact, operator.sub),
    "*": partial(exact, operator.mul),
    "//": partial(exact, operator.floordiv),
    "%": partial(exact, operator.mod),
    "negative": partial(exact, operator.neg),
    "abs": partial(exact, abs),
    "/": partial(in_floats, np.divide),
    "**": partial(in_floats, np.power),
    **{name: partial(in_floats, getattr(np, name)) for name in ("sqrt", "log", "log1p")},
    "round": _round,
    "least": lambda *data: reduce(np.minimum, in_one_dtype(*data)),
    "greatest": lambda *data: reduce(np.maximum, in_one_dtype(*data)),
    **{sign: partial(_compare, getattr(np, name)) for sign, name in COMPARISONS.items()},
    "in": _among,
    "not": np.logical_not,
}
