"""The project file, and the pre-commit hook."""

import json
import re
from pathlib import Path

import pytest
import yaml

from outlier_checks.files import source

GOOD, BAD = "x\n1\n2\n", "x\n1\n99\n"


def project(*checks, folder=".", **files):
    files |= {"s.yaml": "outliers: [{method: cutoff, columns: x, max: 9}]"}
    files["pyproject.toml"] = "".join(
        "[[tool.outlier-checks.checks]]\n"
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in check.items())
        for check in ({"schema": "s.yaml"} | check for check in checks)
    )
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def verdicts():
    files = json.loads(Path("r.json").read_text())["files"]
    return [(Path(file["source"]).as_posix(), file["passed"]) for file in files]


@pytest.mark.parametrize(("last", "code"), [(GOOD, 0), (BAD, 1)])
def test_all_checks_make_one_report_and_one_exit_code(run, last, code):
    files = {"a/1.csv": last, "a/deep/2.csv": GOOD, "b.csv": BAD, "lax.yaml": "columns: {x: {}}"}
    project({"data": "a/**/*.csv"}, {"data": ["b.csv"], "schema": "lax.yaml"}, **files)
    done = run("validate", "--report", "r.json")
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (code, f"{3 - code} of 3 files passed")
    assert verdicts() == [("a/1.csv", not code), ("a/deep/2.csv", True), ("b.csv", True)]


def test_paths_are_relative_to_the_project_file(run, monkeypatch):
    project({"data": "data/*.csv"}, folder="p[1]", **{"data/a.csv": GOOD, "sub/data/a.csv": BAD})
    monkeypatch.chdir("p[1]/sub")
    assert run("validate", "--report", "r.json").exit_code == 0
    assert verdicts() == [("../data/a.csv", True)]


def test_a_check_takes_its_own_baseline_and_accepted_findings(run):
    files = {"old.csv": "x\n1\n2\n3\n4\n", "new.csv": "x\n50\n51\n52\n53\n"}
    files["i.yaml"] = "outliers: [{method: iqr, columns: x}]"
    checks = [
        {"data": "new.csv", "schema": "i.yaml"} | keys for keys in ({}, {"baseline": "b.json"})
    ]
    project(*checks, checks[1] | {"accepted": "f.csv"}, **files)
    run("fit", "i.yaml", "old.csv", "-o", "b.json")
    run("validate", "i.yaml", "new.csv", "--baseline", "b.json", "--report", "f.csv")
    assert run("validate", "--report", "r.json").exit_code == 1
    assert [passed for _, passed in verdicts()] == [True, False, True]


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        ({"data": ["a.csv", "gone/*.csv"]}, 'check 2: no file matches "gone/*.csv"'),
        ({"data": []}, "check 2: data should be"),
        ({"data": "a.csv", "baselin": "b"}, 'did you mean "baseline"'),
        ({"data": "a.csv", "tolerance": "2%"}, "tolerance is a key of the schema"),
        ({"data": "a.csv", "schema": "gone.yaml"}, "gone.yaml"),
    ],
)
def test_a_faulty_check_stops_the_run_with_nothing_written(run, check, complaint):
    project({"data": "a.csv", "history": "h.json"}, check, **{"a.csv": GOOD})
    run("history", "init", "h.json")
    done = run("validate", "--report", "r.json")
    assert (done.exit_code, complaint in done.stderr) == (2, True)
    assert not Path("r.json").exists()
    assert json.loads(Path("h.json").read_text())["batches"] == []


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("outlier-checks.check", 'unknown key "check" in [tool.outlier-checks]; did you mean'),
        ("outlier_checks.checks", "unknown table [tool.outlier_checks]; did you mean"),
    ],
)
def test_a_misspelled_table_beside_a_correct_one_is_an_error(run, table, expected):
    project({"data": "a.csv"}, **{"a.csv": GOOD, "b.csv": BAD})
    with Path("pyproject.toml").open("a") as stream:
        stream.write(f'[[tool.{table}]]\ndata = "b.csv"\nschema = "s.yaml"\n')
    done = run("validate")
    assert (done.exit_code, expected in done.stderr) == (2, True)


def test_with_no_project_it_says_what_to_give(run):
    Path("pyproject.toml").write_text("[project]\nname = 'x'\n")
    done = run("validate")
    assert (done.exit_code, "give SCHEMA and DATA" in done.stderr) == (2, True)


def test_the_hook_takes_every_format():
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    packings = ["", ".gz", ".bz2", ".xz", ".zst", ".zip"]
    names = [f"a{extension}{packing}" for extension in source._EXTENSIONS for packing in packings]
    names += ["a.zip", "A.CSV"]
    assert [name for name in names if not re.search(hook["files"], name)] == ["a.txt"]
    others = ["s.yaml", "b.json", "a.csv.py", "a.tar.gz", "csv"]
    assert not [name for name in others if re.search(hook["files"], name)]
    assert any(need.startswith("openpyxl") for need in hook["additional_dependencies"])


@pytest.mark.parametrize(
    ("checks", "options", "said"),
    [
        ([{"data": "a.csv", "history": "h.json"}] * 2, [], "h.json is the history of several"),
        ([{"data": "*.csv", "history": "h.json"}], [], "h.json is the history of several"),
        ([{"data": "a.csv"}], ["--batch", "2026-04-01"], "--batch needs a check with a history"),
    ],
)
def test_no_batch_is_lost_or_ignored(run, checks, options, said):
    project(*checks, **{"a.csv": GOOD, "b.csv": GOOD})
    done = run("validate", *options)
    assert (done.exit_code, said in done.stderr, Path("h.json").exists()) == (2, True, False)


def test_a_file_under_two_checks_is_told_apart_by_its_schema(run):
    files = {"a.csv": BAD, "lax.yaml": "columns: {x: {}}"}
    project({"data": "a.csv"}, {"data": "a.csv", "schema": "lax.yaml"}, **files)
    run("validate", "--report", "r.json")
    reported = json.loads(Path("r.json").read_text())["files"]
    assert [file["schema"] for file in reported] == ["s.yaml", "lax.yaml"]
