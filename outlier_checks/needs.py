"""What a schema asks of a table's columns: enough for a reader to make sense of a file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Kind = Literal["number", "date", "duration", "quantity", "label", "any"]
"""A "quantity" is a number, a date or a duration, whichever the column holds. A "label" names a
group or a row, so two spellings of one number are two labels."""


@dataclass(frozen=True)
class ColumnNeed:
    name: str | int
    regex: bool = False
    """As in Pandera, `name` then matches the start of a column's name."""
    required: bool = True
    dtype: str | None = None
    """The dtype that the schema declares, as Pandera spells it."""
    kind: Kind = "any"
    """What the rules on the column need it to hold."""
    ignore: tuple[str, ...] = ()
    """Text that those rules take to mean "missing"."""
    reads_local_time: bool = False
    """Whether an expression takes its hour or day, or compares it with a local date."""
    drops_invalid: bool = False
    """Whether a cell of the wrong type drops its row, instead of failing the run."""
    is_label: bool = False
    """Whether its values identify rows or groups, whatever else `kind` asks of them."""
