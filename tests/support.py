"""Small tables and schemas that many tests share."""

import numpy as np
import pandas as pd

import outlier_checks as oc
from outlier_checks.detectors import BUILT_IN, DETECTORS

METHODS = list(BUILT_IN)
JOINT_METHODS = [name for name, kind in BUILT_IN.items() if kind.arity != "one"]
REQUIRED_OPTIONS = {"cutoff": {"min": -50, "max": 50}, "quantile": {"lower": 0.002, "upper": 0.998}}
REQUIRED_OPTIONS["stuck"] = {"max_run": 3}
FITTED_METHODS = [name for name, kind in BUILT_IN.items() if kind.has_baseline]


def rule_for(method, **options):
    """A rule on x, or on x and y where the method needs several columns."""
    columns = ["x", "y"] if DETECTORS[method].arity == "several" else ["x"]
    return {"method": method, "columns": columns, **REQUIRED_OPTIONS.get(method, {}), **options}


def schema_of(*rules, **keys):
    return oc.load_schema({"outliers": list(rules), **keys})


def inspect(values, method, index=None, dtype=None, **options):
    frame = pd.DataFrame({"x": pd.Series(values, index, dtype)})
    return schema_of({"method": method, "columns": ["x"], **options}).inspect(frame)


def flagged(result):
    assert not result.errors
    return np.flatnonzero(result.mask).tolist()


def planted(method, rows=600, seed=0):
    """A clean table but for gross outliers in rows 7 and 300, in two groups."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(10, 1, rows), "y": rng.normal(20, 2, rows)})
    if DETECTORS[method].reads_labels:
        frame["x"] = rng.integers(1, 4, rows).astype(float)
    frame.loc[[7, 300], ["x", "y"]] = [[400.0, 900.0], [700.0, 300.0]]
    if method == "stuck":
        frame.loc[8:14, "x"], frame.loc[301:307, "x"] = 400.0, 700.0
    return frame.assign(zone=np.where(np.arange(rows) % 2, "north", "south"))
