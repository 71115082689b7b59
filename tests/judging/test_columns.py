from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.support import flagged, inspect, schema_of

NUMBERS = [1, 2, 3, 4, None, 99]
DAYS = [None if n is None else date(2026, 1, 1) + timedelta(n) for n in NUMBERS]
DECIMALS = [None if n is None else Decimal(n) / 4 for n in NUMBERS]
COLUMNS = {
    "float32": pd.Series(NUMBERS, dtype="float32"),
    "UInt8": pd.Series(NUMBERS, dtype="UInt8"),
    "arrow int": pd.Series(NUMBERS, dtype="int16[pyarrow]"),
    "objects": pd.Series(NUMBERS, dtype=object),
    "mixed objects": pd.Series([1, 2.0, Decimal(3), 4, pd.NA, 99], dtype=object),
    "decimals": pd.Series(DECIMALS),
    "arrow decimals": pd.Series(DECIMALS, dtype=pd.ArrowDtype(pa.decimal128(6, 2))),
    "dates": pd.Series(DAYS),
    "arrow dates": pd.Series(DAYS, dtype="date32[pyarrow]"),
    "seconds": pd.Series(DAYS, dtype="datetime64[s]"),
    "zoned": pd.Series(DAYS, dtype="datetime64[ns]").dt.tz_localize("Asia/Tokyo"),
    "arrow timestamps": pd.Series(DAYS, dtype="datetime64[us]").astype("timestamp[us][pyarrow]"),
    "durations": pd.to_timedelta(pd.Series(NUMBERS), unit="min"),
}
UNREPAIRABLE = {
    "category": pd.Series(NUMBERS, dtype="category"),
    "sparse": pd.Series(NUMBERS, dtype="float64").astype("Sparse[float]"),
}


@pytest.mark.parametrize("name", [*COLUMNS, *UNREPAIRABLE])
def test_every_dtype_is_judged_and_comes_back(name):
    column = (COLUMNS | UNREPAIRABLE)[name].rename("x")
    result = inspect(column, "iqr", action="drop")
    pd.testing.assert_series_equal(result.clean.x, column.head(5))
    assert result.outliers.value[0] == column[5]
    assert "IQR fence" in result.outliers.reason[0]


@pytest.mark.parametrize("name", COLUMNS)
def test_every_dtype_is_clipped_and_nullified_in_place(name):
    column = COLUMNS[name].rename("x")
    clipped, emptied = (inspect(column, "iqr", action=a).clean.x for a in ("clip", "nullify"))
    # The quartiles are 2 and 4, so the fence stands three steps above the fourth value.
    assert clipped[5] == column[3] + 3 * (column[3] - column[2])
    assert pd.isna(emptied[5])
    for repaired in (clipped, emptied):
        pd.testing.assert_series_equal(repaired.head(5), column.head(5))


@pytest.mark.parametrize("name", UNREPAIRABLE)
def test_a_column_that_cannot_be_clipped_says_so(name):
    assert (
        'column "x" cannot be clipped'
        in inspect(UNREPAIRABLE[name], "iqr", action="clip").errors[0]
    )


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (["1", "2", "12 kg", "4"], "'12 kg' in row 2"),
        ([1, 2, "three", 4], "'three' in row 2"),
        ([True, False, True, True], "bool"),
        ([[1], [2], [3], [4]], "list"),
        ([1j, 2, 3, 4], "complex"),
    ],
)
def test_what_is_not_a_quantity_fails_the_run(values, said):
    result = inspect(values, "iqr", severity="warn")
    assert not result.passed
    assert 'column "x"' in result.errors[0]
    assert said in result.errors[0]
    assert result.summary.status.tolist() == ["error"]


@pytest.mark.parametrize("listed", [False, True])
def test_a_missing_or_repeated_column_fails_the_run(listed):
    schema = schema_of(
        {"method": "iqr", "columns": ["fare"]}, columns={"fare": {}} if listed else {}
    )
    (missing,) = schema.inspect(pd.DataFrame({"Fare": [1]})).errors
    assert missing == 'column "fare" is not in the table; did you mean "Fare"?'
    repeated = schema.inspect(pd.DataFrame([[1, 2]], columns=["fare", "fare"])).errors
    assert 'columns are named "fare"' in repeated[-1]


@pytest.mark.parametrize("dtype", ["float64", object, "string", "Int64", "datetime64[ns]"])
@pytest.mark.parametrize("rows", [0, 5])
@pytest.mark.parametrize(
    "rule", [{"method": "iqr"}, {"method": "cutoff", "max": 1}, {"method": "rare"}]
)
def test_no_values_is_skipped_not_passed(dtype, rows, rule):
    result = inspect([None] * rows, dtype=dtype, action="drop", **rule)
    assert result.summary[["passed", "status"]].to_numpy().tolist() == [[False, "skipped"]]
    assert len(result.clean) == rows
    assert result.outliers.empty


def test_integer_column_names():
    schema = schema_of(
        columns={0: {"outliers": [{"method": "iqr", "action": "drop", "group_by": 1}]}}
    )
    result = schema.inspect(pd.DataFrame({0: [1, 2, 3, 4, 99], 1: 0}))
    assert result.clean[0].tolist() == [1, 2, 3, 4]
    assert result.outliers.column.tolist() == [0]


@pytest.mark.parametrize(
    ("values", "dtype", "code"),
    [
        ([1, 2, 3, 4, -200, 99], "int64", -200),
        ([1, 2, 3, 4, -999.9, 99], "float32", -999.9),
        ([1, 2, 3, 4, 0, 99], "uint8", [0, -200]),
        ([1, 2, 3, 4, "n/a", 99], object, "n/a"),
        ([*DAYS[:4], date(1900, 1, 1), DAYS[5]], "datetime64[s]", date(1900, 1, 1)),
    ],
)
def test_ignored_values_are_missing(values, dtype, code):
    result = inspect(values, "iqr", dtype=dtype, ignore=code)
    assert flagged(result) == [5]
    assert result.summary.unjudged.tolist() == [1]


def test_log_judges_ratios_and_speaks_in_the_columns_units():
    values = [1, 10, 100, 1000, 1e4, 1e5, 1e20, 0, -3]
    result = inspect(values, "iqr", transform="log", action="clip")
    assert flagged(result) == [6, 7, 8]
    assert result.clean.x.tolist()[6:] == pytest.approx([1e9, 1e-3, 1e-3])
    assert inspect([7.0] * 9 + [900], "mad", transform="log", action="clip").clean.x[9] == 7
    assert result.outliers.reason.tolist() == [
        "x 1e+20 is above 1000000000, the IQR fence",
        "x 0.0 has no logarithm, and zeros are not usual here",
        "x -3.0 is negative, so it has no logarithm",
    ]


@pytest.mark.parametrize(("side", "rows"), [("both", [0, 7]), ("lower", [0]), ("upper", [7])])
def test_side(side, rows):
    assert flagged(inspect([-99, 1, 2, 3, 4, 5, 6, 99], "mad", side=side)) == rows


def test_a_reason_tells_a_value_from_a_fence_that_it_barely_passes():
    reason = inspect([0, 1, 2, 3.0000001, 6.0000004], "iqr").outliers.reason[0]
    assert reason.startswith("x 6.0000004 is above 6.0000002")


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_rare_reads_text(dtype):
    result = inspect(["a"] * 200 + ["b"] * 200 + ["B", None, "?"], "rare", dtype=dtype, ignore="?")
    assert result.outliers.reason.tolist() == ['x "B" occurs once, under the minimum of 3']
    assert np.isnan(result.scores.iloc[-2:, 0]).all()


@pytest.mark.parametrize(
    "dtype", ["Int64", "UInt8", "Float32", "int64[pyarrow]", "double[pyarrow]"]
)
def test_what_lies_under_a_null_or_outside_a_slice_is_never_read(dtype):
    whole = pd.Series([200, *[10, 11, 12] * 9, 250, 99, 200]).astype(dtype)
    whole[28] = None
    for part, outliers in [(whole[1:-1], [28]), (whole[28:29], []), (whole[:0], [])]:
        for values in (part, pd.concat([part[:5], part[5:]])):
            assert flagged(inspect(values.array, "mad", dtype=dtype)) == outliers
