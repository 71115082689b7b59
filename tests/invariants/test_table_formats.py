"""The Parquet files of a Delta, Iceberg or Hudi table are not its rows, so they are refused."""

from pathlib import Path

import pandas as pd
import pytest

MARKERS = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00001-5f2c1a9e-7b3d-4c1e-9a55-0d6c2b8e4f10.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
}


def create_table(marker):
    Path("s.yaml").write_text("outliers: [{method: cutoff, columns: [x], max: 9}]")
    Path("lake/table/data/g=1").mkdir(parents=True)
    pd.DataFrame({"x": [1, 2]}).to_parquet("lake/table/data/g=1/0.parquet")
    Path("lake/table", marker).parent.mkdir(exist_ok=True)
    Path("lake/table", marker).write_text("{}")
    Path("link").symlink_to("lake/table/data")


@pytest.mark.parametrize("table_format", MARKERS)
@pytest.mark.parametrize(
    "source",
    [
        "lake",
        "lake/table",
        "lake/table/data/g=1",
        "lake/*/**/*.parquet",
        "lake/table/data/g=1/0.parquet",
        "link",
    ],
)
def test_a_table_with_a_log_is_refused_by_name(run, table_format, source):
    create_table(MARKERS[table_format])
    for done in (run("clean", "s.yaml", source, "-o", "out.csv"), run("suggest", source)):
        assert (done.exit_code, f"in {table_format} format" in done.stderr) == (2, True)
    assert not Path("out.csv").exists()


def test_a_directory_named_metadata_is_not_iceberg(run):
    create_table("metadata/columns.metadata.json")
    assert run("validate", "s.yaml", "lake/table").exit_code == 0
