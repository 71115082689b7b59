"""The medcouple, a robust measure of skew (Brys, Hubert and Struyf, 2004).

It is the median, over every pair of a value `a` above the median and a value `b` below it, of
(a - b) / (a + b) in their distances from the median. That equals tanh((log a - log b) / 2), so
finding it is picking one of the differences between two sorted lists.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.robust import is_rounding, quantiles
from outlier_checks.threads import CACHED_VALUES, map_in_threads, slices

Counts = NDArray[np.int32]
_ALL_PAIRS_UP_TO = 400
_PAIRS_AT_ONCE = 2**18
_KEYS_AT_ONCE = 2**14
_SAME_LOG = 1e-12


def medcouples(block: Floats) -> Floats:
    """The medcouple of each row of `block`, in memory that is linear in its size."""
    groups, size = block.shape
    step = max(1, _PAIRS_AT_ONCE // (size // 2) ** 2)
    parts = map_in_threads(lambda part: _medcouples(block[part]), slices(groups, step))
    return np.concatenate(parts)


def _medcouples(block: Floats) -> Floats:
    size = block.shape[1]
    (median,) = quantiles(block, [0.5])
    distances = np.sort(block, axis=1)
    distances -= median[:, None]
    np.abs(distances, out=distances)
    distances[is_rounding(distances, median[:, None])] = np.nan
    logs = np.log(distances, out=distances)
    above, below = logs[:, -(size // 2) :], logs[:, : size // 2][:, ::-1]
    high, low = (np.count_nonzero(~np.isnan(side), axis=1)[:, None] for side in (above, below))

    # By definition, pairs with a value on the median give -1 or +1, and `ties` of them give 0.
    ties = size - high - low
    middle = ((high + ties) * (low + ties) - np.array([1, 0])) // 2
    ranks = middle - ties * low - ties * (ties - 1) // 2
    search = _among_all_pairs if size <= _ALL_PAIRS_UP_TO else _by_narrowing
    wanted = np.hstack([ranks - ties, ranks])
    found = np.tanh(search(above, below, wanted) / 2)
    found = np.where(wanted < 0, -1.0, np.where(wanted >= high * low, 1.0, found))
    # Merging the zeros in leaves each rank with one of two values, or a zero between them.
    return np.asarray(np.clip(0.0, found[:, :2], found[:, 2:]).mean(axis=1))


def _among_all_pairs(above: Floats, below: Floats, ranks: Ints) -> Floats:
    """Each group's differences at `ranks`; anything at all for a rank that is out of range."""
    pairs = (above[:, :, None] - below[:, None, :]).reshape(len(above), -1)
    pairs.sort(axis=1)
    return np.take_along_axis(pairs, ranks.clip(0, pairs.shape[1] - 1), axis=1)


def _by_narrowing(above: Floats, below: Floats, ranks: Ints) -> Floats:
    """The same for long groups, without forming the pairs."""
    found = np.zeros(ranks.shape)
    for group, wanted in enumerate(ranks):
        # Values on the median are NaN, and come first on both sides.
        high, low = (side[group, np.isnan(side[group]).sum() :] for side in (above, below))
        if (exists := (wanted >= 0) & (wanted < len(high) * len(low))).any():
            start, stop = (np.broadcast_to(np.int32(end), len(low)) for end in (0, len(high)))
            found[group, exists] = _select(high, low, wanted[exists], start, stop)
    return found


def _select(high: Floats, low: Floats, ranks: Ints, start: Counts, stop: Counts) -> Floats:
    """Differences at `ranks`, which lie among `high[start[j]:stop[j]] - low[j]`.

    A sample of the candidates gives two pivots that nearly always enclose the answer. The sample
    decides only how fast the candidates shrink, never the result.
    """
    random = np.random.default_rng(0)
    draws = min(4 * len(low) + 1024, 2**16)
    while True:
        passed = start.sum()
        total, remaining = int(stop.sum() - passed), ranks - passed
        picks = np.arange(total) if total <= draws else np.sort(random.integers(total, size=draws))
        sample = np.sort(_candidates_at(picks, high, low, start, stop))
        if total <= draws:
            return np.asarray(sample[remaining])
        expected = remaining[0] / total * draws + np.array([-1.5, 1.5]) * math.sqrt(draws)
        pivots = sample[expected.clip(0, draws - 1).astype(int)]
        # The answer is likely above the first pivot and below the second, so try that side first.
        for pivot, sides in zip(pivots, [(1, -1), (-1, 1)], strict=True):
            below = {}
            for side in sides:
                counts = _counts_below(high, low, pivot + side * _SAME_LOG)
                below[side] = counts.sum()
                if side > 0 and ranks.min() >= below[side]:
                    start = np.maximum(start, counts, out=counts)
                    break
                if side < 0 and ranks.max() < below[side]:
                    stop = np.minimum(stop, counts, out=counts)
                    break
            else:
                if below[-1] <= ranks.min() and ranks.max() < below[1]:
                    return np.full(len(ranks), pivot)
                return np.hstack([_select(high, low, rank, start, stop) for rank in ranks[:, None]])


def _candidates_at(picks: Ints, high: Floats, low: Floats, start: Counts, stop: Counts) -> Floats:
    ends = np.subtract(stop, start, dtype=np.int64)
    rows = np.cumsum(ends, out=ends).searchsorted(picks, side="right")
    return np.asarray(high[stop[rows] - ends[rows] + picks] - low[rows])


def _counts_below(high: Floats, low: Floats, pivot: float) -> Counts:
    """For each of `low`, how many of `high` exceed it by less than `pivot`."""
    counts = np.empty(len(low), np.int32)

    def count(part: slice) -> None:
        # Both ascend, so a part of one meets only a part of the other, which stays in the cache.
        keys = low[part] + pivot
        first, last = high.searchsorted(keys[[0, -1]])
        counts[part] = first + high[first:last].searchsorted(keys)

    map_in_threads(count, slices(len(low), _KEYS_AT_ONCE), worthwhile=len(low) > CACHED_VALUES)
    return counts
