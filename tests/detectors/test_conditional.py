"""`conditional` on tables whose relations, and so whose right values, are known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import outlier_checks as oc
from outlier_checks.detectors import Auto, CannotFitError, Conditional
from outlier_checks.detectors.conditional.odds import ErrorCurve
from tests.support import flagged, schema_of

NUMBERS = ["distance", "fare", "tip", "total"]
RATES = {"Airport": 6.0, "Centre": 4.0, "Suburb": 2.0}


def trips(rows=1500, seed=0):
    """A fare is within a few percent of its zone's rate by the distance; a total is exact."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"zone": rng.choice([*RATES], rows)})
    frame["distance"] = rng.lognormal(1.5, 0.6, rows).round(1)
    frame["fare"] = (frame.distance * frame.zone.map(RATES) * rng.normal(1, 0.02, rows)).round(2)
    frame["tip"] = (frame.fare * rng.uniform(0.05, 0.25, rows)).round(2)
    return frame.assign(total=(frame.fare + frame.tip).round(2))


def schema(columns=NUMBERS, given="zone", **options):
    rule = {"method": "conditional", "columns": columns, "given": given, **options}
    return schema_of(rule)


def findings(result):
    assert not result.errors
    return result.outliers.set_index("row")


@pytest.fixture(scope="module")
def fitted():
    return schema().with_baseline(schema().fit(trips(3000, seed=1)))


@pytest.mark.parametrize("column", ["distance", "fare", "total"])
def test_names_a_wrong_cell_that_is_usual_for_its_column(column):
    frame = trips()
    row = (frame.total - 15).abs().idxmin()
    right = frame.loc[row, column]
    frame.loc[row, column] = round(1.9 * right, 1)
    assert not Auto().flag(frame[column])[row]
    found = findings(schema().inspect(frame))
    assert found.column[row] == column
    assert found.expected[row] == pytest.approx(right, rel=0.06)
    assert len(found) <= 5


def test_replaces_only_the_wrong_cell_of_a_sum_to_the_cent():
    right = trips()
    frame = right.copy()
    frame.loc[[5, 900], "total"] *= 10
    result = schema(action="replace", threshold=8).inspect(frame)
    pd.testing.assert_frame_equal(result.clean, right)
    fare, tip, total = right.loc[5, ["fare", "tip", "total"]]
    assert findings(result).reason[5].endswith(f"{total} expected for fare {fare} and tip {tip}")


def test_finds_a_product():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(3, 0.5, (800, 3)).round(1), columns=["a", "b", "c"])
    frame["volume"] = right = frame.prod(axis=1).round()
    frame.loc[3, "volume"] = round(right[3] * 1.2)
    found = findings(schema("volume", ["a", "b", "c"]).inspect(frame))
    assert found.index.tolist() == [3]
    assert found.expected[3] == pytest.approx(right[3], rel=0.002)


@pytest.mark.parametrize("share", [0.003, 0.007, 0.02, 0.08])
def test_many_errors_do_not_become_usual(share):
    frame = trips()
    wrong = frame.index[: round(share * len(frame))]
    frame.loc[wrong, "total"] *= np.resize([100, 2, 0.1], len(wrong))
    found = findings(schema().inspect(frame))
    assert (found.column.reindex(wrong) == "total").mean() > 0.95
    assert len(found) <= len(wrong) + 8


def test_some_rows_in_other_units_do_not_vouch_for_each_other():
    frame = trips()
    frame.loc[:74, "distance"] *= 1.609
    assert findings(schema().inspect(frame)).column.loc[:74].tolist() == ["distance"] * 75


@pytest.mark.parametrize("curve", [np.sin, np.square, np.abs])
def test_follows_a_curve(curve):
    rng = np.random.default_rng(0)
    right = curve(x := rng.uniform(-4, 4, 3000))
    frame = pd.DataFrame({"x": x, "y": right + right.std() * rng.normal(0, 0.04, 3000)})
    frame.loc[:9, "y"] += 0.6 * right.std()
    found = findings(schema("y", "x").inspect(frame))
    assert found.expected.loc[:9].to_numpy() == pytest.approx(right[:10], abs=0.05 * right.std())
    assert len(found) <= 13


@pytest.mark.parametrize("columns", [["fare"], NUMBERS])
def test_a_code_for_missing_is_flagged_in_a_fifth_of_the_rows(columns):
    frame = trips()
    frame.loc[::5, columns] = -999
    found = findings(schema().inspect(frame))
    assert set(found.column[frame.index[::5]]) <= set(columns)
    assert (found.expected > 0).all()
    assert len(found) <= 305


def test_a_wrong_given_number_does_not_condemn_the_judged_cell():
    frame = trips()
    frame.loc[::10, "distance"] = -999
    assert len(flagged(schema("fare", ["distance", "zone"]).inspect(frame))) <= 3


def test_nulls_and_new_categories_raise_no_alarm(fitted):
    batch = trips(1000)
    batch.loc[:99, "zone"] = "Harbour"
    batch = batch.mask(np.random.default_rng(0).random(batch.shape) < 0.15)
    assert len(flagged(fitted.inspect(batch))) <= 10


def test_a_row_with_nulls_is_judged_on_what_is_left(fitted):
    batch = pd.DataFrame(
        {"zone": "Centre", "distance": [3.0, 3.0, None], "fare": None, "tip": None}
    ).assign(total=[13.8, 60.0, None])
    result = fitted.inspect(batch.astype(dict.fromkeys(NUMBERS, float)))
    assert flagged(result) == [1]
    assert result.summary.unjudged.tolist() == [1]


def test_thousands_of_levels_each_have_their_own_value():
    rng = np.random.default_rng(0)
    item = rng.integers(2000, size=30_000)
    right = rng.lognormal(3, 1, 2000).round(2)[item]
    frame = pd.DataFrame({"item": item.astype(str), "price": right.copy()})
    frame.loc[::1000, "price"] *= 2
    found = findings(schema("price", "item").inspect(frame))
    assert found.index.tolist() == list(range(0, 30_000, 1000))
    assert found.expected.to_numpy() == pytest.approx(right[::1000], rel=0.02)
    assert "expected for item=" in found.reason[0]


def test_one_column_alone_has_the_verdicts_of_auto():
    values = np.r_[np.random.default_rng(0).lognormal(3, 1, 30_000), 1e-4, -5, 0, 1e6, np.nan]
    assert Conditional().flag(values).tolist() == Auto().flag(values).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_units_change_no_score(seed):
    rng = np.random.default_rng(seed)
    frame = trips(600, seed).mask(rng.random((600, 5)) < 0.03)
    frame.loc[::97, "fare"] *= 3
    scores = schema().inspect(frame).scores
    other = frame.assign(distance=frame.distance * 1609.344, tip=frame.tip * 1e-9)
    other = schema().inspect(other.sample(frac=1, random_state=seed)).scores.sort_index()
    pd.testing.assert_frame_equal(other, scores, atol=0.01)


def test_a_saved_baseline_gives_the_same_scores_and_stays_small(fitted, tmp_path):
    schema().fit(trips(3000, seed=1)).save(path := tmp_path / "baseline.json")
    loaded, batch = schema().with_baseline(oc.Baseline.load(path)), trips(200)
    pd.testing.assert_frame_equal(loaded.inspect(batch).scores, fitted.inspect(batch).scores)
    schema().fit(trips(20_000)).save(path)
    assert len(json.dumps(json.loads(path.read_text()))) < 100_000


def test_a_relation_that_has_moved_gets_one_verdict(fitted):
    batch = trips(300)
    batch["total"] += 2.5
    (outcome,) = fitted.inspect(batch).outcomes
    assert outcome.moved
    assert "total is well above its expected value in 100% of the rows" in outcome.message


def test_a_wrong_cell_in_every_row_is_not_a_move(fitted):
    batch, rng = trips(400), np.random.default_rng(0)
    cells = batch[NUMBERS].to_numpy(copy=True)
    cells[np.arange(400), rng.integers(4, size=400)] *= rng.choice([0.1, 10, 100], 400)
    batch[NUMBERS] = cells
    result = fitted.inspect(batch)
    assert result.mask.mean() > 0.9
    assert not result.outcomes[0].moved


def test_small_batches_do_not_move_by_chance():
    detector, rows = Conditional(), trips(6000)[NUMBERS].to_numpy()
    state = detector.fit(rows[:2000])
    for batch in np.array_split(rows[2000:], 200):
        assert detector.moved(detector.evidence(batch, state), NUMBERS) is None


@pytest.mark.parametrize("shape", ["normal", "lognormal", "exponential", "poisson"])
@pytest.mark.parametrize("rows", [60, 2000])
def test_unrelated_clean_columns_raise_few_alarms(shape, rows):
    draw = getattr(np.random.default_rng(0), shape)
    state = Conditional().fit(draw(size=(rows, 6)))
    assert Conditional().flag(draw(size=(3000, 6)), state).mean() < (0.03 if rows < 100 else 0.005)


@pytest.mark.parametrize("wild", [1e300, -1.7e308, 1e-300])
def test_wild_values_beside_constant_empty_and_repeated_columns(wild):
    frame = trips(300).assign(one=1.0, none=np.nan, again=lambda frame: frame.fare)
    frame.loc[4, "distance"], frame.loc[9, "one"] = wild, 2
    found = findings(schema([*NUMBERS, "one", "none", "again"]).inspect(frame))
    assert found.column[[4, 9]].tolist() == ["distance", "one"]
    assert found.expected[9] == 1
    assert len(found) <= 4


@pytest.mark.parametrize("seed", range(25))
def test_odd_tables_are_judged_alike_in_any_order_and_by_a_saved_baseline(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = rng.choice([8, 33, 70, 400])
    base = rng.lognormal(0, 1, rows)
    kinds = [base, -base, base.round(), 0 * base, base > 2, base * (base > 3), 1 / base, base**2]
    kinds += [rng.normal(size=rows), rng.standard_cauchy(rows), np.arange(rows)]
    frame = pd.DataFrame({name: kinds[rng.integers(len(kinds))] * 1.0 for name in "abcd"})
    frame["kind"] = rng.integers(rng.choice([1, 3, 1000]), size=rows).astype(str)
    frame = frame.mask(rng.random(frame.shape) < [0, *rng.choice([0, 0.05, 0.6, 1], 4)])
    rules = schema([*"abc"[: rng.integers(1, 4)]], ["d", "kind"])
    shuffled = rules.inspect(frame.sample(frac=1, random_state=0)).scores.sort_index()
    pd.testing.assert_frame_equal(shuffled, rules.inspect(frame).scores)

    (baseline := rules.fit(frame)).save(path := tmp_path / "baseline.json")
    batch = frame.assign(a=frame.a.where(frame.index != 2, -1e12), b=frame.b.shift())
    found = findings(rules.with_baseline(oc.Baseline.load(path)).inspect(batch))
    pd.testing.assert_frame_equal(found, findings(rules.with_baseline(baseline).inspect(batch)))
    assert found.column[2] == "a"
    assert np.isfinite(found.expected.astype(float)).all()


def test_too_few_values_cannot_be_fitted():
    with pytest.raises(CannotFitError, match="at least 5 values"):
        Conditional().fit([[1, 2], [3, 4], [5, np.nan]])


def test_given_is_one_name_or_several_and_survives_json():
    assert Conditional(given="zone") == Conditional(given=["zone"])
    detector = Conditional(given=["zone", 3])
    assert Conditional.model_validate_json(detector.model_dump_json()).context == ("zone", 3)


def test_the_error_curve_has_the_density_of_its_errors():
    curve = ErrorCurve.of(stats.t(4).rvs(200_000, random_state=0), 0.002)
    errors = np.linspace(-8, 8, 41)
    assert curve.log_density(errors) == pytest.approx(stats.t(4).logpdf(errors), abs=0.15)


def test_the_impossible_diamonds(reference):
    stones = pd.read_csv(reference / "real/diamonds.csv")
    numbers = [*stones.select_dtypes("number")]
    found = findings(schema(numbers, ["cut", "color", "clarity"]).inspect(stones))
    sides = stones[["x", "y", "z"]]
    impossible = stones.index[((sides == 0) | (sides > 30)).any(axis=1)]
    assert len(impossible) == 23
    assert set(found.column[impossible]) <= {"x", "y", "z"}
    assert found.expected[stones.z.idxmax()] == pytest.approx(3.18, abs=0.02)
    assert len(found) < 0.005 * len(stones)


def test_a_baseline_does_not_give_away_the_value_of_a_category_with_one_row():
    rng = np.random.default_rng(0)
    grade = rng.integers(0, 20, 2000)
    staff = pd.DataFrame(
        {"title": grade.astype(str), "pay": 40 + 3 * grade + rng.normal(size=2000)}
    )
    staff.loc[0] = ["director", 83.7]
    schema = oc.load_schema(
        {"outliers": [{"method": "conditional", "columns": "pay", "given": "title"}]}
    )
    asked = pd.DataFrame({"title": ["director", "never seen"], "pay": 1e6})
    known, unknown = schema.with_baseline(schema.fit(staff)).inspect(asked).outliers.expected
    assert known == unknown


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_rows_that_are_wrong_in_two_cells_do_not_excuse_each_other(correlation):
    rng = np.random.default_rng(0)
    rows = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 5000)
    angles = rng.uniform(0, 2 * np.pi, 50)
    rows[:50] = (rng.uniform(10, 30, 50) * np.array([np.cos(angles), np.sin(angles)])).T
    found = Conditional().flag(rows)
    assert found[:50].mean() >= 0.9
    assert found[50:].mean() < 0.002
