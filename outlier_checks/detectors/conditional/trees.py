"""Small boosted trees on binned columns, for what a line cannot follow.

Every level of a tree asks one question, so a tree is a few comparisons and a table of values.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.conditional.bins import BINS, Bins
from outlier_checks.detectors.core.arrays import Floats, Ints

Gradient = Callable[[Floats], tuple[Floats, Floats]]
"""From the trees' sum so far: each row's weighted error, and its weight."""

_DEPTH = 4
_RATE = 0.4
_PRIOR_ROWS = 5.0
_SEARCHED_ROWS = 1500
_SEARCHED_FEATURES = 7
_SHUFFLED_ROWS = 500
_PATIENCE = 5
_LEAST_GAIN = 0.001


@dataclass(frozen=True)
class BoostedTrees:
    """Each array holds the entries of one tree after another."""

    features: Ints
    cuts: Ints
    values: Floats

    def predict(self, bins: Bins) -> Floats:
        total = np.zeros(bins.shape[1])
        leaves = _leaves(bins, self.features, self.cuts)
        for values, own in zip(self.values.reshape(-1, 2**_DEPTH), leaves, strict=True):
            total += values.take(own)
        return total

    def reliance(self, bins: Bins) -> Floats:
        """For each feature, the mean squared change in the prediction when it is shuffled."""
        bins = bins[:, :_SHUFFLED_ROWS]
        used = np.unique(self.features)
        copies = np.repeat(bins[:, None], len(used) + 1, axis=1)
        copies[used, np.arange(len(used))] = np.roll(bins[used], 1, axis=1)
        predictions = self.predict(copies.reshape(len(bins), -1)).reshape(len(used) + 1, -1)
        changes = np.zeros(len(bins))
        changes[used] = ((predictions[:-1] - predictions[-1]) ** 2).mean(axis=1)
        return changes


def boost(
    bins: Bins, gradient: Gradient, most: int, rng: np.random.Generator
) -> tuple[BoostedTrees, Floats]:
    """The trees, and their sum in each row had that row been left out of its leaves.

    Some rows choose a tree's questions, and it is kept only if it also helps the others.
    """
    count = bins.shape[1]
    features, cuts = np.zeros((2, most, _DEPTH), np.int64)
    values = np.zeros((most, 2**_DEPTH))
    held, grown, failures = np.zeros(count), 0, 0
    while grown < most and failures < _PATIENCE:
        errors, weights = gradient(held)
        searched = rng.choice(count, min(count // 2, _SEARCHED_ROWS), replace=False)
        some = bins.take(searched, axis=1)
        features[grown], cuts[grown] = _questions(some, errors[searched], weights[searched])
        leaves = _leaves(bins, features[grown], cuts[grown])[0].astype(np.intp)
        sums = np.bincount(leaves, errors, 2**_DEPTH)
        totals = np.bincount(leaves, weights, 2**_DEPTH) + _PRIOR_ROWS
        change = _RATE * (sums[leaves] - errors) / (totals[leaves] - weights)
        gains = change * (2 * errors - weights * change)
        gains[searched] = 0
        if gains.sum() <= _LEAST_GAIN * (errors @ errors) / 2:
            failures += 1
            continue
        held += change
        values[grown] = _RATE * sums / totals
        grown += 1
    return BoostedTrees(
        features[:grown].ravel(), cuts[:grown].ravel(), values[:grown].ravel()
    ), held


def _leaves(bins: Bins, features: Ints, cuts: Ints) -> Bins:
    """Shaped (trees, rows)."""
    leaves = np.zeros((len(features) // _DEPTH, bins.shape[1]), np.uint8)
    for depth in range(_DEPTH):
        leaves += leaves
        answers = bins[features[depth::_DEPTH]] > cuts[depth::_DEPTH, None].astype(np.uint8)
        leaves += answers.view(np.uint8)
    return leaves


def _questions(bins: Bins, errors: Floats, weights: Floats) -> tuple[Ints, Ints]:
    """For each level, the feature and the cut that part the errors best."""
    pool, leaves = np.arange(len(bins)), np.zeros(len(errors), np.intp)
    features, cuts = np.zeros((2, _DEPTH), np.int64)
    repeated = np.tile([errors, weights], len(bins))
    for depth in range(_DEPTH):
        shape = (len(pool), 2**depth, BINS)
        cells = bins[pool] + leaves * BINS
        cells += np.arange(len(pool))[:, None] * (BINS << depth)
        sums, totals = (
            np.bincount(cells.ravel(), v[: cells.size], len(pool) * BINS << depth)
            .reshape(shape)
            .cumsum(axis=2)
            for v in repeated
        )
        above = (sums[..., -1:] - sums) ** 2 / (totals[..., -1:] - totals + _PRIOR_ROWS)
        gains = (sums**2 / (totals + _PRIOR_ROWS) + above).sum(axis=1)
        # Of questions that differ only by rounding error, the first is taken in any units.
        best, cuts[depth] = divmod(int((gains >= gains.max() * (1 - 1e-6)).argmax()), BINS)
        features[depth] = pool[best]
        leaves = 2 * leaves + (bins[pool[best]] > cuts[depth])
        pool = np.sort(pool[np.argsort(-gains.max(axis=1), kind="stable")[:_SEARCHED_FEATURES]])
    return features, cuts
