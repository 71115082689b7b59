"""Invariant 7: one schema gives the same findings on every backend, or is refused there by name."""
# ruff: noqa: F811

import hashlib
import json
import sqlite3
from decimal import Decimal
from pathlib import Path

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandera.typing import polars as typed_polars

import outlier_checks as oc
from tests.databases.conftest import db, postgres, server  # noqa: F401
from tests.invariants.padded_text import (
    RULES,
    build_schema,
    generate_case,
    generate_sql,
    get_flagged_ids,
    group_ids_by_rule,
)
from tests.support import rule_for, schema_of

SEEDS = range(3)
TEXT_COLUMNS = ["pay", "refund", "city"]


def to_pandas_as(dtype):
    return lambda table: table.to_pandas().astype(dict.fromkeys(TEXT_COLUMNS, dtype))


def to_arrow_as(arrow_type):
    def convert(table):
        types = dict.fromkeys(TEXT_COLUMNS, arrow_type)
        return table.cast(pa.schema((f.name, types.get(f.name, f.type)) for f in table.schema))

    return convert


DICTIONARY = pa.dictionary(pa.int32(), pa.string())
CONVERTERS = {
    "pandas": pa.Table.to_pandas,
    "pandas object": to_pandas_as(object),
    "pandas python string": to_pandas_as("string[python]"),
    "pandas category": to_pandas_as("category"),
    "pandas arrow": to_pandas_as(pd.ArrowDtype(pa.string())),
    "pandas arrow dictionary": to_pandas_as(pd.ArrowDtype(DICTIONARY)),
    "pandas index": lambda table: table.to_pandas().set_index("city"),
    "arrow chunks": lambda table: pa.concat_tables([table[:7], table[7:7], table[7:]]),
    "arrow view": to_arrow_as(pa.string_view()),
    "arrow dictionary": to_arrow_as(DICTIONARY),
    "polars": pl.from_arrow,
    "polars categorical": lambda table: pl.from_arrow(table).cast({pl.String: pl.Categorical}),
    "polars subclass": lambda table: typed_polars.DataFrame(table),
    "polars lazy subclass": lambda table: typed_polars.LazyFrame(table),
    "dask": lambda table: dd.from_pandas(table.to_pandas(), npartitions=3),
    "duckdb relation": duckdb.from_arrow,
}


@pytest.fixture(autouse=True)
def _use_one_dask_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("backend", CONVERTERS)
def test_tables_in_memory_compare_normalized_text(backend, seed):
    table, expected = generate_case(seed)
    assert get_flagged_ids(build_schema().inspect(CONVERTERS[backend](table))) == expected


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
def test_files_compare_normalized_text(run, name, seed):
    table, expected = generate_case(seed)
    table.to_pandas().to_csv("t.csv", index=False)
    table.to_pandas().to_json("t.jsonl", orient="records", lines=True)
    pq.write_table(table, "t.parquet")
    build_schema().to_yaml("schema.yaml")
    done = run("validate", "schema.yaml", name, "--report", "findings.csv")
    assert done.exit_code == 0, done.output
    findings = pd.read_csv("findings.csv")
    assert {rule: sorted(findings.key[findings.rule == rule]) for rule in RULES} == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_databases_and_generated_sql_compare_normalized_text(db, run, seed):
    table, expected = generate_case(seed)
    db.put("t", table)
    assert get_flagged_ids(build_schema().inspect(oc.table(db.url, "t"))) == expected
    query = generate_sql(run, build_schema(), table, db.dialect)
    if db.dialect == "sqlite":
        with pytest.raises(sqlite3.Error, match="sqlite cannot normalize text to NFC"):
            db.run(query)
        table, expected = generate_case(seed, forms=["NFC"])
        db.put("t", table)
    assert group_ids_by_rule(db.run(query)) == expected


def test_groups_that_are_fitted_in_several_passes_use_normalized_keys():
    table, expected = generate_case(0)
    with dask.config.set({"outlier-checks.gather-values": 200}):
        assert get_flagged_ids(build_schema().inspect(CONVERTERS["dask"](table))) == expected


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize("cell", [" a b", "a b ", "a b\n", "a b\x1f"])
@pytest.mark.parametrize("row", range(3))
def test_one_padded_ascii_cell_is_trimmed(dtype, cell, row):
    pay = ["a b"] * 3
    pay[row] = cell
    frame = pd.DataFrame({"x": 99, "pay": pd.Series([*pay, "", None], dtype=dtype)})
    result = schema_of(rule_for("cutoff", where="pay == 'a b'")).inspect(frame)
    assert result.outliers.row.tolist() == [0, 1, 2]


def test_padded_ignore_values_in_a_numeric_column(tmp_path):
    schema, cells = schema_of(rule_for("cutoff", ignore=["n/a"])), [1, " n/a ", 99]
    connection = sqlite3.connect(tmp_path / "app.db")
    connection.execute("CREATE TABLE t (x REAL)")
    connection.executemany("INSERT INTO t VALUES (?)", zip(cells))
    for table in (pd.DataFrame({"x": cells}), oc.table(connection, "t")):
        result = schema.inspect(table)
        assert (result.errors, result.outliers.row.tolist()) == ([], [2])
    connection.close()


def test_keys_that_differ_only_in_padding_are_repeated():
    frame = pd.DataFrame({"id": ["a", "a ", "b"], "x": 1})
    assert "key is repeated" in schema_of(rule_for("cutoff"), key="id").inspect(frame).errors[0]


def save_as_earlier_release(baseline, path):
    """Save with each _ in a label as a space, as when labels were not trimmed."""
    stored = json.loads(baseline.to_json().replace('_"', ' "'))
    for rule in stored["rules"]:
        del rule["checksum"]
        text = json.dumps(rule, sort_keys=True)
        rule["checksum"] = hashlib.sha256(text.encode()).hexdigest()[:16]
    Path(path).write_text(json.dumps(stored))


@pytest.mark.parametrize("trimmed_row_count", [0, 1])
def test_a_baseline_with_untrimmed_labels_still_matches(tmp_path, trimmed_row_count):
    pay = ["card"] * trimmed_row_count + ["card_"] * 100 + ["cash_"] * 100
    x = [(1000 if name == "cash_" else 10) + row % 10 for row, name in enumerate(pay)]
    reference = pd.DataFrame({"pay": pay, "x": x})
    schema = schema_of(
        {"name": "categories", "method": "rare", "columns": "pay", "min_frequency": 5},
        {"name": "groups", "method": "iqr", "columns": "x", "group_by": "pay"},
        {"name": "context", "method": "conditional", "columns": "x", "given": ["pay"]},
    )
    save_as_earlier_release(schema.fit(reference), tmp_path / "baseline.json")
    batch = pd.DataFrame({"pay": ["card ", "card", "cash ", "cash "], "x": [15, 15, 1005, 15]})
    result = schema.with_baseline(tmp_path / "baseline.json").inspect(batch)
    findings = sorted(zip(result.outliers.rule, result.outliers.row, strict=True))
    assert findings == [("context", 3), ("groups", 3)]
    assert result.summary.unjudged.sum() == 0


@pytest.mark.parametrize("method", ["hampel", "stuck"])
def test_a_series_in_a_database_needs_order_by(db, run, method):
    x = np.random.default_rng(0).normal(size=60)
    x[20:30] = 0.5
    x[45] = 40
    table = pa.table({"id": np.arange(60), "x": x})
    db.put("t", table.take(np.random.default_rng(1).permutation(60)))
    unordered = schema_of(rule_for(method))
    unordered.to_yaml("schema.yaml")
    done = run("validate", "schema.yaml", "t", "--db", db.url)
    assert done.exit_code == 2
    assert f'"{method}_x" needs order_by' in done.stderr
    with pytest.raises(oc.SpecError, match="needs order_by"):
        unordered.inspect(duckdb.from_arrow(table))
    ordered = schema_of(rule_for(method, order_by="id"), key="id")
    expected = unordered.inspect(table).outliers.row.tolist()
    assert expected
    assert sorted(ordered.inspect(oc.table(db.url, "t")).outliers.key) == expected


def test_decimal_ids_above_2_to_the_53_identify_and_order_rows(run):
    order = np.random.default_rng(0).permutation(40).tolist()
    ids = pa.array([Decimal(2**70 + row) for row in order], pa.decimal128(38, 0))
    pq.write_table(pa.table({"id": ids, "x": [max(row, 9) for row in order]}), "t.parquet")
    schema_of(rule_for("stuck", order_by="id", severity="warn"), key="id").to_yaml("schema.yaml")
    done = run("validate", "schema.yaml", "t.parquet", "--report", "findings.csv")
    assert done.exit_code == 0, done.output
    offsets = {int(key) - 2**70 for key in pd.read_csv("findings.csv", dtype=str).key}
    assert set(range(3, 10)) <= offsets <= set(range(10))


def test_generated_sql_holds_1100_rules(db, run):
    rules = [rule_for("cutoff", name=f"r{limit:04}", max=limit) for limit in range(1100)]
    db.put("t", pa.table({"id": [0, 1], "x": [0, 1050]}))
    schema_of(*rules).to_yaml("schema.yaml")
    query = run("sql", "schema.yaml", "--table", "t", "--dialect", db.dialect).stdout
    assert db.run(query) == [(1, 1050, "; ".join(f"r{limit:04}" for limit in range(1050)))]
