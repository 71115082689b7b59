"""Simulated streams of batches, with nothing wrong in them."""

import numpy as np
import pandas as pd


def orders(rows, seed=0, price=1.0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "fare": (price * rng.lognormal(2.5, 0.6, rows)).round(2),
            "distance": rng.lognormal(0.8, 0.5, rows).round(3),
            "tip": np.where(rng.random(rows) < 0.3, 0, rng.gamma(4, 30, rows).round(2)),
            "rating": np.where(rng.random(rows) < 0.04, np.nan, rng.integers(1, 6, rows)),
            "payment": rng.choice(["card", "cash", "app", "gift"], rows, p=[0.6, 0.25, 0.14, 0.01]),
        }
    )


def stream(count, freq="D", rows=1000, weekend=1.0, growth=0.0, start="2026-01-05", seed=0):
    """Batches by their moment. Hourly ones follow the time of day, and monthly ones the year."""
    rng, batches = np.random.default_rng(seed), {}
    for number, moment in enumerate(pd.date_range(start, periods=count, freq=freq)):
        size = rows * (1 + growth) ** number * rng.lognormal(0, 0.03)
        if freq in ("h", "D") and moment.weekday() >= 5:
            size *= weekend
        if freq == "h":
            size *= 1.1 - np.cos(moment.hour / 24 * 2 * np.pi)
        if freq == "MS" and moment.month == 12:
            size *= 1.8
        price = (1 + growth / 2) ** number
        batches[moment] = orders(rng.poisson(size), rng.integers(2**32), price)
    return batches


def with_clock(batches):
    """Adds columns that move on with time, under names that give no hint of it."""
    moments, first, stamped = list(batches), 1, {}
    for number, (moment, batch) in enumerate(batches.items()):
        step = moments[number + 1] - moment if moments[number + 1 :] else moments[1] - moments[0]
        times = pd.DatetimeIndex(moment + step * np.linspace(0, 0.999, len(batch)))
        parts = [
            *(times, times.date, times.as_unit("s").asi8),
            *(times.year, times.quarter, times.month, times.day, times.day_of_week, times.hour),
            *(times.day_of_year, times.isocalendar().week.to_numpy(int), times.day_of_week >= 5),
            *(times.month_name(), times.day_name(), times.strftime("%Y-%m")),
            *(np.arange(first, first + len(batch)), number + 1, f"run-{number * 7919:x}"),
        ]
        stamped[moment] = batch.assign(**{f"c{n}": part for n, part in enumerate(parts)})
        first += len(batch)
    return stamped
