"""Find sentinels: values such as 9999 for "unknown", repeated and far beyond all the rest.

There can be enough of them to pass for a hump or a tail, so they are set aside before a fit.
Zero is never one. Where most values are tied, any group far beyond the rest is set aside too.
"""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.robust import SENTINEL_SHARE, is_rounding, spread_around_tie
from outlier_checks.detectors.numerics.sampling import between, rows_where

_REPEATED_SHARE = 0.01
"""Fewer copies than this cannot bend a fit."""
_STRAGGLER_SHARE = 0.005
_GAP = 2.0
"""How wide the gap below a sentinel is, as a multiple of the range of the values below that."""
_DISCRETE_GAP = 10.0
"""The same where those are repeated too, as the sizes 1, 2, 3 and 10 of a pack are."""


@np.errstate(over="ignore")
def upper_cut(ordered: Floats) -> Floats:
    """For each sorted row, a point between its high sentinels and the rest; infinity if none."""
    groups, size = ordered.shape
    cuts, first = np.full(groups, np.inf), size - int(SENTINEL_SHARE * size)
    if size - first < 2:
        return cuts
    copies = max(2, int(_REPEATED_SHARE * size))
    low, median = ordered[:, size - first], ordered[:, size // 2]
    tied = is_rounding(median - low, median)
    last = size - copies + 1
    starts = np.zeros((groups, size - first - 1), bool)
    starts[:, : last - first] = ordered[:, first:last] == ordered[:, first + copies - 1 :]
    least_range = np.zeros(groups)
    if tied.any():
        some = slice(None) if tied.all() else tied
        least_range[some] = spread_around_tie(ordered[some], median[some])
        near = median + _DISCRETE_GAP * least_range
        starts[some] |= ordered[some, first:-1] > near[some, None]
    if not starts.any():
        return cuts
    starts &= ordered[:, first:-1] > ordered[:, first - 1 : -2]
    group, place = np.nonzero(starts & (ordered[:, first:-1] != 0))
    place += first

    # A few other outliers may lie in the gap.
    below = place - 1 - np.minimum(int(_STRAGGLER_SHARE * size), (size - place) // 2)
    value, rest = ordered[group, place], ordered[group, below]
    discrete = tied[group] | (ordered[group, below - max(copies, size // 50)] == rest)
    rest_range = np.maximum(rest - low[group], least_range[group])
    far = (value - rest) / np.where(discrete, _DISCRETE_GAP, _GAP) > rest_range
    far &= ~is_rounding(value - rest, rest)
    np.minimum.at(cuts, group[far], value[far] / 2 + rest[far] / 2)
    return cuts


def set_aside(rows: Floats, ordered: Floats) -> tuple[Floats, Floats, Floats]:
    """The rows without sentinels, and each column's lower and upper cut.

    `ordered` holds each column, sorted. If most rows have a sentinel, none is set aside.
    """
    below, upper = upper_cut(np.vstack([-ordered[:, ::-1], ordered])).reshape(2, -1)
    if min(below.min(), upper.min()) < np.inf:
        inside = between(rows, -below, upper)
        if inside.mean() >= 0.5:
            return rows_where(rows, inside), -below, upper
    return rows, np.full(len(upper), -np.inf), np.full(len(upper), np.inf)
