"""Path lengths through a forest, without walking its trees.

For each column, step and tree, one word has a bit for every leaf that the step allows. The lowest
bit that the words of all its columns share is a row's leaf. This follows Lucchese et al. (2015),
"QuickScorer".
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.models.isolation_forest.forest import (
    LEAF,
    MAX_LEAVES,
    STEPS,
    Forest,
    expected_cuts,
)
from outlier_checks.threads import slices

_WORDS_AT_ONCE = 1 << 15
_ONE = np.uint64(1)


class Paths:
    """Look-up tables for one forest."""

    def __init__(self, forest: Forest, columns: int) -> None:
        is_leaf = forest.split_columns == LEAF
        splits, leaves = np.flatnonzero(~is_leaf), np.flatnonzero(is_leaf)
        tree, depth, first_leaf, leaf_count = _layout(forest.trees, is_leaf)

        self._lengths = np.zeros(forest.trees * MAX_LEAVES)
        lengths = depth[leaves] + expected_cuts(forest.cuts_or_sizes[leaves])
        self._lengths[tree[leaves] * MAX_LEAVES + first_leaf[leaves]] = lengths
        self._tree_starts = np.arange(forest.trees) * MAX_LEAVES

        # A step above a cut rules out the first child's leaves. The row's leaf is the lowest left.
        first_child = slice(forest.trees, None, 2)
        ruled_out = (_ONE << leaf_count[first_child].astype(np.uint64)) - _ONE
        ruled_out <<= first_leaf[first_child].astype(np.uint64)
        self._allowed: NDArray[np.uint64] = np.full((columns, STEPS, forest.trees), ~np.uint64(0))
        above_cut = forest.split_columns[splits], forest.cuts_or_sizes[splits] + 1, tree[splits]
        np.bitwise_and.at(self._allowed, above_cut, ~ruled_out)
        np.bitwise_and.accumulate(self._allowed, axis=1, out=self._allowed)

    def mean_lengths(self, steps: Ints) -> Floats:
        """How many cuts isolate each row, on average over the trees."""
        trees = len(self._tree_starts)
        totals = np.empty(len(steps))
        for part in slices(len(steps), _WORDS_AT_ONCE // trees):
            words = self._allowed[0].take(steps[part, 0], axis=0)
            for allowed, column in zip(self._allowed[1:], steps[part].T[1:], strict=True):
                words &= allowed.take(column, axis=0)
            words ^= words - _ONE
            leaves = np.bitwise_count(words) + (self._tree_starts - 1)
            totals[part] = self._lengths.take(leaves).sum(axis=1)
        return totals / trees


def _layout(trees: int, is_leaf: Mask) -> Ints:
    """Each node's tree, depth, first leaf (counting from its tree's left) and number of leaves."""
    layout = np.zeros((4, len(is_leaf)), dtype=np.int64)
    tree, depth, first_leaf, leaf_count = layout
    families, start, stop = [], 0, trees
    while len(parents := start + np.flatnonzero(~is_leaf[start:stop])):
        start, stop = stop, stop + 2 * len(parents)
        families.append((parents, slice(start, stop, 2), slice(start + 1, stop, 2)))
    tree[:trees], leaf_count[is_leaf] = np.arange(trees), 1
    for parents, first, second in reversed(families):
        leaf_count[parents] = leaf_count[first] + leaf_count[second]
    for parents, first, second in families:
        tree[first] = tree[second] = tree[parents]
        depth[first] = depth[second] = depth[parents] + 1
        first_leaf[first] = first_leaf[parents]
        first_leaf[second] = first_leaf[parents] + leaf_count[first]
    return layout
