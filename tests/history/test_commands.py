import runpy
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import outlier_checks as oc
from tests.history.streams import orders, stream
from tests.history.support import replay, six_weeks

BUILD = ("history", "build", "s.yaml", "past.csv", "--by", "day", "-o", "h.json")


def write(batches, path="past.csv", schema="batch: {}"):
    table = pd.concat([batch.assign(day=moment) for moment, batch in batches.items()])
    table.sample(frac=1, random_state=0).to_csv(path, index=False)
    Path("s.yaml").write_text(schema)


@pytest.fixture
def past(run):
    """Thirty days, with half a load on January 25 and fares in cents from February 1."""
    batches = stream(30, rows=500)
    for day, table in batches.items():
        if day == pd.Timestamp("2026-01-25"):
            batches[day] = table[:200]
        if day.month == 2:
            batches[day] = table.assign(fare=table.fare * 100)
    write(batches)
    return batches


def test_build_does_what_the_daily_loop_would_have(run, past):
    done = run(*BUILD)
    history, failures = replay(past)
    *listed, last = done.stdout.splitlines()
    assert (done.exit_code, oc.History.load("h.json")) == (0, history)
    assert list(failures) == ["2026-01-25", "2026-02-01", "2026-02-02", "2026-02-03"]
    for line, (name, (reason,)) in zip(listed, failures.items(), strict=True):
        assert line.startswith(f"{name}  failed")
        assert line.endswith(reason)
    assert last.startswith("Wrote h.json: 30 batches, 22 passed")


def test_build_merges_files_and_can_be_tried_again(run, past):
    write({day: table[::2] for day, table in past.items()}, "a.csv")
    write({day: table[1::2] for day, table in past.items()}, "b.csv")
    run("history", "build", "s.yaml", "a.csv", "b.csv", "--by", "day", "-o", "h.json")
    assert oc.History.load("h.json") == replay(past)[0]
    Path("s.yaml").write_text("batch: {threshold: 12}")
    assert "2026-01-25" not in run(*BUILD).stdout
    assert len(oc.History.load("h.json")) == 30


def test_build_can_accept_as_it_goes(run, past):
    assert [line[:20] for line in run(*BUILD, "--accept").stdout.splitlines()[:-1]] == [
        "2026-01-25  accepted",
        "2026-02-01  accepted",
    ]


def test_a_batch_of_one_row_is_shown_in_the_singular(run, past):
    orders(1).to_csv("today.csv", index=False)
    run("history", "init", "h.json")
    run("validate", "s.yaml", "today.csv", "--history", "h.json", "--batch", "2026-02-04")
    assert run("history", "show", "h.json").stdout.splitlines()[0] == "2026-02-04  skipped   1 row"


def test_a_failure_is_shown_accepted_and_rerun(run, past):
    run(*BUILD)
    orders(500).assign(fare=lambda t: t.fare * 100).to_csv("today.csv", index=False)
    today = ("validate", "s.yaml", "today.csv", "--history", "h.json", "--batch", "2026-02-04")
    failed = run(*today)
    assert (failed.exit_code, "times its usual size" in failed.stdout) == (1, True)
    shown = run("history", "show", "h.json").stdout.splitlines()
    assert shown[-2].startswith("2026-02-04  failed    500 rows  fare is")
    assert shown[-1].startswith("31 batches")
    assert "2026-02-04  accepted" in run("history", "accept", "h.json", "2026-02-04").stdout
    assert "Nothing to accept" in run("history", "accept", "h.json", "2026-02-04").stdout
    assert run(*today).exit_code == run(*today[:-1], "2026-02-05").exit_code == 0


@pytest.mark.parametrize(
    ("moments", "options", "names"),
    [
        (["2026-01-05 10:30", "2026-01-05 11:00", None], (), ["2026-01-05"]),
        (["2026-01-05 10:00", "2026-01-05 11:00"], (), ["2026-01-05T10:00", "2026-01-05T11:00"]),
        (["2026-01-05 10:30"], ("--every", "hour"), ["2026-01-05T10:00"]),
        (["2026-01-11", "2026-01-12"], ("--every", "week"), ["2026-01-05", "2026-01-12"]),
        (["2026-01-11", "2026-01-12"], ("--every", "month"), ["2026-01-01"]),
        (["20260105", "20260106", None], (), ["2026-01-05", "2026-01-06"]),
        (["2026-01", "2026-02"], (), ["2026-01-01", "2026-02-01"]),
        (["05/01/2026"], ("--date-order", "dmy"), ["2026-01-05"]),
    ],
)
def test_how_build_cuts_the_data(run, moments, options, names):
    declared = "columns: {day: {dtype: 'datetime64[ns]'}}" if "dmy" in options else "batch: {}"
    write(dict.fromkeys(moments, orders(3)), schema=declared)
    printed = run(*BUILD, *options).stdout
    assert oc.History.load("h.json").batches.batch.tolist() == names
    assert ("3 rows with no date" in printed) == (None in moments)


def test_build_keeps_both_hours_when_the_clocks_go_back(run):
    hours = pd.date_range("2026-10-25 01:00", periods=4, freq="h", tz="Europe/Berlin")
    pd.DataFrame({"day": hours, "x": 1}).to_parquet("past.parquet")
    Path("s.yaml").write_text("{strict: filter, columns: {x: {}}}")
    run(*BUILD[:3], "past.parquet", *BUILD[4:])
    assert oc.History.load("h.json").batches.batch[1:3].tolist() == [
        "2026-10-25T02:00+02:00",
        "2026-10-25T02:00+01:00",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*BUILD, "--by", "dya"), 'no column "dya"; did you mean "day"?'),
        ((*BUILD, "--by", "payment"), 'the column "payment" holds'),
        ((*BUILD, "-o", "past.csv"), "would overwrite an input"),
        (("history", "show", "s.yaml"), "s.yaml: the history is damaged"),
        (("history", "accept", "h.json", "2026-01-05"), "h.json: cannot read"),
    ],
)
def test_mistakes_write_nothing(run, arguments, message):
    write(stream(2, rows=10))
    done = run(*arguments)
    assert (done.exit_code > 0, message in done.stderr) == (True, True), done.stderr
    assert {path.name for path in Path().iterdir()} == {"s.yaml", "past.csv"}


def test_categories_stay_text_in_a_terminal(run):
    batches = stream(20, rows=300)
    day = list(batches)[-1]
    batches[day] = batches[day].replace("cash", "\x1b[31m")
    write(batches)
    printed = run(*BUILD).stdout + run("history", "show", "h.json", color=True).stdout
    assert (printed.count("\\x1b[31m"), "\x1b" in printed) == (2, False)


def test_every_kind_of_table_gets_one_verdict():
    dask = pytest.importorskip("dask.dataframe")
    table, history = orders(1000).assign(distance=1.0), six_weeks()[0]
    others = [pl.from_pandas(table), pa.table(table), dask.from_pandas(table, npartitions=3)]
    schema = oc.load_schema({"batch": {}})
    first, *rest = (
        schema.inspect(t, history=history, batch="2026-02-16") for t in [table, *others]
    )
    assert first.failures[0].startswith("distance is stuck")
    for result in rest:
        assert (result.failures, result.history) == (first.failures, first.history)


def test_the_daily_loop(run, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/daily_loop.py"))
    lines = capsys.readouterr().out.splitlines()
    assert [(line[5:10], line.split()[1]) for line in lines] == [
        ("03-03", "412"),
        *((f"03-{day:02}", "distance") for day in (9, 10, 11)),
        *(("03-16", "fare"), ("03-17", "fare"), ("03-17", "accepted")),
    ]
