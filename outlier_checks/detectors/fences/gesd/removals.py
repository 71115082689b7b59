"""The steps of Rosner's generalised extreme Studentised deviate test, for many groups at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.robust import is_rounding

_LARGEST_DEVIATION = 1e140
_SAME_DISTANCE = 1 + 1e-9


@dataclass(frozen=True)
class Removals:
    """Entry [i, group] describes what is left of a group once its i most extreme values go."""

    mean: Floats
    deviation: Floats
    statistic: Floats
    """How many standard deviations the most extreme value left is from the mean."""
    from_below: Ints
    """How many of the removed values came from the low end."""


def student_limit(sizes: Ints, alpha: float) -> Floats:
    """The t quantile behind Grubbs' two-sided test on `sizes` values."""
    from scipy.special import stdtrit

    return np.asarray(-stdtrit(sizes - 2.0, alpha / (2 * sizes)), dtype=np.float64)


def critical_values(sizes: Ints, alpha: float) -> Floats:
    """Rosner's lambda, when `sizes` values are left."""
    t = student_limit(sizes, alpha)
    return np.asarray((sizes - 1) / np.sqrt(sizes * (1 + (sizes - 2) / t / t)))


def remove_extremes(ordered: Floats, steps: int) -> Removals:
    """Take up to `steps` values, fewer than half, from each sorted row of `ordered`."""
    groups, size = ordered.shape
    centre = ordered[:, size // 2]
    values = ordered - centre[:, None]
    unit = _unit(values, steps)
    with np.errstate(over="ignore"):
        values /= unit[:, None]
    values.clip(-_LARGEST_DEVIATION, _LARGEST_DEVIATION, out=values)
    lows, highs = values[:, : steps + 1].copy(), values[:, : -steps - 2 : -1].copy()
    sums = _outward_sums(values, steps)
    squares = _outward_sums(np.square(values, out=values), steps)

    mean, deviation, statistic = np.zeros((3, steps + 1, groups))
    from_below = np.zeros((steps + 2, groups), np.int64)
    group = np.arange(groups)
    for step in range(steps + 1):
        low, left = from_below[step], size - step
        high = step - low
        mean[step] = centred = (sums[0][group, low] + sums[1][group, high]) / left
        square = squares[0][group, low] + squares[1][group, high] - left * centred**2
        deviation[step] = spread = np.sqrt(square.clip(0) / (left - 1))
        under, over = centred - lows[group, low], highs[group, high] - centred
        varies = ~is_rounding(spread * unit, centre)
        np.divide(np.maximum(under, over), spread, out=statistic[step], where=varies)
        # When both ends are as far out, the high one goes, whatever rounding says.
        from_below[step + 1] = low + (under > over * _SAME_DISTANCE)
    return Removals(centre + mean * unit, deviation * unit, statistic, from_below[:-1])


def _unit(values: Floats, steps: int) -> Floats:
    """A size near that of the values that stay, so that their squares are in range."""
    ends = np.maximum(-values[:, : steps + 1], values[:, : -steps - 2 : -1])
    smallest = ends.min(axis=1, where=ends > 0, initial=np.inf)
    return np.where(smallest < np.inf, smallest, 1.0)


def _outward_sums(values: Floats, steps: int) -> tuple[Floats, Floats]:
    """Sums of the low and the high half, less their 0, 1, ... `steps` outermost values.

    They are added up from the middle: subtracting a huge value would wipe out the rest.
    """

    def sums(half: Floats) -> Floats:
        terms = np.column_stack([half[:, :steps], half[:, steps:].sum(axis=1)])
        return np.cumsum(terms[:, ::-1], axis=1)[:, ::-1]

    middle = values.shape[1] // 2
    return sums(values[:, :middle]), sums(values[:, middle:][:, ::-1])
