"""The run of each partition of a judged table: kept if there is only one, or else made again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.backend import Backend, Columns, Output, Partition
from outlier_checks.engine.checked import Checked
from outlier_checks.engine.edits import Edits
from outlier_checks.engine.partitions import Checker, in_buckets, joined, sampled
from outlier_checks.engine.run import Job, Run
from outlier_checks.engine.summary import Summary
from outlier_checks.errors import RunFailedError
from outlier_checks.judging.findings import stack_findings
from outlier_checks.judging.source import ColumnSource
from outlier_checks.spec.rule import Rule

SAMPLE_CELLS = 1_000_000


@dataclass(frozen=True)
class Runs:
    backend: Backend[Any]
    job: Job
    checker: Checker
    columns: Columns = ()
    only: Run | None = None
    drops: dict[tuple[int, int], Edits] | None = None
    """By its start and size, each partition's edits, where all that they do is to drop rows."""
    dropped_counts: dict[tuple[int, int], int] = field(default_factory=dict)
    """By its start and size, how many rows of each partition the gate saw dropped."""

    def pin_accepted(self) -> Runs:
        """Decide once for all partitions which finding each ambiguous accepted line accepts."""
        review = self.job.plan.accepted
        if review is None or self.only is not None or not review.needs_pinning:
            return self
        candidates = stack_findings(self.map(Run.get_accepted_cells))
        plan = replace(self.job.plan, accepted=review.pin(candidates))
        return replace(self, job=replace(self.job, plan=plan))

    def summarised(self) -> tuple[Runs, Summary]:
        outline = self.backend.outline
        work = partial(_summarised, sum(outline.sizes), self.only is not None, outline.on_cluster)
        total, drops = None, {}
        # A backend may edit an empty partition after the last row, to learn the output's types.
        dropped_counts = {(sum(outline.sizes), 0): 0}
        for summary, place, edits in self.map(work):
            total = summary if total is None else total + summary
            drops[place], dropped_counts[place] = edits, summary.counts.dropped
        assert total is not None
        plain = {place: edits for place, edits in drops.items() if edits is not None}
        runs = replace(self, dropped_counts=dropped_counts)
        return replace(runs, drops=plain if len(plain) == len(drops) else None), total

    def clean(self) -> Any:
        if (drops := self.drops) is None:
            return self.apply(partial(_with_conserved_rows, self.dropped_counts, Run.clean))
        # Nothing need be read or judged again.
        return self.backend.apply(lambda part: drops[part.start, len(part.frame)], ())

    def quarantine(self) -> Any:
        return self.apply(partial(_with_conserved_rows, self.dropped_counts, Run.quarantine))

    def on_rows(self, frame: pd.DataFrame, positions: Ints, rules: list[Rule]) -> Run:
        """Some of the table's rows, judged by the fits of the whole."""
        checked = Checked(frame, frame, positions)
        return Run(replace(self.job, rules=rules), checked, ColumnSource(frame, positions))

    def map(self, work: Callable[[Run], Output]) -> Iterable[Output]:
        if self.only is not None:
            return [work(self.only)]
        return self.backend.map(partial(_on_run, self.job, self.checker, work), self.columns)

    def gather(
        self, select: Callable[[Run], pd.DataFrame], cell_count: int
    ) -> Iterable[pd.DataFrame]:
        """Return the rows that `select` gives, in buckets that keep equal rows together."""
        if self.only is not None:
            return [select(self.only)]
        select_from_partition = partial(_on_run, self.job, self.checker, select)
        return in_buckets(self.backend, select_from_partition, self.columns, cell_count)

    def apply(self, edit: Callable[[Run], Edits]) -> Any:
        if (only := self.only) is not None:
            return self.backend.apply(lambda partition: edit(only), ())
        return self.backend.apply(partial(_on_run, self.job, self.checker, edit), self.columns)

    def sample(self, including: Ints) -> Run:
        """A run on a seeded sample of rows and on those `including`, by the table's own fits."""
        if self.only is not None:
            return self.only
        reads = (name for rule in self.job.rules for name in rule.reads)
        names = list(dict.fromkeys([*reads, *self.job.key]))
        share = SAMPLE_CELLS / max(1, sum(self.backend.outline.sizes) * len(names))
        select = partial(_sampled, self.checker, names, share, including)
        frame = joined(list(self.backend.map(select, self.checker.reads(names, always=False))))
        return self.on_rows(frame, frame.index.to_numpy(np.int64), self.job.rules)


def _summarised(
    table_rows: int, is_whole: bool, on_cluster: bool, run: Run
) -> tuple[Summary, tuple[int, int], Edits | None]:
    summary = Summary.of(run, table_rows, is_whole=is_whole)
    edits = None if is_whole or on_cluster else run.clean().only_dropping()
    return summary, (run.start, len(run.checked.given)), edits


def _with_conserved_rows(
    dropped_counts: dict[tuple[int, int], int], edit: Callable[[Run], Edits], run: Run
) -> Edits:
    """Return `edit(run)`, if the cleaned table and the quarantine still add up to the input."""
    edits, input_count = edit(run), len(run.checked.given)
    dropped_count = edits.row_count if edits.excerpt else input_count - edits.row_count
    if dropped_count != dropped_counts.get((run.start, input_count)):
        raise RunFailedError(
            f"the partition that starts at row {run.start:,} gave other rows when it was read "
            "again, so the outputs would not add up to the input; persist the table, and make "
            "sure that its checks and parsers are deterministic"
        )
    return edits


def _on_run(
    job: Job, checker: Checker, work: Callable[[Run], Output], partition: Partition
) -> Output:
    checked = checker.check(partition)
    return work(Run(job, checked, checker.source_of(checked, partition.start), partition.start))


def _sampled(
    checker: Checker, names: list[Any], share: float, including: Ints, partition: Partition
) -> pd.DataFrame:
    source = checker.source(partition)
    assert source.positions is not None
    rows = np.flatnonzero(sampled(source.positions, share) | np.isin(source.positions, including))
    present = [n for n in names if n in source.frame.columns or n in source.frame.index.names]
    return source.side_by_side([source.real(name) for name in present]).take(rows)
