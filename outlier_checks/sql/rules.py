"""One rule as a condition that is true of just the rows which `judging.verdict` would flag."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.detectors.core.bounds import kind_of, spell
from outlier_checks.detectors.core.fence import Fences
from outlier_checks.detectors.core.regions import KeptLabels, KeptRange
from outlier_checks.judging.encoding import Encoding
from outlier_checks.judging.fit import Fit
from outlier_checks.judging.labels import label_text
from outlier_checks.spec.expressions.tree import Constant, Name, Node, Operation, possible_types
from outlier_checks.spec.normalization import normalize_text
from outlier_checks.spec.rule import Rule
from outlier_checks.sql.expressions import Translator
from outlier_checks.sql.labels import label_of, literals
from outlier_checks.sql.lookup import Lookup
from outlier_checks.sql.regions import Outside, RegionWriter


def node_of(rule: Rule, name: Hashable) -> Node:
    return rule.derived[name].tree if name in rule.derived else Name(name)


def in_scope(translator: Translator, rule: Rule, flagged: str) -> str:
    if rule.where is None:
        return flagged
    return f"{translator.value(rule.where.tree, 'condition')} AND ({flagged})"


def beyond_bounds(translator: Translator, rule: Rule) -> str:
    """For a method that is given its bounds."""
    assert rule.detector.bounds is not None
    if rule.transform is not None:
        raise ValueError("in SQL, bounds take no transform")
    node, (lowest, highest) = node_of(rule, rule.columns[0]), rule.detector.bounds
    kind = next(kind_of(bound) for bound in (lowest, highest) if bound is not None)
    tests: list[tuple[str, Any]] = [("<", lowest), (">", highest)]
    if isinstance(highest, date) and not isinstance(highest, datetime):
        tests[1] = ">=", None if highest == date.max else highest + timedelta(days=1)
    if kind == "number":
        open_sides = zip((-math.inf, math.inf), (lowest, highest), strict=True)
        tests += [("==", end) for end, bound in open_sides if bound in (None, end)]
    flagged = " OR ".join(
        translator.value(Operation(sign, (node, Constant(spell(bound)))), "condition")
        for sign, bound in tests
        if bound is not None
    )
    return _unless_ignored(translator, rule, node, kind, f"({flagged or '1 = 0'})")


def _unless_ignored(translator: Translator, rule: Rule, node: Node, kind: str, value: str) -> str:
    codes = [Constant(str(code) if isinstance(code, date) else code) for code in rule.ignore]
    alike = [code for code in codes if kind in possible_types(code) and code.value == code.value]
    words = [
        translator.value(c, "text") for c in codes if c not in alike and isinstance(c.value, str)
    ]
    cases = []
    if words and isinstance(node, Name):
        cases.append(f"WHEN {translator.value(node, 'text')} IN ({', '.join(words)}) THEN NULL")
    if alike:
        cases.append(
            f"WHEN {translator.value(Operation('in', (node, *alike)), 'condition')} THEN NULL"
        )
    return f"CASE {' '.join(cases)} ELSE {value} END" if cases else value


@dataclass(frozen=True)
class FittedRule:
    translator: Translator
    rule: Rule
    fit: Fit
    lookup: Lookup

    def flagged(self) -> str:
        rule, sql = self.rule, self.translator.sql
        nodes = [node_of(rule, name) for name in rule.columns]
        if rule.detector.reads_labels:
            values, certain = self._labels(nodes[0])
        else:
            values = plain = list(map(self._encoded, nodes, self.fit.encodings, strict=True))
            if rule.transform == "log":
                below = sql.number(-math.inf)
                values = [
                    f"CASE WHEN {v} > 0 THEN ln({v}) WHEN {v} < 0 THEN {below} END" for v in plain
                ]
            certain = [f"abs({value}) = {sql.infinity}" for value in values]
            certain += self._odd_zeros(plain)
        return " OR ".join([*self._outside(values), *certain])

    def _encoded(self, node: Node, encoding: Encoding) -> str:
        """As `Encoding.encode` gives it, but for the logarithm."""
        translator, sql, origin = self.translator, self.translator.sql, encoding.origin
        kind = encoding.kind if encoding.kind != "empty" else translator.type_of(node) or "number"
        value = translator.value(node, kind)
        if kind != "number":
            value = f"(({value} - {sql.number(origin * 1e6)}) / {sql.number(1e6)})"
        elif origin:
            # Subtracted before it is a double, a huge integer keeps its last digits.
            whole = sql.column(node.name) if isinstance(node, Name) else value
            shifted = sql.double.format(f"{whole} - CAST({origin} AS DECIMAL(38, 0))")
            value = f"CASE WHEN {value} IS NOT NULL THEN {shifted} END"
        return _unless_ignored(translator, self.rule, node, kind, value)

    def _labels(self, node: Node) -> tuple[list[str], list[str]]:
        """The label; and when it is an infinite number, an outlier with or without a fit."""
        sql = self.translator.sql
        ignored = [normalize_text(label_text(value)) for value in self.rule.ignore]
        label = label_of(self.translator, node, [*(self.fit.encodings[0].labels or ()), *ignored])
        if codes := [text for each in ignored for text in literals(sql, each)]:
            label = f"CASE WHEN {label} NOT IN ({', '.join(codes)}) THEN {label} END"
        if not isinstance(node, Name):
            is_number = f"1 = {int(self.translator.type_of(node) == 'number')}"
        else:
            is_number = sql.is_fractional.format(sql.column(node.name))
        return [label], [f"({is_number} AND {label} IN ('inf', '-inf'))"]

    def _judging(self) -> tuple[Ints, Mask, Mask]:
        """For each entry: the one that judges its rows, whether any does, and whether all must.

        In a fit with groups, the last entry stands for those that the fit never saw.
        """
        has_fit, unjudged = self.fit.fitted.has_fit(), self.rule.unjudged
        own = has_fit.copy()
        own[-1] &= not self.rule.group_by
        pools = has_fit[-1] and (unjudged == "pooled" or (unjudged != "skip" and own.any()))
        by_all = ~own & (pools and unjudged != "pooled")
        return np.where(own, np.arange(len(own)), -1), own | pools, by_all

    def _outside(self, values: list[str]) -> list[str]:
        entries, is_judged, by_all = self._judging()
        if not is_judged.any():
            return []
        regions = self.rule.detector.regions(self.fit.fitted)
        # An entry that is not judged borrows any region.
        entries = np.where(is_judged, entries, entries[is_judged][0])
        writer = RegionWriter(self.translator.sql, self.lookup)
        outside = self._outside_regions(writer, values, [regions[entry] for entry in entries])
        conditions = [outside.own]
        if not is_judged.all():
            conditions.insert(0, self.lookup.holds(is_judged))
        if by_all.any():
            is_new = self.lookup.holds(by_all)
            conditions.append(f"CASE WHEN {is_new} THEN {outside.every} ELSE 1 = 1 END")
        if (near := self._near_centre()) is not None:
            conditions.append(writer.beyond(values[0], near.take(entries)))
        return [f"({' AND '.join(conditions)})"]

    def _outside_regions(self, writer: RegionWriter, values: list[str], kept: list[Any]) -> Outside:
        if isinstance(kept[0], KeptRange):
            return writer.ranges(values[0], kept)
        if isinstance(kept[0], KeptLabels):
            return writer.labels(values[0], kept, self.fit.encodings[0].labels or [])
        return writer.ellipsoids(values, kept)

    def _near_centre(self) -> Fences | None:
        """For each entry, the values that `min_deviation` keeps."""
        if (least := self.rule.min_deviation) is None or (centres := self.fit.medians) is None:
            return None
        reach = least.around(centres + self.fit.encodings[0].origin)
        lower, upper = centres - reach, centres + reach
        if self.rule.transform == "log":
            with np.errstate(divide="ignore"):
                lower, upper = np.log(lower.clip(0)), np.log(upper.clip(0))
        unknown = np.isnan(centres)
        lower[unknown], upper[unknown] = -np.inf, np.inf
        return Fences(lower, upper, np.zeros(len(centres)))

    def _odd_zeros(self, values: list[str]) -> list[str]:
        """A zero under `log` is an outlier, unless zeros are usual or nothing is too low."""
        detector, usual = self.rule.detector, self.fit.usual_zeros
        if self.rule.transform != "log" or getattr(detector, "side", None) == "upper":
            return []
        regions = detector.regions(self.fit.fitted)
        is_open = np.array([isinstance(r, KeptRange) and r.lower == -np.inf for r in regions])
        if (near := self._near_centre()) is not None:
            is_open |= (near.lower == -np.inf) & self.fit.fitted.has_fit()
        if usual is None:
            usual = np.zeros((len(regions), len(values)), bool)
        odd = ~(usual | usual[-1] | is_open[:, None])
        return [
            f"({value} = 0 AND {self.lookup.holds(entries)})"
            for value, entries in zip(values, odd.T, strict=True)
            if entries.any()
        ]
