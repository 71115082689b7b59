"""Put columns on one robust scale, so that no verdict depends on their units or offsets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.robust import MAD_TO_SIGMA, ROUNDING, is_rounding, median_and_mad
from outlier_checks.threads import map_in_threads, slices

FARTHEST = 1e100
"""Standardised values stop here, so that sums of their squares stay finite."""
STRAY_DISTANCE = 1e3
"""In a column without spread, the nearest value off the tie is put this far away."""
_CELLS_AT_ONCE = 1 << 17
_CONSTANT_PRECISION = 1e-12


@dataclass(frozen=True)
class Scaling:
    """Each column's median, and its MAD as a standard deviation.

    A scale is never zero: in a column without spread it is so small that any value off the
    tie lies far away.

    >>> rows = np.array([[1.0, 100.0], [2.0, 200.0], [3.0, 300.0]])
    >>> Scaling.of(rows).apply(rows).round(2).tolist()
    [[-0.67, -0.67], [0.0, 0.0], [0.67, 0.67]]
    """

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, rows: Floats) -> Scaling:
        columns = slices(rows.shape[1], max(1, _CELLS_AT_ONCE // len(rows)))
        parts = map_in_threads(lambda some: _centre_and_scale(rows.T[some]), columns)
        return cls(*np.concatenate(parts, axis=1))

    def apply(self, rows: Floats) -> Floats:
        """A standardised copy of `rows`."""
        with np.errstate(over="ignore", under="ignore"):
            standard = rows - self.centre
            standard /= self.scale
        return standard.clip(-FARTHEST, FARTHEST, out=standard)

    def rounding(self) -> Floats:
        """The rounding error of each column's standardised values."""
        return ROUNDING * np.abs(self.centre) / self.scale


def _centre_and_scale(columns: Floats) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        centre, mad = median_and_mad(columns)
        scale = np.minimum(MAD_TO_SIGMA * mad, np.finfo(np.float64).max)
        for flat in np.flatnonzero(scale == 0):
            scale[flat] = _scale_without_spread(columns[flat], centre[flat])
    return np.array([centre, scale])


def _scale_without_spread(column: Floats, tie: Floats) -> float:
    deviations = np.abs(column - tie)
    strays = deviations[~is_rounding(deviations, tie)]
    if len(strays):
        return float(np.clip(strays.min() / STRAY_DISTANCE, 1e-308, 1e305))
    return max(_CONSTANT_PRECISION * float(abs(tie)), 1e-308) if tie else 1 / FARTHEST
