"""Why each outlier is one, in a sentence that reads without the docs."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.detectors.core.bounds import spell
from outlier_checks.detectors.core.fence import Fences
from outlier_checks.detectors.core.fitted import Expectation
from outlier_checks.errors import joined_by_and
from outlier_checks.judging.blame import contributions, guilty_cells, unscorable
from outlier_checks.judging.column import Column
from outlier_checks.judging.display import cell_texts, near, short_fences, value_texts
from outlier_checks.judging.verdict import FARTHEST, Verdict

_NAMED_COLUMNS = 5
_MOSTLY = 0.5


def reasons(verdict: Verdict, rows: Ints) -> list[str]:
    inputs, rule = verdict.inputs, verdict.rule
    remarks = [""] * len(rows)
    subjects: Ints | None
    if rule.detector.blames_one_cell:
        blamed = guilty_cells(verdict, rows)
        sentences, subjects = _against_expected(verdict, rows, blamed), blamed.columns
    else:
        subjects = np.zeros(len(rows), np.int64) if inputs.judged == 1 else None
        if (fences := verdict.fences(rows)) is not None:
            sentences = _against_fences(verdict, rows, *verdict.edges(fences))
        else:
            sentences = _by_scores(verdict, rows)
            remarks = _main_causes(verdict, rows) if inputs.judged > 1 else remarks
    if inputs.groups is not None:
        pooled = verdict.assignment.pooled
        pooled = np.zeros(len(rows), bool) if pooled is None else pooled[rows]
        forms = " for {}", " for all groups, as {} has no fit"
        remarks = [
            forms[is_pooled].format(group) + remark
            for group, is_pooled, remark in zip(
                inputs.groups.describe(rows), pooled.tolist(), remarks, strict=True
            )
        ]
    found = list(map(str.__add__, sentences, remarks, strict=True))
    if verdict.certain is not None:
        for number in np.flatnonzero(verdict.certain[rows]).tolist():
            row = rows[number : number + 1]
            places = np.flatnonzero(unscorable(verdict, row)).tolist()
            found[number] = "; ".join(_without_a_score(verdict, row, place) for place in places)
    if any(name in rule.derived for name in rule.columns):
        found = list(map(str.__add__, found, _origins(verdict, rows, subjects), strict=True))
    return found


def _named(column: Column, rows: Ints, exact: Mask | None = None) -> list[str]:
    texts = value_texts(column.series.array.take(rows), column, exact)
    return list(map(f"{column.name} ".__add__, texts))


def _against_fences(
    verdict: Verdict, rows: Ints, lower: NDArray[Any], upper: NDArray[Any]
) -> list[str]:
    detector, (column,) = verdict.rule.detector, verdict.inputs.columns
    raw = column.raw[rows]
    above = np.asarray(raw > upper, dtype=bool)
    crossed = np.where(above, upper, lower)
    if detector.bounds is None:
        fences = short_fences(crossed, raw, column)
    else:
        bounds = ["" if bound is None else str(spell(bound)) for bound in detector.bounds]
        fences = [bounds[is_above] for is_above in above.tolist()]
    words = ("before", "after") if column.kind == "date" else ("below", "above")
    ending = cache(lambda is_above, at: f" is {words[is_above]} {at}, the {detector.fence_name}")
    subjects = _named(column, rows, near(crossed, raw))
    endings = list(map(ending, above.tolist(), fences, strict=True))
    if detector.state_type is not Fences:
        for number, ends in _gaps(verdict, rows, above, fences):
            endings[number] = f" lies between {ends}, where the column has no usual values"
    return list(map(str.__add__, subjects, endings, strict=True))


def _gaps(verdict: Verdict, rows: Ints, above: Mask, crossed: list[str]) -> list[tuple[int, str]]:
    """Those of `rows` that have usual values on their other side too, and their gaps' ends."""
    column = verdict.inputs.columns[0]
    if (beyond := verdict.fences(rows, np.where(above, FARTHEST, -FARTHEST)[:, None])) is None:
        return []
    raw, ends = column.raw[rows], np.where(above, *verdict.edges(beyond))
    within = np.flatnonzero(np.where(above, raw < ends, raw > ends))
    return [
        (at, f"{crossed[at]} and {end}" if above[at] else f"{end} and {crossed[at]}")
        for at, end in zip(
            within.tolist(), short_fences(ends[within], raw[within], column), strict=True
        )
    ]


def _by_scores(verdict: Verdict, rows: Ints) -> list[str]:
    columns = verdict.inputs.columns[: verdict.inputs.judged]
    named = [_named(column, rows) for column in columns[:_NAMED_COLUMNS]]
    subjects = named[0]
    if len(columns) > 1:
        more = ", ..." if len(columns) > _NAMED_COLUMNS else ""
        subjects = [f"({', '.join(parts)}{more})" for parts in zip(*named, strict=True)]
    predicates = verdict.fit.fitted.explain(verdict.rows(rows), verdict.scores(rows)) or []
    return [f"{subject} {end}" for subject, end in zip(subjects, predicates, strict=True)]


def _main_causes(verdict: Verdict, rows: Ints) -> list[str]:
    blame, columns = contributions(verdict, rows), verdict.inputs.columns
    return [
        f"; mostly because of {columns[place].name}" if share > _MOSTLY else ""
        for place, share in zip(blame.argmax(axis=1).tolist(), blame.max(axis=1), strict=True)
    ]


def _against_expected(verdict: Verdict, rows: Ints, blamed: Expectation) -> list[str]:
    inputs = verdict.inputs
    sentences = np.full(len(rows), "", object)
    for place in np.unique(blamed.columns).tolist():
        own, column = blamed.columns == place, inputs.columns[place]
        expected = inputs.encodings[place].raw_values(blamed.values[own], column)
        sentences[own] = [
            f"{subject} is far from the {value} expected"
            for subject, value in zip(
                _named(column, rows[own]),
                short_fences(expected, column.raw[rows[own]], column),
                strict=True,
            )
        ]
        if blamed.is_consistent is not None:
            consistent = own & blamed.is_consistent
            sentences[consistent] = [
                f"{subject} is in a row of unusual size, but is the value expected"
                for subject in _named(column, rows[consistent])
            ]
    if blamed.because is None:
        return list(sentences)
    causes = np.full(blamed.because.shape, "", object)
    for place in np.unique(blamed.because[blamed.because >= 0]).tolist():
        numbers, ranks = np.nonzero(blamed.because == place)
        column = inputs.columns[place]
        joiner = "=" if column.kind == "label" else " "
        cells = cell_texts(column.series.take(rows[numbers]))
        causes[numbers, ranks] = [f"{column.name}{joiner}{cell}" for cell in cells]
    return [
        f"{sentence} for {joined_by_and(named)}"
        if (named := [*filter(None, its_causes)])
        else sentence
        for sentence, its_causes in zip(sentences, causes.tolist(), strict=True)
    ]


def _without_a_score(verdict: Verdict, row: Ints, place: int) -> str:
    column = verdict.inputs.columns[place]
    (raw,), (subject,) = column.raw[row], _named(column, row)
    if not verdict.inputs.log or np.isinf(raw):
        return f"{subject} is infinite"
    if raw == 0:
        return f"{subject} has no logarithm, and zeros are not usual here"
    return f"{subject} is negative, so it has no logarithm"


def _origins(verdict: Verdict, rows: Ints, subjects: Ints | None) -> list[str]:
    """The cells that the derived values came from: those of each row's subject, or else of all."""
    rule, real = verdict.rule, verdict.inputs.source.real
    found = np.full(len(rows), "", object)
    for place in [None] if subjects is None else np.unique(subjects).tolist():
        own = np.ones(len(rows), bool) if subjects is None else subjects == place
        judged = rule.columns if place is None else rule.columns[place : place + 1]
        names = [name for c in judged if c in rule.derived for name in rule.derived[c].names]
        cells = [
            [f"{name} {text}" for text in cell_texts(real(name).take(rows[own]))]
            for name in dict.fromkeys(names)
        ]
        if cells:
            found[own] = [f"; from {joined_by_and(list(row))}" for row in zip(*cells, strict=True)]
    return list(found)
