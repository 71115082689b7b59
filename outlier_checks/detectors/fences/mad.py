"""Fences from the median and the median absolute deviation."""

from __future__ import annotations

from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.options import Side, normal_tails
from outlier_checks.detectors.core.robust import MAD_TO_SIGMA, median_and_mad


class Mad(FenceDetector):
    """A z-score that outliers cannot sway: distance from the median, in scaled MADs.

    Assumes one roughly symmetric hump, and withstands up to half the values being wrong; it flags
    much of a long tail. The median absolute deviation is scaled by 1.4826. Needs three values.
    Iglewicz and Hoaglin, How to Detect and Handle Outliers (1993).

    >>> Mad().flag([10, 11, 12, 13, 14, 98, 99]).nonzero()[0].tolist()
    [5, 6]
    """

    method = "mad"
    fence_name = "MAD fence"

    threshold: float = Field(
        default=3.5, gt=0, description="Scaled MADs from the median to a fence."
    )
    side: Side = "both"

    def fit_block(self, block: Floats) -> Fences:
        median, mad = median_and_mad(block)
        return Fences.around(median, median, MAD_TO_SIGMA * mad, self.threshold, self.side)

    def chance(self) -> float:
        return normal_tails(self.threshold, self.side)
