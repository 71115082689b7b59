"""`outlier-checks sql`."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given

import outlier_checks as oc
from outlier_checks.sql.query import flagged_rows
from tests.databases.cases import FENCES
from tests.databases.kinds import Scratch, as_arrow
from tests.strategies import rules, tables
from tests.support import METHODS, planted, rule_for, schema_of

VERSION_1 = Path(__file__).parents[1] / "baseline/version_1"
WRITTEN = [*FENCES, "rare", "mahalanobis", "mcd"]
SQL = "sql", "schema.yaml", "--table", "trips", "--dialect"


def test_the_select_gives_whole_rows_and_their_rules(db, run):
    frame = planted("iqr").assign(id=range(600))
    schema = schema_of(rule_for("iqr", threshold=9, group_by="zone"), rule_for("cutoff", max=500))
    schema.to_yaml("schema.yaml")
    schema.fit(frame).save("baseline.json")
    db.put("trips", as_arrow(frame))
    done = run(*SQL, db.dialect, "--baseline", "baseline.json")
    assert "group keys" in done.stderr
    assert sorted(db.run(done.stdout)) == [
        (400, 900, "north", 7, "iqr_x"),
        (700, 300, "south", 300, "cutoff_x; iqr_x"),
    ]
    assert run(*SQL, db.dialect, "--rule", "cutoff_x", "-o", "test.sql").exit_code == 0
    assert len(db.run(Path("test.sql").read_text())) == 1


def test_a_misspelt_column_is_an_error_and_not_a_pass(db):
    db.put("trips", pa.table({"y": [1]}))
    query = flagged_rows(schema_of(rule_for("cutoff")), "trips", db.dialect)
    with pytest.raises(Exception, match=r"(?i)column"):
        db.run(query)


def test_a_collation_neither_merges_groups_nor_doubles_rows(db):
    if db.dialect == "postgres":
        db.run(
            "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', "
            "deterministic = false)"
        )
    db.run(
        "CREATE TABLE trips (zone TEXT COLLATE nocase, x INTEGER)",
        "INSERT INTO trips VALUES ('a', 2), ('a', 102), ('A', 2), ('A', 102)",
    )
    schema = schema_of(
        rule_for("iqr", group_by="zone"),
        {"method": "cutoff", "columns": "x", "max": 50, "where": "zone == 'A'"},
    )
    reference = pa.table({"zone": [*"aaaaaAAAAA"], "x": [*range(5), *range(100, 105)]})
    query = flagged_rows(schema.with_baseline(schema.fit(reference)), "trips", db.dialect)
    assert sorted(db.run(query)) == [("A", 2, "iqr_x"), ("A", 102, "cutoff_x"), ("a", 102, "iqr_x")]


@given(reference=tables(sizes=(30, 200)), batch=tables(sizes=(30, 200)), rule=rules(WRITTEN))
def test_random_rules_agree_on_random_tables(db, reference, batch, rule):
    schema = schema_of({**rule, "action": "report", "severity": "warn"})
    schema, batch = schema.with_baseline(schema.fit(reference)), as_arrow(batch)
    db.put("trips", batch)
    found = db.run(f"SELECT id FROM ({flagged_rows(schema, 'trips', db.dialect)}) AS flagged")
    expected = batch["id"].filter(schema.inspect(batch).mask).to_pylist()
    assert sorted(row for (row,) in found) == sorted(expected)


@pytest.mark.parametrize("method", sorted({*METHODS} - {*WRITTEN}))
def test_any_other_method_is_refused_by_name(run, method):
    schema_of(rule_for(method, name="mine"), rule_for("cutoff")).to_yaml("schema.yaml")
    done = run(*SQL, "duckdb")
    assert (done.exit_code, done.stdout) == (2, "")
    assert f"mine: {method} cannot be written as SQL" in done.stderr


CUTOFF = "outliers: [{method: cutoff, columns: [x], max: 1%s}]"


@pytest.mark.parametrize(
    ("schema", "more", "complaint"),
    [
        ("outliers: [{method: iqr, columns: [x]}]", [], "iqr_x: SQL judges by a baseline"),
        ("columns: {x: {ge: 0}}", [], "no outlier rules"),
        (CUTOFF % "", ["--rule", "cutof_x"], 'did you mean "cutoff_x"'),
        (CUTOFF % ", where: '`{{ y }}` > 0'", [], "could be taken for a template"),
        (CUTOFF % "", ["--table", "a."], "is not a table's name"),
        (CUTOFF % ", where: 'x % 0.1 > 0'", [], "cutoff_x: in x % 0.1, SQL needs a whole number"),
        (CUTOFF % f", where: '{'x / (' * 30}x{')' * 30} > 0'", [], "nests too deep"),
        (CUTOFF % "" + "\ndrop_invalid_rows: true", [], "cutoff_x: drop_invalid_rows"),
        (CUTOFF % "" + "\ncolumns: {x: {default: 2}}", [], 'cutoff_x: "x" has a default'),
        ("columns: {x: {regex: true, outliers: [{method: cutoff, max: 1}]}}", [], "--baseline"),
    ],
)
def test_what_sql_would_judge_otherwise_is_refused(run, schema, more, complaint):
    Path("schema.yaml").write_text(schema)
    done = run(*SQL, "postgres", *more)
    assert (done.exit_code, done.stdout) == (2, "")
    assert complaint in done.stderr


@pytest.mark.parametrize("method", [m for m in WRITTEN if (VERSION_1 / f"{m}.json").exists()])
def test_a_baseline_of_the_first_release_serves(tmp_path, method):
    schema = oc.load_schema(VERSION_1 / f"{method}.yaml", VERSION_1 / f"{method}.json")
    frame = pd.read_csv(VERSION_1 / "verdicts.csv").assign(id=lambda frame: frame.index)
    (db := Scratch("sqlite", f"sqlite:///{tmp_path}/app.db")).put("trips", as_arrow(frame))
    found = db.run(f"SELECT id FROM ({flagged_rows(schema, 'trips', 'sqlite')}) ORDER BY id")
    assert [row for (row,) in found] == frame.id[frame[f"{method}_flagged"]].tolist()
