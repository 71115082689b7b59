"""What is read of a table, a partition at a time, so that it need not fit in memory."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outlier_checks.detectors import Ints
from outlier_checks.engine.backend import Backend, Partition

MAX_ROWS = 50_000


def sample_of(table: Backend[Any]) -> pd.DataFrame:
    """The same rows in the table's order, however it is partitioned."""
    rows = sum(table.outline.sizes)
    chosen = np.sort(np.random.default_rng(0).choice(rows, min(rows, MAX_ROWS), replace=False))
    parts = list(table.map(partial(_rows_at, chosen), None))
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)


def is_key(table: Backend[Any], names: list[Hashable]) -> bool:
    """Whether every row of the whole table has values of its own in these columns."""
    columns = [name for name in names if name in table.outline.names]
    hashes = np.sort(np.concatenate(list(table.map(partial(_hashes, names), columns))))
    return len(hashes) == sum(table.outline.sizes) and bool(np.diff(hashes).all())


def _rows_at(chosen: Ints, partition: Partition) -> pd.DataFrame:
    own = chosen - partition.start
    return _with_levels(partition.frame.take(own[(own >= 0) & (own < len(partition.frame))]))


def _hashes(names: list[Hashable], partition: Partition) -> Any:
    complete = _with_levels(partition.frame)[names].dropna()
    return pd.util.hash_pandas_object(complete, index=False, categorize=False).to_numpy()


def _with_levels(frame: pd.DataFrame) -> pd.DataFrame:
    """A rule or a key may name a level of the index as it does a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(levels) if levels else frame
