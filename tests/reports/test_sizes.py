"""Many files and many rules."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outlier_checks as oc
from outlier_checks.reports import annotations, markdown, terminal
from outlier_checks.reports.digesting import digest_of
from tests.support import schema_of

COLUMNS = list("abcdefgh")
RULES = [{"method": "cutoff", "columns": COLUMNS, "max": 9}]


def table(**wrong):
    """Twenty rows, in which each named column has so many values of 99."""
    return pd.DataFrame({c: [99] * wrong.get(c, 0) + [1] * (20 - wrong.get(c, 0)) for c in COLUMNS})


def digests(*tables, rules=RULES):
    results = map(schema_of(*rules).inspect, tables)
    return [replace(digest_of(r, worst=20), source=f"f{n}.csv") for n, r in enumerate(results)]


@pytest.fixture
def validate(run):
    """Twelve files, of which the eighth fails and the tenth has a finding that is tolerated."""
    tolerant = {"method": "cutoff", "columns": "h", "max": 9, "tolerance": 5}
    rules = [tolerant, {**RULES[0], "columns": COLUMNS[:-1]}]
    Path("s.yaml").write_text(json.dumps({"outliers": rules}))
    for number in range(12):
        wrong = {7: {"c": 8, "h": 1}, 9: {"h": 1}}.get(number, {})
        table(**wrong).to_csv(f"f{number}.csv", index=False)
    everything = [f"f{number}.csv" for number in range(12)]
    return lambda *options, files=everything: run("validate", "s.yaml", *files, *options)


def test_what_failed_leads_and_the_rest_is_folded(validate):
    assert validate().stdout.splitlines() == [
        "FAILED f7.csv: 20 rows, 8 flagged",
        "  failed   cutoff_c [report] flags 8 of 20 rows (40.0%); it tolerates 0; keeps at most 9",
        *(f"           line {line}: c 99 is above 9, the cutoff" for line in (2, 3, 4)),
        "           and 5 more",
        "  passed   cutoff_h [report] flags 1 of 20 rows (5%); keeps at most 9",
        "           line 2: h 99 is above 9, the cutoff",
        "  passed   6 rules flagged nothing",
        "PASSED f9.csv: 20 rows, 1 flagged",
        "  passed   cutoff_h [report] flags 1 of 20 rows (5%); keeps at most 9",
        "           line 2: h 99 is above 9, the cutoff",
        "  passed   7 rules flagged nothing",
        "PASSED 10 files with nothing flagged: 200 rows",
        "11 of 12 files passed",
    ]


def test_quiet_prints_only_what_failed(validate):
    done = validate("--quiet")
    assert done.exit_code == 1
    assert [line.split()[:2] for line in done.stdout.splitlines()] == [
        *(["FAILED", "f7.csv:"], ["failed", "cutoff_c"], ["11", "of"])
    ]
    assert validate("-q", files=["f9.csv"]).stdout == "PASSED f9.csv: 20 rows, 1 flagged\n"


def test_verbose_prints_every_rule_of_every_file(validate):
    printed = validate("--verbose").stdout
    assert (printed.count("[report]"), printed.count("c 99 is above")) == (12 * 8, 8)


@pytest.mark.parametrize(
    "command", [["clean", "s.yaml", "f0.csv", "-o", "o.csv"], ["scan", "x.csv"]]
)
def test_other_commands_can_be_quiet(run, validate, command):
    pd.DataFrame({"x": [n * n % 101 + 0.5 for n in range(100)]}).to_csv("x.csv", index=False)
    assert re.fullmatch("PASSED .*\n", run(*command, "-q").stdout)


def test_no_failure_is_folded_however_many_files_fail():
    printed = terminal.render(digests(*[table(a=9, b=9)] * 20))
    assert (printed.count("FAILED"), printed.count("it tolerates 0")) == (20, 40)
    assert len(printed.splitlines()) < 120
    assert "--verbose for the findings of 15 more files" in printed


def test_folding_keeps_what_was_not_judged_in_sight():
    frame = table().assign(a=None, b=None, c=None, d=[None] * 4 + [1] * 16)
    lines = terminal.render(digests(frame)).splitlines()
    assert "3 rules judged no row: cutoff_a, cutoff_b, cutoff_c" in lines[0]
    assert "1 of them left missing values unjudged (up to 4 rows)" in lines[1]
    assert lines[2].endswith("no rule or check covered 3 columns: a, b, c")
    assert lines[3].endswith("20 rows, 0 flagged, 3 rules skipped")


def commands(found):
    return [
        (level, title, bool(re.search(r"::row \d", line)))
        for line in annotations.render(found).splitlines()
        for level, title in [re.match(r"::(\w+) .*?title=(.+?)::", line).groups()]
    ]


def test_each_failing_rule_is_annotated_before_any_row():
    assert commands(digests(table(a=9), table(a=9), table(b=9))) == [
        *(("error", f"cutoff_{column}", False) for column in "aba"),
        *(("error", f"cutoff_{column}", True) for column in "abababa"),
    ]


def test_a_rule_that_fails_only_in_the_last_file_is_among_the_ten_annotations():
    found = digests(*[table(a=1)] * 20, table(b=1))
    assert [title for _, title, _ in commands(found)] == [
        *("cutoff_a", "cutoff_b", *["cutoff_a"] * 7, "outlier-checks")
    ]
    assert annotations.render(found).endswith("::12 more errors; the log of this step has them all")


def test_the_markdown_limit_holds_for_the_whole_report():
    names = [column + "\U0001f600`" * 300 for column in COLUMNS]
    failing = table(**dict.fromkeys(COLUMNS, 9)).set_axis(names, axis=1)
    passing = table().set_axis(names, axis=1)
    text = markdown.render(
        digests(passing, *[failing] * 15, rules=[{**RULES[0], "columns": names}])
    )
    assert 50_000 < len(text.encode()) <= 60_000
    assert text.startswith("# Failed: 1 of 16 files passed")
    assert re.findall(r"\| `f(\d+)\.csv`", text) == [*map(str, range(1, 16)), "0"]
    assert "The report is cut here" in text[-200:]


def test_the_page_indexes_its_files(validate):
    validate("--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    links = re.findall(r'<a href="#(file-\d+)">(.+?)</a>', page)
    assert [name for _, name in links[:2]] == ["f7.csv", "f9.csv"]
    assert links == [(at, name) for name, at in re.findall(r'(?s)<b>(.+?)</b>.*?id="(.+?)"', page)]
    assert len(links) == 12


def test_the_page_stays_small_at_a_million_rows(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).standard_t(2, (10**6, 2)), columns=["x", "y"])
    rules = [
        {"method": method, "columns": ["x", "y"]} for method in ("iqr", "hampel", "mahalanobis")
    ]
    oc.write_report(schema_of(*rules).inspect(frame), tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 200_000


@pytest.mark.parametrize("options", [[], ["--quiet"]])
def test_rules_that_fail_for_one_cause_share_a_line(run, options):
    Path("s.yaml").write_text("outliers: [{method: mad, columns: [a, b, c]}]")
    Path("old.csv").write_text("a,b,c\n1,2,3\n2,3,4\n3,4,5\n")
    Path("new.csv").write_text("a,b,c\n")
    run("fit", "s.yaml", "old.csv", "-o", "b.json")
    said = run("validate", "s.yaml", "new.csv", "--baseline", "b.json", *options).stdout
    assert said.count("had no rows") == 1
    assert "3 rules had no rows to judge against the baseline: mad_a, mad_b, mad_c" in said
