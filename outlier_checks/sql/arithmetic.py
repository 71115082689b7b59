"""Operators and functions on doubles that are null where missing, and never NaN.

Dates and durations are doubles too, of microseconds. No database is left to choose what happens
on dividing by zero or outside a function's domain, since they all choose differently.
"""

from __future__ import annotations

import math

from outlier_checks.sql.dialects import SqlDialect

MICROSECONDS = {"seconds": 1e6, "minutes": 6e7, "hours": 3.6e9, "days": 8.64e10}
_HALF_TO_EVEN = 1.5 * 2**52
"""Adding this to a double leaves no room for a fraction."""


def calculated(sql: SqlDialect, operator: str, operands: list[str]) -> str:
    first, last, infinity = operands[0], operands[-1], sql.infinity
    match operator:
        case "+" | "-" | "*":
            return sql.without_nan.format(f"({first} {operator} {last})")
        case "/":
            return sql.without_nan.format(
                f"CASE WHEN {last} = 0 THEN {first} * {infinity} ELSE {first} / {last} END"
            )
        case "//":
            return sql.without_nan.format(f"({_quotient(sql, first, last)} + 0 * {first})")
        case "%":
            return sql.without_nan.format(f"({first} - {last} * {_quotient(sql, first, last)})")
        case "**":
            return (
                f"CASE WHEN {first} = 0 AND {last} < 0 THEN {infinity} WHEN {first} >= 0 OR "
                f"{last} = {sql.floor.format(last)} THEN power({first}, {last}) END"
            )
        case "negative":
            return f"(0 - {first})"
        case "sqrt":
            return f"CASE WHEN {first} >= 0 THEN sqrt({first}) END"
        case "log":
            return f"CASE WHEN {first} > 0 THEN ln({first}) WHEN {first} = 0 THEN -{infinity} END"
        case "log1p":
            return calculated(sql, "log", [f"(1 + {first})"])
        case "least" | "greatest":
            function = sql.least if operator == "least" else sql.greatest
            return f"CASE WHEN {all_present(operands)} THEN {function}({', '.join(operands)}) END"
        case "abs" | "coalesce":
            return f"{operator}({', '.join(operands)})"
        case "seconds" | "minutes" | "hours" | "days":
            return f"({first} / {sql.number(MICROSECONDS[operator])})"
        case "datetime":
            return f"({_of_calendar(sql, 'date', first)} + {last})"
    return _of_calendar(sql, operator, first)


def _of_calendar(sql: SqlDialect, part: str, date: str) -> str:
    day = sql.number(MICROSECONDS["days"])
    days = _quotient(sql, date, day)
    match part:
        case "date":
            return f"({days} * {day})"
        case "hour":
            return _quotient(sql, f"({date} - {days} * {day})", sql.number(MICROSECONDS["hours"]))
        case "weekday":
            return calculated(sql, "%", [f"({days} + 3)", "7"])  # 1970 began on a Thursday
    code = {"day": "d", "month": "m", "year": "Y"}[part]
    return sql.double.format(sql.calendar.format(days, part=part, code=code))


def _quotient(sql: SqlDialect, dividend: str, divisor: str) -> str:
    return sql.floor.format(f"({dividend} / {divisor})")


def rounded(sql: SqlDialect, value: str, decimals: int = 0) -> str:
    """As NumPy rounds: a half goes to the even neighbour."""
    if abs(decimals) > 100:
        raise ValueError("round takes at most 100 decimals")
    factor, shift = sql.number(10.0 ** abs(decimals)), sql.number(_HALF_TO_EVEN)
    there, back = ("*", "/") if decimals >= 0 else ("/", "*")
    whole = f"(({value} {there} {factor} + {shift}) - {shift})"
    limit = sql.number(math.ldexp(10.0**-decimals, 51))
    return f"CASE WHEN abs({value}) < {limit} THEN {whole} {back} {factor} ELSE {value} END"


def all_present(values: list[str]) -> str:
    return " AND ".join(f"{value} IS NOT NULL" for value in values)
