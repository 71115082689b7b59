"""What the rules do to a table once all of them have judged it.

A dropped row is not repaired, and nullify outranks replace, which outranks clip, so
the order of rules never matters.
"""

from __future__ import annotations

from collections.abc import Hashable, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.engine.repairs import clipped, replaced
from outlier_checks.errors import DataError, Problem
from outlier_checks.judging.blame import is_guilty
from outlier_checks.judging.verdict import Verdict, union


class Repair(NamedTuple):
    column: pd.Series
    """The whole column, repaired."""
    rows: Ints


@dataclass
class Actions:
    dropped: Mask
    repairs: dict[Hashable, Repair] = field(default_factory=dict)
    flags: dict[str, Mask] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def plan_actions(verdicts: list[Verdict], frame: pd.DataFrame, taken: Set[Hashable]) -> Actions:
    """`taken` holds the names of all the table's columns."""
    actions = Actions(union((v for v in verdicts if v.rule.action == "drop"), len(frame)))
    repairing: dict[Hashable, list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.rule.action == "flag":
            actions.flags[verdict.rule.title] = verdict.flagged
        elif verdict.rule.changes_cells:
            for name in verdict.rule.columns:
                repairing.setdefault(name, []).append(verdict)
    actions.flags = dict(sorted(actions.flags.items()))
    for name in sorted(actions.flags.keys() & taken):
        message = (
            f'the rule "{name}" would overwrite the column "{name}"; give the rule another name'
        )
        actions.problems.append(Problem(message, name, name))
    for name, its_verdicts in repairing.items():
        try:
            if name not in frame.columns:
                raise DataError(f'"{name}" is in the index, which no action changes; reset it')
            actions.repairs[name] = _repair(name, its_verdicts, ~actions.dropped)
        except DataError as error:
            actions.problems.append(Problem(str(error), its_verdicts[0].rule.title, str(name)))
    return actions


def _repair(name: Hashable, verdicts: list[Verdict], kept: Mask) -> Repair:
    series = verdicts[0].inputs.columns[verdicts[0].rule.columns.index(name)].series
    by_action: dict[str, list[Verdict]] = {"nullify": [], "replace": [], "clip": []}
    for verdict in sorted(verdicts, key=lambda verdict: verdict.rule.title):
        by_action[verdict.rule.action].append(verdict)
    values: Any = _nullable(series) if by_action["nullify"] else series.array.copy()
    left, emptied = kept.copy(), np.zeros(len(kept), bool)
    for verdict in by_action["nullify"]:
        emptied[_cells(verdict, name, left)] = True
    left &= ~emptied
    for verdict in by_action["replace"]:
        if len(rows := _cells(verdict, name, left)):
            values[rows] = pd.Series(replaced(verdict, name, rows)).astype(series.dtype).array
            left[rows] = False
    if len(rows := np.flatnonzero(union(by_action["clip"], len(kept)) & left)):
        values[rows] = pd.Series(clipped(by_action["clip"], rows)).astype(series.dtype).array
        left[rows] = False
    if emptied.any():
        values[emptied] = (
            None if series.dtype == object else getattr(values.dtype, "na_value", pd.NaT)
        )
    dtype = object if series.dtype == object else None
    repaired = pd.Series(values, series.index, dtype, series.name, copy=False)
    return Repair(repaired, np.flatnonzero(kept & ~left))


def _cells(verdict: Verdict, name: Hashable, among: Mask) -> Ints:
    """The rows in which the verdict holds this column's cell to be wrong."""
    rows = np.flatnonzero(verdict.flagged & among)
    if not verdict.rule.detector.blames_one_cell:
        return rows
    return rows.compress(is_guilty(verdict, rows, verdict.rule.columns.index(name)))


def _nullable(series: pd.Series) -> Any:
    """A copy that can hold nulls. The dtype moves even when no cell does, so batches agree."""
    if isinstance(series.dtype, pd.SparseDtype):
        raise DataError(f'column "{series.name}" cannot be nullified as {series.dtype}; convert it')
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
        return pd.array(series.to_numpy(), copy=True)
    return series.array.copy()
