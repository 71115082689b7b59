"""What a history keeps of one batch: metrics, and nothing from which a row could be read."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from outlier_checks.detectors.core.arrays import Floats
from outlier_checks.history.moments import instant_of, name_of, parse_moment

ROWS_TO_NAME = 5
"""A category is named only once it has had so many rows in a batch."""
NUMBERS_FOR_SIZE = 3
LARGEST_LOG = 709
"""The exponential of more than this overflows a float."""
RUN_FAILED = "the run failed a check or a rule"
"""Stored among a record's reasons, and so part of the file format. It quotes no value."""

Count = Annotated[int, Field(ge=0, lt=2**63)]
Kind = Literal[
    "rows",
    "repeated",
    "missing",
    "numbers",
    "infinite",
    "zeros",
    "negative",
    "size",
    "category",
    "distinct",
]
"""In the order in which a change in one is likely to be the cause of a change in the next."""
AMOUNTS = ("rows", "size", "distinct")
"""The other kinds are shares."""


class Metric(NamedTuple):
    kind: Kind
    column: str | None = None
    category: str | None = None

    @property
    def is_stand_in(self) -> bool:
        """A category of None holds the most that any unnamed category of the column can have."""
        return self.kind == "category" and self.category is None

    @property
    def title(self) -> str:
        return self.kind if self.category is None else f'share of "{self.category}"'


_Measured = dict[tuple[Any, ...], tuple[float, int]]
"""For the fields of each `Metric`: its value, and how many cells it rests on."""


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class ColumnRecord(_Stored):
    missing: Count = 0
    distinct: Count = 0
    numbers: Count = 0
    zeros: Count = 0
    negative: Count = 0
    infinite: Count = 0
    size: Annotated[float, Field(gt=0)] | None = None
    """The geometric mean of the magnitudes that are neither zero nor infinite."""
    categories: dict[str, Count] | None = None
    date_parts: tuple[str, ...] = ()
    """The parts of the batch's date that the values could be."""

    def measured(self, name: str, rows: int) -> _Measured:
        """The metrics of the column of this name, in a batch of so many rows."""
        found: _Measured = {("missing", name): (self.missing / rows, rows)}
        present = rows - self.missing
        if present <= 0:
            return found
        found["distinct", name] = (self.distinct, present)
        found["numbers", name] = (self.numbers / present, present)
        found["zeros", name] = (self.zeros / present, present)
        if self.numbers:
            found["negative", name] = (self.negative / present, present)
            found["infinite", name] = (self.infinite / present, present)
        if self.size is not None:
            found["size", name] = (self.size, self.numbers - self.zeros)
        if self.categories is not None:
            unnamed = min(present - sum(self.categories.values()), ROWS_TO_NAME - 1)
            for category, count in [(None, unnamed), *self.categories.items()]:
                found["category", name, category] = (count / present, present)
        return found


class BatchRecord(_Stored):
    batch: Annotated[str, AfterValidator(lambda name: name_of(parse_moment(name)))]
    status: Literal["passed", "failed", "accepted", "skipped"]
    reasons: tuple[str, ...] = ()
    flagged: tuple[Metric, ...] = ()
    rows: Count
    repeated: Count = 0
    columns: dict[str, ColumnRecord]

    @cached_property
    def moment(self) -> datetime:
        return parse_moment(self.batch)

    @cached_property
    def instant(self) -> float:
        return instant_of(self.moment)

    @property
    def is_from_failed_run(self) -> bool:
        """True if none of its metrics sets a limit, because any of them may be wrong."""
        return self.status == "failed" and RUN_FAILED in self.reasons

    def remove_values(self, key: Collection[str]) -> BatchRecord:
        """Return this record without any value of the columns in `key`."""
        columns = dict(self.columns)
        for name in columns.keys() & key:
            # The mean of one or two distinct numbers discloses them.
            size = columns[name].size if columns[name].distinct >= NUMBERS_FOR_SIZE else None
            columns[name] = columns[name].model_copy(update={"categories": None, "size": size})
        flagged, reasons = [], self.reasons
        for metric in self.flagged:
            if metric.kind == "category" and metric.column in key:
                quoted = f'{metric.column} is "{metric.category}"'
                redacted = f"{metric.column} has one value"
                reasons = tuple(reason.replace(quoted, redacted) for reason in reasons)
                metric = Metric("category", metric.column)
            flagged.append(metric)
        # Not `model_copy`, which would keep the cached `points`.
        return BatchRecord(
            batch=self.batch,
            status=self.status,
            reasons=reasons,
            flagged=tuple(dict.fromkeys(flagged)),
            rows=self.rows,
            repeated=self.repeated,
            columns=columns,
        )

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        for name, column in self.columns.items():
            if column.missing + sum((column.categories or {}).values()) > self.rows:
                raise ValueError(f"{name} counts more cells than the batch has rows")
        return self

    def __eq__(self, other: object) -> bool:
        # Pydantic's own comparison would take in the cached arrays.
        return isinstance(other, BatchRecord) and self.model_dump() == other.model_dump()

    @cached_property
    def points(self) -> Points:
        found: _Measured = {("rows",): (self.rows, self.rows)}
        if self.rows:
            found[("repeated",)] = (self.repeated / self.rows, self.rows)
            for name, column in self.columns.items():
                found |= column.measured(name, self.rows)
        return Points(_as_metrics(tuple(found)), np.array(list(found.values()), np.float64).T)


class Points(NamedTuple):
    metrics: tuple[Metric, ...]
    table: Floats
    """Two rows: the value of each metric, and how many cells it rests on."""


@lru_cache(256)
def _as_metrics(names: tuple[Any, ...]) -> tuple[Metric, ...]:
    """Batches with the same metrics share one tuple, so that they line up by its identity."""
    return tuple(Metric(*name) for name in names)
