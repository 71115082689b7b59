"""Inputs that other tools get wrong."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import outlier_checks as oc
from tests.support import flagged, inspect, schema_of

rng = np.random.default_rng


@pytest.mark.parametrize("method", ["iqr", "mad"])
@pytest.mark.parametrize(
    "values",
    [
        [7] * 8 + [7.01, 900],
        [7] * 99 + [900],
        [0] * 900 + [*np.linspace(5, 7, 99), 900],
        [0.3] * 30 + [0.1 + 0.2] * 30 + [1],
    ],
    ids=["zero spread", "one stray", "mostly zeros", "rounding"],
)
def test_zero_spread_flags_only_the_last_row(method, values):
    assert flagged(inspect(values, method)) == [len(values) - 1]


@pytest.mark.parametrize(
    "dtype", ["float64", "Int64", "Float32", "int64[pyarrow]", "double[pyarrow]"]
)
def test_nulls_are_kept(dtype):
    clean = inspect([1, 2, 3, 4, None, 99], "iqr", dtype=dtype, action="drop").clean
    pd.testing.assert_series_equal(clean.x, pd.Series([1, 2, 3, 4, None], dtype=dtype, name="x"))


@pytest.mark.parametrize("method", ["iqr", "zscore", "mad"])
def test_infinity(method):
    assert flagged(inspect([1, 2, 3, 4, 5, np.inf], method)) == [5]


def test_a_threshold_out_of_reach_is_unjudged_and_fails():
    result = inspect([10, 11, 12, 13, 1e6], "zscore")
    assert result.summary.unjudged.tolist() == [5]
    assert "mad" in result.failures[0]


@pytest.mark.parametrize("method", ["iqr", "mad", "gesd", "hampel"])
@pytest.mark.parametrize(
    ("origin", "dtype"),
    [(2**62, "int64"), (-(2**62), "Int64"), (2**63 + 5, "uint64"), (2**62, object)],
)
def test_integers_past_the_reach_of_floats(method, origin, dtype):
    result = inspect([origin + n for n in [*range(8), 400]], method, dtype=dtype)
    assert flagged(result) == [8]
    assert origin + 7 < int(result.outliers.upper[0]) < origin + 30


@pytest.mark.parametrize("method", ["iqr", "zscore", "mad", "adjusted_boxplot", "kde", "knn"])
def test_the_largest_float_as_a_code_for_no_data(method):
    assert 100 in flagged(inspect([*np.linspace(0, 1, 100), -np.finfo(float).max], method))


def test_repeated_index_labels():
    clean = inspect([1, 2, 3, 4, 99], "iqr", index=[0, 1, 2, 0, 0], action="drop").clean
    assert clean.x.tolist() == [1, 2, 3, 4]
    assert clean.index.tolist() == [0, 1, 2, 0]


def test_an_exact_relation():
    frame = pd.DataFrame(rng(0).normal(100, 20, (200, 2)).round(2), columns=["a", "b"])
    frame["total"] = frame.a + frame.b
    frame.loc[17, "total"] += 50
    result = schema_of({"method": "mcd", "columns": [*frame]}).inspect(frame)
    assert 17 in flagged(result)
    assert len(flagged(result)) <= 2


@pytest.mark.parametrize("method", ["mahalanobis", "mcd"])
def test_a_singular_baseline(method):
    schema = schema_of({"method": method, "columns": ["a", "b"]})
    baseline = schema.fit(pd.DataFrame({"a": range(20), "b": range(0, 40, 2)}))
    batch = pd.DataFrame({"a": [209.5, 7.5], "b": [-81, 15]})
    assert flagged(schema.with_baseline(baseline).inspect(batch)) == [0]


def test_more_than_half_the_rows_tied():
    rows = np.vstack([np.zeros((60, 2)), rng(0).normal(size=(39, 2)), [[50, 60]]])
    found = flagged(schema_of({"method": "mcd", "columns": [0, 1]}).inspect(pd.DataFrame(rows)))
    assert found[-1] == 99
    assert len(found) <= 3


def test_duplicates_keep_lof_finite():
    scores = inspect([3] * 30 + [*np.linspace(2, 4, 70), 50], "lof").scores.iloc[:, 0]
    assert scores.idxmax() == 100
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("method", ["kde", "histogram", "mixture"])
def test_one_wild_value_does_not_hide_a_stray_in_the_gap(method):
    values = [*rng(0).normal(0, 1, 1000), *rng(1).normal(20, 1, 1000), 10, 1e9]
    assert {2000, 2001} <= set(flagged(inspect(values, method)))


@pytest.mark.parametrize(
    "method", ["histogram", "isolation_forest", "kde", "knn", "lof", "mixture"]
)
@pytest.mark.parametrize("spread", [0, 1])
def test_a_far_group_does_not_vouch_for_itself(method, spread):
    values = [*rng(0).normal(50, spread, 200), *rng(1).normal(size=19_800)]
    assert inspect(values, method).mask[:200].all()


def test_a_spike_cannot_hide_itself():
    values = [10, 11] * 10
    values[9] = 500
    assert flagged(inspect(values, "hampel", window=7)) == [9]


@pytest.mark.parametrize("odd", [np.inf, -np.inf, 1.7e308])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_column_without_nulls_may_still_hold_infinite_or_huge_values(odd, library):
    column = {"dtype": "float64", "outliers": ["zscore"]}
    table = library({"x": [*np.linspace(0, 1, 600), odd]})
    assert flagged(oc.load_schema({"columns": {"x": column}}).inspect(table)) == [600]
