"""What a run found. Every report derives from this; its tables are built on first use."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.backend import Outline
from outlier_checks.engine.counts import Counts
from outlier_checks.engine.coverage import Coverage
from outlier_checks.engine.gate import Breach, Outcome
from outlier_checks.engine.run import MASK, Run
from outlier_checks.engine.runs import Runs
from outlier_checks.engine.summary import MAX_FINDINGS, Summary
from outlier_checks.errors import Problem, RunFailedError, count_of
from outlier_checks.history.history import History
from outlier_checks.history.verdict import BatchVerdict
from outlier_checks.judging.findings import Findings, stack_findings
from outlier_checks.spec.rule import Rule

_SUMMARY = "rule method flagged unjudged passed status share action severity message".split()


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `inspect` gives. It is true if the table passed.

    >>> import pandas as pd, outlier_checks as oc
    >>> schema = oc.load_schema({"outliers": [{"method": "iqr", "columns": ["x"]}]})
    >>> result = schema.inspect(pd.DataFrame({"x": [1, 2, 3, 4, 99]}))
    >>> result.passed, result.outliers.reason[0]
    (False, 'x 99 is above 7, the IQR fence')
    """

    name: str | None
    outcomes: list[Outcome]
    breaches: list[Breach]
    errors: list[Problem]
    """What failed apart from outliers. Any of them fails the run."""
    notes: list[str]
    """What a reader should know of how the verdicts were reached."""
    batch_verdict: BatchVerdict | None
    coverage: Coverage
    totals: Summary
    runs: Runs

    @property
    def rules(self) -> list[Rule]:
        return self.runs.job.rules

    @property
    def counts(self) -> Counts:
        return self.totals.counts

    @property
    def outline(self) -> Outline:
        return self.runs.backend.outline

    @property
    def failures(self) -> list[str]:
        """Why the run failed, a sentence for each cause; empty when it passed."""
        failed = [f"{o.rule.title} {o.message}" for o in self.outcomes if o.status == "failed"]
        batch = self.batch_verdict
        whole = batch.reasons if batch is not None and batch.status == "failed" else []
        return [*self.errors, *whole, *failed, *(breach.message for breach in self.breaches)]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def status(self) -> Literal["passed", "failed", "skipped"]:
        """A run is skipped if nothing failed and nothing was evaluated. `passed` is then true."""
        if self.failures:
            return "failed"
        return "passed" if self.coverage.is_evaluated else "skipped"

    @property
    def uncovered_columns(self) -> list[Hashable]:
        """The table's columns that no rule evaluated and no check covered."""
        return self.coverage.uncovered_columns

    @property
    def batch(self) -> pd.DataFrame | None:
        """A row for each metric of the table as a whole; None unless batches are judged."""
        return None if self.batch_verdict is None else self.batch_verdict.table

    @property
    def history(self) -> History | None:
        """The history that was given, with this batch in it."""
        return None if self.batch_verdict is None else self.batch_verdict.history

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each rule. `passed` is false for one that warned or was skipped, too."""
        rows = [
            (
                *(o.rule.title, o.rule.method, o.tally.flagged, o.tally.unjudged),
                *(o.status == "passed", o.status),
                o.tally.flagged / max(self.counts.rows - o.tally.out_of_scope, 1),
                *(o.rule.action, o.rule.severity, o.message),
                *(o.tally.out_of_scope, o.tally.accepted),
            )
            for o in self.outcomes
        ]
        return pd.DataFrame(rows, columns=[*_SUMMARY, "out_of_scope", "accepted"])

    @cached_property
    def outliers(self) -> pd.DataFrame:
        """A row for each finding, in the table's order. From a cluster, each rule's worst 1,000."""
        return self._findings(self._rules_with("flagged"), Run.findings)

    @cached_property
    def accepted(self) -> pd.DataFrame:
        """Like `outliers`, for the findings that a review has accepted."""
        limit = MAX_FINDINGS if self.outline.on_cluster else None
        work = partial(_each, partial(Run.accepted, limit=limit), self._rules_with("accepted"))
        return _in_order(self.runs.map(work) if self._rules_with("accepted") else [])

    def cells(self, rules: Sequence[str]) -> pd.DataFrame:
        """At least the place and value of these rules' `outliers`."""
        return self._findings([name for name in rules if name in self.counts.tallies], Run.cells)

    def every_finding(self) -> Iterator[pd.DataFrame]:
        """A partition at a time, however many there are, and the accepted ones too.

        Beside the columns of `outliers` they have `accepted`, `dropped`, `changed` and `became`.
        """
        rules = sorted({*self._rules_with("flagged"), *self._rules_with("accepted")})
        for found in self.runs.map(partial(_each, Run.outcomes, rules)) if rules else ():
            if len(found):
                yield _in_order([found])

    def worst(self, rule: str, limit: int) -> Findings:
        """A rule's worst few findings, worst first."""
        if (run := self._run_with(rule)) is None:
            return {str(name): column for name, column in stack_findings([]).items()}
        return run.worst(rule, limit)

    def fences(self, rule: str) -> tuple[Any, Any] | None:
        """The lower and upper fence, None where open, if one pair judges every row."""
        run = self._run_with(rule)
        return None if run is None else run.verdicts[rule].one_pair()

    def _run_with(self, rule: str) -> Run | None:
        """One that holds the rule's worst rows; None if the rule could not run."""
        run = self.runs.only or self._worst_runs.get(rule)
        return run if run is not None and rule in run.verdicts else None

    @cached_property
    def _worst_runs(self) -> dict[str, Run]:
        return {
            rule.title: self.runs.on_rows(worst.frame, worst.positions, [rule])
            for rule in self.rules
            if (worst := self.totals.worst.get(rule.title))
        }

    @cached_property
    def sample(self) -> Run:
        """For pictures: the run on a table in memory, or else on a sample and the worst rows."""
        worst = [rows.positions for rows in self.totals.worst.values()]
        return self.runs.sample(np.concatenate([np.zeros(0, np.int64), *worst]))

    @cached_property
    def clean(self) -> Any:
        """The table after the actions. Raises `RunFailedError` if the run failed."""
        if failures := self.failures:
            raise RunFailedError("the run failed, so there is no cleaned table:", *failures)
        return self.after_actions()

    def after_actions(self) -> Any:
        """The table that `clean` gives, whatever the gate says."""
        return self.runs.clean()

    def kept_rows(self) -> Ints:
        """The position in the input of each row of that table."""
        return np.concatenate(list(self.runs.map(_kept_rows)))

    @cached_property
    def quarantine(self) -> Any:
        """The dropped rows, whole, with their positions, rules and reasons."""
        return self.runs.quarantine()

    @cached_property
    def mask(self) -> Any:
        """True for each row that any rule flagged."""
        return self.runs.backend.column(self.runs.apply(Run.mask), MASK)

    @cached_property
    def scores(self) -> Any:
        """A column for each rule: higher is worse, and NaN is unjudged."""
        return self.runs.apply(Run.scores)

    def _rules_with(self, count: str) -> list[str]:
        return sorted(name for name, t in self.counts.tallies.items() if getattr(t, count))

    def _findings(self, rules: list[str], find: Callable[[Run, str], pd.DataFrame]) -> pd.DataFrame:
        few = all(self.counts.tallies[rule].flagged <= MAX_FINDINGS for rule in rules)
        if self.runs.only is None and (few or self.outline.on_cluster):
            return _in_order(find(run, rule) for rule in rules if (run := self._run_with(rule)))
        return _in_order(self.runs.map(partial(_each, find, rules)))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        flagged = f"{self.counts.flagged:,} of {count_of(self.counts.rows, 'row')} flagged"
        heading = f"{self.status}: {flagged}"
        return "<Result " + "\n  ".join([heading, *self.failures]) + ">"

    def _repr_html_(self) -> str:
        # Notebooks look for this method here, though reports are a layer above.
        return str(import_module("outlier_checks.reports.html").notebook_html(self))


def _kept_rows(run: Run) -> Ints:
    return run.start + run.checked.in_given(np.flatnonzero(~run.actions.dropped))


def _each(find: Callable[[Run, str], pd.DataFrame], rules: list[str], run: Run) -> pd.DataFrame:
    return stack_findings(find(run, rule) for rule in rules if rule in run.verdicts)


def _in_order(tables: Any) -> pd.DataFrame:
    return stack_findings(tables).sort_values("row", kind="stable", ignore_index=True)
