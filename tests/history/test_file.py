import datetime as dt
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outlier_checks import History
from outlier_checks.errors import FileError, SpecError
from outlier_checks.history import history as history_module
from outlier_checks.spec.batch import BatchOptions
from tests.history.streams import orders, stream
from tests.history.support import judge, replay, six_weeks

VERSION_1 = Path(__file__).with_name("version_1.json")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.json"


def test_a_saved_history_judges_alike_and_grows_by_a_line(path):
    history = six_weeks()[0]
    history.save(path)
    before = path.read_text().splitlines()
    assert History.load(path) == history == pickle.loads(pickle.dumps(history))
    verdict = judge(orders(500), History.load(path), "2026-02-16")
    assert verdict.table.equals(judge(orders(500), history, "2026-02-16").table)
    verdict.history.save(path)
    after = path.read_text().splitlines()
    assert (after[:-3], len(after)) == (before[:-2], len(before) + 1)


def test_version_1_loads_for_ever():
    history = History.load(VERSION_1)
    assert set(history.batches.status) == {"skipped", "passed", "failed", "accepted"}
    assert judge(orders(300), history, "2026-01-26").status == "passed"
    in_cents = judge(orders(300, price=100), history, "2026-01-26")
    assert in_cents.message.startswith("fare is ")


def test_runs_that_record_at_once_lose_nothing(path):
    start = replay(stream(3, rows=20))[0]
    start.save(path)
    days = pd.date_range("2026-03-01", periods=16)
    runs = [judge(orders(20), History.load(path), day).history for day in days]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda history: history.save(path), runs))
    assert len(History.load(path)) == 19


def test_a_slow_run_undoes_neither_an_acceptance_nor_a_repair(path):
    failing = {"2026-02-16": orders(9), "2026-02-17": orders(9)}
    replay(failing, six_weeks()[0])[0].save(path)
    slow = replay({"2026-02-17": orders(9), "2026-02-18": orders(1000)}, History.load(path))[0]
    judge(orders(1000), History.load(path), "2026-02-16").history.accept("2026-02-17").save(path)
    slow.save(path)
    assert History.load(path).batches.status[-3:].tolist() == ["passed", "accepted", "passed"]


def test_old_batches_go_but_failures_do_not_push_them_out(path, monkeypatch):
    monkeypatch.setattr(history_module, "KEPT_BATCHES", 10)
    history, batches = six_weeks()
    replay(dict.fromkeys(list(batches)[:15], orders(0)), history)[0].save(path)
    assert History.load(path).batches.status.tolist() == ["passed"] * 10 + ["failed"] * 15


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<<<<<<< HEAD", "damaged: it is not valid JSON"),
        ("[" * 100_000, "damaged: it is not valid JSON"),
        ('{"format": "outlier-checks baseline"}', "not a history"),
        ('{"format": "outlier-checks history", "version": 2}', "upgrade outlier-checks"),
        ('{"format": "outlier-checks history", "version": 1}', "list of batches is missing"),
        (('"rows":', '"rows":-'), "batch number 1, rows"),
        (('"size":', '"size":NaN,"x":'), "batch number 1, columns.fare"),
        (('"batch":"2026-01-06', '"batch":"soon'), 'number 2, batch: .* "soon" is not a date'),
        (('"card":', '"card":9'), "batch number 1, .*more cells than the batch has rows"),
    ],
    ids=range(9),
)
def test_a_file_that_is_no_history_is_refused_and_left_alone(path, content, message):
    if isinstance(content, tuple):
        content = VERSION_1.read_text().replace(*content)
    path.write_text(content)
    for use in (History.load, History().save):
        with pytest.raises(FileError, match=message):
            use(path)
    assert path.read_text() == content


def test_paths_that_cannot_be_used(path):
    with pytest.raises(FileError, match="cannot read the history: No such file"):
        History.load(path)
    with pytest.raises(FileError, match="cannot write: No such file"):
        History().save(path / "history.json")
    assert not list(path.parent.iterdir())


def test_a_history_holds_no_rows(path):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "name": [f"person-{number}" for number in range(40)],
            "ward": ["common"] * 38 + ["person-rare"] * 2,
            "pay": [987654.0, *[np.nan] * 39],
            "age": rng.integers(20, 90, 40),
        }
    )
    replay({"2026-01-01": people, "2026-01-02": people[:1]})[0].save(path)
    assert "person" not in path.read_text()
    assert "987" not in path.read_text()
    whole, single = json.loads(path.read_text())["batches"]
    assert whole["columns"]["ward"]["categories"] == {"common": 38}
    assert not any({"size", "categories"} & set(column) for column in single["columns"].values())


@pytest.mark.parametrize(
    ("batch", "name"),
    [
        ("2026-04-01", "2026-04-01"),
        ("20260401", "2026-04-01"),
        ("2026-04", "2026-04-01"),
        ("2026-W14", "2026-03-30"),
        ("2026-04-01 13:00", "2026-04-01T13:00"),
        ("2026-04-01T13:00:05Z", "2026-04-01T13:00:05+00:00"),
        (dt.date(2026, 4, 1), "2026-04-01"),
        (pd.Timestamp("2026-04-01", tz="Asia/Tokyo"), "2026-04-01T00:00+09:00"),
        (pd.Period("2026Q2"), "2026-04-01"),
        (np.datetime64("2026-04-01T00:00:00.000000000"), "2026-04-01"),
    ],
)
def test_names_of_batches(batch, name):
    history = judge(orders(5), History(), batch, rows={"min": 9}).history
    assert history.accept(name).batches.iloc[0, :2].tolist() == [name, "accepted"]


def test_a_batch_with_no_name_is_from_now():
    history = judge(orders(5), judge(orders(5), History()).history).history
    ages = pd.Timestamp.now("UTC") - pd.to_datetime(history.batches.batch, format="ISO8601")
    assert (ages < pd.Timedelta(hours=1)).tolist() == [True, True]


@pytest.mark.parametrize("batch", ["", "run-7", "2026-13-01", "04/01/2026", 7, pd.NaT])
def test_a_name_must_be_a_date(batch):
    with pytest.raises(SpecError, match="is not a date"):
        judge(orders(5), History(), batch)


def test_accepting_an_unknown_batch_names_those_that_failed():
    with pytest.raises(SpecError, match=r"no batch 2030-01-01; the latest that failed: 2026-01-22"):
        History.load(VERSION_1).accept("2030-01-01")


def test_options_round_trip_and_are_renamed():
    written = {"rows": {"min": 1}, "missing": {"a": "5%", 3: 2}, "ignore": ["b"], "threshold": 3}
    options = BatchOptions.model_validate(written).renamed({"a": "x", "b": "y"})
    assert (options.missing, options.ignore) == ({"x": 0.05, 3: 2}, ["y"])
    assert BatchOptions.model_validate(options.model_dump(exclude_unset=True)) == options
    assert BatchOptions().renamed({"a": "x"}).model_dump(exclude_unset=True) == {}
    with pytest.raises(ValueError, match=r"min \(5\) is above max \(4\)"):
        BatchOptions.model_validate({"rows": {"min": 5, "max": 4}})
