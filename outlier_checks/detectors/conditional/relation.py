"""How one column follows from the others: its expected value in each row, and how surely."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.conditional.bins import BINS, Bins, bin_edges, to_bins
from outlier_checks.detectors.conditional.inputs import Layout, Predictors
from outlier_checks.detectors.conditional.line import middle
from outlier_checks.detectors.conditional.odds import Residuals
from outlier_checks.detectors.conditional.offsets import (
    Offsets,
    fit_offsets,
    robust_weights,
)
from outlier_checks.detectors.conditional.splines import Spline, fit_splines
from outlier_checks.detectors.conditional.trees import BoostedTrees, boost
from outlier_checks.detectors.conditional.trend import Equations, Trend, fit_trend
from outlier_checks.detectors.core.arrays import Floats, Ints, Mask

_CENTRE_TREES = 30
_SCALE_TREES = 12
_MOST_PULL = 5.0
_MOST_EXCUSE = 1.5
"""The widest scale, in typical ones, for a value beyond its column's own fences."""
_RANKED_FROM = 20
_SIZE_EDGES = np.array([0.5, 1.5, 2.5, 4.5, 9.5, 29.5, 99.5])


@dataclass(frozen=True)
class Features:
    """What one column's trees read: the other numbers, the categories, and the trend."""

    number: int
    unit: float
    """The usual size of the trend's errors."""
    edges: Floats
    """The bins of the trend's value, which takes the place of the column's own."""
    ranks: list[Ints]
    """For each category, its levels as bins that trees can cut."""

    def numbers(self, inputs: Predictors, trend: Floats) -> Floats:
        """What splines read."""
        numbers: Floats = inputs.warped[0].copy()
        numbers[self.number] = trend
        return numbers

    def bins(
        self, layout: Layout, inputs: Predictors, trend: Floats, variances: Floats, own: int = 0
    ) -> Bins:
        """`own` is 1 for fitted rows, which must not count towards their levels' sizes."""
        ranks, sizes = [], []
        for at, levels in enumerate(inputs.levels):
            ranks.append(self.ranks[at].astype(np.uint8)[levels])
            counts = layout.categories[at].counts.astype(np.float64) - own
            sizes.append(to_bins(counts, _SIZE_EDGES)[levels])
        doubt = to_bins(np.sqrt(variances) / self.unit, _SIZE_EDGES)
        bins = np.vstack([inputs.bins, *ranks, *sizes, doubt])
        bins[self.number] = to_bins(trend, self.edges)
        return bins


@dataclass(frozen=True)
class LocalScale:
    """The usual size of an error, in rows like each one."""

    typical: float
    trees: BoostedTrees
    offsets: list[Offsets]
    """These and the trees add to its logarithm."""

    @classmethod
    def of(
        cls,
        layout: Layout,
        inputs: Predictors,
        bins: Bins,
        sizes: Floats,
        variances: Floats,
        rng: np.random.Generator,
    ) -> tuple[LocalScale, Floats]:
        """From the errors' sizes. Also gives each row's scale had that row been left out."""
        typical = float(np.minimum(sizes, middle(sizes, 0.95)).mean())

        def gradient(logs: Floats) -> tuple[Floats, Floats]:
            scales = _widened(own := typical * np.exp(logs), variances)
            weights = (own / scales) ** 2
            return weights * (np.minimum(sizes / scales, _MOST_PULL) - 1), weights

        trees, logs = boost(bins, gradient, _SCALE_TREES, rng)
        left = np.log(sizes / _widened(typical * np.exp(logs), variances) + 0.1)
        left -= left.mean()
        offsets, errors = fit_offsets(inputs.levels, layout.level_counts(), left, 1.0)
        return cls(typical, trees, offsets), typical * np.exp(logs + left - errors)

    def predict(self, inputs: Predictors, bins: Bins) -> Floats:
        logs = self.trees.predict(bins)
        for offset in self.offsets:
            logs += offset.values[inputs.levels[offset.category]]
        return self.typical * np.exp(logs)


@dataclass(frozen=True)
class Relation:
    trend: Trend
    features: Features
    splines: list[Spline]
    trees: BoostedTrees
    """What the trend and the splines leave, in `Features.unit`."""
    reliance: Floats
    """For the numbers and then the categories: the variance that splines and trees owe to each."""
    scale: LocalScale

    def residuals(self, layout: Layout, inputs: Predictors, outside: Ints) -> Residuals:
        """`outside` are the rows whose value lies beyond the column's own fences."""
        trend, variances = self.trend.predict(inputs)
        bins = self.features.bins(layout, inputs, trend, variances)
        centres = trend + self.features.unit * self.trees.predict(bins)
        if self.splines:
            numbers = self.features.numbers(inputs, trend)
            centres += sum(spline.predict(numbers) for spline in self.splines)
        if (unfamiliar := layout.unfamiliar(inputs)).any():
            variances += self.reliance @ unfamiliar
        scales = self.scale.predict(inputs, bins)
        # Rows that are wrong in several cells teach that anything goes in rows like themselves.
        scales[outside] = np.minimum(scales[outside], _MOST_EXCUSE * self.scale.typical)
        scales = _widened(scales, variances)
        column, values = layout.numbers[self.features.number], inputs.values[self.features.number]
        return Residuals.of(values, centres, scales, column.warps[self.trend.warp], column.step)

    def influences(self, missing: Mask) -> Floats:
        """About how far each column moves each row's expected value.

        Both arrays are shaped (rows, the numbers and then the categories).
        """
        line, found = self.trend.line, np.sqrt(self.reliance / 2)
        spreads = np.sqrt([row[at] for at, row in enumerate(self.trend.stand_ins.covariance)])
        found[line.terms] += np.abs(line.weights) * spreads[: len(line.terms)]
        for offset in self.trend.offsets:
            found[offset.category - len(self.features.ranks)] += np.sqrt(offset.variance)
        by_row: Floats = np.tile(found, (len(missing), 1))
        # The first spare column is the one that does most in place of missing terms.
        spare = self.trend.stand_ins.columns[len(line.terms) :][:1]
        by_row[:, spare] += missing[:, line.terms] @ found[line.terms, None]
        return np.where(missing, 0, by_row)


def fit_relation(
    layout: Layout, inputs: Predictors, number: int, lines: Equations, rng: np.random.Generator
) -> tuple[Relation, Residuals]:
    """The relation, and each row's residual had that row been left out."""
    column, values = layout.numbers[number], inputs.values[number]
    trend, errors = fit_trend(layout, inputs, number, lines)
    warp, target = column.warps[trend.warp], inputs.warped[trend.warp, number]
    steps = column.step * warp.slope(values)
    unit = middle(np.abs(errors), 0.75) + middle(steps) / 2
    ranks = [
        _ranks(*pair, target) for pair in zip(inputs.levels, layout.level_counts(), strict=True)
    ]
    predicted, variances = trend.predict(inputs)
    features = Features(number, unit, bin_edges(predicted), ranks)
    bins = features.bins(layout, inputs, predicted, variances, own=1)
    numbers = features.numbers(inputs, predicted)
    splines, errors = fit_splines(numbers, bins, errors, middle(steps) / 4)

    def gradient(found: Floats) -> tuple[Floats, Floats]:
        weights = robust_weights(left := errors / unit - found, 0.05)
        return weights * left, weights

    trees, found = boost(bins, gradient, _CENTRE_TREES, rng)
    reliance = unit**2 * trees.reliance(bins)[: len(layout.positions())]
    for spline in splines:
        reliance[spline.number] += 2 * spline.predict(numbers).var()
    reliance[number] = 0
    errors = errors - unit * found
    scale, scales = LocalScale.of(layout, inputs, bins, np.abs(errors) + steps / 4, variances, rng)
    residuals = Residuals.of(
        values, target - errors, _widened(scales, variances), warp, column.step
    )
    return Relation(trend, features, splines, trees, reliance, scale), residuals


def _widened(scales: Floats, variances: Floats) -> Floats:
    """A scale is a mean distance, whose square is about half the variance."""
    return np.sqrt(scales**2 + variances / 2)


def _ranks(levels: Ints, size: int, target: Floats) -> Ints:
    """Levels in the order of their mean value; rare ones stay near the middle."""
    counts = np.bincount(levels, minlength=size)
    means = np.bincount(levels, target.clip(-3, 3), size) / (counts + 10) * (counts >= _RANKED_FROM)
    order = means.round(9).argsort(kind="stable").argsort()
    return order * BINS // max(size, BINS)
