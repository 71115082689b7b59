"""Run a schema's own parsers, which may sort or remove rows, and trace where each row went."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandera.api.pandas.container import DataFrameSchema
from pandera.api.parsers import Parser

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.backend import Rejection
from outlier_checks.engine.checked import Checked
from outlier_checks.schema.components import altered

Parse = Callable[[Any], Any]
# Labels that no parser would make itself, as it would by resetting the index.
_FIRST_MARK = 1 << 40
_MARK = "outlier_checks_row"


def parses_table(schema: DataFrameSchema) -> bool:
    """Pandera's `ParsedColumn` is a parser of the table too."""
    return bool(schema.parsers) or any(hasattr(c, "parser") for c in schema.columns.values())


def run_parsers(schema: DataFrameSchema, checked: Checked) -> None:
    """Those of the table. Pandera runs a column's own as it checks the column."""
    if not parses_table(schema):
        return
    before, parse = checked.frame, partial(_parsed, schema)
    after = parse(before)
    checked.frame, checked.parsed = after, list(after.columns)
    if after.index.is_(before.index):
        return
    if (origins := _origins(parse, before, after)) is None:
        checked.given, checked.positions, checked.rejections = after, None, []
        checked.rebuilt = True
    elif not np.array_equal(origins, everything := np.arange(len(before))):
        if len(removed := np.setdiff1d(everything, origins)):
            rows = checked.in_given(removed)
            checked.rejections.append(Rejection(rows, "parser", "a parser removed the row"))
        checked.positions = checked.in_given(origins)


def after_parsers(column: Any, labels: pd.Index) -> Any:
    """The column as it is to be checked once `run_parsers` has run."""
    if hasattr(column, "parser"):
        column = altered(column, build_parse_context=None)
    if not column.parsers or labels.is_unique:
        return column
    return altered(column, parsers=[Parser(partial(_in_row_order, p)) for p in column.parsers])


def _in_row_order(parser: Parser, values: pd.Series) -> Any:
    """Pandera puts a column's parsed values back by label, which goes wrong if labels repeat."""

    def parse(column: pd.Series) -> Any:
        return parser(column.copy().set_axis(column.index)).parser_output

    parsed = parse(values)
    if not isinstance(parsed, pd.Series) or parsed.index.is_(values.index):
        return parsed
    if (origins := _traced(_by_labels, parse, values, parsed)) is None:
        return parsed
    return parsed.set_axis(origins).reindex(range(len(values))).set_axis(values.index)


def _parsed(schema: DataFrameSchema, frame: pd.DataFrame) -> pd.DataFrame:
    private = frame.copy(deep=False)
    private.index = frame.index
    backend: Any = schema.get_backend(frame)
    parsed: pd.DataFrame = backend.run_parsers(schema, private)
    return parsed


def _origins(parse: Parse, before: pd.DataFrame, after: pd.DataFrame) -> Ints | None:
    """Where each row of `after` stood in `before`; None if the parsers made rows of their own."""
    for trace in (_by_labels, _by_column, _by_values):
        if (origins := _traced(trace, parse, before, after)) is not None:
            return origins
    return None


def _traced(trace: Callable[..., Any], parse: Parse, before: Any, after: Any) -> Ints | None:
    """A trace counts only if the marks that it adds leave the parser's output as it was."""
    try:
        rows, again = trace(parse, before, after)
        is_same = again.reset_index(drop=True).equals(after.reset_index(drop=True))
        origins = pd.RangeIndex(len(before)).get_indexer(rows)
    except Exception:  # a parser is the user's own code, and need not bear the marks
        return None
    return origins if is_same and (origins >= 0).all() and pd.Index(origins).is_unique else None


def _by_labels(parse: Parse, before: Any, after: Any) -> tuple[Any, Any]:
    again = parse(before.set_axis(pd.RangeIndex(_FIRST_MARK, _FIRST_MARK + len(before))))
    return again.index - _FIRST_MARK, again


def _by_column(parse: Parse, before: pd.DataFrame, after: pd.DataFrame) -> tuple[Any, Any]:
    """For a parser that reads or resets the index."""
    again = parse(before.assign(**{_MARK: np.arange(len(before))}))
    return again.pop(_MARK), again


def _by_values(parse: Parse, before: pd.DataFrame, after: pd.DataFrame) -> tuple[Any, Any]:
    """For one that neither mark survives, such as `drop_duplicates(ignore_index=True)`."""

    def numbered(frame: pd.DataFrame) -> pd.MultiIndex:
        hashes = pd.util.hash_pandas_object(frame[after.columns], index=False).to_numpy()
        return pd.MultiIndex.from_arrays([hashes, pd.Series(hashes).groupby(hashes).cumcount()])

    return numbered(before).get_indexer(numbered(after)), after
