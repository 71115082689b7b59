"""A bounded set of Gaussian kernels that stands for any number of rows, in bandwidth units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.models.kde.lattice import Lattice
from outlier_checks.threads import slices

_PAIRS_AT_ONCE = 2**17
_NEGLIGIBLE = 90.0
"""A squared distance at which a thousand kernels add less than rounding error to one."""
_SAME_PLACE = 1e-9
_OWN_CELL = 0.5
_BOUND_CELL, _BOUND_CELLS = 0.25, 512

Sums = Callable[[Floats, Mask | None], Floats]


@dataclass(frozen=True)
class Kernels:
    centres: Floats
    weights: Floats
    """How many rows each centre stands for."""
    binned: bool
    """Whether the centres are nodes of a lattice, or else rows."""

    def sum_function(self) -> Sums:
        """A function from points to their kernel sums, where a row on the spot adds one.

        Its second argument says which points were among the rows, and must not count themselves.
        """
        if not self.binned or (lattice := Lattice.covering(self.centres)) is None:
            return self._sum_directly
        smooth = lattice.smooth(self.centres, self.weights)

        def sum_on_lattice(points: Floats, fitted: Mask | None) -> Floats:
            sums = lattice.read(smooth, points)
            if fitted is not None:
                sums -= lattice.own_share(points) * fitted
            return sums

        return sum_on_lattice

    def profile(self) -> tuple[Floats, Floats]:
        """For one binned column: places between which the sum is linear, and the sums there."""
        if not self.binned or (lattice := Lattice.covering(self.centres)) is None:
            return np.empty(0), np.empty(0)
        sums = lattice.smooth(self.centres, self.weights)
        return lattice.places(np.arange(len(sums)))[:, 0], sums

    def lower_bound(self) -> Callable[[Floats], Floats]:
        """In two columns: a quick function that never exceeds the kernel sum, for clearing rows."""
        middles = (np.arange(_BOUND_CELLS) - _BOUND_CELLS / 2 + 0.5) * _BOUND_CELL
        # Each kernel at the farthest corner of each cell. A Gaussian is a product of its axes.
        farthest = np.abs(middles[:, None] - self.centres.T[:, None]) + _BOUND_CELL / 2
        across, down = np.exp(-0.5 * np.minimum(farthest**2, _NEGLIGIBLE))
        least = np.pad(((across * self.weights) @ down.T)[1:-1, 1:-1], 1)

        def look_up(points: Floats) -> Floats:
            cells = np.fmin(np.fmax(points / _BOUND_CELL + _BOUND_CELLS / 2, 0), _BOUND_CELLS - 1)
            return np.asarray(least[tuple(cells.astype(np.intp).T)])

        return look_up

    def nearest(self, points: Floats, count: int) -> tuple[Floats, Floats]:
        """The distances to each point's nearest centres, and those centres."""
        from scipy.spatial import KDTree

        ranks = np.arange(1, min(count, len(self.centres)) + 1)
        tree = KDTree(self.centres, balanced_tree=False, compact_nodes=False)
        # From very far away all centres tie, and without some slack the search would visit each.
        distances, which = tree.query(points, ranks.tolist(), eps=1e-12)
        return np.asarray(distances), self.centres[which]

    def distance_to_others(self, points: Floats) -> Floats:
        """For points with no other row close by: how far the nearest one is."""
        distances, _ = self.nearest(points, 1 + (2 ** points.shape[1] if self.binned else 1))
        return np.asarray(distances.min(axis=1, where=distances > _OWN_CELL, initial=1e100))

    def _sum_directly(self, points: Floats, fitted: Mask | None) -> Floats:
        from scipy.spatial.distance import cdist

        sums, axes = np.zeros(len(points)), np.ascontiguousarray(self.centres.T)
        for members in _neighbourhoods(points, max(1, _PAIRS_AT_ONCE // len(self.centres))):
            some = points[members]
            gaps = axes - axes.clip(some.min(axis=0)[:, None], some.max(axis=0)[:, None])
            if not len(near := np.flatnonzero(np.einsum("ij,ij->j", gaps, gaps) < _NEGLIGIBLE)):
                continue
            squares = cdist(some, self.centres[near], "sqeuclidean")
            own = 0 if fitted is None else squares.min(axis=1) <= _SAME_PLACE
            np.minimum(squares, _NEGLIGIBLE, out=squares)
            squares *= -0.5
            kernels = np.exp(squares, out=squares)
            sums[members] = np.einsum("ij,j->i", kernels, self.weights[near]) - own
        return sums


def _neighbourhoods(points: Floats, size: int) -> list[Ints]:
    """Batches of points that lie together, so that most kernels reach none of a batch."""
    from scipy.spatial import KDTree

    order = np.arange(len(points))
    if len(points) > size:
        order = KDTree(points, size, compact_nodes=False).indices
    return [order[part] for part in slices(len(points), size)]
