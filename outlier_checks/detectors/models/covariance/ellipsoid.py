"""Distances from the centre of a fitted ellipsoid, and how far clean normal rows reach."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.regions import KeptEllipsoid
from outlier_checks.detectors.models.covariance.scatter import Scatter, squared_distances
from outlier_checks.detectors.numerics.blas import one_blas_thread
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.threads import map_in_threads, slices

_CELLS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Ellipsoid:
    """A row's distance is the length of `(scaling.apply(row) - mean) @ whitening`."""

    scaling: Scaling
    mean: Floats
    whitening: Floats
    rows_fitted: int
    dimensions: int
    """How many directions have spread: the columns, less their exact relations."""

    @classmethod
    def of(cls, scaling: Scaling, scatter: Scatter, rows_fitted: int) -> Ellipsoid:
        return cls(scaling, scatter.mean, scatter.whitening, rows_fitted, scatter.rank)

    @one_blas_thread()
    def distances(self, rows: Floats) -> Floats:
        def squares(part: slice) -> Floats:
            return squared_distances(self.scaling.apply(rows[part]), self.mean, self.whitening)

        parts = slices(len(rows), max(1, _CELLS_AT_ONCE // rows.shape[1]))
        found: Floats = np.concatenate(map_in_threads(squares, parts, worthwhile=len(parts) > 16))
        return np.sqrt(found, out=found)

    def within(self, radius: float) -> KeptEllipsoid:
        scaling = self.scaling
        return KeptEllipsoid(scaling.centre, scaling.scale, self.mean, self.whitening, radius)

    def contributions(self, rows: Floats) -> Floats:
        """How far the squared distance would fall if one cell took its most likely value."""
        precision = self.whitening @ self.whitening.T
        pull = (self.scaling.apply(rows) - self.mean) @ (precision / np.sqrt(precision.diagonal()))
        return np.asarray(pull**2)


def new_row_limit(alpha: float, rows: int, dimensions: int) -> float:
    """The distance that `alpha` of new normal rows exceed: Hotelling's exact F limit."""
    from scipy.special import betaincinv

    inside = max(float(betaincinv((rows - dimensions) / 2, dimensions / 2, alpha)), 1e-200)
    return math.sqrt((rows - 1 / rows) * (1 - inside) / inside)


def fitted_row_limit(alpha: float, rows: int, dimensions: int) -> float:
    """The distance that `alpha` of the fitted normal rows exceed: Wilks' exact beta limit."""
    from scipy.special import betainccinv

    outside = float(betainccinv(dimensions / 2, (rows - dimensions - 1) / 2, alpha))
    return (rows - 1) * math.sqrt(outside / rows)
