"""Polars tables. Only the columns that are read are converted, most of them without a copy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pandas as pd
import polars as pl

from outlier_checks.backends.arrow import from_series, to_array
from outlier_checks.backends.needs import Needs
from outlier_checks.engine.backend import Columns, Outline, Output, Partition
from outlier_checks.engine.edits import Edits

Table = pl.DataFrame | pl.LazyFrame


class PolarsBackend:
    def __init__(self, table: Table, needs: Needs) -> None:
        self._is_lazy = isinstance(table, pl.LazyFrame)
        # Statistics need every row, so a LazyFrame is collected, once.
        self._table = table.collect() if isinstance(table, pl.LazyFrame) else table.clone()
        names, problems = self._table.columns, needs.lacking_an_index("Polars tables")
        self._dtypes = needs.dtypes(names)
        self.outline = Outline(names, [len(self._table)], problems=problems)

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> list[Output]:
        arrays = {
            name: _to_pandas(self._table[name], self._dtypes.get(name))
            for name in self._table.columns
            if columns is None or name in columns
        }
        return [work(Partition(pd.DataFrame(arrays, pd.RangeIndex(len(self._table)), copy=False)))]

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> Table:
        (edits,), names = self.map(edit, columns), self._table.columns
        table = self._table.drop({*edits.removed, *edits.converted})  # type: ignore[arg-type]
        repaired = [
            _with_cells(table[str(n)], edits.cells(n))
            for n in edits.changed
            if n not in edits.converted
        ]
        table = table.with_columns(repaired) if repaired else table
        if table.width and edits.origins is not None:
            table = table[edits.rows]
        elif table.width and edits.dropped is not None:
            table = table.filter(~edits.dropped)
        new = [_from_pandas(edits.column(name)) for name in [*edits.converted, *edits.added]]
        if new:
            table = pl.DataFrame([*table.get_columns(), *new]).select(
                pl.selectors.by_name([*map(str, edits.names(names))])
            )
        return table.lazy() if self._is_lazy else table

    def column(self, table: Table, name: str) -> pl.Series:
        return table.lazy().collect()[name]


def _to_pandas(column: pl.Series, dtype: str | None) -> Any:
    if _needs_objects(column.dtype):
        return pd.Series(column.to_list(), dtype=object)
    if isinstance(column.dtype, pl.Categorical | pl.Enum | pl.Null):
        return column.to_pandas()
    return to_array(column.to_arrow(), dtype)


def _needs_objects(dtype: Any) -> bool:
    """Whether the dtype is or contains one that Arrow lacks."""
    if isinstance(dtype, pl.Struct):
        return any(_needs_objects(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return _needs_objects(dtype.inner)
    return dtype in (pl.Object, pl.Int128, pl.UInt128)


def _from_pandas(column: pd.Series) -> pl.Series:
    values = column.to_numpy() if column.dtype == "float64" else from_series(column)
    return pl.Series(str(column.name), values)


def _with_cells(column: pl.Series, cells: pd.Series) -> pl.Series:
    """Cells that no rule touched stay as they are, be they NaN or null."""
    if _needs_objects(column.dtype):
        values = pl.Series(cells.tolist(), dtype=column.dtype, strict=False)
    else:
        values = pl.Series(from_series(cells)).cast(column.dtype)
    picks = pl.int_range(len(column), eager=True)
    picks = picks.scatter(cells.index.to_numpy(), range(len(column), len(column) + len(cells)))
    return pl.concat([column, values]).gather(picks)
