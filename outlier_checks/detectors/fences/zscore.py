"""Fences from the mean and the standard deviation."""

from __future__ import annotations

import math

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.options import Side, normal_tails
from outlier_checks.detectors.core.squares import sums_of_squares
from outlier_checks.threads import CACHED_VALUES, slices

# Six bits, which the fences' allowance for rounding error covers.
_MOST_CANCELLED = 64


class Zscore(FenceDetector):
    """Values too many sample standard deviations from the mean.

    Assumes one bell curve with few outliers: several large ones widen the fences and hide each
    other. Among n values none can lie more than (n - 1) / sqrt(n) deviations out, so a threshold
    of 3 needs eleven values. Shiffler, Maximum Z Scores and Outliers (1988).

    >>> Zscore().flag([10, 11, 12] * 5 + [99]).nonzero()[0].tolist()
    [15]
    """

    method = "zscore"
    fence_name = "z-score fence"

    threshold: float = Field(
        default=3.0, gt=0, le=1e6, description="Standard deviations from the mean to a fence."
    )
    side: Side = "both"

    def fit_block(self, block: Floats) -> Fences:
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            mean, deviation = _mean_and_deviation(block)
            # Squares overflow or vanish long before the values do.
            if (lost := ~((deviation > 1e-140) & (deviation < np.inf))).any():
                unit = np.ldexp(0.5, np.frexp(np.abs(block[lost]).max(axis=1))[1])
                mean[lost], deviation[lost] = _mean_and_deviation(block[lost] / unit[:, None])
                mean[lost] *= unit
                deviation[lost] *= unit
        return Fences.around(mean, mean, deviation, self.threshold, self.side)

    def min_rows(self) -> int:
        root = (self.threshold + math.sqrt(self.threshold**2 + 4)) / 2
        return max(3, math.floor(root**2 + 1e-9) + 1)

    def why_unfitted(self) -> str:
        return (
            f"fewer than {self.min_rows()} values cannot reach z = {self.threshold:g}; "
            "mad can judge as few as 3"
        )

    def chance(self) -> float:
        return normal_tails(self.threshold, self.side)


def _mean_and_deviation(block: Floats) -> tuple[Floats, Floats]:
    size, mean = block.shape[1], block.mean(axis=1)
    if size > CACHED_VALUES:
        # Centring costs as much again, and gains nothing unless the mean dwarfs the spread.
        squares = sums_of_squares(block) - size * mean**2
        if (_MOST_CANCELLED * squares > size * mean**2).all():
            return mean, np.sqrt(squares / (size - 1))
    centred = (block[:, piece] - mean[:, None] for piece in slices(size, CACHED_VALUES))
    return mean, np.sqrt(sum(map(sums_of_squares, centred)) / (size - 1))
