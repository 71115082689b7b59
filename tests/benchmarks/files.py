"""`clean` on large files, as a whole process, beside a Polars and a DuckDB script."""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks import harness

JUDGED = [f"c{at}" for at in range(8)]
POLARS = f"""
import sys, polars as pl
source, target = sys.argv[1:]
kind = source.rpartition(".")[2]
table, kept = getattr(pl, f"read_{{kind}}")(source), []
for column in map(pl.col, {JUDGED}):
    low, high = (column.quantile(q, "linear") for q in (0.25, 0.75))
    kept.append(column.is_between(low - 1.5 * (high - low), high + 1.5 * (high - low)))
getattr(table.filter(*kept), f"write_{{kind}}")(target)
"""
DUCKDB = f"""
import sys, duckdb
source, target = sys.argv[1:]
duckdb.sql(f"create table t as from '{{source}}'")
quartiles, = duckdb.sql(f"select quantile_cont(columns({JUDGED}), [.25, .75]) from t").fetchall()
kept = " and ".join(
    f"{{name}} between {{low - 1.5 * (high - low)}} and {{high + 1.5 * (high - low)}}"
    for name, (low, high) in zip({JUDGED}, quartiles)
)
duckdb.sql(f"copy (from t where {{kept}}) to '{{target}}'")
"""
WATCH = """
import os, subprocess, sys
_, code, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(code, used.ru_maxrss)
"""


def million_rows(seed):
    random, rows = np.random.default_rng(seed), 10**6
    numbers = {name: random.normal(100, 15, rows).round(3) for name in JUDGED}
    zones = pl.Series([f"zone {at}" for at in range(50)]).gather(random.integers(0, 50, rows))
    return pl.DataFrame({"id": np.arange(rows) + seed * rows, "zone": zones, **numbers})


def write(path, millions=10**6, size=10**12):
    """So many millions of rows, or else as many as reach `size` bytes."""
    if path.suffix == ".parquet":
        pl.concat(map(million_rows, range(millions))).write_parquet(path)
        return
    with path.open("wb") as stream:
        for seed in range(millions):
            if path.suffix == ".csv":
                million_rows(seed).write_csv(stream, include_header=not seed)
            else:
                million_rows(seed).write_ndjson(stream)
            if stream.tell() >= size:
                return


def seconds_and_peak(*arguments):
    """By way of a small process, since a child starts with its parent's peak."""
    started = time.perf_counter()
    command = [sys.executable, "-S", "-c", WATCH, sys.executable, *map(os.fspath, arguments)]
    code, peak = map(int, subprocess.check_output(command).split())
    if code:
        sys.exit(f"failed: {arguments[-3:]}")
    return time.perf_counter() - started, peak / 1000


def cleaning(source):
    schema = source.with_name("s.yaml")
    rule = {"method": "iqr", "columns": JUDGED, "action": "drop"}
    schema.write_text(json.dumps({"outliers": [rule]}))
    return "-m", "outlier_checks", "clean", schema, source, "-o", source.with_stem("ours")


def rows_in(path):
    return getattr(pl, f"scan_{path.suffix[1:]}")(path).select(pl.len()).collect().item()


def race(source, millions, target):
    write(source, millions)
    sides = {"ours": cleaning(source), "Polars": ("-c", POLARS, source, source.with_stem("Polars"))}
    if find_spec("duckdb"):
        sides["DuckDB"] = "-c", DUCKDB, source, source.with_stem("DuckDB")
    rounds = [{name: seconds_and_peak(*side) for name, side in sides.items()} for _ in range(3)]
    found = {name: min(each[name] for each in rounds) for name in sides}
    seconds, peak = found.pop("ours")
    peer = min(found, key=found.get)
    # A rounded value can lie on a fence. We keep it; for a script, rounding error decides.
    if abs(rows_in(source.with_stem("ours")) - rows_in(source.with_stem(peer))) > 100 * millions:
        sys.exit(f"{peer} did not do the same job")
    ratio, half = found[peer][0] / seconds, found[peer][1] / 2
    harness.row(
        f"{source.suffix[1:]}, {millions}M x 10",
        f"{seconds:.1f}",
        f"{peer} {found[peer][0]:.1f}",
        f"{ratio:.2f} of {target}{' MISSED' * (ratio < target)}",
        harness.peak_cell(peak, half) if millions > 1 else f"{peak:,.0f}",
    )


def main(word):
    harness.heading("clean, iqr on 8 columns", "ours, s", "faster peer, s", "ratio", "peak MB")
    for kind in ("csv", "parquet"):
        for millions, target in [(1, 0.5), (10, 1)]:
            if word in f"{kind}, {millions}M":
                with tempfile.TemporaryDirectory() as folder:
                    race(Path(folder, f"in.{kind}"), millions, target)
    for kind in ("csv", "jsonl"):
        if word in f"{kind}, 5 GB":
            with tempfile.TemporaryDirectory() as folder:
                write(source := Path(folder, f"in.{kind}"), size=5 * 10**9)
                seconds, peak = seconds_and_peak(*cleaning(source))
                memory = harness.peak_cell(peak, 1500)
                harness.row(f"{kind}, 5 GB", f"{seconds:.1f}", "", "", memory)
