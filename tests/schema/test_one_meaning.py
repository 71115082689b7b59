"""Pandera's keys mean on every kind of table what Pandera makes of them on pandas."""

import pandas as pd
import pandera.pandas as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandera.engines.pandas_engine import Category, DateTime
from pandera.errors import SchemaErrors

import outlier_checks as oc
from tests.schema.tables import KINDS, cells, each_kind

Check = pa.Check
BERLIN = DateTime(tz="Europe/Berlin")


def outcome(schema, table):
    try:
        return cells(schema.validate(table, lazy=True))
    except SchemaErrors:
        return "fails"


@each_kind
@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        (pa.Column("datetime64[ns]", coerce=True), ["01/02/2020"], [pd.Timestamp(2020, 1, 2)]),
        (
            pa.Column(BERLIN, coerce=True),
            [pd.Timestamp(2020, 1, 2)],
            [pd.Timestamp("2020-01-02", tz="Europe/Berlin")],
        ),
        (pa.Column(int, parsers=pa.Parser(abs)), [-1, 2], [1, 2]),
        (pa.Column("Int64", coerce=True), [1.0, 1.5], None),
        (pa.Column("Int64", coerce=True, nullable=True), [1.0, None], [1, None]),
        (pa.Column(Category(["a", "b"]), coerce=True), ["a", "z"], None),
        (pa.Column(Category(["a", "b"]), coerce=True), ["a", "b"], ["a", "b"]),
        (pa.Column(str, Check.str_matches("ab|cd")), ["ab", "xcd"], None),
        (pa.Column(checks=Check.isin([1, 2.5])), [1.0, 2.5], [1, 2.5]),
        (pa.Column(checks=Check.isin([1, 2.5])), [1, 1], [1, 1]),
        (pa.Column(checks=Check(lambda s: s.between(0, 2))), [1, 2], [1, 2]),
        *[
            (pa.Column(checks=Check.unique_values_eq(wanted, **label)), [1, 1, 2, 2], expected)
            for label in ({}, {"error": "wrong set"}, {"name": "all_there"})
            for wanted, expected in (([1, 2], [1, 1, 2, 2]), ([1, 2, 3], None))
        ],
    ],
)
def test_known_answers(kind, column, values, expected):
    found = outcome(oc.OutlierSchema({"x": column}), kind(pd.DataFrame({"x": values})))
    assert found == ("fails" if expected is None else {"x": expected})


@pytest.mark.parametrize(("wanted", "passes"), [([0, 1, 2, 3], True), ([0, 1], False)])
def test_unique_values_eq_of_an_index_spans_partitions(wanted, passes):
    schema = oc.OutlierSchema(index=pa.Index(int, Check.unique_values_eq(wanted)))
    assert schema.inspect(KINDS["dask"](pd.DataFrame({"x": range(4)}))).passed is passes


NUMBERS = {
    "values": st.one_of(
        st.lists(st.integers(-2, 9), min_size=2, max_size=6),
        st.lists(st.sampled_from([-1.0, 0.0, 1.5, 2.0, 7.0, float("nan")]), min_size=2, max_size=6),
    ),
    "dtypes": [None, "int64", "float64", "float32"],
    "checks": [Check.ge(0), Check.in_range(0, 7), Check.isin([0, 2, 1.5]), Check.ne(2)],
    "parsers": [abs, lambda s: s.clip(upper=5), lambda s: s.sort_values()],
}
TEXTS = {
    "values": st.lists(
        st.sampled_from(["1", "02", " 3", "1.5", "ab", "Ab"]), min_size=2, max_size=6
    ),
    "dtypes": [None, "str", "category"],
    "checks": [
        Check.str_matches("[0-9]|ab"),
        Check.str_matches("([0-9]|ab)+$"),
        Check.str_contains("(?:b|5)+"),
        Check.str_length(2),
        Check.notin(["02"]),
    ],
    "parsers": [lambda s: s.str.strip(), lambda s: s.str.lower()],
}


@st.composite
def columns_and_frames(draw):
    held = draw(st.sampled_from([NUMBERS, TEXTS]))
    coerce = draw(st.booleans())
    wanted = draw(st.sampled_from([NUMBERS, TEXTS])) if coerce else held
    dtypes = wanted["dtypes"] + ["Int64"] * (coerce and wanted is NUMBERS)
    column = pa.Column(
        draw(st.sampled_from(dtypes)),
        draw(st.lists(st.sampled_from(wanted["checks"]), max_size=2)),
        [*map(pa.Parser, draw(st.lists(st.sampled_from(held["parsers"]), max_size=1)))],
        coerce=coerce,
        nullable=draw(st.booleans()),
        unique=draw(st.sampled_from([False, False, True])),
    )
    return column, pd.DataFrame({"x": draw(held["values"])})


@each_kind
@given(columns_and_frames())
def test_coercion_parsers_and_checks_give_panderas_answer(kind, drawn):
    column, frame = drawn
    expected = outcome(pa.DataFrameSchema({"x": column}), frame)
    assert outcome(oc.OutlierSchema({"x": column}), kind(frame)) == expected
