"""A verdict in counts: all that the gate needs, and small enough to add up across workers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from outlier_checks.detectors.core.arrays import Floats

MISSING = "the value is missing"


@dataclass(frozen=True)
class Tally:
    rows: int = 0
    """Those in the rule's scope."""
    flagged: int = 0
    unjudged_because: dict[str, int] = field(default_factory=dict)
    unfitted: int = 0
    """Unjudged rows whose group or table has no fit."""
    out_of_scope: int = 0
    accepted: int = 0
    """Outliers that a review has accepted. They are not among the `flagged`."""
    borderline: int = 0
    """Flagged rows whose scores are only just over the limit."""
    without_logarithm: int = 0
    """Rows with a date or a negative value. Counted only when many rows are flagged."""
    evidence: Floats | None = field(default=None, compare=False)
    """What the method needs to tell whether the data has moved since the baseline."""
    unjudged_cells: dict[str, float] = field(default_factory=dict)
    """By reason, for a rule that judges what a row has; less as many as the baseline expects."""
    empty_columns: frozenset[Hashable] = frozenset()
    """For such a rule, the columns that have no value in scope, here or in the reference."""

    @property
    def unjudged(self) -> int:
        return sum(self.unjudged_because.values())

    @property
    def judged(self) -> int:
        return self.rows - self.unjudged

    @property
    def had_values(self) -> bool:
        return self.rows > self.unjudged_because.get(MISSING, 0)

    def __add__(self, other: Tally) -> Tally:
        reasons = Counter(self.unjudged_because) + Counter(other.unjudged_because)
        cells = Counter(self.unjudged_cells)
        cells.update(other.unjudged_cells)  # Unlike +, this keeps what is below zero.
        evidence = [part for part in (self.evidence, other.evidence) if part is not None]
        return Tally(
            self.rows + other.rows,
            self.flagged + other.flagged,
            dict(sorted(reasons.items())),
            self.unfitted + other.unfitted,
            self.out_of_scope + other.out_of_scope,
            self.accepted + other.accepted,
            self.borderline + other.borderline,
            self.without_logarithm + other.without_logarithm,
            sum(evidence[1:], evidence[0]) if evidence else None,
            dict(cells),
            self.empty_columns & other.empty_columns,
        )
