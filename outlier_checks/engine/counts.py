"""A run in counts. The counts of a table's parts add up to the table's."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from outlier_checks.detectors.core.options import rows_in
from outlier_checks.engine.run import Run
from outlier_checks.judging.tally import Tally
from outlier_checks.spec.rule import Rule

_NAMED_ROWS = 5


def allowance(tolerance: int | float | None, rows: int) -> int | None:
    return None if tolerance is None else math.floor(rows_in(tolerance, rows))


@dataclass(frozen=True)
class Counts:
    rows: int
    flagged: int
    """Rows flagged by any rule."""
    flagged_by_errors: int
    """Rows flagged by any rule of severity error."""
    rejected: int
    """Rows dropped before any rule saw them, as by `drop_invalid_rows`."""
    dropped: int
    """Those, and the rows dropped by rules."""
    changed: int
    """Cells clipped, replaced or nullified."""
    touched: dict[int, int]
    """Rows dropped or changed by the rules whose own tolerance allows at most so many rows."""
    tallies: dict[str, Tally]
    first_rejected: list[tuple[int, str]]
    """The positions of the first few `rejected` rows, each with a reason."""

    @classmethod
    def of(cls, run: Run, table_rows: int) -> Counts:
        def count(chosen: Any) -> int:
            return int(np.count_nonzero(run.flagged_by(chosen)))

        def allows(rule: Rule) -> int:
            return allowance(rule.tolerance, table_rows) or 0

        rows, dropped = len(run.checked.given), run.actions.dropped
        return cls(
            rows=rows,
            flagged=count(lambda rule: True),
            flagged_by_errors=count(lambda rule: rule.severity == "error"),
            rejected=rows - len(dropped),
            dropped=rows - len(dropped) + int(np.count_nonzero(dropped)),
            changed=sum(len(repair.rows) for repair in run.actions.repairs.values()),
            touched={
                most: count(lambda rule, most=most: rule.changes_data and allows(rule) <= most)
                for most in {allows(rule) for rule in run.job.rules if rule.changes_data}
            },
            tallies={name: verdict.tally for name, verdict in run.verdicts.items()},
            first_rejected=_first_rejected(run),
        )

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.rows + other.rows,
            self.flagged + other.flagged,
            self.flagged_by_errors + other.flagged_by_errors,
            self.rejected + other.rejected,
            self.dropped + other.dropped,
            self.changed + other.changed,
            {most: rows + other.touched[most] for most, rows in self.touched.items()},
            {
                name: t + other.tallies[name]
                for name, t in self.tallies.items()
                if name in other.tallies
            },
            (self.first_rejected + other.first_rejected)[:_NAMED_ROWS],
        )


def _first_rejected(run: Run) -> list[tuple[int, str]]:
    reasons: dict[int, str] = {}
    for rows, _, reason in run.checked.rejections:
        for at in np.argsort(rows, kind="stable")[:_NAMED_ROWS]:
            text = reason if isinstance(reason, str) else reason[at]
            reasons.setdefault(run.start + int(rows[at]), text)
    return sorted(reasons.items())[:_NAMED_ROWS]
