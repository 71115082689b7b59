"""The mean and covariance of standardised rows, in a form that survives zero spread."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Mask
from outlier_checks.threads import slices

FLAT = 1e-6
"""Less spread than this, in robust standard deviations, is none: it covers float32 storage."""
_QR_PRECISION = 1e-13
_CHOLESKY_PRECISION = 1e-3
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Scatter:
    """A covariance as uncorrelated residuals: each column, less what those before it predict.

    Unlike eigenvectors, these directions are unique also when several have no spread.
    """

    mean: Floats
    directions: Floats
    """`(rows - mean) @ directions` are the residuals."""
    spread: Floats
    """The standard deviation of each residual, and never less than its `noise`."""
    noise: Floats
    """The size up to which a residual is rounding error."""

    @classmethod
    def of(cls, rows: Floats, rounding: Floats) -> Scatter:
        mean = np.einsum("ij->j", rows) / len(rows)
        root = _covariance_root(rows, mean)
        column_noise = FLAT + rounding + _QR_PRECISION * np.linalg.norm(root, axis=0)
        directions = np.eye(len(mean))
        spread, noise = np.empty((2, len(mean)))
        for column, residual in enumerate(root.T):
            noise[column] = np.abs(directions[:, column]) @ column_noise
            variance = residual @ residual
            spread[column] = max(np.sqrt(variance), noise[column])
            if spread[column] > noise[column]:
                later = slice(column + 1, None)
                slopes = residual @ root[:, later] / variance
                root[:, later] -= residual[:, None] * slopes
                directions[:, later] -= directions[:, column, None] * slopes
        return cls(mean, directions, spread, noise)

    @property
    def flat(self) -> Mask:
        return self.spread <= self.noise

    @property
    def rank(self) -> int:
        """How many directions have spread; at least one, so that a limit exists."""
        return max(1, int(np.count_nonzero(~self.flat)))

    @property
    def whitening(self) -> Floats:
        return self.directions / self.spread


def squared_distances(rows: Floats, mean: Floats, whitening: Floats) -> Floats:
    squares = np.empty(len(rows))
    origin = (mean @ whitening)[:, None]
    for part in slices(len(rows), _ROWS_AT_ONCE):
        white = whitening.T @ rows[part].T
        white -= origin
        np.einsum("ij,ij->j", white, white, out=squares[part])
    return squares


def _covariance_root(rows: Floats, mean: Floats) -> Floats:
    """A matrix R for which R'R is the sample covariance."""
    parts = slices(len(rows), _ROWS_AT_ONCE)
    products = np.zeros((len(mean), len(mean)))
    for part in parts:
        centred = rows[part] - mean
        products += centred.T @ centred
    with suppress(np.linalg.LinAlgError):
        root = np.linalg.cholesky(products).T
        if (root.diagonal() > _CHOLESKY_PRECISION * np.sqrt(products.diagonal())).all():
            return np.asarray(root / np.sqrt(len(rows) - 1))
    # Products lose half the digits, which an exact relation or a wild row needs; QR keeps them.
    root = np.empty((0, len(mean)))
    for part in parts:
        root = np.asarray(np.linalg.qr(np.vstack([root, rows[part] - mean]), mode="r"))
    return np.asarray(root / np.sqrt(len(rows) - 1))
