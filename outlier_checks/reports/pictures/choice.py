"""Which picture suits a rule."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.engine.actions import Actions
from outlier_checks.engine.result import Result
from outlier_checks.judging.column import read_quantity
from outlier_checks.judging.verdict import Verdict
from outlier_checks.reports.pictures.canvas import Picture
from outlier_checks.reports.pictures.distribution import categories, distribution
from outlier_checks.reports.pictures.scatter import against_expected, scatter
from outlier_checks.reports.pictures.series import series, trend
from outlier_checks.threads import map_in_threads

_TRENDS = 4


def rule_pictures(result: Result, rules: list[str], *, cleaned: bool) -> list[list[Picture]]:
    """For each rule; none where there is nothing to draw."""
    if not rules:
        return []
    # For a table of several partitions this is a pass over it, which threads must not repeat.
    run = result.sample
    drawn, rows = len(run.checked.frame), result.counts.rows - result.counts.rejected
    remark = f". From a sample of {drawn:,} of the {rows:,} rows, which includes the worst"

    def pictures(rule: str) -> list[Picture]:
        verdict = run.verdicts.get(rule)
        if verdict is None or not verdict.tally.judged:
            return []
        found = _draw(verdict, run.actions if cleaned else None)
        return [Picture(title + remark * (drawn < rows), svg) for title, svg in found]

    return map_in_threads(pictures, rules)


def batch_pictures(result: Result) -> list[Picture]:
    if result.batch_verdict is None:
        return []
    return [trend(one) for one in result.batch_verdict.trends(_TRENDS) if len(one.points) > 1]


def _draw(verdict: Verdict, applied: Actions | None) -> list[Picture]:
    detector = verdict.rule.detector
    if detector.sequence is not None:
        return series(verdict)
    if detector.blames_one_cell:
        return against_expected(verdict)
    if verdict.inputs.judged > 1:
        return scatter(verdict)
    if detector.reads_labels:
        return categories(verdict)
    if applied is not None and verdict.rule.changes_data and verdict.tally.flagged:
        return distribution(verdict, _after(verdict, applied))
    return distribution(verdict, None)


def _after(verdict: Verdict, actions: Actions) -> Floats:
    inputs, rule = verdict.inputs, verdict.rule
    if (repair := actions.repairs.get(rule.columns[0])) is None:
        values = inputs.take(slice(None))[:, 0]
    else:
        values = inputs.encodings[0].encode(
            read_quantity(repair.column, rule.ignore), log=inputs.log
        )
    return np.asarray(values[~actions.dropped])
