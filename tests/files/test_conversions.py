"""A cell that no action touched comes out as it went in, whatever the two formats."""

import csv
import json
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from io import BytesIO, StringIO

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from outlier_checks.needs import ColumnNeed
from tests.files.helpers import AMOUNT, tiny_blocks, values, written

FORMATS = ["x.csv", "x.tsv", "x.parquet", "x.jsonl", "x.xlsx"]
AWKWARD = [
    *("1", "007", "1.10", "1.1", "1E5", "-2.5", "12345678901234567.89", "9007199254740993"),
    *("99999999999999.99", "0.30000000000000004", "£5", "5%", "+4915112345678", "1.2.3"),
    *("2026-01-01T00:00:00+02:00", "2026-07-01T00:00:00+03:00", "2026-03-01", "9999-12-31"),
    *(" padded ", 'a "b", c', "two\nlines", "a\rb", "=1+1", "é\uffff", "a_x000D_", "tab\there"),
]


def cells_of(content, name):
    """Column "a", by a reader that is not ours."""
    if name.endswith("sv"):
        delimiter = "\t" if name == "x.tsv" else ","
        rows = csv.DictReader(StringIO(content.decode(), newline=""), delimiter=delimiter)
        return [row["a"] for row in rows]
    if name == "x.jsonl":
        return [json.loads(line, parse_float=Decimal)["a"] for line in content.splitlines()]
    if name == "x.parquet":
        return pq.read_table(BytesIO(content))["a"].to_pylist()
    rows = openpyxl.load_workbook(BytesIO(content)).active.iter_rows(min_row=2)
    return [shown(row[1]) for row in rows]


def shown(cell):
    if cell.number_format.startswith("0."):
        return f"{cell.value:.{len(cell.number_format) - 2}f}"
    return unescape(cell.value) if isinstance(cell.value, str) else cell.value


def is_same(typed, found):
    if typed[:4] in ("2026", "9999") and "-" in typed:
        before, after = datetime.fromisoformat(typed), datetime.fromisoformat(str(found))
        return (before, before.utcoffset()) == (after, after.utcoffset())
    return typed in (str(found), str(found).removesuffix(".0"))


@pytest.mark.parametrize("second", FORMATS)
@pytest.mark.parametrize("first", FORMATS)
@settings(max_examples=8)
@given(cells=st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3))
def test_text_survives_any_two_formats(read, first, second, cells):
    csv.writer(text := StringIO()).writerows([("amount", "a"), *enumerate(cells)])
    with tiny_blocks():
        between = written(read(text.getvalue(), AMOUNT), first)
        output = written(read(between, AMOUNT, name=first), second)
    for found in (cells_of(between, first), cells_of(output, second)):
        # In these two formats 1.10 is a number, and the same one as 1.1.
        is_number = first in ("x.xlsx", "x.jsonl") and set(cells) == {"1.10"}
        assert is_number or all(map(is_same, cells, found, strict=False)), found
        assert len(found) == len(cells)


@pytest.mark.parametrize(
    ("cells", "need", "kind"),
    [
        (["1", "2"], None, pa.int64()),
        (["1.5", "2"], None, pa.float64()),
        (["1.10", "2.25"], None, pa.decimal128(38, 2)),
        (["1.10", "1.1"], None, pa.string()),
        (["1.10", "1.1"], ColumnNeed("a", kind="number"), pa.float64()),
        (["1.5", "12345678901234567.89"], ColumnNeed("a", kind="number"), pa.decimal128(38, 2)),
        (["1.5", "err"], ColumnNeed("a", kind="number", ignore=("err",)), pa.string()),
        (["1", "2"], ColumnNeed("a", dtype="int8"), pa.int8()),
        (["2026-01-01T00:00+02:00"], None, pa.timestamp("us", "+02:00")),
    ],
)
def test_a_column_is_typed_where_nothing_is_lost(read, cells, need, kind):
    table = read("a,amount\n" + "".join(f"{c},1\n" for c in cells), AMOUNT, *filter(None, [need]))
    assert pq.read_table(BytesIO(written(table, "x.parquet")))["a"].type == kind


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Decimal("12345678901234567.80"), "12345678901234567.80"),
        (2**63 - 1, "9223372036854775807"),
        (date(9999, 12, 31), "9999-12-31"),
        (datetime(2026, 1, 1, 0, 0, 0, 5), "2026-01-01 00:00:00.000005"),
        (datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=2))), "2026-01-01 00:00:00+0200"),
        (timedelta(hours=26), "26:00:00"),
        ([1, None], "[1, null]"),
        (b"\xff\x00", "/wA="),
    ],
)
def test_arrow_types(read, value, text):
    # Once Pandera is imported, Arrow ignores the offset of a Python datetime.
    cells = pd.Series([value, None]) if isinstance(value, datetime) else [value, None]
    source = pa.table({"amount": [1, 2], "a": cells})
    pq.write_table(source, stream := BytesIO())
    table = read(stream.getvalue(), AMOUNT, name="x.parquet")
    assert pq.read_table(BytesIO(written(table))).equals(pq.read_table(stream))
    found = cells_of(written(table, "x.csv").replace(b"+02:00", b"+0200"), "x.csv")
    assert found == [text, ""]
    for name in ("x.jsonl", "x.xlsx"):
        assert [cell is None for cell in cells_of(written(table, name), name)] == [False, True]


def test_json_numbers_keep_their_digits(read):
    content = '{"a": 1.5, "b": {"c": 1.10}}\n' * 300 + '{"a": 12345678901234567.89}\n'
    with tiny_blocks(1000):
        lines = written(read(content, name="x.jsonl"), "x.csv").decode().splitlines()
    assert (lines[1][4:], lines[-1]) == (',"{""c"": 1.10}"', "12345678901234567.89,")


@pytest.mark.parametrize("name", FORMATS)
def test_added_text_is_no_formula_whatever_the_input(read, name):
    table = read(written(read("amount\n1\n"), name), AMOUNT, name=name)
    output = written(table, "q.csv", added={"=why": pd.Series(["=1+1 is odd"])}, excerpt=True)
    assert output.replace(b"\t", b",") == b"amount,'=why\n1,'=1+1 is odd\n"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1", "1.0"], ["1", "1.0"]),
        (["7", "007"], ["7", "007"]),
        (["1.50", "2.25"], [1.5, 2.25]),
        (["1.0", "2.25"], [1, 2.25]),
    ],
)
def test_keys_that_differ_stay_apart(read, keys, expected):
    content = "g,n\n" + f"{keys[0]},1\n" * 400 + f"{keys[1]},1\n"
    assert values(read(content, ColumnNeed("g", kind="label")), "g")[-2:] == expected


def test_a_bad_cell_is_quarantined_as_typed_and_the_rest_keep_their_type(read):
    with tiny_blocks(8):
        need = ColumnNeed("a", dtype="int64", drops_invalid=True)
        table = read("a,b\n1,x\n2,x\n3,x\n1.5,x\n", need)
    ((column, rows, reasons),) = table.unread(len(table.sizes) - 1)
    assert (table.problems, column, rows[0] + sum(table.sizes[:-1])) == ([], "a", 3)
    assert list(reasons) == ['"1.5" in column "a" is not a whole number']
    assert cells_of(written(table, "x.parquet", rows=[0, 1]), "x.parquet") == [1, 2]
    assert cells_of(written(table, "x.parquet", rows=[3], excerpt=True), "x.parquet") == ["1.5"]
