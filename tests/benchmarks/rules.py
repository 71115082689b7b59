"""Derived values with a condition, and the series methods, beside the same in pandas by hand."""

from functools import partial

import numpy as np
import pandas as pd

import outlier_checks as oc
from tests.benchmarks.models import Job, dropping

ROWS = 10**6
SPEED = """
derived:
  speed: distance / hours(dropoff - pickup)
outliers:
  - {method: iqr, columns: [speed], where: "payment == 'card' and fare > 0", action: drop}
"""


def speed_by_hand(trips):
    speed = trips.distance / ((trips.dropoff - trips.pickup).dt.total_seconds() / 3600)
    card = (trips.payment == "card") & (trips.fare > 0)
    first, third = speed[card].quantile([0.25, 0.75])
    reach = 1.5 * (third - first)
    return trips[~card | speed.between(first - reach, third + reach)]


def derived_with_where():
    rng = np.random.default_rng(0)
    pickup = pd.Timestamp("2026-03-01") + pd.to_timedelta(rng.integers(0, 2_600_000, ROWS), "s")
    seconds = rng.integers(120, 3000, ROWS)
    trips = pd.DataFrame(
        {
            "pickup": pickup,
            "dropoff": pickup + pd.to_timedelta(seconds, "s"),
            "distance": seconds / 3600 * rng.lognormal(2.5, 0.2, ROWS),
            "fare": rng.normal(14, 6, ROWS),
            "payment": rng.choice(["card", "cash", "dispute"], ROWS, p=[0.7, 0.28, 0.02]),
        }
    )
    rivals = {"pandas by hand": (partial(speed_by_hand, trips), 2)}
    return Job(trips, partial(oc.load_schema(SPEED).validate, trips), rivals, pd.DataFrame.equals)


def spikes_by_hand(table):
    """The usual shortcut: a rolling median of each row's distance from its own window's median."""
    series = table.set_index("at").x
    distance = (series - series.rolling("100s", center=True).median()).abs()
    mad = distance.rolling("100s", center=True).median()
    return table[(distance <= 3.5 * 1.4826 * mad).to_numpy()]


def hampel_over_time(regular):
    rng = np.random.default_rng(0)
    gaps = np.full(ROWS, 1000) if regular else rng.exponential(1000, ROWS).round()
    at = pd.Timestamp("2026-03-01") + pd.to_timedelta(gaps.cumsum(), "ms")
    table = pd.DataFrame({"at": at, "x": rng.normal(50, 5, ROWS)})
    ours = dropping(table, "hampel", columns=["x"], order_by="at", window="100s")
    rivals = {"pandas, inexact": (partial(spikes_by_hand, table), 2)}
    return Job(table, ours, rivals, lambda a, b: len(a.index.symmetric_difference(b.index)) < 2000)


def runs_by_hand(table):
    runs = table.x.diff().ne(0).cumsum()
    return table[runs.groupby(runs).transform("size") <= 50]


def stuck():
    values = np.random.default_rng(0).normal(50, 5, ROWS).round(1)
    values[5000:5200] = values[5000]
    table = pd.DataFrame({"x": values})
    rivals = {"pandas, a fixed length": (partial(runs_by_hand, table), 2)}
    return Job(table, dropping(table, "stuck"), rivals, pd.DataFrame.equals)


RULE_JOBS = {
    "iqr on a derived column with where, 1M": derived_with_where,
    "hampel, 1M, window 100s, regular times": partial(hampel_over_time, True),
    "hampel, 1M, window 100s, irregular times": partial(hampel_over_time, False),
    "stuck, 1M": stuck,
}
