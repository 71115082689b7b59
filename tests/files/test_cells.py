import pandas as pd
import pandera.pandas as pa
import pytest

from outlier_checks.errors import FileError
from outlier_checks.needs import ColumnNeed
from tests.files.helpers import AMOUNT, DAY, column_file, values, written


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "\u22122"], [1234.5, 1234, -2]),
        (["1\xa0234,5", " +1,5e+2 "], [1234.5, 150]),
        (["1.234", "inf"], [1.234, float("inf")]),
        (["NA", "null", "NaN", "#N/A", "", "1"], [None] * 5 + [1]),
        (["9007199254740993", ""], [2**53 + 1, None]),
    ],
)
def test_numbers(read, cells, expected):
    table = read(column_file("amount", cells), AMOUNT)
    assert (values(table, "amount"), table.problems) == (expected, [])


@pytest.mark.parametrize("bad", ["12 kg", "0x10", "1,5", "1,23.4", "1+2", "#DIV/0!", "5%"])
def test_a_bad_number_is_reported(read, bad):
    (problem,) = read(column_file("amount", ["1.5", "2.5", bad]), AMOUNT).problems
    assert (problem.line, problem.rows, problem.column) == (4, (2,), "amount")


@pytest.mark.parametrize(
    ("need", "cell", "delimiter", "setting", "expected"),
    [
        (AMOUNT, "1,234", ",", {"decimal": "."}, 1234),
        (AMOUNT, "1.234", ";", {"decimal": ","}, 1234),
        (DAY, "03/04/2026", ",", {"date_order": "mdy"}, pd.Timestamp("2026-03-04")),
    ],
)
def test_ambiguity_is_refused_until_a_setting_decides(
    read, need, cell, delimiter, setting, expected
):
    content, (key,) = column_file(need.name, [cell], delimiter), setting
    with pytest.raises(FileError, match=f'line 2: .*--{key.replace("_", "-")} .*"{key}"'):
        read(content, need)
    assert values(read(content, need, **setting), need.name) == [expected]
    assert values(read(content), need.name) == [cell]


def test_another_column_settles_the_decimal_mark(read):
    assert values(read("x;amount\n1,5;1.234\n2,5;7\n", AMOUNT, only_needed=True), "amount") == [
        1234,
        7,
    ]


@pytest.mark.parametrize(
    ("cell", "moment", "a_day_later"),
    [
        ("2026-03-14", "2026-03-14", "2026-03-15"),
        ("20260314", "2026-03-14", "20260315"),
        ("03.04.26", "2026-04-03", "04.04.26"),
        ("3/14/2026 1:05 PM", "2026-03-14 13:05", "3/15/2026 1:05 PM"),
        ("31 Mar 2026", "2026-03-31", "01 Apr 2026"),
        ("March 14, 2026", "2026-03-14", "March 15, 2026"),
        ("2026-03-14T01:02:03.50Z", "2026-03-14 01:02:03.5Z", "2026-03-15T01:02:03.50Z"),
        ("2026-03-14 01:00+05:30", "2026-03-13 19:30Z", "2026-03-15 01:00+05:30"),
    ],
)
def test_dates_are_read_and_changed_in_their_own_format(read, cell, moment, a_day_later):
    table = read(column_file("day", [cell]), DAY)
    assert values(table, "day") == [pd.Timestamp(moment)]
    changed = {"day": table.frame["day"] + pd.Timedelta(days=1)}
    assert written(table, changed=changed).decode() == column_file("day", [a_day_later])


@pytest.mark.parametrize("bad", ["2026-02-30", "46092", "2026-03-01 25:00", "2026-03-01T01:00Z"])
def test_a_bad_date_is_reported(read, bad):
    (problem,) = read(column_file("day", ["2026-03-01", "2026-03-02", bad]), DAY).problems
    assert bad in problem.message


def test_durations(read):
    table = read(column_file("amount", ["26:30:00", "90 min", "1d", "PT1H", "1,5 h", "90"]), AMOUNT)
    assert (table.frame["amount"].dropna() / pd.Timedelta(hours=1)).tolist() == [26.5, 1.5, 24, 1]
    assert len(table.problems) == 2
    assert b"25:00:00" in written(table, changed={"amount": pd.Series([pd.Timedelta(hours=25)])})


@pytest.mark.parametrize(
    ("dtype", "cells"),
    [
        *[(dtype, ["1", "2.0"]) for dtype in ["float64", "float32", "int64", "uint8", "Float64"]],
        *[(dtype, ["007", "NA"]) for dtype in ["str", "string", "object", "category"]],
        *[(dtype, ["2026-03-01"]) for dtype in ["datetime64[ns]", "datetime64[ns, CET]", "date"]],
        ("Int64", ["1", ""]),
        ("bool", ["TRUE", "0"]),
        ("boolean", ["yes", ""]),
        ("timedelta64[ns]", ["01:00:00"]),
    ],
)
def test_a_declared_dtype_passes_pandera_without_coercion(read, dtype, cells):
    column = pa.Column(dtype, nullable=True)
    table = read(column_file("x", cells), ColumnNeed("x", dtype=str(column.dtype)))
    assert not table.problems
    pa.DataFrameSchema({"x": column}).validate(table.frame)


def test_a_declared_integer_is_never_rounded_or_wrapped(read):
    table = read(column_file("x", ["127", "1.5", "128"]), ColumnNeed("x", dtype="int8"))
    assert (values(table, "x"), len(table.problems)) == ([127, None, None], 2)


def test_more_text_can_mean_missing(read):
    need = ColumnNeed("x", kind="number", ignore=("err",))
    table = read(column_file("x", ["err", "-", "1"]), need, missing=["-"])
    assert (values(table, "x"), table.problems) == ([None, None, 1], [])


def test_times_with_dots(read):
    assert values(read("day\n10.03.2026 18.00.00\n", DAY), "day") == [
        pd.Timestamp("2026-03-10 18:00")
    ]
    for kind in ("duration", "quantity"):
        table = read("n,t\n1,18.00.00\n2,19.30.00\n", ColumnNeed("t", kind=kind))
        assert values(table, "t") == [pd.Timedelta(hours=18), pd.Timedelta(hours=19.5)]


@pytest.mark.parametrize(
    ("need", "usual", "last", "expected"),
    [
        (DAY, "01/02/2026", "01/13/2026", pd.Timestamp("2026-01-02")),
        (DAY, "01/01/2026", "13/01/2026", pd.Timestamp("2026-01-01")),
        (AMOUNT, "1,234", "1,5", 1.234),
        (AMOUNT, "1", "2.5", 1),
        (ColumnNeed("x"), "1", "one", "1"),
    ],
)
def test_the_last_cells_can_decide_a_column(read, need, usual, last, expected):
    table = read(column_file(need.name, [usual] * 500 + [last] * 20), need)
    assert (values(table, need.name)[0], table.problems) == (expected, [])
