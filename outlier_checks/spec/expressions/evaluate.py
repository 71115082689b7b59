"""An expression's value in each row of a table."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Mask
from outlier_checks.errors import DataError
from outlier_checks.spec.expressions import reading, signatures
from outlier_checks.spec.expressions.operands import EMPTY, Operand, to_series
from outlier_checks.spec.expressions.operations import apply, known_as
from outlier_checks.spec.expressions.tree import (
    Constant,
    Expression,
    Name,
    Node,
    excerpt,
    possible_types,
)

ColumnGetter = Callable[[Hashable], pd.Series]


def evaluate(expression: Expression, column: ColumnGetter) -> pd.Series:
    """The value in each row, by position; a single value if the expression reads no column.

    `column` gives the column of each name. Raises `DataError` if one has the wrong type.

    >>> from outlier_checks.spec.expressions.parser import parse
    >>> table = pd.DataFrame({"tip": [1, 1, 0], "fare": [4, 0, 0]})
    >>> evaluate(parse("tip / fare"), table.__getitem__).tolist()
    [0.25, inf, nan]
    """
    result, length = _computed(expression, column)
    if result.type != "empty":
        return to_series(result, length)
    # Floats would pass for numbers, where the table's other partitions may give dates.
    is_number = possible_types(expression.tree) == {"number"}
    return pd.Series(np.full(length, np.nan if is_number else None))


def holds(expression: Expression, column: ColumnGetter) -> Mask:
    """The rows in which a condition is true, which are not those in which it is missing.

    >>> from outlier_checks.spec.expressions.parser import parse
    >>> table = pd.DataFrame({"payment": ["card", "cash", None]})
    >>> holds(parse("payment != 'cash'"), table.__getitem__).tolist()
    [True, False, False]
    """
    result, length = _computed(expression, column)
    if "condition" not in result.types():
        raise DataError(
            f"{_described(expression.tree, result)}, where a condition is needed; "
            "compare it with something, as in fare > 0"
        )
    return np.broadcast_to(known_as(True, _converted(result, "condition")), length).copy()


def _computed(expression: Expression, column: ColumnGetter) -> tuple[Operand, int]:
    series = {name: column(name) for name in expression.names}
    columns = {name: reading.of_series(values) for name, values in series.items()}
    with np.errstate(all="ignore"):
        return _value(expression.tree, columns), max(map(len, series.values()), default=1)


def _value(node: Node, columns: dict[Hashable, Operand]) -> Operand:
    if isinstance(node, Name):
        return columns[node.name]
    if isinstance(node, Constant):
        return reading.of_constant(node.value)
    given = [_value(operand, columns) for operand in node.operands]
    try:
        return _operate(node.operator, given)
    except ValueError as error:
        described = [
            _described(operand, value)
            for operand, value in zip(node.operands, given, strict=True)
            if not isinstance(operand, Constant) and value.type != "empty"
        ]
        raise DataError(f"in {excerpt(node)}, {' and '.join(described)}, but {error}") from None


def _operate(operator: str, given: list[Operand]) -> Operand:
    if operator == "missing":
        missing = given[0].missing
        return Operand("condition", np.array(False) if missing is None else missing)
    if not (forms := signatures.fitting(operator, [operand.types() for operand in given])):
        raise ValueError(signatures.needs(operator, len(given)))
    present = [
        operand
        for operand, wanted in zip(given, forms[0].operands, strict=True)
        if operand.type != "empty" and (wanted == "text" or not operand.is_blank)
    ]
    # An empty column empties the result, unless another operand can decide it or stand in.
    if operator not in ("and", "or") and len(present) < len(given):
        if operator != "coalesce" or not present:
            return EMPTY
        # The last is repeated, since coalesce takes at least two.
        return _operate(operator, [*present, present[-1]])
    return apply(
        operator, list(map(_converted, given, forms[0].operands, strict=False)), forms[0].result
    )


def _converted(operand: Operand, wanted: str) -> Operand:
    if operand.type == wanted:
        return operand
    if operand.type == "text":
        return reading.as_date(operand) if wanted == "date" else reading.as_duration(operand)
    dtype = bool if wanted == "condition" else np.int64
    return replace(operand, type=wanted, data=operand.data.astype(dtype))


def _described(node: Node, operand: Operand) -> str:
    subject = f'column "{node.name}"' if isinstance(node, Name) else excerpt(node)
    described = f"{subject} is {signatures.noun(operand.type)}"
    if operand.type == "text" and not operand.is_constant:
        return f"{described} such as {reprlib.repr(operand.data.drop_null()[0].as_py())}"
    return described
