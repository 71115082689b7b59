"""Clear most rows of a series without finding their windows' medians and MADs.

The windows of a few adjacent rows share all but a few values. Sorting that core once bounds the
median of each of them from both sides, and its MAD from below.
"""

from __future__ import annotations

import math

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.robust import ROUNDING, is_rounding
from outlier_checks.detectors.fences.hampel.rolling import sorted_cells
from outlier_checks.detectors.fences.hampel.windows import RowWindows
from outlier_checks.threads import CACHED_VALUES, map_in_threads, slices

_MOST_SUSPECTS = 0.8
_NARROWEST_WINDOW = 9
_PROBED_RUNS = 100
_SHORT_OF_ROUNDING = 1 - 1e-9


def may_exceed(values: Floats, windows: RowWindows, mads: float) -> Mask:
    """True at least for every row that is over `mads` MADs from its window's median."""
    suspect = np.ones(len(values), bool)
    width, _ = windows.usual_width()
    if width < _NARROWEST_WINDOW:
        return suspect
    # A run is the adjacent rows that share a core. A longer one means fewer cores to sort, but
    # looser bounds, and more so where the windows differ in width.
    run = min(width // 7, round(1.5 * math.sqrt(width)))
    if width < windows.widest:
        run = run * 2 // 3
    run = max(2, run)
    runs = len(values) // run
    judged, marks = (each[: runs * run].reshape(runs, run) for each in (values, suspect))

    def fill(part: slice) -> None:
        firsts = np.arange(*part.indices(runs)) * run
        start, core_stop = windows.around(firsts)
        core_start, stop = windows.around(firsts + run - 1)
        sizes = np.maximum(core_stop - core_start, 1)
        widths = np.minimum(stop - start, windows.widest)
        for piece in slices(len(firsts), max(1, CACHED_VALUES // int(sizes.max()))):
            starts = core_start[piece]
            stretch = values[starts[0] : starts[-1] + sizes[piece].max()]
            cores = sorted_cells(stretch, starts - starts[0], sizes[piece], np.inf)
            lower, upper = _inner_fences(cores, sizes[piece], widths[piece], mads)
            own = judged[part][piece]
            marks[part][piece] = ~((own >= lower[:, None]) & (own <= upper[:, None]))
        marks[part][core_stop <= core_start] = True

    fill(probed := slice(None, None, max(1, runs // _PROBED_RUNS)))
    if marks[probed].mean() > _MOST_SUSPECTS:
        return np.ones(len(values), bool)
    map_in_threads(fill, slices(runs, max(1, CACHED_VALUES // width)))
    return suspect


def least_deviation(values: Floats) -> float:
    """No MAD of any of these values, nor distance from a median, lies between zero and this."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return 0.0
    return max(0.0, np.diff(distinct / 2).min() - ROUNDING * max(-distinct[0], distinct[-1]))


def _inner_fences(cores: Floats, sizes: Ints, widths: Ints, mads: float) -> tuple[Floats, Floats]:
    """Fences within those of any window of up to `widths` rows that holds a sorted core.

    They are NaN where a core is too small a part of its windows to tell.
    """
    each, last = np.arange(len(cores)), cores.shape[1] - 1
    halves = (widths - 1) // 2 - (widths - sizes)
    least_median = np.where(halves > 0, cores[each, halves.clip(0)], np.nan)
    most_median = cores[each, np.minimum(widths // 2, last)]
    least_mad = np.zeros(len(cores))
    with np.errstate(over="ignore", invalid="ignore"):
        # Half a window lies within a MAD of its median, and with it `half + 1` values of the core.
        for half in np.flatnonzero(np.bincount(halves.clip(0))[1:]) + 1:
            alike = cores if (chosen := halves == half).all() else cores[chosen]
            # NumPy finds a minimum far sooner down the columns than along short rows.
            spans = np.subtract(alike.T[half:], alike.T[:-half], order="C")
            least_mad[chosen] = np.fmin.reduce(spans) / 2
        size = np.maximum(np.abs(least_median), np.abs(most_median))
        least_mad[is_rounding(least_mad, size) | np.isinf(least_mad)] = 0
        reach = _SHORT_OF_ROUNDING * mads * least_mad
        return most_median - reach, least_median + reach
