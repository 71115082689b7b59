"""What to change when a table is written, in terms of the file's own columns."""

from __future__ import annotations

import decimal
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.files.arrays import Array, Positions, take_rows, whole


@dataclass(frozen=True)
class Change:
    rows: Positions
    """Ascending, and all among the rows that are written."""
    values: Array

    def within(self, start: int, stop: int) -> Change:
        part = slice(*self.rows.searchsorted([start, stop]))
        return Change(self.rows[part] - start, self.values[part])


@dataclass(frozen=True)
class BlockEdits:
    rows: Positions
    """The rows to write, ascending."""
    changed: dict[int, Change]
    added: dict[str, Array]
    """New columns, with a value for each of `rows`."""
    removed: set[int]

    def within(self, start: int, stop: int) -> BlockEdits:
        """The edits of a run of rows, counted from its start."""
        part = slice(*self.rows.searchsorted([start, stop]))
        changed = {at: change.within(start, stop) for at, change in self.changed.items()}
        return BlockEdits(
            self.rows[part] - start,
            {at: change for at, change in changed.items() if len(change.rows)},
            {name: values[part] for name, values in self.added.items()},
            self.removed,
        )

    def apply(self, table: pa.Table, nullified: set[int]) -> pa.Table:
        for at in nullified:
            table = table.set_column(at, table.field(at).with_nullable(True), table[at])
        for at, change in self.changed.items():
            table = table.set_column(at, table.field(at), with_change(table[at], change))
        if len(self.rows) < table.num_rows:
            columns = [take_rows(column, self.rows) for column in table.columns]
            table = pa.Table.from_arrays(columns, schema=table.schema)
        for name, values in self.added.items():
            table = table.append_column(name, values)
        return table.select([at for at in range(table.num_columns) if at not in self.removed])


def with_change(column: Array, change: Change) -> Array:
    if change.values.null_count == len(change.values):
        values = pa.nulls(len(change.values), column.type)
    else:
        values = _as_type_of(whole(take_rows(column, change.rows)), change.values)
    picks = np.arange(len(column))
    picks[change.rows] = len(column) + np.arange(len(values))
    return take_rows(pa.chunked_array([*column.chunks, values], column.type), picks)


def _as_type_of(old: Array, new: Array) -> Array:
    """Where the type is too coarse, round away from the old value, so as to stay in the fence."""
    if old.type == new.type:
        return new
    if pa.types.is_dictionary(old.type):
        return _as_type_of(old.dictionary_decode(), new).dictionary_encode().cast(old.type)
    if pa.types.is_decimal(old.type) or pa.types.is_integer(old.type):
        step = decimal.Decimal(1).scaleb(-getattr(old.type, "scale", 0))
        pairs = zip(old.to_pylist(), new.to_pylist(), strict=True)
        rounded = [_inward(before, after, step) for before, after in pairs]
        return pa.array(rounded).cast(old.type)
    if pa.types.is_timestamp(new.type) and pa.types.is_temporal(old.type):
        units = {"s": "second", "ms": "millisecond", "us": "microsecond", "ns": "nanosecond"}
        unit = units.get(getattr(old.type, "unit", ""), "day")
        lower, upper = pc.floor_temporal(new, unit=unit), pc.ceil_temporal(new, unit=unit)
        lower, upper = lower.cast(old.type), upper.cast(old.type)
        return pc.if_else(pc.less(lower, old).fill_null(True), lower, upper)
    return new.cast(old.type, safe=False)


def _inward(old: float | None, new: float | None, step: decimal.Decimal) -> decimal.Decimal | None:
    if new is None:
        return None
    rounding = decimal.ROUND_FLOOR if old is None or new < old else decimal.ROUND_CEILING
    return decimal.Decimal(str(new)).quantize(step, rounding, decimal.Context(prec=76))
