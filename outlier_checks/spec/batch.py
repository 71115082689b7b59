"""The `batch` section of a schema: how a table is judged as a whole."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from outlier_checks.detectors.core.options import Amount
from outlier_checks.options import Options


class RowBounds(Options):
    min: int | None = Field(
        default=None, ge=0, description="The fewest rows that a batch may have."
    )
    max: int | None = Field(default=None, ge=0, description="The most rows that a batch may have.")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


class BatchOptions(Options):
    """Fixed bounds for a whole batch, and how it is compared with the batches before it.

    >>> BatchOptions.model_validate({"rows": {"min": 100}, "missing": {"fare": "5%"}}).missing
    {'fare': 0.05}
    """

    rows: RowBounds = Field(
        default_factory=RowBounds, description="Bounds on the number of rows, such as {min: 100}."
    )
    missing: dict[str | int, Amount] = Field(
        default_factory=dict,
        description="The most missing values in each column: a share (5% or 0.05) or a count (5).",
    )
    ignore: list[str | int] = Field(
        default_factory=list, description="Columns that are neither recorded nor compared."
    )
    threshold: float = Field(
        default=2.5,
        gt=0,
        le=1000,
        description="How many times its usual error a metric may lie from its expected value.",
    )
    window: int = Field(
        default=56,
        ge=4,
        le=500,
        description="How many earlier batches the usual error is taken from.",
    )
    severity: Literal["error", "warn"] = Field(
        default="error", description="With warn, an unusual batch is shown and fails nothing."
    )

    def renamed(self, names: Mapping[Any, Any]) -> BatchOptions:
        """The same options for a table whose columns were renamed from the keys to the values."""
        changes = {
            "missing": {names.get(column, column): most for column, most in self.missing.items()},
            "ignore": [names.get(column, column) for column in self.ignore],
        }
        return self.model_copy(update={key: value for key, value in changes.items() if value})
