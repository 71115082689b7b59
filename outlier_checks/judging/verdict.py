"""What one rule says of each row. Only the mask is computed at once; the rest when asked for."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask, in_any_column
from outlier_checks.detectors.core.fence import Fences
from outlier_checks.detectors.core.fitted import Expectation
from outlier_checks.detectors.fences.cutoff import outside_edges
from outlier_checks.judging.assignment import Assignment
from outlier_checks.judging.bounds import given_edges, given_fences
from outlier_checks.judging.display import in_own_units
from outlier_checks.judging.fit import Fit, fit_inputs, medians_of, missing_cells
from outlier_checks.judging.inputs import Inputs
from outlier_checks.judging.source import ColumnSource
from outlier_checks.judging.tally import Tally
from outlier_checks.spec.rule import Rule
from outlier_checks.threads import CACHED_VALUES, slices

NO_ROWS = np.zeros(0, np.int64)
FARTHEST = 1e290
_BORDERLINE = 1.5
_FEW = 0.05
"""No model is called a misfit for flagging this share of a table, so nothing is counted."""


def judge(
    rule: Rule, source: ColumnSource, fit: Fit | None = None, *, fitted: bool = False
) -> Verdict:
    """Judge against `fit`, or else against a fit on the table itself.

    `fitted` says that the table is part of the one that `fit` was made on. Raises `DataError`
    when the table's columns do not suit the rule.
    """
    inputs = Inputs(rule, source, fit.encodings if fit else None)
    if fit is None:
        return Verdict(inputs, fit_inputs(inputs), fitted=True)
    return Verdict(inputs, replace(fit, fitted=given_fences(inputs) or fit.fitted), fitted=fitted)


class Verdict:
    def __init__(self, inputs: Inputs, fit: Fit, *, fitted: bool) -> None:
        self.rule, self.inputs, self.fit, self.fitted = inputs.rule, inputs, fit, fitted
        self.given_edges = given_edges(inputs)
        self.assignment = Assignment(inputs, fit, fitted=fitted)
        self.rows = self.assignment.rows
        self.certain = inputs.infinite
        """Outliers whatever the fit says: infinities, and zeros with no logarithm where rare."""
        self.odd_zeros: Mask | None = None
        """Shaped (rows, judged): those zeros."""
        self.accepted = NO_ROWS
        self._scores: Floats | None = None
        flagged = self._flag()
        reasons = self.assignment.why_unfitted()
        unjudged = {**inputs.unjudged, **self._judge_zeros(), **reasons}
        if self.certain is not None:
            flagged |= self.certain
        self.bits = np.packbits(flagged)
        """`flagged` in an eighth of the memory, which counts when there are many rules."""
        count = int(np.count_nonzero(flagged))
        is_whole = inputs.source.positions is None
        missing_counts = missing_cells(inputs)
        reference_missing = None if fitted else fit.missing
        self.tally = Tally(
            len(inputs) - inputs.out_of_scope,
            count,
            dict(sorted(unjudged.items())),
            sum(reasons.values()),
            inputs.out_of_scope,
            evidence=None if fitted else self._evidence(),
            unjudged_cells=_unjudged_cells(inputs, missing_counts, reference_missing),
            empty_columns=_find_empty_columns(inputs, missing_counts, reference_missing),
        )
        many = count > is_whole * _FEW * self.tally.judged
        is_limited = self.rule.tolerance is not None or not self.rule.changes_data
        if count and (many or is_limited) and self.rule.detector.chance():
            self.tally = replace(self.tally, borderline=self._borderline(np.flatnonzero(flagged)))
        if many:
            self.tally = replace(self.tally, without_logarithm=self._without_logarithm())
        inputs.release()

    @property
    def flagged(self) -> Mask:
        return union([self], len(self.inputs))

    def accept(self, rows: Ints) -> None:
        """Take these outliers out of the verdict, as a review has found nothing wrong in them."""
        flagged, tally = self.flagged, self.tally
        flagged[rows] = False
        self.accepted, self.bits = rows, np.packbits(flagged)
        self.tally = replace(
            tally,
            flagged=tally.flagged - len(rows),
            accepted=len(rows),
            borderline=max(tally.borderline - self._borderline(rows), 0),
        )

    def scores(self, rows: Ints | None = None) -> Floats:
        """Higher is worse; NaN where unjudged. Without `rows`, those of all rows."""
        if rows is not None:
            scores = self._score(rows) if self._scores is None else self._scores[rows]
        elif self._scores is not None:
            # Given away, not copied: the few that are wanted later are found again.
            scores, self._scores = self._scores, None
        elif not self.rule.detector.has_fences:
            scores = self._score(slice(None))
        else:
            # In pieces, since the fences of all rows take several times the column's memory.
            scores = np.empty(len(self.inputs))
            for part in slices(len(scores), CACHED_VALUES):
                scores[part] = self._score(part)
        at = slice(None) if rows is None else rows
        if self.inputs.usable is not None:
            scores[~self.inputs.usable[at]] = np.nan
        for overruled, score in [(self.assignment.unfitted, np.nan), (self.certain, np.inf)]:
            if overruled is not None:
                scores[overruled[at]] = score
        return scores

    def _score(self, rows: Ints | slice) -> Floats:
        taken = self.rows(rows)
        if self.rule.min_deviation is not None and (fences := self.fences(rows)) is not None:
            return fences.scores(taken.values[:, 0], float(self.fit.fitted.limits(taken)[0]))
        return self.fit.fitted.scores(taken)

    def worst(self, limit: int) -> Ints:
        """The positions of the outliers with the highest scores, worst first."""
        rows = np.flatnonzero(self.flagged)
        scores = self.scores(rows)
        if len(rows) > limit > 0:
            contenders = scores >= np.partition(scores, -limit)[-limit]
            rows, scores = rows[contenders], scores[contenders]
        return rows[np.argsort(-scores, kind="stable")[:limit]]

    def fences(self, rows: Ints | slice, values: Floats | None = None) -> Fences | None:
        """Those of these rows as encoded values; a single pair where it serves them all."""
        return self._widened(self.fit.fitted.fences(self.rows(rows, values)), rows)

    def common_fences(self) -> Fences | None:
        """The outer fences, if the same two judge every row."""
        if (
            self.assignment.entries is not None
            or not len(self.inputs)
            or not self.fit.fitted.has_fit()[-1]
        ):
            return None
        return self._widened(self.fit.fitted.last_fences(), slice(1))

    def _widened(self, fences: Fences | None, rows: Ints | slice) -> Fences | None:
        if fences is None or (least := self.rule.min_deviation) is None:
            return fences
        centres = self.expected(rows).values
        reach = least.around(centres + self.inputs.encodings[0].origin)
        lower, upper = centres - reach, centres + reach
        if self.inputs.log:
            with np.errstate(divide="ignore"):
                lower, upper = np.log(lower.clip(0)), np.log(upper.clip(0))
        # Where a method keeps several stretches, a far one is not joined to that of the centre.
        values = self.inputs.take(rows)[:, 0]
        joins = (fences.lower <= upper) & (fences.upper >= lower)
        joins |= (values >= lower) & (values <= upper)
        lower = np.where(joins, np.minimum(fences.lower, lower), fences.lower)
        upper = np.where(joins, np.maximum(fences.upper, upper), fences.upper)
        return Fences(lower, upper, np.broadcast_to(fences.scale, lower.shape))

    def edges(self, fences: Fences) -> tuple[NDArray[Any], NDArray[Any]]:
        """Fences in the units of the column's `raw`; infinite or NaN where there are none."""
        column, encoding, log = self.inputs.columns[0], self.inputs.encodings[0], self.inputs.log
        if self.given_edges:
            kind = np.float64 if column.raw.dtype.kind == "f" else object
            return np.array(self.given_edges[:1], kind), np.array(self.given_edges[1:], kind)
        padded_lower, padded_upper = fences.padded()
        return (
            encoding.decode(fences.lower, padded_lower, column, log=log, upper=False),
            encoding.decode(fences.upper, padded_upper, column, log=log, upper=True),
        )

    def one_pair(self) -> tuple[Any, Any] | None:
        """`common_fences` in the column's own units, and None where a side is open."""
        if (fences := self.common_fences()) is None:
            return None
        if np.unique(fences.nearest(np.array([-FARTHEST, FARTHEST])).upper).size > 1:
            return None  # There is a gap between them, so not every value between is kept.
        column = self.inputs.columns[0]
        lower, upper = (in_own_units(edge, column).tolist()[0] for edge in self.edges(fences))
        return None if pd.isna(lower) else lower, None if pd.isna(upper) else upper

    def expected(self, rows: Ints | slice, instead: Floats | None = None) -> Expectation:
        """What these rows' cells should have been, less the origin; NaN where nothing is known."""
        taken = self.rows(rows, instead)
        values = np.full(len(taken.values), np.nan)
        found = self.fit.fitted.expected(taken) or Expectation(
            np.zeros(len(values), np.int64), values
        )
        with np.errstate(over="ignore"):
            values = np.exp(found.values) if self.inputs.log else found.values
        if (unknown := np.isnan(values)).any() and self._medians is not None:
            own = self._medians[
                -1 if self.assignment.groups is None else self.assignment.groups[rows]
            ]
            if self.assignment.pooled is not None:
                own = np.where(self.assignment.pooled[rows], self._medians[-1], own)
            values = np.where(unknown, own, values)
        return found._replace(values=values)

    @cached_property
    def _medians(self) -> Floats | None:
        if self.given_edges and self.rule.action != "replace":
            return None
        if self.fit.medians is None and self.fitted and self.fit.keys is None:
            return medians_of(self.inputs)
        return self.fit.medians

    def _flag(self) -> Mask:
        inputs, unfitted = self.inputs, self.assignment.unfitted
        if self.given_edges:
            return inputs.only_usable(outside_edges(inputs.columns[0].raw, *self.given_edges))
        flagged, self._scores = self.fit.fitted.judge(self.rows(slice(None)))
        flagged = inputs.only_usable(flagged if unfitted is None else flagged & ~unfitted)
        if self.rule.min_deviation is not None:
            rows = np.flatnonzero(flagged)
            if (fences := self.fences(rows)) is not None:
                flagged[rows] = fences.outside(inputs.take(rows)[:, 0], np.arange(len(rows)))
        return flagged

    def _judge_zeros(self) -> dict[str, int]:
        """A zero under `log` is an outlier, unless zeros are usual in its group or in all rows."""
        if (zeros := self.inputs.zeros) is None:
            return {}
        rows = np.flatnonzero(in_any_column(zeros))
        odd = zeros[rows]
        if (usual := self.fit.usual_zeros) is not None:
            odd &= ~(
                usual[-1]
                | usual[-1 if self.assignment.groups is None else self.assignment.groups[rows]]
            )
        outliers = in_any_column(odd) & (getattr(self.rule.detector, "side", None) != "upper")
        if (fences := self.fences(rows)) is not None:
            outliers &= fences.lower != -np.inf
        certain = np.zeros(len(zeros), bool) if self.certain is None else self.certain.copy()
        certain[rows[outliers]] = True
        self.certain, self.odd_zeros = certain, np.zeros_like(zeros)
        self.odd_zeros[rows[outliers]] = odd[outliers]
        count = int(np.count_nonzero(~(certain | self.inputs.only_usable(~certain))[rows]))
        return {"zero has no logarithm": count} if count else {}

    def _borderline(self, rows: Ints) -> int:
        limits = self.fit.fitted.limits(self.rows(rows))
        return int(np.count_nonzero(self.scores(rows) <= _BORDERLINE * limits))

    def _without_logarithm(self) -> int:
        return max(
            len(column.raw) if column.kind == "date" else int(np.count_nonzero(column.raw < 0))
            for column in self.inputs.columns[: self.inputs.judged]
        )

    def _evidence(self) -> Floats | None:
        if not self.rule.detector.blames_one_cell:
            return None
        judged = (
            np.ones(len(self.inputs), bool)
            if self.assignment.unfitted is None
            else ~self.assignment.unfitted
        )
        return self.fit.fitted.evidence(self.rows(np.flatnonzero(self.inputs.only_usable(judged))))


def _find_empty_columns(
    inputs: Inputs, missing_counts: Ints | None, reference_missing: Floats | None
) -> frozenset[Hashable]:
    if missing_counts is None:
        return frozenset()
    is_empty = missing_counts == len(inputs) - inputs.out_of_scope
    if reference_missing is not None:
        is_empty |= reference_missing == 1
    return frozenset(compress(inputs.rule.columns, is_empty))


def _unjudged_cells(inputs: Inputs, missing: Ints | None, usual: Floats | None) -> dict[str, float]:
    """Counted beyond the share that was `usual` in each column of the reference."""
    if missing is None:
        return {}
    rows, cells = len(inputs) - inputs.out_of_scope, {}
    shares = np.zeros(len(missing)) if usual is None else usual
    for name, count, share in zip(inputs.rule.columns, missing.tolist(), shares, strict=True):
        if share == 1:
            cells[f"{name} had no values in the reference"] = rows - count
        else:
            cells[f"{name} is missing"] = count - share * rows
    return cells


def union(verdicts: Iterable[Verdict], rows: int) -> Mask:
    """Which of the rows any of the verdicts flags."""
    bits = np.zeros((rows + 7) // 8, np.uint8)
    for verdict in verdicts:
        bits |= verdict.bits
    return np.unpackbits(bits, count=rows).view(bool)
