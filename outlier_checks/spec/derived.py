"""Derived values and conditions as options: parsed once, and resolved to a table's columns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Annotated, Any

from pydantic import PlainValidator, WithJsonSchema

from outlier_checks.spec.expressions.parser import parse
from outlier_checks.spec.expressions.tree import Expression
from outlier_checks.spec.mistakes import Mistakes, Place

MAX_DERIVED = 1000


def _expression(written: object) -> Expression:
    if isinstance(written, Expression):
        return written
    if not isinstance(written, str):
        raise ValueError("should be an expression, such as distance / hours(dropoff - pickup)")
    return parse(written)


def _definitions(written: object) -> dict[Hashable, Expression]:
    mistakes = Mistakes("")
    found = parse_definitions(written, (), mistakes)
    mistakes.raise_if_any()
    return found


def _condition(written: object) -> Expression:
    if not (expression := _expression(written)).may_be_condition:
        raise ValueError("should be a condition, such as payment == 'card' and fare > 0")
    return expression


Condition = Annotated[Expression, PlainValidator(_condition), WithJsonSchema({"type": "string"})]
Definitions = Annotated[
    dict[Any, Expression],
    PlainValidator(_definitions),
    WithJsonSchema({"type": "object", "additionalProperties": {"type": "string"}}),
]


def parse_definitions(written: object, place: Place, mistakes: Mistakes) -> Definitions:
    if not isinstance(written := {} if written is None else written, Mapping):
        mistakes.add(place, "derived should map names to expressions, as in speed: distance / time")
        return {}
    if len(written) > MAX_DERIVED:
        mistakes.add(place, f"too many derived values; the limit is {MAX_DERIVED:,}")
        return {}
    found = {}
    for name, text in written.items():
        try:
            found[name] = _expression(text)
        except ValueError as error:
            mistakes.add((*place, name), f'derived "{name}": {error}')
    try:
        resolved(found)
    except ValueError as error:
        mistakes.add(place, str(error))
        return {}
    return found


def resolved(definitions: Definitions) -> Definitions:
    """Each in terms of the table's own columns. Raises `ValueError` where one needs itself."""
    return {name: expression.substituted(definitions) for name, expression in definitions.items()}
