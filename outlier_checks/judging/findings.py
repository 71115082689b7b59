"""A verdict's outliers as a table."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.judging.blame import guilty_cells
from outlier_checks.judging.display import as_list, in_own_units
from outlier_checks.judging.reasons import reasons
from outlier_checks.judging.verdict import Verdict

COLUMNS = "row index rule column value score lower upper group reason key expected".split()

Findings = dict[str, Any]
"""An array for each column. For a few rows, a `DataFrame` would take longer than all the rest."""


def cells(verdict: Verdict, rows: Ints, positions: Ints, key: Sequence[Hashable] = ()) -> Findings:
    """The place and value of the outliers `rows`, which stood at `positions` in the input.

    The value of a joint rule that blames no single cell is a tuple, and so is a key of several.
    """
    inputs, names, count = verdict.inputs, verdict.rule.columns, len(rows)
    judged = [column.series for column in inputs.columns[: inputs.judged]]
    if len(names) > 1 and verdict.rule.detector.blames_one_cell:
        guilty = guilty_cells(verdict, rows).columns
        columns, values = objects(names, len(names))[guilty], np.empty(count, object)
        for place in np.unique(guilty).tolist():
            own = guilty == place
            values[own] = objects(as_list(judged[place].array.take(rows[own])), int(own.sum()))
    else:
        columns = objects(repeat(", ".join(map(str, names)) if len(names) > 1 else names[0]), count)
        values = _together(judged, rows)
    keys = [inputs.source.real(name) for name in key]
    return {
        "row": positions,
        "index": inputs.source.frame.index.take(rows).to_flat_index(),
        "rule": objects(repeat(verdict.rule.title), count),
        "column": columns,
        "value": values,
        "key": _together(keys, rows) if keys else objects(repeat(None), count),
    }


def findings(
    verdict: Verdict, rows: Ints, positions: Ints, key: Sequence[Hashable] = ()
) -> Findings:
    """`cells`, with all that explains them."""
    inputs, count = verdict.inputs, len(rows)
    lower = upper = np.array([np.nan])
    if (fences := verdict.fences(rows)) is not None:
        lower, upper = (in_own_units(edge, inputs.columns[0]) for edge in verdict.edges(fences))
    groups = repeat(None) if inputs.groups is None else inputs.groups.describe(rows)
    found = cells(verdict, rows, positions, key) | {
        "score": verdict.scores(rows),
        "lower": lower.repeat(count if len(lower) == 1 else 1),
        "upper": upper.repeat(count if len(upper) == 1 else 1),
        "group": objects(groups, count),
        "reason": objects(reasons(verdict, rows), count),
        "expected": _expected(verdict, rows),
    }
    return {name: found[name] for name in COLUMNS}


def _together(columns: list[pd.Series], rows: Ints) -> Any:
    taken = [column.array.take(rows) for column in columns]
    if len(taken) > 1:
        return objects(zip(*map(as_list, taken), strict=True), len(rows))
    return taken[0].to_numpy() if columns[0].dtype == object else taken[0]


def _expected(verdict: Verdict, rows: Ints) -> Any:
    inputs, guilty = verdict.inputs, guilty_cells(verdict, rows)
    parts = {}
    for place in np.unique(guilty.columns).tolist():
        column = inputs.columns[place]
        raw = inputs.encodings[place].raw_values(guilty.values[guilty.columns == place], column)
        parts[place] = in_own_units(raw, column)
    if len(parts) == 1:
        return parts.popitem()[1]
    is_float = all(part.dtype == np.float64 for part in parts.values())
    expected = np.empty(len(rows), np.float64 if is_float else object)
    for place, part in parts.items():
        expected[guilty.columns == place] = np.asarray(part, expected.dtype)
    return expected


def as_table(found: Findings) -> pd.DataFrame:
    index = pd.RangeIndex(len(found["row"]))
    # Told that objects are objects, pandas does not spend time converting them to strings.
    typed = {k: pd.Series(v, index, object) if v.dtype == object else v for k, v in found.items()}
    return pd.DataFrame(typed, index, copy=False)


def stack_findings(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table of them all; a column of mixed types holds each value as it was."""
    tables = [table for table in tables if len(table)]
    if not tables:
        numbers = dict.fromkeys(["score", "lower", "upper", "expected"], np.float64)
        return pd.DataFrame(columns=COLUMNS).astype({"row": np.int64, **numbers})
    dtypes = zip(*(table.dtypes.tolist() for table in tables), strict=True)
    mixed = [name for name, kinds in zip(tables[0], dtypes, strict=True) if len(set(kinds)) > 1]
    tables = [t.astype(dict.fromkeys(mixed, object)) for t in tables] if mixed else tables
    return pd.concat(tables, ignore_index=True)


def objects(items: Iterable[Any], count: int) -> NDArray[Any]:
    return np.fromiter(items, object, count)
