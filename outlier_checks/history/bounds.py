"""What needs no statistics: the fixed bounds, and columns that have gone."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

from outlier_checks.detectors.core.options import rows_in
from outlier_checks.errors import count_of, did_you_mean
from outlier_checks.history.bands import MIN_BATCHES, Band, Bands
from outlier_checks.history.columns import writable
from outlier_checks.history.metrics import Metrics
from outlier_checks.history.reasons import listed, percent
from outlier_checks.history.record import BatchRecord, Metric
from outlier_checks.spec.batch import BatchOptions


def fixed_bounds(metrics: Metrics, options: BatchOptions) -> Iterator[Band]:
    if options.rows.min is not None or options.rows.max is not None:
        yield _rows_band(metrics.rows, options.rows.min, options.rows.max)
    if metrics.rows:
        for column, amount in options.missing.items():
            yield _missing_band(metrics, writable(column), amount)


def _rows_band(rows: int, fewest: int | None, most: int | None) -> Band:
    reason = None
    if fewest is not None and rows < fewest:
        reason = f"{count_of(rows, 'row')}, where at least {fewest:,} are required"
    if most is not None and rows > most:
        reason = f"{count_of(rows, 'row')}, where at most {most:,} are allowed"
    upper = math.nan if most is None else most
    return Band(Metric("rows"), rows, lower=fewest or 0, upper=upper, reason=reason)


def _missing_band(metrics: Metrics, name: str, amount: int | float) -> Band:
    rows, allowed = metrics.rows, rows_in(amount, metrics.rows)
    band = Band(Metric("missing", name), 1.0, lower=0, upper=allowed / rows)
    if name not in metrics.columns:
        hint = did_you_mean(name, metrics.columns)
        reason = f'the column "{name}", which has a bound on missing values, is absent{hint}'
        return band._replace(reason=reason)
    missing = rows - metrics.columns[name].sketch.total
    band = band._replace(value=missing / rows)
    if missing <= allowed:
        return band
    bound = f"{amount:,}" if isinstance(amount, int) else f"{100 * amount:g}%"
    found = f"{count_of(missing, 'row')} ({percent(band.value)})"
    return band._replace(reason=f"{name} is missing in {found}, where the most allowed is {bound}")


def with_bound(bands: Bands, bound: Band) -> Bands:
    """A broken bound speaks for its metric, in place of a reason that the history gave."""
    if (band := bands.get(bound.metric)) is None:
        return bands | {bound.metric: bound}
    if bound.reason is None:
        return bands
    same_cause = [other for other in bands.values() if band.reason and other.reason == band.reason]
    # What moved in other columns keeps the reason that names them.
    explained = [other for other in same_cause if other.metric.column == bound.metric.column]
    if bound.metric.kind == "rows":
        explained += [other for other in same_cause if other.metric.kind == "distinct"]
    replaced = {other.metric: other._replace(reason=bound.reason) for other in explained}
    return bands | replaced | {bound.metric: bound._replace(expected=band.expected)}


def absent_columns(
    record: BatchRecord, earlier: Sequence[BatchRecord], ignored: Collection[str]
) -> Bands:
    """Columns that each of the last batches had. One that comes and goes is no fault."""
    good = [other.columns for other in earlier if other.status != "failed" and other.rows]
    if len(good) < MIN_BATCHES or not record.rows:
        return {}
    gone = [name for name in good[-1] if name not in record.columns and name not in ignored]
    gone = [name for name in gone if all(name in columns for columns in good[-MIN_BATCHES:])]
    if not gone:
        return {}
    reason = f"the batch lacks {listed(gone)}, which earlier batches had"
    metrics = [Metric("missing", name) for name in gone]
    return {metric: Band(metric, 1.0, reason=reason) for metric in metrics}
