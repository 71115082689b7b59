"""Bucket rows by a code, and work on the buckets."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.numerics.blas import one_blas_thread
from outlier_checks.threads import MAX_THREADS, map_in_threads, slices

_THREADED_GROUP = 1500
_BLOCK_VALUES = 1 << 17


def map_over_groups[Item, Output](
    work: Callable[[Item], Output], groups: list[Item], rows: int
) -> list[Output]:
    """In threads only for many groups of a fair size.

    A model spreads a large group over the cores itself, and on a small one it holds the GIL.
    """
    many = len(groups) > 2 * MAX_THREADS and rows > _THREADED_GROUP * len(groups)
    with one_blas_thread():
        return map_in_threads(work, groups, worthwhile=many)


def for_each_block(
    work: Callable[[Ints, Floats], None], values: Floats, sizes: Ints, min_rows: int
) -> None:
    """Call `work` with groups of one size, and a matrix that has a row of values for each."""
    starts = np.cumsum(sizes) - sizes
    blocks = [
        members[piece]
        for members in positions_by_code(sizes, int(sizes.max(initial=0)) + 1)
        if (size := int(sizes[members[0]])) >= max(min_rows, 1)
        for piece in slices(len(members), max(1, _BLOCK_VALUES // size))
    ]

    def call(members: Ints) -> None:
        work(members, block_at(values, starts[members], sizes[members[0]]))

    map_in_threads(call, blocks, worthwhile=len(values) > _BLOCK_VALUES)


def block_at(values: Floats, starts: Ints, size: int) -> Floats:
    """A row of `size` values from each start. A lone row, which may be very long, is a view."""
    if len(starts) == 1:
        return values[None, starts[0] : starts[0] + size]
    return np.asarray(values[starts[:, None] + np.arange(size)])


def positions_by_code(codes: Ints, count: int) -> list[Ints]:
    """The positions that share each code that occurs, from the lowest code up."""
    sizes = np.bincount(codes)
    return np.split(stable_order(codes, count), np.cumsum(sizes[sizes > 0]))[:-1]


def stable_order(codes: Ints, count: int) -> Ints:
    """A stable argsort of codes below `count`, by whichever of NumPy's sorts is fast for it."""
    if count <= 256:
        return np.argsort(codes.astype(np.uint8), kind="stable")
    position_bits = len(codes).bit_length()
    packed = codes << position_bits
    packed |= np.arange(len(codes))
    packed.sort()
    packed &= (1 << position_bits) - 1
    return packed
