"""pandas, Polars and Dask give the same verdicts and the same tables."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import outlier_checks as oc
from tests.strategies import rules, tables
from tests.support import METHODS, planted, rule_for, schema_of


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def same(first, second):
    first, second = (frame.reset_index(drop=True) for frame in (first, second))
    for name in first:
        left, right = (
            frame[name].astype(object).where(frame[name].notna(), None) for frame in (first, second)
        )
        assert left.tolist() == right.tolist(), name
    assert [*first] == [*second]


def assert_all_agree(schema, frame, partitions=3):
    expected = schema.inspect(frame)
    on_polars = schema.inspect(pl.from_pandas(frame, nan_to_null=False))
    on_dask = schema.inspect(dd.from_pandas(frame, npartitions=partitions))
    for result, to_pandas in [
        (on_polars, lambda t: t.to_pandas()),
        (on_dask, lambda t: t.compute()),
    ]:
        assert result.passed is expected.passed, result.failures
        assert result.summary.equals(expected.summary)
        assert to_pandas(result.mask).tolist() == expected.mask.tolist()
        assert result.outliers.reason.tolist() == expected.outliers.reason.tolist()
        if expected.passed:
            same(to_pandas(result.clean), expected.clean)
            same(
                to_pandas(result.quarantine).filter(like="outlier_"),
                expected.quarantine.filter(like="outlier_"),
            )
    return expected


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=settings().max_examples // 8)
@given(data=st.data())
def test_every_method(method, data):
    frame, rule = data.draw(tables(sizes=(200, 30, 4))), data.draw(rules([method]))
    assert_all_agree(schema_of(rule, tolerance="100%"), frame, data.draw(st.integers(1, 5)))


@pytest.mark.parametrize("action", ["report", "drop", "clip", "nullify", "flag"])
def test_every_action_with_a_baseline_fitted_by_each(action):
    frame, schema = (
        planted("iqr"),
        schema_of(rule_for("iqr", action=action, group_by="zone"), tolerance=50),
    )
    baseline = schema.fit(frame)
    assert (
        schema.fit(pl.from_pandas(frame).lazy())
        == schema.fit(dd.from_pandas(frame, npartitions=4))
        == baseline
    )
    assert assert_all_agree(schema.with_baseline(baseline), planted("iqr", seed=1)).mask[7]


@pytest.mark.parametrize("method", ["mcd", "mixture", "knn"])
def test_models_that_fit_on_a_sample_draw_the_same_one(method):
    assert assert_all_agree(schema_of(rule_for(method)), planted(method, rows=30_000), 7).mask[7]


STRUCTURED = pd.DataFrame(
    {
        "id": [1, 2, 3, 4, 5, 6, 7, 1],
        "x": [1, 2, np.nan, 3, 4, -5, 99, 2],
        "count": list("12x45678"),
        "day": ["2026-03-01"] * 7 + ["soon"],
        "kind": list("aaaabbbb"),
    }
)


@pytest.mark.parametrize(
    ("columns", "passes"),
    [
        ({"id": {"dtype": "int"}, "kind": {"dtype": "str", "isin": ["a", "b"]}}, True),
        ({"x": {"dtype": "float", "nullable": True, "le": 100}}, True),
        ({"x": {"default": 0.0}}, True),
        ({"x": {}}, False),
        ({"x": {"nullable": True, "ge": 0}}, False),
        ({"id": {"dtype": "float64"}}, False),
        ({"id": {"unique": True}}, False),
        ({"i": {"regex": True, "le": 6}}, False),
        ({"count": {"dtype": "int64", "coerce": True}}, False),
        ({"day": {"dtype": "datetime64[ns]", "coerce": True}}, False),
        ({"kind": {"unique_values_eq": ["a", "b"]}}, True),
        ({"kind": {"unique_values_eq": ["a", "b", "c"]}}, False),
        ({"absent": {}}, False),
    ],
)
def test_panderas_checks(columns, passes):
    assert assert_all_agree(oc.load_schema({"columns": columns}), STRUCTURED).passed is passes


def test_drop_invalid_rows():
    columns = {
        "x": {"ge": 0, "outliers": [{"method": "mad", "action": "drop"}]},
        "day": {"dtype": "datetime64[ns]", "coerce": True},
    }
    schema = oc.load_schema({"drop_invalid_rows": True, "columns": columns})
    for table in (
        STRUCTURED,
        pl.from_pandas(STRUCTURED),
        dd.from_pandas(STRUCTURED, npartitions=3),
    ):
        assert list(dask.compute(schema.validate(table)["id"])[0]) == [1, 2, 4, 5]
