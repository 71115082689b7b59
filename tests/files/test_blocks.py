"""A file reads the same however it is cut into blocks, and whichever parser takes them."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from io import BytesIO

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outlier_checks.errors import FileError
from outlier_checks.files import columns, records
from outlier_checks.files.jsonl.parse import Keys
from outlier_checks.files.jsonl.spelling import column_to_json, to_json
from outlier_checks.files.parquet import file as parquet_file
from outlier_checks.needs import ColumnNeed
from tests.files.helpers import tiny_blocks, values, written

NEEDS = st.sampled_from(
    [
        ColumnNeed("a"),
        ColumnNeed("a", kind="label"),
        ColumnNeed("a", kind="quantity"),
        ColumnNeed("a", kind="number", ignore=("-9", "none")),
        *(
            ColumnNeed("a", dtype=dtype)
            for dtype in ("int64", "uint8", "float64", "str", "category")
        ),
    ]
)
CELLS = [
    "1",
    "-9",
    "300",
    "2.5",
    "5.0",
    "1e3",
    "",
    "007",
    "NA",
    "nan",
    "x",
    str(2**53 + 1),
    "9" * 19,
    *('"a\nb"', '"1,5"', "£5", "1.10", "1.1", "true", "1,2", "\n", "# note"),
    *("01/02/2026", "13/02/2026", "2026-03-01", "2026-03-01T01:00Z", "2026-03-01T01:00+02:00"),
]
JSON_VALUES = [
    *("1", "-9", "2.5", "5.0", "1e999", "NaN", "null", "true", str(2**53 + 1), "9" * 21),
    *('"7"', '"2026-03-01"', '"\\udc00"', '"é\\n"', "[1]", '[1, "x"]', '{"b": 1}', '{"c": {}}'),
]
ODD_LINES = [
    "",
    " ",
    "{}",
    "null",
    '{"a":1}{"a":2}',
    '{"a":1,"a":2}',
    '{"a":',
    "1}",
    '{"z":1,"a":1}',
    '{"A":3}',
]


def runs_of(items):
    runs = st.lists(st.tuples(items, st.integers(1, 9)), min_size=1, max_size=4)
    return runs.map(lambda runs: [item for item, count in runs for _ in range(count)])


def outcome(read, content, need, name):
    try:
        table = read(content, need, name=name)
        converted = written(table, "x.jsonl" if name == "x.csv" else "x.csv")
    except FileError as error:
        return str(error)
    parts = list(table.frames())
    assert [len(part) for part in parts] == table.sizes
    assert all(part.dtypes.equals(table.frame.dtypes) for part in parts)
    pd.testing.assert_frame_equal(pd.concat(parts), table.frame)
    found = [(name, column.dtype, values(table, name)) for name, column in table.frame.items()]
    lines = table.lines(range(len(table.frame))).tolist()
    parquet = written(table, "x.parquet")
    return found, lines, table.problems, table.notes, converted, parquet, written(table)


@pytest.fixture(autouse=True, scope="module")
def _small_samples():
    """So that the cells that settle a column's type often come after the sample."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "_SAMPLED_CELLS", 3)
        yield


@given(runs_of(st.sampled_from(CELLS)), NEEDS)
def test_delimited_text(read, cells, need):
    content = "a,b\n" + "".join(f"{cell},{at}\n" for at, cell in enumerate(cells))
    expected = outcome(read, content, need, "x.csv")
    with tiny_blocks():
        assert outcome(read, content, need, "x.csv") == expected


@given(
    runs_of(st.sampled_from(JSON_VALUES).map('{{"a": {}}}'.format) | st.sampled_from(ODD_LINES)),
    NEEDS,
    st.sampled_from([30, 100, 10_000]),
)
def test_json_lines(read, lines, need, block_bytes):
    content = "\n".join(lines) + "\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Keys, "parse_with_arrow", lambda *_: None)
        expected = outcome(read, content, need, "x.jsonl")
    with tiny_blocks(block_bytes):
        assert outcome(read, content, need, "x.jsonl") == expected


def test_arrow_reads_ordinary_json_lines(read, monkeypatch):
    lines = [{"a": at / 2, "day": "2026-03-01", "tags": [{"b": "x"}], "n": at} for at in range(300)]
    monkeypatch.setattr(records, "BLOCK_BYTES", 2000)
    parsed, parse = [], Keys.parse
    monkeypatch.setattr(Keys, "parse", lambda self, line: parsed.append(line) or parse(self, line))
    content = "\n".join(map(json.dumps, lines))
    table = read(content, ColumnNeed("a"), name="x.jsonl", only_needed=True)
    assert values(table, "a") == [line["a"] for line in lines]
    assert len(parsed) < 300
    flags = pd.Series([True, False])
    output = written(table, rows=[0, 299], added={"f": flags}).splitlines()
    assert list(map(json.loads, output)) == [{**lines[0], "f": True}, {**lines[-1], "f": False}]


@given(
    st.one_of(
        st.lists(st.none() | items, min_size=1)
        for items in (
            st.floats(),
            st.integers(-(2**63), 2**63 - 1),
            st.text(),
            st.dates(),
            st.datetimes(),
            st.datetimes(datetime(1000, 1, 1), timezones=st.just(UTC)),
            st.sampled_from([datetime(2026, 3, 1), datetime(2026, 3, 1, 12)]),
            st.sampled_from([[date(2026, 3, 1)], []]),
            st.just(Decimal("1.50")),
        )
    )
)
def test_a_column_is_spelled_as_its_values_are(items):
    spelled = [json.loads(text) for text in column_to_json(pa.array(items)).to_pylist()]
    assert repr(spelled) == repr([json.loads(to_json(item)) for item in items])


@pytest.mark.parametrize("rows", [[], [0, 1, 2, 3, 4], [1, 4, 5, 6, 9]])
def test_parquet_is_written_in_parts(read, monkeypatch, rows):
    monkeypatch.setattr(parquet_file, "BLOCK_ROWS", 2)
    source = pd.DataFrame({"a": [float(at) for at in range(10)], "b": list("abcdefghij")})
    table = read(source.to_parquet(row_group_size=3), ColumnNeed("a"), name="x.parquet")
    changed, added = {"a": pd.Series([0.5], [4])}, {"f": pd.Series(rows, dtype="int64")}
    output = pd.read_parquet(BytesIO(written(table, rows=rows, changed=changed, added=added)))
    expected = source.replace({4.0: 0.5}).iloc[rows].assign(f=rows)
    assert output.to_dict("list") == expected.to_dict("list")
