"""Exact nearest-neighbour search: by a tree in few columns, by matrix products in many."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.threads import slices

if TYPE_CHECKING:
    from scipy.spatial import cKDTree

DECIMALS = 5
"""Distances are between rows rounded to this. As whole numbers their products are exact, so a
row has the same neighbours in any batch and any units."""
_STEPS = 10.0**DECIMALS
_EXACT_SQUARE = 2.0**50
_TREE_MAX_COLUMNS = 7
_TREE_MIN_ROWS = 200
_DISTANCES_AT_ONCE = 1 << 18


class Search:
    """Finds the `count` nearest of the standardised `reference` rows."""

    def __init__(self, reference: Floats, count: int) -> None:
        self._points = np.rint(reference * _STEPS)
        self._count = count
        rows, columns = reference.shape
        self._by_tree = columns <= _TREE_MAX_COLUMNS and rows >= _TREE_MIN_ROWS

    def nearest(self, rows: Floats, *, fitted: bool) -> tuple[Floats, Ints]:
        """Distances and positions, nearest first. A `fitted` row skips one exact match: itself."""
        points = np.rint(rows * _STEPS)
        distances, found = self._in_tree(points) if self._by_tree else self._by_products(points)
        if fitted:
            itself = distances[:, 0] == 0
            distances[itself, :-1], found[itself, :-1] = distances[itself, 1:], found[itself, 1:]
        return distances[:, :-1] / _STEPS, found[:, :-1]

    @cached_property
    def _tree(self) -> cKDTree[Any, Any]:
        from scipy.spatial import cKDTree

        return cKDTree(self._points, leafsize=48)

    def _in_tree(self, points: Floats) -> tuple[Floats, Ints]:
        distances, found = self._tree.query(points, self._count + 1)
        return np.asarray(distances), np.asarray(found)

    @cached_property
    def _terms(self) -> Floats:
        """Times a point with a trailing one: its squared distances, less its squared length."""
        return np.vstack([-2 * self._points.T, np.square(self._points).sum(axis=1)])

    def _by_products(self, points: Floats) -> tuple[Floats, Ints]:
        lengths = np.square(points).sum(axis=1, keepdims=True)
        extended = np.column_stack([points, np.ones(len(points))])
        distances = np.empty((len(points), self._count + 1))
        found = np.empty(distances.shape, dtype=np.int64)
        for part in slices(len(points), _DISTANCES_AT_ONCE // len(self._points)):
            squares = extended[part] @ self._terms
            each = np.arange(len(squares))[:, None]
            near = squares.argpartition(self._count, axis=1)[:, : self._count + 1]
            found[part] = near = near[each, squares[each, near].argsort(axis=1)]
            distances[part] = np.sqrt(np.maximum(squares[each, near] + lengths[part], 0))
        if (wild := lengths[:, 0] > _EXACT_SQUARE).any():
            distances[wild], found[wild] = self._in_tree(points[wild])
        return distances, found
