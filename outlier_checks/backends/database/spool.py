"""A query's rows, kept for several passes: in memory while they are few, or else on disk."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from outlier_checks.files.store import Store, Stored

WHOLE_BYTES = 320_000_000


class Spool:
    """Its partitions are all the blocks as one, or if they outgrow memory each block alone."""

    def __init__(self, blocks: Iterator[pa.Table]) -> None:
        first, size = [], 0
        self._whole: list[pa.Table] = []
        self._parts: list[list[Stored]] = []
        for block in blocks:
            first.append(block)
            if (size := size + block.nbytes) > WHOLE_BYTES and block.num_rows:
                break
        else:
            self._whole = [pa.concat_tables(first)]
            self.sizes = [self._whole[0].num_rows]
            return
        store, self._names, self.sizes = Store(), block.column_names, []
        for block in filter(len, chain(first, blocks)):
            self._parts.append(list(map(store.put, block.columns)))
            self.sizes.append(block.num_rows)

    def __iter__(self) -> Iterator[pa.Table]:
        yield from self._whole
        for columns in self._parts:
            yield pa.table([column() for column in columns], self._names)
