"""The range of values that a forest's trees cover in each column."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.robust import quantiles
from outlier_checks.detectors.models.isolation_forest.forest import STEPS

_TAIL_LENGTHS = 3.0


@dataclass(frozen=True)
class Span:
    """In robust standard deviations. Each end lies as far out as its own tail suggests."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, rows: Floats) -> Span:
        # Even among few rows, the most extreme one has no say.
        end = max(0.025, 1 / (len(rows) - 1))
        tail = end + 0.075
        lowest, low, high, highest = quantiles(rows.T, [end, tail, 1 - tail, 1 - end])
        return cls(
            lowest - np.maximum(_TAIL_LENGTHS * (low - lowest), 1.0),
            highest + np.maximum(_TAIL_LENGTHS * (highest - high), 1.0),
        )

    def steps(self, rows: Floats) -> Ints:
        """Each value's place among the span's equal steps; beyond an end, the last step."""
        places = (rows - self.low) * (STEPS / (self.high - self.low))
        # The odd offset keeps whole-numbered data off the edges, where rounding would decide.
        return (places + np.pi / 10).clip(0, STEPS - 1).astype(np.int64)

    def shares(self, rows: Floats) -> Floats:
        """How far out each value lies: 0 at the median, and 1 at the span's end on its side."""
        return np.maximum(rows / self.high, rows / self.low, order="C")

    def overshoot(self, rows: Floats) -> Floats:
        """How far each row lies outside the span: its `shares` above 1, summed."""
        return np.asarray(np.maximum(self.shares(rows) - 1, 0).sum(axis=1))
