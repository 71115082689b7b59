"""Outliers by what the rest of a row leads one to expect."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from outlier_checks.detectors.conditional.blame import wrong_cells
from outlier_checks.detectors.conditional.drift import count_errors, describe_drift
from outlier_checks.detectors.conditional.model import TableModel
from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.fitted import Expectation
from outlier_checks.detectors.core.options import Seed
from outlier_checks.detectors.numerics.blas import one_blas_thread
from outlier_checks.threads import map_in_threads, slices

_ROWS_AT_ONCE = 1 << 14
_BLAMED_AT_ONCE = 1 << 11


def _as_tuple(written: Any) -> tuple[Any, ...]:
    return tuple(written) if isinstance(written, list | tuple) else (written,)


Names = Annotated[
    tuple[str | int, ...],
    BeforeValidator(_as_tuple, json_schema_input_type=str | int | list[str | int]),
]


class Conditional(Detector[TableModel]):
    """Finds the wrong cell: a value far from what the rest of its row leads one to expect.

    Each column is predicted from the others, and from the numbers and categories in `given`: by a
    robust line on the values or their logarithms, which finds sums and products, by an offset for
    each category, and by curves and small trees. The score is the log of how much likelier the
    row is with one wrong cell than with none, going by the errors of those predictions and by
    each column's `auto` fences. A finding names the cell whose repair leaves the likeliest row,
    and its expected value. A row with nulls, or with a new category, is judged on what is left.

    A `given` number outside the fitted range can show that a cell is right, but never flags it or
    sets its expected value. A row far outside that range that satisfies an exact sum or product
    is flagged, but `replace` and `nullify` leave it unchanged.

    It flags about 0.4% of the rows of real tables. Against a baseline, scores are up to 2 lower
    if the baseline's own rows were often surprising, and when a relation has moved one verdict
    says so. It names one cell of a row, and can name the wrong one of two that follow only from
    each other. A sum that is out by a step or two passes: for an exact rule use `cutoff` on a
    derived column. A column with under 30 values, or with nothing to be predicted from, is judged
    by its `auto` fences alone. It fits on a seeded sample of 20,000 rows, or up to 200,000 for a
    category with many levels. The time grows with the square of the number of columns.

    >>> price, count = np.random.default_rng(0).integers(2, 30, (2, 500))
    >>> rows = np.column_stack([price, count, price * count]).astype(float)
    >>> rows[7] = [12, 10, 210]
    >>> np.flatnonzero(Conditional().flag(rows)).tolist()
    [7]
    """

    method = "conditional"
    arity = "joint"
    state_type = TableModel
    stores_values = True
    takes_missing = True
    blames_one_cell = True
    remedies = ("more columns in given", "group_by", "a higher threshold")

    given: Names = Field(
        default=(), description="Numbers or categories that help to predict, and are not judged."
    )
    threshold: float = Field(
        default=4.0, gt=0, description="The log of the odds on a wrong cell that flag a row."
    )
    seed: Seed = 0

    @property
    def context(self) -> tuple[Hashable, ...]:
        return self.given

    def estimate(self, rows: Floats) -> TableModel:
        return self.estimate_group(rows, (), None)

    def estimate_group(
        self, rows: Floats, categorical: tuple[bool, ...], counts: Ints | None
    ) -> TableModel:
        categorical = categorical or (False,) * rows.shape[1]
        # NaN stands for a null throughout, and a wild value may overflow on its way to a clip.
        with np.errstate(all="ignore"), one_blas_thread():
            return TableModel.of(rows, categorical, rows.shape[1] - len(self.given), self.seed)

    def measure(self, rows: Floats, state: TableModel) -> Floats:
        return self.measure_fitted(rows, state) - state.allowance

    def measure_fitted(self, rows: Floats, state: TableModel) -> Floats:
        return np.concatenate(_in_parts(state.scores, rows))

    def limit(self, state: TableModel) -> float:
        return self.threshold

    def explain(self, score: float, state: TableModel) -> str:
        return "is far from what the rest of its row leads one to expect"

    def contributions(self, rows: Floats, state: TableModel) -> Floats:
        shares = np.zeros(rows.shape)
        shares[np.arange(len(rows)), self.blame(rows, state).columns] = 1
        return shares

    def blame(self, rows: Floats, state: TableModel) -> Expectation:
        parts = _in_parts(partial(wrong_cells, state), rows, _BLAMED_AT_ONCE)
        return Expectation(*map(np.concatenate, zip(*parts, strict=True)))

    def evidence(self, rows: Floats, state: TableModel) -> Floats:
        count = partial(count_errors, state, limit=self.threshold + state.allowance)
        return np.asarray(np.sum(_in_parts(count, rows), axis=0))

    def moved(self, evidence: Floats, names: Sequence[str]) -> str | None:
        return describe_drift(evidence, names)

    def chance(self) -> float:
        return float(np.exp(-self.threshold) / 5)


def _in_parts[Output](
    work: Callable[[Floats], Output], rows: Floats, size: int = _ROWS_AT_ONCE
) -> list[Output]:
    def do(part: slice) -> Output:
        with np.errstate(all="ignore"):
            return work(rows[part])

    with one_blas_thread():
        return map_in_threads(do, slices(max(len(rows), 1), size))
