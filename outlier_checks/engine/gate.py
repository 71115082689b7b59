"""The gate: from counts and tolerances to pass or fail, with the reason."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from outlier_checks.baseline.baseline import ReferenceShares
from outlier_checks.engine.counts import Counts, allowance
from outlier_checks.errors import count_of
from outlier_checks.judging.tally import Tally
from outlier_checks.spec.rule import Rule

Status = Literal["passed", "failed", "warned", "skipped", "error"]
_MOST_TOUCHED_SHARE = 0.25
_ALWAYS_TOUCHABLE = 10
_MISFIT_SHARE = 0.05
_MISFIT_CHANCES = 15
_BORDERLINE_SHARE = 0.02
_MAX_UNEVALUATED_ROWS = 10
_MIN_SCOPE_RATIO = 0.1
_SKIP_ADVICE = "Set unjudged: skip if such a table is to be expected."


@dataclass(frozen=True)
class Outcome:
    """How one rule fared."""

    rule: Rule
    tally: Tally
    status: Status
    message: str
    allowed: int | None = None
    advice: str | None = None
    moved: bool = False
    """Whether the data as a whole has left the baseline, so that single findings say little."""


class Breach(NamedTuple):
    """A limit on the rules together that the run exceeds."""

    check: str
    message: str
    rules: list[Rule]


def share_of(count: float, rows: int) -> str:
    percent = 100 * count / max(rows, 1)
    if 0 < percent < 0.001:
        return "under 0.001%"
    return f"{percent:.2g}%" if percent < 10 else f"{percent:.1f}%"


def decide(
    rule: Rule,
    tally: Tally | None,
    rows: int,
    shared: int | float | None,
    reference: ReferenceShares | None = None,
) -> Outcome:
    """`shared` is the schema's tolerance, and `reference` comes from the baseline.

    `tally` is None for a rule that could not run.
    """
    if tally is None:
        return Outcome(rule, Tally(), "error", "could not run")
    rows -= tally.out_of_scope
    allowed = allowance(shared if rule.tolerance is None else rule.tolerance, rows)
    if allowed is None and rule.action == "report":
        allowed = 0
    broken: Status = "failed" if rule.severity == "error" else "warned"
    why, skip = "; ".join(tally.unjudged_because), rule.unjudged == "skip"
    message = (
        f"flags {tally.flagged:,} of {count_of(rows, 'row')} ({share_of(tally.flagged, rows)})"
    )
    advice: str | None
    if tally.evidence is not None and (allowed is None or tally.flagged > allowed):
        names = [str(name) for name in (*rule.columns, *rule.detector.context)]
        if moved := rule.detector.moved(tally.evidence, names):
            advice = "If the change is real, fit the baseline again."
            return Outcome(rule, tally, broken, moved, allowed, advice, moved=True)
    if allowed is not None and tally.flagged > allowed:
        advice = _chance(rule, tally) or _doubt(rule, tally)
        return Outcome(rule, tally, broken, f"{message}; it tolerates {allowed:,}", allowed, advice)
    if allowed is None and _misfits(rule, tally):
        message += (
            f", and {tally.borderline:,} of them only just, so its model does not fit the data"
        )
        enough = math.ceil(100 * tally.flagged / rows)
        advice = (
            f"Try {_remedies(rule, tally)}; or, to {rule.action} so many, set tolerance: {enough}%."
        )
        return Outcome(rule, tally, broken, message, allowed, advice)
    if reference is not None and not skip:
        shortfall = _describe_collapsed_scope(tally, reference.in_scope)
        shortfall = shortfall or _less_judged(tally, reference.unjudged)
        if shortfall:
            return Outcome(rule, tally, broken, shortfall, allowed, _SKIP_ADVICE)
    if not tally.had_values:
        unmet = "had no row that meets its condition" * bool(tally.out_of_scope and not rows)
        return Outcome(rule, tally, "skipped", unmet or "had no values to judge", allowed)
    if not tally.judged:
        message = f"could judge no row: {why}"
        if skip:
            return Outcome(rule, tally, "skipped", message, allowed)
        return Outcome(rule, tally, broken, message, allowed, _SKIP_ADVICE)
    if tally.unfitted and rule.unjudged == "fail":
        message = f"left {count_of(tally.unfitted, 'row')} unjudged, and has unjudged: fail: {why}"
        return Outcome(rule, tally, broken, message, allowed)
    message += "".join(
        f"; {why} in every row" for why, cells in tally.unjudged_cells.items() if cells == rows
    )
    return Outcome(rule, tally, "passed", message, allowed, _doubt(rule, tally))


def require_evaluation(outcomes: list[Outcome], row_count: int) -> list[Outcome]:
    """Fail the skipped `error` rules if no rule evaluated any of more than ten rows."""
    if row_count <= _MAX_UNEVALUATED_ROWS or any(outcome.tally.judged for outcome in outcomes):
        return outcomes
    updated = []
    for outcome in outcomes:
        is_required = outcome.rule.severity == "error" and outcome.rule.unjudged != "skip"
        if is_required and outcome.status == "skipped":
            message = (
                f"{outcome.message}, and no rule evaluated any of {row_count:,} rows; "
                "set unjudged: skip to allow that"
            )
            updated.append(replace(outcome, status="failed", message=message))
        else:
            updated.append(outcome)
    return updated


def breaches(rules: list[Rule], counts: Counts, shared: int | float | None) -> Iterator[Breach]:
    allowed, rows = allowance(shared, counts.rows), counts.rows
    if allowed is not None and (flagged := counts.flagged_by_errors + counts.rejected) > allowed:
        errors = [rule for rule in rules if rule.severity == "error"]
        who = "Pandera's checks and the error rules" if counts.rejected else "the error rules"
        message = (
            f"{who} together flag {flagged:,} of {count_of(rows, 'row')} "
            f"({share_of(flagged, rows)}); the schema's tolerance allows {allowed:,}"
        )
        chance = sum(
            _most_by_chance(rule, counts.tallies.get(rule.title, Tally())) for rule in errors
        )
        hint = ". Chance alone can flag as many in clean data" * (
            flagged <= chance and not counts.rejected
        )
        yield Breach("tolerance", message + hint, errors)
    touched = max(counts.touched.values(), default=0)
    untolerated = max((n for most, n in counts.touched.items() if most < touched), default=0)
    if touched > (allowed or 0) and untolerated > max(
        _ALWAYS_TOUCHABLE, _MOST_TOUCHED_SHARE * rows
    ):
        message = (
            f"the rules would drop or change {touched:,} of {count_of(rows, 'row')} "
            f"({share_of(touched, rows)}), more than a quarter, so a rule, the baseline or the "
            "whole load is probably wrong; "
            f"if not, set tolerance: {math.ceil(100 * touched / rows)}%"
        )
        yield Breach("too many changes", message, [rule for rule in rules if rule.changes_data])


def _most_by_chance(rule: Rule, tally: Tally) -> float:
    """Three deviations above what clean data gives; the fences are estimates too, hence the 1.3."""
    expected = 1.3 * rule.detector.chance() * tally.judged
    return expected + 3 * math.sqrt(expected)


def _chance(rule: Rule, tally: Tally) -> str | None:
    """Chance puts rows only just over the limit, so it is no excuse for those far beyond it."""
    most = _most_by_chance(rule, tally)
    if tally.flagged > min(most, 2 * tally.borderline):
        return None
    enough = f"{math.ceil(1000 * most / tally.rows) / 10:g}%"
    return (
        f"That is about as many as chance would give: this rule flags "
        f"{share_of(rule.detector.chance(), 1)} of clean data. "
        f"To allow for it, set tolerance: {enough}."
    )


def _doubt(rule: Rule, tally: Tally) -> str | None:
    large = max(_MISFIT_SHARE * tally.judged, _ALWAYS_TOUCHABLE, _most_by_chance(rule, tally))
    if tally.flagged <= large or not rule.detector.remedies:
        return rule.detector.caveat(tally.flagged)
    return (
        "That is a large share: unless the data has really moved, the model may not fit it. "
        f"Try {_remedies(rule, tally)}."
    )


def _remedies(rule: Rule, tally: Tally) -> str:
    no_log = rule.transform or tally.without_logarithm > _BORDERLINE_SHARE * tally.judged
    tried = {"transform: log": no_log, "group_by": rule.group_by, rule.method: True}
    *others, last = [way for way in rule.detector.remedies if not tried.get(way)] or [
        "another method"
    ]
    return f"{', '.join(others)}{' or ' if others else ''}{last}"


def _misfits(rule: Rule, tally: Tally) -> bool:
    """Wrong rows stand apart. Many rows that crowd the limit are a shape that the model lacks."""
    chance = rule.detector.chance()
    if not chance or not rule.detector.remedies:
        return False
    many = max(_MISFIT_SHARE, _MISFIT_CHANCES * chance) * tally.judged
    crowd = max(_ALWAYS_TOUCHABLE, _BORDERLINE_SHARE * tally.judged, _most_by_chance(rule, tally))
    return tally.flagged > many and tally.borderline > crowd


def _describe_collapsed_scope(tally: Tally, reference_share: float | None) -> str | None:
    """Return a message if `where` selects under a tenth of the rows that the reference predicts.

    More than ten rows must be lacking, so chance does this to under 1 batch in 5,000.
    """
    if reference_share is None:
        return None
    row_count = tally.rows + tally.out_of_scope
    expected = reference_share * row_count
    if tally.rows >= _MIN_SCOPE_RATIO * expected or expected - tally.rows <= _MAX_UNEVALUATED_ROWS:
        return None
    return (
        f"has {tally.rows:,} of {row_count:,} rows in scope ({share_of(tally.rows, row_count)}), "
        f"against {share_of(reference_share, 1)} of the reference; check the columns in its "
        "where, or set unjudged: skip to allow that"
    )


def _less_judged(tally: Tally, usual: float) -> str | None:
    """Why a table was judged far less than the reference, of which the share `usual` was not."""
    if not tally.rows and not tally.out_of_scope:
        return "had no rows to judge against the baseline"
    most = max(_ALWAYS_TOUCHABLE, _MOST_TOUCHED_SHARE * tally.rows)
    if tally.unjudged - usual * tally.rows <= most:
        lost = {why: cells for why, cells in tally.unjudged_cells.items() if cells > most}
        if not lost:
            return None
        return (
            f"left a cell unjudged in {round(max(lost.values())):,} of "
            f"{count_of(tally.rows, 'row')}, beyond the reference's share: {'; '.join(lost)}"
        )
    return (
        f"left {tally.unjudged:,} of {count_of(tally.rows, 'row')} unjudged "
        f"({share_of(tally.unjudged, tally.rows)}), against {share_of(usual, 1)} of the "
        f"reference: {'; '.join(tally.unjudged_because)}"
    )
