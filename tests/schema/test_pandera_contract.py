import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaError, SchemaErrors, SchemaWarning

import outlier_checks as oc
from tests.support import planted, schema_of

FRAME = pd.DataFrame({"x": [1.0, 2, 3, 4, 99, 2, 3, -70]}, index=[0, 1, 1, 2, 1, np.nan, 5, np.nan])


def on_x(**options):
    return oc.load_schema({"columns": {"x": {"outliers": [{"method": "iqr", **options}]}}})


def test_is_a_pandera_schema_of_pandera_checks():
    schema = on_x()
    assert isinstance(schema, pa.DataFrameSchema)
    assert isinstance(check := schema.columns["x"].checks[0], pa.Check)
    assert schema == on_x() == pickle.loads(pickle.dumps(schema))
    assert schema != on_x(threshold=2)
    assert hash(check) == hash(on_x().columns["x"].checks[0])


def test_the_error_gives_the_reasons():
    with pytest.raises(SchemaError, match=r"row 4: x 99\.0 is above 5\.5, the IQR fence"):
        on_x().validate(FRAME)


@pytest.mark.parametrize("lifted", [False, True])
@pytest.mark.parametrize("index", [FRAME.index, pd.MultiIndex.from_product([["a", "b"], range(4)])])
def test_lazy_gives_one_failure_case_for_each_outlier(lifted, index):
    schema = pa.DataFrameSchema(on_x().columns) if lifted else on_x()
    with pytest.raises(SchemaErrors) as caught:
        schema.validate(FRAME.set_axis(index), lazy=True)
    cases = caught.value.failure_cases
    assert cases[["column", "check", "failure_case"]].to_numpy().tolist() == [
        ["x", "iqr_x" if not lifted else "iqr", 99],
        ["x", "iqr_x" if not lifted else "iqr", -70],
    ]
    assert cases["index"].iloc[0] == index[4]


@pytest.mark.parametrize("kind", [pa.DataFrameSchema, oc.OutlierSchema])
def test_a_joint_check_spares_nulls_and_bears_repeated_labels(kind):
    frame = planted("mcd").set_axis([0] * 600)
    frame.iloc[0, 0] = np.nan
    with pytest.raises(SchemaErrors) as caught:
        kind(checks=oc.check("mcd", columns=["x", "y"], alpha=1e-9)).validate(frame, lazy=True)
    assert caught.value.failure_cases.failure_case.tolist() == [(400, 900), (700, 300)]


def test_decorators_hand_over_the_cleaned_table():
    schema = on_x(action="drop")
    assert pa.check_input(schema)(lambda frame: len(frame))(FRAME) == 6
    assert len(pa.check_output(schema)(lambda: FRAME)()) == 6
    assert pa.check_io(frame=schema)(lambda frame: len(frame))(FRAME) == 6


@pytest.mark.parametrize("lifted", [False, True])
def test_a_warn_rule_warns(lifted):
    schema = on_x(severity="warn")
    with pytest.warns(SchemaWarning, match="99"):
        assert len((pa.DataFrameSchema(schema.columns) if lifted else schema).validate(FRAME)) == 8


def test_a_plain_schema_never_passes_what_it_cannot_drop_or_judge():
    with pytest.raises(SchemaError, match="99"):
        pa.DataFrameSchema(on_x(action="drop").columns).validate(FRAME)
    with pytest.raises(SchemaError, match="could judge no row"):
        pa.SeriesSchema(float, oc.check("zscore")).validate(FRAME.x)
    assert len(pa.DataFrameSchema(on_x(tolerance=2).columns).validate(FRAME)) == 8


def test_a_lifted_check_keeps_its_baseline_and_groups():
    frame = planted("iqr")
    schema = on_x(group_by="zone", threshold=np.float64(9))
    plain = pa.DataFrameSchema(schema.with_baseline(schema.fit(frame)).columns)
    with pytest.raises(SchemaErrors) as caught:
        plain.validate(frame.assign(x=frame.x * 60), lazy=True)
    assert len(caught.value.failure_cases) == 600


def test_models():
    class Trips(oc.DataFrameModel):
        x: float = oc.Field(oc.check("cutoff", max=500, action="clip"), ge=0)
        y: float
        __outliers__ = (oc.check("mcd", columns=["x", "y"], alpha=1e-9, action="flag"),)

    class Plain(pa.DataFrameModel):
        x: float = oc.Field(oc.check("iqr"))

    clean = Trips.validate(planted("mcd"))
    assert (clean.x.max(), clean.mcd_x_y.sum()) == (500, 2)
    with pytest.raises(SchemaError, match="99"):
        Plain.validate(FRAME)


def test_regex_columns_match_by_prefix_and_optional_ones_may_be_absent():
    rules = {"outliers": [{"method": "iqr", "name": "wild"}]}
    schema = oc.load_schema(
        {"columns": {"s_": {"regex": True, **rules}, "t": {"required": False, "outliers": ["mad"]}}}
    )
    result = schema.inspect(pd.DataFrame(dict.fromkeys(["s_1", "s_2", "as_3"], FRAME.x.to_numpy())))
    assert result.summary.rule.tolist() == ["wild_s_1", "wild_s_2"]


def test_rules_judge_every_row_whatever_head_says():
    assert len(on_x(action="drop").validate(FRAME, head=2)) == 6
    with pytest.raises(SchemaError, match="99"):
        oc.load_schema({"columns": {"x": {"le": 50}}}).validate(FRAME, head=5)


def test_a_failed_coercion_is_one_error():
    schema = oc.load_schema({"columns": {"x": {"dtype": "float64", "coerce": True, "ge": 0}}})
    (error,) = schema.inspect(pd.DataFrame({"x": ["1", "x"]})).errors
    assert (error.column, error.rows) == ("x", (1,))


@pytest.mark.parametrize(
    ("frame", "key"), [({"x": [None, 1.0]}, "nullable: true"), ({"z": [1]}, "required: false")]
)
def test_an_error_names_the_key_to_add(frame, key):
    with pytest.raises(SchemaError, match=key):
        on_x().validate(pd.DataFrame(frame))


@pytest.mark.parametrize(
    "switch", [{"validation_enabled": False}, {"validation_depth": ValidationDepth.SCHEMA_ONLY}]
)
def test_inspect_cannot_be_switched_off(switch):
    schema = oc.load_schema({"columns": {"x": {"ge": 0, "outliers": ["iqr"]}}})
    with config_context(**switch):
        assert len(schema.inspect(FRAME).failures) == 2
        assert len(schema.validate(FRAME)) == 8


def test_one_schema_serves_many_threads():
    schema = schema_of(
        {"method": "knn", "columns": ["x", "y"], "action": "drop"},
        columns={
            "[xy]": {
                "regex": True,
                "dtype": "float64",
                "outliers": [{"method": "mad", "action": "clip"}],
            }
        },
    )
    frames = [planted("iqr", seed=seed) for seed in range(24)]
    with ThreadPoolExecutor(8) as pool:
        for frame, clean in zip(frames, pool.map(schema.validate, frames), strict=True):
            pd.testing.assert_frame_equal(clean, schema.validate(frame))


def test_only_the_uncoerced_columns_repeats_are_left_out():
    columns = {
        "x": {"dtype": "float64", "coerce": True, "ge": 0, "unique": True},
        "y": {"dtype": "float64", "ge": 0},
    }
    errors = oc.load_schema({"columns": columns}).inspect(pd.DataFrame("a", [0, 1], [*"xy"])).errors
    assert [(error.column, error.check) for error in errors] == [
        ("x", "coerce_dtype('float64')"),
        ("x", "field_uniqueness"),
        ("y", "dtype('float64')"),
        ("y", "greater_than_or_equal_to(0)"),
    ]


def test_a_missing_column_is_one_error_though_it_has_rules():
    assert len(on_x().inspect(pd.DataFrame({"y": [1]})).errors) == 1


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("column", "keys"),
    [
        ({"checks": pa.Check.ge(2)}, {}),
        ({"unique": True}, {}),
        ({}, {"strict": True}),
        ({}, {"index": pa.Index(checks=pa.Check.ge(1))}),
        ({}, {"checks": pa.Check(lambda d: d.x > 1)}),
    ],
)
def test_panderas_failures_are_raised_as_pandera_raises_them(column, keys, lazy):
    def raised(kind, *rules):
        schema = kind({"x": pa.Column(float, **column)}, **keys)
        schema.checks += rules
        with pytest.raises((SchemaError, SchemaErrors)) as caught:
            schema.validate(pd.DataFrame({"x": [1.0, 1, 2], "y": 1}), lazy=lazy)
        return caught.value

    theirs, ours = (
        raised(pa.DataFrameSchema),
        raised(oc.OutlierSchema, oc.check("cutoff", columns="x", max=9)),
    )
    assert (type(ours), str(ours)) == (type(theirs), str(theirs))
    pd.testing.assert_frame_equal(ours.failure_cases, theirs.failure_cases)


def test_lazy_gives_panderas_failures_and_the_outliers_together():
    schema = oc.load_schema({"columns": {"x": {"ge": 0, "outliers": ["iqr"]}}})
    with pytest.raises(SchemaErrors) as caught:
        schema.validate(FRAME.reset_index(drop=True), lazy=True)
    assert sorted(caught.value.failure_cases.failure_case) == [-70, -70, 99]
    assert caught.value.schema is schema


def test_inplace_converts_the_callers_table_but_no_action_touches_it():
    rule = oc.check("cutoff", max=5, action="clip")
    schema = oc.OutlierSchema({"x": pa.Column(int, rule, coerce=True)})
    frame = pd.DataFrame({"x": ["1", "9"]})
    assert schema.validate(frame).pandera.schema is schema
    assert frame.x.tolist() == ["1", "9"]
    assert schema.validate(frame, inplace=True).x.tolist() == [1, 5]
    assert frame.x.tolist() == [1, 9]


def test_schema_only_still_drops_by_position():
    schema = oc.load_schema({"drop_invalid_rows": True, "columns": {"x": {"ge": 5}}})
    with config_context(validation_depth=ValidationDepth.SCHEMA_ONLY):
        assert schema.validate(pd.DataFrame({"x": [1, None]}, [0, 0])).x.tolist() == [1]
