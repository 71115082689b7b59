import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from outlier_checks.detectors import Cutoff, Iqr, Mad, Quantile, Rare, Zscore
from outlier_checks.detectors.core.robust import quantiles
from outlier_checks.errors import CannotFitError, DataError


def fences(detector, values):
    state = detector.fit(values)
    return [state.lower[0], state.upper[0]]


@pytest.mark.parametrize("name", ["chem", "rivers", "rosner"])
def test_agree_with_r(reference, name):
    expected = json.loads((reference / "classic/expected.json").read_text())["univariate"][name]
    values = pd.read_csv(reference / "classic" / expected["file"]).x
    assert fences(Iqr(), values) == pytest.approx(expected["iqr"]["fences"])
    for detector, rows in [
        (Iqr(), expected["iqr"]["flagged"]),
        (Zscore(), expected["zscore"]["flagged_3"]),
        (Mad(), expected["mad"]["flagged_3_5"]),
    ]:
        assert np.flatnonzero(detector.flag(values)).tolist() == rows


@pytest.mark.parametrize("size", [300, 5000])
def test_a_column_of_mostly_zeros_takes_its_spread_from_the_rest(size):
    rng = np.random.default_rng(0)
    values = rng.exponential(size=size) * (rng.random(size) < 0.2)
    spread = np.quantile(values[values > 0], 0.5, method="lower")
    assert fences(Mad(), values)[1] == pytest.approx(3.5 * 1.4826 * spread)
    assert fences(Iqr(), values)[1] == pytest.approx(1.5 * 2 * spread)


@given(st.integers(1, 3000), st.lists(st.floats(0, 1), min_size=1, max_size=4), st.booleans())
def test_quantiles_are_numpys(size, shares, tied):
    block = np.random.default_rng(size).normal(size=(2, size)).round(0 if tied else 9)
    shares.sort()
    assert np.allclose(quantiles(block, shares), np.quantile(block, shares, axis=1))


def test_scores_are_the_textbook_statistics():
    values = np.random.default_rng(0).gamma(2, size=200_000)
    assert np.allclose(
        Zscore().score(values, Zscore().fit(values)), abs(stats.zscore(values, ddof=1))
    )
    robust = abs(values - np.median(values)) / (1.4826 * stats.median_abs_deviation(values))
    assert np.allclose(Mad().score(values, Mad().fit(values)), robust)
    expected = pd.Series(values).quantile([0.01, 0.95]).tolist()
    assert fences(Quantile(lower=0.01, upper=0.95), values) == pytest.approx(expected)


@pytest.mark.parametrize("offset", [0, 7, 9, 1e9])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_zscore_of_a_long_column_keeps_its_digits(offset, unit):
    values = np.random.default_rng(0).normal(offset, 1, 300_001)
    scale = Zscore().fit(values * unit).scale[0] / unit
    assert scale == pytest.approx(values.std(ddof=1), rel=1e-13 if offset < 10 else 1e-9)


@pytest.mark.parametrize("unit", [1e-250, 1e250])
def test_zscore_survives_squares_that_overflow_or_vanish(unit):
    assert np.flatnonzero(Zscore().flag(np.array([1, 2] * 20 + [90]) * unit)).tolist() == [40]


@pytest.mark.parametrize("unit", [1, 0.1, 0.3, 1 / 7, 2.54, 1e-5])
def test_a_value_on_a_fence_is_kept_in_any_units(unit):
    assert not Iqr().flag(np.array([-1, 2, 3, 4, 7]) * unit).any()


def test_zscore_needs_just_enough_values_to_reach_its_threshold():
    assert Zscore().flag([0] * 10 + [1])[-1]
    with pytest.raises(CannotFitError, match="fewer than 11"):
        Zscore().fit([0] * 9 + [1])


def test_plain_arrays():
    assert Cutoff(max=5).flag([5, 6, np.nan, -np.inf]).tolist() == [False, True, False, True]
    assert np.flatnonzero(Rare().flag(["a"] * 150 + ["b"] * 150 + ["B", None])).tolist() == [300]
    with pytest.raises(DataError, match="one column"):
        Iqr().fit(np.zeros((5, 2)))


def test_rare_leaves_a_long_tail_of_categories_mostly_alone():
    assert Rare().flag(np.random.default_rng(0).zipf(1.3, 50_000) % 3000).mean() <= 0.01


@pytest.mark.parametrize(("least", "rows"), [(3, 2), (4, 5), ("3%", 2), (0.031, 5)])
def test_rare_takes_a_count_or_a_share(least, rows):
    assert Rare(min_frequency=least).flag([1] * 95 + [2] * 3 + [3] * 2).sum() == rows
