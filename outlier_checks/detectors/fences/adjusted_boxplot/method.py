"""Boxplot fences that lean with the skew of the data."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.options import Side
from outlier_checks.detectors.core.robust import quartiles_and_iqr
from outlier_checks.detectors.fences.adjusted_boxplot.medcouple import medcouples
from outlier_checks.detectors.fences.iqr import box_plot_chance


class AdjustedBoxplot(FenceDetector):
    """Boxplot fences for skewed data: further out on the long side, closer on the short one.

    It assumes one hump, which may be skewed, and measures the skew by the medcouple. Without
    skew the fences are those of iqr. The formula was calibrated for a medcouple between -0.6 and
    0.6. It flags up to about 2.5% of clean skewed data, mostly on the short side, and more when
    both tails are heavy or there are under a hundred rows. A code such as 9999 in many rows passes
    for skew, so that the short side's fence cuts into clean values: ignore the code, or use auto.
    It needs at least 4 values.

    Hubert and Vandervieren (2008), "An adjusted boxplot for skewed distributions".

    >>> skewed = [1.05**step for step in range(100)] + [2000]
    >>> AdjustedBoxplot().flag(skewed).nonzero()[0].tolist()
    [100]
    """

    method = "adjusted_boxplot"
    fence_name = "adjusted boxplot fence"
    remedies = ("side: upper", "transform: log", "group_by", "mixture")

    threshold: float = Field(
        default=1.5,
        gt=0,
        description="How many interquartile ranges beyond a quartile a fence is, before skew.",
    )
    side: Side = "both"

    def min_rows(self) -> int:
        return 4

    def fit_block(self, block: Floats) -> Fences:
        first, third, iqr = quartiles_and_iqr(block)
        skew = medcouples(block)
        down, up = np.where(skew >= 0, [[-4], [3]], [[-3], [4]])
        reach = self.threshold * iqr
        lower, upper = first - reach * np.exp(down * skew), third + reach * np.exp(up * skew)
        return Fences(lower, upper, iqr).facing(self.side)

    def chance(self) -> float:
        return box_plot_chance(self.threshold, self.side)
