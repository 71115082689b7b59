import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support import METHODS, planted, rule_for

CSV = "id,x,note\n001,1.50,NA\n002,2.0,b\n\n003,3,c\n004,4,d\n005,99,e\n"


def write(action="drop", data=CSV, **keys):
    rule = {"method": "iqr", "columns": ["x"], "action": action}
    Path("s.yaml").write_text(json.dumps({"outliers": [rule], **keys}))
    Path("in.csv").write_text(data)


def files():
    return sorted(path.name for path in Path().iterdir())


def test_validate_reports_and_writes_no_data(run):
    write("report")
    done = run("validate", "s.yaml", "in.csv")
    assert done.exit_code == 1
    assert done.stdout.splitlines()[:2] == [
        "  failed   iqr_x [report] flags 1 of 5 rows (20.0%); it tolerates 0; keeps -1 to 7",
        "           line 7: x 99.0 is above 7, the IQR fence; expected 3",
    ]
    assert done.stdout.splitlines()[-1] == "FAILED in.csv: 5 rows, 1 flagged"
    assert (done.stderr, files()) == ("", ["in.csv", "s.yaml"])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_from_the_command(run, method):
    Path("s.yaml").write_text(json.dumps({"outliers": [rule_for(method, action="drop")]}))
    planted(method).to_parquet("in.parquet")
    assert (
        run("clean", "s.yaml", "in.parquet", "-o", "out.parquet", "--report", "r.html").exit_code
        == 0
    )
    assert pd.read_parquet("out.parquet").x.max() < 400
    assert "<svg" in Path("r.html").read_text(encoding="utf-8")
    assert method in run("methods").stdout
    assert "Options" in run("methods", method).stdout


@pytest.mark.parametrize(
    ("action", "ending"), [("drop", "004,4,d\n"), ("clip", "005,7,e\n"), ("nullify", "005,,e\n")]
)
def test_clean_changes_only_what_it_was_asked_to(run, action, ending):
    write(action)
    assert run("clean", "s.yaml", "in.csv", "-o", "out.csv").exit_code == 0
    cleaned = Path("out.csv").read_text().replace("7.0", "7")
    assert cleaned.startswith(CSV.removesuffix("005,99,e\n"))
    assert cleaned.endswith(ending)


def test_the_quarantine(run):
    write(drop_invalid_rows=True, columns={"note": {"ne": "b"}})
    run("clean", "s.yaml", "in.csv", "-o", "out.csv", "--quarantine", "q.csv")
    assert pd.read_csv("q.csv", dtype=str).iloc[:, :5].to_numpy().tolist() == [
        ["002", "2.0", "b", "1", "not_equal_to(b)"],
        ["005", "99", "e", "4", "iqr_x"],
    ]


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.jsonl", "out.xlsx"])
@pytest.mark.parametrize("source", ["in.csv", "in.parquet", "in.jsonl", "in.xlsx"])
def test_pandera_keys_that_change_a_table_reach_the_file(run, source, output):
    columns = {"x": {"default": 2.0}, "unit": {"dtype": "str", "default": "kg"}}
    write(strict="filter", add_missing_columns=True, columns=columns)
    frame = pd.DataFrame({"secret": list("abcdef"), "x": [1.5, None, 2, 3, 4, 99]})
    frame.to_csv("in.csv", index=False)
    frame.to_parquet("in.parquet")
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_excel("in.xlsx", index=False)
    done = run("clean", "s.yaml", source, "-o", output)
    if (source, output) == ("in.xlsx", "out.xlsx"):
        assert (done.exit_code, Path(output).exists()) == (2, False)
        return
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}
    read = readers.get(output.split(".")[1], lambda path: pd.read_json(path, lines=True))
    assert read(output).to_dict("list") == {"x": [1.5, 2, 2, 3, 4], "unit": ["kg"] * 5}


def test_no_column_of_the_file_is_overwritten(run):
    write("flag", data=CSV.replace("note", "iqr_x"))
    assert "would overwrite" in run("clean", "s.yaml", "in.csv", "-o", "out.csv").stdout
    write(data=CSV.replace("note", "outlier_row"))
    run("clean", "s.yaml", "in.csv", "-o", "out.csv", "--quarantine", "q.csv")
    assert pd.read_csv("q.csv").loc[0, ["outlier_row", "outlier_row_"]].tolist() == ["e", 4]


def test_standard_streams_carry_only_data(run):
    write()
    done = run("clean", "s.yaml", "-", "-o", "-", input=CSV)
    assert done.stdout == CSV.removesuffix("005,99,e\n")
    assert "PASSED standard input: 5 rows, 1 flagged, 1 dropped" in done.stderr


def test_a_failed_run_writes_its_report_and_leaves_an_earlier_table(run):
    write("report")
    Path("out.csv").write_text("earlier")
    done = run(
        "clean", "s.yaml", "in.csv", "-o", "out.csv", "--quarantine", "q.csv", "--report", "r.json"
    )
    assert (done.exit_code, Path("out.csv").read_text()) == (1, "earlier")
    assert files() == ["in.csv", "out.csv", "r.json", "s.yaml"]


@pytest.mark.parametrize(
    ("fault", "code"), [(KeyboardInterrupt, 130), (OSError(28, "No space left"), 2)]
)
def test_an_interrupted_run_leaves_nothing(run, monkeypatch, fault, code):
    def write_half(table, stream, *_):
        stream.write(b"half")
        raise fault

    write()
    Path("out.csv").write_text("earlier")
    monkeypatch.setattr("outlier_checks.files.Table.write", write_half)
    done = run(
        "clean", "s.yaml", "in.csv", "-o", "out.csv", "--quarantine", "q.csv", "--report", "r.md"
    )
    assert (done.exit_code, len(done.stderr.splitlines())) == (code, 1)
    assert (files(), Path("out.csv").read_text()) == (["in.csv", "out.csv", "s.yaml"], "earlier")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("validate none.yaml in.csv", "cannot read the schema"),
        ("validate in.csv s.yaml", "a schema is a mapping"),
        ("validate s.yaml none.csv", "cannot read"),
        ("validate s.yaml .", "no Parquet files"),
        ("validate s.yaml in.csv --report r.pdf", ".html"),
        ("validate s.yaml in.csv --baseline s.yaml", "not a baseline"),
        ("validate s.yaml in.csv --decimal x", "decimal should be"),
        ("clean s.yaml in.csv -o ./in.csv", "overwrite an input"),
        ("clean s.yaml in.csv -o link.csv", "overwrite an input"),
        ("clean s.yaml in.csv -o o.csv --quarantine o.csv", "two outputs"),
        ("clean s.yaml in.csv -o none/o.csv", "does not exist"),
        ("fit s.yaml in.csv -o s.yaml", "overwrite an input"),
        ("suggest in.csv -o s.yaml", "--force"),
        ("methods iqq", '"iqr"'),
    ],
)
def test_could_not_run(run, arguments, said):
    write()
    os.link("in.csv", "link.csv")
    done = run(*arguments.split())
    (line,) = done.stderr.splitlines()
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in line
    assert (files(), Path("in.csv").read_text()) == (["in.csv", "link.csv", "s.yaml"], CSV)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk(run):
    write()
    done = run("clean", "s.yaml", "in.csv", "-o", "/dev/full", "--quarantine", "q.csv")
    assert (done.exit_code, done.stderr) == (
        2,
        "error: /dev/full: cannot write: No space left on device\n",
    )
    assert files() == ["in.csv", "s.yaml"]


def test_a_bad_cell_is_one_error_with_its_line(run):
    write(data=CSV.replace("003,3", "003,12 kg"), columns={"x": {"dtype": "float64"}})
    done = run("clean", "s.yaml", "in.csv", "-o", "out.csv")
    (error,) = (line for line in done.stdout.splitlines() if line.startswith("  error"))
    assert (done.exit_code, "12 kg" in error, "line 5" in error) == (1, True, True)
    assert run("fit", "s.yaml", "in.csv", "-o", "b.json").exit_code == 1
    assert files() == ["in.csv", "s.yaml"]


def test_fit_then_gate_many_files(run):
    write("report")
    Path("good.csv").write_text("x\n3\n")
    Path("bad.csv").write_text("x\n3000\n")
    assert (
        "iqr_x flags 1 of 6 rows"
        in run("fit", "s.yaml", "in.csv", "good.csv", "-o", "b.json").stdout
    )
    done = run(
        "validate", "s.yaml", "good.csv", "bad.csv", "--baseline", "b.json", "--report", "r.json"
    )
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (1, "1 of 2 files passed")
    assert [file["passed"] for file in json.loads(Path("r.json").read_text())["files"]] == [
        True,
        False,
    ]


def test_fit_says_when_a_baseline_holds_values(run):
    write(outliers=[{"method": "rare", "columns": ["note"], "min_frequency": 1}])
    assert (
        "holds values from the data"
        in run("fit", "s.yaml", "in.csv", "-o", "b.json", "--store-rows").stdout
    )


def test_an_option_outranks_the_schemas_setting(run):
    write(
        "report", data='x\n"1,234"\n', outliers=[{"method": "cutoff", "columns": ["x"], "max": 2}]
    )
    assert run("validate", "s.yaml", "in.csv").exit_code == 2
    Path("s.yaml").write_text(Path("s.yaml").read_text()[:-1] + ', "files": {"decimal": ","}}')
    assert run("validate", "s.yaml", "in.csv").exit_code == 0
    assert run("validate", "s.yaml", "in.csv", "--decimal", ".").exit_code == 1


def test_a_pandera_check_that_warns_is_shown(run):
    write(columns={"x": {"le": {"max_value": 3, "raise_warning": True}}})
    done = run("validate", "s.yaml", "in.csv")
    assert (done.exit_code, "less_than_or_equal_to(3)" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("module", "arguments"), [("openpyxl", "-o o.xlsx"), ("distributed", "-o o --engine dask")]
)
def test_a_missing_extra_gives_its_command(run, monkeypatch, module, arguments):
    write()
    monkeypatch.setitem(sys.modules, module, None)
    done = run("clean", "s.yaml", "in.csv", *arguments.split())
    assert (done.exit_code, 'pip install ".[' in done.stderr) == (2, True)


def test_panderas_switches_do_not_open_the_gate(run):
    write(columns={"x": {"le": 3}})
    environment = os.environ | {
        "PANDERA_VALIDATION_ENABLED": "TRUE",
        "PANDERA_VALIDATION_DEPTH": "SCHEMA_ONLY",
    }
    command = [sys.executable, "-m", "outlier_checks", "validate", "s.yaml", "in.csv"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal(run):
    write()
    reader, terminal = os.openpty()
    command = [sys.executable, "-m", "outlier_checks", "validate", "s.yaml", "in.csv"]
    subprocess.run(
        command,
        stderr=terminal,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    assert b"judging iqr_x" in os.read(reader, 65536)
    os.close(reader)
    os.close(terminal)
