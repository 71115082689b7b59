"""Which cells of an outlying row are at fault."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask, in_any_column
from outlier_checks.detectors.core.fitted import Expectation
from outlier_checks.judging.verdict import FARTHEST, Verdict


def unscorable(verdict: Verdict, rows: Ints) -> Mask:
    """Shaped (rows, judged): infinities, and values with no logarithm other than usual zeros."""
    inputs = verdict.inputs
    if verdict.certain is None:
        return np.zeros((len(rows), inputs.judged), bool)
    infinite: Mask = np.isinf(inputs.take(rows)[:, : inputs.judged])
    return infinite if verdict.odd_zeros is None else infinite | verdict.odd_zeros[rows]


def guilty_cells(verdict: Verdict, rows: Ints, place: int | None = None) -> Expectation:
    """`Verdict.expected`, for outliers that may have `unscorable` cells.

    Of several in a row, it gives the first, or that of the column at `place`.
    """
    cells = unscorable(verdict, rows)
    if not len(certain := np.flatnonzero(in_any_column(cells))):
        return verdict.expected(rows)
    columns = cells[certain].argmax(axis=1) if place is None else place
    # With the others missing and this one far out, a method can blame only this one.
    values = verdict.inputs.take(rows)
    values[:, : verdict.inputs.judged][cells] = np.nan
    values[certain, columns] = FARTHEST
    found = verdict.expected(rows, values)
    found.values[certain[found.columns[certain] != columns]] = np.nan
    found.columns[certain] = columns
    return found


def is_guilty(verdict: Verdict, rows: Ints, place: int) -> Mask:
    """Whether the column at `place` holds a wrong cell of each of these outliers."""
    expectation = guilty_cells(verdict, rows)
    blamed: Mask = expectation.columns == place
    if expectation.is_consistent is not None:
        blamed &= ~expectation.is_consistent
    return blamed | unscorable(verdict, rows)[:, place]


def contributions(verdict: Verdict, rows: Ints) -> Floats:
    """Each column's share of the blame for each of these outliers."""
    blame = np.zeros((len(rows), len(verdict.inputs.columns)))
    blame[:, : verdict.inputs.judged] = unscorable(verdict, rows)
    scored = ~blame.any(axis=1)
    blame[scored] = verdict.fit.fitted.contributions(verdict.rows(rows[scored]))
    blame = np.nan_to_num(blame, posinf=1e300).clip(0, 1e300)
    return np.asarray(blame / np.maximum(blame.sum(axis=1, keepdims=True), 1e-300))
