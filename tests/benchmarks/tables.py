"""The tables that the benchmarks run on."""

import numpy as np
import pandas as pd


def of(values):
    return pd.DataFrame({f"c{n}": np.ascontiguousarray(column) for n, column in enumerate(values)})


def normal(rows, columns, seed=0):
    """With one gross outlier in a thousand cells."""
    rng = np.random.default_rng(seed)
    values = rng.normal(100, 15, (columns, rows))
    values.flat[rng.integers(0, values.size, values.size // 1000)] += 300
    return of(values)


def correlated(rows, columns):
    """With a twentieth of the rows shifted."""
    rng = np.random.default_rng(0)
    values = (np.eye(columns) + 0.3 * rng.normal(size=(columns, columns))) @ rng.normal(
        size=(columns, rows)
    )
    values[:, ::20] += 10
    return of(values)


def humps(rows):
    rng = np.random.default_rng(0)
    return of([rng.normal(size=rows) + rng.choice([0, 7, 15], rows)])


def awkward(rows, columns):
    """Tables that nothing was tuned on, by name."""
    rng, plain = np.random.default_rng(1), normal(rows, columns)
    holed = plain.mask(rng.random(plain.shape) < 0.1)
    shifted = plain.add(
        np.where(rng.random(rows) < 1 / 3, 10.0 ** rng.uniform(3, 6, rows), 0), axis=0
    )
    return {
        "normal": plain,
        "nulls": holed,
        "Int64": holed.round().astype("Int64"),
        "Arrow": holed.astype("double[pyarrow]"),
        "float32": plain.astype(np.float32),
        "with text": plain.assign(note="note " + plain.index.astype(str)),
        "heavy tails": of(rng.standard_cauchy((columns, rows))),
        "ties": of(rng.poisson(0.5, (columns, rows))),
        "mostly zero": plain.where(plain > 110, 0.0),
        "sorted": plain.sort_values("c0", ignore_index=True),
        "a third wild": shifted,
        "text groups": plain.assign(key=pd.Series(rng.integers(0, 50, rows)).map("zone {}".format)),
    }
