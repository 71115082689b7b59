"""A reference, a later batch with every kind of trouble in it, and rules that SQL must agree on."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

import outlier_checks as oc
from outlier_checks.detectors import BUILT_IN
from outlier_checks.sql.query import flagged_rows
from tests.databases.kinds import as_arrow
from tests.support import REQUIRED_OPTIONS

ODD_NAME = 'it\'s a "name"; `100%` ?'
ODD_ZONE = "O'Hare \\ {{ 1 }} ${x} é\n"


def trips(seed, *, later=False, rows=600):
    rng = np.random.default_rng(seed)

    def some(share, values, others):
        return np.where(rng.random(rows) < share * (1 + 4 * later), values, others)

    zones = rng.choice(["a", "A", "", None, ODD_ZONE], rows)
    zones[:2] = "few"
    zones = some(0.04 * later, rng.choice(["new", "few"], rows), zones)
    x = rng.lognormal(2, 0.4, rows) * np.where(zones == "A", 3, 1)
    x = some(0.004, rng.choice([0, -1, np.inf, -np.inf, -999, 1e300], rows), x)
    x = some(0.1 * later, x * rng.lognormal(0, 2, rows), x)
    y = some(0.02, np.nan, np.abs(x.clip(-50, 50)) / 2 + rng.lognormal(0, 0.3, rows))
    start = np.datetime64("2026-03-01") + rng.integers(0, 4 * 86_400 * 10**6, rows).astype("m8[us]")
    start = some(0.01, start + rng.integers(-900, 900, rows) * np.timedelta64(1, "D"), start)
    start[:2] = ["2026-03-03T23:59:59.999999", "2026-03-04"]
    took = (rng.lognormal(6, 0.6, rows) * 1e6).astype("m8[us]")
    tip = some(0.03 * later, rng.choice([0.01, 0.4, 400], rows), rng.lognormal(1, 0.2, rows))
    columns = {
        "id": np.arange(rows),
        "zone": pd.array(zones, "string"),
        "x": x,
        ODD_NAME: y,
        "y": y,
        "tip": np.where(rng.random(rows) < np.where(zones == "a", 0.3, 0.002), 0, tip),
        "count": pd.Series(rng.zipf(2.5, rows) - 1, dtype="Int64").where(rng.random(rows) < 0.9),
        "level": some(0.004, 77, rng.choice([1, 2.5, 0.1, 1e-5, 2e7, np.nan], rows)),
        "narrow": some(0.01, 0.3, rng.choice([0.1, 0.2], rows)).astype("float32"),
        "serial": 2**60 + some(0.01, 100, 0) + rng.integers(0, 20, rows),
        "paid": rng.random(rows) < 0.8,
        "kind": some(0.004, rng.choice(["Car", "07", "n/a"], rows), rng.choice(["car", "7"], rows)),
        "start": start,
        "stop": some(0.01, np.datetime64("NaT", "us"), start + took),
        "zoned": pd.to_datetime(start, utc=True),
        "hourly": pd.to_datetime(start, utc=True).floor("12h"),
        "took": took,
    }
    table = as_arrow(pd.DataFrame(columns))
    table = table.set_column(2, "x", pa.array(x, mask=rng.random(rows) < 0.03))
    fares = [Decimal(f"{fare:.2f}") for fare in rng.choice([7, 7.5, 9.99, 12.1], rows)]
    table = table.append_column("fare", pa.array(fares, pa.decimal128(10, 2)))
    return table.append_column("day", table["start"].cast(pa.date32()))


def rule(method, columns="x", **options):
    return {"method": method, "columns": columns, **options}


def where(condition):
    """Flags just the rows of which the condition is true."""
    return rule("cutoff", "id", max=-1, where=condition)


FENCES = [
    name
    for name, kind in BUILT_IN.items()
    if kind.has_fences and kind.has_region and name != "hampel"
]
GROUPED = [{}, *({"group_by": "zone", "unjudged": how} for how in (None, "skip", "pooled"))]
DERIVED = {
    "speed": "x / hours(stop - start)",
    "span": "stop - start",
    "hour": "hour(start) // 8",
    "calendar_day": "date(zoned)",
    "long": "x > 8",
    "either": "coalesce(zone, kind)",
}
CASES = {
    "fences": [
        rule(method, **REQUIRED_OPTIONS.get(method, {}), **options)
        for method in FENCES
        for options in GROUPED[:2]
    ]
    + [rule("iqr", [ODD_NAME]), rule("quantile", "fare", upper=0.6)],
    "groups": [rule("iqr", **options) for options in GROUPED]
    + [
        rule("mad", group_by=by)
        for by in [*"count level narrow paid fare day hourly kind".split(), ["zone", "paid"]]
    ]
    + [rule("mad", group_by=by) for by in ("hour", "calendar_day", "long", "either")],
    "log": [
        rule(method, column, transform="log", **options)
        for method, column in [("iqr", "x"), ("mad", "tip")]
        for options in [*GROUPED, {"side": "upper"}, {"side": "lower"}, {"min_deviation": 9}]
    ],
    "options": [
        rule("iqr", ignore=[-999, 0]),
        rule("iqr", side="lower"),
        rule("mad", min_deviation=15),
        rule("mad", min_deviation="150%", group_by="zone"),
        rule("mad", min_deviation=30, group_by="zone", unjudged="pooled"),
        rule("auto", "tip"),
        rule("auto", "tip", min_deviation=1),
        rule("auto", "tip", group_by="zone", min_deviation=2.5),
        rule("auto", "tip", group_by="zone"),
        rule("iqr", "serial"),
        rule("iqr", "start"),
        rule("mad", "zoned", min_deviation="100d"),
        rule("iqr", "day", ignore=["2026-03-02"]),
        rule("iqr", "speed", where="paid and x > 0"),
        rule("iqr", "span", transform="log"),
        rule("quantile", "narrow", upper=0.9),
    ],
    "cutoff": [
        rule("cutoff", min=5),
        rule("cutoff", max=20, ignore=[1e300]),
        rule("cutoff", "narrow", max=0.2),
        rule("cutoff", "fare", max=9.99),
        rule("cutoff", "serial", max=2**60 + 10),
        rule("cutoff", "start", min=date(2026, 3, 2), max=date(2026, 3, 3)),
        rule("cutoff", "zoned", max="2026-03-03 12:00:00+09:00"),
        rule("cutoff", "day", max="2026-03-03"),
        rule("cutoff", "span", max="15min"),
    ],
    "rare": [rule("rare", "kind", min_frequency=5, **options) for options in GROUPED]
    + [
        rule("rare", column, min_frequency=15)
        for column in "zone count level narrow day hourly calendar_day".split()
    ]
    + [
        rule("rare", "kind", ignore=["n/a"]),
        rule("rare", "x"),
        rule("rare", "paid", min_frequency=0.3),
    ],
    "ellipsoids": [
        rule(method, ["x", "y"], ignore=[1e300, -999], **options)
        for method in ("mahalanobis", "mcd")
        for options in [*GROUPED, {"transform": "log"}]
    ]
    + [rule("mcd", ["x", "y", ODD_NAME, "start"]), rule("mcd", ["tip", "x"], transform="log")],
    "expressions": [
        where(condition)
        for condition in [
            "y / count > 9",
            "missing(count / count)",
            "x - x == 0 and not y < 4",
            "x > 9 or y > 6",
            "-y // 3 == -2",
            "(count - 5) % 3 == 1",
            "(y - 5) ** 0.5 > 1 or count ** -1 > 5",
            "sqrt(x - 8) < 1",
            "log(count) < 0.5",
            "log1p(y) > 2",
            "round(count / 2) == 0",
            "round(y, 1) == 4.5 or round(y, -1) == 10",
            "least(x, y, count) < 1",
            "greatest(x, y) < 8",
            "abs(coalesce(y, count, 9) - 5) > 3",
            "missing(y) or missing(zone) or missing(stop)",
            "zone == 'a'",
            "zone not in ['A', '']",
            "zone < kind",
            'zone == "O\'Hare \\\\ {{ 1 }} ${x} é\n"',
            "y > level",
            "stop > start",
            "count in [1, 2]",
            "narrow == 0.1",
            "paid == False",
            "(x > 8) + (y > 5) == 1",
            "hour(zoned) < 6 and weekday(start) == 0",
            "day(start) == 2 or month(zoned) == 5 or year(day) == 2027",
            "day == '2026-03-02'",
            "start + '12h' >= '2026-03-03'",
            "minutes((stop - start) * 1.5) > 12",
        ]
    ],
    "durations": [
        rule("iqr", "took"),
        rule("cutoff", "took", max="10min"),
        where("hour(datetime(day, took * 50)) > 5"),
    ],
}


def assert_sql_agrees(case, dialect, put, run, seed=0):
    """`put` makes the table trips from Arrow, and `run` gives the rows of a query."""
    rules = [{**each, "name": f"r{at:02}"} for at, each in enumerate(CASES[case])]
    rules = [{k: v for k, v in each.items() if v is not None} for each in rules]
    schema = oc.load_schema(
        {"derived": DERIVED, "outliers": rules, "defaults": {"severity": "warn"}}
    )
    schema, batch = schema.with_baseline(schema.fit(trips(seed))), trips(seed + 1, later=True)
    result = schema.inspect(batch)
    assert not result.errors
    put(batch)
    found = run(f"SELECT id, outlier_rules FROM ({flagged_rows(schema, 'trips', dialect)}) AS q")
    assert len(found) == len({row for row, _ in found})
    for written, title in zip(rules, result.summary.rule, strict=True):
        expected = set(result.outliers.row[result.outliers.rule == title])
        assert 0 < len(expected) < len(batch), written
        assert {row for row, names in found if title in names.split("; ")} == expected, written
