"""An expression's tree as SQL. What its columns hold is inferred, as the table is not at hand."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outlier_checks.durations import parse_nanoseconds
from outlier_checks.spec.expressions import signatures
from outlier_checks.spec.expressions.signatures import ANYTHING, COMPARISONS, Signature, Types
from outlier_checks.spec.expressions.tree import (
    Constant,
    Name,
    Node,
    Operation,
    excerpt,
    possible_types,
)
from outlier_checks.spec.normalization import normalize_text
from outlier_checks.sql.arithmetic import calculated, rounded
from outlier_checks.sql.dialects import SqlDialect

EXACT_INTEGERS = 2**53
_MAX_CHARACTERS = 200_000
_SIGNS = {"==": "=", "!=": "<>"}


@dataclass(frozen=True)
class Translator:
    """Raises `ValueError`, with the end of a sentence, for what SQL cannot work out alike."""

    sql: SqlDialect
    known: Mapping[Hashable, Types]
    """What some columns hold, from the schema and the baseline."""

    def value(self, node: Node, wanted: str) -> str:
        """Null where it is missing. A number, a date and a duration are doubles."""
        if isinstance(node, Name):
            return self._column(self.sql.column(node.name), wanted)
        if isinstance(node, Constant):
            return self._constant(node.value, wanted)
        form = self._form(node, wanted)
        text = self._operation(node, form)
        if len(text) > _MAX_CHARACTERS:
            raise ValueError(f"{excerpt(node)} nests too deep to be written as SQL")
        if form.result == "condition" and wanted == "number":
            return self.sql.double.format(f"CASE WHEN {text} THEN 1 WHEN NOT {text} THEN 0 END")
        return text

    def type_of(self, node: Node) -> str | None:
        """None for a column of which nothing is known."""
        if (types := self._types(node)) == ANYTHING:
            return None
        if isinstance(node, Operation):
            return self._form(node, None).result
        return next(name for name in ("text", "condition", *sorted(types)) if name in types)

    def _types(self, node: Node) -> Types:
        if isinstance(node, Name):
            return self.known.get(node.name, ANYTHING)
        if isinstance(node, Constant):
            return possible_types(node)
        forms = signatures.fitting(node.operator, list(map(self._types, node.operands)))
        return Types().union(*(signatures.serves_as(form.result) for form in forms))

    def _form(self, node: Operation, wanted: str | None) -> Signature:
        """The likeliest of those that fit."""
        types = list(map(self._types, node.operands))
        forms = [
            form
            for form in signatures.fitting(node.operator, types)
            if wanted in (None, *signatures.serves_as(form.result))
        ]
        if not forms:
            raise ValueError(f"in {excerpt(node)}, {signatures.needs(node.operator, len(types))}")

        def is_unlikely(form: Signature) -> bool:
            if node.operator == "datetime":
                return "text" in form.operands
            if "text" in form.operands:
                return all("date" in each for each in types) and any("number" in t for t in types)
            return "condition" in form.operands and all("date" in each for each in types)

        return min(forms, key=is_unlikely)

    def _column(self, column: str, wanted: str) -> str:
        sql = self.sql
        if wanted == "number":
            return sql.without_nan.format(sql.double.format(sql.number_column.format(column)))
        if wanted == "text":
            return sql.exactly.format(sql.normalize_text(column))
        if wanted == "condition":
            return sql.condition_column.format(column)
        if (template := sql.date_column if wanted == "date" else sql.duration_column) is None:
            raise ValueError(f"{sql.name} has no type for durations")
        return sql.double.format(template.format(column))

    def _constant(self, value: bool | int | float | str, wanted: str) -> str:
        if not isinstance(value, str):
            return f"(1 = {int(value)})" if wanted == "condition" else self.sql.number(value)
        if wanted == "text":
            return self.sql.string(normalize_text(value))
        micros = microseconds(value) if wanted == "date" else parse_nanoseconds(value) / 1000
        return self.sql.number(micros)

    def _operation(self, node: Operation, form: Signature) -> str:
        operator, (first, *rest) = node.operator, node.operands
        if operator == "missing":
            return self.missing(first)
        if operator in (*COMPARISONS, "in"):
            return self._comparison(node, form.operands[0])
        values = list(map(self.value, node.operands, form.operands, strict=False))
        if operator in ("and", "or"):
            return f"({values[0]} {operator.upper()} {values[1]})"
        if operator == "not":
            return f"(NOT {values[0]})"
        if operator == "round":
            return rounded(self.sql, values[0], *(_whole(each, node) for each in rest))
        if operator in ("//", "%") and not _whole(rest[0], node):
            raise ValueError(f"{excerpt(node)} divides by zero")
        result = calculated(self.sql, operator, values)
        is_scaled = form.result == "duration" and operator in ("*", "/")
        if is_scaled:
            finite = f"abs({result}) < {self.sql.infinity}"
            return f"CASE WHEN {finite} THEN {rounded(self.sql, result)} END"
        return result

    def missing(self, node: Node) -> str:
        if (kind := self.type_of(node)) is not None:
            return f"({self.value(node, kind)} IS NULL)"
        assert isinstance(node, Name)
        column = self.sql.column(node.name)
        may_be_nan, number = self.sql.is_fractional.format(column), self.fraction(column)
        return f"CASE WHEN {may_be_nan} THEN {number} IS NULL ELSE {column} IS NULL END"

    def fraction(self, column: str) -> str:
        """By way of text, so that a float32 0.1 is 0.1. For a column that `is_fractional`."""
        sql = self.sql
        return sql.without_nan.format(sql.as_fraction.format(column, text=sql.text.format(column)))

    def _comparison(self, node: Operation, kind: str) -> str:
        sql, operands = self.sql, node.operands
        names = [operand for operand in operands if isinstance(operand, Name)]
        if all(self.type_of(operand) is None for operand in operands):
            # The database knows what they are.
            columns = [sql.column(name.name) for name in names]
            texts = [self.value(name, "text") for name in names]
            return (
                f"CASE WHEN {' OR '.join(map(self.missing, names))} THEN NULL WHEN "
                f"{sql.is_text.format(columns[0])} THEN {_compared(node.operator, texts)} "
                f"ELSE {_compared(node.operator, columns)} END"
            )
        is_plain = len(names) == 1 and not any(isinstance(o, Operation) for o in operands)
        if kind == "number" and is_plain:
            return _compared(node.operator, self._in_own_precision(names[0], operands))
        return _compared(node.operator, [self.value(operand, kind) for operand in operands])

    def _in_own_precision(self, name: Name, operands: Sequence[Node]) -> list[str]:
        """A column and constants: a float32 0.1 equals 0.1, and huge integers keep every digit."""
        sql, column, number = self.sql, self.sql.column(name.name), self.value(name, "number")
        constants = [o.value for o in operands if isinstance(o, Constant)]
        is_huge = any(isinstance(c, int) and abs(c) >= EXACT_INTEGERS for c in constants)

        def spelled(operand: Node) -> str:
            if not isinstance(operand, Constant):
                return f"CASE WHEN {number} IS NOT NULL THEN {column} END" if is_huge else number
            if is_huge and type(operand.value) is int:
                return f"({operand.value})"
            with np.errstate(over="ignore"):
                wide, narrow = float(operand.value), float(np.float32(operand.value))
            if wide == narrow:
                return sql.number(wide)
            is_narrow = sql.is_float32.format(column)
            return f"CASE WHEN {is_narrow} THEN {sql.number(narrow)} ELSE {sql.number(wide)} END"

        return list(map(spelled, operands))


def _compared(operator: str, values: list[str]) -> str:
    if operator == "in":
        return f"({values[0]} IN ({', '.join(values[1:])}))"
    return f"({values[0]} {_SIGNS.get(operator, operator)} {values[1]})"


def _whole(node: Node, within: Operation) -> int:
    """Databases differ in the remainders of fractions."""
    if isinstance(node, Constant):
        value = parse_nanoseconds(node.value) if isinstance(node.value, str) else node.value
        if float(value).is_integer():
            return int(value)
    raise ValueError(f"in {excerpt(within)}, SQL needs a whole number in place of {excerpt(node)}")


def microseconds(date: str) -> int:
    """Since 1970. A date with no time zone is in UTC."""
    return int(pd.Timestamp(date).as_unit("us").asm8.view("i8"))
