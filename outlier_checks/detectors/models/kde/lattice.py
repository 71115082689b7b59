"""Sums of Gaussian kernels in linear time, by sharing each row among the nodes around it.

Coordinates are in bandwidths. Long empty stretches of an axis get no nodes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.threads import CACHED_VALUES, slices

_NODES_PER_BANDWIDTH = {1: 32, 2: 4}
_REACH = 6
_MOST_NODES = 2**21
_SHORT_AXIS = 256
_FARTHEST = 2.0**40
_ROWS_AT_ONCE = 2**15

AsPoints = Callable[[Floats], Floats]
"""Puts rows in bandwidths. It is given a few at a time, to save a copy of them all."""


@dataclass(frozen=True)
class Lattice:
    knots: list[Floats]
    """For each axis, where its stretches start and end."""
    knot_nodes: list[Floats]
    """The number of the node at each knot."""
    fineness: int

    @classmethod
    def covering(cls, rows: Floats, as_points: AsPoints = np.asarray) -> Lattice | None:
        """None when the points have too many columns, or are too scattered, for a lattice."""
        if (fineness := _NODES_PER_BANDWIDTH.get(rows.shape[1])) is None:
            return None
        knots = [_stretches(cells) for cells in _occupied(rows, as_points)]
        if max(np.abs(ends).max() for ends in knots) > _FARTHEST:
            return None
        lengths = [np.diff(ends, prepend=ends[0]) * fineness for ends in knots]
        for length in lengths:
            length[2::2] = 1
        lattice = cls(knots, [np.cumsum(length) for length in lengths], fineness)
        return lattice if math.prod(lattice.shape) <= _MOST_NODES else None

    @property
    def shape(self) -> list[int]:
        return [int(nodes[-1]) + 2 for nodes in self.knot_nodes]

    def condense(self, rows: Floats, as_points: AsPoints) -> tuple[Floats, Floats]:
        """The occupied nodes and their weights, which stand in for the points."""
        weights = np.zeros(math.prod(self.shape))
        for part in slices(len(rows), _ROWS_AT_ONCE):
            for nodes, shares in self._corners(as_points(rows[part])):
                np.add.at(weights, nodes, shares)
        # Rounding hides the order in which the rows were added, and shortens a baseline.
        weights = weights.round(5)
        occupied = np.flatnonzero(weights)
        return self.places(occupied), weights[occupied]

    def places(self, nodes: Ints) -> Floats:
        axes = zip(np.unravel_index(nodes, self.shape), self.knot_nodes, self.knots, strict=True)
        return np.column_stack([np.interp(*axis) for axis in axes])

    def smooth(self, nodes: Floats, weights: Floats) -> Floats:
        """The kernel sum at every node, from what `condense` gave."""
        sums = np.zeros(self.shape)
        sums[tuple(np.rint(axis).astype(np.int64) for axis in self._positions(nodes))] = weights
        kernel = self._kernel(np.arange(-_REACH * self.fineness, _REACH * self.fineness + 1.0))
        for _ in self.shape:
            # The empty margins keep one line of the flattened lattice from reaching the next.
            sums = np.convolve(sums.ravel(), kernel, "same").reshape(sums.shape).T
        return sums.ravel()

    def read(self, sums: Floats, points: Floats) -> Floats:
        found = np.zeros(len(points))
        for part in slices(len(points), _ROWS_AT_ONCE):
            for nodes, shares in self._corners(points[part]):
                found[part] += sums.take(nodes) * shares
        return found

    def own_share(self, points: Floats) -> Floats:
        """What each of the condensed points adds to the sum at its own place."""
        peak, beside = self._kernel(np.array([0.0, 1.0]))
        share = np.ones(len(points))
        for position in self._positions(points):
            past = position - np.floor(position)
            share *= peak - 2 * (peak - beside) * past * (1 - past)
        return share

    def _kernel(self, nodes_away: Floats) -> Floats:
        # Sharing out and reading back each blur by a sixth of a squared step: take that off.
        variance = self.fineness**2 - 1 / 3
        return np.exp(-(nodes_away**2) / (2 * variance)) * (self.fineness / math.sqrt(variance))

    def _positions(self, points: Floats) -> list[Floats]:
        axes = zip(points.T, self.knots, self.knot_nodes, strict=True)
        return [np.interp(*axis) for axis in axes]

    def _corners(self, points: Floats) -> Iterator[tuple[Ints, Floats]]:
        """For each corner of the points' cells: its node, and its share of each point."""
        sides = []
        for position in self._positions(points):
            node = position.astype(np.int64)
            position -= node
            sides.append([(node, 1 - position), (node + 1, position)])
        for (nodes, shares), *others in product(*sides):
            for (node, share), length in zip(others, self.shape[1:], strict=True):
                nodes, shares = nodes * length + node, shares * share
            yield nodes, shares


def _occupied(rows: Floats, as_points: AsPoints) -> list[Floats]:
    """For each axis, the whole numbers that points lie just above; on a short axis, all of them."""
    extremes = np.floor(as_points(np.array([rows.min(axis=0), rows.max(axis=0)])))
    found = []
    for axis, (lowest, highest) in enumerate(extremes.T):
        if highest - lowest <= _SHORT_AXIS:
            found.append(lowest + np.arange(highest - lowest + 1))
            continue
        pieces = (as_points(rows[part])[:, axis] for part in slices(len(rows), CACHED_VALUES))
        found.append(np.unique(np.hstack([np.unique(np.floor(piece)) for piece in pieces])))
    return found


def _stretches(occupied: Floats) -> Floats:
    """Start, end, start, end, ... of the parts of an axis that a kernel reaches."""
    margin = _REACH + 2
    gaps = np.flatnonzero(np.diff(occupied) > 2 * margin)
    starts, ends = occupied[np.r_[0, gaps + 1]], occupied[np.r_[gaps, -1]]
    return np.column_stack([starts - margin, ends + margin]).ravel()
