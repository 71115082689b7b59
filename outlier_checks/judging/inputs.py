"""What one rule reads from a table, as the floats that its method takes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask, in_any_column
from outlier_checks.detectors.core.fitted import Grouped
from outlier_checks.detectors.core.grouping import stable_order
from outlier_checks.detectors.core.squares import sums_of_squares
from outlier_checks.detectors.numerics.sampling import rows_where, take_rows
from outlier_checks.judging.column import Column
from outlier_checks.judging.encoding import Encoding
from outlier_checks.judging.source import ColumnSource
from outlier_checks.judging.tally import MISSING
from outlier_checks.spec.rule import Rule

# Some formats write the largest float for "no data". Judged as this, it overflows no formula.
_LARGEST = 1e290


class Inputs:
    """Raises `DataError` when a column is absent, repeated or of the wrong kind."""

    def __init__(
        self,
        rule: Rule,
        source: ColumnSource,
        encodings: list[Encoding] | None = None,
        *,
        portable: bool = False,
    ) -> None:
        """Without the `encodings` of a fit it chooses them; `portable` ones suit other tables."""
        self.rule, self.source = rule, source
        self.log = rule.transform == "log"
        self.scope = source.scope(rule)
        self.judged = len(rule.columns)
        self.columns = [self._in_scope(source.column(name, rule)) for name in rule.columns]
        """The `judged` columns, and then those that the method only reads."""
        for place, name in enumerate(rule.detector.context, self.judged):
            kind = encodings[place].kind if encodings else "empty"
            as_labels = None if kind == "empty" else kind == "label"
            self.columns.append(self._in_scope(source.context(name, rule, as_labels=as_labels)))
        self.groups = source.groups(rule) if rule.group_by else None
        self.encodings = encodings or [
            Encoding.of(column, log=self.is_log(place), portable=portable or place >= self.judged)
            for place, column in enumerate(self.columns)
        ]
        self._capped = False
        self._held: Floats | None = None
        self.usable: Mask | None = None
        """The rows that a fit may use and a method can judge; None when that is all of them."""
        self.infinite: Mask | None = None
        self.zeros: Mask | None = None
        """Shaped (rows, judged): the cells that have no logarithm because they are zero."""
        self.out_of_scope = 0 if self.scope is None else int(np.count_nonzero(~self.scope))
        self.unjudged: dict[str, int] = {}
        """How many rows no fit can judge, and why. Rows with `zeros` are not among them."""
        # One quick pass: any value that is missing, infinite or huge spoils the sum.
        if not np.isfinite(sums_of_squares(self.values.ravel("K")[None])[0]):
            self._set_aside()
        self.sort_keys = [source.sort_key(name, rule) for name in rule.order_by]
        for key in self.sort_keys:
            if key.missing is not None and (unplaced := self.only_usable(key.missing)).any():
                self.usable = self.only_usable(~unplaced)
                self.unjudged[f"{key.name}, which orders the rows, is missing"] = int(
                    unplaced.sum()
                )

    def __len__(self) -> int:
        return len(self.source.frame)

    def is_log(self, place: int) -> bool:
        return self.log and place < self.judged

    def only_usable(self, rows: Mask) -> Mask:
        return rows if self.usable is None else rows & self.usable

    @property
    def values(self) -> Floats:
        """Shaped (rows, columns). They are held until `release`."""
        if self._held is None:
            self._held = np.asfortranarray(self._encoded(slice(None)))
        return self._held

    def take(self, rows: Ints | slice) -> Floats:
        return self._encoded(rows) if self._held is None else self._held[rows]

    def release(self) -> None:
        """As floats the values can be many times the table; `take` encodes some of them anew."""
        self._held = None

    def grouped(self, *, pooled: bool = False) -> Grouped:
        """The usable rows, group after group; or `pooled`, as one group."""
        groups, counts = None if pooled else self.groups, self.source.counts
        categorical = tuple(column.kind == "label" for column in self.columns)
        if groups is None and not self.sort_keys and self.rule.detector.sequence is None:
            if self.usable is None:
                return Grouped(self.values, np.array([len(self)]), categorical, counts)
            values = rows_where(self.values, self.usable)
            counts = None if counts is None else counts[self.usable]
            return Grouped(values, np.array([len(values)]), categorical, counts)
        if groups is not None and not self.sort_keys:
            order, sizes = groups.bucketed(self.usable)
        elif groups is None and not self.sort_keys and self.usable is None:
            return Grouped(self.values, np.array([len(self)]), categorical)
        else:
            order, sizes = self._in_sequence()
        times = None
        if self.sort_keys and (first := self.sort_keys[0]).is_time:
            seconds, ticks = np.divmod(first.raw[order], first.ticks_per_second)
            times = (seconds - seconds[:1]) + ticks / first.ticks_per_second
        counts = None if counts is None else counts[order]
        return Grouped(take_rows(self.values, order), sizes, categorical, counts, order, times)

    def _in_sequence(self) -> tuple[Ints, Ints]:
        order = np.flatnonzero(self.only_usable(np.ones(len(self), bool)))
        for key in reversed(self.sort_keys):
            order = order[np.argsort(key.raw[order], kind="stable")]
        if self.groups is None:
            return order, np.array([len(order)])
        codes, count = self.groups.codes[order], self.groups.count
        return order[stable_order(codes, count)], np.bincount(codes, minlength=count)

    def _in_scope(self, column: Column) -> Column:
        if self.scope is None:
            return column
        missing = ~self.scope if column.missing is None else column.missing | ~self.scope
        return replace(column, missing=missing)

    def _encoded(self, rows: Ints | slice) -> Floats:
        encoded = (
            encoding.encode(column, rows, log=self.is_log(place))
            for place, (encoding, column) in enumerate(
                zip(self.encodings, self.columns, strict=True)
            )
        )
        values = _side_by_side(encoded, len(self.columns))
        # An infinity among the columns that are only read is not this rule's to flag.
        context = values[:, self.judged :]
        if context.size:
            context[np.isinf(context)] = np.nan
        return _capped(values) if self._capped else values

    def _set_aside(self) -> None:
        values = self.values
        if max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > _LARGEST:
            self._capped, self._held = True, _capped(values)
            infinite = in_any_column(np.isinf(values))
            self.infinite = infinite if infinite.any() else None
        gaps = np.isnan(values[:, : self.judged])
        absent = ~in_any_column(~gaps) if self.rule.detector.takes_missing else in_any_column(gaps)
        if self.infinite is not None:
            absent &= ~self.infinite
            self.usable = ~(absent | self.infinite)
        elif absent.any():
            self.usable = ~absent
        if self.log:
            zeros = np.array([_is_zero(column) for column in self.columns[: self.judged]]).T
            if zeros.any():
                self.zeros = zeros
                absent &= ~in_any_column(zeros)
        if missing := int(np.count_nonzero(absent)) - self.out_of_scope:
            self.unjudged[MISSING] = missing


def _is_zero(column: Column) -> Mask:
    zero: Mask = column.raw == 0
    return zero if column.missing is None else zero & ~column.missing


def _capped(values: Floats) -> Floats:
    capped = values.clip(-_LARGEST, _LARGEST)
    np.copyto(capped, values, where=np.isinf(values))
    return capped


def _side_by_side(columns: Iterator[Floats], count: int) -> Floats:
    first = next(columns)
    if count == 1:
        return first[:, None]
    stacked = np.empty((count, len(first)))
    stacked[0] = first
    del first
    for place in stacked[1:]:
        place[:] = next(columns)
    return stacked.T
