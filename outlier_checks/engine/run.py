"""Every rule's verdict on one partition, and the edits and tables that follow from them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.engine.actions import plan_actions
from outlier_checks.engine.checked import Checked
from outlier_checks.engine.edits import Edits, with_columns
from outlier_checks.engine.fitting import Fits
from outlier_checks.engine.plan import Plan
from outlier_checks.errors import BaselineError, DataError, OutlierChecksError, Problem
from outlier_checks.judging.findings import (
    Findings,
    as_table,
    cells,
    findings,
    objects,
    stack_findings,
)
from outlier_checks.judging.reasons import reasons
from outlier_checks.judging.source import ColumnSource
from outlier_checks.judging.verdict import Verdict, judge, union
from outlier_checks.spec.rule import Rule
from outlier_checks.threads import map_in_threads

_THREADED_ROWS = 30_000
MASK = "outlier"


@dataclass(frozen=True)
class Job:
    """What every partition of one table is judged by."""

    plan: Plan
    names: Sequence[Hashable]
    rules: list[Rule]
    key: tuple[Hashable, ...]
    """The plan's, unless the table lacks it."""
    fits: Fits
    """Made on this table. A rule with none here or in the baseline is fitted on its partition."""

    def judge(self, rule: Rule, source: ColumnSource) -> Verdict:
        if isinstance(fit := self.fits.get(rule.title), OutlierChecksError):
            raise type(fit)(*fit.args)
        if fit is None and self.plan.baseline is not None:
            return judge(rule, source, self.plan.baseline.fit_for(rule))
        return judge(rule, source, fit, fitted=True)


class Run:
    """Verdicts count rows within the checked frame; findings count them in the whole table."""

    def __init__(
        self,
        job: Job,
        checked: Checked,
        source: ColumnSource,
        start: int = 0,
        progress: Callable[[str], None] = lambda rule: None,
    ) -> None:
        self.job, self.checked, self.start = job, checked, start
        self.matched: set[int] = set()
        """The entries of the review that accepted a finding."""
        self._reasons: dict[str, NDArray[Any]] = {}
        """Those already written, which the quarantine needs too."""
        self._threaded = len(checked.frame) > _THREADED_ROWS

        def attempt(rule: Rule) -> Verdict | Problem:
            progress(rule.title)
            try:
                return self._reviewed(job.judge(rule, source))
            except (DataError, BaselineError) as error:
                message = str(error)
                if rule.text_column_advice and _has_text_column(rule, checked.frame):
                    message += f" ({rule.text_column_advice})"
                return Problem(message, rule.title, ", ".join(map(str, rule.columns)))

        # A joint rule spreads its own work over the cores, and holds more memory.
        light = [rule for rule in job.rules if len(rule.columns) == 1]
        threaded = map_in_threads(attempt, light, worthwhile=self._threaded)
        done = dict(zip((rule.title for rule in light), threaded, strict=True))
        attempts = [done.get(rule.title) or attempt(rule) for rule in job.rules]
        self.verdicts = {a.rule.title: a for a in attempts if isinstance(a, Verdict)}
        taken = {*job.names, *checked.frame.columns} - set(self._removed())
        self.actions = plan_actions([*self.verdicts.values()], checked.frame, taken)
        dropping = tuple(name for name, v in self.verdicts.items() if v.rule.action == "drop")
        self._unions = {dropping: self.actions.dropped}
        absent = {problem.column for problem in checked.problems if problem.check == "required"}
        own = [a for a in attempts if isinstance(a, Problem) and a.column not in absent]
        self.problems = [*checked.problems, *dict.fromkeys([*own, *self.actions.problems])]

    def _reviewed(self, verdict: Verdict) -> Verdict:
        if (review := self.job.plan.accepted) is not None and verdict.tally.flagged:
            rows = np.flatnonzero(verdict.flagged)
            positions = self.start + self.checked.in_given(rows)
            found = as_table(cells(verdict, rows, positions, self.job.key))
            entries = review.match(verdict.rule.title, found)
            verdict.accept(rows[entries >= 0])
            self.matched.update(entries.tolist())
        return verdict

    def flagged_by(self, counts: Callable[[Rule], bool]) -> Mask:
        chosen = tuple(name for name, verdict in self.verdicts.items() if counts(verdict.rule))
        if chosen not in self._unions:
            verdicts = map(self.verdicts.__getitem__, chosen)
            self._unions[chosen] = union(verdicts, len(self.checked.frame))
        return self._unions[chosen]

    def _describe(self, build: Callable[..., Findings], rule: str, rows: Ints) -> Findings:
        positions = self.start + self.checked.in_given(rows)
        return build(self.verdicts[rule], rows, positions, self.job.key)

    def findings(self, rule: str) -> pd.DataFrame:
        found = self._describe(findings, rule, np.flatnonzero(self.verdicts[rule].flagged))
        if self.verdicts[rule].rule.action == "drop":
            self._reasons[rule] = found["reason"]
        return as_table(found)

    def cells(self, rule: str) -> pd.DataFrame:
        return as_table(self._describe(cells, rule, np.flatnonzero(self.verdicts[rule].flagged)))

    def worst(self, rule: str, limit: int) -> Findings:
        return self._describe(findings, rule, self.verdicts[rule].worst(limit))

    def accepted(self, rule: str, limit: int | None = None) -> pd.DataFrame:
        return as_table(self._describe(findings, rule, self.verdicts[rule].accepted[:limit]))

    def get_accepted_cells(self) -> pd.DataFrame:
        found = (self._describe(cells, name, v.accepted) for name, v in self.verdicts.items())
        return stack_findings(map(as_table, found))

    def outcomes(self, rule: str) -> pd.DataFrame:
        """The rule's findings, accepted ones too, with what happened to each row and cell."""
        verdict, actions = self.verdicts[rule], self.actions
        rows = np.union1d(np.flatnonzero(verdict.flagged), verdict.accepted)
        found = self._describe(findings, rule, rows)
        became, changed = np.full(len(rows), None, object), np.zeros(len(rows), bool)
        for name, repair in actions.repairs.items():
            if name in verdict.rule.columns:
                own = np.isin(rows, repair.rows)
                if verdict.rule.detector.blames_one_cell:
                    own &= found["column"] == name
                became[own] = objects(repair.column.array.take(rows[own]), int(own.sum()))
                changed |= own
        facts = {"dropped": actions.dropped[rows], "changed": changed, "became": became}
        return as_table(found | facts | {"accepted": np.isin(rows, verdict.accepted)})

    def clean(self) -> Edits:
        checked, actions = self.checked, self.actions
        given, frame = checked.given, checked.frame.copy(deep=False)
        kept = [name for name in frame.columns if name in given.columns]
        changed = {name: repair.rows for name, repair in actions.repairs.items()}
        for name in checked.defaulted:
            filled = given[name].isna().to_numpy()[checked.in_given(np.arange(len(frame)))]
            rows = np.flatnonzero(filled & ~actions.dropped)
            changed[name] = np.union1d(changed[name], rows) if name in changed else rows
        before, after = dict(given.dtypes.items()), dict(frame.dtypes.items())
        converted = [n for n in kept if n in checked.parsed or before[n] != after[n]]
        for name, repair in actions.repairs.items():
            frame[name] = repair.column
        frame = with_columns(frame, actions.flags)
        known = set(self.job.names)
        return Edits(
            frame,
            checked.positions,
            actions.dropped if actions.dropped.any() else None,
            {name: rows for name, rows in changed.items() if name in known},
            [name for name in converted if name in known],
            [name for name in frame.columns if name not in known],
            self._removed(),
        )

    def _removed(self) -> list[Hashable]:
        read = self.job.names if self.checked.rebuilt else self.checked.given.columns
        left = set(self.checked.frame.columns)
        return [name for name in read if name not in left]

    def quarantine(self) -> Edits:
        checked = self.checked
        causes = [(r.rows, r.check, r.reason) for r in checked.rejections]
        for name, verdict in sorted(self.verdicts.items()):
            if verdict.rule.action == "drop" and verdict.tally.flagged:
                flagged, known = np.flatnonzero(verdict.flagged), self._reasons.get(name)
                why = objects(reasons(verdict, flagged), len(flagged)) if known is None else known
                causes.append((checked.in_given(flagged), name, why))
        rows = np.flatnonzero(self._spread(self.actions.dropped, True))
        notes = {
            "outlier_row": self.start + rows,
            "outlier_rules": _by_row([(places, name) for places, name, _ in causes]),
            "outlier_reasons": _by_row([(places, why) for places, _, why in causes]),
        }
        taken = {*self.job.names, *checked.given.columns}
        while taken & notes.keys():
            notes = {f"{name}_": values for name, values in notes.items()}
        frame = with_columns(checked.given.take(rows), notes)
        if checked.rebuilt:
            return Edits(frame, rows, added=list(frame), removed=self.job.names, excerpt=True)
        return Edits(frame, rows, added=list(notes), excerpt=True)

    def mask(self) -> Edits:
        return self._instead({MASK: self._spread(self.flagged_by(lambda rule: True), False)})

    def scores(self) -> Edits:
        def scores(rule: Rule) -> NDArray[Any]:
            if (verdict := self.verdicts.get(rule.title)) is None:
                return np.full(len(self.checked.given), np.nan)
            return self._spread(verdict.scores(), np.nan)

        found = map_in_threads(scores, self.job.rules, worthwhile=self._threaded)
        return self._instead(dict(zip((r.title for r in self.job.rules), found, strict=True)))

    def _instead(self, columns: dict[str, Any]) -> Edits:
        frame = pd.DataFrame(columns, self.checked.given.index, copy=False)
        return Edits(frame, added=list(columns), removed=self.job.names)

    def _spread(self, values: NDArray[Any], fill: object) -> NDArray[Any]:
        if self.checked.positions is None:
            return values
        spread = np.full(len(self.checked.given), fill, values.dtype)
        spread[self.checked.positions] = values
        return spread


def _has_text_column(rule: Rule, frame: pd.DataFrame) -> bool:
    columns = frame.loc[:, frame.columns.isin(rule.columns)]
    kinds = {pd.api.types.infer_dtype(column) for _, column in columns.items()}
    return not kinds.isdisjoint({"string", "categorical"})


def _by_row(causes: list[tuple[Ints, Any]]) -> NDArray[Any]:
    """For each row that has a cause, in ascending order, their texts joined."""
    if not causes:
        return np.empty(0, object)
    order = (rows := np.concatenate([places for places, _ in causes])).argsort(kind="stable")
    texts = [np.full(len(places), text, object) for places, text in causes]
    ordered = np.concatenate(texts)[order].tolist()
    bounds = np.flatnonzero(np.diff(rows[order], prepend=-1, append=-1)).tolist()
    return np.array(["; ".join(ordered[start:end]) for start, end in pairwise(bounds)], object)
