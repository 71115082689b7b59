"""Spark gives pandas' verdicts, and tables of its own types."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import outlier_checks as oc
from outlier_checks.engine.summary import MAX_FINDINGS
from tests.support import METHODS, planted, rule_for, schema_of

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
ODD = "a `b`.c"


@pytest.fixture(scope="module")
def table():
    frame = planted("iqr").assign(id=range(600))
    frame.loc[[11, 12], "zone"] = None
    x = pa.array([None if row == 3 else np.nan if row == 4 else v for row, v in enumerate(frame.x)])
    start = datetime(2026, 1, 1, tzinfo=UTC)
    more = {
        ODD: pa.array([None, *(frame.y[1:] * 100).astype(int)], pa.int32()),
        "price": pa.array([Decimal(f"{v:.2f}") for v in frame.y], pa.decimal128(9, 2)),
        "at": pa.array([start + timedelta(hours=v) for v in frame.y.round()]),
        "tags": pa.array([[row] for row in range(600)]),
    }
    given = pa.Table.from_pandas(frame, preserve_index=False).set_column(0, "x", x)
    return pa.table({**dict(zip(given.column_names, given.columns, strict=True)), **more})


def on_spark(spark, table):
    parts = [spark.createDataFrame(table[start : start + 250]) for start in (0, 250, 500)]
    return parts[0].union(parts[1]).union(parts[2])


def cells(table):
    return repr(table.to_pydict()).replace("zoneinfo.ZoneInfo(key='UTC')", "<UTC>")


def assert_agrees(spark, schema, table):
    source = on_spark(spark, table)
    expected, found = schema.inspect(source.toArrow()), schema.inspect(source)
    assert found.summary.equals(expected.summary)
    assert found.failures == expected.failures
    columns = ["row", "key", "rule", "reason"]
    assert found.outliers[columns].to_dict("list") == expected.outliers[columns].to_dict("list")
    return source, expected, found


def test_every_method_gives_the_verdicts_of_pandas(spark, table):
    rules = [rule_for(method, group_by="zone") for method in METHODS]
    for rule in rules:
        if rule["method"] in ("hampel", "stuck"):
            rule["order_by"] = "id"
    _, expected, found = assert_agrees(spark, schema_of(*rules, key="id"), table)
    assert expected.summary.flagged.sum() > 2 * len(METHODS)
    assert found.mask.toArrow()["outlier"].to_pylist() == expected.mask.to_pylist()


def test_every_action_keeps_the_types_and_the_other_cells(spark, table):
    schema = schema_of(
        rule_for("cutoff", max=500, action="drop"),
        rule_for("iqr", action="flag"),
        {"method": "iqr", "columns": [ODD, "at"], "action": "clip"},
        {"method": "mad", "columns": "price", "action": "replace", "group_by": "zone"},
        {"method": "mad", "columns": "y", "action": "nullify", "where": "id < 100"},
    )
    source, expected, found = assert_agrees(spark, schema, table)
    assert found.clean.dtypes == [*source.dtypes, ("iqr_x", "boolean")]
    assert cells(found.clean.toArrow()) == cells(expected.clean)
    assert cells(found.quarantine.toArrow()) == cells(expected.quarantine)
    assert schema.fit(source) == schema.fit(table)


def test_panderas_checks_span_the_partitions(spark, table):
    columns = {"id": {"dtype": "float64", "coerce": True, "ge": 5}, ODD: {"unique": True}}
    schema = oc.load_schema({"columns": columns, "drop_invalid_rows": True})
    _, expected, found = assert_agrees(spark, schema, table)
    assert 0 < found.clean.count() == expected.clean.num_rows < 595
    assert dict(found.clean.dtypes)["id"] == "double"


def test_the_driver_holds_a_bounded_number_of_findings(spark):
    result = schema_of(rule_for("cutoff", max=0)).inspect(spark.range(1, 5001, 1, 4).toDF("x"))
    assert result.summary.flagged[0] == 5000
    assert result.outliers.value.tolist() == list(range(5001 - MAX_FINDINGS, 5001))


def test_an_empty_table_and_a_missing_column(spark):
    schema = schema_of(rule_for("iqr", action="drop"))
    assert schema.validate(spark.range(0).toDF("x")).count() == 0
    assert 'column "x" is not in the table' in schema.inspect(spark.range(9)).errors[0]
