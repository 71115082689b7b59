"""What is known of one column of numbers by itself: its scales, step and fences."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.conditional.bins import bin_edges
from outlier_checks.detectors.conditional.line import middle
from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.robust import ROUNDING
from outlier_checks.detectors.fences.auto.method import GappedFences

_FARTHEST = 1e15
_MOST_DECIMALS = 9
_FAR = 6.0
_CODE_SHARE = 0.01
_USUAL_NULLS = 30
_USUAL_NULL_SHARE = 0.02


@dataclass(frozen=True)
class Warp:
    """A column's standard scale: straight, or like a logarithm that takes zero and negatives."""

    bend: float
    """The size from which the scale is logarithmic; zero for the straight one."""
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, values: Floats, step: float, bend: float) -> Warp:
        bent = np.arcsinh(values / bend) if bend else values
        low, centre, high = np.quantile(bent, [0.02, 0.5, 0.98])
        least = step / np.hypot(np.median(values), bend) if bend else step
        return cls(bend, float(centre), float(max(high / 4 - low / 4, least)))

    def apply(self, values: Floats) -> Floats:
        bent = np.arcsinh(values / self.bend) if self.bend else values
        return ((bent - self.centre) / self.spread).clip(-_FARTHEST, _FARTHEST)

    def undo(self, warped: Floats) -> Floats:
        bent = warped * self.spread + self.centre
        return self.bend * np.sinh(bent.clip(-100, 100)) if self.bend else bent

    def slope(self, values: Floats) -> Floats:
        """How far the warped value moves for one unit of the column."""
        if self.bend:
            return 1 / self.spread / np.hypot(values, self.bend)
        return np.full(len(values), 1 / self.spread)


@dataclass(frozen=True)
class NumberColumn:
    position: int
    step: float
    """The distance between neighbouring values."""
    decimals: int | None
    """How many the column is written with; None if it is not rounded."""
    warps: list[Warp]
    """The straight one, on which sums are lines, and the bent one, on which products are."""
    edges: Floats
    null_bin: int
    """Zero where nulls are usual enough for trees to learn of; else the bin of the median."""
    fences: GappedFences
    codes: Floats
    """Values outside the fences that many rows repeat, as they do a code for missing."""

    @classmethod
    def of(cls, position: int, cells: Floats, fences: GappedFences) -> NumberColumn:
        values = cells[~np.isnan(cells)]
        outside = fences.outside(values)
        strays, counts = np.unique(values[outside], return_counts=True)
        codes = strays[counts >= max(3, _CODE_SHARE * len(values))]
        step = _step(values := values[~outside])
        warps = [Warp.of(values, step, bend) for bend in (0.0, _bend(values, step))]
        edges, null_bin = bin_edges(values), 0
        if np.isnan(cells).sum() < max(_USUAL_NULLS, _USUAL_NULL_SHARE * len(cells)):
            null_bin = 1 + int(edges.searchsorted(middle(values)))
        return cls(position, step, _decimals(values), warps, edges, null_bin, fences, codes)

    def beyond_fences(self, values: Floats) -> tuple[Ints, Floats]:
        """Which values lie outside the column's own fences, and by how many spreads."""
        rows = np.flatnonzero(self.fences.outside(values))
        nearest, warp = self.fences.nearest(values[rows]), self.warps[1]
        fence = values[rows].clip(nearest.lower, nearest.upper)
        return rows, np.abs(warp.apply(values[rows]) - warp.apply(fence))

    def is_far(self, values: Floats, excess: Floats) -> Mask:
        """Which values beyond the fences are so wrong that they say nothing of their rows."""
        return np.asarray((excess > _FAR) | np.isin(values, self.codes))

    def rounded(self, values: Floats) -> Floats:
        if self.decimals is not None:
            return values.round(self.decimals) + 0.0
        return np.array([float(f"{value:.12g}") for value in values])


def _step(values: Floats) -> float:
    distinct = np.unique(values)
    gaps = np.diff(distinct)
    gaps = gaps[gaps > 100 * ROUNDING * np.abs(distinct[1:])]
    if len(gaps):
        return float(np.quantile(gaps, 0.1, method="lower"))
    return 1e-9 * float(abs(distinct[0])) or 1e-100


def _bend(values: Floats, step: float) -> float:
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return step
    if min(np.mean(values < 0), np.mean(values > 0)) > 0.02:
        return float(np.median(sizes))
    small = float(np.quantile(sizes, 0.02))
    return small / 2 if np.mean(values == 0) > 0.005 else small / 20


def _decimals(values: Floats) -> int | None:
    for decimals in range(_MOST_DECIMALS + 1):
        # The tolerance admits numbers that were once stored in single precision.
        error = np.abs(values.round(decimals) - values)
        if np.mean(error <= np.minimum(2e-7 * np.abs(values), 0.01 / 10**decimals)) >= 0.98:
            return decimals
    return None
