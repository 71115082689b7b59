"""A batch and those before it as one table: a row for each batch, a column for each metric."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Mask
from outlier_checks.history.arrays import is_known
from outlier_checks.history.record import AMOUNTS, LARGEST_LOG, BatchRecord, ColumnRecord, Metric

_ADDED = {"rows": 1, "distinct": 2}
"""Added to a count before its log is taken: 0 has none, and from 1 to 2 is no great change."""
_CYCLE_STARTS: dict[float, int] = {
    **dict.fromkeys((6, 11, 23), 0),
    **dict.fromkeys((4, 7, 12, 28, 29, 30, 31, 52, 53, 365, 366), 1),
}
"""The number that follows the last hour, weekday, day, week, month or quarter."""


class Timeline:
    """The last row is the batch to judge, and the columns are its metrics."""

    def __init__(self, records: Sequence[BatchRecord]) -> None:
        self.records = records
        self.metrics, table, self.unnamed = _line_up(records)
        """`unnamed` marks where a batch does not name a category, so that its share is a bound."""
        self.values, self.counts = table
        """`values` is NaN where a batch lacks the metric; `counts` are the cells it rests on."""
        self.kinds = np.array([metric.kind for metric in self.metrics])
        self.is_amount = np.array([metric.kind in AMOUNTS for metric in self.metrics])
        self._added = np.array([_ADDED.get(metric.kind, 0) for metric in self.metrics])
        self.flagged, touched = self._flagged_and_touched()
        has_failed = np.array([record.status == "failed" for record in records])[:, None]
        self.failed = touched & has_failed
        """Where a fault that nobody accepted may have moved the value, flagged or not."""
        self.accepted = touched & ~has_failed
        self.scaled = self.scale(self.values)
        self.past = np.where(self.failed, np.nan, self.scaled)[:-1]
        """The scaled values to learn from."""

    def _flagged_and_touched(self) -> tuple[Mask, Mask]:
        """A flagged metric touches all those of its column; the rows touch all distinct counts."""
        flagged, touched = np.zeros((2, *self.values.shape), bool)
        places = {metric: place for place, metric in enumerate(self.metrics)}
        columns = np.array([metric.column for metric in self.metrics], object)
        for row, record in enumerate(self.records):
            for metric in record.flagged:
                if metric in places:
                    flagged[row, places[metric]] = True
                touched[row] |= columns == metric.column
                if metric.kind == "rows":
                    touched[row] |= self.kinds == "distinct"
        return flagged, touched

    def scale(self, values: Floats) -> Floats:
        """To where errors are alike at any level: logs of amounts, arcsine roots of shares."""
        logs = np.log(np.where(self.is_amount, values + self._added, 1))
        return np.where(self.is_amount, logs, np.arcsin(np.sqrt(np.clip(values, 0, 1))))

    def unscale(self, scaled: Floats) -> Floats:
        amounts = np.maximum(np.exp(np.minimum(scaled, LARGEST_LOG)) - self._added, 0)
        return np.where(self.is_amount, amounts, np.sin(np.clip(scaled, 0, np.pi / 2)) ** 2)


def _line_up(records: Sequence[BatchRecord]) -> tuple[list[Metric], Floats, Mask]:
    """The metrics to compare, their values and counts, and where a category goes unnamed."""
    places, table = _tabulate(records)
    # Where a batch does not name a category, the share of its unnamed ones stands in.
    stand_ins = [places.get(Metric(m.kind, m.column), place) for m, place in places.items()]
    filled = np.where(np.isnan(table), table[:, :, stand_ins], table)
    unnamed = np.isnan(table[0]) & is_known(filled[0])

    moving = {name for name in records[-1].columns if _moves_on(name, records)}
    in_last = is_known(filled[0, -1]).tolist()
    metrics = [
        metric
        for metric, place in places.items()
        if in_last[place] and not metric.is_stand_in
        if metric.column not in moving or metric.kind in ("missing", "numbers")
    ]
    kept = [places[metric] for metric in metrics]
    return metrics, filled[:, :, kept], unnamed[:, kept]


def _tabulate(records: Sequence[BatchRecord]) -> tuple[dict[Metric, int], Floats]:
    """The column of every metric that any batch has, and a table each of values and counts."""
    # Most batches share one tuple of metrics, whose columns are then looked up only once.
    layouts = {id(record.points.metrics): record.points.metrics for record in reversed(records)}
    places: dict[Metric, int] = {}
    columns = {
        layout: np.array([places.setdefault(metric, len(places)) for metric in metrics])
        for layout, metrics in layouts.items()
    }
    table = np.full((2, len(records), len(places)), np.nan)
    for row, record in enumerate(records):
        table[:, row, columns[id(record.points.metrics)]] = record.points.table
    return places, table


def _moves_on(name: str, records: Sequence[BatchRecord]) -> bool:
    """Whether the column is meant to change: a part of the date, a load number or a run id."""
    column = records[-1].columns[name]
    if not (column.date_parts or column.categories or column.distinct == 1):
        return False
    past = [r.columns[name] for r in records[:-1] if name in r.columns and r.status != "failed"]
    past = [earlier for earlier in past if earlier.distinct]
    if not past:
        return False
    for part in column.date_parts:
        if sum(part in earlier.date_parts for earlier in past) >= 0.75 * len(past):
            return True
    before, now = _only_number(past[-1]), _only_number(column)
    if now - before == 1 or now == _CYCLE_STARTS.get(before):
        return True
    labels = [earlier.categories.keys() for earlier in past if earlier.categories][-9:]
    renewed = [one.isdisjoint(following) for one, following in pairwise(labels)]
    return sum(renewed) > len(renewed) / 2


def _only_number(column: ColumnRecord) -> float:
    """The value of a column that holds one number, which is not negative; else NaN."""
    if column.distinct != 1 or not column.numbers or column.negative:
        return np.nan
    if column.zeros:
        return 0
    return column.size or np.nan
