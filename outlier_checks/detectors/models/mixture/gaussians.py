"""A mixture of Gaussians, and its density."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats

# An infinite one would make the score NaN, which flags nothing.
_LARGEST_SQUARE = 1e300


@dataclass(frozen=True)
class Gaussians:
    """The first axis of each array is the component. Points are shaped (columns, rows)."""

    weights: Floats
    means: Floats
    covariances: Floats

    def log_densities(self, points: Floats) -> Floats:
        """Each component's weighted log density at each point."""
        factors = np.linalg.cholesky(self.covariances)
        offsets = points - self.means[:, :, None]
        if len(points) == 1:
            with np.errstate(over="ignore"):
                logs = np.square(offsets[:, 0] / factors[:, 0])
        else:
            whitened = np.linalg.inv(factors) @ offsets
            logs = np.einsum("kcr,kcr->kr", whitened, whitened)
        np.minimum(logs, _LARGEST_SQUARE, out=logs)
        volumes = np.log(factors.diagonal(axis1=1, axis2=2) * math.sqrt(2 * math.pi)).sum(axis=1)
        logs *= -0.5
        logs += (np.log(self.weights) - volumes)[:, None]
        return np.asarray(logs)

    def surprises(self, points: Floats) -> Floats:
        """Each cell's squared z-score given the rest of its row, in the likeliest component."""
        likeliest = self.log_densities(points).argmax(axis=0)
        squares = np.empty_like(points)
        for component, precision in enumerate(np.linalg.inv(self.covariances)):
            members = likeliest == component
            pull = precision @ (points[:, members] - self.means[component][:, None])
            with np.errstate(over="ignore"):
                squares[:, members] = pull**2 / precision.diagonal()[:, None]
        return squares


def combine(logs: Floats, background: float = -np.inf) -> tuple[Floats, Floats]:
    """The log of the summed densities, and each component's share of it. Overwrites `logs`."""
    largest = logs.max(axis=0, initial=background)
    logs -= largest
    # Exponentials that underflow are slow, and these add nothing.
    shares = np.exp(np.maximum(logs, -100, out=logs), out=logs)
    total = shares.sum(axis=0)
    if background > -np.inf:
        total += np.exp(np.maximum(background - largest, -100))
    shares /= total
    return largest + np.log(total), shares
