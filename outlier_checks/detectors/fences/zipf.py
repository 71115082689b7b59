"""An upper fence from a fitted power-law tail."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.options import Alpha
from outlier_checks.detectors.numerics.sentinels import upper_cut
from outlier_checks.detectors.numerics.tails import SHORTEST_TAIL, power_law_fences


class Zipf(FenceDetector):
    """Flags values that are too large even for a power-law tail: for counts and sizes.

    It fits the power law to the largest tenth of the values, and puts the fence where that law
    leaves a share alpha of the rows above it. The largest 2.5% count only as large, so outliers
    among them do not push the fence out; more outliers than that do, unless they are one value
    far beyond the rest, such as 9999, in up to a quarter of the rows. Zeros are never part of the
    tail, and a column with many negative values is measured from its lowest tenth.

    Only large values are flagged. On a tail lighter than a power law the fence is generous, and
    fewer than alpha are flagged; with few rows it is generous too. It needs 10 values above zero.

    Hill (1975), "A simple general approach to inference about the tail of a distribution".

    >>> sizes = [1000 / rank for rank in range(1, 201)] + [1e9]
    >>> Zipf().flag(sizes).nonzero()[0].tolist()
    [200]
    """

    method = "zipf"
    fence_name = "limit of the fitted power-law tail"
    remedies = ("group_by", "mixture", "a smaller alpha")

    alpha: Alpha = 0.001

    def min_rows(self) -> int:
        return 2 * SHORTEST_TAIL

    def why_unfitted(self) -> str:
        return f"zipf needs at least {self.min_rows()} values above zero to fit a tail"

    def fit_block(self, block: Floats) -> Fences:
        ordered = np.sort(block, axis=1)
        start, upper = power_law_fences(ordered, self.alpha)
        cuts = upper_cut(ordered)
        for group in np.flatnonzero(cuts < np.inf):
            rest = ordered[group, : ordered[group].searchsorted(cuts[group])]
            (start[group],), (fence,) = power_law_fences(rest[None], self.alpha)
            upper[group] = np.fmin(fence, cuts[group])
        return Fences(upper, upper, np.abs(upper - start)).facing("upper")
