"""A schema's `key` must name one row each."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.errors import ROWS_KEPT, DataError, Problem
from outlier_checks.judging.display import as_list
from outlier_checks.judging.groups import Groups
from outlier_checks.judging.source import ColumnSource


def key_columns(source: ColumnSource, key: Sequence[Hashable]) -> pd.DataFrame:
    """Indexed by position. Raises `DataError` if one is absent."""
    return source.side_by_side([source.get_normalized(name) for name in key])


def key_problems(buckets: Iterable[pd.DataFrame]) -> list[Problem]:
    """Each of `buckets` is some of the `key_columns`, with all the rows that share a key."""
    try:
        found = [problem for keys in buckets if (problem := _repeats(keys)) is not None]
    except DataError as error:
        return [Problem(f"key: {error}", "key")]
    return [reduce(Problem.joined, found)] if found else []


def find_repeated_rows(keys: pd.DataFrame) -> Ints:
    groups = Groups([column for _, column in keys.items()])
    if groups.sizes.max(initial=0) < 2:
        return np.zeros(0, np.int64)
    return np.flatnonzero(groups.sizes[groups.codes] > 1)


def _repeats(keys: pd.DataFrame) -> Problem | None:
    rows = find_repeated_rows(keys)
    if not len(rows):
        return None
    cells = [as_list(column.array.take(rows[:1]))[0] for _, column in keys.items()]
    example = ", ".join(
        f"{name} missing"
        if pd.isna(cell)
        else f"{name}={reprlib.repr(cell) if isinstance(cell, str) else cell}"
        for name, cell in zip(keys.columns, cells, strict=True)
    )
    return Problem.in_rows(
        "the key is repeated",
        len(rows),
        f", such as {example}; a key must name one row",
        check="key",
        column=", ".join(map(str, keys.columns)),
        rows=tuple(keys.index[rows[:ROWS_KEPT]].tolist()),
    )
