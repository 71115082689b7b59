"""Invariant 1 on tables in memory: the cleaned table and the quarantine add up to the input."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import outlier_checks as oc

BACKENDS = {
    "pandas": (lambda frame: frame, lambda table: table),
    "polars": (pl.from_pandas, lambda table: table.to_pandas()),
    "arrow": (pa.table, lambda table: table.to_pandas()),
    "dask": (lambda frame: dd.from_pandas(frame, npartitions=3), lambda table: table.compute()),
}
RULE = {"method": "cutoff", "columns": ["x"], "max": 90, "action": "drop"}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", range(5))
def test_each_row_is_in_exactly_one_output(backend, seed):
    generator = np.random.default_rng(seed)
    row_count = int(generator.integers(30, 200))
    frame = pd.DataFrame(generator.uniform(0, 100, (row_count, 2)), columns=["x", "y"])
    frame = frame.mask(generator.random(frame.shape) < 0.1).assign(id=range(row_count))
    columns = {"y": {"nullable": True, "lt": 95}}
    schema = oc.load_schema({"columns": columns, "drop_invalid_rows": True, "outliers": [RULE]})
    from_pandas, to_pandas = BACKENDS[backend]
    result = schema.inspect(from_pandas(frame))
    is_dropped = (frame.x > 90) | (frame.y >= 95)
    assert to_pandas(result.clean).id.tolist() == frame.id[~is_dropped].tolist()
    assert to_pandas(result.quarantine).id.tolist() == frame.id[is_dropped].tolist()


def test_a_table_that_changes_after_its_evaluation_is_refused(tmp_path):
    path = tmp_path / "in.csv"
    pd.DataFrame({"x": [1.0, 2.0, 99.0]}).to_csv(path, index=False)
    table = dd.from_delayed([dask.delayed(pd.read_csv)(path)], meta={"x": float})
    result = oc.load_schema({"outliers": [RULE]}).inspect(table)
    pd.DataFrame({"x": [1.0, 98.0, 99.0]}).to_csv(path, index=False)
    for output in ("clean", "quarantine"):
        with pytest.raises(oc.RunFailedError, match="would not add up to the input"):
            getattr(result, output).compute()
