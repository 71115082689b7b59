"""FASTMCD: search for the subset of rows whose covariance has the least determinant."""

from __future__ import annotations

import math

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Mask
from outlier_checks.detectors.models.covariance.concentration import (
    Pool,
    log_determinant,
    nearest,
    with_ridge,
)
from outlier_checks.detectors.models.covariance.scatter import squared_distances
from outlier_checks.detectors.numerics.sampling import rows_where, take_rows

_MAX_STARTS = 500
_KEEP = 10
_GROUPS = 5
_GROUP_ROWS = 300
_GROWTH = 8
_SETTLED = 1e-4
_MAX_STEPS = 60
_DECIMALS = 8


def best_subset(rows: Floats, support: int, seed: int) -> Mask:
    """Which `support` of the standardised rows lie closest together."""
    rng = np.random.default_rng(seed)
    count, columns = len(rows), int(rows.shape[1])
    group_rows = max(_GROUP_ROWS, 6 * columns)
    # With few columns a random start is often free of outliers, so fewer are needed.
    starts = min(_MAX_STARTS, 40 * 2**columns)

    def support_among(size: int) -> int:
        return math.ceil(support * size / count)

    def pool_of(some: Floats) -> Pool:
        # Rounded, so that a change of units cannot tip the choice between equal subsets.
        return Pool(some.round(_DECIMALS), support_among(len(some)))

    merged = rows[rng.choice(count, min(count, _GROUPS * group_rows), replace=False)]
    pool = pool_of(merged)
    if len(merged) < 2 * group_rows:
        candidates = pool.concentrate(_starts(pool, starts, rng), 3 * _KEEP, steps=2)
    else:
        groups = np.array_split(merged, len(merged) // group_rows)
        each = starts // len(groups)
        found = [
            group.concentrate(_starts(group, each, rng), _KEEP, steps=2)
            for group in map(pool_of, groups)
        ]
        candidates = pool.concentrate(np.concatenate(found), _KEEP, steps=2)
    (best,) = pool.concentrate(candidates, keep=1)

    size = _GROWTH * len(merged)
    if count > 2 * size:
        some = take_rows(rows, rng.choice(count, size, replace=False))
        best, _ = _settle(some, support_among(size), best)
    return _settle(rows, support, best)[1]


def _starts(pool: Pool, count: int, rng: np.random.Generator) -> Floats:
    """Random subsets of one row more than the columns, and the rows nearest to the median.

    With many columns nearly every random subset holds an outlier; the last start need not.
    """
    size, rows = pool.points.shape
    drawn = pool.points.T[rng.integers(rows, size=(count, size))]
    random = with_ridge(drawn.transpose(0, 2, 1) @ drawn / size)
    central = nearest(np.square(pool.points).sum(axis=0)[None], pool.support)
    return np.concatenate([random, pool.moments(central)])


def _settle(rows: Floats, support: int, moments: Floats) -> tuple[Floats, Mask]:
    """Step one subset through many rows until its determinant has all but stopped falling."""
    size = np.inf
    for _ in range(_MAX_STEPS):
        mean = moments[0, 1:]
        root = np.linalg.cholesky(moments[1:, 1:] - np.outer(mean, mean))
        distances = squared_distances(rows, mean, np.linalg.inv(root).T)
        inside = distances <= np.partition(distances, support - 1)[support - 1]
        members = rows_where(rows, inside)
        moments = np.ones_like(moments)
        moments[0, 1:] = moments[1:, 0] = np.einsum("ij->j", members) / len(members)
        moments[1:, 1:] = members.T @ members / len(members)
        before, size = size, float(log_determinant(with_ridge(moments)))
        if size > before - _SETTLED:
            break
    return moments, inside
