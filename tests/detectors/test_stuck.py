import numpy as np
import pandas as pd
import pytest

from outlier_checks.detectors import Stuck
from tests.support import flagged, inspect, schema_of

STEPS = np.arange(20_000)


def rain(rng):
    """Showers of a few hours, in a wet season only."""
    showers = np.convolve(rng.random(len(STEPS)) < 0.02 * (STEPS < 12_000), np.ones(5), "same")
    return (showers * rng.exponential(1, len(STEPS))).round(1)


NOISY = {
    "noise": lambda rng: rng.normal(20, 1, len(STEPS)),
    "rounded noise": lambda rng: rng.normal(20, 1, len(STEPS)).round(),
    "a rounded day": lambda rng: (5 * np.sin(STEPS / 46) + rng.normal(0, 0.3, len(STEPS))).round(),
    "counts": lambda rng: rng.poisson(1, len(STEPS)) * 1.0,
}
LIVE = NOISY | {
    "a slow rounded walk": lambda rng: rng.normal(0, 0.05, len(STEPS)).cumsum().round(),
    "one slow turn": lambda rng: (500 * np.sin(STEPS / 7000)).round(),
    "rain": rain,
    "three days of sun": lambda rng: np.sin(STEPS / 1100).clip(0) * rng.uniform(1, 2, len(STEPS)),
    "a ceiling": lambda rng: (np.sin(STEPS / 40) + rng.normal(0, 0.1, len(STEPS))).clip(None, 0.9),
    "on and off": lambda rng: (rng.random(len(STEPS)) < 0.01).cumsum() % 2.0,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", LIVE)
def test_a_live_series_is_left_alone(shape, seed):
    assert Stuck().score(LIVE[shape](np.random.default_rng(seed)), None).max() <= 1


@pytest.mark.parametrize("starts", [[0], [7000], [19_800], range(1000, 19_000, 2000)])
@pytest.mark.parametrize("shape", NOISY)
def test_stuck_readings_are_found(shape, starts):
    values, stuck = NOISY[shape](np.random.default_rng(0)), np.zeros(len(STEPS), bool)
    for start in list(starts)[: 3 if shape in ("rounded noise", "counts") else None]:
        values[start : start + 200], stuck[start : start + 200] = values[start], True
    runs = pd.Series(values).diff().ne(0).cumsum()
    assert Stuck().flag(values).tolist() == runs.isin(runs[stuck]).tolist()


def test_a_series_that_is_stuck_for_most_of_its_rows():
    values = np.append(np.random.default_rng(0).normal(20, 1, 100), np.zeros(900))
    assert flagged(inspect(values, "stuck")) == list(range(100, 1000))


def test_a_series_that_never_changes_is_judged_only_by_max_run():
    result = inspect([3.0] * 50, "stuck")
    assert (result.passed, result.summary.unjudged.tolist()) == (False, [50])
    assert len(flagged(inspect([3.0] * 50, "stuck", max_run=49))) == 50
    assert inspect([3.0] * 50, "stuck", max_run=50).passed


def test_max_run_within_ordered_groups_matches_pandas():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.integers(0, 2, 3000) * 1.0, "at": rng.permutation(3000)})
    table = table.assign(x=table.x.mask(table.index % 20 == 0), key=rng.integers(0, 40, 3000))
    ordered = table.dropna().sort_values(["key", "at"])
    runs = ordered[["key", "x"]].diff().ne(0).any(axis=1).cumsum()
    lengths = runs.groupby(runs).transform("size").reindex(table.index)
    rule = {"method": "stuck", "columns": ["x"], "order_by": "at", "group_by": ["key"]}
    result = schema_of(rule | {"max_run": 5}).inspect(table)
    assert flagged(result) == np.flatnonzero(lengths > 5).tolist()
    np.testing.assert_allclose(result.scores.iloc[:, 0], lengths / 5)
    assert "equal values in a row, where max_run is 5" in result.outliers.reason[0]


def test_groups_are_judged_as_separate_series():
    parts = [make(np.random.default_rng(0))[:3000] for make in LIVE.values()]
    for part in parts:
        part[500:800] = part[500]
    table = pd.DataFrame({"x": np.concatenate(parts), "key": np.arange(len(parts)).repeat(3000)})
    result = schema_of({"method": "stuck", "columns": ["x"], "group_by": ["key"]}).inspect(table)
    apart = np.concatenate([Stuck().score(part, None) for part in parts])
    np.testing.assert_array_equal(result.scores.iloc[:, 0], apart)
    assert flagged(result) == np.flatnonzero(apart > 1).tolist() != []


@pytest.mark.parametrize("rows", [0, 1, 2, 12])
def test_tiny_series(rows):
    assert flagged(inspect(np.arange(rows) // 2.0, "stuck")) == []
