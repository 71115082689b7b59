"""A robust straight line on a few columns. It is exact where a sum holds in most rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outlier_checks.detectors.core.arrays import Floats, Ints

_MOST_ROWS = 2500
_MOST_TERMS = 20
_ROWS_A_TERM = 8
_LEAST_GAIN = 0.01
WILD = 4.0
"""Warped values beyond this count for less, so that they cannot tilt the line."""


@dataclass(frozen=True)
class Equation:
    terms: Ints
    weights: Floats
    constant: float

    def values(self, columns: Floats) -> Floats:
        """NaN where a term is missing."""
        predicted: Floats = self.constant + self.weights @ columns[self.terms]
        return predicted

    def solved_for(self, term: int, target: int) -> Equation:
        """The same equation, with one term and the column that it predicts changing sides."""
        is_term = self.terms == term
        weight = float(self.weights[is_term][0])
        terms, weights = np.where(is_term, target, self.terms), np.where(is_term, -1, self.weights)
        return Equation(terms, -weights / weight, -self.constant / weight)


def middle(values: Floats, share: float = 0.5) -> float:
    """A quantile, at a tenth of the cost of NumPy's own on short arrays."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def first_least(costs: ArrayLike) -> int:
    """Of costs that differ only by rounding error, the first is taken in any units."""
    values = np.asarray(costs, np.float64)
    return int((values <= values.min() + 1e-6).argmax())


def misfit(errors: Floats, floor: float) -> float:
    """The log of an error's usual size. Neither wild errors nor exact zeros rule it."""
    sizes = np.abs(errors)
    return float(np.log(sizes + floor + 0.3 * middle(sizes)).mean())


def fit_line(columns: Floats, number: int, floor: float) -> Equation:
    """Fit one column on all others at once, which finds long sums, then drop those that add little.

    Errors below `floor` are rounding. The rows are in random order.
    """
    columns, target = columns[:, :_MOST_ROWS], columns[number, :_MOST_ROWS]
    candidates = np.setdiff1d(np.flatnonzero(np.isnan(columns).mean(axis=1) < 0.5), number)
    filled = np.nan_to_num(columns)
    terms = screened(filled, target, candidates, min(_MOST_TERMS, len(target) // _ROWS_A_TERM))
    errors = target - middle(target)
    for steps in (8, 4):
        complete = ~np.isnan(columns[terms]).any(axis=0)
        trust = np.where(complete, 1.0, 0.02) / np.abs(filled[terms] / WILD).max(0, initial=1) ** 2
        design = np.vstack([filled[terms], np.ones(len(target))])
        errors, weights = _reweighted(design, target, errors, trust, floor, steps)
        kept, solution = _pruned(design, target, weights)
        terms = terms[kept]
        errors = target - solution[:-1] @ filled[terms] - solution[-1]
    return Equation(terms, solution[:-1], float(solution[-1]))


def screened(columns: Floats, target: Floats, candidates: Ints, most: int) -> Ints:
    """At most so many of the candidates, each the best addition to those before."""
    if len(candidates) <= most:
        return candidates
    centred = np.vstack([columns[candidates], target]).clip(-WILD, WILD)
    centred -= centred.mean(axis=1, keepdims=True)
    # A Cholesky factor, grown by a row at a time, takes out what the chosen columns explain.
    factor = np.zeros((most, len(centred)))
    chosen: list[int] = []
    norms, shared = np.einsum("ij,ij->i", centred, centred), centred @ centred[-1]
    for row in factor:
        gains = (shared**2 / np.maximum(norms, 1e-6))[:-1]
        gains[chosen] = -1
        chosen.append(best := first_least(-gains / (gains.max() or 1)))
        row += (centred @ centred[best] - factor[:, best] @ factor) / np.sqrt(
            max(norms[best], 1e-6)
        )
        norms, shared = norms - row**2, shared - row * row[-1]
    return candidates[chosen]


def _reweighted(
    design: Floats, target: Floats, errors: Floats, trust: Floats, floor: float, steps: int
) -> tuple[Floats, Floats]:
    """Least absolute errors first; then far rows lose all weight, so that a sum becomes exact."""
    for step in range(steps):
        sizes = np.abs(errors)
        sizes /= middle(sizes, 0.6) + floor
        weights = trust / (np.maximum(sizes, 1) if step < steps - 4 else (1 + sizes**2 / 9) ** 2)
        weighted = design * weights
        errors = target - solve(weighted @ design.T, weighted @ target) @ design
    return errors, weights


def _pruned(design: Floats, target: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """Backward elimination: the terms that stay, and their weights followed by the constant."""
    weighted = design * weights
    gram, shared = weighted @ design.T, weighted @ target
    kept, least = np.arange(len(design)), _LEAST_GAIN + 6 / len(target)
    while True:
        inverse = solve(gram[np.ix_(kept, kept)], np.eye(len(kept)))
        solution = inverse @ shared[kept]
        left = weights @ (target - solution @ design[kept]) ** 2 + 1e-12 * weights.sum()
        losses = (solution**2 / inverse.diagonal())[:-1]
        if not len(losses) or losses.min() > least * left:
            return kept[:-1], solution
        kept = np.delete(kept, losses.argmin())


def solve(gram: Floats, right: Floats) -> Floats:
    """A slight ridge lets columns repeat each other."""
    ridge = (1e-9 * gram + 1e-12) * np.eye(gram.shape[-1])
    return np.asarray(np.linalg.solve(gram + ridge, right), np.float64)
