"""Random tables and schemas."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from outlier_checks.detectors import DETECTORS
from outlier_checks.detectors.core.fence import FenceDetector
from tests.support import METHODS, REQUIRED_OPTIONS

SHAPES = {
    "normal": lambda rng, n: rng.normal(20, 3, n),
    "heavy": lambda rng, n: rng.standard_cauchy(n),
    "tied": lambda rng, n: rng.poisson(0.3, n).astype(float),
    "constant": lambda rng, n: np.full(n, 0.1),
    "integers": lambda rng, n: rng.zipf(2, n),
    "nullable": lambda rng, n: pd.Series(rng.zipf(2, n), dtype="Int64").where(rng.random(n) < 0.8),
    "holes": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.lognormal(size=n)),
    "infinite": lambda rng, n: np.where(rng.random(n) < 0.05, np.inf, rng.normal(size=n)),
    "narrow": lambda rng, n: rng.standard_t(2, n).astype("float32"),
}
HOSTILE = {
    "vast": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
    "extremes": lambda rng, n: rng.choice([0, 1, 5e-324, 1.7e308, -1.7e308], n),
    "ids": lambda rng, n: rng.integers(-(2**63), 2**63 - 1, n),
    "empty": lambda rng, n: np.full(n, np.nan),
    "text": lambda rng, n: rng.choice(["a", "b", None], n),
    "dates": lambda rng, n: pd.to_datetime(rng.zipf(2, n) % 9999, unit="D", utc=True),
    "durations": lambda rng, n: pd.to_timedelta(rng.zipf(2, n) % 9999, unit="s"),
}


@st.composite
def tables(draw, shapes=SHAPES, sizes=(0, 1, 4, 30, 200)):
    rng, rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from(sizes))
    columns = {name: shapes[draw(st.sampled_from(list(shapes)))](rng, rows) for name in "xy"}
    zones = rng.choice(["a", "b", None, "few"], rows, p=[0.45, 0.3, 0.24, 0.01])
    return pd.DataFrame({**columns, "zone": pd.array(zones, "string"), "id": rng.permutation(rows)})


@st.composite
def rules(draw, methods=METHODS, action=None):
    method = draw(st.sampled_from(methods))
    kind = DETECTORS[method]
    is_series = "order_by" in kind.model_fields
    choices = {"one": [["x"], ["y"]], "joint": [["x"], ["x", "y"]], "several": [["x", "y"]]}
    actions = ["report", "drop", "nullify", "flag"] + ["clip"] * issubclass(kind, FenceDetector)
    rule = {
        "method": method,
        "columns": draw(st.sampled_from(choices[kind.arity])),
        "action": action or draw(st.sampled_from(actions)),
        "group_by": draw(st.sampled_from([[], ["zone"]])),
        "unjudged": draw(st.sampled_from(["skip"] + ["pooled"] * (not is_series))),
        **REQUIRED_OPTIONS.get(method, {}),
    }
    if method not in ("cutoff", "rare") and draw(st.integers(0, 4)) == 0:
        rule["transform"] = "log"
    return rule | ({"order_by": "id"} if is_series else {})
