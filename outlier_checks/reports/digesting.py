"""From a result to its digest, which holds no table and only values that JSON can hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from outlier_checks.engine.gate import Outcome
from outlier_checks.engine.result import Result
from outlier_checks.history.verdict import BatchVerdict
from outlier_checks.judging.display import as_list
from outlier_checks.judging.findings import Findings
from outlier_checks.reports.digest import BatchDigest, Digest, Error, Finding, RuleDigest, readable
from outlier_checks.spec.rule import Rule

_FIELDS = "row value score lower upper group reason key column expected".split()
_MAX_KEY = 80


def digest_of(result: Result, *, worst: int, cleaned: bool = False) -> Digest:
    """`worst` bounds the findings of each rule."""
    digester, batch = _Digester(result, worst), result.batch_verdict
    return Digest(
        source=result.outline.source or result.name or "table",
        schema=result.name,
        passed=result.passed,
        rows=result.counts.rows,
        flagged=result.counts.flagged,
        dropped=result.counts.dropped,
        changed_cells=result.counts.changed,
        errors=digester.errors(),
        gate=[breach.message for breach in result.breaches],
        notes=[*digester.rejections(), *result.notes],
        rules=list(map(digester.rule, result.outcomes)),
        cleaned=cleaned,
        key=_plain(result.runs.job.key),
        batch=None if batch is None else _batch(batch),
        status=result.status,
        uncovered_columns=[_plain(name) for name in result.uncovered_columns],
    )


@dataclass(frozen=True)
class _Digester:
    result: Result
    worst: int

    def errors(self) -> list[Error]:
        found = []
        for error in self.result.errors:
            lines = [error.line] if error.line else self._lines(error.rows)
            found.append(Error(error.check, error.column, error.message, list(error.rows), lines))
        return found

    def rejections(self) -> list[str]:
        counts = self.result.counts
        lines = self._lines([row for row, _ in counts.first_rejected])
        notes = [
            f"{f'line {lines[at]}' if lines else f'row {row}'} is not kept: {reason}"
            for at, (row, reason) in enumerate(counts.first_rejected)
        ]
        if more := counts.rejected - len(notes):
            notes.append(f"and {more:,} more; a quarantine holds each with its reason")
        return notes

    def rule(self, outcome: Outcome) -> RuleDigest:
        rule, tally, result = outcome.rule, outcome.tally, self.result
        findings, accepted = [], []
        if tally.flagged and not outcome.moved:
            findings = self._findings(rule, result.worst(rule.title, self.worst))
        if tally.accepted:
            own = result.accepted[result.accepted["rule"] == rule.title]
            own = own.sort_values("score", ascending=False, kind="stable").head(self.worst)
            accepted = self._findings(rule, {name: own[name].array for name in _FIELDS})
        lower, upper = result.fences(rule.title) or (None, None)
        return RuleDigest(
            name=rule.title,
            method=rule.method,
            columns=[_plain(name) for name in rule.columns],
            action=rule.action,
            severity=rule.severity,
            status=outcome.status,
            message=outcome.message,
            advice=outcome.advice,
            flagged=tally.flagged,
            allowed=outcome.allowed,
            unjudged=tally.unjudged,
            unjudged_because=tally.unjudged_because,
            lower=_plain(lower),
            upper=_plain(upper),
            findings=findings,
            in_scope=result.counts.rows - tally.out_of_scope,
            out_of_scope=tally.out_of_scope,
            accepted=tally.accepted,
            accepted_findings=accepted,
            moved=outcome.moved,
        )

    def _findings(self, rule: Rule, found: Findings) -> list[Finding]:
        columns = (map(_plain, as_list(found[name])) for name in _FIELDS)
        findings = []
        for line, *cells in zip_longest(self._lines(found["row"]), *columns):
            fields = dict(zip(_FIELDS, cells, strict=True))
            text, expected = fields["reason"], fields["expected"]
            # The reason of a method that blames one cell gives the expected value itself.
            if expected not in (None, fields["value"]) and not rule.detector.blames_one_cell:
                text += f"; expected {readable(expected)}"
            place = self._place(fields["row"], line, fields["key"])
            findings.append(Finding(line=line, place=place, text=text, **fields))
        return findings

    def _lines(self, rows: Sequence[int]) -> list[int]:
        lines = self.result.outline.lines
        found = lines and lines(np.asarray(rows, np.int64))
        return [] if found is None else found.tolist()

    def _place(self, row: int, line: int | None, key: Any) -> str:
        """A database keeps no order of rows, so without a line a sound key stands alone."""
        position = f"row {row}" if line is None else f"line {line}"
        if not (names := self.result.runs.job.key):
            return position
        parts = zip(names, key if len(names) > 1 else [key], strict=True)
        named = ", ".join(f"{name}={_key_text(part)}" for name, part in parts)
        if line is None and all(error.check != "key" for error in self.result.errors):
            return f"key {named}"
        return f"{position} ({named})"


def _key_text(part: Any) -> str:
    if part is None:
        return "(missing)"
    text = str(part)
    return text[:_MAX_KEY] + "..." * (len(text) > _MAX_KEY)


def _batch(verdict: BatchVerdict) -> BatchDigest:
    metrics = [
        {str(field): _plain(value) for field, value in metric.items()}
        for metric in verdict.table.to_dict("records")
    ]
    name = None if verdict.history is None else verdict.name
    return BatchDigest(name, verdict.status, verdict.message, verdict.reasons, metrics)


def _plain(value: Any) -> Any:
    """A value that strict JSON can hold; infinities, dates and decimals become text."""
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.floating):
        value = float(str(value))  # By its digits, or a float32's 0.1 would be 0.10000000149.
    elif isinstance(value, np.integer | np.bool_):
        value = value.item()
    if pd.isna(value) is True:
        return None
    is_json = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_json else str(value)
