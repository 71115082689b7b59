"""The types that each operator and function takes and gives, at load and at run time alike."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from outlier_checks.durations import parse_duration

Types = frozenset[str]
"""What a value may serve as. A condition is also the number 0 or 1, and some text is a date."""

QUANTITIES = frozenset({"number", "date", "duration"})
ANYTHING = QUANTITIES | {"text", "condition", "other"}
ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = {
    "==": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
"""With the name that NumPy and Arrow both give each."""
VARIADIC = ("least", "greatest", "coalesce", "in")

UTC_OFFSET = r"Z|[-+][0-9]{2}(?::?[0-9]{2})?"
ISO_DATE = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
    rf"(?:[T ][0-9]{{2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:\.[0-9]{{1,9}})?)?(?:{UTC_OFFSET})?)?"
)


class Signature(NamedTuple):
    operands: tuple[str, ...]
    result: str


def _alike(types: str, result: str = "") -> str:
    return ", ".join(f"{each} {each} {result or each}" for each in types.split())


# Each lists the operands' types and then the result's. The first that fits is the one meant.
_OPERATORS = {
    "+": "number number number, date duration date, duration date date, " + _alike("duration"),
    "-": "number number number, date date duration, date duration date, " + _alike("duration"),
    "*": "number number number, duration number duration, number duration duration",
    "/": "number number number, duration duration number, duration number duration",
    "//": "number number number, duration duration number",
    "%": _alike("number duration"),
    "**": _alike("number"),
    "negative": "number number, duration duration",
    **dict.fromkeys(ORDERINGS, _alike("number date duration text", "condition")),
    **dict.fromkeys(("==", "!=", "in"), _alike("text condition number date duration", "condition")),
    **dict.fromkeys(("and", "or"), _alike("condition")),
    "not": "condition condition",
}
FUNCTIONS = {
    "abs": "number number, duration duration",
    **dict.fromkeys(("sqrt", "log", "log1p"), "number number"),
    "round": "number number, number number number",
    **dict.fromkeys(("least", "greatest"), _alike("number date duration")),
    "coalesce": _alike("condition number text date duration"),
    "missing": ", ".join(f"{each} condition" for each in sorted(ANYTHING, reverse=True)),
    **dict.fromkeys(("hour", "weekday", "day", "month", "year"), "date number"),
    "date": "date date",
    **dict.fromkeys(("seconds", "minutes", "hours", "days"), "duration number"),
    "datetime": "date text date, date duration date",
}
_SIGNATURES = {
    operator: [Signature(tuple(row[:-1]), row[-1]) for row in map(str.split, rows.split(","))]
    for operator, rows in (_OPERATORS | FUNCTIONS).items()
}


def signatures(operator: str, count: int) -> list[Signature]:
    """The forms of `operator` that take so many operands."""
    if operator in VARIADIC and count >= 2:
        return [Signature(form.operands[:1] * count, form.result) for form in _SIGNATURES[operator]]
    return [form for form in _SIGNATURES[operator] if len(form.operands) == count]


def fitting(operator: str, operands: Sequence[Types]) -> list[Signature]:
    """The forms of `operator` that operands of these types could take."""
    return [
        form
        for form in signatures(operator, len(operands))
        if all(wanted in types for wanted, types in zip(form.operands, operands, strict=True))
    ]


def serves_as(type_: str) -> Types:
    return frozenset({type_, "number"} if type_ == "condition" else {type_})


def types_of_text(text: str) -> Types:
    with suppress(ValueError):
        if ISO_DATE.fullmatch(text):
            datetime.fromisoformat(text)
            return frozenset({"text", "date"})
        parse_duration(text)
        return frozenset({"text", "duration"})
    return frozenset({"text"})


def noun(type_: str) -> str:
    return {"text": "text", "other": "of mixed or unusual types"}.get(type_, f"a {type_}")


def needs(operator: str, count: int) -> str:
    """The end of a message about operands of the wrong types."""
    forms = signatures(operator, count)
    if operator in ("and", "or", "not"):
        return f"{operator} needs a condition, such as fare > 0"
    if operator in (*COMPARISONS, *VARIADIC):
        wanted = "values of one type; write dates as '2026-03-01' and durations as '90min'"
    else:
        wanted = ", or ".join(" and ".join(map(noun, form.operands)) for form in forms)
    if any("date" in form.operands for form in forms) and operator in FUNCTIONS:
        wanted += " (dates held as text must look like 2026-03-01 18:00:00)"
    return f"{operator} needs {wanted}"
