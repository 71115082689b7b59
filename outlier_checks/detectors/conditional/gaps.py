"""A line's value in rows where some of its terms are null."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.conditional.line import WILD, Equation, screened, solve
from outlier_checks.detectors.core.arrays import Floats, Ints

_MOST_ROWS = 2500
_SPARE_COLUMNS = 4
_ROWS_A_COLUMN = 8


@dataclass(frozen=True)
class StandIns:
    """The line's terms and a few spare columns, as one normal distribution.

    Those that are present predict those that are missing.
    """

    columns: Ints
    means: Floats
    covariance: Floats

    @classmethod
    def of(cls, line: Equation, columns: Floats, number: int) -> StandIns:
        columns = columns[:, :_MOST_ROWS]
        filled = np.nan_to_num(columns)
        spare = np.flatnonzero(np.isnan(columns).mean(axis=1) < 0.25)
        spare = np.setdiff1d(spare, [*line.terms, number])
        most = min(_SPARE_COLUMNS, columns.shape[1] // 100)
        chosen = np.r_[line.terms, screened(filled, filled[number], spare, most)].astype(np.int64)
        usual = columns[np.ix_(chosen, (np.abs(columns[chosen]) < 2 * WILD).all(axis=0))]
        if usual.shape[1] < _ROWS_A_COLUMN * (len(chosen) + 1):
            usual = filled[chosen].clip(-WILD, WILD)
        means = usual.mean(axis=1)
        centred = usual - means[:, None]
        return cls(chosen, means, centred @ centred.T / usual.shape[1])

    def predict(self, line: Equation, columns: Floats) -> tuple[Floats, Floats]:
        """The line's value in each row, and the variance that missing terms add to it."""
        values = line.values(columns)
        variances = np.zeros(len(values))
        if not len(rows := np.flatnonzero(np.isnan(values))):
            return values, variances
        centred = columns[np.ix_(self.columns, rows)].T - self.means
        patterns = np.isnan(centred) @ 2 ** np.arange(len(self.columns))
        _, first, pattern = np.unique(patterns, return_index=True, return_inverse=True)
        known, terms = ~np.isnan(centred[first]), len(line.terms)
        shared = self.covariance[:, :terms] @ line.weights
        grams = self.covariance * known[:, :, None] * known[:, None, :]
        weights = solve(grams, (shared * known)[..., None])[..., 0]
        shifts = np.einsum("ij,ij->i", weights[pattern], np.nan_to_num(centred))
        values[rows] = line.constant + line.weights @ self.means[:terms] + shifts
        variances[rows] = np.maximum(line.weights @ shared[:terms] - weights @ shared, 0)[pattern]
        # Real columns have longer tails than the normal: far from the middle, less is known.
        variances[rows] *= 1 + shifts**2
        return values, variances
