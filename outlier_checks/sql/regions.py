"""For each kind of region that a fit may keep, the condition that a row lies outside it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outlier_checks.detectors.core.fence import Fences
from outlier_checks.detectors.core.regions import KeptEllipsoid, KeptLabels, KeptRange
from outlier_checks.detectors.numerics.scaling import FARTHEST
from outlier_checks.sql.arithmetic import all_present
from outlier_checks.sql.dialects import SqlDialect
from outlier_checks.sql.labels import literals
from outlier_checks.sql.lookup import Lookup


class Outside(NamedTuple):
    own: str
    """Outside the region of the row's entry."""
    every: str
    """Outside those of all entries, given that it is outside that of the last."""


@dataclass(frozen=True)
class RegionWriter:
    """Each method takes a region for each entry of the lookup."""

    sql: SqlDialect
    lookup: Lookup

    def beyond(self, value: str, fences: Fences) -> str:
        lower, upper = map(self.lookup.number, fences.padded())
        return f"({value} < {lower} OR {value} > {upper})"

    def ranges(self, value: str, regions: Sequence[KeptRange]) -> Outside:
        lower, upper, scale, gap_lower, gap_upper, zero = np.array(regions).T
        own = self.beyond(value, fences := Fences(lower, upper, scale))
        if (gap_lower < gap_upper).any():
            start, end = self.lookup.number(gap_lower), self.lookup.number(gap_upper)
            is_judged = f"({value} <> 0 OR {self.lookup.holds(zero == 0)})"
            own = f"({own} OR ({value} > {start} AND {value} < {end} AND {is_judged}))"
        lowest, highest = fences.padded()
        least, most = self.sql.number(lowest.min()), self.sql.number(highest.max())
        return Outside(own, f"({value} < {least} OR {value} > {most})")

    def labels(self, label: str, regions: Sequence[KeptLabels], texts: Sequence[str]) -> Outside:
        """`texts` has the label of each code."""
        kept = [tuple(r.codes[np.isfinite(r.codes)].astype(int).tolist()) for r in regions]
        numbers = {codes: number for number, codes in enumerate(dict.fromkeys(kept))}
        anywhere = sorted(set().union(*numbers))
        every = _not_in(label, [t for code in anywhere for t in literals(self.sql, texts[code])])
        if len(numbers) == 1:
            return Outside(every, every)
        prefix = self.lookup.constant([f"'{numbers[codes]}:'" for codes in kept])
        pairs = [
            text
            for codes, number in numbers.items()
            for code in codes
            for text in literals(self.sql, texts[code], f"{number}:")
        ]
        return Outside(_not_in(f"({prefix} || {label})", pairs), every)

    def ellipsoids(self, values: list[str], regions: Sequence[KeptEllipsoid]) -> Outside:
        own, other = (self._beyond_radius(values, regions, alias) for alias in (None, "other"))
        return Outside(
            f"({all_present(values)} AND {own})",
            self.sql.for_all.format(other, table=self.lookup.name),
        )

    def _beyond_radius(
        self, values: list[str], regions: Sequence[KeptEllipsoid], alias: str | None
    ) -> str:
        sql, width = self.sql, max(region.whitening.shape[1] for region in regions)
        centre, scale, mean = np.array([region[:3] for region in regions]).transpose(1, 2, 0)
        matrices = [
            np.pad(r.whitening, [(0, 0), (0, width - r.whitening.shape[1])]) for r in regions
        ]
        with np.errstate(over="ignore"):
            # PostgreSQL fails on a product that overflows.
            bounds = centre - FARTHEST * scale, centre + FARTHEST * scale
        standard = []
        for value, *constants in zip(values, *bounds, centre, scale, mean, strict=True):
            low, high, middle, unit, shift = (self.lookup.number(c, alias) for c in constants)
            near = f"{sql.least}({sql.greatest}({value}, {low}), {high})"
            standard.append(f"(({near} - {middle}) / {unit} - {shift})")
        squares = []
        for weights in np.array(matrices).T:
            terms = [
                f"{cell} * {self.lookup.number(weight, alias)}"
                for cell, weight in zip(standard, weights, strict=True)
                if weight.any()
            ]
            squares.append(f"power({' + '.join(terms or ['0'])}, 2)")
        limit = self.lookup.number([region.radius * region.radius for region in regions], alias)
        return f"({' + '.join(squares)} > {limit})"


def _not_in(label: str, choices: list[str]) -> str:
    return f"{label} NOT IN ({', '.join(choices)})" if choices else f"{label} IS NOT NULL"
