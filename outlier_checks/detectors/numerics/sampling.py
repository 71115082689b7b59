"""Samples that are the same whatever the order of the rows and the units of the columns."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.threads import CACHED_VALUES, slices

_CELLS_AT_ONCE = 1 << 16
_WILD = 1e4
_SIEVED_FROM = 8
_SIEVE_SIZE = 1 << 21


def seeded_sample(rows: Floats, size: int, seed: int, scaling: Scaling | None = None) -> Floats:
    """`size` of the rows, or all when there are no more, in an order set by their values.

    Pass the rows' `scaling`, if it is at hand, to save finding it again.
    """
    ranks = seeded_ranks(len(rows), size, seed)
    if rows.shape[1] == 1:
        return ascending(rows[:, 0])[ranks, None]
    return take_rows(rows, _positions_at(ranks, _projection(rows, scaling or Scaling.of(rows))))


@lru_cache(maxsize=8)
def seeded_ranks(count: int, size: int, seed: int) -> Ints:
    """Ascending, and not to be changed: every column of a table asks for the same ones."""
    if count <= size:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, size, replace=False))


def ascending(column: Floats) -> Floats:
    """NumPy sorts a sorted column no faster than any other, so look first."""
    is_sorted = all((part[:-1] <= part[1:]).all() for part in (column[:64], column))
    return column if is_sorted else np.sort(column)


def take_rows(rows: Floats, positions: Ints) -> Floats:
    """`rows[positions]`, but faster on a table stored by column, which it leaves so."""
    return rows.T.take(positions, axis=1).T if rows.flags.f_contiguous else rows[positions]


def rows_where(rows: Floats, wanted: Mask) -> Floats:
    """`rows[wanted]`, stored by column: several times as fast, and with no index of them all."""
    found, end = np.empty((rows.shape[1], np.count_nonzero(wanted))), 0
    for part in slices(len(rows), CACHED_VALUES):
        positions = np.flatnonzero(wanted[part])
        start, end = end, end + len(positions)
        for column, target in zip(rows[part].T, found, strict=True):
            column.take(positions, out=target[start:end], mode="wrap")
    return found.T


def between(rows: Floats, lower: Floats, upper: Floats) -> Mask:
    """Which rows are within bounds in every column."""
    inside = np.ones(len(rows), dtype=bool)
    for column, low, high in zip(rows.T, lower, upper, strict=True):
        inside &= column >= low
        inside &= column <= high
    return inside


def _positions_at(ranks: Ints, keys: Floats) -> Ints:
    """`keys.argsort()[ranks]`, several times as fast where the ranks are few.

    A plain sort gives the wanted keys. A table of their low bits, the sieve, rules out most others.
    """
    if len(keys) < _SIEVED_FROM * len(ranks):
        return keys.argsort()[ranks]
    keys += 0.0  # Minus zero has other bits than zero.
    wanted, sieve = np.sort(keys)[ranks], np.zeros(_SIEVE_SIZE, bool)
    sieve[wanted.view(np.int64) & (_SIEVE_SIZE - 1)] = True
    positions = np.empty(len(ranks), np.int64)
    for part in slices(len(keys), CACHED_VALUES):
        passed = np.flatnonzero(sieve.take(keys[part].view(np.int64) & (_SIEVE_SIZE - 1)))
        found = keys[part][passed]
        slots = wanted[:-1].searchsorted(found)
        hit = wanted[slots] == found
        positions[slots[hit]] = part.start + passed[hit]
    return positions[wanted.searchsorted(wanted)]


def _projection(rows: Floats, scaling: Scaling) -> Floats:
    """One number for each row. The weights are unrelated, so only equal rows tie."""
    weights = np.exp(np.sin(np.arange(1, rows.shape[1] + 1)))
    keys = np.empty(len(rows))
    for part in slices(len(rows), max(1, _CELLS_AT_ONCE // rows.shape[1])):
        standard = scaling.apply(rows[part])
        if max(standard.max(), -standard.min()) > _WILD:
            # A wild value would swallow the rest of its row in the sum.
            wild = np.abs(standard) > _WILD
            standard[wild] = np.arcsinh(standard[wild]) * (_WILD / np.arcsinh(_WILD))
        keys[part] = standard @ weights
    return keys
