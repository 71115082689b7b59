"""Tukey's fences."""

from __future__ import annotations

from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.options import Side, normal_tails
from outlier_checks.detectors.core.robust import quartiles_and_iqr

_NORMAL_QUARTILE = 0.6745


class Iqr(FenceDetector):
    """The box plot rule: values too many interquartile ranges beyond the quartiles.

    Assumes one roughly symmetric hump; it flags much of a long tail. Quartiles are linearly
    interpolated, as in pandas. Needs four values. Tukey, Exploratory Data Analysis (1977).

    >>> Iqr().flag([10, 11, 12, 13, 99]).nonzero()[0].tolist()
    [4]
    """

    method = "iqr"
    fence_name = "IQR fence"

    threshold: float = Field(default=1.5, gt=0, description="IQRs from a quartile to its fence.")
    side: Side = "both"

    def fit_block(self, block: Floats) -> Fences:
        return Fences.around(*quartiles_and_iqr(block), self.threshold, self.side)

    def min_rows(self) -> int:
        return 4

    def chance(self) -> float:
        return box_plot_chance(self.threshold, self.side)


def box_plot_chance(threshold: float, side: Side) -> float:
    """The share of normal values that lie over `threshold` IQRs beyond a quartile."""
    return normal_tails(_NORMAL_QUARTILE * (1 + 2 * threshold), side)
