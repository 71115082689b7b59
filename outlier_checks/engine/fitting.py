"""Fit rules on the whole of a partitioned table, by gathering just the columns that they read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.backend import GATHERED_CELLS, Backend, Partition
from outlier_checks.engine.partitions import Checker, buckets_of, joined, sampled
from outlier_checks.errors import DataError, OutlierChecksError
from outlier_checks.judging.fit import Fit, fit_inputs, joined_fits
from outlier_checks.judging.groups import Groups
from outlier_checks.judging.inputs import Inputs
from outlier_checks.judging.source import ColumnSource
from outlier_checks.spec.rule import Rule
from outlier_checks.threads import map_in_threads

Fits = dict[str, Fit | OutlierChecksError]
"""By the rule's name: its fit, or why it has none."""
_BUCKET_SLACK = 2


def fit_rule(
    rule: Rule, source: ColumnSource, *, pooled: bool, like: Fit | None = None
) -> Fit | DataError:
    """A fit that can judge other tables, with the encodings of the one that it is `like`."""
    try:
        inputs = Inputs(rule, source, like.encodings if like else None, portable=True)
        return fit_inputs(inputs, portable=True, pooled=pooled)
    except DataError as error:
        return error


@dataclass(frozen=True)
class _Request:
    """What one fit wants of each partition: the rows in scope, with derived values worked out."""

    rule: Rule
    share: float = 1.0
    counted: bool = False
    """Whether equal rows come as one, with their count."""
    bucket: int = 0
    buckets: int = 1

    def piece(self, source: ColumnSource) -> pd.DataFrame | DataError:
        rule = self.rule
        try:
            frame = source.side_by_side([source.series(name, rule) for name in rule.names])
            if (scope := source.scope(rule)) is not None:
                frame = frame[scope]
            if self.counted and len(frame):
                groups = Groups([column for _, column in frame.items()])
                present = groups.sizes > 0
                return frame.take(groups.some_rows()[present]).set_axis(groups.sizes[present])
        except DataError as error:
            return error
        if self.buckets > 1:
            frame = frame[buckets_of(frame[list(rule.group_by)], self.buckets) == self.bucket]
        if self.share < 1:
            frame = frame[sampled(frame.index.to_numpy(), self.share)]
        return frame if self._is_series else frame.reset_index(drop=True)

    @property
    def _is_series(self) -> bool:
        """Only a series needs its rows' positions, which take as much memory as a column."""
        return self.rule.detector.sequence is not None

    def fit(self, pieces: list[Any], pooled: bool, like: Fit | None = None) -> Fit | DataError:
        for piece in pieces:
            if isinstance(piece, DataError):
                return piece
        frame = joined(pieces, ignore_index=not (self.counted or self._is_series))
        pieces.clear()
        positions = frame.index.to_numpy(np.int64) if self._is_series else None
        source = ColumnSource(frame, positions, frame.index.to_numpy() if self.counted else None)
        rule = self.rule.model_copy(update={"where": None, "derived": {}})
        return fit_rule(rule, source, pooled=pooled, like=like)


@dataclass(frozen=True)
class Gatherer:
    backend: Backend[Any]
    checker: Checker
    progress: Callable[[str], None]

    def fits(self, rules: list[Rule], *, pooled: bool) -> tuple[Fits, list[str]]:
        """A fit for each rule, and a note for each that is not exact."""
        fits: Fits = {}
        requests, notes = [], []
        for rule in rules:
            if (request := self._request(rule)) is not None:
                requests.append(request)
                continue
            fits[rule.title] = DataError(
                f"{rule.title} needs its whole series in one place, and {self._rows:,} rows are "
                "too many; raise the limit on gathered cells, or split the table"
            )
        for batch in self._batches(requests):
            self.progress(", ".join(request.rule.title for request in batch))
            found = map_in_threads(
                lambda pair: pair[0].fit(pair[1], pooled or pair[0].share < 1),
                zip(batch, self._gather(batch), strict=True),
            )
            for request, fit in zip(batch, found, strict=True):
                rule, share = request.rule, request.share
                if share < 1 and rule.group_by and rule.has_baseline and isinstance(fit, Fit):
                    fit, group_share = self._fit_by_group(rule, fit)
                    share = share if pooled or rule.unjudged == "pooled" else group_share
                if share < 1:
                    notes.append(
                        f"{rule.title} was fitted, at least in part, on a seeded sample of "
                        f"{100 * share:.2g}% of the rows."
                    )
                fits[rule.title] = fit
        return fits, notes

    @property
    def _rows(self) -> int:
        return sum(self.backend.outline.sizes)

    def _share(self, rule: Rule, rows: int) -> float:
        return min(1.0, self.backend.outline.gather_limit / max(1, rows * len(rule.names)))

    def _request(self, rule: Rule) -> _Request | None:
        if (share := self._share(rule, self._rows)) == 1:
            return _Request(rule)
        if rule.detector.sequence is not None:
            return None if self.backend.outline.on_cluster else _Request(rule)
        return _Request(rule, counted=True) if rule.detector.reads_labels else _Request(rule, share)

    def _batches(self, requests: list[_Request]) -> Iterator[list[_Request]]:
        """As many as can share a pass over the table."""
        budget = min(self.backend.outline.gather_limit, GATHERED_CELLS)
        batch: list[_Request] = []
        for request in requests:
            columns = sum(len(r.rule.names) * r.share for r in [*batch, request])
            if batch and columns * self._rows > budget:
                yield batch
                batch = []
            batch.append(request)
        if batch:
            yield batch

    def _map(self, work: Callable[[Partition], Any], rules: list[Rule]) -> list[Any]:
        columns = self.checker.reads([name for rule in rules for name in rule.reads], always=False)
        return list(self.backend.map(work, columns))

    def _gather(self, requests: list[_Request]) -> list[list[Any]]:
        work = partial(_pieces, self.checker, requests)
        return list(map(list, zip(*self._map(work, [r.rule for r in requests]), strict=True)))

    def _fit_by_group(self, rule: Rule, overall: Fit) -> tuple[Fit | DataError, float]:
        """Exact, a few groups at a time; unless one group alone is too large."""
        count = math.ceil(1 / self._share(rule, self._rows))
        sizes = np.sum(self._map(partial(_bucket_sizes, self.checker, rule, count), [rule]), axis=0)
        shares = [self._share(rule, size // _BUCKET_SLACK) for size in sizes.tolist()]
        # The fit over all groups is `overall`'s alone.
        alone, parts = rule.model_copy(update={"unjudged": "skip"}), []
        for bucket, share in enumerate(shares):
            request = _Request(alone, share, bucket=bucket, buckets=count)
            if isinstance(
                fit := request.fit(self._gather([request])[0], False, overall), DataError
            ):
                return fit, 1.0
            parts.append(fit)
        return joined_fits(parts, overall), min(shares)


def _pieces(checker: Checker, requests: list[_Request], partition: Partition) -> list[Any]:
    source = checker.source(partition)
    return [request.piece(source) for request in requests]


def _bucket_sizes(checker: Checker, rule: Rule, count: int, partition: Partition) -> Ints:
    piece = _Request(rule).piece(checker.source(partition))
    assert isinstance(piece, pd.DataFrame)
    return np.bincount(buckets_of(piece[list(rule.group_by)], count), minlength=count)
