import numpy as np
import pandas as pd
import pytest

from outlier_checks.detectors import Auto
from tests.support import flagged, inspect, schema_of

SHAPES = {
    "normal": lambda rng, n: rng.normal(50, 5, n),
    "around zero": lambda rng, n: rng.normal(0, 1, n),
    "just across zero": lambda rng, n: rng.normal(2.5, 1, n),
    "skewed": lambda rng, n: rng.lognormal(3, 0.8, n),
    "negative": lambda rng, n: -rng.lognormal(3, 0.5, n),
    "exponential": lambda rng, n: rng.exponential(3, n),
    "uniform": lambda rng, n: rng.uniform(0, 1, n),
    "heavy": lambda rng, n: rng.standard_t(3, n),
    "mostly zero": lambda rng, n: rng.lognormal(2, 0.3, n) * (rng.random(n) < 0.1),
    "counts": lambda rng, n: rng.poisson(3, n) * 1.0,
    "rare counts": lambda rng, n: rng.poisson(0.05, n) * 1.0,
    "counts from one": lambda rng, n: rng.geometric(0.2, n) * 1.0,
    "yes or no": lambda rng, n: (rng.random(n) < 0.05) * 1.0,
    "humps": lambda rng, n: rng.normal(1, 0.05, n) * rng.choice([5, 300], n, p=[0.9, 0.1]),
    "debits and credits": lambda rng, n: rng.lognormal(4, 0.4, n) * rng.choice([-1, 1], n),
}


def sample(shape, rows, seed=0):
    return SHAPES[shape](np.random.default_rng(seed), rows)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "most"), [(10, 0.1), (40, 0.025), (300, 0.005), (5000, 0.003)])
def test_new_clean_values_pass_whatever_the_shape(shape, rows, most):
    new = sample(shape, 3000, seed=99)
    shares = [Auto().flag(new, Auto().fit(sample(shape, rows, seed))).mean() for seed in range(20)]
    assert np.mean(shares) <= most


@pytest.mark.parametrize(
    "shape", ["normal", "skewed", "negative", "mostly zero", "debits and credits"]
)
@pytest.mark.parametrize("slip", [100, 0.01])
def test_slips_do_not_hide_each_other(shape, slip):
    values = sample(shape, 5000)
    wrong = np.flatnonzero(values)[::100]
    values[wrong] *= slip
    found = Auto().flag(values)
    assert found[wrong].mean() > 0.9
    assert np.delete(found, wrong).mean() < 0.003


@pytest.mark.parametrize("shape", ["normal", "around zero", "counts", "mostly zero", "negative"])
@pytest.mark.parametrize("code", [9999, -7999])
@pytest.mark.parametrize("share", [0.005, 0.03, 0.24])
def test_a_far_repeated_value_is_flagged(shape, code, share):
    values = sample(shape, 2000)
    values[: int(share * 2000)] = code
    found = Auto().flag(values)
    assert found[values == code].all()
    assert found[values != code].mean() < 0.005


@pytest.mark.parametrize("wrong", [1, 2, 20])
@pytest.mark.parametrize("far", [999, -999])
def test_a_far_value_beside_a_constant(far, wrong):
    assert flagged(inspect([far] * wrong + [9.99] * (200 - wrong), "auto")) == list(range(wrong))


def test_one_above_fractions_is_no_code():
    fractions = np.random.default_rng(0).uniform(0.02, 0.1, 100)
    assert flagged(inspect([*fractions] + [1] * 20 + [0] * 800, "auto")) == []


@pytest.mark.parametrize("spread", [0, 0.5])
def test_a_few_tolls_among_zeros_are_kept(spread):
    tolls = np.random.default_rng(0).normal(6.5, spread, 40)
    assert flagged(inspect([650, *tolls] + [0] * 10_000, "auto")) == [0]


@pytest.mark.parametrize("wrong", [0, -1, -50])
def test_zero_and_the_other_sign_only_where_they_are_usual(wrong):
    values = sample("normal", 1000, seed=2)
    values[0] = wrong
    assert flagged(inspect(values, "auto")) == [0]
    values[:300] = wrong
    assert flagged(inspect(values, "auto")) == []


def test_a_value_in_the_gap_is_clipped_to_the_nearest_stretch():
    values = sample("mostly zero", 2000)
    fences = Auto().fit(values)
    least = fences.gap_upper[0]
    values = np.array([0, 0.01, 0.9 * least, 7, -3, 1e6])
    nearest = fences.nearest(values)
    clipped = np.clip(values, nearest.lower, nearest.upper)
    assert clipped.tolist() == [0, 0, least, 7, 0, fences.upper[0]]
    assert Auto().flag(values, fences).tolist() == (clipped != values).tolist()
    assert fences.outside(values).tolist() == (clipped != values).tolist()


@pytest.mark.parametrize("side", ["lower", "upper"])
def test_one_side(side):
    values = [0.5, 5000, *sample("normal", 500, seed=2)]
    assert flagged(inspect(values, "auto", side=side)) == [["lower", "upper"].index(side)]


@pytest.mark.parametrize("seed", range(10))
def test_dates(seed):
    seconds = np.random.default_rng(seed).integers(0, 365 * 86400, 101)
    dates = pd.Series(pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, "s"))
    dates[[3, 4]] = pd.to_datetime(["1970-01-01", "2205-01-01"])
    assert flagged(inspect(dates, "auto")) == [3, 4]


def test_many_groups_at_once_are_fitted_as_each_alone():
    block = np.array([sample(shape, 200, seed) for shape in SHAPES for seed in range(3)])
    block[::2, :20] = 9999
    together = Auto().fit_block(block)
    for group, values in enumerate(block):
        for name, alone in vars(Auto().fit(values)).items():
            assert getattr(together, name)[group] == pytest.approx(alone[0])


def test_the_gap_is_stored_in_a_baseline(tmp_path):
    schema = schema_of({"method": "auto", "columns": ["x"]})
    schema.fit(pd.DataFrame({"x": sample("mostly zero", 2000)})).save(tmp_path / "b.json")
    batch = pd.DataFrame({"x": [0, 0.07, 7, 700]})
    assert flagged(schema.with_baseline(tmp_path / "b.json").inspect(batch)) == [1, 3]
