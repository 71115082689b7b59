"""Read cells as durations."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

import pandas as pd
import pyarrow as pa

from outlier_checks.durations import parse_nanoseconds
from outlier_checks.files.arrays import Array, map_distinct
from outlier_checks.files.cells.spelling import spell_value
from outlier_checks.files.cells.style import Style

_DOTTED = re.compile(r"\d\d?\.[0-5]\d\.[0-5]\d")


@dataclass(frozen=True)
class Duration(Style):
    model: str = field(compare=False)

    @property
    def expected(self) -> str:
        return "a duration, such as 01:30:00 or 90 min"

    def read(self, cells: Array) -> Array:
        return map_distinct(cells, _parse, pa.duration("ns"))

    def spell(self, values: Array) -> Array:
        return map_distinct(values, self._spell_one, pa.string())

    def _spell_one(self, value: timedelta) -> str:
        if "P" in self.model:
            return ("-" if value < timedelta(0) else "") + abs(pd.Timedelta(value)).isoformat()
        if "day" in self.model:
            return str(pd.Timedelta(value))
        clock = str(spell_value(value))
        dotted = clock.replace(":", ".")
        return dotted if _DOTTED.fullmatch(self.model) and _DOTTED.fullmatch(dotted) else clock


def _parse(cell: str) -> int | None:
    with suppress(ValueError):
        nanoseconds = parse_nanoseconds(cell)
        return nanoseconds if abs(nanoseconds) < 2**63 else None
    return None
