"""Grow random isolation trees, all of them a level at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints

STEPS = 256
"""Trees see each value as a whole number below this."""
ROWS_PER_TREE = 256
MAX_LEAVES = 64
"""So that a tree's leaves are the bits of one machine word."""
LEAF = -1


@dataclass(frozen=True)
class Forest:
    """Nodes in level order: the roots, then the two children of each split in turn."""

    trees: int
    rows_per_tree: int
    split_columns: Ints
    """The column that a node splits, or -1 for a leaf."""
    cuts_or_sizes: Ints
    """For a split, the highest step that goes to its first child; for a leaf, its rows."""

    @classmethod
    def grow(cls, steps: Ints, trees: int, rng: np.random.Generator) -> Forest:
        size = min(ROWS_PER_TREE, len(steps))
        members = _draw(len(steps), size, trees, rng)
        node, tree = np.arange(trees).repeat(size), np.arange(trees)
        spare_leaves = np.full(trees, MAX_LEAVES - 1)
        levels = []
        for _ in range(math.ceil(math.log2(size))):
            sizes = np.bincount(node, minlength=len(tree))
            columns, cuts = _random_cuts(steps, members, node, sizes, rng)
            wanted = np.flatnonzero(columns != LEAF)
            # A tree short of leaves spends them on its small nodes, where the outliers are.
            wanted = wanted[np.lexsort((sizes[wanted], tree[wanted]))]
            place = np.arange(len(wanted)) - tree[wanted].searchsorted(tree[wanted])
            columns[wanted[place >= spare_leaves[tree[wanted]]]] = LEAF
            splits = columns != LEAF
            levels.append([columns, np.where(splits, cuts, sizes)])
            spare_leaves -= np.bincount(tree[splits], minlength=trees)
            members, node = members[splits[node]], node[splits[node]]
            node = 2 * (splits.cumsum() - 1)[node] + (steps[members, columns[node]] > cuts[node])
            tree = tree[splits].repeat(2)
        levels.append([np.full(len(tree), LEAF), np.bincount(node, minlength=len(tree))])
        return cls(trees, size, *np.concatenate(levels, axis=1))


def expected_cuts(sizes: Ints) -> Floats:
    """How many more cuts it takes, on average, to isolate one of so many rows."""
    counts = np.arange(1, ROWS_PER_TREE + 1)
    return (2 * (np.cumsum(1 / counts) - 1))[sizes - 1]


def _draw(rows: int, size: int, trees: int, rng: np.random.Generator) -> Ints:
    """`size` different rows for each tree, dealt from as few shuffles as will do."""
    hands = rows // size
    decks = rng.permuted(np.tile(np.arange(rows), (math.ceil(trees / hands), 1)), axis=1)
    return decks[:, : hands * size].ravel()[: trees * size]


def _random_cuts(
    steps: Ints, members: Ints, node: Ints, sizes: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """For each node a column in which its rows differ, if there is one, and a cut among them."""
    width = steps.shape[1]
    order, first = rng.permutation(width), rng.integers(width, size=len(sizes))
    columns, cuts = np.full(len(sizes), LEAF), np.zeros_like(sizes)
    for attempt in range(width):
        waiting = ((columns == LEAF) & (sizes > 1))[node]
        members, node = members[waiting], node[waiting]
        if not len(node):
            break
        tried = order[(first + attempt) % width]
        values = steps[members, tried[node]]
        low, high = np.full(len(sizes), STEPS), np.zeros_like(sizes)
        np.minimum.at(low, node, values)
        np.maximum.at(high, node, values)
        varies = low < high
        columns[varies], cuts[varies] = tried[varies], rng.integers(low[varies], high[varies])
    return columns, cuts
