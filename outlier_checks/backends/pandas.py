"""pandas tables."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from outlier_checks.engine.backend import Columns, Outline, Output, Partition
from outlier_checks.engine.edits import Edits


class PandasBackend:
    def __init__(self, table: pd.DataFrame) -> None:
        # A result reads the table later, and must not see what the caller does to it meanwhile.
        self._whole = Partition(table.copy(deep=False))
        self.outline = Outline(table.columns.tolist(), [len(table)])

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> list[Output]:
        return [work(self._whole)]

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> pd.DataFrame:
        return edit(self._whole).to_pandas()

    def column(self, table: pd.DataFrame, name: str) -> pd.Series:
        return table[name]
