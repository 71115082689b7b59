"""The findings file, and a reviewed one given back."""

import csv
import json
import re
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pytest

import outlier_checks as oc

TABLE = pd.DataFrame(
    {
        "id": ["007", "7", "=1+1", "1234567890123456789", "2026-03-01", "Zürich", "ok"],
        "x": [101.5, 101.5, -200.0, 1000 / 3, 1e7, 1234.5, 1.0],
    }
)
RULE = {"method": "cutoff", "columns": "x", "min": 0, "max": 100}
SCHEMA = {"key": "id", "outliers": [RULE]}
RELEASED = Path(__file__).with_name("findings_version_1.csv")


@pytest.fixture
def reviewed(run):
    TABLE.to_csv("in.csv", index=False)
    Path("s.yaml").write_text(json.dumps(SCHEMA))
    done = run("validate", "s.yaml", "in.csv", "--report", "f.csv", "--report", "f.parquet")
    assert done.exit_code == 1
    return pd.read_csv("f.csv", dtype=str)


def accepting(table, path="f.csv"):
    return oc.load_schema(SCHEMA, accepted=path).inspect(table)


def test_every_finding_is_listed_and_no_cell_is_a_formula(reviewed):
    assert reviewed.key.tolist() == [*TABLE.id[:2], "'=1+1", *TABLE.id[3:6]]
    assert reviewed.line.tolist() == list("234567")
    assert reviewed.value.tolist()[:4] == ["101.5", "101.5", "-200", "333.333333333"]
    assert pd.read_parquet("f.parquet").key.tolist() == TABLE.id.tolist()[:6]


def test_it_says_what_each_cell_became(tmp_path):
    rules = [
        {"method": "mad", "columns": "x", "action": "replace"},
        {"method": "cutoff", "columns": "x", "max": 500, "action": "drop"},
    ]
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 99, 999]})
    for table in (frame, dd.from_pandas(frame, npartitions=3)):
        oc.write_report(oc.load_schema({"outliers": rules}).inspect(table), tmp_path / "f.csv")
        found = pd.read_csv(tmp_path / "f.csv", dtype=str, keep_default_na=False)
        assert found[["row", "rule", "expected", "outcome", "became"]].to_numpy().tolist() == [
            ["5", "mad_x", "4", "changed", "4"],
            ["6", "cutoff_x", "", "dropped", ""],
            ["6", "mad_x", "4", "dropped", ""],
        ]


def test_a_table_with_no_findings_gives_a_file_that_accepts_nothing(tmp_path):
    for name in ("f.csv", "f.parquet"):
        oc.write_report(oc.load_schema(SCHEMA).inspect(TABLE.tail(1)), tmp_path / name)
        assert len(accepting(TABLE, tmp_path / name).outliers) == 6


@pytest.mark.parametrize("path", ["f.csv", "f.parquet", RELEASED])
def test_accepted_findings_are_neither_counted_nor_acted_on(run, reviewed, path):
    assert run("validate", "s.yaml", "in.csv", "--accepted", path).exit_code == 0
    dropping = {**SCHEMA, "outliers": [{**RULE, "action": "drop"}]}
    for table in (TABLE[::-1], dd.from_pandas(TABLE, npartitions=3)):
        result = oc.load_schema(dropping, accepted=path).inspect(table)
        assert (len(result.clean), len(result.outliers), result.notes) == (7, 0, [])
        assert sorted(result.accepted.key) == sorted(TABLE.id[:6])


def test_mending_one_and_breaking_another_fails(reviewed):
    result = accepting(TABLE.assign(x=[50, 102, *TABLE.x[2:6], 101.5]))
    assert result.outliers.key.tolist() == ["7", "ok"]
    assert result.notes == [
        "f.csv accepts 2 findings that this table does not have: line 2, line 3"
    ]


def test_a_reviewed_file_survives_a_german_spreadsheet(reviewed):
    saved = reviewed.assign(
        key=["7", "7", "=1+1", "1,23457E+18", "01.03.2026", "Zürich"],
        value=["101,5", "101,5", "-200", "333,3333333", "1,00E+07", "1234,5"],
        comment="fine; really",
    )
    saved[::-1].to_csv("f.csv", sep=";", index=False, encoding="cp1252", lineterminator="\r\n")
    assert accepting(TABLE).passed
    saved[1:].to_excel("f.xlsx", index=False)
    assert accepting(TABLE, "f.xlsx").outliers.key.tolist() == ["007"]


def test_a_line_may_be_typed_or_edited(reviewed):
    Path("typed.csv").write_text("Rule,Key,Value\ncutoff_x,007,101.50\n")
    assert accepting(TABLE, "typed.csv").accepted.key.tolist() == ["007"]
    Path("f.csv").write_text(re.sub(r"007(.*?)101\.5", r"007\g<1>150", Path("f.csv").read_text()))
    assert accepting(TABLE).outliers.key.tolist() == ["007"]
    assert accepting(TABLE.assign(x=[150, *TABLE.x[1:]])).passed


def test_a_new_findings_file_keeps_the_accepted_lines(run, reviewed):
    reviewed[:2].to_csv("f.csv", index=False, quoting=csv.QUOTE_ALL)
    run("validate", "s.yaml", "in.csv", "--accepted", "f.csv", "--report", "again.csv")
    assert pd.read_csv("again.csv").outcome.tolist() == ["accepted"] * 2 + ["reported"] * 4


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--accepted", "in.csv"], "a findings file has one column named"),
        (["--accepted", "none.csv"], "none.csv: cannot read"),
        (["--accepted", "f.csv", "--report", "f.csv"], "would overwrite an input"),
    ],
)
def test_a_wrong_file_is_refused(run, reviewed, arguments, said):
    done = run("validate", "s.yaml", "in.csv", *arguments)
    assert (done.exit_code, said in done.stderr) == (2, True)


def test_rows_that_pandera_drops_are_named(run):
    Path("s.yaml").write_text("drop_invalid_rows: true\ncolumns: {x: {ge: 0}}")
    Path("t.csv").write_text("x\n1\n" + "-1\n" * 7)
    said = run("validate", "s.yaml", "t.csv").stdout
    assert "line 3 is not kept: " in said
    assert "and 2 more; a quarantine holds each" in said
