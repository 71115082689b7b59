"""The backend for each kind of table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa

from outlier_checks.backends.arrow import ArrowBackend
from outlier_checks.backends.needs import Needs, StoredTable
from outlier_checks.backends.pandas import PandasBackend
from outlier_checks.engine.backend import Backend


def backend_for(table: object, needs: Callable[[], Needs] = Needs) -> Backend[Any]:
    """An optional library is imported only when given one of its tables."""
    if isinstance(table, pd.DataFrame):
        return PandasBackend(table)
    if isinstance(table, StoredTable):
        return table.open_for(needs())
    if isinstance(table, pa.Table):
        return ArrowBackend(table, needs())
    if _is_instance(table, "polars", "DataFrame", "LazyFrame"):
        from outlier_checks.backends.polars import PolarsBackend

        return PolarsBackend(table, needs())  # type: ignore[arg-type]
    if _is_instance(table, "dask", "DataFrame"):
        from outlier_checks.backends.dask import DaskBackend

        return DaskBackend(table)
    if _is_instance(table, "pyspark.sql", "DataFrame"):
        from outlier_checks.backends.spark import SparkBackend

        return SparkBackend(table, needs())
    if _is_instance(table, "duckdb", "DuckDBPyRelation"):
        from outlier_checks.backends.relation import RelationBackend

        return RelationBackend(table, needs())
    raise TypeError(
        f"expected pd.DataFrame, or a Polars, Arrow, DuckDB, Dask or Spark table, got {type(table)}"
    )


def _is_instance(table: object, package: str, *class_names: str) -> bool:
    """Like `isinstance`, without importing `package`."""
    return any(
        base.__name__ in class_names and f"{base.__module__}.".startswith(f"{package}.")
        for base in type(table).__mro__
    )


def as_pandas(table: object) -> pd.DataFrame:
    """All of any table, in memory."""
    frames = list(backend_for(table).map(_frame_of, None))
    return frames[0] if len(frames) == 1 else pd.concat(frames)


def _frame_of(partition: Any) -> pd.DataFrame:
    frame: pd.DataFrame = partition.frame
    return frame
