import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from distributed import LocalCluster

from outlier_checks.backends.cluster import LOCAL_CLUSTER
from tests.support import planted, rule_for, schema_of

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
FRAME = planted("iqr").assign(count=pd.array([2**62 + 1, None] * 300))
RULE = rule_for("iqr", action="drop", group_by="zone")


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOCAL_CLUSTER) as cluster:
        yield ["--engine", "dask", "--scheduler", cluster.scheduler_address]


@pytest.fixture(autouse=True)
def _data_set(run):
    Path("s.yaml").write_text(json.dumps({"outliers": [RULE]}))
    Path("in").mkdir()
    for number, rows in enumerate(np.split(np.arange(600), 12)):
        FRAME.iloc[rows].to_parquet(f"in/part.{number}.parquet", index=False)


def test_a_local_cluster_cleans_a_folder_as_one_table(run):
    done = run(
        "clean",
        "s.yaml",
        "in",
        "-o",
        "out",
        "--quarantine",
        "q",
        "--engine",
        "dask",
        "--report",
        "r.html",
    )
    assert (done.exit_code, done.stderr) == (0, "")
    expected = schema_of(RULE).inspect(FRAME)
    parts = [pd.read_parquet(f"out/part.{number}.parquet") for number in range(12)]
    assert pd.concat(parts, ignore_index=True).equals(expected.clean.reset_index(drop=True))
    assert sorted(pd.read_parquet("q").outlier_row) == expected.quarantine.outlier_row.tolist()
    assert pq.read_schema("out/part.0.parquet") == pq.read_schema("in/part.0.parquet")


def test_fit_on_a_glob_and_gate_on_a_running_cluster(run, scheduler):
    assert run("fit", "s.yaml", "in/*.parquet", "-o", "b.json", *scheduler).exit_code == 0
    assert Path("b.json").read_text() == schema_of(RULE).fit(FRAME).to_json()
    FRAME.assign(x=FRAME.x * 60).to_parquet("wrong.parquet")
    assert (
        run(
            "clean", "s.yaml", "wrong.parquet", "-o", "out", "--baseline", "b.json", *scheduler
        ).exit_code
        == 1
    )
    assert not Path("out").exists()


def test_folder_names_are_columns(run, scheduler):
    FRAME.to_parquet("hive", partition_cols=["zone"])
    assert run("clean", "s.yaml", "hive", "-o", "out", *scheduler).exit_code == 0
    assert sorted(pd.read_parquet("out").x) == sorted(schema_of(RULE).validate(FRAME).x)


def test_only_an_earlier_output_is_replaced(run, scheduler):
    for source in ("in", "in/part.1*.parquet"):
        assert run("clean", "s.yaml", source, "-o", "out", *scheduler).exit_code == 0
    assert len(list(Path("out").glob("*.parquet"))) == 3
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    for folder in ("mine", "in", ".", "in/cleaned"):
        assert run("clean", "s.yaml", "in", "-o", folder, *scheduler).exit_code == 2
    assert (Path("mine/notes.txt").exists(), len(list(Path("in").iterdir()))) == (True, 12)


def test_a_damaged_part_is_named(run, scheduler):
    Path("in/part.3.parquet").write_bytes(b"PAR1")
    done = run("validate", "s.yaml", "in", *scheduler)
    assert (done.exit_code, "part.3.parquet" in done.stderr.splitlines()[-1]) == (2, True)


def test_a_delta_table_is_refused(run, scheduler):
    Path("in/_delta_log").mkdir()
    done = run("clean", "s.yaml", "in/*.parquet", "-o", "out", *scheduler)
    assert (done.exit_code, "in Delta format" in done.stderr) == (2, True)
