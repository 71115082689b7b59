"""The exact median and MAD of a centred window, along many series laid end to end."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.fences.hampel.windows import RowWindows
from outlier_checks.threads import map_in_threads, slices

_CELLS_AT_ONCE = 2**20
_ROWS_AT_ONCE = 2**14
_FEWEST_AT_ONCE = 2**12
_OVERLAP_FOR_RANKS = 12
_FILTERED_AT_ONCE = 2**17
_FEWEST_CELLS_TO_FILTER = 10**7
"""Fewer are sorted in less time than it takes to import SciPy's filter."""
_LEAST_SHARE_OF_ONE_WIDTH = 0.3

Reader = Callable[[Ints], Floats]


def rolling_median_and_mad(
    values: Floats, windows: RowWindows, at: Ints | None = None
) -> tuple[Floats, Floats]:
    """For every row, or for those `at` some ascending places."""
    median, mad = np.empty((2, len(values if at is None else at)))

    def fill(part: slice) -> None:
        starts, stops = windows.around(np.arange(part.start, part.stop) if at is None else at[part])
        counts = stops - starts
        for piece in slices(len(counts), max(1, _CELLS_AT_ONCE // int(counts.max()))):
            found = _median_and_mad(values, starts[piece], counts[piece])
            median[part][piece], mad[part][piece] = found

    step = min(_ROWS_AT_ONCE, max(_FEWEST_AT_ONCE, _CELLS_AT_ONCE // windows.widest))
    map_in_threads(fill, slices(len(median), step))
    return median, mad


def rolling_median(values: Floats, windows: RowWindows) -> Floats:
    """The same medians alone. For windows of one width, SciPy's rank filter is far faster."""
    width, share = windows.usual_width()
    if len(values) * width < _FEWEST_CELLS_TO_FILTER or share < _LEAST_SHARE_OF_ONE_WIDTH:
        return rolling_median_and_mad(values, windows)[0]
    from scipy.ndimage import rank_filter

    median = np.empty(len(values))

    def fill(part: slice) -> None:
        starts, stops = windows.around(np.arange(part.start, part.stop))
        stretch = values[starts[0] : stops[-1]]
        high = rank_filter(stretch, width // 2, width)
        low = high if width % 2 else rank_filter(stretch, width // 2 - 1, width)
        median[part] = (low / 2 + high / 2).take(starts - starts[0] + width // 2, mode="clip")
        others = np.flatnonzero(stops - starts != width) + part.start
        median[others] = rolling_median_and_mad(values, windows, others)[0]

    map_in_threads(fill, slices(len(values), _FILTERED_AT_ONCE))
    return median


def _sort_windows(values: Floats, starts: Ints, counts: Ints) -> tuple[Reader, Ints]:
    """A reader of the sorted windows, laid end to end, and the place where each begins."""
    width = int(counts.max())
    stretch, firsts = values[starts[0] : starts[-1] + width], np.arange(len(starts)) * width
    if len(stretch) * _OVERLAP_FOR_RANKS > len(starts) * width:
        cells = sorted_cells(stretch, starts - starts[0], counts, np.inf).ravel()
        return partial(cells.take, mode="wrap"), firsts
    # Ranks are half the size of the values, and so sort twice as fast.
    order, ranks = stretch.argsort(), np.empty(len(stretch), np.int32)
    ranks[order] = np.arange(len(stretch), dtype=np.int32)
    ordered, cells = stretch[order], sorted_cells(ranks, starts - starts[0], counts, len(ranks))
    return lambda places: ordered.take(cells.take(places, mode="wrap"), mode="wrap"), firsts


def sorted_cells(keys: NDArray[Any], starts: Ints, counts: Ints, filler: float) -> NDArray[Any]:
    """A row for each window: its keys in order, and then `filler`."""
    width = int(counts.max())
    if starts[-1] + width > len(keys):
        keys = np.pad(keys, (0, width))
    windows = sliding_window_view(keys, width)[starts]
    if counts.min() < width:
        np.putmask(windows, np.arange(width) >= counts[:, None], filler)
    windows.sort(axis=1)
    return np.asarray(windows)


def _median_and_mad(values: Floats, starts: Ints, counts: Ints) -> tuple[Floats, Floats]:
    read, firsts = _sort_windows(values, starts, counts)
    low, high = (counts - 1) // 2, counts // 2
    median = read(firsts + low) / 2 + read(firsts + high) / 2
    mad = _deviation_at(low, read, firsts, counts, median)
    if (even := low < high).any():
        above = _deviation_at(high[even], read, firsts[even], counts[even], median[even])
        mad[even] = mad[even] / 2 + above / 2
    return median, mad


def _deviation_at(rank: Ints, read: Reader, firsts: Ints, counts: Ints, median: Floats) -> Floats:
    """The distance from the median at `rank`, without sorting the distances.

    The nearest `rank + 1` values are neighbours in a sorted window, so bisect for where they start.
    """
    start, last = firsts.copy(), firsts + counts - rank - 1
    for bit in reversed(range(int((last - firsts).max()).bit_length())):
        trial = np.minimum(start + (1 << bit), last)
        gains = median - read(trial - 1) > read(trial + rank) - median
        np.maximum(start, trial * gains, out=start)
    return np.asarray(np.maximum(median - read(start), read(start + rank) - median))
