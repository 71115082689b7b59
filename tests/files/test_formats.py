from datetime import date, datetime
from decimal import Decimal
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.chart import BarChart

from outlier_checks.errors import FileError
from tests.files.helpers import AMOUNT, DAY, values, written

FORMATS = ["x.csv", "x.tsv", "x.parquet", "x.jsonl", "x.xlsx"]


@pytest.mark.parametrize("second", FORMATS)
@pytest.mark.parametrize("first", FORMATS)
def test_converting_loses_nothing(read, first, second):
    content = (
        'id,t,day,amount,n\n007,"=a,\n""b",2026-03-01,0.30000000000000004,9007199254740993\n'
        "008,NA,2026-03-02,,1\n"
    )
    table = original = read(content, DAY, AMOUNT)
    for name in (first, second):
        table = read(written(table, name), DAY, AMOUNT, name=name)
    pd.testing.assert_frame_equal(table.frame, original.frame, check_dtype=False, check_exact=True)


def test_parquet_keeps_types_and_metadata_and_rounds_inward(read):
    columns = {
        "amount": pa.array([Decimal("1.00"), Decimal("9.00"), None], pa.decimal128(5, 2)),
        "day": [date(2026, 3, 1)] * 3,
        "n": pa.array([1, 2, 3], pa.int8()),
        "tags": [["a"], [], None],
    }
    source, stream = pa.table(columns, metadata={"by": "us"}), BytesIO()
    pq.write_table(source, stream)
    table = read(stream.getvalue(), AMOUNT, DAY, name="data")
    changed = {
        "amount": pd.Series([1.111, 5.559]),
        "day": pd.Series([pd.Timestamp("2026-03-05 12:00")]),
        "n": pd.Series([pd.NA, pd.NA], [1, 2]),
    }
    output = pq.read_table(BytesIO(written(table, rows=[0, 1], changed=changed)))
    assert (output.schema.types, output.schema.metadata) == (source.schema.types, {b"by": b"us"})
    assert output["amount"].to_pylist() == [Decimal("1.12"), Decimal("5.55")]
    assert (output["day"][0].as_py(), output["n"].to_pylist()) == (date(2026, 3, 6), [1, None])
    assert table.lines(np.arange(1)) is None


def test_json_lines_are_kept_as_typed(read):
    content = '{"a":{"amount":1},"Amount":1.50}\r\n\n{"Amount": 9 , "b":1e2}\n{}\n'
    table = read(content, AMOUNT, name="data")
    assert values(table, "amount") == [1.5, 9, None]
    assert written(table) == content.encode()
    edits = {"changed": {"amount": pd.Series([2.5], [1])}, "added": {"f": pd.Series([True, False])}}
    output = written(table, rows=[1, 2], **edits)
    assert output == b'\n{"Amount": 2.5 , "b":1e2, "f": true}\n{"f": false}\n'


def test_bad_json_lines(read):
    assert read('{"a":1}\nnope\n{"a":2}\n', name="x.jsonl").problems[0].line == 2
    for content, cause in [('{"a":1}\n{"a', "truncated"), ('[{"a":1}]', "one object a line")]:
        with pytest.raises(FileError, match=cause):
            read(content, name="x.json")


@pytest.fixture
def workbook():
    book = openpyxl.Workbook()
    book.active.append(["notes", 0.5])
    sheet = book.create_sheet("Sales")
    day = datetime(2026, 3, 1)
    for row in [["Title"], [], ["id", "Day", "Amount"], ["007", day, 1.234], ["008", day, "2,5"]]:
        sheet.append(row)
    sheet.append(["009", day, 99])
    sheet["C6"].number_format = "0.00"
    sheet.auto_filter.ref = "A3:C6"
    return book


def saved(book):
    book.save(stream := BytesIO())
    return stream.getvalue()


def test_a_workbook_keeps_its_formats_and_other_sheets(read, workbook):
    table = read(saved(workbook), AMOUNT, DAY, name="x.xlsx")
    assert values(table, "amount") == [1.234, 2.5, 99]
    assert table.lines(np.arange(3)).tolist() == [4, 5, 6]
    edits = {"changed": {"amount": pd.Series([5.5], [2])}, "added": {"f": pd.Series(["=1", "b"])}}
    book = openpyxl.load_workbook(BytesIO(written(table, rows=[0, 2], **edits)))
    sheet = book["Sales"]
    assert [cell.value for cell in sheet[5]] == ["009", datetime(2026, 3, 1), 5.5, "b"]
    assert (sheet["C5"].number_format, sheet["D4"].data_type) == ("0.00", "s")
    assert (sheet.max_row, sheet.auto_filter.ref, book["Sheet"]["B1"].value) == (5, "A3:C5", 0.5)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda book: book["Sheet"].append(["=Sales!C6"]), "formula"),
        (lambda book: book["Sheet"].add_chart(BarChart()), "would be lost"),
        (lambda book: book["Sales"].merge_cells("A5:A6"), "merged"),
    ],
)
def test_a_workbook_that_would_be_damaged_is_refused(read, workbook, spoil, cause):
    spoil(workbook)
    table = read(saved(workbook), AMOUNT, name="x.xlsx")
    with pytest.raises(FileError, match=cause):
        written(table, rows=[0])
    assert written(table, "x.csv", rows=[0]) == b"id,Day,Amount\n007,2026-03-01,1.234\n"


def test_a_formula_without_a_result_is_not_missing(read, workbook):
    workbook["Sales"]["C6"] = "=1+1"
    assert "=1+1" in read(saved(workbook), AMOUNT, name="x.xlsx").problems[0].message


def test_the_sheet_must_be_clear(read, workbook):
    with pytest.raises(FileError, match="--sheet"):
        read(saved(workbook), name="x.xlsx")
    assert len(read(saved(workbook), name="x.xlsx", sheet="sales").frame) == 3
    with pytest.raises(FileError, match="truncated"):
        read(saved(workbook)[:-50], name="x.xlsx")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b,c\r\n"1,",2,1.50\r\n\r\n', b"c\r\n1.50\r\n\r\n"),
        ('{"a":1, "c":1.50, "b":[2]}\n\n', b'{"c":1.50}\n\n'),
    ],
)
def test_columns_can_be_left_out(read, content, expected):
    table = read(content, name="data")
    assert written(table, without=["a", "b"]) == expected
    assert written(table, "x.tsv", without=["a", "b"]) in (b"c\n1.50\n", b"c\n1.5\n")


def test_an_index_column_and_version_numbers_need_no_schema(read):
    assert list(read(",amount\n0,1\n1,2\n").frame) == ["Unnamed: 0", "amount"]
    assert values(read("n,v\n1,1.2.30\n"), "v") == ["1.2.30"]


def test_a_needed_key_counts_in_any_letter_case(read):
    table = read('{"amount": 1}\n' * 300 + '{"AMOUNT": 5000}\n', AMOUNT, name="x.jsonl")
    assert (list(table.frame), values(table, "amount")[-1]) == (["amount"], 5000)
    assert written(table, changed={"amount": pd.Series([7], [300])}).endswith(b'{"AMOUNT": 7}\n')


def test_a_key_may_first_appear_on_the_last_line(read):
    table = read('{"t": 1}\n' * 300 + '{"amount": 2.5}\n', AMOUNT, name="x.jsonl")
    assert values(table, "amount") == [None] * 300 + [2.5]


def test_a_workbooks_escapes_are_read_and_kept(read):
    book = openpyxl.Workbook()
    for row in [["t", "amount"], ["a_x000D_b", 1], ["a_x005F_x000D_b", 2]]:
        book.active.append(row)
    table = read(saved(book), AMOUNT, name="x.xlsx")
    for each in (table, read(written(table), AMOUNT, name="x.xlsx")):
        assert values(each, "t") == ["a\rb", "a_x000D_b"]


def test_an_empty_text_among_numbers_is_missing(read):
    book = openpyxl.Workbook()
    for row in [["t", "amount"], ["a", 1.5], ["b", " "], ["c", "n/a"], ["d", 2]]:
        book.active.append(row)
    assert values(read(saved(book), name="x.xlsx"), "amount") == [1.5, None, None, 2]
