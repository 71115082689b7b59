"""Batch metrics beside the same metrics in pandas, and the time for a batch as a history grows."""

import numpy as np
import pandas as pd

import outlier_checks as oc
from tests.benchmarks import harness
from tests.benchmarks.models import Job
from tests.benchmarks.targets import report

SCHEMA = {"batch": {}}


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {f"x{n}": rng.lognormal(size=rows) for n in range(6)}
    columns |= {f"n{most}": rng.integers(0, most, rows) for most in (8, 100)}
    columns |= {f"c{n}": rng.choice([f"zone {i}" for i in range(n)], rows) for n in (5, 30)}
    return pd.DataFrame(columns)


def in_pandas(batch):
    numbers = batch.select_dtypes("number")
    return {
        "missing": batch.isna().mean(),
        "distinct": batch.nunique(),
        "zeros": (numbers == 0).mean(),
        "negative": (numbers < 0).mean(),
        "size": np.exp(np.log(numbers.abs().where(numbers != 0)).mean()),
        "shares": [batch[name].value_counts(normalize=True) for name in ("c5", "c30")],
        "repeated": batch.duplicated().mean(),
    }


def agree(result, theirs):
    ours = result.batch.set_index(["metric", "column"]).value
    return all(
        np.allclose(ours[metric][theirs[metric].index], theirs[metric], rtol=tolerance)
        for metric, tolerance in {"missing": 0, "zeros": 0, "size": 1e-3, "distinct": 0.05}.items()
    )


def one_batch():
    batch, schema = table(10**6), oc.load_schema(SCHEMA)
    rivals = {"pandas": (lambda: in_pandas(batch), 2)}
    return Job(batch, lambda: schema.inspect(batch), rivals, agree)


def replayed(batches):
    schema, history = oc.load_schema(SCHEMA), oc.History()
    for day, batch in zip(pd.date_range("2026", periods=len(batches)), batches, strict=True):
        result = schema.inspect(batch, history=history, batch=day)
        history = result.history
    return result


def a_year():
    batches = [table(1000, seed) for seed in range(365)]
    rivals = {"pandas, which judges nothing": (lambda: [*map(in_pandas, batches)][-1], None)}
    return Job(None, lambda: replayed(batches), rivals, agree)


def growth():
    batch, schema = table(1000), oc.load_schema(SCHEMA)
    history = replayed([table(1000, seed) for seed in range(1000)]).history
    harness.heading("earlier batches", "ms for a batch")
    for days in (100, 300, 1000):
        day = pd.Timestamp("2026") + pd.Timedelta(days=days)
        seconds = harness.timed(lambda day=day: schema.inspect(batch, history=history, batch=day))
        harness.row(days, harness.milliseconds(seconds))


def main(word):
    harness.heading("job", "ours, ms", "peer", "peer, ms", "ratio", "target", "peak MB")
    jobs = {"batch metrics, 1M x 10": one_batch, "a year of 1,000-row batches": a_year}
    for name, make in jobs.items():
        if word in name:
            report(name, make())
    if word in "growth":
        print()
        growth()
