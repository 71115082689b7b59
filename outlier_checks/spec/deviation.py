"""The option `min_deviation`."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.detectors.core.options import as_share
from outlier_checks.durations import parse_duration


@dataclass(frozen=True)
class Deviation:
    text: int | float | str
    """As it was written."""
    size: float
    """In the column's units, which for dates and durations are seconds; or a share."""
    is_share: bool = False

    def around(self, centres: Floats) -> Floats:
        return self.size * np.abs(centres) if self.is_share else np.full(len(centres), self.size)


def _parse(written: object) -> Deviation:
    with suppress(ValueError, OverflowError):
        if isinstance(written, str) and (share := as_share(written)) is not None:
            return Deviation(written, share, is_share=True)
        if isinstance(written, str | int | float) and not isinstance(written, bool):
            size = parse_duration(written).total_seconds() if isinstance(written, str) else written
            if 0 <= float(size) < math.inf:
                return Deviation(written, float(size))
    raise ValueError(
        "should be a distance such as 5 or 90min, or a share of the centre such as 10%"
    )


MinDeviation = Annotated[
    Deviation, PlainValidator(_parse), WithJsonSchema({"type": ["number", "string"]})
]
