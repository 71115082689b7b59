"""Outliers by the frequency of their bin."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.options import AmountOrAuto, rows_in
from outlier_checks.detectors.models.histogram import binning
from outlier_checks.detectors.models.histogram.grid import Grid
from outlier_checks.detectors.numerics.bulk import Bulk
from outlier_checks.detectors.numerics.ranges import outside_safe_runs
from outlier_checks.detectors.numerics.sampling import ascending, between
from outlier_checks.errors import CannotFitError
from outlier_checks.threads import small_steps

_ROWS_PER_CELL = 5
_ROWS_PER_BISECTION = 200


@dataclass(frozen=True)
class HistogramFit:
    grid: Grid
    even_bins: Ints
    """For each column, how many bins of equal width the minimum refers to."""
    rows: int
    minimum: float


class Histogram(Detector[HistogramFit]):
    """Flags rows that fall in a nearly empty bin, whatever the data's shape.

    Bins of equal width are judged by the rows they hold. Bins of equal depth are judged by their
    density, as the rows that an equal-width bin would hold; a sparse one is flagged whole. The
    bins span the values, except a far group of under about 2% of the rows, or one far value such
    as 9999 in up to a quarter of them; whatever lies beyond that span is flagged. Automatic bins
    are as fine as they can be while few rows are in sparse ones.

    The verdict depends on where the edges fall, and a long tail makes automatic bins coarse: use
    transform: log or kde. Several columns are binned jointly, so the cells multiply. It needs 10
    rows for one column and twice as many for each column more, and sees little beyond three.

    Scott (1979), "On optimal and data-based histograms"; Aggarwal (2017), "Outlier Analysis".

    >>> humps = [*np.linspace(10, 12, 100), *np.linspace(30, 32, 100)]
    >>> Histogram().flag([*humps, 21]).nonzero()[0].tolist()
    [200]
    """

    method = "histogram"
    arity = "joint"
    state_type = HistogramFit
    stores_values = True
    quick_to_score = True
    remedies = ("fewer bins", "a lower min_frequency", "transform: log", "kde")

    bins: Annotated[int, Field(ge=2, le=1_000_000)] | Literal["auto"] = Field(
        default="auto", description="How many bins each column is cut into."
    )
    binning: Literal["width", "depth"] = Field(
        default="width", description="Whether the bins are equally wide or equally full."
    )
    min_frequency: AmountOrAuto = Field(
        default="auto",
        description="The fewest rows a bin may hold, as a share (0.1%) or a count (5); "
        "auto is 0.02% of the rows, and at least 2 (1 for bins of equal depth).",
    )

    def estimate(self, rows: Floats) -> HistogramFit:
        self._check_size(*rows.shape)
        if rows.shape[1] > 1:
            return self._bin(len(rows), *Bulk.trim(rows))
        column = ascending(rows[:, 0])
        with small_steps:
            return self._bin(len(rows), *Bulk.trim_sorted(column))

    def _bin(self, size: int, bulk: Bulk, kept: Floats) -> HistogramFit:
        columns, by_depth = kept.shape[1], self.binning == "depth"
        extremes = kept[[0, -1]] if columns == 1 else kept
        ranges = [(float(column.min()), float(column.max())) for column in extremes.T]
        if self.bins == "auto":
            bins = binning.choose_bins(bulk, ranges, by_depth)
        else:
            bins = np.full(columns, self.bins)
        axes = binning.even_axes(ranges, bins)
        even_bins = np.array([axis.bins for axis in axes])
        if by_depth:
            axes = binning.depth_axes(kept, ranges, 0 if self.bins == "auto" else self.bins)
        few_bins = columns == 1 and axes[0].bins * _ROWS_PER_BISECTION < size
        grid = Grid.count_sorted(kept[:, 0], axes[0]) if few_bins else Grid.count(kept, axes)
        if columns > 1 and self.bins != "auto" and np.count_nonzero(grid.counts == 1) > size / 2:
            raise CannotFitError(
                f"{self.bins} bins in each of {columns} columns leave most rows alone in a cell; "
                "use fewer bins or columns"
            )
        if self.min_frequency == "auto":
            minimum = float(binning.sparse_below(size, by_depth))
        else:
            minimum = float(rows_in(self.min_frequency, size))
        return HistogramFit(grid, even_bins, size, minimum)

    def measure(self, rows: Floats, state: HistogramFit) -> Floats:
        """One at the minimum, `minimum + 1` in an empty bin, and more beyond the range."""
        grid, empty = state.grid, state.minimum + 1
        scores = grid.look_up(rows, _cell_scores(state), empty)
        lowest, highest = np.array([(axis.lowest, axis.highest) for axis in grid.axes]).T
        outside = np.flatnonzero(~between(rows, lowest, highest))
        if len(outside):
            excess = _excess(rows[outside], grid).sum(axis=1)
            scores[outside] = np.where(excess > 0, empty + 1 + excess, scores[outside])
        return scores

    def suspects_among(self, rows: Floats, state: HistogramFit) -> Ints | None:
        axis, *others = state.grid.axes
        if others or axis.bins > len(rows):
            return None
        full = np.zeros(axis.bins, bool)
        full[state.grid.cells] = _cell_scores(state) <= self.limit(state)
        return outside_safe_runs(rows[:, 0], full, axis.edges())

    def limit(self, state: HistogramFit) -> float:
        return 1.0

    def explain(self, score: float, state: HistogramFit) -> str:
        if score > state.minimum + 1:
            return "lies beyond the range of the histogram's bins"
        held, minimum = (state.minimum + 1) / score - 1, f"{state.minimum:,.10g}"
        if self.binning == "width" or held == 0:
            found = f"that holds {round(held):,}"
        else:
            found = (
                f"so sparse that one of equal width would hold {math.floor(held * 100) / 100:,g}"
            )
        return f"falls in a bin {found} of {state.rows:,} rows, fewer than the minimum of {minimum}"

    def contributions(self, rows: Floats, state: HistogramFit) -> Floats:
        """How thinly each cell's own bin is filled, plus its distance beyond the range."""
        grid, blame = state.grid, _excess(rows, state.grid)
        for index, (axis, bins) in enumerate(zip(grid.axes, grid.cell_bins(), strict=True)):
            own = axis.locate(rows[:, index])
            known, slots = np.unique(np.append(bins, own), return_inverse=True)
            held = np.bincount(slots[: len(bins)], grid.counts, len(known))
            density = (held + 0.5) / axis.shares(known)
            inside = np.log1p(density.max() / density)[slots[len(bins) :]]
            blame[:, index] += np.where(blame[:, index] > 0, np.log1p(2 * state.rows), inside)
        return blame

    def chance(self) -> float:
        return 0.005

    def _check_size(self, size: int, columns: int) -> None:
        needed = _ROWS_PER_CELL * 2**columns
        if size < needed:
            most = max(size // _ROWS_PER_CELL, 1).bit_length() - 1
            if not most:
                raise CannotFitError(f"histogram needs at least {needed:,} rows")
            raise CannotFitError(
                f"{columns} columns are too many for a histogram of {size:,} rows, which can take "
                f"{most}; list fewer, or try mixture or knn"
            )
        if self.bins != "auto" and self.bins**columns > binning.MOST_CELLS:
            raise CannotFitError(
                f"{self.bins} bins in each of {columns} columns are too many cells; use fewer bins"
            )


def _cell_scores(state: HistogramFit) -> Floats:
    return (state.minimum + 1) / (binning.even_counts(state.grid, state.even_bins) + 1)


def _excess(rows: Floats, grid: Grid) -> Floats:
    pairs = zip(grid.axes, rows.T, strict=True)
    return np.column_stack([axis.excess(column) for axis, column in pairs])
