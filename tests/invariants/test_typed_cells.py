"""Invariant 2 for typed tables: unmodified cells keep their value and type."""
# ruff: noqa: F811

import os
from base64 import b64encode
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import outlier_checks as oc
from outlier_checks.backends.file import FileBackend
from outlier_checks.sklearn import OutlierCleaner
from tests.databases.conftest import db, postgres, server  # noqa: F401
from tests.support import rule_for, schema_of

ROW_COUNT = 60
VIEW = pa.string_view()
YEAR_57971 = 1_767_225_600 * 10**9
SAMPLES = [
    (pa.int64(), [2**60 + 1, -(2**63)]),
    (pa.uint64(), [2**64 - 1, 0]),
    (pa.float32(), [0.1, -0.0]),
    (pa.bool_(), [True, False]),
    (pa.decimal128(38, 9), [Decimal("1" * 29 + ".000000001"), Decimal(0)]),
    (pa.string(), [" a ", "e\u0301", "", "007"]),
    (VIEW, [" a ", "a text that is longer than twelve bytes"]),
    (pa.binary_view(), [b"\xff", b""]),
    (pa.json_(VIEW), ["{}", "[1]"]),
    (pa.timestamp("ns", "America/New_York"), [1, 2**60 + 1]),
    (pa.timestamp("us"), [0, YEAR_57971]),
    (pa.date32(), [0, 20_000]),
    (pa.time64("us"), [0, 1]),
    (pa.duration("us"), [-1, 2**55]),
    (pa.list_(VIEW), [["a", None], []]),
    (pa.large_list(pa.struct([("a", VIEW)])), [[{"a": "b"}], [None]]),
    (pa.map_(VIEW, VIEW), [[("a", "b")], []]),
    (pa.list_view(pa.int64()), [[1, 2], []]),
    (pa.list_view(VIEW), [["a"], []]),
    (pa.struct([("at", pa.timestamp("us", "UTC"))]), [{"at": YEAR_57971}, {"at": 0}]),
    (pa.list_(pa.date32()), [[5_000_000], [0]]),
]
# With `batch`, every column is read as well as copied.
SCHEMA = schema_of(
    rule_for("cutoff", name="drop", max=500, action="drop"),
    rule_for("cutoff", name="clip", max=50, action="clip"),
    {"method": "rare", "columns": "word", "min_frequency": 2, "action": "nullify"},
    tolerance="100%",
    batch={},
)


def generate_case(seed, samples=SAMPLES):
    """Return a table, and the cleaned table that `SCHEMA` must give."""
    rng = np.random.default_rng(seed)
    dropped, clipped, nullified = rng.choice(ROW_COUNT, 3, replace=False)
    x = rng.integers(0, 50, ROW_COUNT).tolist()
    words = rng.choice(["card ", " card", "cafe\u0301"], ROW_COUNT).tolist()
    x[dropped], x[clipped], words[nullified] = 999, 99, "typo"
    columns = {"x": (pa.int64(), x), "word": (pa.string(), words)}
    for index, (arrow_type, values) in enumerate(samples):
        choices = [*values, None]
        cells = [choices[choice] for choice in rng.integers(0, len(choices), ROW_COUNT)]
        columns[f"c{index}"] = arrow_type, cells

    def build_table():
        return pa.table({name: pa.array(cells, kind) for name, (kind, cells) in columns.items()})

    table = build_table()
    x[clipped], words[nullified] = 50, None
    for _, cells in columns.values():
        del cells[dropped]
    return table, build_table()


@pytest.mark.parametrize("seed", range(3))
def test_arrow_tables(seed):
    table, expected = generate_case(seed)
    assert SCHEMA.validate(table).equals(expected)
    assert SCHEMA.validate(table.set_column(1, "word", table["word"].cast(VIEW)))["word"].equals(
        expected["word"].cast(VIEW)
    )


@pytest.mark.parametrize("seed", range(3))
def test_pandas_tables(seed):
    table, expected = (
        each.to_pandas(types_mapper=pd.ArrowDtype) for each in generate_case(seed, SAMPLES[:6])
    )
    pd.testing.assert_frame_equal(SCHEMA.validate(table).reset_index(drop=True), expected)


@pytest.mark.parametrize("seed", range(3))
def test_polars_tables(seed):
    samples = [sample for sample in SAMPLES if not pa.types.is_list_view(sample[0])]
    samples = [sample for sample in samples if sample[0] != pa.json_(VIEW)]
    huge = pl.col("c1").cast(pl.UInt128) * 2**63
    table, expected = (
        pl.from_arrow(each).with_columns(huge=huge, nested=pl.struct(pl.concat_list(huge)))
        for each in generate_case(seed, samples)
    )
    clean = SCHEMA.validate(table)
    assert clean.schema == table.schema
    assert clean.equals(expected)


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_a_polars_128_bit_column_is_evaluated(dtype):
    table = pl.DataFrame({"x": pl.Series([1, 2**100, None], dtype=dtype)})
    for action, expected in [("nullify", None), ("clip", 50)]:
        clean = schema_of(rule_for("cutoff", action=action), tolerance="100%").validate(table)
        assert (clean["x"].dtype, clean["x"].to_list()) == (dtype, [1, expected, None])


def write_parquet(table, path):
    """PyArrow reads views within lists of structs, but writes only the equivalent strings."""
    nested_view, nested_string = (pa.large_list(pa.struct([("a", t)])) for t in (VIEW, pa.string()))
    index = table.schema.types.index(nested_view)
    stored = table.set_column(index, table.column_names[index], table[index].cast(nested_string))
    with pq.ParquetWriter(path, stored.schema) as writer:
        writer.write_table(stored)
        writer.add_key_value_metadata({"ARROW:schema": b64encode(table.schema.serialize())})
    assert pq.read_schema(path).types[index] == nested_view


@pytest.mark.parametrize("seed", range(3))
def test_parquet_files(run, seed):
    table, expected = generate_case(seed)
    write_parquet(table, "in.parquet")
    write_parquet(expected, "expected.parquet")
    SCHEMA.to_yaml("schema.yaml")
    done = run("clean", "schema.yaml", "in.parquet", "-o", "out.parquet")
    assert done.exit_code == 0, done.output
    assert pq.read_table("out.parquet").equals(pq.read_table("expected.parquet"))
    assert f"{ROW_COUNT} rows" in run("scan", "in.parquet").output


@pytest.mark.parametrize("seed", range(3))
def test_database_tables(db, seed):
    table, expected = generate_case(seed, [SAMPLES[0], SAMPLES[2], SAMPLES[3], SAMPLES[5]])
    db.put("t", table)
    db.put("expected", expected)
    with oc.table(db.url, "t") as source:
        SCHEMA.validate(source).to_table("clean")
    assert repr(db.get("clean")) == repr(db.get("expected"))


def write_with_duckdb(path, value):
    duckdb.sql(f"SELECT x, {value} AS odd FROM (VALUES (1), (99)) AS t(x)").write_parquet(path)
    schema_of(rule_for("cutoff", action="drop"), tolerance="100%").to_yaml("schema.yaml")


@pytest.mark.parametrize(
    "value",
    [
        "TIMETZ '10:00:00+02'",
        "[TIMETZ '10:00:00+02']",
        "TIME '10:00:00'",
        "TIMESTAMPTZ '2026-03-01 10:00:00+02'",
        "TIMESTAMP_NS '2026-03-01 10:00:00.000000001'",
        "uuid()",
        "CAST('{}' AS JSON)",
        "CAST(1.5 AS DECIMAL(4, 2))",
        "CAST(1 AS UTINYINT)",
        "MAP {'a': [{'b (C)': 1}]}",
    ],
)
def test_parquet_logical_types_are_kept(run, value):
    write_with_duckdb("in.parquet", value)
    done = run("clean", "schema.yaml", "in.parquet", "-o", "out.parquet")
    assert done.exit_code == 0, done.output
    query = "SELECT typeof(odd), CAST(odd AS VARCHAR) FROM '{}' WHERE x = 1"
    after, before = (duckdb.sql(query.format(n)).fetchall() for n in ("out.parquet", "in.parquet"))
    assert after == before


@pytest.mark.parametrize("target", ["out.parquet", "out.jsonl", "out"])
@pytest.mark.parametrize(
    ("value", "logical_type"),
    [
        ("INTERVAL 1 MONTH", "Interval"),
        ("{'a': [INTERVAL 1 DAY]}", "Interval"),
        ("CAST(1 AS VARIANT)", "Variant"),
        ("{'a': TIMETZ '10:00:00+02', 'b': TIME '10:00:00'}", "Time("),
    ],
)
def test_a_parquet_type_that_would_be_lost_is_refused(run, value, logical_type, target):
    Path("in").mkdir()
    write_with_duckdb("in/part.parquet", value)
    assert run("validate", "schema.yaml", "in").exit_code == 0
    done = run("clean", "schema.yaml", "in", "-o", target)
    assert done.exit_code == 2
    assert f'column "odd" has the Parquet type {logical_type}' in done.stderr
    assert not Path(target).exists()


def test_a_parquet_type_in_a_filtered_column_is_not_refused(run):
    write_with_duckdb("in.parquet", "INTERVAL 1 MONTH")
    schema_of(rule_for("cutoff", max=99), columns={"x": {}}, strict="filter").to_yaml("schema.yaml")
    assert run("clean", "schema.yaml", "in.parquet", "-o", "out.parquet").exit_code == 0
    assert pq.read_table("out.parquet").to_pydict() == {"x": [1, 99]}


def test_parquet_views_are_converted_to_other_formats(run):
    columns = {"x": [1, 99], "text": pa.array(["a", "b"], VIEW)}
    pq.write_table(
        pa.table({**columns, "list": pa.array([["c"], []], pa.list_(VIEW))}), "in.parquet"
    )
    schema_of(rule_for("cutoff", action="drop"), tolerance="100%").to_yaml("schema.yaml")
    assert run("clean", "schema.yaml", "in.parquet", "-o", "out.jsonl").exit_code == 0
    rows = pd.read_json("out.jsonl", lines=True).to_dict("records")
    assert rows == [{"x": 1, "text": "a", "list": ["c"]}]


@pytest.mark.parametrize("source", ["in/part.parquet", "in"])
@pytest.mark.parametrize("change", ["same footer", "same time", "replaced", "truncated"])
def test_a_parquet_input_rewritten_before_writing_is_refused(run, monkeypatch, source, change):
    def write_part(path, x):
        pq.write_table(pa.table({"x": x}), path, compression="none", use_dictionary=False)

    Path("in").mkdir()
    part = Path("in/part.parquet")
    write_part(part, [1, 2, 99])
    os.utime(part, (0, 0))
    schema_of(rule_for("cutoff", action="drop"), tolerance="100%").to_yaml("schema.yaml")
    apply = FileBackend.apply

    def rewrite_and_apply(*arguments):
        if change == "same footer":
            write_part(part, [99, 2, 1])
        elif change == "same time":
            write_part(part, [98, 2, 1])
            os.utime(part, (0, 0))
        elif change == "replaced":
            write_part("new.parquet", [99, 2, 1, 1])
            Path("new.parquet").replace(part)
        else:
            part.write_bytes(b"")
        return apply(*arguments)

    monkeypatch.setattr(FileBackend, "apply", rewrite_and_apply)
    done = run("clean", "schema.yaml", source, "-o", "out.parquet")
    assert done.exit_code == 2
    assert "part.parquet: the file changed" in done.stderr
    assert not Path("out.parquet").exists()


@pytest.mark.parametrize("action", ["report", "clip", "replace", "nullify", "flag"])
@pytest.mark.parametrize("container", [np.int64, np.uint64, object, list])
def test_outlier_cleaner_keeps_large_integers(action, container):
    ids = [2**60 + row for row in range(30)]
    rows = [[key, 999 if row == 7 else row] for row, key in enumerate(ids)]
    X = rows if container is list else np.array(rows, container)
    cleaner = OutlierCleaner(schema_of({"method": "iqr", "columns": 1, "action": action}))
    for output in (cleaner.fit_transform(X), cleaner.fit_resample(X, None)[0]):
        assert output[:, 0].tolist() == ids
        assert np.isnan(float(output[7, 1])) == (action == "nullify")


@pytest.mark.parametrize("dtype", [np.int64, np.int8, np.float32])
def test_outlier_cleaner_keeps_the_dtype_of_an_array(dtype):
    cleaner = OutlierCleaner(schema_of({"method": "iqr", "columns": 0, "action": "clip"}))
    output = cleaner.fit(np.arange(1, 6, dtype=dtype)[:, None]).transform(
        np.array([[3], [99]], dtype)
    )
    assert (output.dtype, output.tolist()) == (dtype, [[3], [7]])
