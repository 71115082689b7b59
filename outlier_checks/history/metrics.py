"""What is measured of a batch: sums and sketches that merge across partitions."""

from __future__ import annotations

import operator
import zlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from outlier_checks.history.columns import ColumnMetrics, measure_column, writable
from outlier_checks.history.sketch import DistinctSketch, mixed
from outlier_checks.spec.batch import BatchOptions
from outlier_checks.threads import map_in_threads, slices

_BLOCK_ROWS = 1 << 16


@dataclass(frozen=True, eq=False)
class Metrics:
    """The metrics of some rows. Add them to get those of all the rows together."""

    columns: dict[str, ColumnMetrics]
    identities: DistinctSketch
    """Of the rows' keys, or of the whole rows where there is no key."""
    key: tuple[str, ...]

    @property
    def rows(self) -> int:
        return self.identities.total

    def __add__(self, other: Metrics) -> Metrics:
        columns = self.columns | other.columns
        for name in self.columns.keys() & other.columns.keys():
            columns[name] = self.columns[name] + other.columns[name]
        return Metrics(columns, self.identities + other.identities, self.key or other.key)


def measure(frame: pd.DataFrame, key: tuple[Hashable, ...], options: BatchOptions) -> Metrics:
    """The metrics of one partition. Rows repeat if their `key` does, or with no key, all cells."""
    key_names = tuple(map(writable, key))
    if levels := [name for name in key if name not in frame and name in frame.index.names]:
        frame = frame.reset_index(levels)
    names = list(map(writable, frame.columns))
    if not set(key_names) <= set(names):
        key_names = ()
    ignored = set(map(writable, options.ignore))
    identifying = set(key_names) or set(names) - ignored
    needed = (set(names) - ignored) | identifying | set(map(writable, options.missing))

    def measure_block(block: pd.DataFrame) -> Metrics:
        columns: dict[str, ColumnMetrics] = {}
        identities = np.zeros(len(block), np.uint64)
        for name, (_, column) in zip(names, block.items(), strict=True):
            if name not in needed:
                continue
            unique_name = name
            while unique_name in columns:
                unique_name += "'"
            columns[unique_name], hashes = measure_column(column)
            if name in identifying:
                # A sum, so that the order of the columns does not matter.
                identities += mixed(hashes ^ np.uint64(zlib.crc32(unique_name.encode())))
        return Metrics(columns, DistinctSketch.of(identities), key_names)

    if len(frame) <= _BLOCK_ROWS:
        return measure_block(frame)
    blocks = [frame.iloc[rows] for rows in slices(len(frame), _BLOCK_ROWS)]
    return reduce(operator.add, map_in_threads(measure_block, blocks))
