"""Validate changed cells against Pandera's checks, the `cutoff` rules and the `key`.

Checks on single rows run while each partition is evaluated. Checks that span partitions take
another pass, and only if an action changed one of their columns.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.checked import OutputCheck, Violation
from outlier_checks.engine.counts import Counts
from outlier_checks.engine.keys import find_repeated_rows
from outlier_checks.engine.run import Run
from outlier_checks.errors import ROWS_KEPT, Problem, joined_by_and
from outlier_checks.judging.display import cell_texts
from outlier_checks.judging.source import ColumnSource
from outlier_checks.judging.tally import Tally
from outlier_checks.judging.verdict import NO_ROWS, Verdict, judge

if TYPE_CHECKING:
    from outlier_checks.engine.runs import Runs


def validate_partition(run: Run) -> list[Problem]:
    """Return the violations that the actions cause in one partition, but for spanning checks."""
    changed_columns = [name for name, repair in run.actions.repairs.items() if len(repair.rows)]
    if not changed_columns:
        return []
    violations = _find_pandera_violations(run, changed_columns)
    for verdict in run.verdicts.values():
        violations += _find_cutoff_violations(run, verdict)
    return _describe_all(run, violations)


def validate_across_partitions(runs: Runs, counts: Counts) -> list[Problem]:
    """Return the violations that the actions cause in spanning checks, such as `unique`."""
    if not counts.changed:
        return []
    job = runs.job
    changed_columns: list[Hashable] = []
    for rule in job.rules:
        if rule.changes_cells and counts.tallies.get(rule.title, Tally()).flagged:
            changed_columns += rule.columns
    _, spanning = job.plan.structure.split(list(dict.fromkeys([*job.names, *changed_columns])))
    violations = []
    for check in spanning:
        find_violations = check.structure.get_output_check(changed_columns)
        if find_violations is not None:
            columns = list(check.columns or ())
            violations += _run_spanning_check(runs, find_violations, columns, check.by_value)
    if any(name in changed_columns for name in job.key):
        violations += _run_spanning_check(runs, _find_key_violations, job.key, by_value=True)
    if not violations:
        return []
    described = runs.map(partial(_describe_spanning_violations, violations))
    return [problem for problems in described for problem in problems]


def _run_spanning_check(
    runs: Runs, find_violations: OutputCheck, columns: Sequence[Hashable], by_value: bool
) -> list[Violation]:
    """Return violations whose rows are table positions. `by_value` is that of `Spanning`."""
    cell_count = sum(runs.backend.outline.sizes) * len(columns) if by_value else 0
    violations = []
    for bucket in runs.gather(partial(_select_output, columns, by_value), cell_count):
        positions = bucket.index.to_numpy()
        for violation in find_violations(bucket.reset_index(drop=True)):
            violations.append(violation._replace(rows=positions[violation.rows]))
    return violations


def _describe_spanning_violations(violations: list[Violation], run: Run) -> list[Problem]:
    """Describe the changed cells of `run` in `violations`, whose rows are table positions."""
    positions = _get_positions(run, np.arange(len(run.checked.frame)))
    local_violations = []
    for violation in violations:
        rows = np.flatnonzero(np.isin(positions, violation.rows))
        if len(rows) or not len(violation.rows):
            local_violations.append(violation._replace(rows=rows))
    return _describe_all(run, local_violations)


def _find_pandera_violations(run: Run, changed_columns: list[Hashable]) -> list[Violation]:
    frame = run.checked.frame
    local_structure, _ = run.job.plan.structure.split(list(frame.columns))
    find_violations = local_structure.get_output_check(changed_columns)
    if find_violations is None:
        return []
    # All kept rows, because a check may aggregate over them or compare adjacent ones.
    kept_rows = np.flatnonzero(~run.actions.dropped)
    after = find_violations(_apply_repairs(run).take(kept_rows))
    if not after:
        return []
    # What fails without the changes too, as after a drop or outside `head`, is not their effect.
    before = {(v.check, v.columns): v.rows for v in find_violations(frame.take(kept_rows))}
    violations = []
    for violation in after:
        earlier_rows = before.get((violation.check, violation.columns))
        rows = violation.rows
        if earlier_rows is not None:
            changed_rows = _get_changed_rows(run, violation.columns)
            is_new = ~np.isin(rows, earlier_rows) | np.isin(kept_rows[rows], changed_rows)
            rows = rows[is_new]
            if not len(rows):
                continue
        rows = np.intersect1d(kept_rows[rows], _get_changed_rows(run, violation.columns))
        violations.append(violation._replace(rows=rows))
    return violations


def _find_cutoff_violations(run: Run, verdict: Verdict) -> list[Violation]:
    rule = verdict.rule
    only_warns = rule.severity == "warn" and not rule.changes_data
    if rule.detector.bounds is None or only_warns:
        return []
    rows = np.setdiff1d(_get_changed_rows(run, rule.reads), verdict.accepted)
    if not rule.changes_data:
        # The gate has already counted these rows against the rule's tolerance.
        rows = rows[~verdict.flagged[rows]]
    if not len(rows):
        return []
    bounds_only = rule.model_copy(update={"action": "report", "group_by": ()})
    flagged = judge(bounds_only, ColumnSource(_apply_repairs(run).take(rows))).flagged
    if not flagged.any():
        return []
    reason = f'column "{rule.columns[0]}" fails the rule {rule.title}'
    return [Violation(rule.title, rule.reads, reason, rows[flagged])]


def _find_key_violations(keys: pd.DataFrame) -> list[Violation]:
    rows = find_repeated_rows(keys)
    if not len(rows):
        return []
    return [Violation("key", tuple(keys.columns), "the key is repeated", rows)]


def _select_output(columns: Sequence[Hashable], by_value: bool, run: Run) -> pd.DataFrame:
    """Return `columns` after the actions, indexed by table position."""
    positions = _get_positions(run, np.arange(len(run.checked.frame)))
    source = ColumnSource(_apply_repairs(run), positions)
    selected = source.side_by_side([source.real(name) for name in columns])
    selected = selected.take(np.flatnonzero(~run.actions.dropped))
    return selected if by_value else selected.drop_duplicates()


def _apply_repairs(run: Run) -> pd.DataFrame:
    frame = run.checked.frame.copy(deep=False)
    for name, repair in run.actions.repairs.items():
        frame[name] = repair.column
    return frame


def _get_positions(run: Run, rows: Ints) -> Ints:
    return run.start + run.checked.in_given(rows)


def _get_changed_rows(run: Run, columns: Sequence[Hashable]) -> Ints:
    """Return the rows with a changed cell in `columns`, or in any column if that is empty."""
    rows = NO_ROWS
    for name, repair in run.actions.repairs.items():
        if name in columns or not columns:
            rows = np.union1d(rows, repair.rows)
    return rows


def _describe_all(run: Run, violations: list[Violation]) -> list[Problem]:
    problems = []
    for violation in violations:
        rows = _get_changed_rows(run, violation.columns)
        if len(violation.rows):
            rows = np.intersect1d(rows, violation.rows)
        if len(rows):
            problems.append(_describe_violation(run, violation, rows))
    return problems


def _describe_violation(run: Run, violation: Violation, rows: Ints) -> Problem:
    """Name the changed cells in the first of `rows`, with their old and new values."""
    changes = []
    for name, repair in run.actions.repairs.items():
        is_read = name in violation.columns or not violation.columns
        if is_read and rows[0] in repair.rows:
            (old_value,) = cell_texts(run.checked.frame[name].take(rows[:1]))
            (new_value,) = cell_texts(repair.column.take(rows[:1]))
            changes.append(f'"{name}" from {old_value} to {new_value}')
    positions = _get_positions(run, rows[:ROWS_KEPT]).tolist()
    return Problem.in_rows(
        f"after the actions, {violation.reason}",
        len(rows),
        f": row {positions[0]} would change {joined_by_and(changes)}; "
        "use another action, such as drop, or correct the input",
        check=violation.check,
        column=", ".join(map(str, violation.columns)) or None,
        rows=tuple(positions),
    )
