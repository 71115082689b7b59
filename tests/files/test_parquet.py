from datetime import datetime
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from outlier_checks.errors import FileError
from outlier_checks.files import read_table
from outlier_checks.files.table import Selection
from outlier_checks.needs import ColumnNeed
from outlier_checks.spec.file_settings import FileSettings
from tests.files.helpers import AMOUNT, tiny_blocks, values, written


def saved(table, **options):
    pq.write_table(table, stream := BytesIO(), **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1001, 1005, name="id"),
        pd.RangeIndex(10, 50, 10),
        pd.Index([4, 9, 2, 7], name="id"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["k", None]),
    ],
)
def test_a_pandas_index_is_seen_and_kept(read, index):
    source = pd.DataFrame({"amount": [1.0, 99, 3, 4]}, index)
    with tiny_blocks(10):
        table = read(source.to_parquet(), AMOUNT, name="x.parquet", only_needed=True)
    pd.testing.assert_frame_equal(pd.concat(table.frames()), source)
    output = pd.read_parquet(BytesIO(written(table, rows=[0, 2, 3])))
    pd.testing.assert_frame_equal(output, source.take([0, 2, 3]))
    for name in ("x.csv", "x.jsonl", "x.xlsx"):
        excerpt = read(written(table, name, rows=[1], excerpt=True), AMOUNT, name=name).frame
        assert excerpt.iloc[0].tolist() == [99, *index.to_frame().iloc[1]]


@pytest.mark.parametrize(
    "moment", [datetime(9999, 12, 31), pd.Timestamp("2026-03-01 00:00:00.000000001")]
)
def test_int96_timestamps_are_unchanged(read, moment):
    unit = "us" if moment.year > 3000 else "ns"
    source = pa.table({"amount": [1], "until": pa.array([moment], pa.timestamp(unit))})
    content = saved(source, use_deprecated_int96_timestamps=True, store_schema=False)
    table = read(content, AMOUNT, name="x.parquet", only_needed=True)
    output = pq.ParquetFile(BytesIO(written(table)), coerce_int96_timestamp_unit=unit)
    assert (output.read().equals(source), output.schema[1].physical_type) == (True, "INT96")
    assert str(moment.date()) in written(table, "x.csv").decode()


@pytest.mark.parametrize("ordered", [False, True])
def test_a_dropped_rows_category_goes_with_it_unless_the_type_declares_it(read, ordered):
    names = pd.Categorical(["b", "secret", "a"], ["secret", "b", "a"], ordered)
    content = pd.DataFrame({"amount": [1, 9, 2], "name": names}).to_parquet(compression=None)
    output = written(read(content, AMOUNT, name="x.parquet"), rows=[0, 2])
    assert (b"secret" in output) == ordered
    assert list(pd.read_parquet(BytesIO(output)).name.cat.categories)[-2:] == ["b", "a"]


def test_partitions_agree_on_dtypes_and_the_output_on_its_bytes(read):
    source = pd.DataFrame(
        {
            "amount": pd.array([1] * 19 + [None]),
            "kind": pd.Categorical(list("ab" * 5 + "cd" * 5)),
            "when": pd.to_datetime(["2026-03-01 00:00"] * 19 + ["2026-03-01 12:00"]),
        }
    )
    content, outputs = source.to_parquet(row_group_size=7), []
    for size in (20, 10_000):
        with tiny_blocks(size):
            table = read(content, AMOUNT, name="x.parquet")
        pd.testing.assert_frame_equal(pd.concat(table.frames()), source)
        outputs.append([written(table, name, rows=range(1, 20)) for name in ("x.parquet", "x.csv")])
    assert outputs[0] == outputs[1]


@pytest.fixture
def folder(tmp_path):
    for at, name in enumerate(
        ["g=007/a.parquet", "g=7/b.parquet.gzip", "g=8/000000_0", "../x/c.pq"]
    ):
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"amount": [at, at + 0.5]}), path)
    (tmp_path / "in/g=9").symlink_to(tmp_path / "x")
    (tmp_path / "in/_SUCCESS").touch()
    return tmp_path / "in"


def test_a_folder_has_the_rows_that_pyarrow_reads(folder):
    expected = pq.read_table(folder)["amount"].to_pylist()
    (folder / "notes.txt").write_text("hello")
    table = read_table(folder, [AMOUNT, ColumnNeed("g", kind="label")], FileSettings())
    assert sorted(values(table, "amount")) == sorted(expected)
    assert sorted(set(values(table, "g"))) == ["007", "7", "8", "9"]
    assert table.notes == ["not Parquet, so not read: notes.txt"]
    assert written(table, "x.csv").startswith(b"amount,g\n0,007\n")
    assert values(read_table(folder / "g=[78]/*", [], FileSettings()), "g") == [7, 7, 8, 8]


def test_a_folder_is_written_file_by_file(folder, tmp_path):
    def open_part(name):
        (path := tmp_path / "out" / name).parent.mkdir(parents=True)
        return path.open("wb")

    with tiny_blocks(12):
        table = read_table(folder, [AMOUNT], FileSettings())
    rows = (Selection(np.flatnonzero(frame.amount % 1)) for frame in table.frames())
    table.write_folder(open_part, "out", rows)
    assert pq.ParquetFile(tmp_path / "out/g=8/000000_0").read().to_pydict() == {"amount": [2.5]}
    assert len(list((tmp_path / "out").iterdir())) == 4


def test_files_may_differ_in_columns_but_not_in_their_kind(tmp_path):
    pq.write_table(pa.table({"a": [1], "b": ["x"]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"c": [True], "a": [2.5]}), tmp_path / "2.parquet")
    table = read_table(tmp_path, [], FileSettings())
    assert [values(table, name) for name in "abc"] == [[1, 2.5], ["x", None], [None, True]]
    pq.write_table(pa.table({"a": ["text"]}), tmp_path / "3.parquet")
    with pytest.raises(FileError, match="do not agree"):
        read_table(tmp_path, [], FileSettings())


def test_files_may_each_have_their_own_categories(tmp_path):
    for at in range(3):
        names = pd.Categorical([f"{at}-{n}" for n in range(100)])
        pd.DataFrame({"name": names}).to_parquet(tmp_path / f"{at}.parquet")
    table = read_table(tmp_path, [], FileSettings())
    assert table.frame["name"].nunique() == 300
    assert pd.read_parquet(BytesIO(written(table, "x.parquet")))["name"].nunique() == 300
