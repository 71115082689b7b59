import random
from datetime import date, datetime, time
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from outlier_checks.errors import DataError
from outlier_checks.spec.expressions.evaluate import evaluate, holds
from outlier_checks.spec.expressions.parser import parse
from tests.support import schema_of

INF = float("inf")
T = pd.Timestamp


def listed(series):
    return [None if pd.isna(value) else value for value in series.astype(object)]


def values(text, **columns):
    """Also checks that each row alone gives what it gives among the others."""
    table = pd.DataFrame(columns).rename(index=lambda row: -row)
    whole = evaluate(parse(text), table.__getitem__)
    assert whole.index.equals(pd.RangeIndex(len(table) if columns else 1))
    rows = [evaluate(parse(text), table.iloc[[row]].__getitem__) for row in range(len(table))]
    assert not columns or [listed(row)[0] for row in rows] == listed(whole)
    assert not columns or evaluate(parse(text), table.iloc[:0].__getitem__).empty
    return listed(whole)


@pytest.mark.parametrize("dtype", ["float64", "Float64", "double[pyarrow]", "category", object])
def test_random_expressions_agree_with_pandas(dtype):
    rng, numbers = random.Random(1), np.random.default_rng(1)
    plain = pd.DataFrame(numbers.integers(-8, 9, (200, 3)) / 4, columns=list("abc"))
    plain = plain.mask(numbers.random(plain.shape) < 0.1)
    table = plain.astype(dtype)

    def number(depth):
        if depth == 0:
            name = rng.choice("abc")
            return rng.choice([(name, plain[name]), ("2", pd.Series(2.0, plain.index))])
        (x, left), (y, right) = number(depth - 1), number(rng.randrange(depth))
        return rng.choice(
            [
                (f"({x} + {y})", left + right),
                (f"({x} - {y})", left - right),
                (f"({x} * {y})", left * right),
                (f"({x} / {y})", left / right),
                (f"({x} % {y})", left % right),
                (f"-{x}", -left),
                (f"log1p(abs({x}))", np.log1p(left.abs())),
                (f"round({x}, 1)", left.round(1)),
                (f"least({x}, {y})", np.minimum(left, right)),
                (f"greatest({x}, {y})", np.maximum(left, right)),
                (f"coalesce({x}, {y})", left.fillna(right)),
            ]
        )

    def condition(depth):
        if depth:
            (x, left), (y, right) = condition(depth - 1), condition(depth - 1)
            both = [(f"({x} and {y})", left & right), (f"({x} | {y})", left | right)]
            return rng.choice([*both, (f"(not {x})", ~left)])
        (x, left), (y, right) = number(1), number(1)
        gaps = left.isna() | right.isna()
        return rng.choice(
            [
                (f"{x} < {y}", (left < right).astype("boolean").mask(gaps)),
                (f"{x} != {y}", (left != right).astype("boolean").mask(gaps)),
                (f"{x} in [0, 0.5]", left.isin([0, 0.5]).astype("boolean").mask(left.isna())),
                (f"missing({x})", left.isna().astype("boolean")),
            ]
        )

    for _ in range(25):
        for text, expected in number(3), condition(2):
            if (expression := parse(text)).names:
                assert listed(evaluate(expression, table.__getitem__)) == listed(expected), text
        if expression.names:
            assert holds(expression, table.__getitem__).tolist() == expected.fillna(False).tolist()


@pytest.mark.parametrize(
    ("text", "a", "expected"),
    [
        ("a + a", np.array([100, -128], "int8"), [200, -256]),
        ("a - 2", np.array([1, 2**63 + 2], "uint64"), [-1, 2**63]),
        ("a * a", [2**40, 3], [2**80, 9]),
        ("abs(a)", [-(2**63), 3], [2**63, 3]),
        ("a + 1", pd.array([2**53, None], "Int64"), [2**53 + 1, None]),
        ("a == 9007199254740993", [2**53, 2**53 + 1], [False, True]),
        ("a / 0", [1, -1, 0], [INF, -INF, None]),
        ("7 // a", [2, -2, 0], [3, -4, INF]),
        ("7 % a", [2, -2, 0], [1, -1, None]),
        ("a ** -1 + a ** 0", [2, None], [1.5, None]),
        ("log(a)", [0, -1, 1], [-INF, None, 0]),
        ("sqrt(a)", pd.Series([2**80, None, 4], dtype=object), [2**40, None, 2]),
        ("round(a, -1)", [14, 26], [10, 30]),
        ("a == 0.1", np.array([0.1, 0.2], "float32"), [True, False]),
        ("a == 0.07", [Decimal("0.07"), None, 1], [True, None, False]),
        ("a * 1", pd.array([Decimal("0.07")], pd.ArrowDtype(pa.decimal128(9, 2))), [0.07]),
        ("a + 1", pd.arrays.SparseArray([1.0, np.nan]), [2, None]),
        ("a + (a == 1)", [True, False, None], [2, 0, None]),
        (f"a not in {list(range(20))}", [3, 30, None], [False, True, None]),
        ("missing(a)", [[1], "x", None], [False, False, True]),
    ],
)
def test_numbers(text, a, expected):
    assert values(text, a=a) == expected


def test_constants_alone():
    assert values("9**9**9") == [INF]
    assert values("hours('90min')") == [1.5]
    assert holds(parse("1 < 2"), {}.__getitem__).tolist() == [True]


@pytest.mark.parametrize(
    "dtype", [object, "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string()), "category"]
)
def test_text(dtype):
    a = pd.Series(["card", "5m", None, ""], dtype=dtype)
    assert values("a == 'card'", a=a) == [True, False, None, False]
    assert values("'5m' != a", a=a) == [True, False, None, True]
    assert values("a in ['5m', '']", a=a) == [False, True, None, True]
    assert values("a > 'b'", a=a) == [True, False, None, False]
    assert values("a == b", a=a, b=["card", "x", "x", None]) == [True, False, None, None]
    assert values("coalesce(a, 'none')", a=a) == ["card", "5m", "none", ""]


STAMPS = pd.Series(pd.to_datetime(["1969-12-31 23:30", None, "2026-07-01 00:15"]))
ZONED = STAMPS.dt.tz_localize("Europe/Berlin")


@pytest.mark.parametrize(
    "a",
    [
        *(STAMPS.dt.as_unit(unit) for unit in ("s", "ms", "us", "ns")),
        *(STAMPS.astype(dtype) for dtype in (object, "category", "timestamp[ms][pyarrow]")),
        *(ZONED.astype(dtype) for dtype in (object, "category", ZONED.dtype)),
        ZONED.astype(pd.ArrowDtype(pa.timestamp("ns", "Europe/Berlin"))),
        pd.Series(["1969-12-31 23:30", "", "2026-07-01T00:15:00.000000000"]),
        pd.Series(["1969-12-31T23:30:00+01:00", None, "2026-07-01 00:15Z"], dtype="category"),
    ],
    ids=lambda a: str(a.dtype),
)
def test_dates_are_read_on_their_own_clock(a):
    for part in ("hour", "weekday", "day", "month", "year"):
        assert values(f"{part}(a)", a=a) == listed(
            getattr(STAMPS.dt, part.replace("weekday", "day_of_week"))
        )
    assert values("date(a)", a=a) == listed(STAMPS.dt.normalize())
    assert values("a >= '2026-07-01'", a=a) == [False, None, True]
    assert values("a > '2026-07-01 00:15'", a=a) == [False, None, False]
    assert values("a < '9999-12-31'", a=a) == [True, None, True]
    assert values("hour(a + '45min')", a=a) == [0, None, 1]
    assert values("minutes(a - '2026-07-01')", a=a)[1:] == [None, 15]


def test_a_duration_across_a_change_of_clocks_is_the_time_that_passed():
    a, b = (
        pd.to_datetime([day]).tz_localize("Europe/Berlin") for day in ("2026-03-29", "2026-03-30")
    )
    assert values("hours(b - a)", a=a, b=b.tz_convert("UTC")) == [23]
    assert values("a + '1d'", a=a) == [T("2026-03-30 01:00", tz="Europe/Berlin")]


def test_dates_far_apart_do_not_wrap_round():
    a, b = (pd.to_datetime([day]).as_unit("ns") for day in ("1700-01-01", "2200-01-01"))
    days = (date(2200, 1, 1) - date(1700, 1, 1)).days
    assert values("days(b - a)", a=a, b=b) == [days]
    assert values("b - a", a=a, b=b)[0].days == days
    assert values("year(b + (b - a))", a=a, b=b) == [2700]


@pytest.mark.parametrize(
    "a", [pd.to_timedelta(["90min", None, "1s"]), ["01:30:00", None, "1 s"]], ids=["typed", "text"]
)
def test_durations(a):
    assert values("a >= '90min'", a=a) == [True, None, False]
    assert values("a / '1s'", a=a) == values("seconds(a)", a=a) == [5400, None, 1]
    assert values("a * 1.5", a=a) == [pd.Timedelta("135min"), None, pd.Timedelta("1500ms")]
    assert values("a / 0", a=a) == [None] * 3


@pytest.mark.parametrize("day", ["2004-03-10", date(2004, 3, 10), datetime(2004, 3, 10, 7)])
@pytest.mark.parametrize("clock", ["18:00:00", "18.00.00", "18:00", time(18), pd.Timedelta("18h")])
def test_a_date_and_a_time(day, clock):
    joined = values("datetime(a, b)", a=[day, day, None], b=[clock, None, clock])
    assert joined == [T("2004-03-10 18:00"), None, None]


@pytest.mark.parametrize("dtype", [object, float, "Int64", "string", "category", "datetime64[s]"])
def test_a_column_with_no_values_is_missing_throughout(dtype):
    a = pd.Series([None, None], dtype=dtype)
    for text in ("a + 1", "hour(a) > 1", "a == 'x'", "not a", "days(a - '2026-01-01')"):
        assert values(text, a=a) == [None, None]
    assert values("a or b", a=a, b=[True, False]) == [True, None]
    assert values("coalesce(a, b)", a=a, b=["x", None]) == ["x", None]
    assert values("missing(a)", a=a) == [True, True]
    assert holds(parse("a > 0"), lambda name: a).tolist() == [False, False]


@pytest.mark.parametrize(
    ("text", "a", "message"),
    [
        ("a * 2", ["ten"], "column \"a\" is text such as 'ten', but \\* needs a number"),
        ("a == 'card'", [1], 'column "a" is a number'),
        ("hour(a)", [1.5], "hour needs a date"),
        ("hour(a)", ["2026-03-01", "soon"], "column \"a\".*'soon' is not a date"),
        ("hour(a)", ["2026-03-01 10:00", "2026-03-01 10:00Z"], "some dates have a time zone"),
        ("hours(a)", ["1h", "soon"], "column \"a\".*'soon' is not a duration"),
        ("a > '2026-03-01 10:00Z'", [T("2026-03-01")], 'column "a".*time zone'),
        ("a > 1", [1, "x"], 'column "a" is of mixed'),
        ("a > 'low'", pd.Categorical(["high"], ["low", "high"], ordered=True), "list the ones"),
        ("a", [1], 'column "a" is a number, where a condition is needed'),
    ],
)
def test_a_wrong_type_names_the_column(text, a, message):
    with pytest.raises(DataError, match=message):
        holds(parse(text), lambda name: pd.Series(a))


@pytest.mark.parametrize("nothing", [None, ""])
def test_a_partition_with_no_dates_is_judged_with_the_others(nothing):
    start = pd.date_range("2026-03-01", periods=40, freq="h", tz="UTC")
    end = pd.Series(start + pd.to_timedelta([*range(39), 900], "min")).astype(str)
    table = pd.DataFrame({"start": start, "end": end.where(end.index >= 10, nothing)})
    schema = schema_of({"method": "iqr", "columns": ["took"]}, derived={"took": "end - start"})
    for each in table, dd.from_pandas(table, npartitions=4):
        result = schema.inspect(each)
        assert not result.errors
        assert result.summary[["flagged", "unjudged"]].to_numpy().tolist() == [[1, 10]]
