"""Through the command: published files, and the same outcome however a file is cut."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.files.helpers import tiny_blocks


@pytest.fixture
def published(run):
    folder = os.environ.get("OUTLIER_CHECKS_PUBLISHED_FILES") or pytest.skip("no published files")

    def find(name):
        (data,) = Path(folder, name).glob("data.*")
        return str(data.with_name("schema.yaml")), data

    return find


@pytest.mark.parametrize(
    ("name", "dropped", "named"),
    [
        ("units-row", 9, "line 2 is not data"),
        ("footer", 8, "lines 13 to 14 are not data"),
        ("totals-missed", None, "lines 12 to 14 are not data"),
        ("comments", 9, "line 1 is not data"),
        *((name, 8, "") for name in ("aligned", "short-rows", "row-names", "currency")),
        ("drop-invalid", 4, ""),
    ],
)
def test_published_tables_are_cleaned(run, published, name, dropped, named):
    schema, data = published(name)
    done = run("clean", schema, str(data), "-o", output := f"out{data.suffix}")
    assert (done.exit_code, "10 rows" in done.stdout, named in done.stdout) == (0, True, True)
    lines = enumerate(data.read_bytes().splitlines(keepends=True), 1)
    assert Path(output).read_bytes() == b"".join(line for at, line in lines if at != dropped)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("archive", "10 rows, 1 flagged"),
        ("encoding", "--encoding"),
        ("stray-quote", "line 5: a quote"),
        ("no-header", "has no header"),
    ],
)
def test_published_tables_are_gated(run, published, name, said):
    schema, data = published(name)
    done = run("validate", schema, str(data))
    assert (said in done.output, done.exit_code == 0) == (True, name == "archive")


@pytest.mark.parametrize(
    ("name", "column"),
    [("suggest-title", "signal"), ("suggest-wrong-header", "humid")],
)
def test_published_tables_need_no_schema(run, published, name, column):
    assert re.search(rf"columns: \[.*{column}", run("suggest", str(published(name)[1])).stdout)


def write_schema(*rules, **keys):
    Path("s.yaml").write_text(json.dumps({"outliers": rules, **keys}))


@pytest.mark.parametrize("output", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("source", ["csv", "jsonl", "parquet"])
def test_the_outcome_does_not_depend_on_the_blocks(run, source, output):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_t(2, (300, 4)).round(3), columns=list("abcd")).assign(
        zone=random.choice(["x", 'y, "z"\nw'], 300), n=pd.array([*range(299), None])
    )
    frame.to_csv("in.csv", index=False)
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_parquet("in.parquet")
    actions = zip("abcd", ["drop", "clip", "nullify", "flag"], strict=True)
    rules = [
        {"method": "iqr", "columns": [c], "action": a, "group_by": ["zone"]} for c, a in actions
    ]
    write_schema(*rules, columns={"n": {"nullable": True, "lt": 290}}, drop_invalid_rows=True)

    def outcome():
        names = [f"out.{output}", f"q.{output}"]
        done = run("clean", "s.yaml", f"in.{source}", "-o", names[0], "--quarantine", names[1])
        assert done.exit_code == 0, done.output
        return done.stdout, *(Path(name).read_bytes() for name in names)

    whole = outcome()
    with tiny_blocks(400):
        assert outcome() == whole


@pytest.mark.parametrize("coerce", [True, False])
def test_cells_of_the_wrong_type_are_dropped_on_request(run, coerce):
    columns = {"qty": {"dtype": "int64", "unique": True}, "day": {"dtype": "datetime64[ns]"}}
    write_schema(columns=columns, drop_invalid_rows=True, coerce=coerce)
    Path("in.csv").write_text("qty,day\n0,2026-03-01\n1.5,2026-03-01\n2,soon\n3,2026-03-01\n")
    assert (
        run("clean", "s.yaml", "in.csv", "-o", "o.parquet", "--quarantine", "q.csv").exit_code == 0
    )
    assert pq.read_table("o.parquet")["qty"].to_pylist() == [0, 3]
    assert pd.read_csv("q.csv").outlier_reasons[0] == '"1.5" in column "qty" is not a whole number'


def test_an_index_section_sees_a_parquet_files_index(run):
    pd.DataFrame({"id": range(1001, 1006), "x": [1, 2, 99, 3, 4]}).set_index("id").to_parquet(
        "in.pq"
    )
    index = [{"name": "id", "dtype": "int64", "checks": {"greater_than": 1000}}]
    write_schema({"method": "iqr", "columns": ["x"], "action": "drop"}, index=index, strict=False)
    assert run("clean", "s.yaml", "in.pq", "-o", "o.pq", "--quarantine", "q.csv").exit_code == 0
    assert pd.read_parquet("o.pq").index.tolist() == [1001, 1002, 1004, 1005]
    assert pd.read_csv("q.csv").id.tolist() == [1003]


def test_a_folder_is_cleaned_without_dask(run):
    frame = pd.DataFrame(
        {"x": [1, 2, 3, 4, 99, 101, 102, 103, 104], "zip": ["08540"] * 5 + ["8540"] * 4}
    )
    frame.to_parquet("in", partition_cols=["zip"])
    write_schema({"method": "iqr", "columns": ["x"], "action": "drop", "group_by": ["zip"]})
    assert run("clean", "s.yaml", "in", "-o", "out", "--quarantine", "q.csv").exit_code == 0
    assert pd.read_parquet("out/zip=08540").to_dict("list") == {"x": [1, 2, 3, 4]}
    assert Path("q.csv").read_text().splitlines()[1].startswith("99,08540,4,")


def test_a_required_column_may_be_nullified(run):
    schema = pa.schema([pa.field(name, pa.int64(), nullable=False) for name in "xy"])
    pq.write_table(pa.table([[1, 2, 3, 4, 99]] * 2, schema=schema), "in.parquet")
    write_schema({"method": "iqr", "columns": ["x"], "action": "nullify"})
    assert run("clean", "s.yaml", "in.parquet", "-o", "out.parquet").exit_code == 0
    assert [field.nullable for field in pq.read_schema("out.parquet")] == [True, False]
