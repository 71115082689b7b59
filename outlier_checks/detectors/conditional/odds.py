"""The odds that a cell is wrong: its chance as a fault over its chance as an ordinary value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outlier_checks.detectors.conditional.line import middle
from outlier_checks.detectors.conditional.number import NumberColumn, Warp
from outlier_checks.detectors.core.arrays import Floats

_KNOT_SHARES = np.array([0.006, 0.015, 0.04, 0.1, 0.2, 0.35])
_LAST_SHARE = 0.002
_CORE_SHARE = 0.1
_ROWS_BEYOND_KNOTS = 3
_BLUR = 0.5
_GROSS_WIDTHS = 7.0
_GROSS = 6.0
_SLIP_WIDTH = 1.0
_STRAY_WIDTH = 2.0


class Residuals(NamedTuple):
    expected: Floats
    errors: Floats
    """Each value's distance from the expected one, in scales."""
    scales: Floats
    """In the column's units, at each value."""

    @classmethod
    def of(
        cls, values: Floats, centre: Floats, scale: Floats, warp: Warp, step: float
    ) -> Residuals:
        """`centre` and `scale` are in warped units. No scale is much finer than the step."""
        expected = warp.undo(centre)
        scale = np.maximum(scale, step * warp.slope(expected) / 4)
        return cls(expected, (warp.apply(values) - centre) / scale, scale / warp.slope(values))


@dataclass(frozen=True)
class ErrorCurve:
    """The distribution of a relation's errors.

    The logit of its distribution function is a broken line in the errors' `arcsinh`, and goes on
    straight beyond the last knots: so a column that often surprises cannot surprise much.
    """

    knots: Floats
    logits: Floats

    @classmethod
    def of(cls, errors: Floats, last: float) -> ErrorCurve:
        """`last` is the share of the errors beyond each outer knot."""
        last = max(last, _ROWS_BEYOND_KNOTS / len(errors))
        shares = np.r_[last, _KNOT_SHARES[1.8 * last < _KNOT_SHARES]]
        shares = np.r_[shares, 0.5, 1 - shares[::-1]]
        knots = np.quantile(np.arcsinh(errors), shares)
        return cls(knots + 1e-6 * np.arange(len(shares)), np.log(shares / (1 - shares)))

    def quantile(self, share: float) -> float:
        return float(np.sinh(np.interp(np.log(share / (1 - share)), self.logits, self.knots)))

    def log_density(self, errors: Floats) -> Floats:
        bent, knots, logits = np.arcsinh(errors), self.knots, self.logits
        ends = (logits[[2, -1]] - logits[[0, -3]]) / (knots[[2, -1]] - knots[[0, -3]])
        slopes = np.r_[ends[0], np.diff(logits) / np.diff(knots), ends[1]]
        piece = knots.searchsorted(bent)
        start, slope = np.maximum(piece - 1, 0), slopes[piece]
        logit = np.abs(logits[start] + slope * (bent - knots[start]))
        return np.asarray(np.log(slope / np.hypot(1, errors) / (1 + np.exp(-logit)) ** 2) - logit)


def fit_curve(
    column: NumberColumn, values: Floats, residuals: Residuals, rng: np.random.Generator
) -> ErrorCurve:
    """Errors far beyond the reach of the rest are faults, and must not become usual."""
    # Tied values have no density until they are spread over their step.
    blur = rng.normal(0, _BLUR, len(values)) * np.minimum(column.step / residuals.scales, 4)
    errors = residuals.errors + blur
    core = ErrorCurve.of(errors, _CORE_SHARE)
    gross = log_odds(column, core, values, residuals) > _GROSS
    gross |= np.abs(errors) > _GROSS_WIDTHS * (core.quantile(0.8) - core.quantile(0.2))
    # In a column that is mostly one value, such as zero, every other value would look gross.
    if np.mean(values == middle(values)) < 0.5:
        errors = errors[~gross]
    return ErrorCurve.of(errors, _LAST_SHARE)


def log_odds(
    column: NumberColumn, curve: ErrorCurve, values: Floats, residuals: Residuals
) -> Floats:
    """A fault is any value that the column might hold, or the expected one out by some factor.

    Both have Cauchy's long tails on the column's logarithmic scale.
    """
    bent = column.warps[1]
    warped = bent.apply(values)
    stray = _cauchy(warped, _STRAY_WIDTH)
    slip = _cauchy(warped - bent.apply(residuals.expected), _SLIP_WIDTH / bent.spread)
    fault = (stray + slip) / 2 * bent.slope(values) * residuals.scales
    return np.asarray(np.log(fault) - curve.log_density(residuals.errors))


def stray_density(column: NumberColumn, values: Floats) -> Floats:
    """How likely each value is for the column, knowing nothing of its row."""
    return _cauchy(column.warps[1].apply(values), _STRAY_WIDTH) * column.warps[1].slope(values)


def _cauchy(values: Floats, width: float) -> Floats:
    return width / np.pi / (width**2 + values**2)
