"""A table's partitions after Pandera's checks, and the checks that span them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.backend import Backend, Columns, Partition, Rejection
from outlier_checks.engine.checked import Checked, Spanning, Structure
from outlier_checks.engine.plan import Plan
from outlier_checks.errors import Problem
from outlier_checks.judging.source import ColumnSource


@dataclass(frozen=True)
class Checker:
    """Checks any one partition."""

    structure: Structure
    names: Sequence[Hashable]
    derived: Sequence[Hashable] = ()
    rejected: Sequence[Rejection] = ()
    """By the checks that span partitions, at their positions in the table."""

    def check(self, partition: Partition) -> Checked:
        frame, start, unreadable = partition
        own = [
            found._replace(rows=found.rows[(found.rows >= start) & (found.rows < end)] - start)
            for end in [start + len(frame)]
            for found in self.rejected
        ]
        return self.structure.check(frame, self.names, [*unreadable, *own])

    def source(self, partition: Partition) -> ColumnSource:
        """What rules would see of it, with Pandera's checks skipped if they change nothing."""
        frame = partition.frame
        checked = self.check(partition) if self.structure.alters else Checked(frame, frame)
        return self.source_of(checked, partition.start)

    def source_of(self, checked: Checked, start: int | None) -> ColumnSource:
        """`start` is None for a table that is one partition."""
        positions = (
            None if start is None else start + checked.in_given(np.arange(len(checked.frame)))
        )
        return ColumnSource(checked.frame, positions, names=[*self.derived, *self.names])

    def reads(self, columns: Sequence[Hashable], *, always: bool) -> Columns:
        """These columns, and those that `check`, or if not `always` then `source`, needs."""
        own = self.structure.reads(self.names) if always or self.structure.alters else ()
        return None if own is None else {*own, *columns}


def split_checks(backend: Backend[Any], plan: Plan) -> tuple[Checker, list[Problem]]:
    """Run the checks that span partitions. Gives the checker for the rest, and what they found."""
    names = backend.outline.names
    local, spanning = plan.structure.split(names)
    problems, rejected = [], []
    for check in spanning:
        select = partial(_selected, check)
        cells = sum(backend.outline.sizes) * len(check.columns or [0]) * check.by_value
        for frame in in_buckets(backend, select, check.columns, cells):
            positions = frame.index.to_numpy()
            found = check.structure.check(frame.reset_index(drop=True), list(frame.columns))
            rejected += [r._replace(rows=positions[r.rows]) for r in found.rejections]
            problems += [
                replace(p, rows=tuple(positions[list(p.rows)].tolist())) for p in found.problems
            ]
    return Checker(local, names, list(plan.derived), rejected), problems


def _selected(check: Spanning, partition: Partition) -> pd.DataFrame:
    frame = check.select(partition.frame)
    frame = frame.set_axis(pd.RangeIndex(partition.start, partition.start + len(frame)))
    return frame if check.by_value else frame.drop_duplicates()


def in_buckets(
    backend: Backend[Any], select: Callable[[Partition], pd.DataFrame], columns: Columns, cells: int
) -> Iterator[pd.DataFrame]:
    """What `select` gives, in as many passes as its `cells` need. Equal rows share a pass."""
    count = max(1, math.ceil(cells / backend.outline.gather_limit))
    for bucket in range(count):
        yield joined(list(backend.map(partial(_in_bucket, select, bucket, count), columns)))


def _in_bucket(
    select: Callable[[Partition], pd.DataFrame], bucket: int, count: int, partition: Partition
) -> pd.DataFrame:
    frame = select(partition)
    return frame if count == 1 else frame[buckets_of(frame, count) == bucket]


def joined(pieces: list[pd.DataFrame], *, ignore_index: bool = False) -> pd.DataFrame:
    pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
    if len({tuple(piece.dtypes) for piece in pieces}) == 1:
        return pd.concat(pieces, ignore_index=ignore_index)
    # A piece's column with no values has no say in the dtype.
    filled = pd.concat(
        [piece.dropna(axis="columns", how="all") for piece in pieces], ignore_index=ignore_index
    )
    return filled.reindex(columns=pieces[0].columns)


def buckets_of(keys: pd.DataFrame, count: int) -> Ints:
    mixed = np.zeros(len(keys), np.uint64)
    for _, key in keys.items():
        # A null turns one partition's integers into floats, which must not move them.
        comparable = key.astype("float64") + 0.0 if key.dtype.kind in "iuf" else key
        hashed = pd.util.hash_pandas_object(comparable, index=False).to_numpy()
        mixed = mixed * np.uint64(31) + np.where(key.isna(), np.uint64(0), hashed)
    return (mixed % np.uint64(count)).astype(np.int64)


def sampled(positions: Ints, share: float) -> Any:
    """Chosen by a hash of the position, so the same rows however the table is partitioned."""
    return pd.util.hash_array(positions) < np.uint64(min(share, 1 - 2**-53) * 2**64)
