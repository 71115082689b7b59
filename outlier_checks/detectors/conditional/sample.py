"""The rows that relations are fitted on: the same ones, in the same order, in any row order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.numerics.sampling import seeded_sample

_FEWEST, _MOST = 20_000, 200_000
_ROWS_A_LEVEL = 25


def shuffled_sample(rows: Floats, categorical: Sequence[bool], seed: int) -> Floats:
    """It grows with the levels of the largest category, each of which needs rows of its own."""
    lowest, highest = np.fmin.reduce(rows), np.fmax.reduce(rows)
    levels = np.nan_to_num(highest[list(categorical)]).max(initial=0)
    size = int(np.clip(_ROWS_A_LEVEL * levels, _FEWEST, _MOST))
    # Sampling takes no NaN, so a null stands in as a number below all the others.
    null = np.nan_to_num(lowest - np.abs(lowest) - np.abs(highest))
    null[null == lowest] = -1
    sample = seeded_sample(np.where(np.isnan(rows), null, rows), size, seed)
    sample[sample == null] = np.nan
    return np.random.default_rng(seed).permutation(sample)
