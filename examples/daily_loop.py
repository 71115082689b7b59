"""The daily loop: judge each load against those before it, record it, and accept a real change."""

from pathlib import Path

import numpy as np
import pandas as pd

import outlier_checks as oc

rng = np.random.default_rng(0)


def load(day: pd.Timestamp) -> pd.DataFrame:
    """Stands in for your source. It fails twice in March, and then its fares go up for good."""
    rows = rng.poisson(600 if day.day_of_week >= 5 else 1000)
    distance = rng.lognormal(1, 0.4, rows)
    trips = pd.DataFrame(
        {
            "month": day.month,
            "payment": rng.choice(["card", "cash", "app"], rows, p=[0.6, 0.3, 0.1]),
            "distance": distance,
            "fare": distance * (6 if day >= pd.Timestamp("2026-03-16") else 4),
        }
    )
    if day == pd.Timestamp("2026-03-03"):
        return trips.head(412)
    if pd.Timestamp("2026-03-09") <= day <= pd.Timestamp("2026-03-11"):
        return trips.assign(distance=trips.distance * 1.609)
    return trips


schema = oc.load_schema({"batch": {"rows": {"min": 100}}})
path = Path("trips.history.json")
oc.History().save(path)  # Once, at set-up, so that a mistyped path is an error later.

for day in pd.date_range("2026-01-19", "2026-03-31"):
    history = oc.History.load(path)
    result = schema.inspect(load(day), history=history, batch=day)
    result.history.save(path)  # A batch that failed is recorded too, and sets no limits.
    for reason in result.failures:
        print(f"{day:%Y-%m-%d}  {reason}")

    if day == pd.Timestamp("2026-03-17"):  # Someone has looked, and the new fares are right.
        oc.History.load(path).accept(day).save(path)
        print(f"{day:%Y-%m-%d}  accepted")
