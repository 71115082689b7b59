"""Recognize rows outside the fitted range that still satisfy an exact sum or product."""

from __future__ import annotations

import numpy as np

from outlier_checks.detectors.conditional.inputs import Layout, Predictors
from outlier_checks.detectors.conditional.relation import Relation
from outlier_checks.detectors.core.arrays import Floats, Mask

_MAX_EXACT_ERROR = 0.02
"""The typical error of an exact relation beyond rounding, in spreads of the predicted column."""
_SUM_TOLERANCE = 1e-4
_PRODUCT_TOLERANCE = 0.01
"""Wider, because `Warp` only approximates the logarithm. Both are relative to the largest term."""
_MAX_TERM = 1e12
_ROUNDING_TOLERANCE = 1e-3


def is_exact(layout: Layout, relation: Relation) -> bool:
    """Return True if `relation` has terms, and its errors are little more than rounding."""
    column = layout.numbers[relation.features.number]
    warp = column.warps[relation.trend.warp]
    rounding_error = column.step * warp.slope(warp.undo(np.zeros(1)))[0] / 2
    has_terms = len(relation.trend.line.terms) > 0
    return has_terms and bool(relation.scale.typical <= _MAX_EXACT_ERROR + rounding_error)


def satisfies_exact_relation(layout: Layout, relation: Relation, rows: Floats) -> Mask:
    """Return which `rows` satisfy `relation` with a value of it outside its column's fences."""
    number, terms = relation.features.number, relation.trend.line.terms
    inputs = layout.read(rows)
    is_satisfied = _is_plain_product(relation, inputs)
    if is_exact(layout, relation):
        is_satisfied |= _is_on_trend(layout, relation, inputs)
    is_outside = np.zeros(len(rows), bool)
    for index in [number, *terms]:
        is_outside |= layout.numbers[index].fences.outside(inputs.values[index])
    # One code for missing in every cell, such as 9999, satisfies a == b.
    is_code = (inputs.values[terms] == inputs.values[number]).all(axis=0)
    return np.asarray(is_satisfied & is_outside & ~is_code)


def _is_on_trend(layout: Layout, relation: Relation, inputs: Predictors) -> Mask:
    number, trend = relation.features.number, relation.trend
    warped = inputs.warped[trend.warp]
    terms = trend.line.weights[:, None] * warped[trend.line.terms]
    largest_term = np.abs(np.vstack([terms, warped[number]])).max(axis=0)
    is_product = layout.numbers[number].warps[trend.warp].bend > 0
    tolerance = _PRODUCT_TOLERANCE if is_product else _SUM_TOLERANCE
    errors = np.abs(warped[number] - trend.predict(inputs)[0])
    return np.asarray((errors <= tolerance * largest_term) & (largest_term < _MAX_TERM))


def _is_plain_product(relation: Relation, inputs: Predictors) -> Mask:
    """Return which values are the product or a quotient of the relation's two main terms.

    A fitted line only approximates a product whose columns hold zeros or negative values.
    """
    line, values = relation.trend.line, inputs.values[relation.features.number]
    if len(line.terms) < 2:
        return np.zeros(len(values), bool)
    first, second = inputs.values[line.terms[np.argsort(-np.abs(line.weights))[:2]]]
    candidates = np.array([first * second, first / second, second / first])
    return np.asarray((np.abs(candidates / values - 1) < _ROUNDING_TOLERANCE).any(axis=0))
