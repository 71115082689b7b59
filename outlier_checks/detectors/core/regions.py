"""What a fit keeps, where a formula can say it, so that other languages can judge by it."""

from __future__ import annotations

from typing import NamedTuple

from outlier_checks.detectors.core.arrays import Floats


class KeptRange(NamedTuple):
    """Values from `lower` to `upper`, but for those strictly inside the gap."""

    lower: float
    upper: float
    scale: float
    gap_lower: float = 0.0
    gap_upper: float = 0.0
    zero: float = 1.0
    """1 if zero is kept even inside the gap, and else 0."""


class KeptLabels(NamedTuple):
    codes: Floats


class KeptEllipsoid(NamedTuple):
    """Rows for which `((row - centre) / scale - mean) @ whitening` is no longer than `radius`."""

    centre: Floats
    scale: Floats
    mean: Floats
    whitening: Floats
    radius: float


Region = KeptRange | KeptLabels | KeptEllipsoid
