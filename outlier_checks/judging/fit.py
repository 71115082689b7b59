"""Fit a rule: within each group, and over all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import cast

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.fitted import Fitted, Grouped, RowsToJudge, Storable
from outlier_checks.detectors.core.grouping import for_each_block
from outlier_checks.detectors.core.robust import quantiles
from outlier_checks.judging.bounds import given_fences
from outlier_checks.judging.encoding import Encoding
from outlier_checks.judging.groups import Key
from outlier_checks.judging.inputs import Inputs
from outlier_checks.judging.labels import spellings
from outlier_checks.spec.rule import Rule

_USUAL_SHARE = 0.02
_USUAL_COUNT = 3
_HELD_TWICE = 1 << 22
"""Up to so many values, a second copy costs less than encoding them again."""


@dataclass(frozen=True)
class Fit:
    """Its arrays have an entry for each group, and last, as entry -1, one for all rows."""

    encodings: list[Encoding]
    fitted: Fitted
    keys: dict[Key, int] | None = field(default=None, repr=False)
    """Each group's entry. Without them, entries are the codes of the fitted table's groups."""
    medians: Floats | None = None
    """Less the encoding's origin, and never logarithms. Only for a rule on one column."""
    usual_zeros: Mask | None = None
    """Shaped (entries, columns): where a zero under `log` is no outlier."""
    positions: Ints | None = None
    """For a series gathered from partitions, where its rows stand in the table."""
    missing: Floats | None = None
    """Each column's share of `missing_cells`."""

    def entry_of(self, key: Key) -> int:
        """-1 for a group that the fit never saw."""
        keys = self.keys or {}
        if key in keys:
            return keys[key]
        return next((keys[alike] for alike in product(*map(spellings, key)) if alike in keys), -1)


def fit_inputs(inputs: Inputs, *, portable: bool = False, pooled: bool = False) -> Fit:
    """A `portable` fit can judge other tables. `pooled` asks for the fit over all groups too."""
    rule, groups = inputs.rule, inputs.groups
    fit = Fit(inputs.encodings, _fitted(inputs, pooled=pooled), usual_zeros=_usual_zeros(inputs))
    if not portable:
        return fit
    keys = None
    if groups is not None:
        codes, present = groups.present(inputs.scope)
        keys = dict(zip(present, codes.tolist(), strict=True))
    positions = None if rule.detector.sequence is None else inputs.source.positions
    cells = missing_cells(inputs)
    missing = None if cells is None else cells / max(len(inputs) - inputs.out_of_scope, 1)
    return replace(fit, keys=keys, medians=medians_of(inputs), positions=positions, missing=missing)


def missing_cells(inputs: Inputs) -> Ints | None:
    """For each column, if the rule can judge a row that lacks some of them."""
    if inputs.judged == 1 or not inputs.rule.detector.takes_missing:
        return None
    gaps = np.isnan(inputs.values[:, : inputs.judged])
    return np.asarray(np.count_nonzero(gaps, axis=0) - inputs.out_of_scope)


def _fitted(inputs: Inputs, *, pooled: bool) -> Fitted:
    rule, detector = inputs.rule, inputs.rule.detector
    if (given := given_fences(inputs)) is not None:
        entries = 1 if inputs.groups is None else inputs.groups.count + 1
        return replace(given, stored=given.stored.take(np.zeros(entries, np.int64)))
    grouped = inputs.grouped()
    if inputs.usable is not None and inputs.groups is None and grouped.values.size > _HELD_TWICE:
        inputs.release()
    fitted = detector.fit_groups(grouped)
    if inputs.groups is None or not detector.has_baseline:
        return fitted
    pooled = pooled or _needs_pooled(rule, fitted, grouped)
    nothing = replace(grouped, values=grouped.values[:0], sizes=np.zeros(1, np.int64))
    overall = detector.fit_groups(inputs.grouped(pooled=True) if pooled else nothing)
    return cast(Storable, fitted).joined([cast(Storable, overall)])


def _needs_pooled(rule: Rule, fitted: Fitted, grouped: Grouped) -> bool:
    """Whether the fit over all groups could decide a row of a group that has none."""
    has_fit = fitted.has_fit()
    if rule.unjudged in ("skip", "fail") or has_fit[grouped.sizes > 0].all():
        return False
    if rule.unjudged == "pooled":
        return True
    values = grouped.values.compress(np.repeat(~has_fit, grouped.sizes), axis=0)
    return bool(
        has_fit.any() and fitted.judge_by_all(RowsToJudge(values, None, slice(None), False)).any()
    )


def joined_fits(parts: Sequence[Fit], overall: Fit) -> Fit:
    """One fit of the groups of `parts`, whose entry for all rows is that of `overall`."""
    keys: dict[Key, int] = {}
    entries = 0
    for part in parts:
        keys |= {key: entries + entry for key, entry in (part.keys or {}).items()}
        entries += len(part.fitted.has_fit())
    fits = [*parts, overall]
    first, *later = (cast(Storable, fit.fitted) for fit in fits)
    medians = [fit.medians for fit in fits if fit.medians is not None]
    usual = [fit.usual_zeros for fit in fits if fit.usual_zeros is not None]
    return Fit(
        overall.encodings,
        first.joined(later),
        keys,
        np.concatenate(medians) if medians else None,
        np.concatenate(usual) if usual else None,
        missing=overall.missing,
    )


def medians_of(inputs: Inputs) -> Floats | None:
    if len(inputs.columns) > 1 or inputs.rule.detector.reads_labels:
        return None
    values = inputs.encodings[0].encode(inputs.columns[0], log=False)
    finite = np.isfinite(values)
    everything = values if finite.all() else values[finite]
    overall = _medians(everything, np.array([len(everything)]))
    if inputs.groups is None:
        return overall
    order, sizes = inputs.groups.bucketed(finite)
    return np.concatenate([_medians(values[order], sizes), overall])


def _medians(values: Floats, sizes: Ints) -> Floats:
    medians = np.full(len(sizes), np.nan)

    def fill(members: Ints, block: Floats) -> None:
        with np.errstate(over="ignore"):
            (medians[members],) = quantiles(block, [0.5])

    for_each_block(fill, values, sizes, 1)
    return medians


def zeros_are_usual(zeros: Ints | int, rows: Ints | int) -> Mask:
    return np.asarray(zeros >= np.maximum(_USUAL_COUNT, _USUAL_SHARE * rows))


def _usual_zeros(inputs: Inputs) -> Mask | None:
    if inputs.zeros is None:
        entries = 1 if inputs.groups is None else inputs.groups.count + 1
        return np.zeros((entries, inputs.judged), bool) if inputs.log else None
    present = inputs.zeros | ~np.isnan(inputs.take(slice(None))[:, : inputs.judged])
    usual = zeros_are_usual(inputs.zeros.sum(axis=0), present.sum(axis=0))[None]
    if (groups := inputs.groups) is not None:
        zeros, rows = (
            np.array([np.bincount(groups.codes[c], minlength=groups.count) for c in cells.T]).T
            for cells in (inputs.zeros, present)
        )
        usual = np.concatenate([zeros_are_usual(zeros, rows), usual])
    return usual
