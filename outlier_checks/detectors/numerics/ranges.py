"""Ranges of one column that hold no outliers, so that their rows need no score."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.robust import ROUNDING

_MOST_RANGES = 4
_MARGIN = 1e-5


def outside_safe_runs(column: Floats, safe: Mask, edges: Floats) -> Ints | None:
    """The positions of the values that are in none of the longest runs of safe intervals."""
    if not safe.any():
        return None
    ends = np.flatnonzero(np.diff(safe, prepend=False, append=False)).reshape(-1, 2)
    lows, highs = edges[ends[np.argsort(ends[:, 0] - ends[:, 1])[:_MOST_RANGES]]].T
    margin = _MARGIN * (highs - lows) + 4 * ROUNDING * np.abs(edges).max()
    longest, *others = np.column_stack([lows + margin, highs - margin]).tolist()
    positions = _outside(column, *longest)
    for low, high in others:
        positions = positions[_outside(column[positions], low, high)]
    return positions


def _outside(values: Floats, low: float, high: float) -> Ints:
    return np.flatnonzero((values < low) | (values > high))
