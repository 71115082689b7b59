"""The contract of methods that judge a row by its neighbours in a series."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.fence import Fences
from outlier_checks.detectors.core.fitted import Expectation, Grouped, RowsToJudge


def _parse_order(written: object) -> str | int | tuple[str | int, ...] | None:
    if written is None:
        return None
    names = tuple(written) if isinstance(written, list | tuple) else (written,)
    if not names or not all(isinstance(n, str | int) and not isinstance(n, bool) for n in names):
        raise ValueError("should be a column's name, or a list of names")
    return names if len(names) > 1 else names[0]


_NAME: dict[str, Any] = {"type": ["string", "integer"]}
_NAMES: dict[str, Any] = {"type": "array", "items": _NAME, "minItems": 1}
OrderBy = Annotated[
    str | int | tuple[str | int, ...] | None,
    PlainValidator(_parse_order),
    PlainSerializer(lambda order: list(order) if isinstance(order, tuple) else order),
    WithJsonSchema({"anyOf": [_NAME, _NAMES, {"type": "null"}]}),
    Field(description="The column or columns that order the series; by default, the row order."),
]


class SeriesDetector[State](Detector[State]):
    """A row's verdict comes from its neighbours, so there is no fit to store."""

    has_baseline = False

    order_by: OrderBy = None

    @property
    def sequence(self) -> tuple[Hashable, ...]:
        if self.order_by is None:
            return ()
        return self.order_by if isinstance(self.order_by, tuple) else (self.order_by,)

    def score(self, values: ArrayLike, state: State, *, fitted: bool = False) -> Floats:
        """Higher is worse. `values` are the whole series that `state` was fitted on."""
        rows = self._as_rows(values)
        finite = np.isfinite(rows[:, 0])
        scores = np.where(np.isinf(rows[:, 0]), np.inf, np.nan)
        scores[finite] = self.measure(rows[finite], state)
        return scores


class FittedSeries:
    """What the fits of all series methods share: finding a row of the table in its series.

    A position counts the table's rows. A place counts those of `Grouped`: series after series.
    """

    def __init__(self, grouped: Grouped, outliers: Ints, unjudged: Ints) -> None:
        """Takes the places of the outliers, and of the rows that cannot be judged."""
        self._count, self._positions = len(grouped.values), grouped.positions
        positions = outliers if self._positions is None else self._positions[outliers]
        by_position = positions.argsort(kind="stable")
        self._outlier_positions = positions[by_position]
        self._outlier_places = outliers[by_position]
        self._unjudged_positions = (
            unjudged if self._positions is None else np.sort(self._positions[unjudged])
        )

    def places(self, rows: RowsToJudge) -> Ints:
        """The place of each row, or -1 if it is in no series."""
        positions = rows.positions
        if isinstance(positions, slice):
            positions = np.arange(len(rows.values)) + (positions.start or 0)
        if self._positions is None:
            return np.where(positions < self._count, positions, -1)
        if (slots := slots_in(self._outlier_positions, positions)) is not None:
            return self._outlier_places[slots]
        return self._place_of_position[np.minimum(positions, len(self._place_of_position) - 1)]

    @cached_property
    def _place_of_position(self) -> Ints:
        assert self._positions is not None
        places = np.full(self._positions.max(initial=0) + 2, -1)
        places[self._positions] = np.arange(self._count)
        return places

    def judge(self, rows: RowsToJudge) -> tuple[Mask, None]:
        return _among(rows, self._outlier_positions), None

    def lacks_fit(self, rows: RowsToJudge) -> Mask | None:
        return _among(rows, self._unjudged_positions) if len(self._unjudged_positions) else None

    def judge_by_all(self, rows: RowsToJudge) -> Mask:
        return np.zeros(len(rows.values), bool)

    def fences(self, rows: RowsToJudge) -> Fences | None:
        return None

    def last_fences(self) -> None:
        return None

    def expected(self, rows: RowsToJudge) -> Expectation | None:
        return None

    def explain(self, rows: RowsToJudge, scores: Floats) -> list[str] | None:
        return None

    def contributions(self, rows: RowsToJudge) -> Floats:
        return np.ones_like(rows.values)

    def evidence(self, rows: RowsToJudge) -> None:
        return None


def _among(rows: RowsToJudge, positions: Ints) -> Mask:
    """Which rows stand at any of some ascending positions."""
    if not isinstance(rows.positions, slice):
        return np.isin(rows.positions, positions)
    among, first = np.zeros(len(rows.values), bool), rows.positions.start or 0
    start, stop = positions.searchsorted([first, first + len(among)])
    among[positions[start:stop] - first] = True
    return among


def slots_in(ascending: Ints, wanted: Ints) -> Ints | None:
    """Where each of `wanted` stands in `ascending`; None unless they are all there."""
    if len(wanted) > len(ascending):
        return None
    slots = ascending[:-1].searchsorted(wanted)
    return slots if (ascending[slots] == wanted).all() else None
