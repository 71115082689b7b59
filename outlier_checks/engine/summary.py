"""What the pipeline learns of some partitions. Its size does not grow with their rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.engine.counts import Counts
from outlier_checks.engine.output_validation import validate_partition
from outlier_checks.engine.partitions import joined
from outlier_checks.engine.run import Run
from outlier_checks.errors import Problem
from outlier_checks.history.metrics import Metrics, measure
from outlier_checks.judging.verdict import Verdict

MAX_FINDINGS = 1000


@dataclass(frozen=True)
class WorstRows:
    """A rule's worst rows, in the table's order. They are explained only if anyone asks."""

    frame: pd.DataFrame
    """The columns that the rule reads, and the key."""
    positions: Ints
    scores: Floats

    @classmethod
    def of(cls, verdict: Verdict, run: Run) -> WorstRows:
        frame, rows = run.checked.frame, np.sort(verdict.worst(MAX_FINDINGS))
        scores = verdict.scores(rows)
        if not len(rows) and len(frame):
            # Any row can show the fences.
            rows, scores = np.zeros(1, np.int64), np.array([-np.inf])
        read = np.flatnonzero(frame.columns.isin([*verdict.rule.reads, *run.job.key]))
        positions = run.start + run.checked.in_given(rows)
        return cls(frame.take(read, axis="columns").take(rows), positions, scores)

    def __add__(self, later: WorstRows) -> WorstRows:
        scores = np.concatenate([self.scores, later.scores])
        kept = np.sort(np.argsort(-scores, kind="stable")[:MAX_FINDINGS])
        positions = np.concatenate([self.positions, later.positions])
        return WorstRows(
            joined([self.frame, later.frame]).take(kept), positions[kept], scores[kept]
        )


@dataclass(frozen=True)
class Summary:
    counts: Counts
    problems: list[Problem]
    output_problems: list[Problem]
    """Checks that the changed cells fail."""
    matched: set[int]
    metrics: Metrics | None
    worst: dict[str, WorstRows]
    """By rule; empty for a table of one partition, whose run is kept whole."""

    @classmethod
    def of(cls, run: Run, table_rows: int, *, is_whole: bool) -> Summary:
        plan, counts = run.job.plan, Counts.of(run, table_rows)
        metrics = None
        if plan.batch is not None:
            metrics = measure(run.checked.frame, run.job.key, plan.batch)
        output_problems = validate_partition(run)
        if is_whole:
            return cls(counts, run.problems, output_problems, run.matched, metrics, {})
        problems = [_placed(problem, run.start) for problem in run.problems]
        worst = {name: WorstRows.of(verdict, run) for name, verdict in run.verdicts.items()}
        return cls(counts, problems, output_problems, run.matched, metrics, worst)

    def __add__(self, later: Summary) -> Summary:
        return Summary(
            self.counts + later.counts,
            merged([*self.problems, *later.problems]),
            merged([*self.output_problems, *later.output_problems]),
            self.matched | later.matched,
            None if self.metrics is None or later.metrics is None else self.metrics + later.metrics,
            {
                rule: rows + later.worst[rule]
                for rule, rows in self.worst.items()
                if rule in later.worst
            },
        )


def merged(problems: list[Problem]) -> list[Problem]:
    """One of each kind."""
    kinds: dict[tuple[str, str | None], Problem] = {}
    for problem in problems:
        kind = problem.check, problem.column
        kinds[kind] = kinds[kind].joined(problem) if kind in kinds else problem
    return list(kinds.values())


def _placed(problem: Problem, start: int) -> Problem:
    """A message that quotes a row has counted from the start of its partition."""
    where = f" (in the partition that starts at row {start:,})" * (start and not problem.wording)
    rows = tuple(start + row for row in problem.rows)
    return replace(problem, message=problem.message + where, rows=rows)
