"""Which entry of a fit judges each row, and which rows have none."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.fitted import RowsToJudge
from outlier_checks.judging.fit import Fit
from outlier_checks.judging.inputs import Inputs

_MAX_REASONS = 4


class Assignment:
    """A row whose group is new or too small goes by the rule's `unjudged`."""

    def __init__(self, inputs: Inputs, fit: Fit, *, fitted: bool) -> None:
        self._inputs, self._fit, self._fitted = inputs, fit, fitted
        self._positions = self._positions_in_fit()
        rule = inputs.rule
        self.groups = self._group_entries()
        """The entry of each row's own group, or -1; None without groups."""
        self.entries = self.groups if rule.detector.learns else None
        """The entry that judges each row."""
        self.pooled: Mask | None = None
        """The rows that the fit over all groups judges, for want of their own."""
        self.unfitted = self._lacking()
        """The usable rows that no entry judges."""
        if self.unfitted is not None and (chosen := self._to_pool(self.unfitted)) is not None:
            assert self.entries is not None
            self.entries, self.pooled = np.where(chosen, -1, self.entries), chosen
            self.unfitted = left if (left := self.unfitted & ~chosen).any() else None

    def rows(self, rows: Ints | slice, values: Floats | None = None) -> RowsToJudge:
        """These rows as the fit takes them; or as they would be, if they held `values`."""
        entries = None if self.entries is None else self.entries[rows]
        positions = rows if self._positions is None else self._positions[rows]
        values = self._inputs.take(rows) if values is None else values
        return RowsToJudge(values, entries, positions, self._fitted)

    def why_unfitted(self) -> dict[str, int]:
        """The `unfitted` rows, counted by reason."""
        if self.unfitted is None:
            return {}
        reasons, why = Counter[str](), self._fit.fitted.why_unfitted()
        if self.entries is None:
            return {why if isinstance(why, str) else why[-1]: int(self.unfitted.sum())}
        entries = self.entries[self.unfitted]
        known = entries[entries >= 0]
        reasons["the baseline never saw the group"] = len(entries) - len(known)
        if isinstance(why, str):
            reasons[f"within the group, {why}"] = len(known)
        else:
            for entry, count in zip(*np.unique(known, return_counts=True), strict=True):
                reasons[f"within the group, {why[int(entry)]}"] += int(count)
        shown = dict((+reasons).most_common(_MAX_REASONS))
        if rest := reasons.total() - sum(shown.values()):
            shown["other groups could not be fitted"] = rest
        return shown

    def _group_entries(self) -> Ints | None:
        if (groups := self._inputs.groups) is None:
            return None
        if self._fit.keys is None:
            return groups.codes
        codes, keys = groups.present()
        entry_of: Ints = np.full(groups.count, -1)
        entry_of[codes] = list(map(self._fit.entry_of, keys))
        return entry_of.take(groups.codes)

    def _positions_in_fit(self) -> Ints | None:
        if self._fit.positions is None or self._inputs.source.positions is None:
            return None
        return pd.Index(self._fit.positions).get_indexer(pd.Index(self._inputs.source.positions))

    def _lacking(self) -> Mask | None:
        inputs, has_fit, groups = self._inputs, self._fit.fitted.has_fit(), self._inputs.groups
        lacking = self._fit.fitted.lacks_fit(self.rows(slice(None)))
        if self.entries is None or groups is None:
            lacking = lacking if has_fit[-1] else np.ones(len(inputs), bool)
        elif self._fit.keys is not None or not has_fit[: groups.count][groups.sizes > 0].all():
            # Entry -1 is that of all rows together, which is no group's own.
            whole_group = np.append(~has_fit, True).take(self.entries)
            lacking = whole_group if lacking is None else lacking | whole_group
        if lacking is None or not (lacking := inputs.only_usable(lacking)).any():
            return None
        return lacking

    def _to_pool(self, lacking: Mask) -> Mask | None:
        """By default, just the rows that are outliers in every group and in all rows together."""
        rule, has_fit = self._inputs.rule, self._fit.fitted.has_fit()
        if self.entries is None or not rule.detector.has_baseline or not has_fit[-1]:
            return None
        if rule.unjudged == "pooled":
            return lacking
        if rule.unjudged is not None or not has_fit[:-1].any():
            return None
        everywhere, rows = np.zeros(len(lacking), bool), np.flatnonzero(lacking)
        everywhere[rows] = self._fit.fitted.judge_by_all(self.rows(rows))
        return everywhere
