"""What a run evaluated: the columns that a rule or a check covered, and whether any row was."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from outlier_checks.engine.gate import Outcome
from outlier_checks.engine.plan import Plan
from outlier_checks.history.verdict import BatchVerdict


class Coverage(NamedTuple):
    uncovered_columns: list[Hashable]
    is_evaluated: bool
    """Whether a rule evaluated a row. Without rules, whether Pandera or the batch check ran."""


def compute_coverage(
    plan: Plan, names: Sequence[Hashable], outcomes: list[Outcome], batch: BatchVerdict | None
) -> Coverage:
    """`names` are all the table's columns. One that a rule only reads is not covered by it."""
    checked_columns = plan.structure.get_checked_columns(names)
    covered = {*checked_columns, *plan.key}
    for outcome in outcomes:
        covered.update(_get_evaluated_columns(outcome))
    if outcomes:
        is_evaluated = any(outcome.tally.judged for outcome in outcomes)
    else:
        is_batch_evaluated = batch is not None and batch.status != "skipped"
        is_evaluated = bool(checked_columns) or plan.structure.checks_table or is_batch_evaluated
    return Coverage([name for name in dict.fromkeys(names) if name not in covered], is_evaluated)


def _get_evaluated_columns(outcome: Outcome) -> list[Hashable]:
    rule, tally = outcome.rule, outcome.tally
    if not tally.judged:
        return []
    columns: list[Hashable] = []
    for name in rule.columns:
        if name not in tally.empty_columns:
            columns += rule.derived[name].names if name in rule.derived else [name]
    return columns
