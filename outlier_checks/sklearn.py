"""A schema as a step of a scikit-learn pipeline."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outlier_checks.backends.choice import as_pandas
from outlier_checks.engine.result import Result
from outlier_checks.errors import DataError, import_extra
from outlier_checks.schema.schema import OutlierSchema, load_schema
from outlier_checks.spec.rule import Rule

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_consistent_length, check_is_fitted

_MAX_EXACT_INTEGER = 2**53


class OutlierCleaner(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a baseline from the training rows, and repairs the cells of any rows by it.

    Args:
        schema: An `OutlierSchema`, or anything that `load_schema` takes. An array's columns are
            named 0, 1, 2 and so on.

    Attributes:
        baseline_: What `fit` learnt.

    >>> import pandas as pd
    >>> rules = {"outliers": [{"method": "iqr", "columns": ["x"], "action": "clip"}]}
    >>> cleaner = OutlierCleaner(rules).fit(pd.DataFrame({"x": [1, 2, 3, 4, 5]}))
    >>> cleaner.transform(pd.DataFrame({"x": [3, 99]})).x.tolist()
    [3, 7]
    """

    def __init__(self, schema: Any) -> None:
        self.schema = schema

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit every rule on `X`. `y` is not used."""
        frame, schema = _as_frame(X), self._schema(_keeping_rows)
        self.baseline_ = schema.fit(frame)
        self.schema_ = schema.with_baseline(self.baseline_)
        self.n_features_in_ = frame.shape[1]
        self._columns = frame.columns
        if all(isinstance(name, str) for name in frame.columns):
            self.feature_names_in_ = frame.columns.to_numpy(object)
        self._names_out = self._repaired(frame.head(1)).columns
        return self

    def transform(self, X: Any) -> Any:
        """Clip, replace, nullify and flag, however many outliers there are. Every row is kept."""
        check_is_fitted(self)
        frame = _as_frame(X)
        if not hasattr(X, "columns") and frame.shape[1] == self.n_features_in_:
            frame.columns = self._columns
        if set(frame.columns) != set(self._columns):
            raise DataError(
                f"the cleaner was fitted on the columns {list(self._columns)}, "
                f"not {list(frame.columns)}"
            )
        return _like(X, self._repaired(frame)[self._names_out])

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit, apply every action to `X`, and drop the same rows from `y`.

        Raises `RunFailedError` if the rules that change data fail the gate.
        """
        check_consistent_length(X, y)
        result = self.fit(X)._schema(_never_failing_to_report).inspect(_as_frame(X))
        return _like(X, result.clean), y if y is None else _safe_indexing(y, result.kept_rows())

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The columns of `X`, and one for each rule that flags."""
        check_is_fitted(self)
        given = (
            {} if input_features is None else dict(zip(self._columns, input_features, strict=True))
        )
        plain = {name: f"x{name}" for name in self._columns if not isinstance(name, str)}
        return np.array([(plain | given).get(name, name) for name in self._names_out], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _schema(self, change: Callable[[Rule], Rule]) -> OutlierSchema:
        given = self.schema
        schema = copy.deepcopy(given) if isinstance(given, OutlierSchema) else load_schema(given)
        # Folds and resampled rows are no batches, and may repeat a key.
        schema.baseline, schema.batch, schema.key = None, None, ()
        return schema._with_rules(change)

    def _repaired(self, frame: pd.DataFrame) -> pd.DataFrame:
        result: Result = self.schema_.inspect(frame)
        if result.errors:
            raise DataError(*result.errors)
        repaired: pd.DataFrame = result.after_actions()
        kept = result.kept_rows()
        if np.array_equal(kept, everything := np.arange(len(frame))):
            return repaired
        # Rows that Pandera's checks would drop come back as they were.
        invalid = np.setdiff1d(everything, kept)
        flags = dict.fromkeys((r.title for r in result.rules if r.action == "flag"), False)
        untouched = frame.take(invalid).assign(**flags)
        both = pd.concat([part for part in (repaired, untouched) if len(part)])
        return both.reindex(columns=repaired.columns).take(np.argsort([*kept, *invalid]))


def _keeping_rows(rule: Rule) -> Rule:
    return rule.model_copy(update={"action": "report"}) if rule.action == "drop" else rule


def _never_failing_to_report(rule: Rule) -> Rule:
    return rule if rule.changes_data else rule.model_copy(update={"severity": "warn"})


def _as_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "columns"):
        return as_pandas(X)
    # NumPy would give the integers and floats of a list of rows one dtype.
    return pd.DataFrame(X if isinstance(X, list) else np.asarray(X))


def _like(X: Any, frame: pd.DataFrame) -> Any:
    if hasattr(X, "columns"):
        return frame
    dtype = _find_lossless_dtype(frame)
    return (
        frame.to_numpy(dtype) if dtype.kind in "biuMm" else frame.to_numpy(dtype, na_value=np.nan)
    )


def _find_lossless_dtype(frame: pd.DataFrame) -> np.dtype[Any]:
    """The dtype of an array that holds every cell exactly, with NaN for a nullified one."""
    dtypes = set(frame.dtypes)
    if not all(dtype.kind in "biuf" for dtype in dtypes):
        is_uniform = len(dtypes) == 1 and isinstance(frame.dtypes.iloc[0], np.dtype)
        return np.dtype(frame.dtypes.iloc[0] if is_uniform else object)
    common = np.result_type(*(d if isinstance(d, np.dtype) else np.float64 for d in dtypes))
    if common.kind == "f":
        for _, column in frame.select_dtypes("integer").items():
            if not column.between(-_MAX_EXACT_INTEGER, _MAX_EXACT_INTEGER).all():
                return np.dtype(object)
    return common
