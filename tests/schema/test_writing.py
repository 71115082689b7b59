"""What we write and what Pandera writes load back, and Pandera never skips our rules."""

import copy
import io
import json
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pandera.io.pandas_io as pandera_io
import pandera.pandas as pa
import pytest
import yaml

import outlier_checks as oc

Check = pa.Check
SHIPPED = sorted(Path(__file__).parents[2].glob("schemas/*.yaml"))
RULE = oc.check("iqr", columns="x")


def forms(schema):
    """As YAML and as JSON, on several lines and on one."""
    tree = yaml.compose(schema.to_yaml())
    tree.flow_style = True
    one_line = yaml.serialize(tree, width=10**6).strip()
    return [schema.to_yaml(), one_line, schema.to_json(indent="\t"), schema.to_json()]


@pytest.mark.parametrize("text", ["08540", "1e3", "-.5", "1.5E3", "NaN", "1_0e1", "😀"])
@pytest.mark.parametrize("dtype", [str, "string", "category", object, None])
def test_text_that_pandera_writes_unquoted_stays_text(text, dtype):
    checks = [
        *(check(text) for check in (Check.eq, Check.ne, Check.ge, Check.str_startswith)),
        *(check([text, "a"]) for check in (Check.isin, Check.notin)),
        Check.in_range(text, text, error=text),
        Check.str_length(1, 9),
    ]
    for listed in (
        checks,
        copy.deepcopy(checks) + checks,
    ):  # Pandera writes repeated checks in another form
        theirs = pa.DataFrameSchema(
            {text: pa.Column(dtype, listed, default=text, title=text)},
            index=pa.Index(dtype, listed, name=text),
            unique=[text],
            name=text,
        )
        for written in (theirs.to_yaml(), theirs.to_json()):
            assert oc.load_schema(written) == pa.DataFrameSchema.from_yaml(theirs.to_yaml())


def test_the_dtype_decides_between_text_and_a_number():
    schema = oc.load_schema("""
columns:
  zip: {dtype: str, notin: &codes [08540, 10001, 1.10], str_length: {max_value: 5}}
  size: {dtype: category, isin: [1, 2]}
  count: {dtype: int64, notin: *codes, le: 1e5}
""")
    frame = pd.DataFrame({"zip": ["08540", "10001", "1.10", "1.1"], "size": 1, "count": 8540})
    errors = schema.inspect(frame.astype({"size": "category"})).errors
    assert [(e.column, e.rows) for e in errors] == [("zip", (0, 1, 2)), ("count", (0, 1, 2, 3))]


@pytest.mark.parametrize("name", [("a", "b"), ("a", 1), 1.5, True, 0, "1", "a: b", "<<", "😀"])
def test_any_column_name_loads_back(name):
    plain = pa.DataFrameSchema({name: pa.Column(float, Check.in_range(1e-9, float("inf")))})
    for written in forms(plain):
        assert oc.load_schema(written) == plain
    ours = oc.OutlierSchema({name: pa.Column(float, [Check.ge(0), oc.check("iqr")])})
    for written in forms(ours):
        assert oc.load_schema(written) == ours


def test_every_key_of_ours_loads_back():
    rules = [
        oc.check("mad", columns="speed", where="kind == 'a: b' and `a b` > 0", min_deviation="10%"),
        oc.check("iqr", columns="twice", derived={"twice": "x * 2"}, min_deviation=5, tolerance=1),
        oc.check("hampel", columns="x", order_by=["day", "x"], window="24h", tolerance="100%"),
        oc.check("conditional", columns=["x"], given=["kind"], ignore=[-1, "08540"]),
        oc.check("cutoff", columns="wait", max=pd.Timedelta("90min"), name="1e3"),
        oc.check("cutoff", columns="day", min=date(2026, 1, 2), max=datetime(2026, 3, 4, 5, 6)),
        oc.check("mad", columns="day", min_deviation="36h", ignore=[date(2026, 1, 1)]),
    ]
    schema = oc.OutlierSchema(
        {"day": pa.Column("datetime64[ns]", Check.ge(pd.Timestamp("2026-01-01")), coerce=True)},
        rules,
        tolerance="100%",
        key=["day"],
        derived={"speed": "x / hours(wait)"},
        batch={"rows": {"min": 2}, "missing": {"x": "100%", "wait": 1}},
    )
    frame = pd.DataFrame({"day": pd.date_range("2026-01-01", periods=99, freq="8h"), "a b": 1})
    frame = frame.assign(x=[*range(98), 999], kind="a: b", wait=pd.Timedelta("2h"))
    expected = schema.inspect(frame)
    assert not expected.errors
    for written in forms(schema):
        again = oc.load_schema(written)
        assert (again.key, again.derived, again.batch) == (schema.key, schema.derived, schema.batch)
        assert again.tolerance == 1.0
        assert isinstance(again.tolerance, float)
        pd.testing.assert_frame_equal(again.inspect(frame).summary, expected.summary)
        assert json.loads(again.to_json()) == json.loads(schema.to_json())


def test_a_tolerance_of_one_point_zero_is_refused():
    with pytest.raises(oc.SpecError, match="write 1 or 100%"):
        oc.load_schema("tolerance: 1.0")
    with pytest.raises(oc.SpecError, match="write 1 or 100%"):
        oc.OutlierSchema(tolerance=1.0)
    with pytest.raises(oc.SpecError, match="write 1 or 100%"):
        oc.check("iqr", tolerance=1.0)


@pytest.mark.parametrize("stream", [io.StringIO("name: é"), io.BytesIO("name: é".encode())])
def test_a_stream_loads(stream):
    assert oc.OutlierSchema.from_yaml(stream).name == "é"


@pytest.mark.parametrize("minimal", [True, False])
@pytest.mark.parametrize(
    "arguments",
    [
        {"columns": {"x": pa.Column(checks=oc.check("iqr"))}},
        {"checks": RULE},
        {"checks": [Check.ge(0), RULE]},
        {"key": "x"},
        {"batch": {}},
        {"tolerance": 0, "drop_invalid_rows": True},
    ],
)
def test_panderas_loader_refuses_what_it_would_not_run(arguments, minimal):
    schema = oc.OutlierSchema(**arguments)
    as_yaml, as_json = schema.to_yaml(minimal=minimal), schema.to_json(minimal=minimal)
    for load, written in ((pandera_io.from_yaml, as_yaml), (pandera_io.from_json, as_json)):
        with pytest.raises(AttributeError, match="outliers"):
            load(io.StringIO(written))
        assert oc.load_schema(written) == schema
    with pytest.raises(oc.SpecError, match="use to_yaml"):
        schema.to_script()


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_panderas_loader_refuses_the_ready_schemas(path):
    with pytest.raises(AttributeError, match="outliers"):
        pandera_io.from_yaml(path)


def test_pandera_loads_a_schema_with_no_rules():
    schema = oc.OutlierSchema({"x": pa.Column(int, Check.ge(0))}, Check.le(9))
    assert pandera_io.from_yaml(schema.to_yaml()) == schema


@pytest.mark.parametrize(
    "write",
    [
        lambda: pandera_io.to_yaml(oc.OutlierSchema(checks=RULE)),
        lambda: pa.DataFrameSchema({"x": pa.Column(checks=oc.check("iqr"))}).to_json(),
        lambda: oc.OutlierSchema(index=pa.Index(checks=oc.check("iqr"))).to_yaml(),
    ],
    ids=["Pandera's function", "a plain schema", "an index with no name"],
)
def test_a_rule_that_cannot_be_written_is_refused(write):
    with pytest.raises(oc.SpecError, match="cannot write the rule iqr"):
        write()
