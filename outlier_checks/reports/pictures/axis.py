"""From numbers to pixels, with ticks in the column's own units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outlier_checks.detectors.core.arrays import Floats, Mask
from outlier_checks.judging.inputs import Inputs
from outlier_checks.reports.pictures.ticks import Ticks, number_ticks, ticks_for

_LARGEST = 1e300
_LOOKED_AT = 50_000


@dataclass(frozen=True)
class Axis:
    """The value `low` is drawn at the pixel `start`, and `high` at `end`."""

    low: float
    high: float
    start: float
    end: float
    marks: Ticks = number_ticks
    title: str = ""

    def pixels(self, values: ArrayLike) -> Floats:
        """Values off the scale sit on its ends."""
        share = (np.clip(values, self.low, self.high) - self.low) / (self.high - self.low)
        return np.asarray(self.start + share * (self.end - self.start))

    def ticks(self) -> list[tuple[float, str]]:
        """The pixel and the label of each."""
        marks = self.marks(self.low, self.high).items()
        return [(float(self.pixels(at)), text) for at, text in marks if self.low <= at <= self.high]

    def is_off_scale(self, values: Floats) -> Mask:
        return (values < self.low) | (values > self.high)


def span(kept: Floats, others: ArrayLike = ()) -> tuple[float, float]:
    """The kept values and the near `others`, so that one wild value cannot flatten the rest."""
    kept, others = kept[:: len(kept) // _LOOKED_AT + 1], np.asarray(others, np.float64)
    candidates = kept[np.isfinite(kept)], others[np.isfinite(others)], np.zeros(1)
    bulk = next(values for values in candidates if len(values)).clip(-_LARGEST, _LARGEST)
    low, high = np.quantile(bulk, [0.001, 0.999]).tolist()
    reach = (high - low) or abs(high) or 1.0
    values = np.concatenate([bulk, others])
    near = values[(values >= low - reach) & (values <= high + reach)]
    low, high = float(near.min(initial=low)), float(near.max(initial=high))
    margin = max(0.04 * (high - low) or reach, 1e-9 * abs(high), 1e-300)
    return low - margin, high + margin


def column_axis(
    inputs: Inputs, place: int, ends: tuple[float, float], pixels: tuple[float, float]
) -> Axis:
    """For the encoded values of one of a rule's columns."""
    column, log = inputs.columns[place], inputs.is_log(place)
    ticks = ticks_for(column, inputs.encodings[place].origin, log=log)
    return Axis(*ends, *pixels, ticks, f"{column.name}{' (log scale)' * log}")
