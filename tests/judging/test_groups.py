import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import flagged, schema_of

KEYS = {
    "dense": lambda codes: codes - 5,
    "sparse": lambda codes: codes * 10**12,
    "text": lambda codes: pd.Series(codes).map("k{}".format).where(codes > 0),
    "category": lambda codes: pd.Categorical.from_codes(codes - 1, range(5000)),
    "float": lambda codes: np.where(codes > 0, codes / 2, np.nan),
    "nullable": lambda codes: pd.Series(codes, dtype="Int64").where(codes > 0),
    "dates": lambda codes: pd.to_datetime(codes, unit="D"),
}


def by_pandas(values, keys):
    grouped = values.groupby(keys)
    first, third = (grouped.transform("quantile", q) for q in (0.25, 0.75))
    reach = 1.5 * (third - first)
    return np.flatnonzero((values < first - reach) | (values > third + reach)).tolist()


@given(st.sampled_from(list(KEYS)), st.sampled_from([1, 3, 40, 900]), st.integers(0, 99))
def test_grouped_fences_are_pandas(kind, groups, seed):
    rng = np.random.default_rng(seed)
    codes, halves = rng.integers(0, groups, 4000), rng.integers(0, 2, 4000)
    values = pd.Series(rng.standard_t(3, 4000) + codes).where(rng.random(4000) > 0.05)
    frame = pd.DataFrame({"x": values, "key": KEYS[kind](codes), "half": halves})
    for names, keys in [(["key"], codes), (["key", "half"], [codes, halves])]:
        result = schema_of({"method": "iqr", "columns": "x", "group_by": names}).inspect(frame)
        assert flagged(result) == by_pandas(values, keys)


def test_two_hundred_thousand_groups():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=10**6), "key": rng.integers(0, 200_000, 10**6)})
    result = schema_of({"method": "iqr", "columns": "x", "group_by": "key"}).inspect(frame)
    assert flagged(result) == by_pandas(frame.x, frame.key)


SMALL = pd.DataFrame({"x": [*range(10, 30), 912, 900], "zone": [None] * 21 + ["EWR"]})


def grouped(method="iqr", **options):
    return schema_of(
        {"method": method, "columns": "x", "group_by": "zone", "tolerance": 5, **options}
    )


def test_a_null_key_is_a_group_and_a_small_group_is_unjudged():
    result = grouped().inspect(SMALL.replace(900, 25))
    assert result.outliers.reason.tolist() == [
        "x 912 is above 40, the IQR fence for zone=(missing)"
    ]
    assert result.outcomes[0].tally.unjudged_because == {
        "within the group, iqr needs at least 4 values": 1
    }
    assert result.passed


@pytest.mark.parametrize("method", ["iqr", "knn"])
def test_a_small_group_can_be_pooled_or_fail(method):
    pooled = grouped(method, unjudged="pooled").inspect(SMALL)
    assert flagged(pooled) == [20, 21]
    assert pooled.outliers.reason[1].endswith("for all groups, as zone=EWR has no fit")
    assert "left 1 row unjudged" in grouped(method, unjudged="fail").inspect(SMALL).failures[0]


@pytest.mark.parametrize("order", [lambda n: n, lambda n: pd.to_datetime(n, unit="h").astype(str)])
def test_a_series_follows_order_by_within_groups(order):
    steps = np.arange(200)
    frame = pd.DataFrame({"x": steps + steps % 2 * 1000.0, "zone": steps % 2, "at": order(steps)})
    frame.loc[100, "x"] = 190
    frame = frame.sample(frac=1, random_state=0)
    frame["at"] = frame["at"].mask(frame.index == 5)
    result = grouped("hampel", order_by="at", window=7).inspect(frame)
    assert result.outliers["index"].tolist() == [100]
    assert result.outcomes[0].tally.unjudged_because == {"at, which orders the rows, is missing": 1}
