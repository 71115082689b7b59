import numpy as np
import pandas as pd
import pytest

from outlier_checks.detectors import Hampel
from outlier_checks.detectors.core.fitted import Grouped, RowsToJudge
from outlier_checks.detectors.fences.hampel import rolling
from outlier_checks.detectors.fences.hampel.rolling import rolling_median_and_mad
from outlier_checks.detectors.fences.hampel.windows import RowWindows, TimeWindows
from outlier_checks.errors import SpecError
from tests.support import flagged, inspect, schema_of

CLOCKS = {
    "regular": lambda rng, size: np.full(size, 100),
    "with gaps": lambda rng, size: np.where(rng.random(size) < 0.003, 9000, 100),
    "irregular": lambda rng, size: rng.integers(0, 3, size) * 100,
    "in bursts": lambda rng, size: rng.lognormal(3, 2, size).astype(int),
}
"""The milliseconds between readings."""


def stamps(clock, sizes):
    rng = np.random.default_rng(0)
    steps = np.concatenate([CLOCKS[clock](rng, size).cumsum() for size in sizes])
    return pd.Timestamp("2026-03-01") + pd.to_timedelta(steps, "ms")


def seconds(times):
    return times.as_unit("ms").asi8 / 1000


def mad_of(window):
    return np.median(np.abs(window - np.median(window)))


def fit(detector, values, sizes, times=None):
    fitted = detector.fit_groups(Grouped(values[:, None], sizes, times=times))
    return fitted, RowsToJudge(values[:, None], None, slice(None), fitted=True)


@pytest.mark.parametrize("window", [3, 4, 7, 30, 101])
@pytest.mark.parametrize("decimals", [0, 9])
def test_rolling_median_and_mad_match_pandas(window, decimals):
    sizes = np.array([1, 150, 2, 3, 40, 8, 1])
    values = np.random.default_rng(window).standard_t(2, sizes.sum()).round(decimals)
    series = pd.Series(values).groupby(np.repeat(range(len(sizes)), sizes))
    windows = series.rolling(window, center=True, min_periods=1)
    median, mad = rolling_median_and_mad(values, RowWindows(sizes, window))
    assert median == pytest.approx(windows.median().to_numpy())
    expected = windows.apply(mad_of, raw=True)
    assert mad == pytest.approx(expected.to_numpy())


def test_a_long_series_is_exact_throughout():
    values = np.random.default_rng(0).normal(size=40_000).cumsum()
    windows = np.lib.stride_tricks.sliding_window_view(values, 31)
    expected = np.median(np.abs(windows - np.median(windows, axis=1)[:, None]), axis=1)
    _, mad = rolling_median_and_mad(values, RowWindows(np.array([len(values)]), 31))
    np.testing.assert_allclose(mad[15:-15], expected)


@pytest.mark.parametrize("row", [0, 9, 19])
def test_a_spike_in_rounded_readings(row):
    values = np.array([10.0, 11] * 10)
    values[row] = 500
    assert np.flatnonzero(Hampel(window=7).flag(values)).tolist() == [row]


def test_each_series_has_its_own_spread_and_short_ones_have_none():
    values = np.array([10.0, 11] * 10 + [1, 2] + [7] * 19 + [8])
    fitted, rows = fit(Hampel(window=7), values, np.array([20, 2, 20]))
    fences = fitted.fences(rows)
    assert np.flatnonzero(np.isnan(fences.upper)).tolist() == [20, 21]
    assert np.flatnonzero(fences.outside(values)).tolist() == [41]


def test_chance_is_the_share_of_clean_noise_flagged():
    flagged = Hampel().flag(np.random.default_rng(0).normal(size=50_000))
    assert flagged.mean() == pytest.approx(Hampel().chance(), rel=0.4)


SERIES = {
    "noise": lambda rng, size: rng.normal(size=size),
    "heavy tails": lambda rng, size: rng.standard_cauchy(size),
    "a walk": lambda rng, size: rng.standard_t(2, size).cumsum(),
    "rounded": lambda rng, size: rng.normal(1e6, 0.7, size).round() / 10,
    "stuck at times": lambda rng, size: rng.normal(size=size) * (np.arange(size) // 300 % 2),
    "counts": lambda rng, size: rng.poisson(0.6, size) * 1.0,
    "mostly zero": lambda rng, size: rng.lognormal(0, 2, size) * (rng.random(size) < 0.3),
    "all but constant": lambda rng, size: 0.3 + 0.1 * (rng.random(size) < 0.002),
    "two levels": lambda rng, size: rng.normal(size=size) + 50 * rng.integers(0, 2, size),
}


@pytest.mark.parametrize("shape", SERIES)
@pytest.mark.parametrize("window", [9, 10, 31, 100, 401])
@pytest.mark.parametrize("threshold", [1, 3.5])
def test_the_quick_look_clears_no_outlier(shape, window, threshold):
    sizes, detector = np.array([3000, 5, 2500]), Hampel(window=window, threshold=threshold)
    values = SERIES[shape](np.random.default_rng(window), sizes.sum())
    fitted, rows = fit(detector, values, sizes)
    assert (fitted.judge(rows)[0] == fitted.fences(rows).outside(values)).all()


@pytest.mark.parametrize("shape", SERIES)
@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("window", ["1200ms", "10s"])
def test_the_quick_look_clears_no_outlier_in_a_duration(shape, clock, window):
    sizes, detector = np.array([2000, 0, 5, 1500]), Hampel(window=window, threshold=2)
    values = SERIES[shape](np.random.default_rng(0), sizes.sum())
    fitted, rows = fit(detector, values, sizes, seconds(stamps(clock, sizes)))
    assert (fitted.judge(rows)[0] == fitted.fences(rows).outside(values)).all()


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("window", ["200ms", "300ms", "3s"])
@pytest.mark.parametrize("sizes", [[300], [1, 200, 2, 90]])
def test_windows_of_a_duration_match_pandas(clock, window, sizes, monkeypatch):
    monkeypatch.setattr(rolling, "_FEWEST_CELLS_TO_FILTER", 0)
    monkeypatch.setattr(rolling, "_FILTERED_AT_ONCE", 77)
    values, times = np.random.default_rng(1).standard_t(2, sum(sizes)), stamps(clock, sizes)
    series = pd.Series(values, times).groupby(np.repeat(range(len(sizes)), sizes))
    expected = series.rolling(window, center=True)
    windows = TimeWindows(np.array(sizes), pd.Timedelta(window).to_pytimedelta(), seconds(times))
    median, mad = rolling_median_and_mad(values, windows)
    np.testing.assert_allclose(median, expected.median())
    np.testing.assert_allclose(rolling.rolling_median(values, windows), median)
    np.testing.assert_allclose(mad, expected.apply(mad_of, raw=True))
    assert windows.too_narrow().tolist() == np.flatnonzero(expected.count() < 3).tolist()


@pytest.mark.parametrize("window", [3, 4, 30, 101])
def test_medians_from_a_heap_match_pandas(window, monkeypatch):
    monkeypatch.setattr(rolling, "_FEWEST_CELLS_TO_FILTER", 0)
    monkeypatch.setattr(rolling, "_FILTERED_AT_ONCE", 333)
    sizes = np.array([700, 2, 40, 900])
    values = np.random.default_rng(window).standard_t(2, sizes.sum()).round(1)
    series = pd.Series(values).groupby(np.repeat(range(len(sizes)), sizes))
    expected = series.rolling(window, center=True, min_periods=1).median().to_numpy()
    assert rolling.rolling_median(values, RowWindows(sizes, window)) == pytest.approx(expected)


@pytest.mark.parametrize("shape", ["noise", "rounded", "counts", "all but constant"])
def test_the_quick_look_clears_most_rows(shape):
    values = SERIES[shape](np.random.default_rng(0), 20_000)
    sizes = np.array([len(values)])
    for window in (101, "10s"):
        fitted, _ = fit(Hampel(window=window), values, sizes, seconds(stamps("irregular", sizes)))
        assert len(fitted.suspects()) < 0.1 * len(values)


def test_a_long_table_in_any_order_matches_pandas():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.standard_t(4, 6000), "at": rng.permutation(6000)})
    table = table.assign(x=table.x.mask(table.index % 50 == 0), key=table.index % 2)
    rolling = table.dropna().sort_values("at").groupby("key").x.rolling(31, 1, center=True)
    mad = rolling.apply(mad_of, raw=True)
    scores = (table.x - rolling.median().droplevel(0)).abs() / (1.4826 * mad.droplevel(0))
    rule = {"method": "hampel", "columns": ["x"], "order_by": "at", "group_by": ["key"]}
    result = schema_of(rule).inspect(table)
    assert flagged(result) == np.flatnonzero(scores > 3.5).tolist()
    np.testing.assert_allclose(result.outliers.score, scores[scores > 3.5])
    np.testing.assert_allclose(result.scores.iloc[:, 0], scores, atol=1e-9)


def test_a_duration_through_a_schema_matches_pandas():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.standard_t(4, 3000), "at": stamps("in bursts", [3000])})
    table = table.assign(key=table.index % 2, tie=table.index).sample(frac=1, random_state=0)
    windows = table.sort_values("tie").groupby("key").rolling("5s", on="at", center=True).x
    by_hand = table.sort_values(["key", "tie"]).assign(
        median=windows.median().to_numpy(),
        mad=windows.apply(mad_of, raw=True).to_numpy(),
        rows=windows.count().to_numpy(),
    )
    scores = by_hand.eval("abs(x - median) / (1.4826 * mad)").where(by_hand.rows > 2)[table.index]
    rule = {"method": "hampel", "columns": ["x"], "window": "5s", "order_by": ["at", "tie"]}
    result = schema_of(rule | {"group_by": ["key"]}).inspect(table)
    assert flagged(result) == np.flatnonzero(scores > 3.5).tolist()
    np.testing.assert_allclose(result.scores.iloc[:, 0], scores, atol=1e-9)
    assert result.summary.unjudged.tolist() == [scores.isna().sum()] != [0]


def timed(values, step, **options):
    table = pd.DataFrame(
        {"x": values}, pd.date_range("2026", periods=len(values), freq=step, name="at")
    )
    return schema_of({"method": "hampel", "columns": ["x"], "order_by": "at", **options}).inspect(
        table
    )


def test_windows_that_hold_one_row_each_pass_nothing():
    result = timed([1.0, 2, 900, 1, 2] * 10, "D", window="24h")
    assert result.summary.unjudged.tolist() == [50]
    assert not result.passed


def test_a_duration_needs_times_and_has_a_limit():
    assert "needs order_by, with dates" in inspect(range(9), "hampel", window="24h").errors[0]
    assert "takes up to 100,000" in timed(np.arange(120_000.0), "s", window="9d").errors[0]


@pytest.mark.parametrize("window", [2, 10_002, 31.0, True, "31", "0s", "-1h", "1 month"])
def test_what_is_no_window(window):
    with pytest.raises(SpecError, match="3 to 10001 rows, or a duration"):
        schema_of({"method": "hampel", "columns": ["x"], "window": window})


@pytest.mark.parametrize(
    ("written", "stored"), [("at", "at"), (["at"], "at"), (["day", 0], ["day", 0]), (None, None)]
)
def test_options_are_stored_in_one_spelling(written, stored):
    dumped = Hampel(order_by=written, window="24h").model_dump(mode="json")
    assert (dumped["order_by"], dumped["window"]) == (stored, "1d")
    assert Hampel(**dumped) == Hampel(order_by=written, window="1440min")


@pytest.mark.parametrize("wild", [1, 2, 3, 20])
def test_wild_values_in_a_flat_series_do_not_vouch_for_each_other(wild):
    values, rows = np.full(200, 9.99), np.arange(wild) * 10 + 5
    values[rows] = 999
    assert flagged(inspect(values, "hampel")) == rows.tolist()


def test_a_few_tolls_among_zeros_are_kept():
    values, rng = np.zeros(10_000), np.random.default_rng(0)
    values[rng.choice(10_000, 40, replace=False)] = rng.normal(6.5, 0.3, 40)
    assert flagged(inspect(values, "hampel")) == []


def test_a_long_plain_array_is_one_series():
    values = np.arange(1_100_000.0)
    values[[5, 1_090_000]] = [np.nan, 7]
    assert np.flatnonzero(Hampel(window=3).flag(values)).tolist() == [1_090_000]
