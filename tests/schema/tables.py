"""One pandas table as each kind of table, and back."""

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow
import pytest

KINDS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pyarrow.Table.from_pandas(frame, preserve_index=False),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=2, sort=False),
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def cells(table):
    """Each column's values, with None for a missing one."""
    if isinstance(table, dd.DataFrame):
        table = table.compute()
    elif isinstance(table, pyarrow.Table | pl.DataFrame):
        table = table.to_pandas()
    return {n: [None if pd.isna(cell) else cell for cell in c] for n, c in table.items()}
