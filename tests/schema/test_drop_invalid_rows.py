import pandas as pd
import pytest

import outlier_checks as oc

INDEXES = [
    pd.Index([0, 1, 1]),
    pd.Index(["a", "b", "c"]),
    pd.Index([0, None, None], dtype=float),
    pd.MultiIndex.from_tuples([("1/0", 1), ("b", 2), ("b", 2)]),
]


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize(
    "mapping",
    [
        {"drop_invalid_rows": True, "columns": {"x": {"le": 100}}},
        {"drop_invalid_rows": True, "checks": {"le": 100}},
        {"columns": {"x": {"le": 100, "drop_invalid_rows": True}}},
        {
            "drop_invalid_rows": True,
            "outliers": [{"method": "cutoff", "columns": "x", "max": 100, "action": "drop"}],
        },
    ],
)
def test_rows_are_dropped_by_position(index, mapping):
    frame = pd.DataFrame({"x": [1, 2, 999]}, index)
    pd.testing.assert_frame_equal(oc.load_schema(mapping).validate(frame, lazy=True), frame.head(2))


def test_invalid_rows_join_the_quarantine_and_stay_out_of_fits():
    column = {
        "dtype": "float64",
        "coerce": True,
        "ge": 0,
        "outliers": [{"method": "iqr", "action": "drop"}],
    }
    schema = oc.load_schema({"drop_invalid_rows": True, "columns": {"x": column}})
    result = schema.inspect(pd.DataFrame({"x": ["-5", "1", "two", "2", None, "3", "4", "99"]}))
    assert result.clean.x.tolist() == [1, 2, 3, 4]
    assert result.quarantine.outlier_row.tolist() == [0, 2, 4, 7]
    assert result.quarantine.outlier_reasons.tolist() == [
        'column "x" fails greater_than_or_equal_to(0)',
        'column "x" cannot be converted to float64',
        'column "x" has no value',
        "x 99.0 is above 7, the IQR fence",
    ]
    assert result.outliers.row.tolist() == [7]
    assert result.scores.iqr_x.isna().tolist() == [
        True,
        False,
        True,
        False,
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize(
    "columns",
    [
        {"x": {"dtype": "float64", "drop_invalid_rows": True}},
        {"x": {"str_length": {"max_value": 1}, "drop_invalid_rows": True}},
        {"x": {"le": 5, "drop_invalid_rows": True}, "y": {"le": 0}},
    ],
    ids=["a wrong dtype", "a check that raises", "another column's check"],
)
def test_a_column_that_drops_swallows_nothing_else(columns):
    assert (
        oc.load_schema({"columns": columns})
        .inspect(pd.DataFrame({"x": [1, 9], "y": [1, 1]}))
        .errors
    )


def test_index_checks_drop_by_position_too():
    level = {"dtype": "int64", "ge": 0, "unique": True, "report_duplicates": "exclude_first"}
    schema = oc.load_schema({"drop_invalid_rows": True, "index": [level]})
    assert schema.validate(pd.DataFrame({"x": range(4)}, [1, -1, 1, 2])).x.tolist() == [0, 3]


@pytest.mark.parametrize("listed", [0, 1])
def test_every_invalid_row_goes_however_few_are_listed(listed):
    column = {"nullable": True, "le": {"max_value": 5, "n_failure_cases": listed}}
    schema = oc.load_schema({"drop_invalid_rows": True, "columns": {"x": column}})
    frame = pd.DataFrame({"x": [1, None, 7, 8, 9]})
    assert schema.validate(frame).index.tolist() == [0, 1]
    assert schema.validate(frame, head=4).index.tolist() == [0, 1, 4]
