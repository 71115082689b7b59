"""The columns of a table, as rules name them: real, derived, or a level of the index."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.errors import DataError, did_you_mean
from outlier_checks.judging.column import Column, read_quantity
from outlier_checks.judging.groups import Groups
from outlier_checks.judging.labels import read_labels
from outlier_checks.spec.expressions.evaluate import evaluate, holds
from outlier_checks.spec.normalization import normalize_column, normalize_value
from outlier_checks.spec.rule import Rule

Found = TypeVar("Found")


class ColumnSource:
    """Each column, condition and grouping is read once, however many rules ask for it."""

    def __init__(
        self,
        frame: pd.DataFrame,
        positions: Ints | None = None,
        counts: Ints | None = None,
        names: Sequence[Hashable] = (),
    ) -> None:
        self.frame = frame
        self.names = names
        """More that a misspelt name may have meant: derived values, and columns not read."""
        self.positions = positions
        """Where each row stands in a larger table; None if this is all of it."""
        self.counts = counts
        """How many rows of that table each stands for; None if one."""
        self._read: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def _once(self, key: Hashable, read: Callable[[], Found]) -> Found:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._read:
                self._read[key] = read()
        found: Found = self._read[key]
        return found

    def real(self, name: Hashable) -> pd.Series:
        """A column of the table, or else a level of its index, with its cells as stored."""
        frame = self.frame
        # pandas builds an index's lookup table on first use, which two threads must not race.
        with self._locks.setdefault("names", threading.Lock()):
            if name not in frame.columns:
                if name is not None and frame.index.names.count(name) == 1:
                    level = frame.index.get_level_values(frame.index.names.index(name))
                    return level.to_series(frame.index)
                hint = did_you_mean(name, [*frame.columns, *(n for n in self.names if n != name)])
                raise DataError(f'column "{name}" is not in the table{hint}')
            found: Any = frame[name]
        if not isinstance(found, pd.Series):
            raise DataError(f'{found.shape[1]} columns are named "{name}"; rename all but one')
        return found

    def get_normalized(self, name: Hashable) -> pd.Series:
        """A `real` column with trimmed NFC text. Rules compare no other form, on any backend."""
        return self._once(("normalized", name), lambda: normalize_column(self.real(name)))

    def series(self, name: Hashable, rule: Rule) -> pd.Series:
        if (expression := rule.derived.get(name)) is None:
            return self.get_normalized(name)

        def derive() -> pd.Series:
            values = evaluate(expression, self.get_normalized)
            values = values if expression.names else values.repeat(len(self.frame))
            return pd.Series(values.array, self.frame.index, name=name, copy=False)

        return self._once(("derived", name, expression), derive)

    def side_by_side(self, columns: list[pd.Series]) -> pd.DataFrame:
        """Some of this table's columns, indexed by the `positions` of their rows."""
        index = pd.Index(range(len(self.frame)) if self.positions is None else self.positions)
        return pd.DataFrame({c.name: c.set_axis(index) for c in columns}, index, copy=False)

    def scope(self, rule: Rule) -> Mask | None:
        """The rows of which the rule's `where` is true; None without one."""
        if (where := rule.where) is None:
            return None
        in_scope = self._once(where, lambda: holds(where, self.get_normalized))
        return np.broadcast_to(in_scope, len(self.frame))

    def column(self, name: Hashable, rule: Rule) -> Column:
        """One that the rule judges. Its `series` is as stored, since actions copy its cells."""
        read = read_labels if rule.detector.reads_labels else read_quantity
        key = name, rule.derived.get(name), rule.ignore, read
        column = self._once(key, lambda: read(self.series(name, rule), _normalize_ignore(rule)))
        return column if name in rule.derived else replace(column, series=self.real(name))

    def context(self, name: Hashable, rule: Rule, *, as_labels: bool | None) -> Column:
        """Unless a fit has settled `as_labels`, it holds categories if it holds no quantities."""
        series = self.series(name, rule)
        if as_labels is False:
            return read_quantity(series, _normalize_ignore(rule))
        if as_labels is None and not isinstance(series.dtype, pd.CategoricalDtype):
            with suppress(DataError):
                return read_quantity(series, _normalize_ignore(rule))
        return read_labels(series)

    def groups(self, rule: Rule) -> Groups:
        key = "groups", *((name, rule.derived.get(name)) for name in rule.group_by)
        return self._once(key, lambda: Groups([self.series(n, rule) for n in rule.group_by]))

    def sort_key(self, name: Hashable, rule: Rule) -> Column:
        """A column whose `raw` sorts as the named one does."""
        series = self.series(name, rule)
        missing = series.isna().to_numpy()
        if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
            codes: NDArray[Any] = series.cat.codes.to_numpy()
            return Column(series, "number", codes, missing)
        inferred_type = pd.api.types.infer_dtype(series, skipna=True)
        if inferred_type == "decimal":
            # As floats, ids above 2**53 would tie.
            return Column(series, "number", pd.factorize(series, sort=True)[0], missing)
        if inferred_type == "string":
            with suppress(ValueError):
                series = pd.to_datetime(series, format="ISO8601", utc=True)
        column = read_quantity(series)
        return Column(series, column.kind, column.raw, missing, column.unit, column.zone)


def _normalize_ignore(rule: Rule) -> tuple[Any, ...]:
    return tuple(map(normalize_value, rule.ignore))
