"""Reduce what was measured of a batch to the record that a history may keep."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from datetime import datetime

from outlier_checks.history.columns import ColumnMetrics
from outlier_checks.history.date_parts import DateParts
from outlier_checks.history.metrics import Metrics
from outlier_checks.history.moments import name_of
from outlier_checks.history.record import (
    LARGEST_LOG,
    NUMBERS_FOR_SIZE,
    ROWS_TO_NAME,
    BatchRecord,
    ColumnRecord,
)

_ROWS_FOR_CATEGORIES = 10


def summarize(
    metrics: Metrics,
    moment: datetime,
    step: float,
    ignored: Collection[str],
    earlier: Sequence[BatchRecord],
) -> BatchRecord:
    """The record of a batch not yet judged. `step` is the usual seconds between batches."""
    date_parts = DateParts(moment, step)
    columns = {}
    for name, column in metrics.columns.items():
        if name in ignored:
            continue
        has_categories = _has_categories(column)
        columns[name] = ColumnRecord(
            missing=metrics.rows - column.sketch.total,
            distinct=column.sketch.distinct,
            numbers=column.numbers,
            zeros=column.zeros,
            negative=column.negative,
            infinite=column.infinite,
            size=_size(column),
            categories=_named_categories(name, column, earlier) if has_categories else None,
            date_parts=date_parts.matching(column.values or ()),
        )
    return BatchRecord(
        batch=name_of(moment),
        status="skipped",
        rows=metrics.rows,
        repeated=metrics.rows - metrics.identities.distinct if columns or metrics.key else 0,
        columns=columns,
    )


def _size(column: ColumnMetrics) -> float | None:
    """The geometric mean, to four digits."""
    if column.log_count < NUMBERS_FOR_SIZE:
        return None
    mean_log = min(column.log_sum / column.log_count, LARGEST_LOG)
    return float(f"{math.exp(mean_log):.4g}")


def _has_categories(column: ColumnMetrics) -> bool:
    """Names and ids, of which most rows have their own, are not categories."""
    if column.values is None or column.numbers:
        return False
    return column.sketch.total >= max(_ROWS_FOR_CATEGORIES, 2 * len(column.values))


def _named_categories(
    name: str, column: ColumnMetrics, earlier: Sequence[BatchRecord]
) -> dict[str, int]:
    """The rows of each category that is common enough to name, or that an earlier batch named."""

    def was_named(category: str) -> bool:
        before = (record.columns[name] for record in reversed(earlier) if name in record.columns)
        return any(category in (past.categories or ()) for past in before)

    counts = sorted((str(value), rows) for value, rows in (column.values or {}).items())
    return {text: rows for text, rows in counts if rows >= ROWS_TO_NAME or was_named(text)}
