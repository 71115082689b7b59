"""Statistics down the columns of a small table with gaps, quicker than NumPy's `nan` functions."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask


def is_known(values: Floats) -> Mask:
    return ~np.isnan(values)


def count_known(values: Floats) -> Ints:
    """Along the first axis."""
    return np.asarray(is_known(values).sum(axis=0))


def quantile(values: Floats, share: float) -> Floats:
    """Along the first axis, leaving out NaN; NaN where there is nothing else."""
    ordered = np.sort(values, axis=0).reshape(len(values), -1)
    place = share * np.maximum(count_known(ordered) - 1, 0)
    below, above = place.astype(np.intp), np.ceil(place).astype(np.intp)
    columns = np.arange(ordered.shape[1])
    low, high = ordered[below, columns], ordered[above, columns]
    result: Floats = (low + (place - below) * (high - low)).reshape(values.shape[1:])
    return result


def mean(values: Floats) -> Floats:
    """Along the first axis, leaving out NaN; 0 where there is nothing else."""
    return np.asarray(np.nansum(values, axis=0) / np.maximum(count_known(values), 1))


class Gapless:
    """Moves each column's known values to the bottom, so that the row above is the value before."""

    def __init__(self, values: Floats) -> None:
        self._order = is_known(values).argsort(axis=0, kind="stable"), np.arange(values.shape[1])

    def pack(self, values: Floats) -> Floats:
        return values[self._order]

    def unpack(self, packed: Floats) -> Floats:
        values = np.empty_like(packed)
        values[self._order] = packed
        return values


def lagged(values: Floats, count: int) -> Floats:
    """For each row and one more, the `count` rows before it, along a new first axis."""
    padded = np.concatenate([np.full((count, values.shape[1]), np.nan), values])
    return np.stack([padded[lag : lag + len(values) + 1] for lag in range(count)])


def rolling_mean(values: Floats, count: int) -> Floats:
    """Of each row and those before it. The first rows all take the mean of the first `count`."""
    known = is_known(values)
    totals = np.zeros((2, len(values) + 1, values.shape[1]))
    totals[:, 1:] = np.cumsum([np.where(known, values, 0), known], axis=1)
    start = np.maximum(np.arange(1, len(values) + 1) - count, 0)
    sums, counts = totals[:, np.minimum(start + count, len(values))] - totals[:, start]
    result: Floats = sums / np.where(counts > 0, counts, np.nan)
    return result
