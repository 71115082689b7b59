"""Clean a Parquet data set that is over four times the workers' combined memory limit."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster

from outlier_checks.backends.cluster import LOCAL_CLUSTER
from tests.benchmarks import harness, peers, tables

WORKERS, LIMIT = 2, 800_000_000
FILES, ROWS, COLUMNS = 330, 125_000, 20
RULED = ["c0", "c1"]


def main(word):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        for number in range(FILES):
            part = pl.from_pandas(tables.normal(ROWS, COLUMNS, seed=number))
            part.write_parquet(folder / f"in/part.{number}.parquet", compression="snappy")
        size = sum(path.stat().st_size for path in folder.glob("in/*"))
        rule = {"method": "iqr", "threshold": 1.5, "columns": RULED, "action": "drop"}
        (folder / "s.yaml").write_text(json.dumps({"outliers": [rule]}))
        options = {"threads_per_worker": 1, **LOCAL_CLUSTER}
        with (
            LocalCluster(n_workers=WORKERS, memory_limit=LIMIT, **options) as cluster,
            Client(cluster) as client,
        ):
            workers, started = client.run(os.getpid), time.perf_counter()
            command = (
                f"clean s.yaml in -o out --engine dask --scheduler {cluster.scheduler_address}"
            )
            environment = os.environ | {"DASK_OUTLIER_CHECKS__GATHER_VALUES": "4000000"}
            subprocess.run(
                [sys.executable, "-m", "outlier_checks", *command.split()],
                cwd=folder,
                env=environment,
                check=True,
                stdout=sys.stderr,
            )
            taken = time.perf_counter() - started
            peak, restarted = max(client.run(peak_bytes).values()), client.run(os.getpid) != workers
        exact = len(
            peers.tuned_polars("iqr", pl.read_parquet(folder / "in/*.parquet", columns=RULED))()
        )
        kept = pl.scan_parquet(folder / "out/*.parquet").select(pl.len()).collect().item()
    if not np.isclose(kept, exact, rtol=0.001):
        sys.exit(f"kept {kept:,} rows, where exact fences keep {exact:,}")
    harness.heading(
        "rows",
        "on disk",
        "of the memory limit",
        "seconds",
        "worker peak",
        "restarts",
        "kept",
        "exact fences keep",
    )
    harness.row(
        f"{FILES * ROWS:,}",
        f"{size / 1e9:.1f} GB",
        f"{size / WORKERS / LIMIT:.1f}x",
        f"{taken:.0f}",
        f"{peak / 1e6:.0f} of {LIMIT / 1e6:.0f} MB",
        "some" if restarted else "none",
        f"{kept:,}",
        f"{exact:,}",
    )


def peak_bytes():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1000
