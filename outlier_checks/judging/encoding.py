"""How a column becomes the floats that detectors take, and how fences come back."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.robust import ROUNDING
from outlier_checks.errors import DataError
from outlier_checks.judging.column import Column, Kind
from outlier_checks.judging.labels import label_texts, spellings

_EXACT_INTEGERS = 2**53
_LOW_BITS = 11
_YEAR = 365 * 86_400
_UNSEEN = -1.0
_TIDY_DECIMALS = 6


@dataclass(frozen=True)
class Encoding:
    """Chosen when a rule is fitted, and stored with the fit, so that every batch reads alike."""

    kind: Kind
    origin: int = 0
    """Subtracted first, so that huge integers keep their last digits. Seconds, for dates."""
    labels: list[str] | None = None
    """A label's code is its place here. Without them, the fitted column's own codes serve."""

    @classmethod
    def of(cls, column: Column, *, log: bool, portable: bool = False) -> Encoding:
        """Only a `portable` one can read other columns of labels."""
        raw = column.raw
        if (
            raw.dtype.kind == "f"
            or (column.kind == "label" and not portable)
            or column.kind == "duration"
            or (column.kind == "number" and _is_small(raw))
        ):
            return cls(column.kind)
        present = raw if column.missing is None else raw[~column.missing]
        if column.kind == "label":
            used = np.flatnonzero(np.bincount(present))
            return cls("label", labels=sorted(set(label_texts(column.labels[used]))))
        if not len(present) or log:
            return cls(column.kind)
        middle = int(np.partition(present, len(present) // 2)[len(present) // 2])
        if column.kind == "date":
            # To a method, a tie at zero means that nothing happened, which no date does.
            is_tied = 2 * np.count_nonzero(present == middle) > len(present)
            return cls("date", middle // column.ticks_per_second - _YEAR * bool(is_tied))
        return cls("number", 0 if abs(middle) < 2**40 else middle >> _LOW_BITS << _LOW_BITS)

    def encode(self, column: Column, rows: Ints | slice = slice(None), *, log: bool) -> Floats:
        """NaN where missing. Under `log`, zero is NaN too, and a negative value minus infinity."""
        if len({self.kind, column.kind} - {"empty"}) > 1:
            fitted = f"the baseline was fitted on {self.kind}s"
            raise DataError(f'column "{column.name}" holds {column.kind}s, but {fitted}')
        if log and column.kind == "date":
            raise DataError(f'column "{column.name}" holds dates; remove transform: log')
        raw = column.raw[rows]
        values = (
            self._coded(raw, column.labels)
            if column.kind == "label"
            else self._shifted(raw, column)
        )
        if column.missing is not None:
            values = values.copy() if values is raw else values
            np.putmask(values, column.missing[rows], np.nan)
        if log:
            return np.log(values, where=values > 0, out=np.where(values < 0, -np.inf, np.nan))
        return values

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {label: code for code, label in enumerate(self.labels or [])}

    def _code(self, label: str) -> float:
        if label in self._codes:
            return self._codes[label]
        return next(
            (self._codes[text] for text in spellings(label) if text in self._codes), _UNSEEN
        )

    def _coded(self, raw: NDArray[Any], labels: Any) -> Floats:
        if not len(labels):
            return np.full(len(raw), np.nan)
        if len(raw) < len(labels):
            known, raw = np.unique(raw, return_inverse=True)
        else:
            known = np.arange(len(labels))
        codes, labels = known.astype(np.float64), labels[known]
        if self.labels is not None:
            codes[:] = list(map(self._code, label_texts(labels)))
        if labels.dtype.kind == "f":
            numbers = labels.to_numpy(np.float64)
            np.copyto(codes, numbers, where=np.isinf(numbers))
        return np.asarray(codes[raw])

    def _shifted(self, raw: NDArray[Any], column: Column) -> Floats:
        if column.is_time:
            seconds, ticks = np.divmod(raw, column.ticks_per_second)
            return np.asarray((seconds - float(self.origin)) + ticks / column.ticks_per_second)
        if not self.origin:
            return raw.astype(np.float64, copy=False)
        if raw.dtype.kind == "f" or raw.dtype.itemsize < 8:
            return raw.astype(np.float64) - float(self.origin)
        high = (raw >> _LOW_BITS).astype(np.int64) - (self.origin >> _LOW_BITS)
        return np.asarray(high * float(1 << _LOW_BITS) + (raw & ((1 << _LOW_BITS) - 1)))

    def raw_values(self, values: Floats, column: Column) -> NDArray[Any]:
        """Encoded values, not logarithms, in the units of `column.raw`, as `decode` gives them."""
        if column.raw.dtype.kind == "f" or not (self.origin or column.is_time):
            return values + float(self.origin)
        return self._whole(np.round(values * column.ticks_per_second), column)

    def _whole(self, ticks: Floats, column: Column) -> NDArray[Any]:
        origin = self.origin * column.ticks_per_second
        exact = [origin + int(tick) if math.isfinite(tick) else tick for tick in ticks.tolist()]
        return np.array(exact, dtype=object)

    def decode(
        self, fence: Floats, padded: Floats, column: Column, *, log: bool, upper: bool
    ) -> NDArray[Any]:
        """A fence in the units of `column.raw`: floats, or where need be Python integers."""
        with np.errstate(over="ignore", invalid="ignore"):
            if log:
                fence, padded = (np.where(f == -np.inf, f, np.exp(f)) for f in (fence, padded))
                # The way through logarithms turns 768 into 768.0000000000001.
                tidy = np.round(fence, _TIDY_DECIMALS)
                fence = np.where(np.isclose(tidy, fence, rtol=ROUNDING, atol=0), tidy, fence)
            fence, padded = fence * column.ticks_per_second, padded * column.ticks_per_second
        if column.raw.dtype.kind == "f":
            return fence + float(self.origin)
        # The nearest whole number, unless that lies outside by more than rounding error.
        nearest = np.round(fence)
        inward = (
            np.minimum(nearest, np.floor(padded)) if upper else np.maximum(nearest, np.ceil(padded))
        )
        if not self.origin and not column.is_time:
            # 9.999999999999998 stands for a fence of 10.
            return np.maximum(fence, inward) if upper else np.minimum(fence, inward)
        return self._whole(inward, column)


def _is_small(integers: NDArray[Any]) -> bool:
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0))) < _EXACT_INTEGERS
