"""Fit Gaussian mixtures by expectation-maximisation, in a way that strays cannot bend.

A faint flat background takes the rows that no component explains, and a component that holds
too few rows is dropped (after Coretto and Hennig, 2017, "Consistency, breakdown robustness, and
algorithms for robust improper maximum likelihood clustering").
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.models.mixture.gaussians import Gaussians, combine

MOST_COMPONENTS = 8
_SMALLEST_SHARE = 0.025
_BACKGROUND_SHARE = 0.001
_MOST_STEPS = 60
_STARTS = 4
_START_ROWS = 1000
_ROUGH_ROWS = 2000
_RIDGE = 1e-6


def fewest_rows(columns: int) -> int:
    """How many rows a component needs."""
    return max(10, 2 * (columns + 1))


@dataclass(frozen=True)
class MixtureFitter:
    points: Floats
    """Standardised, and shaped (columns, rows)."""
    step: Floats
    """Each column's rounding, which no component may be narrower than."""
    seed: int

    def best(self) -> Gaussians:
        """The mixture with the lowest BIC; the search ends after two sizes that are no better."""
        columns, size = self.points.shape
        best, lowest = self.fit(1)
        for count in range(2, min(MOST_COMPONENTS, size // fewest_rows(columns)) + 1):
            if count > len(best.weights) + 2:
                break
            mixture, bic = self.fit(count)
            if bic < lowest:
                best, lowest = mixture, bic
        return best

    def fit(self, count: int) -> tuple[Gaussians, float]:
        """A mixture of at most `count` components, and its BIC."""
        columns, size = self.points.shape
        extents = np.maximum(np.ptp(self.points, axis=1), 1)
        background = math.log(_BACKGROUND_SHARE) - float(np.log(extents).sum())
        if (stride := size // (_ROUGH_ROWS + round(fewest_rows(columns) / _SMALLEST_SHARE))) > 2:
            # Most steps only find the neighbourhood, for which a part of the rows will do.
            rough, _ = replace(self, points=self.points[:, ::stride].copy()).fit(count)
            _, shares = combine(rough.log_densities(self.points), background)
        else:
            shares = self._first_shares(count)
        likelihood = -np.inf
        for _ in range(_MOST_STEPS):
            mixture = self._maximise(shares)
            logs, next_shares = combine(mixture.log_densities(self.points), background)
            previous, likelihood = likelihood, float(logs.sum())
            if len(next_shares) == len(shares) and likelihood - previous < max(0.3, 1e-4 * size):
                break
            shares = next_shares
        parameters = len(mixture.weights) * (columns + 1) * (columns + 2) / 2 - 1
        return mixture, parameters * math.log(size) - 2 * likelihood

    def _maximise(self, shares: Floats) -> Gaussians:
        columns, size = self.points.shape
        held = shares.sum(axis=1)
        is_large = held >= min(max(fewest_rows(columns), _SMALLEST_SHARE * size), held.max())
        if not is_large.all():
            shares, held = shares[is_large], held[is_large]
        means = shares @ self.points.T / held[:, None]
        offsets = self.points - means[:, :, None]
        covariances = (offsets * shares[:, None]) @ offsets.transpose(0, 2, 1) / held[:, None, None]
        variances = np.einsum("kcc->kc", covariances)
        variances += _RIDGE * variances + (self.step / 2) ** 2
        return Gaussians(held / held.sum(), means, covariances)

    def _first_shares(self, count: int) -> Floats:
        """Give each row to its nearest centre, from the best of a few k-means runs."""
        size = self.points.shape[1]
        if count == 1:
            return np.ones((1, size))
        random = np.random.default_rng([self.seed, count])
        some = self.points[:, :: math.ceil(size / _START_ROWS)]
        centres = some.T[random.integers(some.shape[1], size=(_STARTS, 1))]
        for _ in range(1, count):
            # Plain distances, not k-means++'s squares, which would seek out the strays.
            reach = np.cumsum(np.sqrt(_squares(some, centres).min(axis=1)), axis=1)
            picks = (reach < reach[:, -1:] * random.random((_STARTS, 1))).sum(axis=1)
            centres = np.concatenate([centres, some.T[picks, None]], axis=1)
        for _ in range(3):
            squares = _squares(some, centres)
            members = _membership(squares)
            centres = members @ some.T / members.sum(axis=2, keepdims=True).clip(1)
        costs = np.sqrt(squares.min(axis=1)).sum(axis=1)
        return _membership(_squares(self.points, centres[_first_least(costs)]))


def _squares(points: Floats, centres: Floats) -> Floats:
    offsets = points - centres[..., None]
    return np.asarray(np.einsum("...cr,...cr->...r", offsets, offsets))


def _first_least(costs: Floats, axis: int = 0) -> np.ndarray:
    """Like `argmin`, but rounding error, which changes with the units, breaks no ties."""
    return np.asarray((costs <= costs.min(axis, keepdims=True) * (1 + 1e-9)).argmax(axis))


def _membership(squares: Floats) -> Floats:
    nearest = _first_least(squares, axis=-2)[..., None, :]
    return np.asarray(nearest == np.arange(squares.shape[-2])[:, None], dtype=np.float64)
