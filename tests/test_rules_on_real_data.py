"""Derived values, conditions and series rules, in YAML alone, against pandas by hand."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import outlier_checks as oc
from tests.support import flagged

RIDES = Path(__file__).parents[1] / "schemas" / "rides.yaml"
PARTS = "fare_amount extra mta_tax tip_amount tolls_amount improvement_surcharge".split()
TIMES = ["tpep_pickup_datetime", "tpep_dropoff_datetime"]


@pytest.fixture(scope="module")
def taxi_file(reference):
    return reference / "real" / "nyc_taxi_2019_03.csv"


@pytest.fixture(scope="module")
def by_hand(taxi_file):
    """The rows that each rule of the schema should flag."""
    taxi = pd.read_csv(taxi_file, parse_dates=TIMES)
    hours = (taxi.tpep_dropoff_datetime - taxi.tpep_pickup_datetime).dt.total_seconds() / 3600
    gap = taxi.total_amount - taxi[[*PARTS, "congestion_surcharge"]].sum(axis=1)
    share = (taxi.tip_amount / taxi.fare_amount)[(taxi.payment_type == 1) & (taxi.fare_amount > 0)]
    deviation = share - share.median()
    masks = {
        "duration": ~hours.between(0, 6),
        "speed": taxi.trip_distance / hours > 80,
        "total": (gap.abs() > 0.01) & (taxi.VendorID == 2),
        "tip": deviation > 6 * 1.4826 * deviation.abs().median(),
    }
    assert all(mask.any() for mask in masks.values())
    return {name: mask.index[mask].tolist() for name, mask in masks.items()}


@pytest.mark.parametrize(
    "read",
    [
        lambda path: pd.read_csv(path, parse_dates=TIMES),
        pd.read_csv,
        lambda path: pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow"),
        lambda path: pl.read_csv(path, try_parse_dates=True, infer_schema_length=None),
    ],
    ids=["dates", "dates as text", "arrow", "polars"],
)
def test_speed_total_and_tip_share_of_taxi_rides(taxi_file, by_hand, read):
    taxi = read(taxi_file)
    result = oc.load_schema(RIDES).inspect(taxi)
    assert not result.errors
    assert result.outliers.groupby("rule").row.agg(sorted).to_dict() == by_hand
    assert len(result.clean) == len(taxi) - len({*by_hand["speed"], *by_hand["duration"]})
    assert list(result.clean.columns) == list(taxi.columns)
    reason = result.outliers.query("rule == 'tip'").reason.iloc[0]
    assert "tip_amount" in reason
    assert "fare_amount" in reason


def test_the_command_finds_the_same_rides(taxi_file, by_hand, run):
    done = run("clean", RIDES, taxi_file, "-o", "clean.csv")
    assert done.exit_code == 0, done.output
    for rule, rows in by_hand.items():
        assert re.search(rf"{rule}\b.*\b{len(rows)} of ", done.output), done.output
    dropped = {*by_hand["speed"], *by_hand["duration"]}
    header, *lines = taxi_file.read_text().splitlines()
    kept = [line for row, line in enumerate(lines) if row not in dropped]
    assert Path("clean.csv").read_text().splitlines() == [header, *kept]


@pytest.mark.parametrize(("order_by", "window"), [("[day, hour]", 25), ("at", "24h")])
def test_a_wind_speed_of_1048_is_replaced_by_its_windows_median(reference, order_by, window):
    weather = pd.read_parquet(reference / "daily" / "weather.parquet")
    weather = weather.sample(frac=1, random_state=0)
    schema = oc.load_schema(f"""
        derived:
          at: day + hour * '1h'
        outliers:
          - method: hampel
            columns: [wind_speed]
            group_by: [origin]
            order_by: {order_by}
            window: {window}
            min_deviation: 40
            action: replace
    """)
    result = schema.inspect(weather)
    wild = weather.wind_speed.idxmax()
    station = weather[weather.origin == weather.origin[wild]].dropna(subset="wind_speed")
    station = station.assign(at=station.day + pd.to_timedelta(station.hour, "h")).sort_values("at")
    medians = station[["at", "wind_speed"]].rolling(window, on="at", center=True).median()
    assert result.outliers.value.round().tolist() == [1048]
    assert result.outliers.expected.tolist() == [medians.wind_speed[wild]]
    weather.loc[wild, "wind_speed"] = medians.wind_speed[wild]
    pd.testing.assert_frame_equal(result.clean, weather)


@pytest.mark.parametrize("decimals", [6, 1, 0])
def test_200_stuck_readings_of_a_machine(reference, decimals):
    readings = pd.read_csv(reference / "real" / "nab_machine_temperature.csv").round(decimals)
    schema = oc.load_schema("outliers:\n- {method: stuck, columns: [value], order_by: timestamp}")
    assert flagged(schema.inspect(readings)) == []
    start = next(row for row in range(6000, 7000) if readings.value[row] != readings.value[row - 1])
    readings.loc[start : start + 199, "value"] = readings.value[start]
    result = schema.inspect(readings)
    assert flagged(result) == list(range(start, start + 200))
    assert (
        "is one of 200 equal values in a row, where the usual run is" in result.outliers.reason[0]
    )


def test_rounded_weather_and_dry_spells_are_not_stuck(reference):
    weather = pd.read_parquet(reference / "daily" / "weather.parquet")
    columns = [*weather.select_dtypes("float")]
    rule = {
        "method": "stuck",
        "columns": columns,
        "order_by": ["day", "hour"],
        "group_by": "origin",
    }
    result = oc.load_schema({"outliers": [rule]}).inspect(weather)
    assert flagged(result) == []
    assert result.summary.unjudged.tolist() == weather[columns].isna().sum().tolist()


def test_a_file_with_days_and_dotted_times_apart(run):
    at = pd.date_range("2004-03-10 18:00", periods=300, freq="h")
    level = np.linspace(0, 300, 300).round(1) + 80 * (np.arange(300) == 100)
    table = pd.DataFrame({"Date": at.strftime("%d/%m/%Y"), "Time": at.strftime("%H.%M.%S")})
    table.assign(level=level).sample(frac=1, random_state=0).to_csv("air.csv", index=False)
    Path("air.yaml").write_text(
        "derived: {at: 'datetime(Date, Time)'}\n"
        "outliers: [{method: hampel, columns: [level], order_by: at, window: 1d, action: drop}]"
    )
    done = run("clean", "air.yaml", "air.csv", "-o", "clean.csv")
    assert done.exit_code == 0, done.output
    assert set(level) - set(pd.read_csv("clean.csv").level) == {level[100]}
