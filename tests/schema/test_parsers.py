"""Rows are tracked through Pandera's parsers, and checks see the true index."""

import pandas as pd
import pandera.pandas as pa
import pytest
from pandera.errors import SchemaError

import outlier_checks as oc
from tests.schema.tables import cells, each_kind

FRAME = pd.DataFrame({"x": [5, 3, -1, 0, 8, 8], "id": list("abcdee")})
INDEXES = {
    "range": pd.RangeIndex(6),
    "text": pd.Index(list("uvwxyz")),
    "repeated": pd.Index([0, 0, 0, 1, 1, 0]),
    "levels": pd.MultiIndex.from_arrays([list("aabbaa"), [1, 1, 2, 3, 4, 4]]),
}
each_index = pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
PARSERS = {
    "sorts": (lambda d: d.sort_values("x"), "baee", "cd"),
    "removes": (lambda d: d[d.x != 3], "aee", "bcd"),
    "sorts and resets": (lambda d: d.sort_values("x", ignore_index=True), "baee", "cd"),
    "removes and resets": (lambda d: d[d.x != 3].reset_index(drop=True), "aee", "bcd"),
    "changes and resets": (
        lambda d: d.assign(x=d.x - 4)[::-1].reset_index(drop=True),
        "eea",
        "bcd",
    ),
    "drops repeats and resets": (lambda d: d.drop_duplicates(ignore_index=True), "abe", "cde"),
}
each_parser = pytest.mark.parametrize(("parse", "kept", "removed"), PARSERS.values(), ids=PARSERS)


def dropping(kind=oc.OutlierSchema, *, table=None, column=None):
    x = pa.Column(checks=pa.Check.gt(0), parsers=column and pa.Parser(column))
    return kind({"x": x}, parsers=table and pa.Parser(table), drop_invalid_rows=True)


@each_index
@each_parser
def test_kept_plus_quarantined_is_the_input(index, parse, kept, removed):
    frame = FRAME.set_axis(index)
    result = dropping(table=parse).inspect(frame)
    pd.testing.assert_frame_equal(result.clean, parse(frame).query("x > 0"))
    assert "".join(result.clean.id) == kept
    assert "".join(result.quarantine.id) == removed
    pd.testing.assert_frame_equal(
        result.quarantine[["x", "id"]], frame.take(result.quarantine.outlier_row)
    )


@each_parser
def test_the_result_is_panderas(parse, kept, removed):
    theirs = dropping(pa.DataFrameSchema, table=parse).validate(FRAME, lazy=True)
    pd.testing.assert_frame_equal(dropping(table=parse).validate(FRAME), theirs)


@each_kind
@each_parser
def test_on_every_kind_of_table(kind, parse, kept, removed):
    result = dropping(table=parse).inspect(kind(FRAME))
    clean, quarantine = cells(result.clean), cells(result.quarantine)
    # On Dask a parser sorts within each partition.
    assert sorted(zip(*clean.values(), strict=True)) == sorted(
        parse(FRAME).query("x > 0").itertuples(index=False)
    )
    assert "".join(quarantine["id"]) == removed
    assert quarantine["x"] == FRAME.x[quarantine["outlier_row"]].tolist()


@each_index
@pytest.mark.parametrize(
    ("parse", "kept"),
    [(lambda s: s.sort_values(), "abee"), (lambda s: s[s != 3], "aee"), (lambda s: -s, "c")],
    ids=["sorts", "removes", "changes"],
)
def test_a_columns_parser_leaves_each_value_in_its_row(index, parse, kept):
    result = dropping(column=parse).inspect(FRAME.set_axis(index))
    assert "".join(result.clean.id) == kept
    assert result.clean.x.tolist() == [abs(FRAME.x["abcde".index(id_)]) for id_ in kept]
    assert sorted([*kept, *result.quarantine.id]) == FRAME.id.tolist()


@each_kind
def test_a_columns_parser_on_every_kind_of_table(kind):
    result = dropping(column=lambda s: s.sort_values() * 2).inspect(kind(FRAME))
    assert cells(result.clean) == {"x": [10, 6, 16, 16], "id": list("abee")}
    assert cells(result.quarantine)["x"] == [-1, 0]


def test_findings_name_the_row_as_it_came_in():
    schema = oc.OutlierSchema(
        checks=oc.check("cutoff", columns="x", min=0, action="drop"),
        parsers=pa.Parser(lambda d: d.sort_values("x", ignore_index=True)),
    )
    result = schema.inspect(FRAME)
    assert result.outliers.row.tolist() == result.quarantine.outlier_row.tolist() == [2]
    assert result.mask.tolist() == (FRAME.x < 0).tolist()


def test_a_parser_that_makes_new_rows_gives_the_table_to_judge():
    schema = dropping(table=lambda d: d.groupby("id", as_index=False).sum())
    result = schema.inspect(FRAME)
    assert cells(result.clean) == {"id": list("abe"), "x": [5, 3, 16]}
    assert result.quarantine.id.tolist() == ["c", "d"]


def test_a_parser_that_raises_fails_inspect_and_is_raised_by_validate():
    schema = dropping(table=lambda d: d["absent"])
    assert "absent" in schema.inspect(FRAME).errors[0]
    with pytest.raises(KeyError):
        schema.validate(FRAME)


def test_checks_do_not_run_again_on_the_rows_that_are_left():
    column = pa.Column(checks=pa.Check(lambda s: s < s.max()))
    frame = pd.DataFrame({"x": range(9)})
    assert len(oc.OutlierSchema({"x": column}, drop_invalid_rows=True).validate(frame)) == 8


@pytest.mark.parametrize("index", [INDEXES["repeated"], INDEXES["levels"]])
@pytest.mark.parametrize("under_column", [False, True])
@pytest.mark.parametrize("drops", [False, True])
def test_checks_see_the_true_index(index, under_column, drops):
    check = pa.Check(lambda data: data.index.is_unique)
    owner = {"columns": {"x": pa.Column(checks=check)}} if under_column else {"checks": check}
    schema = oc.OutlierSchema(**owner, drop_invalid_rows=drops)
    assert schema.inspect(FRAME).passed
    assert not schema.inspect(FRAME.set_axis(index)).passed
    with pytest.raises(SchemaError):
        schema.validate(FRAME.set_axis(index))


def test_a_check_that_reads_the_index_drops_its_own_rows():
    check = pa.Check(lambda s: pd.Series(s.index > 0, s.index))
    schema = oc.OutlierSchema({"x": pa.Column(checks=check)}, drop_invalid_rows=True)
    assert schema.validate(FRAME.set_axis(INDEXES["repeated"])).id.tolist() == ["d", "e"]


@pytest.mark.parametrize("names", [[None, None], ["letter", "number"]])
def test_a_multiindex_is_checked_and_dropped_from(names):
    levels = [pa.Index(str, name=names[0]), pa.Index(int, pa.Check.le(3), name=names[1])]
    frame = FRAME.set_axis(INDEXES["levels"].set_names(names))
    columns = {"x": pa.Column(int, pa.Check.ge(0))}
    errors = oc.OutlierSchema(columns, index=pa.MultiIndex(levels)).inspect(frame).errors
    assert [error.rows for error in errors] == [(2,), (4, 5)]
    schema = oc.OutlierSchema(columns, index=pa.MultiIndex(levels), drop_invalid_rows=True)
    assert schema.validate(frame).id.tolist() == ["a", "b", "d"]
