import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outlier_checks as oc
from outlier_checks.baseline import states
from tests.support import FITTED_METHODS, flagged, planted, rule_for, schema_of

FRAME = planted("iqr")
RELEASED = sorted(Path(__file__).parent.glob("version_*/*.json"))


@pytest.fixture
def saved(tmp_path):
    schema_of(rule_for("iqr", group_by="zone")).fit(FRAME).save(tmp_path / "b.json")
    return tmp_path / "b.json"


@pytest.mark.parametrize("method", FITTED_METHODS)
@pytest.mark.parametrize("group_by", [[], ["zone"]])
def test_saving_and_loading_changes_no_score(tmp_path, method, group_by):
    schema, batch = schema_of(rule_for(method, group_by=group_by)), planted(method, seed=1)
    baseline = schema.fit(planted(method))
    baseline.save(path := tmp_path / "b.json", store_rows=True)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    loaded = pickle.loads(pickle.dumps(schema.with_baseline(path)))
    assert loaded.inspect(batch).scores.equals(schema.with_baseline(baseline).inspect(batch).scores)
    assert loaded.baseline == baseline


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_baselines_still_open_and_judge_alike(path):
    schema, method = oc.load_schema(path.with_suffix(".yaml"), baseline=path), path.stem
    expected = pd.read_csv(path.with_name("verdicts.csv"))
    result = schema.inspect(expected)
    assert result.scores.iloc[:, 0].tolist() == pytest.approx(
        expected[f"{method}_score"].tolist(), rel=1e-6, nan_ok=True
    )
    assert result.mask.tolist() == expected[f"{method}_flagged"].tolist()


def test_a_batch_that_is_wrong_as_a_whole_is_seen(saved):
    schema = schema_of(rule_for("iqr", group_by="zone"))
    wrong = FRAME.assign(x=FRAME.x * 60)
    assert flagged(schema.inspect(wrong)) == flagged(schema.inspect(FRAME))
    assert schema.with_baseline(saved).inspect(wrong).mask.all()


def test_the_summary_shows_shares_and_disclosure():
    summary = schema_of(rule_for("iqr", threshold=9), rule_for("knn")).fit(FRAME).summary
    assert summary.share[0] == 2 / 600
    assert summary.holds_values.tolist() == [False, True]


def test_actions_names_and_tolerances_need_no_refit(saved):
    changed = {"action": "drop", "severity": "warn", "tolerance": 9, "name": "n", "threshold": 1.5}
    schema = schema_of(
        rule_for("iqr", group_by="zone", unjudged="pooled", **changed), rule_for("cutoff")
    )
    result = schema.with_baseline(saved).inspect(pd.DataFrame({"x": [10, 40], "zone": "new"}))
    assert flagged(result) == [1]


def test_a_new_group_is_unjudged(saved):
    schema = schema_of(rule_for("iqr", group_by="zone")).with_baseline(saved)
    result = schema.inspect(pd.DataFrame({"x": [10, 11], "zone": ["north", "new"]}))
    assert result.outcomes[0].tally.unjudged_because == {"the baseline never saw the group": 1}


@pytest.mark.parametrize(
    "keys", [[1.0, None], ["1", None], pd.Categorical([1, None]), pd.array([1, None])]
)
def test_keys_match_however_they_were_read(keys):
    schema = schema_of(rule_for("iqr", group_by="zone"), {"method": "rare", "columns": "zone"})
    baseline = schema.fit(FRAME.assign(zone=pd.array([1, None] * 300)))
    result = schema.with_baseline(baseline).inspect(pd.DataFrame({"x": 40, "zone": keys}))
    assert result.summary.flagged.tolist() == [2, 0]


def test_dates_match_in_any_resolution_but_not_as_numbers():
    days = pd.Series(pd.date_range("2026-01-01", periods=50)).dt.as_unit("ns")
    schema = schema_of(rule_for("iqr"))
    schema = schema.with_baseline(schema.fit(days.to_frame("x")))
    batch = pd.to_datetime(["2026-02-01", "2027-01-01"]).as_unit("s")
    assert flagged(schema.inspect(pd.DataFrame({"x": batch}))) == [1]
    assert "fitted on dates" in schema.inspect(FRAME).errors[0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"threshold": 3}, "fitted with threshold: 1.5, but the schema has threshold: 3"),
        ({"group_by": []}, "group_by"),
        ({"transform": "log"}, "transform"),
        ({"columns": "y"}, "no iqr rule on y"),
    ],
)
def test_other_options_are_refused(saved, options, said):
    with pytest.raises(oc.BaselineError, match=said):
        schema_of(rule_for("iqr", **{"group_by": "zone", **options})).with_baseline(saved)


def test_a_new_column_under_a_regex_fails_the_run():
    schema = oc.load_schema({"columns": {"x": {"regex": True, "outliers": ["iqr"]}}})
    result = schema.with_baseline(schema.fit(FRAME)).inspect(FRAME.assign(x2=1))
    assert "no iqr rule on x2" in result.errors[0]


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "[]", "not a baseline"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer"),
        (lambda text: text.replace('"upper": 1', '"upper": 9'), "checksum"),
    ],
)
def test_damage_is_refused(saved, damage, said):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(oc.BaselineError, match=said):
        oc.Baseline.load(saved)


def test_reformatting_is_not_damage(saved):
    baseline = oc.Baseline.load(saved)
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=4, sort_keys=True), "utf-16")
    assert oc.Baseline.load(saved) == baseline


def test_the_file_does_not_depend_on_row_order(saved):
    schema = schema_of(rule_for("iqr", group_by="zone"))
    assert schema.fit(FRAME.iloc[::-1]).to_json() == saved.read_text()


@pytest.mark.parametrize("method", ["kde", "knn", "lof"])
def test_states_that_hold_values_are_bounded(method):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=200_000)})
    assert len(schema_of(rule_for(method)).fit(frame).to_json(store_rows=True)) < 1_500_000


def test_an_unsuitable_reference_is_refused(monkeypatch):
    with pytest.raises(oc.DataError, match="iqr needs at least 4 values"):
        schema_of(rule_for("iqr")).fit(FRAME.head(2))
    with pytest.raises(oc.DataError, match='"x" is not in the table'):
        schema_of(rule_for("iqr")).fit(FRAME[["y"]])
    monkeypatch.setattr(states, "MAX_LABELS", 100)
    with pytest.raises(oc.BaselineError, match="600 categories"):
        schema_of(rule_for("rare")).fit(FRAME)
