"""What a result holds is in every report."""

import html
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import outlier_checks as oc
from tests.reports.test_formats import HOSTILE
from tests.support import schema_of

FOR_PEOPLE = ["terminal", "annotations", "xml", "md", "html"]
REPORTS = [part for kind in ("json", "xml", "md", "html") for part in ("--report", f"r.{kind}")]


def orders(rows=400, seed=0):
    price, units = np.random.default_rng(seed).integers(2, 30, (2, rows))
    ids = [f"A{number}" for number in range(rows)]
    return pd.DataFrame({"id": ids, "price": price, "units": units, "total": price * units})


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page))


@pytest.fixture
def validate(run):
    """Gives the text of each report, and the JSON report's one file."""

    def validate(frame, schema, *options, data="in.csv"):
        frame.to_csv(data, index=False) if data.endswith("csv") else frame.to_parquet(data)
        Path("s.yaml").write_text(json.dumps(schema))
        lines = run("validate", "s.yaml", data, "--annotations", *REPORTS, *options).stdout
        lines = lines.splitlines()
        return {
            "terminal": "\n".join(line for line in lines if not line.startswith("::")),
            "annotations": "\n".join(line for line in lines if line.startswith("::")).replace(
                "%25", "%"
            ),
            "xml": "\n".join(ElementTree.parse("r.xml").getroot().itertext()),
            "md": Path("r.md").read_text("utf-8"),
            "html": text_of(Path("r.html").read_text("utf-8")),
            "json": json.loads(Path("r.json").read_text())["files"][0],
        }

    return validate


def lacking(reports, text):
    return [kind for kind in FOR_PEOPLE if text not in reports[kind]]


RELATION = {"key": "id", "outliers": [{"method": "conditional", "columns": ["total"]}]}
RELATION["outliers"][0] |= {"given": ["price", "units"], "threshold": 8}
SPIKE = pd.DataFrame({"id": list("abcde"), "x": [1, 2, 3, 4, 99]})
IQR = {"key": "id", "outliers": [{"method": "iqr", "columns": "x"}]}


def test_a_wrong_cell_has_its_key_column_and_expected_value(validate):
    frame = orders()
    frame.loc[7, ["price", "units", "total"]] = 12, 10, 12_000
    rule = {"method": "conditional", "columns": ["price", "units", "total"]}
    reports = validate(frame, {"key": "id", "outliers": [rule]})
    assert not lacking(reports, "line 9 (id=A7)")
    assert not lacking(reports, "total 12000 is far from the 120 expected")
    finding = reports["json"]["rules"][0]["findings"][0]
    assert [finding[name] for name in ("key", "column", "value", "expected")] == [
        *("A7", "total", 12_000, 120)
    ]


def test_a_fence_gives_its_expected_value_too(validate):
    reports = validate(SPIKE, IQR)
    assert lacking(reports, "x 99 is above 7, the IQR fence; expected 3") == ["html"]
    assert re.search(r'value">99<td class="n">3\b', Path("r.html").read_text("utf-8"))


def test_without_lines_a_key_names_the_row_unless_it_is_repeated(validate):
    assert not lacking(validate(SPIKE, IQR, data="in.parquet"), "key id=e")
    assert not lacking(validate(SPIKE.assign(id="e"), IQR, data="in.parquet"), "row 4 (id=e)")


def test_a_key_of_several_columns_may_lack_a_part(validate):
    reports = validate(SPIKE.assign(day=[1, 2, 3, 4, None]), IQR | {"key": ["id", "day"]})
    assert not lacking(reports, "line 6 (id=e, day=(missing))")
    assert reports["json"]["key"] == ["id", "day"]
    assert reports["json"]["rules"][0]["findings"][0]["key"] == ["e", None]


def test_a_key_stays_text(validate):
    name = "::error::" + HOSTILE
    frame = SPIKE.assign(id=[*"abcd", HOSTILE]).rename(columns={"id": name})
    reports = validate(frame, IQR | {"key": name}, data="in.parquet")
    assert reports["json"]["rules"][0]["findings"][0]["key"] == HOSTILE
    assert not re.search(r"(?m)[\x00\x1b\u202e]|##\[|^\s*::", reports["terminal"])
    assert len(reports["annotations"].splitlines()) == 2
    assert "<script" not in Path("r.html").read_text("utf-8")
    assert "script" not in re.sub(r"(``+).*?\1", "", reports["md"])


def test_shares_are_of_the_rows_in_scope(validate):
    frame = pd.concat([SPIKE.assign(kind="a"), *[SPIKE.assign(kind="b")] * 3])
    reports = validate(frame, {"outliers": [{**IQR["outliers"][0], "where": "kind == 'a'"}]})
    assert not lacking(reports, "15 rows out of scope")
    assert not lacking(reports, "20.0%")
    assert lacking(reports, "5%") == FOR_PEOPLE
    (rule,) = reports["json"]["rules"]
    assert (rule["in_scope"], rule["out_of_scope"], rule["unjudged"]) == (5, 15, 0)


def test_accepted_findings_are_shown_as_such_and_unused_ones_noted(validate):
    validate(SPIKE, IQR, "--report", "f.csv")
    reports = validate(SPIKE, IQR, "--accepted", "f.csv")
    assert not lacking(reports, "1 finding accepted: line 6 (id=e)")
    (rule,) = reports["json"]["rules"]
    assert (rule["findings"], rule["accepted"], rule["accepted_findings"][0]["key"]) == ([], 1, "e")
    assert (
        "accepted: line 6 (id=e): x 99"
        in validate(SPIKE, IQR, "--accepted=f.csv", "-v")["terminal"]
    )
    reports = validate(SPIKE.head(4), IQR, "--accepted", "f.csv")
    (note,) = reports["json"]["notes"]
    assert not lacking(reports, note)


def test_a_relation_that_moved_is_one_verdict(run, validate):
    validate(orders(), RELATION)
    run("fit", "s.yaml", "in.csv", "-o", "b.json")
    reports = validate(orders(seed=1).eval("total = 3 * total"), RELATION, "--baseline", "b.json")
    assert not lacking(reports, "no longer fits its baseline: total is well above")
    assert lacking(reports, "(id=A") == FOR_PEOPLE
    (rule,) = reports["json"]["rules"]
    assert (rule["moved"], rule["findings"]) == (True, [])


@pytest.mark.parametrize(
    ("batch", "status", "element", "says"),
    [
        ({}, "skipped", "skipped", "there is no history"),
        ({"rows": {"min": 2}}, "passed", "system-out", "within the fixed bounds"),
        ({"rows": {"min": 9}}, "failed", "failure", "5 rows"),
        ({"rows": {"min": 9}, "severity": "warn"}, "warned", "system-out", "5 rows"),
    ],
)
def test_the_batch_is_shown_however_it_fared(validate, batch, status, element, says):
    reports = validate(SPIKE, {"batch": batch})
    found = reports["json"]["batch"]
    assert (found["status"], says in found["message"]) == (status, True)
    assert lacking(reports, f"batch: {found['message']}") == ["annotations"] * (status == "passed")
    assert all(status in reports[kind] for kind in ("terminal", "md", "html"))
    assert reports["json"]["gate"] == found["reasons"] * (status == "failed")
    (case,) = ElementTree.parse("r.xml").getroot().findall(".//testcase[@name='the batch']")
    assert [child.tag for child in case] == [element]


def test_the_notebook_shows_what_the_page_does():
    result = oc.load_schema(IQR | {"batch": {"rows": {"min": 9}}}).inspect(SPIKE)
    shown = text_of(html.unescape(re.search('srcdoc="(.*?)"', result._repr_html_(), re.S)[1]))
    assert "key id=e" in shown
    assert result.batch_verdict.reasons[0] in shown


def test_the_released_json_fields_are_as_they_were(tmp_path):
    oc.write_report(schema_of(*IQR["outliers"]).inspect(SPIKE), tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    (file,) = report["files"]
    (rule,) = file["rules"]
    assert (report["version"], report["passed"]) == (1, False)
    assert (
        file.items()
        >= {
            "source": "table",
            "schema": None,
            "passed": False,
            "cleaned": False,
            "rows": 5,
            "flagged": 1,
            "dropped": 0,
            "changed_cells": 0,
            "errors": [],
            "gate": [],
            "notes": [],
        }.items()
    )
    assert (
        rule.items()
        >= {
            "name": "iqr_x",
            "method": "iqr",
            "columns": ["x"],
            "action": "report",
            "flagged": 1,
            "severity": "error",
            "status": "failed",
            "allowed": 0,
            "unjudged": 0,
            "lower": -1,
            "upper": 7,
            "unjudged_because": {},
            "advice": None,
            "message": "flags 1 of 5 rows (20.0%); it tolerates 0",
        }.items()
    )
    assert (
        rule["findings"][0].items()
        >= {
            "row": 4,
            "line": None,
            "value": 99,
            "score": pytest.approx(47.5),
            "group": None,
            "lower": -1,
            "upper": 7,
            "reason": "x 99 is above 7, the IQR fence",
        }.items()
    )
