"""Quick sums of squares."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# BLAS is three times as fast as einsum, but on long runs it starts threads that fight ours.
_RUN = 256


def sums_of_squares(block: NDArray[Any]) -> NDArray[Any]:
    """One for each row; infinite where it overflows."""
    groups, size = block.shape
    runs, rest = np.split(block, [size - size % _RUN], axis=1)
    runs = runs.reshape(groups, -1, _RUN)
    with np.errstate(all="ignore"):
        return np.asarray(np.vecdot(runs, runs).sum(axis=1) + np.einsum("ij,ij->i", rest, rest))
