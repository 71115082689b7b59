import gc
import os

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandera.errors import SchemaError

from outlier_checks.backends.cluster import LOCAL_CLUSTER
from outlier_checks.engine.summary import MAX_FINDINGS
from tests.support import planted, rule_for, schema_of

FRAME = planted("iqr", rows=6000)


def small_gathers():
    return dask.config.set({"outlier-checks.gather-values": 2000})


def test_statistics_span_the_partitions_and_the_gate_comes_first():
    table = dd.from_pandas(
        pd.DataFrame({"x": [*np.linspace(0, 1, 900), *[50.0] * 100]}), npartitions=10
    )
    with pytest.raises(SchemaError, match="flags 100 of 1,000 rows"):
        schema_of(rule_for("iqr")).validate(table)
    clean = schema_of(rule_for("iqr", action="drop")).validate(table)
    assert (len(clean), clean.divisions) == (900, table.divisions)


def test_past_the_limit_the_sample_does_not_depend_on_the_partitions():
    with small_gathers():
        first, second = (
            schema_of(rule_for("mad")).inspect(dd.from_pandas(FRAME, npartitions=n)) for n in (2, 9)
        )
    assert first.fences("mad_x") == second.fences("mad_x")
    assert first.fences("mad_x") == pytest.approx(
        schema_of(rule_for("mad")).inspect(FRAME).fences("mad_x"), 0.05
    )
    assert "seeded sample of 33%" in first.notes[0]


def test_past_the_limit_groups_are_shuffled_and_stay_exact():
    frame = FRAME.assign(zone=pd.Series(np.arange(6000) % 60).mask(lambda zone: zone == 0))
    schema = schema_of(rule_for("iqr", group_by="zone"))
    with small_gathers():
        result = schema.inspect(dd.from_pandas(frame, npartitions=5))
    assert result.scores.compute().equals(schema.inspect(frame).scores)
    assert not result.notes


def test_past_the_limit_a_series_is_refused():
    with small_gathers():
        assert (
            "whole series"
            in schema_of(rule_for("hampel")).inspect(dd.from_pandas(FRAME, npartitions=2)).errors[0]
        )


def test_a_repeat_in_another_partition_is_found():
    table = dd.from_pandas(pd.DataFrame({"a": [*range(3000), 5], "b": 0}), npartitions=4)
    with small_gathers():
        (error,) = schema_of(unique=["a", "b"]).inspect(table).errors
    assert error.rows == (5, 3000)


def test_the_driver_holds_a_bounded_number_of_findings():
    result = schema_of(rule_for("cutoff", max=0)).inspect(dd.from_pandas(FRAME, npartitions=20))
    assert result.summary.flagged[0] == 6000
    assert set(result.outliers.row) == set(FRAME.x.nlargest(MAX_FINDINGS).index)


def die_on_a_later_read(part, marker):
    """Kills its worker, once, when the table is being read for the second time."""
    if 300 in part.index:
        with marker.open("a") as log:
            log.write(".")
        if marker.read_text() == "..":
            os._exit(1)
    return part


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_lost_worker_changes_nothing(tmp_path):
    schema = schema_of(
        rule_for("iqr", action="drop", group_by="zone"), rule_for("mcd", action="flag")
    )
    table = dd.from_pandas(FRAME, npartitions=6)
    table = table.map_partitions(
        die_on_a_later_read, marker := tmp_path / "reads", meta=table._meta
    )
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        **LOCAL_CLUSTER,
    }
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        lazy = schema.validate(table)
        # The cleaned table must not rely on anything that the result kept alive.
        gc.collect()
        clean = lazy.compute()
        assert before - set(client.run(os.getpid).values())
    assert len(marker.read_text()) > 2
    pd.testing.assert_frame_equal(clean, schema.validate(FRAME), check_dtype=False)


def test_past_the_limit_rare_counts_exactly():
    labels = [f"c{n % 1500}" for n in range(5997)] + ["once", "twice", "twice"]
    frame = pd.DataFrame({"x": labels, "zone": np.arange(6000) // 3000})
    for grouping in ({}, {"group_by": "zone"}):
        schema = schema_of(rule_for("rare", min_frequency=2, **grouping))
        with small_gathers():
            result = schema.inspect(dd.from_pandas(frame, npartitions=7))
        assert result.outliers.row.tolist() == schema.inspect(frame).outliers.row.tolist()
        assert (5997 in result.outliers.row.tolist(), result.notes) == (True, [])


def test_a_group_is_one_whether_a_partition_holds_its_key_as_integers_or_floats():
    frame = FRAME.assign(zone=np.arange(6000) % 60)
    parts = [frame[:3000], frame[3000:].astype({"zone": float}).replace({"zone": {0.0: -0.0}})]
    table = dd.from_delayed(list(map(dask.delayed, parts)), parts[1][:0], verify_meta=False)
    schema = schema_of(rule_for("iqr", group_by="zone"))
    with small_gathers():
        assert schema.inspect(table).scores.compute().equals(schema.inspect(frame).scores)
        assert schema.fit(table).summary.equals(schema.fit(frame).summary)


def test_past_the_limit_repeats_are_dropped_as_in_memory():
    frame = pd.DataFrame({"a": [*range(3000), 5, 5]})
    column = {"unique": True, "report_duplicates": "exclude_first"}
    schema = schema_of(columns={"a": column}, drop_invalid_rows=True)
    with small_gathers():
        result = schema.inspect(dd.from_pandas(frame, npartitions=4))
    assert result.quarantine.compute().equals(schema.inspect(frame).quarantine)
    assert len(result.clean) == 3000
