"""Cells that each have a type of their own, as in JSON and Excel."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal

import pyarrow as pa

from outlier_checks.files.arrays import Array
from outlier_checks.files.cells.marks import find_decimal_marks
from outlier_checks.files.cells.spelling import spell_value
from outlier_checks.files.cells.style import MISSING, Hints
from outlier_checks.spec.file_settings import FileSettings


class Digits(str):
    """A JSON number that is not an integer, as it was typed."""


def native_hints(settings: FileSettings, rows: Iterable[Sequence[object]]) -> Hints:
    texts = ([cell if type(cell) is str else "" for cell in row] for row in rows)
    return Hints(settings, find_decimal_marks(texts))


def stored_kind(values: Iterable[object]) -> str | None:
    """A format that has numbers as a type means its "12" as text."""
    types = {type(value) for value in values if not (type(value) is str and value in MISSING)}
    if types & {int, float, Digits}:
        return "number"
    return "text" if types - {type(None)} == {str} else None


def as_texts(values: Iterable[object], *, without_mark: bool) -> Array:
    """`without_mark` has 1.25 as 125e-2, which reads alike whatever mark the text cells use."""

    def text(value: object) -> str | None:
        if type(value) not in (float, Digits):
            return spell_value(value)
        sign, digits, exponent = Decimal(str(value)).as_tuple()
        if without_mark and isinstance(exponent, int):
            return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
        return str(value)

    texts = list(map(text, values))
    try:
        return pa.array(texts, pa.string())
    except UnicodeError:
        # JSON can hold half a surrogate pair, which UTF-8 cannot.
        return pa.array([t and t.encode(errors="backslashreplace") for t in texts], pa.string())
