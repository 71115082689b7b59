"""Count distinct values in bounded memory, with the same answer however they are partitioned."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_SIZE = 2048


def mixed(words: Hashes) -> Hashes:
    """Spread 64-bit words evenly over their range, one to one (SplitMix64)."""
    hashes = words + np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> np.uint64(30)
    hashes *= np.uint64(0xBF58476D1CE4E5B9)
    hashes ^= hashes >> np.uint64(27)
    hashes *= np.uint64(0x94D049BB133111EB)
    hashes ^= hashes >> np.uint64(31)
    return hashes


@dataclass(frozen=True, eq=False)
class DistinctSketch:
    """The smallest distinct hashes, and how often each occurs: a sample of the distinct values."""

    hashes: Hashes
    counts: NDArray[np.int64]
    total: int

    @classmethod
    def of(cls, hashes: Hashes) -> DistinctSketch:
        smallest, counts = np.unique(hashes, return_counts=True)
        return cls(smallest[:_SIZE].copy(), counts[:_SIZE].copy(), len(hashes))

    def __add__(self, other: DistinctSketch) -> DistinctSketch:
        hashes, places = np.unique(np.concatenate([self.hashes, other.hashes]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts])).astype(np.int64)
        return DistinctSketch(hashes[:_SIZE], counts[:_SIZE], self.total + other.total)

    @property
    def distinct(self) -> int:
        """Exact below 2,048 and where no value repeats; otherwise within a few percent."""
        if len(self.hashes) < _SIZE:
            return len(self.hashes)
        by_density = (_SIZE - 1) * 2.0**64 / float(self.hashes[-1])
        # This estimate is the sharper, but is blind to a few values that fill many rows.
        by_repeats = self.total / float(self.counts.mean())
        if abs(math.log(by_repeats / by_density)) < 4 / math.sqrt(_SIZE):
            return round(by_repeats)
        return min(round(by_density), self.total)
