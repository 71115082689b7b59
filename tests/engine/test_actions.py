from itertools import permutations

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest

import outlier_checks as oc
from tests.support import inspect, planted, schema_of


def test_integers_are_clipped_inward():
    clean = inspect([-9, 1, 2, 9], "cutoff", dtype="int8", min=-1.5, max=2.5, action="clip").clean
    assert (clean.x.tolist(), clean.x.dtype) == ([-1, 1, 2, 2], "int8")
    huge = inspect([2**62 + n for n in [*range(8), 400]], "iqr", action="clip").clean
    assert huge.x.iloc[-1] == 2**62 + 12


def test_narrow_floats_are_clipped_inward():
    for seed in range(10):
        values = np.append(np.random.default_rng(seed).normal(size=50), 99).astype("float32")
        result = inspect(values, "mad", action="clip")
        assert 0 <= result.outliers.upper.iloc[0] - float(result.clean.x.iloc[-1]) < 1e-6


def test_infinity_is_clipped_where_there_is_a_fence():
    assert inspect([1, np.inf], "cutoff", max=5, action="clip").clean.x.tolist() == [1, 5]
    assert "no fence" in inspect([1, np.inf], "cutoff", min=0, action="clip").errors[0]


def test_nullify_moves_integers_to_their_nullable_dtype():
    rules = [{"method": "iqr", "action": "nullify"}]
    schema = oc.load_schema(
        {"columns": {"x": {"dtype": "int32", "nullable": True, "outliers": rules}}}
    )
    result = schema.inspect(pd.DataFrame({"x": np.array([1, 2, 3, 4, 99], "int32")}))
    assert result.clean.x.equals(pd.Series([1, 2, 3, 4, None], dtype="Int32"))
    assert result.outliers.value.tolist() == [99]
    assert schema.validate(result.clean).equals(result.clean)


def test_a_joint_rule_nullifies_all_its_cells():
    rule = {"method": "mcd", "columns": ["x", "y"], "alpha": 1e-9, "action": "nullify"}
    result = schema_of(rule).inspect(planted("mcd"))
    assert result.clean.isna().sum().tolist() == [2, 2, 0]
    assert result.outliers.value.tolist() == [(400, 900), (700, 300)]


def test_several_rules_on_one_cell_in_any_order():
    limits = [(10, "clip"), (20, "clip"), (30, "nullify"), (40, "drop"), (0, "flag")]
    rules = [{"method": "cutoff", "columns": "x", "max": most, "action": a} for most, a in limits]
    frame = pd.DataFrame({"x": [0.0, 15, 25, 35, 45]})
    first, *others = (schema_of(*order).validate(frame) for order in permutations(rules))
    assert first.x.fillna(-1).tolist() == [0, 10, 10, -1]
    assert first.iloc[:, 1].tolist() == [False, True, True, True]
    assert all(first.equals(other) for other in others)


def test_a_flag_never_overwrites_a_column():
    assert "would overwrite" in inspect([1, 2, 3, 4], "iqr", action="flag", name="x").errors[0]


def test_the_quarantine_gives_every_cause_and_overwrites_nothing():
    rules = [{"method": "cutoff", "columns": c, "max": 5, "action": "drop"} for c in ("y", "x")]
    frame = pd.DataFrame({"x": [1, 9], "y": [1, 8], "outlier_row": ["a", "b"]}, [7, 7])
    assert schema_of(*rules).inspect(frame).quarantine.to_dict("records") == [
        {
            "x": 9,
            "y": 8,
            "outlier_row": "b",
            "outlier_row_": 1,
            "outlier_rules_": "cutoff_x; cutoff_y",
            "outlier_reasons_": "x 9 is above 5, the cutoff; y 8 is above 5, the cutoff",
        }
    ]


@pytest.mark.parametrize("rows", [1000, 150_000])
def test_a_table_of_many_dtypes_comes_back_as_it_went_in(rows):
    numbers = np.arange(rows)
    frame = (
        pd.DataFrame(
            {
                "x": numbers,
                "objects": pd.Series("a", range(rows), object),
                "text": pd.array(["b"] * rows, "string"),
                "category": pd.Categorical(numbers % 3),
                "zoned": pd.to_datetime(numbers, utc=True),
                "naive": pd.to_datetime(numbers),
            }
        )
        .set_axis(pd.Index(numbers % 7, name="key"))
        .rename_axis(columns="field")
    )
    frame.attrs["unit"] = "m"
    clean = schema_of({"method": "cutoff", "columns": "x", "min": 9, "action": "drop"}).validate(
        frame
    )
    pd.testing.assert_frame_equal(clean, frame.iloc[9:])
    assert clean.attrs == frame.attrs


def test_the_result_and_the_input_share_nothing():
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4, 99]})
    result = schema_of({"method": "iqr", "columns": "x", "tolerance": 1}).inspect(frame)
    frame.loc[4, "x"] = 0
    result.clean.loc[0, "x"] = -1
    assert (result.outliers.value[0], frame.x[0]) == (99, 1)


def test_the_tables_of_a_result():
    result = inspect([1, 2, 3, 4, None, 99], "iqr", index=list("abcdef"))
    assert result.outliers.to_dict("records") == [
        {
            "row": 5,
            "index": "f",
            "rule": "iqr_x",
            "column": "x",
            "value": 99,
            "score": pytest.approx(47.5),
            "lower": -1,
            "upper": 7,
            "group": None,
            "reason": "x 99.0 is above 7, the IQR fence",
            "key": None,
            "expected": 3,
        }
    ]
    assert result.summary.iloc[0, :5].to_dict() == {
        "rule": "iqr_x",
        "method": "iqr",
        "flagged": 1,
        "unjudged": 1,
        "passed": False,
    }
    assert result.mask.index.tolist() == result.scores.index.tolist() == list("abcdef")


def test_nullify_needs_a_nullable_column_in_code_too():
    schema = oc.OutlierSchema({"x": pa.Column(float, oc.check("iqr", action="nullify"))})
    with pytest.raises(oc.SpecError, match="nullable"):
        schema.validate(planted("iqr"))
