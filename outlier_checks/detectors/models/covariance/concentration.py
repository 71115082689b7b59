"""FASTMCD's concentration step, for many candidate subsets at once.

A subset is held as its moments: the mean of z z' over its rows, where z is a row with a leading
one. That matrix has the determinant of the subset's covariance, and z' inverse z is one more than
a row's squared distance, so both halves of a step are single matrix products.
"""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.threads import slices

_RIDGE = 1e-11
_MAX_STEPS = 100
_PRODUCTS_AT_ONCE = 256


class Pool:
    """Standardised rows from which subsets of `support` rows are drawn."""

    def __init__(self, rows: Floats, support: int) -> None:
        self.support = support
        self.points = np.ones((rows.shape[1] + 1, len(rows)))
        self.points[1:] = rows.T
        self._upper = np.triu_indices(len(self.points))
        self._products = self.points[self._upper[0]]
        for part in slices(len(self._products), _PRODUCTS_AT_ONCE):
            self._products[part] *= self.points[self._upper[1][part]]

    def moments(self, weights: Floats) -> Floats:
        """The moments of each subset, given as a weight for every row."""
        sums = weights @ self._products.T
        moments = np.empty((len(weights), len(self.points), len(self.points)))
        first, second = self._upper
        moments[:, first, second] = moments[:, second, first] = sums / sums[:, :1]
        return with_ridge(moments)

    def step(self, moments: Floats) -> Floats:
        """Move each subset to the rows nearest to it, which never raises its determinant."""
        first, second = self._upper
        inverse = np.linalg.inv(moments)
        terms = inverse[:, first, second] + inverse[:, second, first] * (first != second)
        return self.moments(nearest(terms @ self._products, self.support))

    def concentrate(self, moments: Floats, keep: int, steps: int = _MAX_STEPS) -> Floats:
        """The `keep` best subsets, best first, after `steps` steps or once none improves."""
        moments = self.step(moments)
        sizes = log_determinant(moments)
        moving = np.arange(len(moments))
        for _ in range(steps - 1):
            before = sizes[moving]
            moments[moving] = stepped = self.step(moments[moving])
            sizes[moving] = log_determinant(stepped)
            moving = moving[sizes[moving] < before - 1e-9]
            if not len(moving):
                break
        # Starts that met in one subset count once.
        _, ranked = np.unique(sizes.round(9), return_index=True)
        return moments[ranked[:keep]]


def nearest(distances: Floats, count: int) -> Floats:
    """Weights that pick the `count` nearest rows; rows tied for the last place share it."""
    edge = np.partition(distances, count - 1, axis=1)[:, count - 1, None]
    weights = (distances <= edge).astype(np.float64)
    surplus = np.einsum("ij->i", weights) - count
    if surplus.any():
        crowded = np.flatnonzero(surplus)
        tied = distances[crowded] == edge[crowded]
        weights[crowded] -= tied * (surplus[crowded] / tied.sum(axis=1))[:, None]
    return weights


def with_ridge(moments: Floats) -> Floats:
    """Keep a subset that lies on a plane invertible, and its other directions comparable."""
    diagonal = np.einsum("...ii->...i", moments)[..., 1:]
    diagonal += _RIDGE * (1 + diagonal)
    return moments


def log_determinant(moments: Floats) -> Floats:
    return np.asarray(np.linalg.slogdet(moments).logabsdet)
