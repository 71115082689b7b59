"""The pipeline: check structure, fit, judge, gate. Its result applies the edits on request."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from outlier_checks.baseline.baseline import Baseline
from outlier_checks.baseline.states import check_size
from outlier_checks.baseline.storage import Entry
from outlier_checks.engine.backend import Backend, Outline, Partition
from outlier_checks.engine.counts import Counts
from outlier_checks.engine.coverage import compute_coverage
from outlier_checks.engine.fitting import Fits, Gatherer, fit_rule
from outlier_checks.engine.gate import breaches, decide, require_evaluation
from outlier_checks.engine.keys import key_columns, key_problems
from outlier_checks.engine.output_validation import validate_across_partitions
from outlier_checks.engine.partitions import Checker, in_buckets, split_checks
from outlier_checks.engine.plan import Plan
from outlier_checks.engine.result import Result
from outlier_checks.engine.run import Job, Run
from outlier_checks.engine.runs import Runs
from outlier_checks.engine.summary import Summary, merged
from outlier_checks.errors import DataError, Problem, SpecError
from outlier_checks.history.history import History
from outlier_checks.history.verdict import judge_batch
from outlier_checks.judging.fit import Fit
from outlier_checks.spec.rule import Rule

Progress = Callable[[str], None]


def inspect(
    plan: Plan,
    backend: Backend[Any],
    progress: Progress,
    history: History | None = None,
    batch: object = None,
) -> Result:
    runs, summary, errors, notes = _judge(plan, backend, progress, for_baseline=False)
    rules, counts, baseline = runs.job.rules, summary.counts, plan.baseline
    outcomes = [
        decide(
            rule,
            counts.tallies.get(rule.title),
            counts.rows,
            plan.tolerance,
            baseline.get_reference_shares(rule) if baseline else None,
        )
        for rule in rules
    ]
    # An invalid input already fails the run, and explains an invalid output or an idle rule.
    if not errors:
        outcomes = require_evaluation(outcomes, counts.rows)
        errors = merged([*summary.output_problems, *validate_across_partitions(runs, counts)])
    violations = list(breaches(rules, counts, plan.tolerance))
    verdict = None
    if plan.batch is not None and summary.metrics is not None:
        run_failed = bool(errors or violations) or any(o.status == "failed" for o in outcomes)
        verdict = judge_batch(
            summary.metrics, plan.batch, history, batch, key=plan.key, run_failed=run_failed
        )
    return Result(
        name=plan.name,
        outcomes=outcomes,
        breaches=violations,
        errors=errors,
        notes=notes + ([] if plan.accepted is None else plan.accepted.unmatched(summary.matched)),
        batch_verdict=verdict,
        coverage=compute_coverage(plan, backend.outline.names, outcomes, verdict),
        totals=summary,
        runs=runs,
    )


def fit(plan: Plan, backend: Backend[Any], progress: Progress) -> Baseline:
    plan = replace(plan, baseline=None, accepted=None, batch=None, key=())
    entries: dict[str, Entry] = {}
    notes: list[str] = []
    for subset in [backend, *backend.outline.column_subsets]:
        subset_entries, subset_notes = _fit_entries(plan, subset, progress)
        notes += subset_notes
        for entry in subset_entries:
            entries.setdefault(entry.rule.title, entry)
    return Baseline(list(entries.values()), notes=list(dict.fromkeys(notes)))


def _fit_entries(
    plan: Plan, backend: Backend[Any], progress: Progress
) -> tuple[list[Entry], list[str]]:
    runs, summary, errors, notes = _judge(plan, backend, progress, for_baseline=True)
    _refuse(errors)
    entries, useless = [], []
    for rule in runs.job.rules:
        tally = summary.counts.tallies[rule.title]
        found = runs.job.fits.get(rule.title)
        stored = found if rule.has_baseline and isinstance(found, Fit) else None
        if stored is not None:
            check_size(stored, rule)
            is_needed = rule.severity == "error" and rule.unjudged != "skip"
            if is_needed and not stored.fitted.has_fit().any():
                why = "; ".join(tally.unjudged_because) or "it has no rows"
                useless.append(
                    f"{rule.title} cannot be fitted: {why}; set unjudged: skip to allow it"
                )
        out_of_scope = None if rule.where is None else tally.out_of_scope
        entries.append(Entry(rule, stored, tally.rows, tally.flagged, tally.unjudged, out_of_scope))
    _refuse(useless)
    return entries, notes


def _refuse(problems: Iterable[str]) -> None:
    if problems := list(problems):
        raise DataError("the reference does not suit the schema:", *problems)


def _judge(
    plan: Plan, backend: Backend[Any], progress: Progress, *, for_baseline: bool
) -> tuple[Runs, Summary, list[Problem], list[str]]:
    outline = backend.outline
    _check_row_order(plan, outline)
    is_whole = len(outline.sizes) == 1 and not outline.on_cluster
    judge = _judge_whole if is_whole else _judge_partitions
    runs, spanning, notes = judge(plan, backend, progress, for_baseline)
    runs, summary = runs.pin_accepted().summarised()
    clashes = [
        Problem(f'"{name}" is derived, but the table has such a column; rename one', "derived")
        for name in dict.fromkeys(name for rule in runs.job.rules for name in rule.derived)
        if name in outline.names
    ]
    # A cell that could not be read is null in the frame, which is not a second fault.
    unread = {problem.column for problem in outline.problems} - {None}
    own = [p for p in summary.problems if not (p.about_type and p.column in unread)]
    text_columns = _find_text_columns(runs.job.rules, summary.counts, unread)
    errors = [*text_columns, *outline.problems, *own, *merged(spanning), *clashes]
    return runs, summary, errors, [*outline.notes, *notes]


def _find_text_columns(rules: list[Rule], counts: Counts, unreadable: Set[object]) -> list[Problem]:
    """A reader turns bad cells into nulls, so an `unreadable` column with no value held text."""
    problems = []
    for rule in rules:
        tally = counts.tallies.get(rule.title)
        if tally is None or rule.text_column_advice is None:
            continue
        for name in rule.columns:
            if name in unreadable and (name in tally.empty_columns or not tally.had_values):
                message = f'column "{name}" holds text, but {rule.text_column_advice}'
                problems.append(Problem(message, rule.title, str(name)))
    return problems


def _check_row_order(plan: Plan, outline: Outline) -> None:
    if outline.has_row_order:
        return
    for rule in plan.rules_for(outline.names):
        if rule.detector.sequence == ():
            raise SpecError(
                f'the rule "{rule.title}" needs order_by, since the rows of a database or Spark '
                "table have no order; set order_by to the columns that order the series"
            )


def _rules(plan: Plan, names: Iterable[Any], for_baseline: bool) -> list[Rule]:
    rules = plan.rules_for(names)
    if not for_baseline:
        return rules
    # No action is applied to a reference, but one that needs a fit must still ask for it.
    reporting = (rule.model_copy(update={"action": "report"}) for rule in rules)
    return [
        r if r.has_baseline != twin.has_baseline else twin
        for r, twin in zip(rules, reporting, strict=True)
    ]


def _reads(plan: Plan, checker: Checker) -> Any:
    columns = [name for rule in plan.rules_for(checker.names) for name in rule.reads]
    return None if plan.batch is not None else checker.reads([*columns, *plan.key], always=True)


def _judge_whole(
    plan: Plan, backend: Backend[Any], progress: Progress, for_baseline: bool
) -> tuple[Runs, list[Problem], list[str]]:
    """A table in memory is checked once, and each rule is fitted on the way to its verdict."""
    checker = Checker(plan.structure, backend.outline.names, list(plan.derived))
    (checked,) = backend.map(checker.check, _reads(plan, checker))
    source = checker.source_of(checked, None)
    unread = [name for name in checker.names if name not in checked.given.columns]
    rules = _rules(plan, [*checked.frame.columns, *unread * (not checked.rebuilt)], for_baseline)
    fits: Fits = {}
    for rule in rules if for_baseline else ():
        if rule.has_baseline:
            progress(rule.title)
            fits[rule.title] = fit_rule(rule, source, pooled=True)
    problems = key_problems(
        key_columns(checker.source_of(checked, 0), plan.key) for _ in plan.key[:1]
    )
    job = Job(plan, checker.names, rules, _usable_key(plan, problems), fits)
    return Runs(backend, job, checker, only=Run(job, checked, source, 0, progress)), problems, []


def _judge_partitions(
    plan: Plan, backend: Backend[Any], progress: Progress, for_baseline: bool
) -> tuple[Runs, list[Problem], list[str]]:
    checker, problems = split_checks(backend, plan)
    rules = _rules(plan, checker.names, for_baseline)
    unfitted = [
        rule
        for rule in rules
        if (rule.detector.learns or rule.has_baseline) and not (plan.baseline and rule.has_baseline)
    ]
    fits, notes = Gatherer(backend, checker, progress).fits(unfitted, pooled=for_baseline)
    repeats = []
    if plan.key:
        cells = sum(backend.outline.sizes) * len(plan.key)
        columns = checker.reads(plan.key, always=False)
        repeats = key_problems(in_buckets(backend, partial(_keys, checker, plan), columns, cells))
    job = Job(plan, checker.names, rules, _usable_key(plan, repeats), fits)
    progress("every partition")
    return Runs(backend, job, checker, _reads(plan, checker)), problems + repeats, notes


def _keys(checker: Checker, plan: Plan, partition: Partition) -> pd.DataFrame:
    return key_columns(checker.source(partition), plan.key)


def _usable_key(plan: Plan, problems: list[Problem]) -> tuple[Any, ...]:
    """A repeated key still helps to find a row; one whose columns are absent cannot."""
    return plan.key if all(problem.row_count for problem in problems) else ()
