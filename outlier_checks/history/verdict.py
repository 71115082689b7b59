"""Judge a batch by its fixed bounds and by its history, and record it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import pandas as pd

from outlier_checks.errors import count_of
from outlier_checks.history.bands import (
    MIN_BATCHES,
    Band,
    Bands,
    bands_for,
    step_before,
    values_of,
    within_reach,
)
from outlier_checks.history.bounds import absent_columns, fixed_bounds, with_bound
from outlier_checks.history.columns import writable
from outlier_checks.history.history import History, latest
from outlier_checks.history.metrics import Metrics
from outlier_checks.history.moments import instant_of, parse_moment
from outlier_checks.history.reasons import explained
from outlier_checks.history.record import RUN_FAILED, BatchRecord
from outlier_checks.history.summary import summarize
from outlier_checks.history.trends import MetricTrend, trends_of
from outlier_checks.spec.batch import BatchOptions

BatchStatus = Literal["passed", "failed", "warned", "skipped"]

_REASONS_IN_MESSAGE = 3
_NUMBERS = dict.fromkeys(["value", "expected", "lower", "upper"], float)
_COLUMNS = {"metric": object, "column": object, **_NUMBERS, "flagged": bool, "reason": object}


@dataclass(frozen=True, eq=False)
class BatchVerdict:
    """How a batch fared as a whole."""

    status: BatchStatus
    message: str
    reasons: list[str]
    """One for each cause."""
    name: str
    history: History | None
    """With this batch in it."""
    _record: BatchRecord = field(repr=False)
    _bands: Bands = field(repr=False)
    _options: BatchOptions = field(repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each metric. One that was not judged has neither `lower` nor `upper`."""
        rows = [
            (metric.title, metric.column, *band.numbers, band.reason is not None, band.reason)
            for metric, band in (values_of(self._record) | self._bands).items()
        ]
        return pd.DataFrame(rows, columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)

    def trends(self, limit: int) -> list[MetricTrend]:
        """At most `limit` metrics over time: the flagged ones first, and always the rows."""
        if self.history is None:
            return []
        earlier = self.history.before(self._record.instant)
        bands = values_of(self._record) | self._bands
        return trends_of(self._record, bands, earlier, self._options, limit)


def judge_batch(
    metrics: Metrics,
    options: BatchOptions,
    history: History | None,
    batch: object | None,
    *,
    key: Sequence[Hashable] = (),
    run_failed: bool = False,
) -> BatchVerdict:
    """Judge the batch named `batch` (a date or time; None is now) against those before it.

    Args:
        key: The schema's key, which `metrics` lacks if one of its columns is absent.
        run_failed: Whether a check or a rule failed, in which case the batch sets no limits.
    """
    moment = parse_moment(batch)
    instant = instant_of(moment)
    past = history or History()
    earlier = past.before(instant)
    recent = latest(earlier, options.window)
    ignored = set(map(writable, options.ignore))
    step = step_before(earlier, instant)
    record = summarize(metrics, moment, step, ignored, within_reach(earlier, step, options))
    key_names = {*metrics.key, *map(writable, key)}
    record = record.remove_values(key_names)

    compared = explained(bands_for(record, earlier, options), metrics.key)
    compared |= absent_columns(record, recent, ignored)
    is_accepted = _was_accepted(past.find(instant), compared)
    bands = compared
    if is_accepted:
        bands = {metric: band._replace(reason=None) for metric, band in compared.items()}
    bounds = list(fixed_bounds(metrics, options))
    for bound in bounds:
        bands = with_bound(bands, bound)

    status: BatchStatus
    reasons, rows = _reasons(bands), count_of(record.rows, "row")
    if reasons:
        status = "failed" if options.severity == "error" else "warned"
        record, message = _marked(record, "failed", bands), _first_of(reasons)
    elif is_accepted:
        status, record = "passed", _marked(record, "accepted", compared)
        message = f"accepted: {'; '.join(record.reasons)}"
    elif compared or (bounds and history is None):
        status, record = "passed", _marked(record, "passed", bands)
        how = "like the batches before it" if compared else "within the fixed bounds"
        message = f"{rows}, {how}"
    elif history is None:
        status, message = "skipped", "there is no history to compare with, and no fixed bound"
    else:
        status, message = "skipped", _why_too_short(recent, has_bounds=bool(bounds))
    if run_failed:
        record = _mark_failed_run(record, past.find(instant))
    if history is not None:
        history = history.with_record(record, key_names)
    return BatchVerdict(status, message, reasons, record.batch, history, record, bands, options)


def _marked(record: BatchRecord, status: str, bands: Bands) -> BatchRecord:
    flagged = tuple(metric for metric, band in bands.items() if band.reason)
    update = {"status": status, "flagged": flagged, "reasons": tuple(_reasons(bands))}
    return record.model_copy(update=update)


def _mark_failed_run(record: BatchRecord, earlier_run: BatchRecord | None) -> BatchRecord:
    """Return `record` as failed, unless it repeats an `earlier_run` that was accepted."""
    is_accepted = (
        earlier_run is not None
        and earlier_run.status == "accepted"
        and (earlier_run.rows, earlier_run.columns) == (record.rows, record.columns)
    )
    status = "accepted" if is_accepted else "failed"
    return record.model_copy(update={"status": status, "reasons": (*record.reasons, RUN_FAILED)})


def _first_of(reasons: list[str]) -> str:
    shown = reasons[:_REASONS_IN_MESSAGE]
    if len(reasons) > len(shown):
        shown.append(f"and {len(reasons) - len(shown)} more")
    return "; ".join(shown)


def _why_too_short(recent: Sequence[BatchRecord], *, has_bounds: bool) -> str:
    usable = sum(record.status != "failed" for record in recent)
    message = f"the history has {usable} of the {MIN_BATCHES} earlier batches that it needs"
    return f"{message}, and the fixed bounds hold" if has_bounds else message


def _reasons(bands: Bands) -> list[str]:
    return list(dict.fromkeys(band.reason for band in bands.values() if band.reason))


def _was_accepted(earlier_run: BatchRecord | None, bands: Bands) -> bool:
    """Whether this is a rerun of an accepted batch, and unusual only in the same ways."""
    flagged = [band for band in bands.values() if band.reason]
    if earlier_run is None or earlier_run.status != "accepted" or not flagged:
        return False
    before = values_of(earlier_run)

    def is_alike(band: Band) -> bool:
        if band.metric in before:
            return math.isclose(band.value, before[band.metric].value, rel_tol=0.05)
        return band.metric in earlier_run.flagged

    return all(map(is_alike, flagged))
