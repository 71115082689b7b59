"""Numbers as a few ordered bins, which is all that trees need of them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Floats

Bins = NDArray[np.uint8]
BINS = 32
_EDGE_SHARES = np.r_[0.004, 0.015, np.linspace(0.035, 0.965, BINS - 6), 0.985, 0.996]


def bin_edges(values: Floats) -> Floats:
    """Edges near quantiles, each between two values, so that rounding moves none across."""
    ordered = np.sort(values)
    wide = np.diff(ordered) > 1e-9 * (ordered[-1] - ordered[0])
    if not len(gaps := np.flatnonzero(wide)):
        return np.empty(0)
    if len(gaps) > len(_EDGE_SHARES):
        gaps = np.unique(gaps.take(gaps.searchsorted(_EDGE_SHARES * len(values)), mode="clip"))
    return ordered[gaps] / 2 + ordered[gaps + 1] / 2


def to_bins(values: Floats, edges: Floats) -> Bins:
    """Bin 0 holds the missing values."""
    bins = (~np.isnan(values)).view(np.uint8)
    for edge in edges:
        bins += (values > edge).view(np.uint8)
    return bins
