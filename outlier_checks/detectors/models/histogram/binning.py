"""Choose a histogram's bins from the data."""

from __future__ import annotations

import math

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints
from outlier_checks.detectors.models.histogram.grid import BinnedColumn, Grid
from outlier_checks.detectors.numerics.bulk import Bulk
from outlier_checks.detectors.numerics.scaling import FARTHEST

MOST_CELLS = 2**53
_SPARSE_SHARE = 0.0002
_SPARSE_BUDGET = 0.005
_SPARSE_ROWS_ALLOWED = 3
_WIDENING = 1.25
_MOST_DEPTH_BINS = 1000


def sparse_below(size: int, by_depth: bool) -> int:
    """The automatic minimum of rows in a bin. By depth a bin is never empty, only wide."""
    return max(1 if by_depth else 2, math.ceil(round(_SPARSE_SHARE * size, 6)))


def even_counts(grid: Grid, even_bins: Ints) -> Floats:
    """What a cell of an even grid of `even_bins` would hold, at each occupied cell's density."""
    counts = grid.counts.astype(np.float64)
    for axis, bins, even in zip(grid.axes, grid.cell_bins(), even_bins, strict=True):
        counts = np.minimum(counts / (axis.shares(bins) * even), FARTHEST)
    # Rounding error must not put a whole count under a minimum that it equals.
    return counts.round(6)


def choose_bins(bulk: Bulk, ranges: list[tuple[float, float]], by_depth: bool) -> Ints:
    """How many even bins each column gets.

    Start from Scott's width on the spread within humps, then widen until few rows are in sparse
    cells: long tails and many columns leave clean rows alone in fine ones.
    """
    sample = bulk.keep(bulk.sample)
    size, columns = sample.shape
    spans = np.array([high - low for low, high in ranges]) / bulk.scaling.scale
    widths = np.maximum(3.5 * size ** (-1 / (columns + 2)), bulk.step / 2)
    fine = np.minimum(spans / widths, MOST_CELLS ** (1 / columns) - 1)
    allowed = max(min(1 + size // 100, _SPARSE_ROWS_ALLOWED), _SPARSE_BUDGET * size)
    deep = Grid.count(sample, depth_axes(sample, ranges)) if by_depth else None
    while True:
        bins: Ints = np.ceil(fine - 1e-6).clip(1).astype(np.int64)
        grid = deep or Grid.count(sample, even_axes(ranges, bins))
        sparse = even_counts(grid, bins) < sparse_below(size, by_depth)
        if grid.counts[sparse].sum() <= allowed or bins.max() <= 2:
            return bins
        fine = np.maximum(fine / _WIDENING, np.minimum(fine, 2))


def even_axes(ranges: list[tuple[float, float]], bins: Ints) -> list[BinnedColumn]:
    return [
        BinnedColumn.equal_width(*ends, int(count))
        for ends, count in zip(ranges, bins, strict=True)
    ]


def depth_axes(
    rows: Floats, ranges: list[tuple[float, float]], bins: int = 0
) -> list[BinnedColumn]:
    """Bins of equal depth; unless told how many, a few rows deep, so a stray takes few with it."""
    size, columns = rows.shape
    rows_per_cell = 3 if columns == 1 else 5
    cells = min(size / rows_per_cell, _MOST_DEPTH_BINS)
    counts = np.full(columns, bins or max(2, int(cells ** (1 / columns))))
    axes = even_axes(ranges, counts)
    return [axis.by_depth(column) for axis, column in zip(axes, rows.T, strict=True)]
