"""The Hampel fences of a table's rows, found only for the rows that need them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.core.fence import Fences
from outlier_checks.detectors.core.fitted import Expectation, Grouped, RowsToJudge
from outlier_checks.detectors.core.grouping import block_at, for_each_block
from outlier_checks.detectors.core.options import Side
from outlier_checks.detectors.core.robust import MAD_TO_SIGMA, is_rounding, spread_around_tie
from outlier_checks.detectors.core.series import FittedSeries, slots_in
from outlier_checks.detectors.fences.hampel.rolling import rolling_median, rolling_median_and_mad
from outlier_checks.detectors.fences.hampel.screening import least_deviation, may_exceed
from outlier_checks.detectors.fences.hampel.windows import FEWEST_ROWS, RowWindows
from outlier_checks.threads import CACHED_VALUES, slices

_SCREENED_ROWS = 2000
_MUCH_TIED = 0.1
_NEARLY_ALL = 0.8


class FittedHampel(FittedSeries):
    """Keeps the windows' medians and scales for the outliers. The rest are found on request."""

    def __init__(self, grouped: Grouped, windows: RowWindows, threshold: float, side: Side) -> None:
        self._values, self._windows = grouped.values[:, 0], windows
        self._threshold, self._side = threshold, side
        self._unjudged = windows.too_narrow()
        self._spreads: Floats | None = None
        at = self.suspects()
        centres, scales = self._centres_and_scales(at)
        outside = np.empty(len(centres), bool)
        for part in slices(len(centres), CACHED_VALUES):
            values = self._values[part if at is None else at[part]]
            outside[part] = self._around(centres[part], scales[part]).outside(values)
        self._outliers = np.flatnonzero(outside) if at is None else at[outside]
        self._of_outliers = centres[outside], scales[outside]
        super().__init__(grouped, self._outliers, self._unjudged)

    def suspects(self) -> Ints | None:
        """Places that include every outlier; None for all."""
        values, mads = self._values, self._threshold * MAD_TO_SIGMA
        if len(values) <= _SCREENED_ROWS:
            return None
        suspect = may_exceed(values, self._windows, mads)
        if min(suspect.mean(), (values[1:] == values[:-1]).mean()) > _MUCH_TIED:
            # Ties leave no bound on a MAD, but one that is not zero is at least half a step.
            reach = mads * least_deviation(values)
            medians = rolling_median(values, self._windows)
            self._spreads = self._series_spreads(medians)
            deviations = np.abs(np.subtract(values, medians, out=medians), out=medians)
            flat = np.repeat(self._spreads == 0, self._windows.sizes)
            suspect &= (deviations > reach) | ((deviations > 0) & flat)
        return None if suspect.mean() > _NEARLY_ALL else np.flatnonzero(suspect)

    def _centres_and_scales(self, at: Ints | None) -> tuple[Floats, Floats]:
        """For the rows at some ascending places, or for all."""
        centres, scales = rolling_median_and_mad(self._values, self._windows, at)
        scales[self._unjudged if at is None else np.isin(at, self._unjudged)] = np.nan
        for part in slices(len(scales), CACHED_VALUES):
            flat = np.flatnonzero(is_rounding(scales[part], centres[part])) + part.start
            if len(flat) and self._spreads is None:
                medians = centres if at is None else rolling_median(self._values, self._windows)
                self._spreads = self._series_spreads(medians)
            if self._spreads is not None:
                series = self._windows.series_of(flat if at is None else at[flat])
                scales[flat] = self._spreads[series]
        scales *= MAD_TO_SIGMA
        return centres, scales

    def _series_spreads(self, medians: Floats) -> Floats:
        """What stands in for a MAD of zero: each whole series' spread around its medians."""
        starts, sizes = self._windows.starts, self._windows.sizes
        spreads = np.zeros(len(sizes))

        def fill(members: Ints, block: Floats) -> None:
            own = block_at(medians, starts[members], block.shape[1])
            spreads[members] = spread_around_tie(block, own)

        for_each_block(fill, self._values, sizes, FEWEST_ROWS)
        return spreads

    def _around(self, centres: Floats, scales: Floats) -> Fences:
        return Fences.around(centres, centres, scales, self._threshold, self._side)

    @cached_property
    def _of_all(self) -> tuple[Floats, Floats]:
        return self._centres_and_scales(None)

    def _of(self, rows: RowsToJudge) -> tuple[Floats, Floats]:
        places = self.places(rows)
        if (slots := slots_in(self._outliers, places)) is not None:
            return self._of_outliers[0][slots], self._of_outliers[1][slots]
        found, known = np.full((2, len(places)), np.nan), places >= 0
        if known.any():
            for column, of_all in zip(found, self._of_all, strict=True):
                column[known] = of_all[places[known]]
        return found[0], found[1]

    def has_fit(self) -> Mask:
        return self._windows.sizes >= FEWEST_ROWS

    def why_unfitted(self) -> str:
        return f"hampel needs at least {FEWEST_ROWS} values in a window"

    def scores(self, rows: RowsToJudge) -> Floats:
        return self.fences(rows).scores(rows.values[:, 0], self._threshold)

    def limits(self, rows: RowsToJudge) -> Floats:
        return np.array([self._threshold])

    def fences(self, rows: RowsToJudge) -> Fences:
        return self._around(*self._of(rows))

    def expected(self, rows: RowsToJudge) -> Expectation:
        return Expectation(np.zeros(len(rows.values), np.int64), self._of(rows)[0])
