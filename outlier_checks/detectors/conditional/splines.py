"""Smooth bends in a relation, which trees could follow only in steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.conditional.bins import BINS, Bins
from outlier_checks.detectors.conditional.line import first_least, misfit
from outlier_checks.detectors.conditional.offsets import robust_weights
from outlier_checks.detectors.core.arrays import Floats, Ints

_MOST_SPLINES = 4
_LEAST_GAIN = 0.05
_PRIOR_ROWS = 1.0
_ROUNDS = 4
_SEARCHED_ROWS = 2500


@dataclass(frozen=True)
class Spline:
    """A broken line in one number, level beyond its ends. A null adds nothing."""

    number: int
    knots: Floats
    values: Floats

    def predict(self, numbers: Floats) -> Floats:
        found: Floats = np.interp(numbers[self.number], self.knots, self.values)
        return np.where(np.isnan(numbers[self.number]), 0, found)


def fit_splines(
    numbers: Floats, bins: Bins, errors: Floats, floor: float
) -> tuple[list[Spline], Floats]:
    """The splines that help much, and each row's error had it been left out."""
    splines: list[Spline] = []
    while len(splines) < _MOST_SPLINES:
        number = _most_bent(bins[: len(numbers), :_SEARCHED_ROWS], errors[:_SEARCHED_ROWS], floor)
        spline, left = _fit_spline(numbers, number, bins[number].astype(np.intp), errors, floor)
        if misfit(left, floor) > misfit(errors, floor) - _LEAST_GAIN:
            break
        splines.append(spline)
        errors = left
    return splines, errors


def _most_bent(bins: Bins, errors: Floats, floor: float) -> int:
    pulls = robust_weights(errors, floor) * errors
    gains = [np.sum(np.bincount(own, pulls) ** 2 / (np.bincount(own) + 5)) for own in bins]
    return first_least(-np.array(gains) / (max(gains) or 1))


def _fit_spline(
    numbers: Floats, number: int, bins: Ints, errors: Floats, floor: float
) -> tuple[Spline, Floats]:
    """A knot in the middle of each bin, moved again and again by the bin's mean error."""
    present = ~np.isnan(numbers[number])
    counts = np.bincount(bins, present, BINS)
    if not (used := counts > 0).any():
        return Spline(number, np.zeros(1), np.zeros(1)), errors
    knots = np.bincount(bins, np.nan_to_num(numbers[number]), BINS)[used] / counts[used]
    spline, left = Spline(number, knots, np.zeros(len(knots))), errors
    for _ in range(_ROUNDS):
        weights = robust_weights(left, floor) * present
        totals = np.bincount(bins, weights, BINS) + _PRIOR_ROWS
        values = spline.values + (np.bincount(bins, weights * left, BINS) / totals)[used]
        spline = Spline(number, knots, values)
        left = errors - spline.predict(numbers)
    return spline, left * totals[bins] / (totals[bins] - weights)
