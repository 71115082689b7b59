"""Fences at chosen quantiles."""

from __future__ import annotations

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.detectors.core.robust import quantiles, quartiles_and_iqr


class Quantile(FenceDetector):
    """A fixed share of each tail, for trimming and winsorising.

    Assumes nothing, and so flags that share of clean data too. Against a baseline it shows a tail
    that has grown. Quantiles are linearly interpolated, as in pandas. Needs three values.

    >>> Quantile(lower=0.02, upper=0.98).flag(range(100)).nonzero()[0].tolist()
    [0, 1, 98, 99]
    """

    method = "quantile"
    fence_name = "quantile fence"
    remedies = ("quantiles nearer to 0 and 1",)

    lower: float | None = Field(
        default=None, ge=0, le=1, description="The quantile of the lower fence, such as 0.01."
    )
    upper: float | None = Field(
        default=None, ge=0, le=1, description="The quantile of the upper fence, such as 0.99."
    )

    @model_validator(mode="after")
    def _has_ordered_fences(self) -> Self:
        if self.lower is None and self.upper is None:
            raise ValueError("quantile needs lower, upper or both, such as lower: 0.01")
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise ValueError(f"lower {self.lower} is not below upper {self.upper}; swap them")
        return self

    def fit_block(self, block: Floats) -> Fences:
        lower, upper = quantiles(block, [self.lower or 0, 1 if self.upper is None else self.upper])
        return Fences(
            np.full(len(block), -np.inf) if self.lower is None else lower,
            np.full(len(block), np.inf) if self.upper is None else upper,
            scale=quartiles_and_iqr(block)[2],
        )

    def chance(self) -> float:
        return (self.lower or 0) + (0 if self.upper is None else 1 - self.upper)
