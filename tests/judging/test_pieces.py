"""Long tables are worked on in pieces, whose size changes no verdict."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from tests.support import METHODS, planted, rule_for, schema_of

PIECE_SIZES = [
    "detectors.core.detector._ROWS_AT_ONCE",
    "detectors.core.fence.CACHED_VALUES",
    "detectors.core.fence._COMPARED_AT_ONCE",
    "detectors.fences.zscore.CACHED_VALUES",
    "detectors.fences.adjusted_boxplot.medcouple._KEYS_AT_ONCE",
    "detectors.numerics.sampling.CACHED_VALUES",
    "detectors.core.fitted_models.CACHED_VALUES",
    "judging.fit._HELD_TWICE",
    "judging.verdict.CACHED_VALUES",
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("grouping", [{}, {"group_by": ["zone"]}], ids=["whole", "grouped"])
def test_small_pieces_give_the_same_result(method, grouping, monkeypatch):
    table = planted(method, rows=1000)
    table.loc[[3, 500], "x"] = np.nan, np.inf
    schema = schema_of(rule_for(method, **({} if method == "cutoff" else grouping)))
    expected = schema.inspect(table)
    scores, outliers = expected.scores, expected.outliers
    for name in PIECE_SIZES:
        monkeypatch.setattr(f"outlier_checks.{name}", 97)
    found = schema.inspect(table)
    assert 500 in outliers.row.tolist()
    pd.testing.assert_frame_equal(found.outliers, outliers)
    pd.testing.assert_frame_equal(found.scores, scores)


@pytest.mark.parametrize("method", ["iqr", "histogram", "rare"])
def test_a_result_holds_no_float_copy_of_a_narrow_column(method):
    table = pd.DataFrame({"x": np.random.default_rng(0).poisson(40, 200_000).astype(np.int8)})
    table.loc[7, "x"] = -100
    schema = schema_of(rule_for(method))
    schema.inspect(table)
    tracemalloc.start()
    try:
        result = schema.inspect(table)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 8 * len(table)
    assert result.outliers.set_index("row").value[7] == -100
