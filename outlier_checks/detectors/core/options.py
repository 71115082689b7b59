"""Option types that several methods, and the rules around them, share."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema

_PERCENT = r"^\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*%\s*$"


def as_share(written: object) -> float | None:
    """The number that a percentage stands for; None for anything else."""
    percent = re.match(_PERCENT, written) if isinstance(written, str) else None
    return float(Decimal(percent[1]) / 100) if percent else None


def spell_amount(amount: object) -> object:
    """As a schema would write it."""
    return "100%" if isinstance(amount, float) and amount == 1 else amount


def _parse_amount(written: object) -> int | float:
    if isinstance(written, float) and written == 1:
        raise ValueError("1.0 could mean one row or all of them; write 1 or 100%")
    if (share := as_share(written)) is not None:
        written = share
    if type(written) is int and written >= 0:
        return written
    if isinstance(written, float) and 0 <= written <= 1:
        return written
    raise ValueError("should be a share of the rows (2% or 0.02) or a whole count (5)")


_AMOUNTS: list[Any] = [
    {"type": "integer", "minimum": 0},
    {"type": "number", "minimum": 0, "exclusiveMaximum": 1},
    {"type": "string", "pattern": _PERCENT},
]
Amount = Annotated[
    int | float,
    PlainValidator(_parse_amount),
    PlainSerializer(spell_amount),
    WithJsonSchema({"anyOf": _AMOUNTS}),
]
"""An `int` is a count of rows, and a `float` a share of them."""
AmountOrAuto = Annotated[
    int | float | Literal["auto"],
    PlainValidator(lambda written: written if written == "auto" else _parse_amount(written)),
    PlainSerializer(spell_amount),
    WithJsonSchema({"anyOf": [*_AMOUNTS, {"const": "auto"}]}),
]


def rows_in(amount: int | float, rows: int) -> float:
    """How many rows an `Amount` stands for; rounded so that 7% of 100 is exactly 7."""
    return amount if isinstance(amount, int) else round(amount * rows, 6)


def normal_tails(z: float, side: str) -> float:
    """The share of a standard normal distribution beyond `z` on the given side or sides."""
    return math.erfc(z / math.sqrt(2)) / (1 if side == "both" else 2)


Alpha = Annotated[
    float, Field(gt=0, lt=1, description="The share of clean rows that will be flagged.")
]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="Seeds the random choices of the fit.")]
Side = Annotated[
    Literal["both", "lower", "upper"], Field(description="Which tail holds the outliers.")
]
