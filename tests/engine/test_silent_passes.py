"""Data that is plainly bad, or was hardly judged, does not pass."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outlier_checks as oc
from tests.support import FITTED_METHODS, flagged, inspect, planted, rule_for, schema_of

RELEASED = Path(__file__).parents[1] / "baseline" / "version_1"
PRICES = np.random.default_rng(0).lognormal(3, 0.3, 2000).round(2)
LOGGED = [m for m in FITTED_METHODS if m not in ("rare", "zipf", "quantile", "mcd", "mahalanobis")]


def with_zeros(count):
    return np.concatenate([np.zeros(count), PRICES[count:]])


def against(reference, *rules, **keys):
    schema = schema_of(*rules, **keys)
    return schema.with_baseline(schema.fit(reference))


@pytest.mark.parametrize("method", [*LOGGED, "hampel"])
def test_a_rare_zero_has_no_place_among_logarithms(method):
    result = inspect(with_zeros(1), method, transform="log")
    assert result.outliers.reason[0] == "x 0.0 has no logarithm, and zeros are not usual here"
    assert result.summary.unjudged[0] == 0


@pytest.mark.parametrize(("zeros", "outliers"), [(2, 2), (39, 39), (40, 0), (900, 0)])
def test_zeros_are_usual_from_one_row_in_fifty(zeros, outliers):
    result = inspect(with_zeros(zeros), "iqr", transform="log", threshold=5)
    assert flagged(result) == list(range(outliers))
    assert result.summary.unjudged[0] == zeros - outliers


def test_zeros_may_be_usual_in_one_small_group_alone():
    frame = pd.DataFrame({"x": with_zeros(11), "zone": ["free"] * 10 + ["paid"] * 1990})
    rule = rule_for("iqr", transform="log", group_by="zone", threshold=5)
    assert flagged(schema_of(rule).inspect(frame)) == [10]
    assert flagged(against(frame, rule).inspect(frame)) == [10]


def test_a_zero_is_no_outlier_on_an_open_side():
    assert flagged(inspect(with_zeros(1), "iqr", transform="log", side="upper", threshold=5)) == []


def test_the_baseline_says_whether_zeros_are_usual(tmp_path):
    schema = schema_of(rule_for("mad", transform="log"))
    for zeros, expected in [(0, [0]), (500, [])]:
        schema.fit(pd.DataFrame({"x": with_zeros(zeros)})).save(tmp_path / "b.json")
        batch = pd.DataFrame({"x": [0.0, 20.0]})
        assert flagged(schema.with_baseline(tmp_path / "b.json").inspect(batch)) == expected


@pytest.mark.parametrize(("name", "expected"), [("no_zeros", [0]), ("many_zeros", [])])
def test_a_released_baseline_knows_zeros_by_the_rows_that_it_left_unjudged(name, expected):
    schema = schema_of(rule_for("mad", transform="log"))
    schema = schema.with_baseline(RELEASED / "under_log" / f"{name}.json")
    assert flagged(schema.inspect(pd.DataFrame({"x": [0.0, 20.0]}))) == expected


@pytest.mark.parametrize(
    ("method", "baseline"),
    [(m, new) for m in FITTED_METHODS for new in (True, False) if new or m != "rare"],
)
def test_a_wild_value_cannot_hide_in_a_group_with_no_fit(method, baseline):
    frame = planted(method).drop([7, 300]).reset_index(drop=True)
    stray = pd.DataFrame({"x": [1e9], "y": [20.0], "zone": ["North"]})
    for options, found in [({}, True), ({"unjudged": "skip"}, False)]:
        rule = rule_for(method, group_by="zone", **options)
        schema = against(frame, rule) if baseline else schema_of(rule)
        result = schema.inspect(pd.concat([frame, stray], ignore_index=True))
        assert result.mask.iloc[-1] == found
        assert result.summary.unjudged[0] == (not found)


def test_what_some_group_would_keep_is_left_unjudged_in_a_new_one():
    frame = pd.DataFrame({"x": [*range(100), *range(1000, 1010)], "zone": ["a"] * 100 + ["b"] * 10})
    schema = against(frame, rule_for("iqr", group_by="zone"))
    result = schema.inspect(pd.DataFrame({"x": [1005, 5000, 50], "zone": ["new", "new", "a"]}))
    assert flagged(result) == [1]
    assert result.outliers.reason[0].endswith("for all groups, as zone=new has no fit")
    assert result.outcomes[0].tally.unjudged_because == {"the baseline never saw the group": 1}


BARELY_JUDGED = {
    "empty": pd.DataFrame({"x": PRICES[:0], "zone": "a"}),
    "all null": pd.DataFrame({"x": [np.nan] * 100, "zone": "a"}),
    "zeros": pd.DataFrame({"x": with_zeros(1980), "zone": "a"}),
    "a new group": pd.DataFrame({"x": PRICES[:1000], "zone": ["a"] + ["b"] * 999}),
}


@pytest.mark.parametrize("batch", BARELY_JUDGED.values(), ids=BARELY_JUDGED)
def test_a_batch_far_less_judged_than_the_reference_fails(batch):
    reference = pd.DataFrame({"x": with_zeros(200), "zone": "a"})
    rule = rule_for("iqr", transform="log", group_by="zone", action="drop")
    assert not against(reference, rule).inspect(batch).passed
    assert against(reference, {**rule, "unjudged": "skip"}).inspect(batch).passed


@pytest.mark.parametrize(("nulls", "passes"), [(60, True), (85, True), (86, False)])
def test_only_nulls_beyond_the_references_share_count(nulls, passes):
    def table(nulls):
        return pd.DataFrame({"x": [np.nan] * nulls + [*PRICES[nulls:100]]})

    assert against(table(60), rule_for("iqr", action="drop")).inspect(table(nulls)).passed is passes


@pytest.mark.parametrize(("tolerance", "passes"), [("1%", False), ("100%", True), (None, True)])
def test_rows_that_pandera_drops_count_toward_the_tolerance(tolerance, passes):
    schema = oc.load_schema(
        {"drop_invalid_rows": True, "tolerance": tolerance, "columns": {"x": {"le": 0}}}
    )
    assert schema.inspect(pd.DataFrame({"x": PRICES})).passed is passes


def test_a_model_that_does_not_fit_fails_unless_a_tolerance_allows_as_much():
    rng = np.random.default_rng(0)
    size = rng.lognormal(0, 0.6, 5000)
    curved = pd.DataFrame({"x": size, "y": size**2 * rng.lognormal(0, 0.1, 5000)})
    result = schema_of(rule_for("mcd", action="drop", support_fraction=0.9)).inspect(curved)
    assert 0.05 < result.mask.mean() < 0.25
    assert "its model does not fit" in result.failures[0]
    for changed in ({"tolerance": "25%"}, {"transform": "log"}):
        rule = rule_for("mcd", action="drop", support_fraction=0.9, **changed)
        assert schema_of(rule).inspect(curved).passed


@pytest.mark.parametrize("method", ["iqr", "mad", "mcd"])
@pytest.mark.parametrize("rows", [100, 100_000])
def test_many_wrong_rows_that_stand_apart_are_still_dropped(method, rows):
    frame = planted(method, rows=max(rows, 400)).tail(rows)
    frame.iloc[: rows // 6, 0] += np.linspace(30, 60, rows // 6)
    assert len(schema_of(rule_for(method, action="drop")).validate(frame)) <= rows - rows // 6


def test_mcd_fails_on_diamonds_and_drops_the_separate_rows_of_hbk(reference):
    def dropping(path, columns):
        rule = {"method": "mcd", "columns": columns, "action": "drop"}
        return schema_of(rule).inspect(pd.read_csv(reference / path))

    assert "does not fit" in dropping("real/diamonds.csv", ["carat", "price"]).failures[0]
    assert dropping("classic/hbk.csv", ["X1", "X2", "X3"]).clean.index.tolist() == [*range(14, 75)]


def test_far_dates_among_equal_ones():
    days = ["2026-03-01"] * 198 + ["1900-01-01"] * 2
    assert flagged(inspect(days, "mad", dtype="datetime64[s]")) == [198, 199]


@pytest.mark.parametrize("method", ["knn", "lof"])
def test_rows_are_stored_only_on_request(run, method):
    planted(method).to_csv("in.csv", index=False)
    Path("s.yaml").write_text(json.dumps({"outliers": [rule_for(method, columns=["x", "y"])]}))
    refused = run("fit", "s.yaml", "in.csv", "-o", "b.json")
    assert (refused.exit_code, Path("b.json").exists()) == (2, False)
    assert "--store-rows" in refused.stderr
    assert run("fit", "s.yaml", "in.csv", "-o", "b.json", "--store-rows").exit_code == 0
    with pytest.raises(oc.BaselineError, match="holds rows"):
        oc.Baseline.load("b.json").save("copy.json")
