"""Fixed bounds."""

from __future__ import annotations

import math
from datetime import date, datetime, time
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from outlier_checks.detectors.core.arrays import Floats, Mask
from outlier_checks.detectors.core.bounds import Bound, Value, kind_of, spell
from outlier_checks.detectors.core.fence import FenceDetector, Fences
from outlier_checks.errors import DataError


class Cutoff(FenceDetector):
    """Values outside bounds that you know: numbers, dates or durations.

    Learns nothing from the data. A value on a bound is kept, a date-only max includes that whole
    day, and a bound with no time zone is in the column's.

    >>> Cutoff(min=0, max=100).flag([-1, 0, 50, 100, 101]).nonzero()[0].tolist()
    [0, 4]
    """

    method = "cutoff"
    fence_name = "cutoff"
    learns = False
    has_baseline = False
    remedies = ()

    min: Bound | None = Field(
        default=None, description="The lowest value kept: 0, 2026-03-01 or 90min."
    )
    max: Bound | None = Field(default=None, description="The highest value kept.")

    @model_validator(mode="after")
    def _has_ordered_bounds(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("cutoff needs min, max or both")
        if self.min is not None and self.max is not None:
            if kind_of(self.min) != kind_of(self.max):
                raise ValueError(f"min is a {kind_of(self.min)} but max is a {kind_of(self.max)}")
            if _is_above(self.min, self.max):
                raise ValueError(f"min {spell(self.min)} is above max {spell(self.max)}; swap them")
        return self

    @property
    def bounds(self) -> tuple[Value | None, Value | None]:
        return self.min, self.max

    def fit_block(self, block: Floats) -> Fences:
        lower, upper = (np.full(len(block), edge, float) for edge in self._edges(block.dtype))
        return Fences.between(lower, upper)

    def flag(self, values: ArrayLike, state: Fences | None = None) -> Mask:
        # In the values' own type: as float64, a float32 0.1 is above 0.1, and 2**53 + 1 is 2**53.
        rows = self._as_rows(raw := np.asarray(values))[:, 0]
        raw = raw.ravel() if raw.dtype.kind in "iuf" else rows
        return np.asarray(outside_edges(raw, *self._edges(raw.dtype)) | np.isinf(rows))

    def _edges(self, dtype: np.dtype[Any]) -> tuple[int | float, int | float]:
        if timed := {kind_of(bound) for bound in self.bounds if bound is not None} - {"number"}:
            raise DataError(f"bounds that are {timed.pop()}s need a table's column; use oc.check")
        return last_kept(self.min, dtype, upper=False), last_kept(self.max, dtype, upper=True)

    def min_rows(self) -> int:
        return 0


def last_kept(bound: Any, dtype: np.dtype[Any], *, upper: bool) -> int | float:
    """The last value of this type that a number, or no bound at all, keeps."""
    if bound is None:
        return math.inf if upper else -math.inf
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(dtype.type(bound))
    if math.isinf(bound):
        return float(bound)
    return int(math.floor(bound) if upper else math.ceil(bound))


def outside_edges(values: NDArray[Any], lower: int | float, upper: int | float) -> Mask:
    return np.asarray((values < lower) | (values > upper))


def _is_above(low: Any, high: Value) -> bool:
    if isinstance(high, date):
        low = low if isinstance(low, datetime) else datetime.combine(low, time.min)
        high = high if isinstance(high, datetime) else datetime.combine(high, time.max)
        if low.tzinfo is None or high.tzinfo is None:
            low, high = low.replace(tzinfo=None), high.replace(tzinfo=None)
    return bool(low > high)
