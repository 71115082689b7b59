"""Grow the MCD subset to all the rows that agree with it.

The usual single reweighting step with chi-square limits flags a fifth of a small clean sample.
Admitting rows by the exact prediction limit, and refitting until no more join, does not.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Mask
from outlier_checks.detectors.core.robust import (
    MAD_TO_SIGMA,
    STRAY_SHARE,
    WILD_SHARE,
    low_median,
)
from outlier_checks.detectors.models.covariance.ellipsoid import new_row_limit
from outlier_checks.detectors.models.covariance.scatter import FLAT, Scatter, squared_distances
from outlier_checks.detectors.numerics.sampling import rows_where
from outlier_checks.detectors.numerics.scaling import STRAY_DISTANCE

_FIRST_TAIL = 0.025
_TAIL = 0.01
_SETTLED_SHARE = 0.001
_ROUNDED = 0.1
_MAX_ROUNDS = 50
_ENOUGH_ROWS = 25_000
_TIE_PROBE_ROWS = 2000


def reweight(rows: Floats, subset: Mask, raw: Scatter, rounding: Floats) -> tuple[Scatter, int]:
    """The scatter of the rows admitted around `subset` and its `raw` scatter, and their number."""
    from scipy.special import chdtr, chdtri

    every = slice(None, None, max(1, len(rows) // _ENOUGH_ROWS))
    rows, subset = np.asfortranarray(rows[every]), subset[every]
    tied_columns, offsets = _ties(rows, subset, raw)
    least_spread = np.zeros(len(rounding))
    least_spread[tied_columns] = _spread_off_tie(
        offsets, raw.directions[:, tied_columns] * raw.flat[tied_columns]
    )
    admitted = subset | _near_subset(rows, raw, least_spread)
    for _ in range(_MAX_ROUNDS):
        count = int(np.count_nonzero(admitted))
        scatter = Scatter.of(rows_where(rows, admitted), rounding)
        # Rows cut off at the limit, and rows on a tie, both make the spread look too small.
        seen = np.full(len(rounding), chdtr(scatter.rank + 2, chdtri(scatter.rank, _TAIL)))
        seen /= 1 - _TAIL
        if len(tied_columns):
            off_tie = np.count_nonzero((offsets != 0) & admitted, axis=1)
            seen[tied_columns] *= np.where(off_tie > 0, off_tie / count, 1.0)
        scatter = _widened(rows, scatter, np.asarray(seen**-0.5))
        limit = new_row_limit(_TAIL, count, scatter.rank)
        admitted |= squared_distances(rows, scatter.mean, scatter.whitening) <= limit**2
        if np.count_nonzero(admitted) - count <= _SETTLED_SHARE * count:
            break
    return scatter, count


def _near_subset(rows: Floats, raw: Scatter, least_spread: Floats) -> Mask:
    """The rows inside a chi-square limit, once the median distance is that of normal rows."""
    from scipy.special import chdtri

    squares = squared_distances(rows, raw.mean, raw.whitening[:, ~raw.flat])
    stretch = np.sqrt(np.median(squares) / chdtri(raw.rank, 0.5))
    scatter = _widened(rows, raw, np.maximum(max(stretch, 1.0), least_spread / raw.spread))
    squares = squared_distances(rows, scatter.mean, scatter.whitening)
    return np.asarray(squares <= chdtri(scatter.rank, _FIRST_TAIL))


def _widened(rows: Floats, scatter: Scatter, stretch: Floats) -> Scatter:
    """Stretch the spreads; a direction without any takes it from the rows off its plane."""
    spread = scatter.spread * stretch
    if (flat := scatter.flat).any():
        found = _spread_off_tie(_off_plane(rows, scatter), scatter.directions[:, flat])
        spread[flat] = np.maximum(found, scatter.noise[flat])
    return replace(scatter, spread=spread)


def _spread_off_tie(offsets: Floats, directions: Floats) -> Floats:
    """The spread in each direction, from the rows that are off its tie and are no outliers.

    In a tied column, the scaling has put the outliers far away. In an exact relation between
    columns, they are the rows that miss it by more than rounded figures would, or the very few.
    """
    sizes = np.abs(offsets)
    broken = sizes > _ROUNDED
    broken &= broken.mean(axis=1, keepdims=True) <= WILD_SHARE
    broken |= (sizes > 0).sum(axis=1, keepdims=True) < max(2, STRAY_SHARE * sizes.shape[1])
    is_relation = np.count_nonzero(np.abs(directions) > FLAT, axis=0) > 1
    outlying = np.where(is_relation[:, None], broken, sizes > STRAY_DISTANCE / 2)
    return MAD_TO_SIGMA * low_median(np.sort(sizes * ~outlying), sizes.shape[1])


def _off_plane(rows: Floats, scatter: Scatter) -> Floats:
    """Every row's residual along each flat direction, with rounding error set to zero."""
    directions = scatter.directions[:, scatter.flat].T
    offsets = directions @ rows.T - (directions @ scatter.mean)[:, None]
    residuals: Floats = np.where(np.abs(offsets) > scatter.noise[scatter.flat, None], offsets, 0.0)
    return residuals


def _ties(rows: Floats, subset: Mask, raw: Scatter) -> tuple[list[int], Floats]:
    """The directions in which most of the subset is tied, and each row's offset from the tie."""
    members = np.flatnonzero(subset)
    probe = np.sort(rows[members[:: 1 + len(members) // _TIE_PROBE_ROWS]], axis=0)
    middle = probe[len(probe) // 2]
    tied = ((np.abs(probe - middle) <= raw.noise).mean(axis=0) > 0.5) & ~raw.flat
    offsets = rows[:, tied] - middle[tied]
    offsets[np.abs(offsets) <= raw.noise[tied]] = 0
    columns = [*np.flatnonzero(tied), *np.flatnonzero(raw.flat)]
    return columns, np.concatenate([offsets.T, _off_plane(rows, raw)])
