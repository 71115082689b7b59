import numpy as np
import pandas as pd
import pytest

from outlier_checks.detectors import Rare
from tests.support import flagged, inspect, schema_of


@pytest.mark.parametrize(("step", "offset"), [(1, 0), (3, 5), (1, -4), (0.5, 0), (1e9, 0)])
def test_scores_follow_the_counts_whatever_the_codes(step, offset):
    values = pd.Series(np.random.default_rng(0).geometric(0.3, 2000) * step + offset)
    new = pd.concat([values, pd.Series([-1e30, -1.0 / 3, 2.25, 1e30])])
    counts = new.map(values.value_counts()).fillna(0.5)
    detector = Rare(min_frequency=5)
    assert detector.score(new, detector.fit(values)) == pytest.approx(5 / counts.to_numpy())


@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_number_and_its_text_are_one_category(dtype):
    result = inspect([7] * 50 + ["7", "x", None], "rare", dtype=dtype, min_frequency=2)
    assert flagged(result) == [51]


@pytest.mark.parametrize("dtype", [np.float32, "Float32", "float32[pyarrow]"])
def test_a_narrow_float_is_named_as_it_was_typed(dtype):
    result = inspect([2.5] * 50 + [0.1], "rare", dtype=dtype, min_frequency=2)
    assert result.outliers.reason.tolist() == ["x 0.1 occurs once, under the minimum of 2"]


def test_few_outliers_among_many_categories_are_explained_against_a_baseline():
    reference = pd.DataFrame({"x": [f"sku {n % 500}" for n in range(2000)]})
    schema = schema_of({"method": "rare", "columns": ["x"], "min_frequency": 2})
    batch = pd.DataFrame({"x": [*reference.x[::-1], None, "sku 500"]})
    found = schema.with_baseline(schema.fit(reference)).inspect(batch).outliers
    assert found.reason.tolist() == ['x "sku 500" never occurs in the reference']


@pytest.mark.parametrize(("fitted", "judged"), [("float32", "float64"), ("float64", "Float32")])
def test_a_fraction_is_one_category_and_one_group_at_either_precision(fitted, judged):
    table = pd.DataFrame({"dose": [0.1, 2.7, 1e-5] * 20, "x": np.arange(60.0)})
    schema = schema_of(
        {"method": "rare", "columns": ["dose"]},
        {"method": "iqr", "columns": ["x"], "group_by": ["dose"]},
    )
    schema = schema.with_baseline(schema.fit(table.astype({"dose": fitted})))
    table.loc[5, "dose"] = 0.1000001
    result = schema.inspect(table.astype({"dose": judged}))
    assert flagged(result) == [5]
    assert result.summary.unjudged.tolist() == [0, 1]


def test_ignore_matches_a_narrow_float():
    result = inspect([2.5] * 50 + [-99.9, 0.1], "rare", dtype="f4", ignore=[-99.9], min_frequency=2)
    assert flagged(result) == [51]


@pytest.mark.parametrize("typos", [100, 101, 1000, 2500])
def test_more_typos_do_not_hide_each_other(typos):
    labels = [f"typo {n}" for n in range(typos)] + [*np.resize(["a", "b", "c"], 10_000 - typos)]
    assert flagged(inspect(labels, "rare")) == list(range(typos))


def test_typos_stand_apart_from_a_tail_of_small_categories():
    usual = np.random.default_rng(0).geometric(0.3, 10_000)
    flags = Rare().flag(np.r_[-np.arange(300), usual])
    assert flags[:300].all()
    assert flags[300:].mean() < 0.005


@pytest.mark.parametrize("distinct", [1000, 300])
def test_a_column_of_ids_is_unjudged(distinct):
    result = inspect([f"id {min(n, distinct)}" for n in range(1000)], "rare")
    assert result.summary.unjudged.tolist() == [1000]
    assert not result.passed


def test_counts_stand_for_repeated_rows():
    codes, counts = np.array([[4.0], [1], [4], [2], [9]]), np.array([300, 500, 200, 1, 0])
    found = Rare().estimate_group(codes, (True,), counts)
    np.testing.assert_equal(vars(found), vars(Rare().fit(codes.repeat(counts))))
