"""Quantiles and robust spreads of each row of a block shaped (groups, values)."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask

MAD_TO_SIGMA = 1.4826
ROUNDING = 4 * float(np.finfo(np.float64).eps)
"""Relative differences up to this are rounding error, not spread."""
STRAY_SHARE = 0.005
"""When under this share of the rows differs from a tie that is not zero, those are outliers."""
# These two are a little over the promised tenth and quarter, which a sample can overstate.
WILD_SHARE = 0.12
"""Up to this share of the rows, values of quite another size than a tie are outliers."""
SENTINEL_SHARE = 0.275
"""Up to this share of the rows, one value far beyond all the rest, such as 9999, is an outlier."""
_MIN_NONZERO_VALUES = 5
"""Fewer values than this beside a tie at zero give no spread, so all of them are outliers."""
_SIZE_RATIO = 2.5
_GAP_RATIO = 20
_SORT_UP_TO = 512
_PROBED = 100


def quantiles(block: Floats, shares: Sequence[float], *, overwrite: bool = False) -> list[Floats]:
    """Linearly interpolated quantiles, as in pandas. `shares` must ascend."""
    work = block if overwrite else np.array(block, order="C")
    size = work.shape[1]
    if is_sorted := size <= _SORT_UP_TO or _is_much_tied(work):
        work.sort(axis=1)
    found, partitioned = [], 0
    for share in shares:
        below = math.floor(position := share * (size - 1))
        if not is_sorted and below >= partitioned:
            # One rank at a time takes NumPy's vectorised selection; several at once do not.
            work[:, partitioned:].partition(below - partitioned, axis=1)
            partitioned = below + 1
        value = work[:, below].copy()
        if position > below:
            above = work[:, below + 1] if is_sorted else work[:, below + 1 :].min(axis=1)
            value += (position - below) * (above - value)
        found.append(value)
    return found


def _is_much_tied(block: Floats) -> bool:
    """On such values NumPy's selection can take ten times as long as its sort."""
    rows, columns = (slice(None, None, 1 + length // _PROBED) for length in block.shape)
    probe = np.sort(block[rows, columns], axis=1)
    return bool((probe[:, _PROBED // 8 :] == probe[:, : -(_PROBED // 8)]).any(axis=1).mean() > 0.2)


def is_rounding(spread: Floats, centre: Floats) -> np.ndarray:
    """Whether a spread is nothing but the rounding error of values near `centre`."""
    return np.asarray(spread <= ROUNDING * np.abs(centre))


def spread_around_tie(block: Floats, tie: Floats) -> Floats:
    """The stand-in for a MAD of zero: the low median of the deviations that are not zero.

    `tie` has a value for each group, or for each of its values. A tie at zero means that nothing
    happened, so the other values, if there are five or more, are compared with each other. Any
    other tie tells what size to expect: values of another size, or very few, are outliers and not
    spread.
    """
    ties, size = tie[:, None] if tie.ndim == 1 else tie, block.shape[1]
    is_nonzero_tie = 2 * np.count_nonzero(ties, axis=1) > ties.shape[1]
    # Most values are on their tie, and need no more work.
    places = np.flatnonzero((block != ties).any(axis=0))
    if len(places) < 2:
        return np.zeros(len(block))
    block = block.take(places, axis=1)
    ties = ties if tie.ndim == 1 else ties.take(places, axis=1)
    deviations = np.abs(block - ties)
    deviations *= ~is_rounding(deviations, ties)
    differing = np.count_nonzero(deviations, axis=1)
    if ties.any():
        deviations *= ~_wrong_size(block, ties, differing, size)
    enough = differing >= np.where(is_nonzero_tie, max(2, STRAY_SHARE * size), _MIN_NONZERO_VALUES)
    deviations.sort(axis=1)
    return np.where(enough, low_median(deviations, size), 0.0)


def _wrong_size(block: Floats, ties: Floats, differing: Ints, size: int) -> Mask:
    """Values far larger or smaller than their tie, where they are few among `size` values."""
    sizes, usual = np.abs(block), np.abs(ties)
    wrong = (sizes / _SIZE_RATIO > usual) | (sizes < usual / _SIZE_RATIO)
    wrong &= (sizes > 0) & (usual > 0)
    count = np.count_nonzero(wrong, axis=1)
    # While they are a minority, the median withstands them, and they may be just a tail.
    if not (outvote := 2 * count > differing).any():
        return np.zeros_like(wrong)
    middle = np.sort(np.where(wrong, block, np.inf))[np.arange(len(block)), count // 2, None]
    mostly_one_value = 2 * np.count_nonzero(block == middle, axis=1) > count
    few = count <= size * np.where(mostly_one_value, SENTINEL_SHARE, WILD_SHARE)
    return np.asarray(wrong & (few & outvote)[:, None])


def low_median(deviations: Floats, size: int) -> Floats:
    """The low median of those sorted deviations that are not zero, in groups of `size` values.

    Where many lie far beyond the rest, only the rest count, so the far ones cannot outvote them.
    """
    groups, width = deviations.shape
    differing = np.count_nonzero(deviations > 0, axis=1)
    first = width - differing
    # Look for a gap below the median, with enough values under it to give a spread.
    lowest = np.maximum(first + np.maximum(differing // 10, 5), width - int(SENTINEL_SHARE * size))
    middle, end = first + (differing - 1) // 2, np.full(groups, width)
    if len(places := np.arange(lowest.min(initial=width), middle.max(initial=0) + 1)):
        window = deviations[:, places[0] - 1 : places[-1] + 1]
        gaps = window[:, 1:] / _GAP_RATIO > window[:, :-1]
        gaps &= (places >= lowest[:, None]) & (places <= middle[:, None])
        end = np.where(gaps.any(axis=1), places[gaps.argmax(axis=1)], width)
    return np.asarray(deviations[np.arange(groups), (first + end - 1) // 2])


def median_and_mad(block: Floats) -> tuple[Floats, Floats]:
    """The median and the unscaled median absolute deviation (MAD) of each row of `block`.

    Where most values are equal, the MAD is that of the values that differ.

    >>> medians, mads = median_and_mad(np.array([[1.0, 2.0, 4.0, 6.0, 99.0]]))
    >>> medians.tolist(), mads.tolist()
    ([4.0], [2.0])
    """
    work = np.array(block, order="C")
    (median,) = quantiles(work, [0.5], overwrite=True)
    work -= median[:, None]
    (mad,) = quantiles(np.abs(work, out=work), [0.5], overwrite=True)
    if (tied := is_rounding(mad, median)).any():
        if tied.all() and not median.any():
            # A shortcut for columns of mostly zeros. The stable sort is quick on long runs.
            work.sort(axis=1, kind="stable")
            enough = np.count_nonzero(work[:, -_MIN_NONZERO_VALUES:], axis=1) == _MIN_NONZERO_VALUES
            return median, np.where(enough, low_median(work, work.shape[1]), 0.0)
        mad[tied] = spread_around_tie(block if tied.all() else block[tied], median[tied])
    return median, mad


def quartiles_and_iqr(block: Floats) -> tuple[Floats, Floats, Floats]:
    """The outer quartiles, and their distance or its stand-in."""
    first, third = quantiles(block, [0.25, 0.75])
    iqr = third - first
    if (tied := is_rounding(iqr, first)).any():
        iqr[tied] = 2 * spread_around_tie(block if tied.all() else block[tied], first[tied])
    return first, third, iqr
