"""Where one end of a column stops, whatever its shape. Every array has an entry for each group."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints

SUSPECT_SHARE = 0.015
"""The outermost values may be errors, so this share of them has no say in a tail's slope."""
CODE_SHARE = 0.25
"""One repeated value far beyond the rest is a code for missing, up to this share of the rows."""
STEPS = 2.5
"""Rounded values are allowed this many rounding steps past the last trusted one."""
FEW = 5
"""Fewer values than this show no shape, and get a fence that many times further out."""
_HUMP_SHARE, _HUMP_SHARE_BY_A_TIE = 0.04, 0.1
"""Far values past a gap are a hump of their own once they fill more than this share of the rows."""
_TAIL_SHARE = 0.15
_SHORTEST_TAIL = 10
_BODY_WEIGHT = 0.8
_FEWEST_ROWS_FOR_ALPHA = 50
_WIDEST_GAP, _LONGEST_WALK = 0.4, 2.5
"""In multiples of the fitted tail's reach: the gap that ends a real tail, and its limit."""
_DEPTH_RATIO = 0.7
"""Each step outwards along a tail leaves this share of the values still to pass."""


@dataclass(frozen=True)
class Tail:
    """The largest or the smallest magnitudes of one sign, on a logarithmic scale.

    Depths count values inwards from that end, and heights grow outwards.
    """

    ordered: Floats
    """The values, sorted within each group."""
    rows: Ints
    """The size of each group, of which `count` values have this sign."""
    sign: int
    outward: int
    """1 for the largest magnitudes, and -1 for the smallest."""
    end: Ints
    """Where in `ordered` the outermost value stands."""
    count: Ints
    step: Floats
    shift: Floats | float = 0.0
    """Added before the logarithm, so that values near zero do not make a light tail look heavy."""

    def fence(self, alpha: float) -> Floats:
        """The magnitude beyond which about `alpha` of the clean values lie.

        What lies far past a gap is left out of the fit, unless it is a hump of its own.
        """
        whole = self._continued(alpha)[1]
        if not (beyond := self._beyond_gap()).any():
            return self._magnitude(whole)
        rest = replace(
            self, end=self.end - self.sign * self.outward * beyond, count=self.count - beyond
        )
        start, fence = rest._continued(alpha)
        nearest, middle = self._heights(np.array([beyond - 1, beyond // 2]))
        is_code = (nearest == middle) & (beyond > 2)
        if self.sign == self.outward == 1:
            is_code &= self.magnitudes(beyond - 1) != 1  # Above fractions, 1 means the whole.
        reach, factor = fence - start, np.where(is_code, 2.0, 5.0)
        is_far = (beyond > 0) & (nearest - fence > np.clip(np.log(factor), reach / 2, 10 * reach))
        is_tie = start == rest._heights(rest.count * 3 // 4)
        # At the inner end, the share is of this sign's values, since zeros may fill most rows.
        among = self.rows if self.outward > 0 else self.count
        most = np.where(is_tie, _HUMP_SHARE_BY_A_TIE, _HUMP_SHARE) * among
        is_stray = is_far & (is_code | (beyond <= np.minimum(most, self.count / 4)))
        return self._magnitude(np.where(is_stray, fence, whole))

    def magnitudes(self, depths: Ints) -> Floats:
        """`depths` has an entry for each group, or several rows of them."""
        depths = np.maximum(np.minimum(depths, self.count - 1), 0)
        ranks = self.end - self.sign * self.outward * depths
        return np.asarray(np.abs(self.ordered.take(ranks, mode="clip")))

    def _heights(self, depths: Ints) -> Floats:
        return self._height(self.magnitudes(depths))

    def _height(self, magnitudes: Floats) -> Floats:
        return np.asarray(self.outward * np.log(magnitudes + self.shift))

    def _magnitude(self, heights: Floats) -> Floats:
        return np.asarray(np.exp(self.outward * heights) - self.shift)

    def _beyond_gap(self) -> Ints:
        """How many values lie past a gap that is most of the outer quarter's span, if any is."""
        deep = np.maximum(np.minimum((CODE_SHARE * self.rows).astype(int), self.count - 3), 0)
        shallow = np.minimum(self._suspects(), deep)
        outer, inner = self._heights(np.array([shallow, deep]))
        least = (outer - inner) / 2
        while ((outer - inner > least) & (deep - shallow > 1)).any():
            between = self._heights(middle := (shallow + deep) // 2)
            is_outer = outer - between > between - inner
            shallow, outer = np.where(is_outer, shallow, middle), np.where(is_outer, outer, between)
            deep, inner = np.where(is_outer, middle, deep), np.where(is_outer, between, inner)
        return np.where(outer - inner > least, deep, 0)

    def _suspects(self) -> Ints:
        fewest = np.minimum(self.count // 5, 2)
        return np.asarray(np.maximum(SUSPECT_SHARE * self.count, fewest), np.int64)

    def _continued(self, alpha: float) -> tuple[Floats, Floats]:
        """The last trusted value, and the fence of an exponential tail that goes on from it."""
        count, trusted = np.maximum(self.count, 1), self._suspects()
        inner = np.maximum((_TAIL_SHARE * count).astype(int), trusted + _SHORTEST_TAIL)
        inner = np.maximum(np.minimum(inner, count * 2 // 3), trusted + 1)
        half = np.maximum(count // 2, inner)
        start, *further_in = self._heights(np.array([trusted, inner, half]))
        slopes = (start - further_in) / np.log((np.array([inner, half]) + 1) / (trusted + 1))
        # A tail that ends in a wall or a tie is flat, so the body's slope counts too.
        slope = np.maximum(slopes[0], _BODY_WEIGHT * slopes[1])
        # The fewer values the slope rests on, the further out a new value may fall.
        odds = (trusted + 1) / np.maximum(count + 1, _FEWEST_ROWS_FOR_ALPHA) / alpha
        spacings = inner - trusted
        reach = np.maximum(slope * spacings * (odds ** (1 / spacings) - 1), self._room(start))
        return start, np.maximum(start + reach, self._walk(trusted, start, reach))

    def _room(self, start: Floats) -> Floats:
        """The least reach: what rounded values need, or too few of them."""
        last = self._magnitude(start)
        stepped = last + self.outward * STEPS * self.step
        room = self._height(np.maximum(stepped, np.minimum(last, self.step) / 2)) - start
        return np.asarray(np.maximum(room, np.log(FEW) * (self.count < FEW)))

    def _walk(self, trusted: Ints, start: Floats, reach: Floats) -> Floats:
        """A real tail may be heavier than its slope says: follow it while it leaves no gap."""
        last, depths, gap = start, trusted, _WIDEST_GAP * reach
        while depths.any():
            depths = (_DEPTH_RATIO * depths).astype(int)
            heights = self._heights(depths)
            last = np.where(heights - last <= gap, heights, last)
        return np.asarray(np.minimum(last + gap / 2, start + _LONGEST_WALK * reach))
