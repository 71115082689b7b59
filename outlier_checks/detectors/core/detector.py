"""The contract that every method keeps."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask, in_any_column
from outlier_checks.detectors.core.bounds import Value
from outlier_checks.detectors.core.fitted import Expectation, Fitted, Grouped
from outlier_checks.detectors.core.fitted_models import FittedModels
from outlier_checks.detectors.core.regions import Region
from outlier_checks.errors import CannotFitError, DataError
from outlier_checks.options import Options
from outlier_checks.threads import slices

_ROWS_AT_ONCE = 1 << 20


class Detector[State](Options):
    """A method. Its fields are its YAML options; what it learns is a separate, plain state.

    The first line of a method's docstring, and each field's description, appear in
    `outlier-checks methods`, the JSON Schema and the docs.

    Users call `fit`, `score` and `flag`. A method of your own defines `estimate`, `measure`,
    `limit` and `explain`.

    >>> from outlier_checks.detectors import Mad
    >>> detector = Mad(threshold=3)
    >>> state = detector.fit([9, 10, 10, 11, 12])
    >>> detector.score([11, 20], state).round(1).tolist()
    [0.7, 6.7]
    >>> detector.flag([11, 20], state).tolist()
    [False, True]
    """

    method: ClassVar[str]
    """The name in a schema."""
    arity: ClassVar[Literal["one", "joint", "several"]] = "one"
    """One column at a time, one or more columns together, or at least two together."""
    state_type: ClassVar[type[Any]]
    """A frozen dataclass of numbers, `Floats`, `Ints`, and lists of such dataclasses."""
    stores_values: ClassVar[bool] = False
    """Whether the state holds values of the data, which a baseline would then disclose."""
    stores_rows: ClassVar[bool] = False
    """Whether those values are whole rows, so that a baseline is saved only on request."""
    learns: ClassVar[bool] = True
    """Whether it learns anything from the data. One that does not has `bounds`."""
    has_baseline: ClassVar[bool] = True
    """Whether its fit on one table can judge another."""
    has_fences: ClassVar[bool] = False
    has_region: ClassVar[bool] = False
    """Whether it has `region`, for a method that also `has_baseline`."""
    takes_missing: ClassVar[bool] = False
    """Whether it fits and judges rows that have NaN in some of their columns."""
    blames_one_cell: ClassVar[bool] = False
    """Whether it has `blame`, and so names one cell of an outlying row."""
    reads_labels: ClassVar[bool] = False
    """Whether any column will do, given as a code for each distinct value."""
    quick_to_score: ClassVar[bool] = False
    """Whether scores are better found again, if anyone asks for them, than kept."""
    fence_name: ClassVar[str]
    """For a method that `has_fences`, as in "912 is above 61.5, the IQR fence"."""
    remedies: ClassVar[tuple[str, ...]] = ("transform: log", "group_by", "another method")
    """What to try when the method flags a large share of the rows; none if it fits no model."""

    @property
    def context(self) -> tuple[Hashable, ...]:
        """Columns that it reads but does not judge. They follow the judged ones in each row.

        A category comes as a code from 0, in the order of its text; as -1 if the fit never saw it.
        """
        return ()

    @property
    def sequence(self) -> tuple[Hashable, ...] | None:
        """The columns that order a series, if any; None if the rows' order does not matter."""
        return None

    @property
    def bounds(self) -> tuple[Value | None, Value | None] | None:
        """The lowest and the highest value kept, for a method that is given them."""
        return None

    def renamed(self, names: Mapping[Any, Any]) -> Self:
        """With new names for the columns that its options name."""
        changes: dict[str, Any] = {}
        for option in {"given", "order_by"} & type(self).model_fields.keys():
            named = getattr(self, option)
            if isinstance(named, tuple):
                changes[option] = tuple(names.get(name, name) for name in named)
            else:
                changes[option] = names.get(named, named)
        # An option that is left out of the update still counts as unset.
        update = {option: new for option, new in changes.items() if new != getattr(self, option)}
        return self.model_copy(update=update)

    def holds_rows(self, state: State) -> bool:
        """`stores_rows`, for a method whose states differ in this."""
        return self.stores_rows

    def fit_groups(self, grouped: Grouped) -> Fitted:
        """An entry for each group."""
        return FittedModels.of(self, grouped)

    def load(self, stored: list[dict[str, Any]]) -> Fitted:
        """What `Fitted.to_json` wrote."""
        return FittedModels.load(self, stored)

    @abstractmethod
    def estimate(self, rows: Floats) -> State:
        """Fit on finite values shaped (rows, columns), or raise `CannotFitError`."""

    def estimate_group(
        self, rows: Floats, categorical: tuple[bool, ...], counts: Ints | None
    ) -> State:
        """`estimate`, for a method that needs to know what `Grouped` says of the rows."""
        return self.estimate(rows if counts is None else rows.repeat(counts, axis=0))

    @abstractmethod
    def measure(self, rows: Floats, state: State) -> Floats:
        """Score finite rows. A row's score never depends on the rows beside it."""

    def measure_fitted(self, rows: Floats, state: State) -> Floats:
        """Score any part of the rows that were fitted on: none may vouch for itself."""
        return self.measure(rows, state)

    def suspects_among(self, rows: Floats, state: State) -> Ints | None:
        """Where a quick look can clear most rows: positions that include every finite outlier."""
        return None

    @abstractmethod
    def limit(self, state: State) -> float:
        """Scores above this are outliers."""

    @abstractmethod
    def explain(self, score: float, state: State) -> str:
        """Finish a sentence whose subject is one outlier: "lies where ..."."""

    def contributions(self, rows: Floats, state: State) -> Floats:
        """How much each cell adds to its row's score: at least zero, and unit-free."""
        return np.ones_like(rows)

    def blame(self, rows: Floats, state: State) -> Expectation:
        """The wrong cell of each outlying row, for a method that `blames_one_cell`."""
        raise NotImplementedError

    def region(self, state: State) -> Region:
        """The new rows that are no outliers, for a method that `has_region`."""
        raise NotImplementedError

    def regions(self, fitted: Fitted) -> list[Region | None]:
        """That of each entry; None where there is no fit."""
        states = cast(FittedModels, fitted).states
        return [None if isinstance(state, str) else self.region(state) for state in states]

    def evidence(self, rows: Floats, state: State) -> Floats | None:
        """Unit-free sums over new rows, from which `moved` tells drift. They must add up."""
        return None

    def moved(self, evidence: Floats, names: Sequence[str]) -> str | None:
        """Finish "the rule ..." if the rows as a whole no longer follow the baseline."""
        return None

    def chance(self) -> float:
        """About what share of clean rows is flagged; zero where chance plays no part."""
        return float(getattr(self, "alpha", 0.0))

    def caveat(self, flagged: int) -> str | None:
        """What a reader should know when the method flags this many rows."""
        return None

    def fit(self, values: ArrayLike) -> State:
        """Learn a state to judge by, or raise `CannotFitError`.

        Args:
            values: A column, or a matrix of rows. Rows with NaN or infinity stay out of the fit.
        """
        rows = self._as_rows(values)
        usable = self._usable(rows)
        if not usable.all():
            rows = rows[usable.all(axis=1)]
        if not len(rows):
            raise CannotFitError("there are no finite values to fit on")
        return self.estimate(rows)

    def score(self, values: ArrayLike, state: State, *, fitted: bool = False) -> Floats:
        """Higher is worse; NaN for a missing value, and infinity for an infinite one.

        Args:
            values: A column, or a matrix of rows.
            state: What `fit` gave.
            fitted: Whether these are the rows that `state` was fitted on.
        """
        rows = self._as_rows(values)
        measure = self.measure_fitted if fitted else self.measure
        scores = np.empty(len(rows))
        for part in slices(len(rows), _ROWS_AT_ONCE):
            some = rows[part]
            usable = self._usable(some)
            if usable.all():
                scores[part] = measure(some, state)
                continue
            scores[part] = np.where(in_any_column(np.isinf(some)), np.inf, np.nan)
            if (complete := ~in_any_column(~usable)).any():
                scores[part][complete] = measure(some[complete], state)
        return scores

    def flag(self, values: ArrayLike, state: State | None = None) -> Mask:
        """Which rows are outliers.

        Args:
            values: A column, or a matrix of rows.
            state: What `fit` gave. By default the method is fitted on `values` themselves.
        """
        model = self.fit(values) if state is None else state
        return self.score(values, model, fitted=state is None) > self.limit(model)

    def _usable(self, rows: Floats) -> Mask:
        return np.asarray(~np.isinf(rows) if self.takes_missing else np.isfinite(rows))

    def _as_rows(self, values: ArrayLike) -> Floats:
        rows = np.asarray(values, dtype=np.float64)
        rows = rows[:, None] if rows.ndim == 1 else rows
        if rows.ndim != 2 or (self.arity == "one" and rows.shape[1] != 1):
            wanted = "one column" if self.arity == "one" else "a matrix of rows"
            raise DataError(f"{self.method} takes {wanted}, not an array of shape {rows.shape}")
        return rows
