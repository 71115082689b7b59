"""history build: measure past data a partition at a time, then judge its batches in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outlier_checks.backends.choice import backend_for
from outlier_checks.cli.session import Session, started
from outlier_checks.engine.backend import Partition
from outlier_checks.engine.checked import Checked
from outlier_checks.engine.partitions import Checker
from outlier_checks.engine.plan import Plan
from outlier_checks.errors import DataError, count_of, did_you_mean
from outlier_checks.history.history import History
from outlier_checks.history.metrics import Metrics, measure
from outlier_checks.history.periods import as_moments, batches_of, likely_period
from outlier_checks.history.verdict import judge_batch
from outlier_checks.schema import compiler
from outlier_checks.spec.batch import BatchOptions
from outlier_checks.storage import exists


def replay(
    data: Sequence[str], output: str, by: str, every: str | None, accept: bool, **given: Any
) -> tuple[pd.DataFrame, list[str]]:
    """Writes the history. Gives the replayed rows of its `batches`, and notes."""
    with started(data, [output], **given) as session:
        history = History.load(output) if exists(output) else History()
        options = session.schema.batch or BatchOptions.model_validate({})
        plan = replace(compiler.plan_of(session.schema), batch=options)
        measured, invalid, notes = _measure_batches(session, plan, options, data, by, every)

        # Later batches may lack the column that only dates the past ones.
        if by not in [*(need.name for need in compiler.needs_of(plan).columns), *options.missing]:
            options = options.model_copy(update={"ignore": [*options.ignore, by]})
        names = []
        for number, start in enumerate(sorted(measured)):
            session.step("judging batches", number / len(measured))
            verdict = judge_batch(
                measured[start], options, history, start, key=plan.key, run_failed=start in invalid
            )
            assert verdict.history is not None
            history = verdict.history.accept(start) if accept else verdict.history
            names.append(verdict.name)
    history.save(output)
    return history.batches[history.batches.batch.isin(names)], notes


def _measure_batches(
    session: Session,
    plan: Plan,
    options: BatchOptions,
    data: Sequence[str],
    by: str,
    every: str | None,
) -> tuple[dict[pd.Timestamp, Metrics], set[pd.Timestamp], list[str]]:
    """Return each batch's metrics by its start, the starts of the invalid batches, and notes.

    A batch may span several partitions.
    """
    measured: dict[pd.Timestamp, Metrics] = {}
    invalid: set[pd.Timestamp] = set()
    notes: list[str] = []
    undated = 0
    for checker, checked, moments in _partitions(session, plan, data, by, notes):
        undated += int(pd.isna(moments).sum())
        if moments.notna().any():
            every = every or likely_period(moments)
            for start, rows in batches_of(checked.frame, moments, every):
                metrics = measure(rows, plan.key, options)
                measured[start] = measured[start] + metrics if start in measured else metrics
            if checked.problems:
                invalid.update(_find_invalid_batches(checker, checked, moments, every, by))
    if not measured:
        raise DataError(f'no row has a date in "{by}", so there is no batch to replay')
    if undated:
        notes.append(f'{count_of(undated, "row")} with no date in "{by}" went into no batch.')
    return measured, invalid, notes


def _partitions(
    session: Session, plan: Plan, data: Sequence[str], by: str, notes: list[str]
) -> Iterator[tuple[Checker, Checked, pd.DatetimeIndex]]:
    """Yield each partition after Pandera's checks, with the timestamp of each row of its frame."""
    for source in data:
        backend = backend_for(session.table([source]), lambda: compiler.needs_of(plan))
        outline = backend.outline
        if by not in outline.names:
            raise DataError(f'{source}: no column "{by}"{did_you_mean(by, outline.names)}')
        notes += [f"{source}: {note}" for note in [*outline.problems, *outline.notes]]
        checker = Checker(plan.structure.split(outline.names)[0], outline.names)
        for checked in backend.map(checker.check, None):
            frame = checked.frame
            if by in frame:
                moments = as_moments(frame[by])
            else:  # The schema filters it out.
                moments = as_moments(checked.given[by])[checked.in_given(np.arange(len(frame)))]
            yield checker, checked, moments


def _find_invalid_batches(
    checker: Checker, checked: Checked, moments: pd.DatetimeIndex, every: str, by: str
) -> Iterator[pd.Timestamp]:
    """Yield the start of each batch in the partition that fails Pandera's checks on its own."""
    given = checked.given.take(checked.in_given(np.arange(len(checked.frame))))
    for start, rows in batches_of(given, moments, every):
        problems = checker.check(Partition(rows)).problems
        # A strict schema need not list the column that only dates the past batches.
        if any(problem.column != by for problem in problems):
            yield start
