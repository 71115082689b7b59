"""Columns that are mostly one value, and sentinels such as 9999."""

import numpy as np
import pandas as pd
import pytest

from outlier_checks.detectors import DETECTORS, Iqr, Mad, Mcd
from tests.support import flagged, inspect, schema_of

SHAPELESS = ["histogram", "kde", "knn", "lof", "mixture"]
ROBUST = ["adjusted_boxplot", "iqr", "mad", "zipf", *SHAPELESS]


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("paid", [40, 60, 2000])
def test_tolls_among_zeros_are_kept(method, paid, random):
    values = np.r_[np.zeros(10_000), random.uniform(6, 7, paid).round(1)]
    assert flagged(inspect(values, method)) == []


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("wrong", [1, 2, 60, 100, 300])
def test_wrong_tolls_do_not_outvote_the_right_ones(method, wrong, random):
    values = np.r_[np.zeros(900), random.uniform(5, 7, 99), [900] * wrong]
    assert flagged(inspect(values, method)) == list(range(999, 999 + wrong))


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize(
    "counts",
    [{9.99: 190, 12.99: 10}, {1: 185, 2: 15}, {1: 190, 0: 10}, {0: 190, 1: 10}, {36: 160, 60: 40}],
    ids=str,
)
def test_a_second_value_of_like_size_is_kept(method, counts):
    assert flagged(inspect(np.repeat(*zip(*counts.items(), strict=True)), method)) == []


@pytest.mark.parametrize("detector", [Iqr(), Mad()], ids=["iqr", "mad"])
@pytest.mark.parametrize("wrong", [0.0999, -999, 99.9])
def test_a_price_of_another_size_is_flagged_beside_a_second_price(detector, wrong):
    values = np.repeat([9.99, 10.99, wrong], [176, 4, 20])
    assert detector.flag(values).tolist() == [False] * 180 + [True] * 20
    assert detector.flag(np.delete(values, range(176, 180)))[-20:].all()


def test_groups_take_their_own_spread_as_separate_tables_do(random):
    groups = [
        np.repeat(values, [80, 12, 8])
        for values in ([0, 6, 900], [9.99, 9.99, 999], [5, 4, 3], [0, 0, 7], [-2, -2, -2])
    ]
    frame = pd.DataFrame({"x": np.concatenate(groups), "g": np.repeat(range(5), 100)})
    for method in ("iqr", "mad"):
        result = schema_of({"method": method, "columns": ["x"], "group_by": "g"}).inspect(frame)
        assert flagged(result) == [*range(92, 100), *range(192, 200)]


@pytest.mark.parametrize("method", [*SHAPELESS, "isolation_forest"])
def test_sentinels_on_both_sides_of_a_long_tail_and_among_other_outliers(method, random):
    rows = np.column_stack([random.lognormal(size=2000), random.normal(size=2000)])
    rows[:503, 0] = np.repeat([-999, 9998, 9999, 5000, 1e9], [200, 100, 200, 2, 1])
    assert DETECTORS[method]().flag(rows)[:503].all()


@pytest.mark.parametrize("method", [*SHAPELESS, "zipf"])
@pytest.mark.parametrize("shape", ["zeros far below", "capped", "pack sizes"])
def test_other_repeated_values_are_no_sentinels(method, shape, random):
    values, repeated = {
        "zeros far below": (random.normal(1000, 5, 2000) * (random.random(2000) > 0.2), 0),
        "capped": (random.lognormal(size=2000).clip(max=5), 5),
        "pack sizes": (random.choice([1, 2, 3, 10], 2000, p=[0.4, 0.3, 0.2, 0.1]), 10),
    }[shape]
    assert not DETECTORS[method]().flag(values)[values == repeated].any()


@pytest.mark.parametrize("broken", [1, 2, 20])
def test_mcd_flags_every_row_that_breaks_a_relation(broken, random):
    parts = random.uniform(10, 100, (200, 2))
    rows = np.column_stack([parts, parts.sum(axis=1)])
    rows[:broken, 2] += 50
    assert np.flatnonzero(Mcd().flag(rows)).tolist() == list(range(broken))


def test_mcd_keeps_totals_that_are_a_cent_out(random):
    parts = random.uniform(10, 100, (200, 2))
    rows = np.column_stack([parts, parts.sum(axis=1)])
    rows[:10, 2] += 0.01
    assert not Mcd().flag(rows).any()


@pytest.mark.parametrize("method", ROBUST)
def test_one_more_wild_price_does_not_let_a_repeated_one_pass(method):
    values = np.repeat([5000, 999, 9.99], [1, 40, 159])
    assert flagged(inspect(values, method)) == list(range(41))
