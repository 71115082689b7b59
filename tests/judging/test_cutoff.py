from datetime import date

import pandas as pd
import pytest

from tests.support import flagged, inspect

MOMENTS = [
    "2026-02-28 23:59:59",
    "2026-03-01 00:00:00",
    "2026-03-31 23:59:59",
    "2026-04-01 00:00:00",
]


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32"])
def test_a_value_on_a_bound_is_kept(dtype):
    assert flagged(inspect([0.09, 0.1, 0.3, 0.31], "cutoff", dtype=dtype, min=0.1, max=0.3)) == [
        0,
        3,
    ]


def test_integers_compare_exactly():
    assert flagged(inspect([0, 1, 2**62, 2**62 + 1], "cutoff", min=0.5, max=2**62)) == [0, 3]
    assert flagged(inspect([0, 255], "cutoff", dtype="uint8", min=-1, max=10**30)) == []


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_date_only_max_includes_its_day_in_the_columns_zone(zone, unit):
    moments = pd.DatetimeIndex(MOMENTS, tz=zone).as_unit(unit)
    result = inspect(moments, "cutoff", min="2026-03-01", max=date(2026, 3, 31))
    assert flagged(result) == [0, 3]
    assert result.outliers.reason[1].endswith("is after 2026-03-31, the cutoff")
    assert result.outliers.lower[0] == moments[1]


def test_bounds_beyond_the_range_of_nanoseconds():
    moments = pd.DatetimeIndex(MOMENTS).as_unit("ns")
    result = inspect(moments, "cutoff", min="1000-01-01", max="9999-12-31")
    assert flagged(result) == []
    assert result.fences("cutoff_x") == (None, None)


def test_a_bound_with_a_zone():
    bound = "2026-03-01T09:00:00+09:00"
    assert flagged(inspect(pd.DatetimeIndex(MOMENTS, tz="UTC"), "cutoff", min=bound)) == [0]
    assert "has no time zone" in inspect(pd.DatetimeIndex(MOMENTS), "cutoff", min=bound).errors[0]


@pytest.mark.parametrize(
    "bound", ["90min", "1h 30min", "1.5 hours", "01:30:00", pd.Timedelta("90min")]
)
def test_durations(bound):
    assert flagged(inspect(pd.to_timedelta([90, 91], "min"), "cutoff", max=bound)) == [1]


def test_bounds_of_the_wrong_kind_fail_the_run():
    assert (
        "holds dates, but the bounds are numbers"
        in inspect(pd.DatetimeIndex(MOMENTS), "cutoff", max=5).errors[0]
    )


def test_a_date_clipped_to_a_date_stays_a_date():
    days = pd.to_datetime(["2026-03-05", "2026-04-09"])
    clean = inspect(days, "cutoff", max="2026-03-31", action="clip").clean
    assert clean.x[1] == pd.Timestamp("2026-03-31")
