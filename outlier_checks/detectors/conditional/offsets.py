"""What each level of a category adds to a prediction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.conditional.inputs import UNSEEN
from outlier_checks.detectors.conditional.line import middle, misfit
from outlier_checks.detectors.core.arrays import Floats, Ints

_PRIORS = (1e-5, 0.1, 0.7, 4.0)
_LEAST_GAIN = 0.004
_MOST_CATEGORIES = 6


@dataclass(frozen=True)
class Offsets:
    category: int
    values: Floats
    """One for each level, drawn towards zero as if by `prior` more rows."""
    prior: float
    variance: float
    """Of the values over the fitted rows: how little is known of an unseen level."""


def robust_weights(errors: Floats, floor: float) -> Floats:
    """Huber's: a far row pulls no harder than a moderately far one."""
    sizes = np.abs(errors)
    return 1 / np.maximum(1, sizes / (middle(sizes, 0.75) + floor))


def fit_offsets(
    levels: Ints, sizes: list[int], errors: Floats, floor: float
) -> tuple[list[Offsets], Floats]:
    """Offsets for the categories that help, and each row's error had it been left out."""
    priors: dict[int, float] = {}
    left, best = errors, misfit(errors, floor)
    unused = list(range(len(levels)))
    while unused and len(priors) < _MOST_CATEGORIES:
        trials = {at: _best_prior(levels[at], sizes[at], left, floor) for at in unused}
        unused = [at for at in unused if trials[at][0] < best - _LEAST_GAIN - 1 / len(errors)]
        if unused:
            unused.remove(chosen := min(unused, key=lambda at: trials[at][0]))
            best, priors[chosen], left = trials[chosen]
    return _backfitted(levels, sizes, errors, priors, floor)


def within_levels(columns: Floats, levels: Ints, offsets: list[Offsets], weights: Floats) -> Floats:
    """The columns less their levels' means. A line on these is not misled by the categories."""
    columns = columns.copy()
    for column in columns:
        known = np.where(np.isnan(column), 0, weights)
        for offset in offsets:
            own = levels[offset.category]
            sums = np.bincount(own, known * np.nan_to_num(column).clip(-8, 8))
            column -= (sums / (np.bincount(own, known) + offset.prior))[own]
    return columns


def _best_prior(
    levels: Ints, size: int, errors: Floats, floor: float
) -> tuple[float, float, Floats]:
    left = errors
    for _ in range(3):
        weights = robust_weights(left, floor)
        sums, totals = (np.bincount(levels, v, size)[levels] for v in (weights * errors, weights))
        left = errors - sums / (totals + _PRIORS[0])
    others, rest = sums - weights * errors, totals - weights
    held = {prior: errors - others / (rest + prior) for prior in _PRIORS}
    loss, prior = min((misfit(held[prior], floor), prior) for prior in _PRIORS)
    return loss, prior, held[prior]


def _backfitted(
    levels: Ints, sizes: list[int], errors: Floats, priors: dict[int, float], floor: float
) -> tuple[list[Offsets], Floats]:
    values = {at: np.zeros(sizes[at]) for at in priors}
    for _ in range(6):
        weights, own_pull = robust_weights(errors, floor), np.zeros(len(errors))
        for at, prior in priors.items():
            errors = errors + values[at][levels[at]]
            totals = np.bincount(levels[at], weights, sizes[at]) + prior
            values[at] = np.bincount(levels[at], weights * errors, sizes[at]) / totals
            values[at][UNSEEN] = 0
            errors = errors - values[at][levels[at]]
            own_pull += weights / (totals[levels[at]] - weights)
    found = [Offsets(at, v, priors[at], float(v[levels[at]].var())) for at, v in values.items()]
    return found, errors * (1 + own_pull)
