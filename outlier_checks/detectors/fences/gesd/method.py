"""Rosner's test for several outliers, expressed as fences."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.robust import ROUNDING
from outlier_checks.detectors.fences.gesd.removals import (
    critical_values,
    remove_extremes,
    student_limit,
)


class Gesd(FenceDetector):
    """A significance test for up to max_outliers outliers in normal data.

    It removes the most extreme value again and again, and flags all those removed up to the last
    one that was significant, so outliers cannot hide each other. Values equal to a flagged one
    are flagged too. A new value is an outlier if Grubbs' test would reject it beside the values
    that were kept.

    It assumes that the rest is normal, and finds outliers in any skewed or heavy-tailed column.
    It tests at most max_outliers values, and always fewer than half: on a large table raise
    max_outliers or use mad. It needs 3 values, and below about 25 it raises false alarms more
    often than alpha says, unless max_outliers is 1.

    Rosner (1983), "Percentage points for a generalized ESD many-outlier procedure".

    >>> Gesd(max_outliers=3).flag([9, 10, 11] * 10 + [30, 31]).nonzero()[0].tolist()
    [30, 31]
    """

    method = "gesd"
    fence_name = "limit of the generalised ESD test"

    alpha: float = Field(
        default=0.05,
        gt=0,
        lt=1,
        description="The test's level: the chance of flagging anything in a clean normal column.",
    )
    max_outliers: int = Field(
        default=10, ge=1, description="The most outliers to test for; 1 is Grubbs' test."
    )

    def fit_block(self, block: Floats) -> Fences:
        groups, size = block.shape
        ordered = np.sort(block, axis=1)
        steps = min(self.max_outliers, (size - 1) // 2)
        removals = remove_extremes(ordered, steps)
        sizes = size - np.arange(steps + 1)
        significant = removals.statistic[:-1] > critical_values(sizes[:-1], self.alpha)[:, None]
        outliers = (significant * np.arange(1, steps + 1)[:, None]).max(axis=0)

        kept = outliers, np.arange(groups)
        mean, deviation = removals.mean[kept], removals.deviation[kept]
        reach = (student_limit(sizes + 1, self.alpha) * np.sqrt(1 + 1 / sizes))[outliers]
        below = removals.from_below[kept]
        upper = _agreeing(mean + reach * deviation, ordered[:, ::-1], outliers - below, deviation)
        lower = -_agreeing(reach * deviation - mean, -ordered, below, deviation)
        return Fences(lower, upper, deviation)

    def chance(self) -> float:
        # Its alpha is the chance of flagging anything at all, not a share of the rows.
        return 0.0

    def caveat(self, flagged: int) -> str | None:
        if flagged < self.max_outliers:
            return None
        return f"It looks for {self.max_outliers} at most, so more may remain: raise max_outliers."


def _agreeing(fence: Floats, descending: Floats, flagged: Ints, scale: Floats) -> Floats:
    """Move an upper fence so that just the first `flagged` values, and their ties, are above."""
    last = descending[np.arange(len(descending)), flagged - 1]
    first_out = np.where(flagged > 0, last - 32 * ROUNDING * (np.abs(last) + scale), np.inf)
    inside = descending < first_out[:, None]
    last_in = descending.max(axis=1, where=inside, initial=-np.inf)
    last_in = np.where(inside[:, -1], last_in, descending[:, -1])
    return np.where(fence < first_out, np.maximum(fence, last_in), last_in / 2 + last / 2)
