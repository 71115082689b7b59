"""Categories that almost no row has."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.options import AmountOrAuto, rows_in
from outlier_checks.detectors.core.regions import KeptLabels
from outlier_checks.errors import CannotFitError
from outlier_checks.threads import slices

_UNSEEN = 0.5
_LONG_TAIL_SHARE = 0.01
_MOST_RARE_SHARE = 0.25
_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Categories:
    codes: Floats
    counts: Ints
    min_count: float


class Rare(Detector[Categories]):
    """Rare categories, and those a baseline never saw, in a column of any type.

    Catches typos and stray codes. With min_frequency auto, a category is rare when it is twenty
    times rarer than a typical row's category and has one row or under 0.5% of them. Where the
    counts thin out gradually, as those of cities do, only the rarest 1% of the rows are flagged;
    where the rare categories stand apart, up to a quarter are. A column in which over a quarter
    of the values occur only once, as ids and free text do, is unjudged.

    A baseline stores up to 100,000 categories. With min_frequency 1, only those that it never saw
    are flagged.

    >>> Rare().flag(["card", "cash"] * 50 + ["csah"]).nonzero()[0].tolist()
    [100]
    """

    method = "rare"
    state_type = Categories
    stores_values = True
    reads_labels = True
    has_region = True
    quick_to_score = True
    remedies = ("a lower min_frequency",)

    min_frequency: AmountOrAuto = Field(
        default="auto",
        description="The fewest rows a category may have: a share (0.5%) or a count (5).",
    )

    def estimate(self, rows: Floats) -> Categories:
        return self._from_counts(*np.unique(rows[:, 0], return_counts=True))

    def estimate_group(
        self, rows: Floats, categorical: tuple[bool, ...], counts: Ints | None
    ) -> Categories:
        if counts is None:
            return self.estimate(rows)
        codes, slots = np.unique(rows[:, 0], return_inverse=True)
        totals = np.bincount(slots, counts).astype(np.int64)
        return self._from_counts(codes[totals > 0], totals[totals > 0])

    def _from_counts(self, codes: Floats, counts: Ints) -> Categories:
        if self.min_frequency == "auto":
            return Categories(codes, counts, max(1.0, _automatic_minimum(counts)))
        return Categories(codes, counts, max(1.0, rows_in(self.min_frequency, int(counts.sum()))))

    def measure(self, rows: Floats, state: Categories) -> Floats:
        scores, slots = np.empty(len(rows)), _slot_finder(state.codes, len(rows))
        for part in slices(len(rows), _ROWS_AT_ONCE):
            nearest = slots(codes := rows[part, 0])
            counts = np.where(state.codes[nearest] == codes, state.counts[nearest], _UNSEEN)
            scores[part] = state.min_count / counts
        return scores

    def limit(self, state: Categories) -> float:
        return 1.0

    def region(self, state: Categories) -> KeptLabels:
        return KeptLabels(state.codes[state.counts >= state.min_count])

    def explain(self, score: float, state: Categories) -> str:
        count = state.min_count / score
        if count < (1 + _UNSEEN) / 2:
            return "never occurs in the reference"
        times = "once" if round(count) == 1 else f"{round(count):,} times"
        return f"occurs {times}, under the minimum of {np.ceil(state.min_count):,.0f}"

    def _as_rows(self, values: ArrayLike) -> Floats:
        labels = np.asarray(values)
        if labels.dtype.kind not in "biuf":
            labels = np.reshape([_code(label) for label in labels.flat], labels.shape)
        return super()._as_rows(labels)


def _slot_finder(known: Floats, rows: int) -> Callable[[Floats], Ints]:
    """A function from codes to their places among the `known`, if they have any."""
    if known[0] < 0 or known[-1] > rows or (known % 1).any():
        return known[:-1].searchsorted
    # For small whole numbers, a table is ten times as fast as a search.
    table = np.zeros(int(known[-1]) + 1, np.int64)
    table[known.astype(np.int64)] = np.arange(len(known))
    return lambda codes: table[codes.clip(0, known[-1]).astype(np.int64)]


def _code(label: object) -> float:
    """A number that stands for a label in any array and any process."""
    if label is None or (isinstance(label, float) and np.isnan(label)):
        return np.nan
    return int.from_bytes(hashlib.blake2b(str(label).encode(), digest_size=6).digest())


def _automatic_minimum(counts: Ints) -> float:
    ascending = np.sort(counts)
    held = np.cumsum(ascending)
    rows, singles = int(held[-1]), int(ascending.searchsorted(2))
    if singles > max(_MOST_RARE_SHARE * rows, 1):
        raise CannotFitError(
            f"{singles:,} of {rows:,} values occur only once, as ids do, so none is rare; "
            "for a list of the allowed values, set min_frequency: 1"
        )
    typical = ascending[held.searchsorted(rows / 2)]
    minimum = min(typical / 20, max(0.005 * rows, 2))
    in_budget = int(held.searchsorted(max(_LONG_TAIL_SHARE * rows, 1), "right"))
    kept_from = ascending[min(in_budget, len(counts) - 1)]
    # In a long tail, categories up to five times as common as a rare one hold as many rows as all
    # the rarer ones do. Far fewer mark a gap, and what lies below it is no part of such a tail.
    rare = np.unique(ascending[ascending < minimum])
    below, nearby = held[ascending.searchsorted([rare, 5 * rare], "right") - 1]
    apart = rare[(nearby - below < below / 4) & (below <= _MOST_RARE_SHARE * rows)]
    return float(min(minimum, max(kept_from, apart.max(initial=0) + 1)))
