import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import MinCovDet

from outlier_checks.detectors import Mahalanobis, Mcd
from outlier_checks.detectors.models.covariance.concentration import Pool, log_determinant


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def logdet(rows):
    return np.linalg.slogdet(np.cov(rows.T)).logabsdet


def flagged(rows):
    return np.flatnonzero(Mcd().flag(rows)).tolist()


@pytest.mark.parametrize("name", ["hbk", "starsCYG", "wood", "stackloss", "faithful"])
def test_classic_data_reach_the_best_determinant_and_the_published_outliers(reference, name):
    case = json.loads((reference / "classic/expected.json").read_text())["multivariate"][name]
    rows = np.loadtxt(reference / "classic" / case["file"], delimiter=",", skiprows=1)
    state = Mcd().fit(rows)
    slack = 0.01 if name in ("hbk", "faithful") else 1e-8
    assert state.subset_rows == case["h"]
    assert state.log_determinant == pytest.approx(case["best_logdet"], abs=slack)
    assert set(case["published_outliers"]) <= set(flagged(rows))
    if name in ("hbk", "wood", "stackloss"):
        assert flagged(rows) == case["published_outliers"]


@pytest.mark.parametrize("seed", range(4))
def test_finds_the_best_of_all_subsets(seed):
    rows = normal(12, 2, seed=seed)
    best = min(logdet(rows[list(subset)]) for subset in itertools.combinations(range(12), 7))
    assert Mcd().fit(rows).log_determinant == pytest.approx(best)


def test_nested_subsets_do_as_well_as_scikit_learn():
    rows = normal(4000, 3)
    theirs = logdet(rows[MinCovDet(random_state=0).fit(rows).raw_support_])
    assert Mcd().fit(rows).log_determinant <= theirs + 0.001


def test_full_support_is_the_classical_covariance():
    rows = normal(50, 3)
    assert Mcd(support_fraction=1).fit(rows).log_determinant == pytest.approx(logdet(rows))
    assert Mcd(support_fraction=0.58).fit(rows).subset_rows == 29


@given(seed=st.integers(0, 999), columns=st.integers(2, 5), decimals=st.sampled_from([0, 6]))
def test_a_concentration_step_never_raises_the_determinant(seed, columns, decimals):
    rng = np.random.default_rng(seed)
    pool = Pool((2 * rng.standard_t(3, size=(60, columns))).round(decimals), support=35)
    moments = pool.moments(rng.permuted(np.tile(np.arange(60) < 35, (20, 1)), axis=1) * 1.0)
    for _ in range(5):
        before, moments = log_determinant(moments), pool.step(moments)
        assert (log_determinant(moments) <= before + 1e-8).all()


@pytest.mark.parametrize(
    ("shape", "most"), [((150, 30, 5), 0.015), ((25, 100, 10), 0.005), ((15, 2000, 4), 0.002)]
)
def test_few_clean_rows_are_flagged(shape, most):
    assert np.mean([Mcd().flag(rows) for rows in normal(*shape)]) <= most


@pytest.mark.parametrize("shape", [(100, 2), (1000, 5), (2000, 20), (30_000, 4)])
def test_withstands_forty_percent_of_outliers(shape):
    rows = normal(*shape)
    bad = np.arange(len(rows)) < 0.4 * len(rows)
    rows[bad] += 10
    flags = Mcd().flag(rows)
    assert flags[bad].all()
    assert flags[~bad].mean() < 0.02
    assert Mahalanobis().flag(rows)[bad].mean() < 0.1


@pytest.mark.parametrize("detector", [Mcd(), Mahalanobis()])
@pytest.mark.parametrize(("offset", "dtype"), [(0, float), (1e9, float), (0, np.float32)])
def test_a_broken_exact_relation_is_flagged_and_rounding_is_not(detector, offset, dtype):
    parts = np.random.default_rng(0).uniform(0, 1000, size=(200, 2)) + offset
    rows = np.column_stack([parts, parts.sum(axis=1)]).astype(dtype)
    assert not detector.flag(rows).any()
    rows[17, 2] += 50
    assert np.flatnonzero(detector.flag(rows)).tolist() == [17]


@pytest.mark.parametrize("detector", [Mcd(), Mahalanobis()])
def test_a_singular_baseline_flags_a_row_off_its_line(detector):
    state = detector.fit([(i, 2 * i) for i in range(20)])
    assert detector.flag([(209.5, -81), (7.5, 15), (7.5, 15.1)], state).tolist() == [1, 0, 1]


@pytest.mark.parametrize("ties", [30, 45, 50, 60, 90])
@pytest.mark.parametrize("seed", range(3))
def test_tied_rows_do_not_make_outliers_of_the_rest(ties, seed):
    found = flagged(np.vstack([np.zeros((ties, 2)), normal(99 - ties, 2, seed=seed), [(50, 60)]]))
    assert found[-1] == 99
    assert len(found) <= 3


def test_a_mostly_zero_column_takes_its_spread_from_the_rest():
    rng = np.random.default_rng(0)
    tolls = np.concatenate([np.zeros(900), rng.uniform(5, 7, 99), [900]])
    assert flagged(np.column_stack([rng.random(1000), tolls])) == [999]
