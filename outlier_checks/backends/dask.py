"""Dask tables. The work runs on the workers, and what comes back is lazy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import dask
import dask.dataframe as dd
from dask.base import compute
from dask.delayed import delayed

from outlier_checks.engine.backend import GATHERED_CELLS, Columns, Outline, Output, Partition
from outlier_checks.engine.edits import Edits
from outlier_checks.threads import slices

_AT_ONCE = 256
"""Partitions whose outputs the driver holds together."""


class DaskBackend:
    def __init__(self, table: Any) -> None:
        self._divisions = table.divisions if table.known_divisions else None
        frames = table.to_delayed()
        (sizes,) = compute([delayed(len)(frame) for frame in frames])
        self._partitions = list(
            map(delayed(Partition), frames, accumulate(sizes, initial=0), strict=False)
        )
        self.outline = Outline(list(table.columns), sizes, True, gather_limit())

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> Iterator[Output]:
        return computed(work, self._partitions)

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> Any:
        pieces = [edits.to_pandas() for edits in lazily(edit, self._partitions)]
        meta = pieces[0].head(0).compute()
        # Dask would otherwise turn object columns into Arrow strings.
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(pieces, meta, self._divisions, verify_meta=False)

    def column(self, table: Any, name: str) -> Any:
        return table[name]


def gather_limit() -> int:
    return int(dask.config.get("outlier-checks.gather-values", GATHERED_CELLS))


def lazily(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    # Wrapped whole, or Dask would search the work for collections and copy it for each item.
    shared = delayed(_Opaque(work), traverse=False)
    return [shared.call(item) for item in items]


def computed(work: Callable[[Any], Output], items: Sequence[Any]) -> Iterator[Output]:
    for wave in slices(len(items), _AT_ONCE):
        yield from compute(*lazily(work, items[wave]))


class _Opaque:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.call = work
