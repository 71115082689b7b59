"""Invariant 4: the output satisfies the schema, or the run fails and names the cell."""

from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pandera.pandas as pa
import polars as pl
import pytest

import outlier_checks as oc

BACKENDS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}
CLIP_TO_100 = {"method": "cutoff", "name": "cap", "columns": ["x"], "max": 100, "action": "clip"}


@pytest.fixture(autouse=True)
def _use_synchronous_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(params=BACKENDS.values(), ids=BACKENDS)
def convert(request):
    return request.param


def make_table():
    """Row 25 has x=500, and the other rows have x from 1 to 30."""
    frame = pd.DataFrame({"x": np.arange(1, 31), "y": 0})
    frame.loc[25, ["x", "y"]] = 500, 200
    return frame


def generate_case(seed):
    """Return a table, a schema, and a pandas predicate for the schema's constraint."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.permutation(np.arange(100, 190, 2)), "y": 0})
    rows = rng.choice(len(frame), rng.integers(1, 3), replace=False)
    frame.loc[rows, "x"] = 1000 + 2 * np.arange(len(rows))
    frame.loc[rows, "y"] = y = int(rng.integers(100, 300))
    rule = {"columns": ["x"], "action": str(rng.choice(["clip", "replace"]))}
    if rng.random() < 0.5:
        rule |= {"method": "cutoff", "max": int(rng.integers(190, 300))}
    else:
        rule |= {"method": "iqr"}
    forbidden = [int(value) for value in rng.integers(140, 300, 80) // 2 * 2 + 1]
    gap = {"method": "cutoff", "columns": ["gap"], "min": 0}
    scoped = {"method": "cutoff", "columns": ["y"], "max": 0, "where": f"x < {y}"}
    constraints = [
        ({"columns": {"x": {"notin": forbidden}}}, [], lambda t: not t.x.isin(forbidden).any()),
        ({"columns": {"x": {"unique": True}}}, [], lambda t: t.x.is_unique),
        ({"unique": ["x", "y"]}, [], lambda t: not t.duplicated().any()),
        ({"key": "x"}, [], lambda t: t.x.is_unique),
        ({"derived": {"gap": "x - y"}}, [gap], lambda t: (t.x >= t.y).all()),
        ({}, [scoped], lambda t: (t.y[t.x < y] <= 0).all()),
    ]
    keys, more_rules, is_satisfied = constraints[seed % len(constraints)]
    return frame, rule, {**keys, "outliers": [rule, *more_rules]}, is_satisfied


@pytest.mark.parametrize("constraint", range(6))
def test_run_passes_exactly_if_output_is_valid(convert, constraint):
    verdicts = set()
    for seed in range(constraint, 72, 6):
        frame, rule, written, is_satisfied = generate_case(seed)
        assert is_satisfied(frame)
        output = oc.load_schema({"outliers": [rule]}).validate(frame)
        result = oc.load_schema(written).inspect(convert(frame))
        assert result.passed == is_satisfied(output), (seed, result.failures)
        verdicts.add(result.passed)
        for error in result.errors:
            row = error.rows[0]
            assert f'row {row} would change "x" from {frame.x[row]} to {output.x[row]};' in error
    assert verdicts == {True, False}


def test_replacement_must_satisfy_its_own_cutoff(convert):
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 9999, 9998], "g": list("aaaabb")})
    rule = {"method": "cutoff", "columns": ["x"], "max": 1000, "group_by": "g", "action": "replace"}
    result = oc.load_schema({"outliers": [rule]}).inspect(convert(frame))
    (error,) = result.errors
    assert (error.check, error.rows) == ("cutoff_x", (4, 5))
    assert 'row 4 would change "x" from 9999 to 9998' in error
    with pytest.raises(oc.RunFailedError):
        _ = result.clean


def test_command_writes_no_duplicate_key(run):
    pd.DataFrame({"id": [*range(1, 41), 99999]}).to_csv("in.csv", index=False)
    Path("s.yaml").write_text("{key: id, outliers: [{method: iqr, columns: id, action: replace}]}")
    result = run("clean", "s.yaml", "in.csv", "-o", "out.csv")
    assert (result.exit_code, Path("out.csv").exists()) == (1, False)
    assert "the key is repeated" in result.output
    assert '"id" from 99999 to 21' in result.output
    assert "(line 42)" in result.output


@pytest.mark.parametrize(
    "check",
    [
        pa.Check(lambda frame: frame.x > frame.y),
        pa.Check(lambda frame: frame.x.max() > frame.y.max()),
    ],
    ids=["rows", "aggregate"],
)
@pytest.mark.parametrize("index", [range(30), [0] * 30], ids=["unique", "repeated"])
def test_table_checks_see_changed_cells(convert, check, index):
    frame = make_table().set_axis(index) if convert is BACKENDS["pandas"] else make_table()
    schema = oc.OutlierSchema(checks=[check, oc.check(**CLIP_TO_100)])
    (error,) = schema.inspect(convert(frame)).errors
    assert 'row 25 would change "x" from 500 to 100' in error


def test_validate_checks_changed_cells_outside_head():
    schema = oc.load_schema({"columns": {"x": {"ne": 100}}, "outliers": [CLIP_TO_100]})
    with pytest.raises(pa.errors.SchemaError, match="from 500 to 100"):
        schema.validate(make_table(), head=5)


def test_unchanged_cells_outside_head_stay_unchecked():
    schema = oc.load_schema({"columns": {"x": {"ne": 20}}, "outliers": [CLIP_TO_100]})
    assert schema.validate(make_table(), head=5).x.max() == 100


def test_dropped_row_does_not_count_as_duplicate(convert):
    frame = make_table()
    frame.loc[3, ["x", "y"]] = 100, -1
    drop = {"method": "cutoff", "columns": ["y"], "min": 0, "action": "drop"}
    written = {"key": "x", "columns": {"x": {"unique": True}}, "outliers": [CLIP_TO_100, drop]}
    assert oc.load_schema(written).inspect(convert(frame)).passed


def test_nullified_integers_still_satisfy_dtype(convert):
    column = {"dtype": "int64", "nullable": True, "ge": 0}
    written = {"columns": {"x": column}, "outliers": [{**CLIP_TO_100, "action": "nullify"}]}
    assert oc.load_schema(written).inspect(convert(make_table())).passed


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ({"max": 50, "tolerance": 1}, True),
        ({"max": 50, "action": "flag"}, True),
        ({"min": 200, "where": "y > 0", "severity": "warn"}, True),
        ({"min": 200, "where": "y > 0", "tolerance": 1}, False),
        ({"min": 200, "where": "y > 0", "action": "drop"}, False),
    ],
)
def test_only_new_cutoff_violations_fail(convert, options, passes):
    rules = [CLIP_TO_100, {"method": "cutoff", "columns": ["x"], **options}]
    assert oc.load_schema({"outliers": rules}).inspect(convert(make_table())).passed is passes


def test_checks_run_once_if_no_cell_changes():
    row_counts = []

    def record_call(column):
        row_counts.append(len(column))
        return True

    column = pa.Column(checks=[pa.Check(record_call), oc.check("cutoff", max=999, action="clip")])
    oc.OutlierSchema({"x": column}).validate(make_table())
    assert row_counts == [30]


def fit_price_by_age():
    rng = np.random.default_rng(0)
    age = rng.uniform(0, 50, 1000).round(1)
    reference = pd.DataFrame({"age": age, "price": 101 - 2 * age + rng.normal(0, 0.2, 1000)})
    rule = {"method": "conditional", "given": ["age"], "action": "replace"}
    schema = oc.load_schema({"columns": {"price": {"ge": 0, "outliers": [rule]}}})
    return schema.with_baseline(schema.fit(reference))


@pytest.mark.parametrize("age", [55, 70, 200, 616, 1e6])
def test_conditional_does_not_extrapolate_from_given(age):
    batch = pd.DataFrame({"age": [age, age, 25], "price": [1.04, 90_000, 5]})
    prices = fit_price_by_age().validate(batch).price
    assert prices[0] == 1.04
    assert 1 <= prices[1] <= 101
    assert prices[2] == pytest.approx(51, abs=0.5)


def test_a_two_valued_given_column_still_predicts_beside_a_column_of_mostly_zeros():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"fare": rng.uniform(5, 50, 2000).round(2)})
    frame["surcharge"] = rng.choice([0, 2.5], 2000)
    frame["tolls"] = np.where(rng.random(2000) < 0.1, rng.uniform(2, 9, 2000).round(2), 0)
    frame["total"] = frame.sum(axis=1).round(2)
    rule = {"method": "conditional", "columns": ["fare", "tolls", "total"], "given": ["surcharge"]}
    schema = oc.load_schema({"outliers": [rule]})
    schema = schema.with_baseline(schema.fit(frame))
    batch = frame[:100].assign(total=frame.total[:100] + 2.5 - 2 * frame.surcharge[:100])
    assert schema.inspect(batch).mask.mean() > 0.95


@pytest.mark.parametrize("action", ["replace", "nullify"])
@pytest.mark.parametrize("quantities", [(1, 6), (1, 20), (0, 10)])
@pytest.mark.parametrize("given", [[], ["qty"]])
def test_cell_that_satisfies_exact_product_is_unchanged(action, quantities, given):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"qty": rng.integers(*quantities, 500)})
    frame["price"] = rng.uniform(2, 50, 500).round(2)
    frame.loc[[7, 8], ["qty", "price"]] = [[400, 10.0], [40_000, 10.0]]
    frame.loc[9, ["qty", "price"]] = 4, 10.0
    frame["total"] = (frame.qty * frame.price).round(2)
    frame.loc[9, "total"] = 4000.0
    columns = [name for name in frame if name not in given]
    rule = {"method": "conditional", "columns": columns, "given": given, "action": action}
    result = oc.load_schema({"outliers": [rule]}).inspect(frame)
    assert result.clean.loc[[7, 8]].to_numpy(float).tolist() == [[400, 10, 4e3], [4e4, 10, 4e5]]
    assert "is the value expected" in result.outliers.set_index("row").reason[8]
    expected_total = 40 if action == "replace" else np.nan
    assert result.clean.total[9] == pytest.approx(expected_total, rel=0.02, nan_ok=True)


def test_exact_sum_is_kept_and_wrong_sum_is_replaced():
    frame = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 50, (500, 2)).round(2), columns=[*"ab"]
    )
    frame.loc[7] = 90_000, 10
    frame["total"] = (frame.a + frame.b).round(2)
    damaged = frame.copy()
    damaged.loc[9, "total"] *= 100
    rule = {"method": "conditional", "columns": list(frame), "action": "replace"}
    pd.testing.assert_frame_equal(oc.load_schema({"outliers": [rule]}).validate(damaged), frame)
