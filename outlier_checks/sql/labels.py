"""Group keys and categories, as the text by which a baseline knows them."""

from __future__ import annotations

import re
from collections.abc import Collection

from outlier_checks.judging.labels import spellings
from outlier_checks.spec.expressions.signatures import types_of_text
from outlier_checks.spec.expressions.tree import Name, Node, Operation
from outlier_checks.sql.dialects import SqlDialect
from outlier_checks.sql.expressions import EXACT_INTEGERS, Translator, microseconds

_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+|-?[0-9](\.[0-9]+)?e-[0-9]+")
_NUMBER = re.compile(rf"{_FRACTION.pattern}|-?[0-9]+|-?inf")
_DURATION = re.compile(r"-?[0-9]+ days \+?[0-9]{2}:[0-9]{2}:[0-9.]+")


def label_of(translator: Translator, node: Node, known: Collection[str]) -> str:
    """Null where it is missing. The `known` labels show which types are worth providing for."""
    sql, kind = translator.sql, translator.type_of(node)
    if isinstance(node, Operation) and node.operator == "coalesce":
        return f"coalesce({', '.join(label_of(translator, n, known) for n in node.operands)})"
    if kind == "duration" or any(map(_DURATION.fullmatch, known)):
        raise ValueError("durations cannot be groups or categories in SQL; use minutes(...)")
    if isinstance(node, Name):
        return sql.exactly.format(_of_column(translator, sql.column(node.name), known))
    assert kind is not None
    value = translator.value(node, kind)
    if kind == "condition":
        return f"CASE WHEN {value} THEN 'true' WHEN NOT {value} THEN 'false' END"
    if kind == "number":
        return _of_number(sql, value, sql.fraction_text.format(value))
    return _of_date(sql, value) if kind == "date" else value


def _of_column(translator: Translator, column: str, known: Collection[str]) -> str:
    sql, cases = translator.sql, []
    text = sql.text.format(column)
    if any(map(_NUMBER.fullmatch, known)):
        number = _of_number(sql, translator.fraction(column), text)
        cases.append(f"WHEN {sql.is_fractional.format(column)} THEN {number}")
    if any(map(_is_date, known)):
        date = sql.date_column.format(sql.as_timestamp.format(column, text=text))
        cases.append(f"WHEN {sql.is_timestamp.format(column)} THEN {_of_date(sql, date)}")
    normalized = sql.normalize_text(column)
    return f"CASE {' '.join(cases)} ELSE {normalized} END" if cases else normalized


def _of_number(sql: SqlDialect, number: str, if_huge: str) -> str:
    return (
        f"CASE WHEN {number} = {sql.infinity} THEN 'inf' WHEN {number} = -{sql.infinity} "
        f"THEN '-inf' WHEN abs({number}) >= {EXACT_INTEGERS} THEN {if_huge} "
        f"WHEN {number} = floor({number}) THEN {sql.text.format(f'CAST({number} AS BIGINT)')} "
        f"WHEN {number} IS NOT NULL THEN {sql.fraction_text.format(number)} END"
    )


def _of_date(sql: SqlDialect, micros: str) -> str:
    return f"('@' || {sql.text.format(f'CAST({micros} AS BIGINT)')})"


def _is_date(label: str) -> bool:
    return label[4:5] == "-" and "date" in types_of_text(label)


def literals(sql: SqlDialect, label: str, prefix: str = "") -> list[str]:
    """What `label_of` may give for a value that has this label, after `prefix`; plainest first."""
    if _FRACTION.fullmatch(label) and repr(float(label)) == label:
        # Each database spells fractions in its own way.
        numbers = [float(text) for text in spellings(label) if text]
        return [f"'{prefix}' || {sql.fraction_text.format(sql.number(n))}" for n in numbers]
    texts = [label]
    if _is_date(label):
        texts.append(f"@{microseconds(label)}")
    if label in ("true", "false") and not sql.has_booleans:
        texts.append(str(int(label == "true")))
    return [sql.string(prefix + text) for text in texts]
