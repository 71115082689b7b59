"""A history is named explicitly, learns only from valid runs, and stores no key values."""

import json
import os
import random
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import outlier_checks as oc
from tests.history.streams import orders, stream

pytestmark = pytest.mark.usefixtures("run")
CHECKED = {"columns": {"fare": {"le": 1000}}, "batch": {}}
RULED = {"outliers": [{"method": "cutoff", "columns": ["fare"], "max": 1000}], "batch": {}}


@pytest.mark.parametrize("options", [[], ["--no-record"]])
@pytest.mark.parametrize("command", ["validate s.yaml in.csv", "clean s.yaml in.csv -o out.csv"])
def test_a_missing_history_is_an_error_that_names_the_step(run, command, options):
    Path("s.yaml").write_text(json.dumps(RULED))
    orders(20).to_csv("in.csv", index=False)
    arguments = [*command.split(), "--history", "h.json", *options]
    done = run(*arguments)
    assert (done.exit_code, "outlier-checks history init h.json" in done.stderr) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "s.yaml"]
    assert run("history", "init", "h.json").stdout == "Wrote h.json: 0 batches\n"
    assert run(*arguments).exit_code == 0
    assert run("history", "init", "h.json").exit_code == 0
    assert len(oc.History.load("h.json")) == (0 if options else 1)


def record(schema, batches):
    history = oc.History()
    for day, table in batches.items():
        history = schema.inspect(table, history=history, batch=day).history
    history.save("h.json")
    return oc.History.load("h.json")


def corrupt(table):
    return table.assign(fare=table.fare * 1000, distance=table.distance * 100)


@pytest.mark.parametrize("seed", range(6))
def test_failed_runs_do_not_change_the_limits(seed):
    generator = random.Random(seed)
    schema = oc.load_schema(generator.choice([CHECKED, RULED]))
    *past, (today, table) = stream(24, rows=300, seed=seed).items()
    failed_indices = {*range(5), *generator.sample(range(5, 20), 3)}
    valid = {day: batch for index, (day, batch) in enumerate(past) if index not in failed_indices}
    expected = schema.inspect(table, history=record(schema, valid), batch=today).batch
    Path("h.json").unlink()
    history = record(schema, {day: valid.get(day, corrupt(batch)) for day, batch in past})
    assert set(history.batches.status[sorted(failed_indices)]) == {"failed"}
    result = schema.inspect(table, history=history, batch=today)
    assert result.passed
    assert result.batch.lower.notna().any()
    pd.testing.assert_frame_equal(result.batch, expected)


def test_an_accepted_failed_run_stays_accepted_and_sets_limits():
    schema = oc.load_schema(CHECKED)
    *past, (today, table) = stream(7, rows=300).items()
    history = record(schema, {day: corrupt(batch) for day, batch in past})
    assert schema.inspect(table, history=history, batch=today).passed
    for day, batch in past:
        history = schema.inspect(corrupt(batch), history=history.accept(day), batch=day).history
    assert set(history.batches.status) == {"accepted"}
    assert not schema.inspect(table, history=history, batch=today).passed


def test_build_marks_the_batches_that_fail_panderas_checks(run):
    batches = [batch.assign(day=day) for day, batch in stream(12, rows=300).items()]
    pd.concat([*map(corrupt, batches[:5]), *batches[5:]]).to_csv("past.csv", index=False)
    columns = {name: {"nullable": True} for name in orders(1)} | CHECKED["columns"]
    Path("s.yaml").write_text(json.dumps({"strict": True, "columns": columns}))
    run("history", "build", "s.yaml", "past.csv", "--by", "day", "-o", "h.json")
    statuses = oc.History.load("h.json").batches.status.tolist()
    assert statuses == ["failed"] * 5 + ["skipped"] * 4 + ["passed"] * 3


def create_visits(patients):
    names = [name for name in patients for _ in range(100)]
    return pd.DataFrame({"patient": names, "site": 4711, "visit": range(len(names)), "ward": "A"})


@pytest.mark.parametrize("key", [["patient", "site", "visit"], ["patient", "site", "absent"]])
def test_no_key_value_is_stored_and_saving_removes_earlier_ones(key):
    days = pd.date_range("2026-01-01", periods=13)
    batches = dict.fromkeys(days[:11], create_visits(["Ann Smith", "Bob Jones"]))
    batches[days[11]] = create_visits(["Cy Young", "Bob Jones"])
    before = record(oc.load_schema({"batch": {}}), batches)
    secrets = ["Ann Smith", "Bob Jones", "Cy Young", "4711"]
    assert all(secret in Path("h.json").read_text() for secret in secrets)
    assert "Ann Smith" in before.batches.reasons.iloc[-1]

    schema = oc.load_schema({"key": key, "batch": {}})
    result = schema.inspect(batches[days[0]], history=before, batch=days[12])
    assert result.batch_verdict.status == "passed"
    result.history.save("h.json")
    assert not [secret for secret in secrets if secret in Path("h.json").read_text()]
    assert '"categories":{"A":200}' in Path("h.json").read_text()
    assert oc.History.load("h.json").batches.status[:12].tolist() == before.batches.status.tolist()


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root")
def test_a_second_user_saves_a_history():
    schema, table = oc.load_schema({"batch": {}}), orders(20)
    first, second = (
        schema.inspect(table, history=oc.History(), batch=f"2026-01-0{day}").history
        for day in (1, 2)
    )
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o777)
        first.save(path := Path(directory, "h.json"))
        path.chmod(0o644)
        os.setresuid(65534, 65534, 0)
        try:
            second.save(path)
        finally:
            os.setresuid(0, 0, 0)
        assert (len(oc.History.load(path)), path.stat().st_uid) == (2, 65534)
