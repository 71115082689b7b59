import re
import subprocess
import sys

import pandas as pd
import pandera.pandas as pa
import pytest

import outlier_checks as oc
from outlier_checks.spec import patterns

ENDLESS = r"(\w+_?)+_temp$"
NAME = "average_outdoor_temperature_sensor_temp_x"


def test_a_pattern_that_python_would_never_finish_gets_an_answer(run):
    column = {"regex": True, "dtype": "float64", "coerce": True, "outliers": ["iqr"]}
    schema = oc.load_schema({"columns": {ENDLESS: column}})
    frame = pd.DataFrame({NAME: range(9), "room_temp": range(9)})
    frame.columns = frame.columns.astype(object)
    assert schema.inspect(frame).summary.rule.tolist() == ["iqr_room_temp"]
    assert "no column matches" in schema.inspect(frame[[NAME]]).errors[0]
    schema.to_yaml("s.yaml")
    frame.to_csv("in.csv", index=False)
    assert run("validate", "s.yaml", "in.csv").exit_code == 0


@pytest.mark.parametrize("check", ["str_matches", "str_contains"])
@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", "category"])
def test_so_does_such_a_pattern_for_values(check, dtype):
    schema = oc.load_schema(
        {"columns": {"x": {check: ENDLESS.replace("(", "(?:"), "nullable": True}}}
    )
    frame = pd.DataFrame({"x": ["room_temp", NAME, None, "- room_temp"]}, dtype=dtype)
    (error,) = schema.inspect(frame).errors
    assert error.rows == ((1, 3) if check == "str_matches" else (1,))


def test_one_that_takes_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.01)
    slow, text = "(a|aa)+$", "a" * 80 + "!"
    with pytest.raises(oc.SpecError, match=r"the pattern .* takes over"):
        oc.load_schema({"columns": {slow: {"regex": True}}}).inspect(pd.DataFrame({text: [1]}))
    schema = oc.load_schema({"columns": {"x": {"str_matches": slow}}})
    assert "takes over" in schema.inspect(pd.DataFrame({"x": [text]}, dtype=object)).errors[0]


def test_a_compiled_pattern_keeps_its_flags():
    check = pa.Check.str_matches(re.compile(r"(ab)+\w$", re.IGNORECASE | re.ASCII))
    schema = oc.OutlierSchema({"x": pa.Column(checks=check)})
    assert schema.inspect(pd.DataFrame({"x": ["ABabc", "abé"]})).errors[0].rows == (1,)


def test_panderas_checks_and_the_rules_cover_the_same_columns():
    schema = oc.load_schema({"columns": {r"\w+_cm": {"regex": True, "le": 2, "outliers": ["iqr"]}}})
    result = schema.inspect(pd.DataFrame({"größe_cm": [1, 2, 3]}))
    assert (result.errors[0].column, result.rules[0].columns) == ("größe_cm", ("größe_cm",))


def test_a_tuple_has_a_pattern_for_each_level():
    schema = oc.OutlierSchema({("a", "[xy]"): pa.Column(int, oc.check("iqr"), regex=True)})
    frame = pd.DataFrame(dict.fromkeys([("a", "x"), ("a", "z"), ("b", "y")], range(5)))
    assert [rule.columns for rule in schema.inspect(frame).rules] == [(("a", "x"),)]


def test_a_sound_column_with_the_patterns_own_name_does_not_vouch_for_the_others():
    schema = oc.load_schema({"columns": {"x": {"regex": True, "dtype": "int64"}}})
    (error,) = schema.inspect(pd.DataFrame({"x": [1], "x2": [0.5]})).errors
    assert error.column == "x2"


def test_nullify_is_refused_for_a_column_that_a_pattern_forbids_nulls_in():
    rule = oc.check("iqr", columns="x2", action="nullify")
    frame = pd.DataFrame({"x2": [1.0, 2, 3, 4, 99]})
    with pytest.raises(oc.SpecError, match="nullable"):
        oc.OutlierSchema({"x": pa.Column(regex=True)}, rule).inspect(frame)
    assert oc.OutlierSchema({"x": pa.Column(required=False)}, rule).validate(frame).x2.hasnans


def test_a_pattern_with_a_choice_is_checked_in_a_new_process(tmp_path):
    (tmp_path / "s.yaml").write_text('columns: {zone: {str_matches: "north|south"}}')
    (tmp_path / "in.csv").write_text("zone,x\nnorth,1\nsouth,2\nfar south,3\n")
    command = [sys.executable, "-m", "outlier_checks", "validate", "s.yaml", "in.csv"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert "in 1 row" in result.stdout
    assert "(line 4)" in result.stdout
