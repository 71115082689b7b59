"""derived, where, key, min_deviation and replace, for every method and kind of table."""

from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pandera.pandas as pa
import polars as pl
import pytest

import outlier_checks as oc
from tests.support import FITTED_METHODS, METHODS, flagged, inspect, planted, rule_for, schema_of

KINDS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "dask": lambda frame: dd.from_pandas(frame, npartitions=4),
}
each_kind = pytest.mark.parametrize("as_kind", KINDS.values(), ids=KINDS)


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def as_pandas(table):
    (table,) = dask.compute(table)
    return table.to_pandas() if hasattr(table, "to_pandas") else table


@each_kind
@pytest.mark.parametrize("method", METHODS)
def test_derived_and_where_equal_the_same_steps_in_pandas(method, as_kind):
    frame = planted(method).assign(id=range(600))
    by_hand = frame.assign(half=frame.id // 300)[frame.id % 5 != 1]
    expected = schema_of(rule_for(method, group_by="half")).inspect(by_hand)
    given = frame.drop(columns="x").assign(twice=frame.x * 2)
    schema = schema_of(
        rule_for(method, group_by="half", where="rest != 1"),
        derived={"x": "twice / 2", "half": "id // 300", "rest": "id % 5"},
        key="id",
    )
    result = schema.inspect(as_kind(given))
    assert result.outliers.key.tolist() == expected.outliers["index"].tolist()
    assert result.outliers.score.tolist() == pytest.approx(expected.outliers.score.tolist())
    counts = result.summary[["unjudged", "out_of_scope"]].to_numpy().tolist()
    assert counts == [[expected.summary.unjudged[0], 120]]
    assert np.isnan(as_pandas(result.scores).iloc[1::5, 0]).all()


@pytest.mark.parametrize("method", FITTED_METHODS)
def test_a_baseline_holds_nothing_of_the_rows_out_of_scope(method, tmp_path):
    frame = planted(method)
    frame.loc[:99, "zone"] = "secret"
    schema = schema_of(rule_for(method, group_by="zone", where="zone != 'secret'"))
    schema.fit(frame).save(path := tmp_path / "b.json", store_rows=True)
    assert path.read_text().count("secret") == 1
    assert 300 in flagged(schema.with_baseline(path).inspect(frame))
    with pytest.raises(oc.BaselineError, match="where"):
        schema_of(rule_for(method, group_by="zone", where="y > 0")).with_baseline(path)


def test_a_baseline_is_refused_once_a_derived_value_changes():
    def schema(formula):
        return schema_of(rule_for("iqr", columns="sum"), derived={"sum": formula})

    baseline = schema("x + y").fit(planted("iqr"))
    assert schema("(x)+y").with_baseline(baseline).inspect(planted("iqr")).mask[7]
    with pytest.raises(oc.BaselineError, match="derived"):
        schema("x - y").with_baseline(baseline)


TRIPS = pd.DataFrame({"km": [50, 900, 60], "h": [1.0, 0.7, None], "trip": ["a", "b", "c"]})
TOO_FAST = {"method": "cutoff", "columns": "speed", "max": 200, "action": "drop"}


def test_a_reason_shows_the_cells_behind_a_derived_value_which_is_never_written_out():
    result = schema_of(TOO_FAST, derived={"speed": "km / h"}).inspect(TRIPS)
    assert result.outliers.reason.tolist() == [
        "speed 1285.7 is above 200, the cutoff; from km 900 and h 0.7"
    ]
    pd.testing.assert_frame_equal(result.clean, TRIPS.take([0, 2]))


def test_a_check_in_a_plain_schema_takes_derived_and_where():
    check = oc.check(**TOO_FAST, derived={"speed": "km / h"}, where="trip != 'a'")
    with pytest.raises(pa.errors.SchemaError, match="1285"):
        pa.DataFrameSchema(checks=check).validate(TRIPS)


@pytest.mark.parametrize("action", ["clip", "nullify", "replace"])
def test_no_action_changes_a_derived_value(action):
    with pytest.raises(oc.SpecError, match="is derived"):
        schema_of({**TOO_FAST, "action": action}, derived={"speed": "km / h"})
    in_code = oc.check(**{**TOO_FAST, "action": action})
    with pytest.raises(oc.SpecError, match="is derived"):
        oc.OutlierSchema(checks=in_code, derived={"speed": "km / h"}).inspect(TRIPS)


@each_kind
@pytest.mark.parametrize(
    ("table", "said"),
    [
        (TRIPS.assign(h="fast"), '"h"'),
        (TRIPS.drop(columns="h"), 'column "h" is not in the table'),
        (TRIPS.assign(speed=1), '"speed" is derived, but the table has such a column'),
    ],
)
def test_a_table_that_does_not_suit_a_derived_value_fails(as_kind, table, said):
    (error,) = schema_of(TOO_FAST, derived={"speed": "km / h"}).inspect(as_kind(table)).errors
    assert said in error


@each_kind
def test_a_key_names_each_finding_and_may_not_repeat(as_kind):
    frame = planted("iqr").assign(id=np.arange(600) // 2)
    schema = schema_of(rule_for("cutoff", action="drop"), key=["zone", "id"])
    result = schema.inspect(as_kind(frame))
    assert (result.passed, result.outliers.key.tolist()) == (True, [("north", 3), ("south", 150)])
    frame.loc[599, "id"] = 0
    (error,) = schema.inspect(as_kind(frame)).errors
    assert error.startswith("the key is repeated in 2 rows, such as zone='north', id=0")
    assert error.rows == (1, 599)
    (error,) = schema.inspect(as_kind(frame.rename(columns={"id": "ID"}))).errors
    assert error == 'key: column "id" is not in the table; did you mean "ID"?'


def test_a_rule_and_a_key_may_name_a_level_of_the_index():
    frame = planted("iqr").assign(id=range(1000, 1600)).set_index(["zone", "id"])
    schema = schema_of(rule_for("iqr", group_by="zone", threshold=9), key="id")
    for table in (frame, dd.from_pandas(frame.reset_index("zone"), npartitions=3)):
        assert schema.inspect(table).outliers.key.tolist() == [1007, 1300]
    changing = schema_of(rule_for("cutoff", columns="id", min=0, max=1500, action="clip"))
    assert "is in the index" in changing.inspect(frame).errors[0]


STEADY = [100.0, 100.1, 99.9, 100.0, 100.2, 99.8] * 20 + [103.0, 120.0]


@pytest.mark.parametrize("method", ["iqr", "mad", "zscore", "auto", "gesd", "hampel"])
@pytest.mark.parametrize("transform", [None, "log"])
@pytest.mark.parametrize("least", [5, "5%"])
def test_a_value_close_to_the_centre_is_no_outlier(method, transform, least):
    result = inspect(STEADY, method, min_deviation=least, transform=transform, action="clip")
    assert flagged(result) == [121]
    assert 105 <= result.clean.x[121] == pytest.approx(result.outliers.upper[0])
    assert result.scores.iloc[:121, 0].max() < result.scores.iloc[121, 0]


def test_min_deviation_needs_no_new_fit_and_may_be_a_duration():
    frame = pd.DataFrame({"x": pd.to_timedelta(STEADY, "min")})
    baseline = schema_of(rule_for("mad")).fit(frame)
    schema = schema_of(rule_for("mad", min_deviation="5min")).with_baseline(baseline)
    assert flagged(schema.inspect(frame)) == [121]
    assert schema.inspect(frame).fences("mad_x") == (pd.Timedelta("95min"), pd.Timedelta("105min"))


@each_kind
@pytest.mark.parametrize("method", ["cutoff", "iqr", "auto", "kde", "knn"])
@pytest.mark.parametrize("transform", [None, "log"])
def test_replace_writes_the_median_of_the_group(method, transform, as_kind):
    frame = planted(method)
    options = {} if method == "cutoff" else {"transform": transform}
    rule = rule_for(method, group_by="zone", action="replace", **options)
    result = schema_of(rule).inspect(as_kind(frame))
    medians, mask = frame.groupby("zone").x.transform("median"), as_pandas(result.mask).to_numpy()
    assert mask[[7, 300]].all()
    assert as_pandas(result.clean).x.tolist() == pytest.approx(frame.x.mask(mask, medians).tolist())
    assert result.outliers.expected.tolist() == pytest.approx(medians[mask].tolist())


@pytest.mark.parametrize(
    ("make", "dtype"),
    [
        (int, "int16"),
        (lambda n: 2**62 + n, "Int64"),
        (lambda n: n / 10, "float32"),
        (lambda n: Decimal(n) / 10, object),
        (lambda n: pd.Timestamp("2026-01-01", tz="CET") + pd.Timedelta(days=n), None),
        (lambda n: pd.Timedelta(minutes=n), None),
    ],
)
def test_replace_keeps_the_type(make, dtype):
    def table(last):
        return pd.DataFrame({"x": pd.Series(map(make, [1, 2, 3, 4, last]), dtype=dtype)})

    clean = schema_of(rule_for("iqr", action="replace")).validate(table(99))
    pd.testing.assert_frame_equal(clean, table(3))


def test_nullify_outranks_replace_which_outranks_clip():
    rules = [
        {"method": "cutoff", "columns": "x", "max": most, "action": action, "name": action}
        for most, action in [(10, "clip"), (20, "replace"), (30, "nullify")]
    ]
    clean = schema_of(*rules).validate(pd.DataFrame({"x": [1, 2, 3, 4, 15, 25, 35]}))
    assert clean.x.tolist()[4:] == [10, 4, pd.NA]


@pytest.mark.parametrize(
    "rule",
    [
        rule_for("rare", action="replace"),
        rule_for("mcd", action="replace"),
        rule_for("cutoff", min_deviation=1),
        rule_for("knn", min_deviation=1),
        rule_for("iqr", min_deviation=-1),
        rule_for("iqr", where="x + 1"),
    ],
)
def test_options_that_cannot_work_are_refused_at_load(rule):
    with pytest.raises(oc.SpecError):
        schema_of(rule)


def test_min_deviation_does_not_fill_the_gap_between_zero_and_the_other_values():
    tolls = [0.0] * 300 + [*np.random.default_rng(0).normal(9, 0.3, 700), 0.09]
    assert flagged(inspect(tolls, "auto", min_deviation=2)) == [1000]
