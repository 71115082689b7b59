"""Invariant 5: PASSED means evaluated, and every report names the uncovered columns."""

import json
from pathlib import Path
from xml.etree import ElementTree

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
REPORTS = ["r.json", "r.xml", "r.md", "r.html"]
REPORT_OPTIONS = [part for name in REPORTS for part in ("--report", name)]
CARD_RULE = {"method": "iqr", "columns": ["tip"], "where": "pay == 'Card'", "action": "flag"}
FARE_RULE = {"method": "cutoff", "columns": ["fare"], "min": 0}


def generate_case(seed):
    """Return a table, a schema, the uncovered columns and the status, known by construction."""
    rng = np.random.default_rng(seed)
    row_count = int(rng.choice([8, 30]))
    roles = rng.choice(["rule", "null", "out_of_scope", "derived", "check", "group", "unused"], 3)
    frame, rules, columns, derived = pd.DataFrame(), [], {}, {}
    for number, role in enumerate(roles):
        name = f"c{number}"
        frame[name] = np.full(row_count, np.nan) if role == "null" else rng.random(row_count)
        rule = {"method": "cutoff", "columns": [name], "min": 0}
        if role in ("rule", "null"):
            rules.append(rule)
        elif role == "out_of_scope":
            rules.append({**rule, "where": f"{name} > 5"})
        elif role == "derived":
            derived[f"twice_{name}"] = f"2 * {name}"
            rules.append({**rule, "columns": [f"twice_{name}"]})
        elif role == "group":
            derived[f"one_{name}"] = "1"
            rules.append({**rule, "columns": [f"one_{name}"], "group_by": name})
        elif role == "check":
            columns[name] = {"ge": 0}
    covering = ("rule", "derived", "check")
    uncovered = [name for name, role in zip(frame, roles, strict=True) if role not in covering]
    if {"rule", "derived", "group"} & set(roles) or (columns and not rules):
        status = "passed"
    else:
        status = "failed" if rules and row_count > 10 else "skipped"
    return frame, {"columns": columns, "derived": derived, "outliers": rules}, uncovered, status


@pytest.mark.parametrize("convert", BACKENDS.values(), ids=BACKENDS)
def test_status_and_uncovered_columns(convert):
    statuses = set()
    for seed in range(60):
        frame, written, uncovered, status = generate_case(seed)
        result = oc.load_schema(written).inspect(convert(frame))
        assert (result.uncovered_columns, result.status) == (uncovered, status), seed
        assert result.passed is (status != "failed")
        statuses.add(status)
    assert statuses == {"passed", "failed", "skipped"}


@pytest.mark.parametrize("convert", BACKENDS.values(), ids=BACKENDS)
def test_conditional_does_not_cover_null_column(convert):
    frame = pd.DataFrame({"x": np.arange(60.0), "null": np.nan, "late": np.arange(60.0)})
    frame.loc[:29, "late"] = np.nan
    schema = oc.OutlierSchema(checks=oc.check("conditional", columns=list(frame), action="flag"))
    assert schema.inspect(convert(frame)).uncovered_columns == ["null"]


@pytest.mark.parametrize("files", [["a.csv"], ["a.csv", "b.csv"]])
def test_every_report_names_uncovered_columns(run, files):
    for name in files:
        Path(name).write_text("fare,tip,tolls\n1,2,3\n")
    Path("s.yaml").write_text(json.dumps({"outliers": [FARE_RULE]}))
    printed = run("validate", "s.yaml", *files, *REPORT_OPTIONS).output
    for text in [printed, *(Path(name).read_text() for name in REPORTS[1:])]:
        assert "no rule or check covered 2 columns" in text
        assert ": tip, tolls" in text
    for file in json.loads(Path("r.json").read_text())["files"]:
        assert (file["status"], file["uncovered_columns"]) == ("passed", ["tip", "tolls"])


def test_list_is_bounded_for_wide_table(run):
    names = ["fare", *(f"column_{number}" for number in range(500))]
    pd.DataFrame([[1] * len(names)], columns=names).to_csv("in.csv", index=False)
    Path("s.yaml").write_text(json.dumps({"outliers": [FARE_RULE]}))
    printed = run("validate", "s.yaml", "in.csv", *REPORT_OPTIONS).output
    for text in [printed, *(Path(name).read_text() for name in REPORTS[1:])]:
        assert "column_19 and 480 more" in text
    assert json.loads(Path("r.json").read_text())["files"][0]["uncovered_columns"] == names[1:]


@pytest.mark.parametrize(
    ("rules", "row_count"),
    [
        ([], 40),
        ([FARE_RULE], 10),
        ([{**FARE_RULE, "unjudged": "skip"}], 40),
        ([{**FARE_RULE, "severity": "warn"}], 40),
    ],
)
def test_run_that_evaluates_nothing_is_skipped(run, rules, row_count):
    pd.DataFrame({"id": range(row_count), "fare": None}).to_csv("in.csv", index=False)
    Path("s.yaml").write_text(json.dumps({"key": "id", "batch": {}, "outliers": rules}))
    result = run("validate", "s.yaml", "in.csv", *REPORT_OPTIONS)
    assert result.exit_code == 0
    assert result.output.splitlines()[-1].startswith("SKIPPED in.csv")
    assert Path("r.md").read_text().startswith("## Skipped")
    assert "<title>Skipped" in Path("r.html").read_text()
    assert json.loads(Path("r.json").read_text())["files"][0]["status"] == "skipped"
    assert ElementTree.parse("r.xml").find(".//testcase[@name='coverage']/skipped") is not None


def test_skipped_file_is_not_counted_as_passed(run):
    Path("a.csv").write_text("id,fare\n1,2\n")
    Path("b.csv").write_text("id,fare\n1,\n")
    Path("s.yaml").write_text(json.dumps({"outliers": [FARE_RULE]}))
    lines = run("validate", "s.yaml", "a.csv", "b.csv").output.splitlines()
    assert lines[0].startswith("SKIPPED b.csv")
    assert lines[-1] == "1 of 2 files passed, 1 SKIPPED"


def test_error_rule_that_evaluates_nothing_fails_and_names_remedy():
    schema = oc.load_schema({"outliers": [FARE_RULE]})
    with pytest.raises(pa.errors.SchemaError, match="any of 11 rows; set unjudged: skip"):
        schema.validate(pd.DataFrame({"fare": [np.nan] * 11}))


@pytest.mark.parametrize("row_count", [0, 40])
def test_plain_pandera_schema_passes(row_count):
    frame = pd.DataFrame({"fare": np.full(row_count, np.nan)})
    result = oc.OutlierSchema({"fare": pa.Column(float, nullable=True)}).inspect(frame)
    assert (result.status, result.uncovered_columns) == ("passed", [])


def make_trips(row_count, card_count, other="Cash"):
    pay = ["Card"] * card_count + [other] * (row_count - card_count)
    return pd.DataFrame({"pay": pd.array(pay, "str"), "tip": np.arange(row_count) % 7, "fare": 9})


@pytest.mark.parametrize("convert", BACKENDS.values(), ids=BACKENDS)
@pytest.mark.parametrize("other_rule", [FARE_RULE, {**FARE_RULE, "where": "tip >= 0"}])
def test_collapsed_scope_fails_against_baseline(convert, other_rule, tmp_path):
    schema = oc.load_schema({"outliers": [CARD_RULE, other_rule]})
    schema.fit(make_trips(1000, 700)).save(tmp_path / "b.json")
    batch = convert(make_trips(200, 0, other=None))
    (failure,) = schema.with_baseline(tmp_path / "b.json").inspect(batch).failures
    assert "0 of 200 rows in scope (0%), against 70.0% of the reference" in failure
    assert "unjudged: skip" in failure
    lifted = {"outliers": [{**CARD_RULE, "unjudged": "skip"}, other_rule]}
    assert oc.load_schema(lifted, baseline=tmp_path / "b.json").inspect(batch).passed


@pytest.mark.parametrize(
    ("reference_cards", "row_count", "card_count", "passes"),
    [(700, 12, 0, True), (10, 500, 0, True), (700, 1000, 100, True), (700, 1000, 3, False)],
)
def test_small_or_different_batch_keeps_scope(reference_cards, row_count, card_count, passes):
    schema = oc.load_schema({"outliers": [CARD_RULE, FARE_RULE]})
    schema = schema.with_baseline(schema.fit(make_trips(1000, reference_cards)))
    assert schema.inspect(make_trips(row_count, card_count)).passed is passes


def test_released_baseline_detects_collapsed_scope():
    """The file holds a fit on `make_trips(1000, 700)`, without `out_of_scope`."""
    baseline = Path(__file__).with_name("baseline_without_out_of_scope.json")
    schema = oc.load_schema({"outliers": [CARD_RULE, FARE_RULE]}, baseline=baseline)
    assert schema.inspect(make_trips(200, 120)).passed
    assert "against 70.0%" in schema.inspect(make_trips(200, 0, other=None)).failures[0]


def make_amounts():
    return pd.DataFrame({"amount": np.random.default_rng(0).normal(50, 5, 200).round(2)})


def test_scan_reads_mostly_numeric_column_as_numeric(run):
    frame = make_amounts().astype(object).assign(shop="north")
    frame.loc[[20, 30, 40, 50], "amount"] = 999999, "50 kg", "50 kg", "50 kg"
    frame.to_csv("in.csv", index=False)
    result = run("scan", "in.csv")
    assert result.exit_code == 1
    assert result.output.count('"50 kg"') == 3
    assert "line 22: amount 999999" in result.output
    assert "no rule or check covered 1 column: shop" in result.output


def test_scan_finds_small_value_among_large_integers(run):
    frame = make_amounts().assign(revenue=np.random.default_rng(0).integers(2e7, 9e7, 200))
    frame.to_csv("in.csv", index=False)
    assert "no rule or check covered 1 column: revenue" in run("scan", "in.csv").output
    frame.loc[20, "revenue"] = 5
    frame.to_csv("in.csv", index=False)
    assert "line 22: revenue 5 is" in run("scan", "in.csv").output


@pytest.mark.parametrize(
    ("count", "expected"),
    [(3, "line 22: amount 5012.5 is above"), (9, "ignored as codes for missing in amount: 5012.5")],
)
def test_scan_flags_or_lists_repeated_far_value(run, count, expected):
    frame = make_amounts()
    frame.loc[20 : 19 + count, "amount"] = 5012.5
    frame.to_csv("in.csv", index=False)
    assert expected in run("scan", "in.csv").output


@pytest.mark.parametrize("method", ["adjusted_boxplot", "hampel", "iqr", "mad", "zipf"])
@pytest.mark.parametrize("row_count", [60, 502])
@pytest.mark.parametrize("values", [[99999999], [99999999] * 2, [5, 6, 7, 99999999]])
def test_fewer_than_five_values_among_zeros_are_flagged(method, row_count, values):
    frame = pd.DataFrame({"x": np.zeros(row_count)})
    rows = [10, 20, 30, 40][: len(values)]
    frame.loc[rows, "x"] = values
    result = oc.OutlierSchema(checks=oc.check(method, columns="x")).inspect(frame)
    assert result.outliers.row.tolist() == rows


@pytest.mark.parametrize("method", ["adjusted_boxplot", "auto", "iqr", "mad"])
def test_five_values_among_zeros_are_compared_with_each_other(method):
    frame = pd.DataFrame({"x": [0] * 500 + [6, 6, 7, 7, 8]})
    assert oc.OutlierSchema(checks=oc.check(method, columns="x")).inspect(frame).passed
