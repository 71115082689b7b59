import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import outlier_checks as oc
from tests.support import inspect

HOSTILE = "=<script>x</script>|`[a](b)\\|\x1b[31m\x00\u202e\n::error::no,%0A##[error]@you"


@pytest.fixture
def hostile(run):
    frame = pd.DataFrame(
        {HOSTILE: [1, 2, 3, 4, 5, 99], f"key{HOSTILE}": HOSTILE, "few": [1.0] + [None] * 5}
    )
    frame.to_parquet("in.parquet")
    rules = [
        {"method": "iqr", "columns": [HOSTILE], "group_by": [f"key{HOSTILE}"]},
        {"method": "rare", "columns": [f"key{HOSTILE}"], "min_frequency": 9, "severity": "warn"},
        {"method": "iqr", "columns": ["few"], "unjudged": "skip"},
        {"method": "cutoff", "columns": ["few"], "min": 0},
    ]
    Path("s.yaml").write_text(
        json.dumps({"name": HOSTILE, "columns": {"few": {}}, "outliers": rules})
    )
    reports = [part for kind in ("json", "xml", "md", "html") for part in ("--report", f"r.{kind}")]
    return run("validate", "s.yaml", "in.parquet", "--annotations", *reports)


def test_json_is_strict_and_keeps_text_exactly(hostile):
    report = json.loads(Path("r.json").read_text(), parse_constant=pytest.fail)
    (file,) = report["files"]
    assert (report["version"], report["passed"], file["errors"][0]["rows"]) == (
        1,
        False,
        [1, 2, 3, 4, 5],
    )
    assert [rule["status"] for rule in file["rules"]] == ["failed", "warned", "skipped", "passed"]
    assert file["rules"][1]["findings"][0]["value"] == HOSTILE


def test_every_json_field_is_documented(hostile):
    docs = (Path(__file__).parents[2] / "docs/ci.md").read_text(encoding="utf-8")
    (file,) = json.loads(Path("r.json").read_text())["files"]
    fields = {*file, *file["errors"][0], *file["rules"][0], *file["rules"][0]["findings"][0]}
    assert not [field for field in fields if f"`{field}`" not in docs]


def test_json_spells_what_it_cannot_hold(tmp_path):
    oc.write_report(inspect([1, 2, 3, 4, np.inf], "iqr", side="upper"), tmp_path / "r.json")
    (rule,) = json.loads((tmp_path / "r.json").read_text())["files"][0]["rules"]
    assert (rule["lower"], rule["findings"][0]["value"], rule["findings"][0]["score"]) == (
        None,
        "inf",
        "inf",
    )


def test_junit_has_a_case_for_each_rule_and_for_pandera(hostile):
    suites = ElementTree.parse("r.xml").getroot()
    outcomes = [[child.tag for child in case] for case in suites.iter("testcase")]
    assert outcomes == [["failure"], ["failure"], ["system-out"], ["skipped"], ["system-out"], []]
    assert [suites.get(key) for key in ("tests", "failures", "skipped")] == ["6", "2", "1"]


def test_markdown_renders_users_text_as_code(hostile):
    page = MarkdownIt("commonmark").enable("table").render(Path("r.md").read_text(encoding="utf-8"))
    assert not re.search("script|@you|<a ", re.sub("<code>.*?</code>", "", page))
    assert re.findall("<td>(report)</td>", page) == ["report"] * 3


def test_the_terminal_and_annotations_carry_no_commands_but_ours(hostile):
    assert not re.search(r"[\x00\x1b\u202e]|##\[", hostile.stdout)
    commands = [line for line in hostile.stdout.splitlines() if line.strip().startswith("::")]
    assert len(commands) == 10
    assert all(re.match(r"::\w+ file=in\.parquet,title=[^:,]+::", line) for line in commands)
    assert not [line for line in commands if "%0A" in line]


def test_annotations_point_at_the_line_in_github_actions(run):
    Path("s.yaml").write_text("columns: {x: {outliers: [iqr]}}")
    Path("in.csv").write_text("x\n1\n2\n3\n4\n99\n")
    done = run("validate", "s.yaml", "in.csv", env={"GITHUB_ACTIONS": "true"})
    assert done.stdout.splitlines()[:2] == [
        "::error file=in.csv,title=iqr_x::flags 1 of 5 rows (20.0%25); it tolerates 0",
        "::error file=in.csv,line=6,title=iqr_x::x 99 is above 7, the IQR fence; expected 3",
    ]


def test_a_reason_is_no_formula_in_a_spreadsheet(run):
    Path("s.yaml").write_text(
        "columns: {'=1+1': {outliers: [{method: iqr, action: drop, name: '@x'}]}}"
    )
    Path("in.csv").write_text("=1+1\n1\n2\n3\n4\n99\n")
    run("clean", "s.yaml", "in.csv", "-o", "out.csv", "--quarantine", "q.csv")
    assert not [cell for cell in pd.read_csv("q.csv", dtype=str).iloc[0] if cell[0] in "=@+-"]
