"""Every speed target, beside its peers, with a check that both sides did the same job."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import outlier_checks as oc
from tests.benchmarks import harness, peers, tables, work
from tests.benchmarks.automatic import AUTO_JOBS
from tests.benchmarks.models import MODEL_JOBS, Job, dropping
from tests.benchmarks.rules import RULE_JOBS
from tests.benchmarks.wrong_cells import CONDITIONAL_JOBS


def same_rows(share):
    def agree(ours, theirs):
        differing = abs(len(ours) - len(theirs))
        if isinstance(ours, pd.DataFrame) and isinstance(theirs, pd.DataFrame):
            differing = len(ours.index.symmetric_difference(theirs.index))
        return differing <= share * len(ours)

    return agree


def typed_schema(method, table):
    column = {"dtype": "float64", "outliers": [{"method": method, "action": "drop"}]}
    return oc.load_schema({"columns": dict.fromkeys(table.columns, column)})


def fences(method, rows):
    table = tables.normal(rows, 10)
    rivals = {"hand-written Pandera": (peers.pandera_checks(method, table), 10)}
    if rows > 1000:
        rivals |= {
            "pandas, one mask": (peers.pandas_mask(method, table), 2),
            "feature-engine": (peers.feature_engine(method, table), None),
            "tuned Polars": (peers.tuned_polars(method, pl.from_pandas(table)), 1 / 1.5),
        }
    # feature-engine rounds its constants otherwise, which moves a row or two.
    return Job(table, partial(typed_schema(method, table).validate, table), rivals, same_rows(1e-5))


def fences_on_polars(method):
    table = pl.from_pandas(source := tables.normal(10**6, 10))
    rivals = {"tuned Polars": (peers.tuned_polars(method, table), 1 / 1.5)}
    return Job(
        source, partial(typed_schema(method, table).validate, table), rivals, pl.DataFrame.equals
    )


def grouped(groups):
    table = tables.normal(10**6, 1).assign(key=np.random.default_rng(1).integers(0, groups, 10**6))
    rivals = {"pandas transform": (partial(peers.grouped_iqr, table), 2)}
    # We also flag a wild value in a group too small for quartiles.
    ours = dropping(table, "iqr", columns=["c0"], group_by=["key"])
    return Job(table, ours, rivals, same_rows(1e-4 if groups > 10_000 else 0))


def hampel(shape):
    table = shape(tables.normal(10**6, 1))
    rivals = {"pandas, inexact": (partial(peers.rolling_medians, table, 101), 3)}
    return Job(table, dropping(table, "hampel", window=101), rivals, same_rows(0.002))


def process(*arguments):
    return partial(
        subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True
    )


def csv_to_csv(folder, decimals):
    table, source, schema = tables.normal(10**6, 10), folder / "in.csv", folder / "s.yaml"
    pl.from_pandas(table).write_csv(source, float_precision=decimals)
    schema.write_text(
        json.dumps({"outliers": [{"method": "iqr", "columns": [*table], "action": "drop"}]})
    )
    ours = process("-m", "outlier_checks", "clean", schema, source, "-o", folder / "ours.csv")
    rivals = {
        "pandas script": (process("-c", peers.PANDAS_SCRIPT, source, folder / "theirs.csv"), 5)
    }

    def agree(*_):
        ours, theirs = (
            pl.read_csv(folder / name).select(pl.all().round(3))
            for name in ("ours.csv", "theirs.csv")
        )
        # A rounded value can lie on a fence. We keep it; for the script, rounding error decides.
        return (
            theirs.join(ours, on=ours.columns, how="anti").is_empty()
            and len(ours) - len(theirs) < 20
        )

    in_process = partial(work.run, "clean", schema, source, "-o", folder / "ours.csv")
    return Job(table, ours, rivals, agree, weighed=in_process)


def start_up(ours, target):
    rivals = {"import pandera.pandas": (process("-c", "import pandera.pandas"), target)}
    return Job(None, ours, rivals, lambda *done: not any(one.stderr for one in done))


def jobs(folder):
    methods, load = (
        ("iqr", "zscore", "mad"),
        "import outlier_checks as oc; oc.load_schema('schemas/trips.yaml')",
    )
    return {
        **{f"{method} drop, 1M x 10": partial(fences, method, 10**6) for method in methods},
        **{f"{method} drop, Polars input": partial(fences_on_polars, method) for method in methods},
        "iqr drop, 1k x 10": partial(fences, "iqr", 1000),
        **{f"iqr, 1M rows in {n:,} groups": partial(grouped, n) for n in (10, 10_000, 200_000)},
        "hampel, 1M, window 101": partial(hampel, lambda table: table),
        "hampel, coarsely rounded": partial(hampel, lambda table: table.round(-1)),
        **MODEL_JOBS,
        **RULE_JOBS,
        **AUTO_JOBS,
        **CONDITIONAL_JOBS,
        "clean, CSV to CSV, 1M x 10": partial(csv_to_csv, folder, None),
        "clean, CSV with three decimals": partial(csv_to_csv, folder, 3),
        "import and load a schema": partial(start_up, process("-c", load), 1 / 1.3),
        "--help": partial(start_up, process("-m", "outlier_checks", "--help"), 2),
    }


def heading():
    harness.heading("job", "ours, ms", "peer", "peer, ms", "ratio", "target", "peak MB")


def main(word):
    heading()
    with tempfile.TemporaryDirectory() as folder:
        for name, make in jobs(Path(folder)).items():
            if word in name:
                report(name, make())


def report(name, job):
    sides = {"ours": job.ours, **{peer: theirs for peer, (theirs, _) in job.rivals.items()}}
    times, outputs = harness.race(sides)
    memory = ""
    if job.table is not None:
        _, grown = harness.seconds_and_growth(job.weighed or job.ours)
        memory = harness.peak_cell(*harness.peak_and_limit(grown, job.table, reads_it=job.weighed))
    ours = harness.milliseconds(times["ours"])
    for peer, (_, target) in job.rivals.items():
        if not job.agree(outputs["ours"], outputs[peer]):
            sys.exit(f"{name}: {peer} did not do the same job")
        taken = times[peer] * job.extrapolated
        ratio = taken / times["ours"]
        wanted = "" if target is None else f"{target:.3g}{' MISSED' * (ratio < target)}"
        harness.row(
            name,
            ours,
            peer,
            harness.milliseconds(taken),
            f"{ratio:,.{0 if ratio >= 100 else 2}f}",
            wanted,
            memory,
        )
        name = ours = memory = ""
