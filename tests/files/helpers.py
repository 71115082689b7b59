from contextlib import contextmanager
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from outlier_checks.files import Selection, Table, records, store, table
from outlier_checks.files.parquet import file as parquet_file
from outlier_checks.needs import ColumnNeed

AMOUNT = ColumnNeed("amount", kind="quantity")
DAY = ColumnNeed("day", kind="date")


def written(table, target="-", rows=None, **edits):
    stream = BytesIO()
    rows = np.arange(len(table.frame)) if rows is None else np.array(rows, int)
    nullified = [name for name, new in edits.get("changed", {}).items() if new.hasnans]
    whole = Table(table.reader, in_one_partition=True)
    whole.write(stream, target, [Selection(rows, **edits)], nullified)
    return stream.getvalue()


def values(table, column):
    return [None if pd.isna(value) else value for value in table.frame[column]]


def column_file(name, cells, delimiter=","):
    return f"n{delimiter}{name}\n" + "".join(f'x{delimiter}"{cell}"\n' for cell in cells)


@contextmanager
def tiny_blocks(size=20):
    """Small files are read as large ones are: in blocks and partitions, by way of the disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "BLOCK_BYTES", size)
        patch.setattr(parquet_file, "BLOCK_ROWS", size // 10)
        patch.setattr(table, "PARTITION_ROWS", size // 4)
        patch.setattr(store, "HELD_BYTES", size)
        yield
