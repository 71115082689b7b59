"""Where the bulk of each column lies, and how fine its detail is: the start of a density fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.robust import MAD_TO_SIGMA, is_rounding
from outlier_checks.detectors.numerics.sampling import (
    ascending,
    between,
    rows_where,
    seeded_ranks,
    seeded_sample,
)
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.detectors.numerics.sentinels import set_aside
from outlier_checks.detectors.numerics.tails import power_law_fences

SAMPLE_ROWS = 20_000
_BEYOND_SHARE = 0.001
_SPREADS_PAST_TAIL_START = 4.0
# The median width of an interval that holds a tenth of a standard normal distribution.
_NORMAL_TENTH = 0.303


@dataclass(frozen=True)
class Bulk:
    """Rows beyond `lower` or `upper` are sentinels, or too far out even for a power-law tail.

    They stay out of a fit, or a few of them together would vouch for each other.
    """

    sample: Floats
    """At most `SAMPLE_ROWS` of the rows without sentinels, in an order set by their values."""
    scaling: Scaling
    """Its scale is the spread within humps: the standard deviation, for normal data."""
    step: Floats
    """The usual distance between neighbouring distinct values, in units of that scale."""
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, rows: Floats, alpha: float = _BEYOND_SHARE, seed: int = 0) -> Bulk:
        return cls._around(seeded_sample(rows, SAMPLE_ROWS, seed), alpha)

    @classmethod
    def _around(cls, sample: Floats, alpha: float) -> Bulk:
        ordered = _sorted_columns(sample)
        sample, lowest, highest = set_aside(sample, ordered)
        if len(sample) < ordered.shape[1]:
            ordered = _sorted_columns(sample)
        robust = Scaling.of(sample)
        ordered = robust.apply(ordered.T).T
        offsets = np.abs(robust.centre / robust.scale)
        ordered[is_rounding(np.abs(ordered), offsets[:, None])] = 0
        local, step = np.array([_detail(*pair) for pair in zip(ordered, offsets, strict=True)]).T

        both_ends = np.vstack([-ordered[:, ::-1], ordered])
        starts, fences = np.reshape(
            power_law_fences(both_ends, min(alpha, _BEYOND_SHARE)), (2, 2, -1)
        )
        nearest = starts + _SPREADS_PAST_TAIL_START * np.minimum(local, 1)
        # The margin keeps a tie that is on a fence inside it in any units.
        below, above = 1.000001 * np.fmax(fences, nearest)
        deviation = [_within(*each).std() for each in zip(ordered, -below, above, strict=True)]
        spread = np.minimum(local, np.maximum(deviation, step))
        with np.errstate(over="ignore"):
            lower, upper = np.nan_to_num(robust.centre + np.array([-below, above]) * robust.scale)
        scaling = Scaling(robust.centre, robust.scale * spread)
        return cls(sample, scaling, step / spread, lower.clip(lowest), upper.clip(max=highest))

    @classmethod
    def trim(cls, rows: Floats, alpha: float = _BEYOND_SHARE) -> tuple[Bulk, Floats]:
        """The bulk and its rows. A lone column is sorted for its sample anyway, and stays so."""
        if rows.shape[1] > 1:
            bulk = cls.of(rows, alpha)
            return bulk, bulk.keep(rows)
        return cls.trim_sorted(ascending(rows[:, 0]), alpha)

    @classmethod
    def trim_sorted(cls, column: Floats, alpha: float = _BEYOND_SHARE) -> tuple[Bulk, Floats]:
        bulk = cls._around(column.take(seeded_ranks(len(column), SAMPLE_ROWS, 0))[:, None], alpha)
        return bulk, _within(column, bulk.lower[0], bulk.upper[0])[:, None]

    def keep(self, rows: Floats) -> Floats:
        """The rows that are within bounds."""
        inside = between(rows, self.lower, self.upper)
        return rows if inside.all() else rows_where(rows, inside)


def _sorted_columns(rows: Floats) -> Floats:
    return np.array([ascending(column) for column in rows.T])


def _within(ordered: Floats, lower: float, upper: float) -> Floats:
    return ordered[ordered.searchsorted(lower) : ordered.searchsorted(upper, "right")]


def _detail(ordered: Floats, offset: float) -> tuple[float, float]:
    """The spread within humps, and the step, of one sorted and standardised column."""
    size = len(ordered)
    if ordered[size // 4] == ordered[-1 - size // 4]:
        # Nearly all tied: the scale already says how far the values that differ are.
        return 1.0, 1 / MAD_TO_SIGMA

    def typical_width(rows: int) -> float:
        widths = ordered[rows:] - ordered[:-rows]
        min_width = widths.min(initial=np.inf, keepdims=True)
        if is_rounding(min_width, max(-ordered[0], ordered[-1]) + offset):
            widths = widths[~is_rounding(widths, np.abs(ordered[rows:]) + offset)]
        middle = (len(widths) - 1) // 2
        return float(np.partition(widths, middle)[middle]) if len(widths) else 1.0

    rows = max(size // 10, min(size // 3, 8), 1)
    return typical_width(rows) * size / (10 * rows) / _NORMAL_TENTH, typical_width(1)
