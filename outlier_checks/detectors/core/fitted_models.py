"""The fit of a method that learns a state from each group."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import TypeAdapter

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.fitted import Expectation, Grouped, RowsToJudge
from outlier_checks.detectors.core.grouping import map_over_groups, positions_by_code
from outlier_checks.errors import CannotFitError
from outlier_checks.threads import CACHED_VALUES, slices

if TYPE_CHECKING:
    from outlier_checks.detectors.core.detector import Detector

_SCREENED_ROWS = 20_000
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(frozen=True)
class FittedModels:
    detector: Detector[Any]
    states: list[Any]
    """Where a group has no state, the reason as text."""

    @classmethod
    def of(cls, detector: Detector[Any], grouped: Grouped) -> FittedModels:
        def fit(part: slice) -> Any:
            if part.start == part.stop:
                return "there are no values to fit"
            counts = None if grouped.counts is None else grouped.counts[part]
            try:
                return detector.estimate_group(grouped.values[part], grouped.categorical, counts)
            except CannotFitError as reason:
                return str(reason)

        ends = np.cumsum(grouped.sizes).tolist()
        parts = list(map(slice, [0, *ends], ends, strict=False))
        return cls(detector, map_over_groups(fit, parts, len(grouped.values)))

    @classmethod
    def load(cls, detector: Detector[Any], stored: list[dict[str, Any]]) -> FittedModels:
        load = _adapter(detector.state_type).validate_python
        states = [str(s["unfitted"]) if "unfitted" in s else load(s["state"]) for s in stored]
        return cls(detector, states)

    def to_json(self) -> list[dict[str, Any]]:
        dump = _adapter(self.detector.state_type).dump_python
        return [
            {"unfitted": state} if isinstance(state, str) else {"state": as_json(dump(state))}
            for state in self.states
        ]

    def has_fit(self) -> Mask:
        return np.array([not isinstance(state, str) for state in self.states])

    def why_unfitted(self) -> list[str]:
        return [state if isinstance(state, str) else "" for state in self.states]

    def lacks_fit(self, rows: RowsToJudge) -> None:
        return None

    def judge(self, rows: RowsToJudge) -> tuple[Mask, Floats | None]:
        limits, flagged = self._limits(), np.zeros(len(rows.values), bool)
        if (suspects := self._suspects(rows)) is not None:
            scores = self.detector.score(rows.values[suspects], self.states[-1], fitted=rows.fitted)
            flagged[suspects] = scores > limits[-1]
            return flagged, None
        scores = self.scores(rows)
        for part in slices(len(scores), CACHED_VALUES):
            own = -1 if rows.entries is None else rows.entries[part]
            flagged[part] = scores[part] > limits[own]
        return flagged, None if self.detector.quick_to_score else scores

    def _suspects(self, rows: RowsToJudge) -> Ints | None:
        """The rows of a long table that could be outliers, if they are few."""
        count, state = len(rows.values), self.states[-1]
        if count <= _SCREENED_ROWS or rows.entries is not None or isinstance(state, str):
            return None
        suspects = self.detector.suspects_among(rows.values, state)
        return None if suspects is None or len(suspects) > count / 2 else suspects

    def judge_by_all(self, rows: RowsToJudge) -> Mask:
        flagged = np.ones(len(rows.values), bool)
        for state in reversed(self.states):
            if flagged.any() and not isinstance(state, str):
                fitted = rows.fitted and state is self.states[-1]
                scores = self.detector.score(rows.values[flagged], state, fitted=fitted)
                flagged[flagged] = scores > self.detector.limit(state)
        return flagged

    def scores(self, rows: RowsToJudge) -> Floats:
        if rows.entries is None and not isinstance(state := self.states[-1], str):
            return self.detector.score(rows.values, state, fitted=rows.fitted)
        scores = np.full(len(rows.values), np.nan)

        def fill(group: tuple[Any, Ints | slice]) -> None:
            state, members = group
            scores[members] = self.detector.score(rows.values[members], state, fitted=rows.fitted)

        map_over_groups(fill, list(self._by_state(rows)), len(scores))
        return scores

    def _limits(self) -> Floats:
        limit = self.detector.limit
        return np.array([np.inf if isinstance(s, str) else limit(s) for s in self.states])

    def limits(self, rows: RowsToJudge) -> Floats:
        return self._limits()[slice(-1, None) if rows.entries is None else rows.entries]

    def fences(self, rows: RowsToJudge) -> None:
        return None

    def last_fences(self) -> None:
        return None

    def expected(self, rows: RowsToJudge) -> Expectation | None:
        if not self.detector.blames_one_cell:
            return None
        count = len(rows.values)
        columns, values = np.zeros(count, np.int64), np.full(count, np.nan)
        because = np.full(rows.values.shape, -1)
        is_consistent = np.zeros(count, bool)
        for state, members in self._by_state(rows):
            found = self.detector.blame(rows.values[members], state)
            columns[members], values[members] = found.columns, found.values
            if found.because is not None:
                because[members, : found.because.shape[1]] = found.because
            if found.is_consistent is not None:
                is_consistent[members] = found.is_consistent
        return Expectation(columns, values, because, is_consistent)

    def explain(self, rows: RowsToJudge, scores: Floats) -> list[str]:
        predicates = np.full(len(scores), "", dtype=object)
        for state, members in self._by_state(rows):
            distinct, inverse = np.unique(scores[members], return_inverse=True)
            texts = [self.detector.explain(score, state) for score in distinct.tolist()]
            predicates[members] = np.array(texts, dtype=object)[inverse]
        return list(predicates)

    def contributions(self, rows: RowsToJudge) -> Floats:
        found = np.zeros(rows.values.shape)
        for state, members in self._by_state(rows):
            found[members] = self.detector.contributions(rows.values[members], state)
        return found

    def evidence(self, rows: RowsToJudge) -> Floats | None:
        if not self.detector.blames_one_cell:
            return None
        parts = [self.detector.evidence(rows.values[m], s) for s, m in self._by_state(rows)]
        known = [part for part in parts if part is not None]
        return np.sum(known, axis=0) if known else None

    def holds_rows(self) -> bool:
        return any(self.detector.holds_rows(s) for s in self.states if not isinstance(s, str))

    def joined(self, later: Sequence[FittedModels]) -> FittedModels:
        return FittedModels(self.detector, [s for part in [self, *later] for s in part.states])

    def _by_state(self, rows: RowsToJudge) -> Iterator[tuple[Any, Ints | slice]]:
        """Each state that judges some of the rows, and which."""
        if not len(rows.values):
            return
        if rows.entries is None:
            if not isinstance(self.states[-1], str):
                yield self.states[-1], slice(None)
            return
        entries = rows.entries % len(self.states) if rows.entries.min() < 0 else rows.entries
        for members in positions_by_code(entries, len(self.states)):
            if not isinstance(state := self.states[entries[members[0]]], str):
                yield state, members


def as_json(value: Any) -> Any:
    """JSON has no infinity, so it is stored as the text that `float` reads back."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
