"""The commands with --db: what they write, and all that they must leave alone."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from outlier_checks.backends.database import table as tables
from tests.databases.kinds import Scratch, quote
from tests.databases.server import PASSWORD

SCHEMA = "key: id\ntolerance: 1\noutliers: [{method: mad, columns: [x], action: drop}]"
CLEAN = "clean", "schema.yaml", "trips", "-o", "clean", "--quarantine", "rejected"


@pytest.fixture
def run(run, monkeypatch):
    monkeypatch.delenv("OUTLIER_CHECKS_DB", raising=False)
    Path("schema.yaml").write_text(SCHEMA)
    return run


def fill(db, name="trips", x=(1, 2, 3, 4, 5, 99)):
    db.put(name, pa.table({"id": range(101, 101 + len(x)), "x": pa.array(x, pa.float64())}))


def test_validate_names_findings_by_their_key(db, run):
    fill(db, x=[1, 2, 3, 4, 5, 99, 98])
    done = run("validate", "schema.yaml", "trips", "--report", "found.csv", "--db", db.url)
    assert done.exit_code == 1
    assert "id=106" in done.output
    assert "106" in Path("found.csv").read_text()
    assert db.tables() == ["trips"]


def test_clean_writes_both_tables(db, run, monkeypatch):
    fill(db)
    monkeypatch.setenv("OUTLIER_CHECKS_DB", db.url)
    assert run(*CLEAN).exit_code == 0
    assert db.get("clean") == {"id": [101, 102, 103, 104, 105], "x": [1, 2, 3, 4, 5]}
    rejected = db.get("rejected")
    assert (rejected["id"], rejected["outlier_rules"]) == ([106], ["mad_x"])
    assert db.tables() == ["clean", "rejected", "trips"]


def test_a_table_is_replaced_only_on_request(db, run):
    fill(db)
    fill(db, "rejected", [7])
    done = run(*CLEAN, "--db", db.url)
    assert (done.exit_code, "rejected: the table exists" in done.output) == (2, True)
    assert (db.tables(), db.get("rejected")["x"]) == (["rejected", "trips"], [7])
    assert run(*CLEAN, "--db", db.url, "--replace").exit_code == 0
    assert db.get("rejected")["x"] == [99]


@pytest.mark.parametrize("output", ["trips", '"trips"', "{}.trips", "rejected", "{}.rejected"])
def test_no_spelling_lets_an_output_take_the_place_of_the_source_or_the_other(db, run, output):
    fill(db)
    output = output.format("public" if db.dialect == "postgres" else "main")
    done = run(*CLEAN, "-o", output, "--db", db.url, "--replace")
    assert done.exit_code == 2
    assert "would overwrite" in done.output or "two outputs" in done.output
    assert (db.tables(), len(db.get("trips")["x"])) == (["trips"], 6)


def test_a_failed_run_changes_nothing(db, run):
    fill(db, x=[1, 2, 3, 4, 5, 99, 98])
    fill(db, "clean", [7])
    assert run(*CLEAN, "--db", db.url, "--replace").exit_code == 1
    assert (db.tables(), db.get("clean")["x"]) == (["clean", "trips"], [7])


@pytest.mark.parametrize("mishap", ["lost connection", "interrupt"])
def test_a_mishap_after_the_first_table_changes_nothing(db, run, monkeypatch, mishap):
    fill(db)
    fill(db, "rejected", [7])
    write_table = tables.write_table

    def write_and_fail(snapshot, partitions, target):
        write_table(snapshot, partitions, target)
        if not target.endswith('"clean"'):
            return
        if mishap == "interrupt":
            raise KeyboardInterrupt
        if db.dialect == "postgres":
            process = snapshot.database.connection.info.backend_pid
            db.run(f"SELECT pg_terminate_backend({process}, 9000)")
        else:
            snapshot.database.connection.close()

    monkeypatch.setattr(tables, "write_table", write_and_fail)
    done = run(*CLEAN, "--db", db.url, "--replace", "--report", "report.json")
    assert done.exit_code == (130 if mishap == "interrupt" else 2)
    assert (db.tables(), db.get("rejected")["x"]) == (["rejected", "trips"], [7])
    assert not Path("report.json").exists()


def test_rows_that_arrive_during_a_run_are_not_written_unjudged(postgres, run, monkeypatch):
    fill(postgres)
    write_table = tables.write_table

    def change_and_write(*arguments):
        postgres.run("INSERT INTO trips VALUES (1, 1e6)", "UPDATE trips SET x = -x WHERE id = 101")
        write_table(*arguments)

    monkeypatch.setattr(tables, "write_table", change_and_write)
    assert run(*CLEAN, "--db", postgres.url).exit_code == 0
    assert postgres.get("clean")["x"] == [1, 2, 3, 4, 5]


def test_a_view_whose_order_changes_loses_the_right_row(db, run):
    fill(db, "base")
    db.run("CREATE VIEW trips AS SELECT * FROM base ORDER BY random()")
    assert run(*CLEAN, "--db", db.url).exit_code == 0
    assert (sorted(db.get("clean")["x"]), db.get("rejected")["x"]) == ([1, 2, 3, 4, 5], [99])


def test_names_are_only_names(db, run):
    source, output = 'a.b"; DROP TABLE other; --', "it's 100% ?"
    fill(db, source)
    fill(db, "other")
    assert run("clean", "schema.yaml", quote(source), "-o", output, "--db", db.url).exit_code == 0
    assert db.tables() == sorted([source, output, "other"])


def test_fit_takes_several_tables_as_one(db, run):
    fill(db, "march", [1, 2, 3])
    fill(db, "april", [4, 5, 6])
    fill(db, "both", [1, 2, 3, 4, 5, 6])
    assert (
        run("fit", "schema.yaml", "march", "april", "-o", "a.json", "--db", db.url).exit_code == 0
    )
    assert run("fit", "schema.yaml", "both", "-o", "b.json", "--db", db.url).exit_code == 0
    assert json.loads(Path("a.json").read_text()) == json.loads(Path("b.json").read_text())


def test_suggest_scan_and_history_build(db, run):
    days = pa.array([20_000 + row // 20 for row in range(400)], pa.date32())
    db.put(
        "trips", pa.table({"day": days, "x": [10 + row * 7 % 23 / 9 for row in range(399)] + [1e5]})
    )
    assert "outliers:" in run("suggest", "trips", "--db", db.url).output
    assert "100000" in run("scan", "trips", "--db", db.url).output.replace(",", "")
    Path("schema.yaml").write_text("batch: {}")
    done = run(
        "history", "build", "schema.yaml", "trips", "--by", "day", "-o", "h.json", "--db", db.url
    )
    assert (done.exit_code, "20 batches" in done.output) == (0, True), done.output


def test_a_misspelt_table_is_named(db, run):
    fill(db)
    done = run("validate", "schema.yaml", "trps", "--db", db.url)
    assert (done.exit_code, done.output.startswith("error: trps: ")) == (2, True)
    assert "SELECT" not in done.output


@pytest.mark.parametrize("scheme", ["duckdb", "sqlite"])
def test_a_misspelt_path_creates_no_file(run, scheme):
    done = run(*CLEAN, "--db", f"{scheme}:///lake.db")
    assert (done.exit_code, done.output) == (2, "error: lake.db: there is no such database file\n")
    assert [path.name for path in Path().iterdir()] == ["schema.yaml"]
    done = run(*CLEAN, "--db", f"{scheme}:///schema.yaml")
    assert (done.exit_code, Path("schema.yaml").read_text()) == (2, SCHEMA)


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        (["-o", "out.csv"], "tables, not files"),
        (["-o", "-"], "tables, not files"),
        (["-o", "a..b"], "is not a table's name"),
        (["--delimiter", ";"], "--delimiter is for files"),
        (["--engine", "dask"], "is for files"),
        (["--db", "mysql://u:secret@127.0.0.1/x"], "should be like"),
        (["--db", "sqlite://u:secret@127.0.0.1/x"], "should be like"),
        (["--db", "", "--replace"], "--replace is for"),
    ],
)
def test_options_that_do_not_go_with_a_database(run, more, complaint):
    fill(db := Scratch("sqlite", "sqlite:///app.db"))
    done = run(*CLEAN, "--db", db.url, *more)
    assert (done.exit_code, complaint in done.output, "secret" in done.output) == (2, True, False)


def test_the_password_is_in_no_output(postgres, run):
    fill(postgres)
    run("history", "init", "history.json")
    reports = [f"--report=report.{kind}" for kind in ("json", "html", "md", "xml", "csv")]
    outputs = [
        run(*CLEAN, *reports, "--history", "history.json", "--db", postgres.url).output,
        run("fit", "schema.yaml", "trips", "-o", "b.json", "--db", postgres.url).output,
        run("validate", "schema.yaml", postgres.url).output,
        *(path.read_text("utf-8") for path in Path().iterdir()),
    ]
    assert len(outputs) > 10
    assert not [text for text in outputs if PASSWORD in text]


@pytest.mark.parametrize("password", ["wrong{}", "{}%zz", "{}/x", "{} x", "x@{}"])
def test_a_wrong_or_unescaped_password_is_not_repeated(postgres, run, password):
    done = run(*CLEAN, "--db", postgres.url.replace(PASSWORD, password.format(PASSWORD)))
    assert (done.exit_code, PASSWORD in done.output) == (2, False)
    assert "authentication failed" in done.output or "cannot be read" in done.output
