import numpy as np
import pandas as pd
import pytest

from outlier_checks.detectors import Histogram
from outlier_checks.detectors.models.histogram.grid import BinnedColumn, Grid
from outlier_checks.errors import CannotFitError
from tests.support import schema_of


@pytest.mark.parametrize(("columns", "bins"), [(1, 40), (2, 9), (3, 6)])
@pytest.mark.parametrize("minimum", [5, "0.25%"])
def test_matches_numpy(columns, bins, minimum):
    rows = np.random.default_rng(0).normal(size=(2000, columns))
    counts, edges = np.histogramdd(rows, bins)
    cells = tuple(np.digitize(rows[:, axis], edges[axis][1:-1]) for axis in range(columns))
    flagged = Histogram(bins=bins, min_frequency=minimum).flag(rows)
    assert flagged.any()
    assert flagged.tolist() == (counts[cells] < 5).tolist()


def test_equal_depth_is_judged_by_density():
    values = np.r_[np.arange(90), 90 + 3 * np.arange(10)]
    flagged = Histogram(bins=10, binning="depth", min_frequency=5).flag(values)
    assert np.flatnonzero(flagged).tolist() == list(range(90, 100))


def test_only_occupied_cells_are_kept():
    rows = np.repeat(np.arange(50.0), 4)[3:, None] * np.ones(3)
    detector = Histogram(bins=10_000)
    state = detector.fit(rows)
    assert len(state.grid.cells) == 50
    assert detector.flag([[0, 0, 0], [1, 1, 1], [1, 2, 1]], state).tolist() == [True, False, True]


def test_refuses_bins_too_fine_for_the_rows():
    with pytest.raises(CannotFitError, match="leave most rows alone"):
        Histogram(bins=50).fit(np.random.default_rng(0).random((1000, 3)))


def test_reasons():
    detector = Histogram(bins=3, min_frequency=5)
    state = detector.fit([0] * 2499 + [5] * 2 + [10] * 2499)
    assert [detector.explain(score, state) for score in detector.score([5, 11], state)] == [
        "falls in a bin that holds 2 of 5,000 rows, fewer than the minimum of 5",
        "lies beyond the range of the histogram's bins",
    ]


@pytest.mark.parametrize("offset", [0, -3.7, 1e9])
@pytest.mark.parametrize("by_depth", [False, True])
@pytest.mark.parametrize("decimals", [1, 12])
def test_counting_a_sorted_column_agrees_with_locating_each_value(offset, by_depth, decimals):
    column = np.sort(np.random.default_rng(0).uniform(0, 6, 5000).round(decimals) + offset)
    axis = BinnedColumn.equal_width(column[0], column[-1], 20)
    axis = axis.by_depth(column) if by_depth else axis
    found, expected = Grid.count_sorted(column, axis), Grid.count(column[:, None], [axis])
    assert (found.cells.tolist(), found.counts.tolist()) == (
        expected.cells.tolist(),
        expected.counts.tolist(),
    )


@pytest.mark.parametrize("gap", [1e9, 1e13, 1e30])
@pytest.mark.parametrize("columns", [["x"], ["x", "y"]])
def test_humps_far_apart_need_no_memory_for_the_bins_between(gap, columns):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 2)), columns=["x", "y"])
    table.loc[::3, "x"], table.loc[7, "x"] = gap, gap / 2
    result = schema_of({"method": "histogram", "columns": columns}).inspect(table)
    assert 7 in result.outliers.row.tolist()
    assert result.mask.mean() < 0.02


@pytest.mark.parametrize("binning", ["width", "depth"])
@pytest.mark.parametrize("seed", range(8))
def test_values_hundreds_of_decades_apart_get_scores(binning, seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([-1, 1], 30) * 10 ** rng.uniform(-300, 280, 30)
    detector = Histogram(binning=binning)
    assert np.isfinite(detector.score(values, detector.fit(values))).all()
