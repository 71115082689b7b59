"""Invariants 2 and 7 on classic Spark and on Spark Connect."""

import socket
import subprocess
import sys

import pytest

import outlier_checks as oc
from tests.invariants.padded_text import (
    build_schema,
    generate_case,
    generate_sql,
    get_flagged_ids,
    group_ids_by_rule,
)
from tests.support import rule_for, schema_of

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
CONNECT_SERVER = """
import sys
from pyspark.sql import SparkSession

settings = dict(argument.split("=", 1) for argument in sys.argv[1:])
session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
print("ready", flush=True)
sys.stdin.read()
session.stop()
"""


@pytest.fixture(scope="module")
def connect_url(spark, tmp_path_factory):
    """A Spark Connect server on loopback, which stops when its standard input closes."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = [
        "spark.plugins=org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address=127.0.0.1",
        f"spark.connect.grpc.binding.port={port}",
        "spark.driver.host=127.0.0.1",
        "spark.driver.bindAddress=127.0.0.1",
        "spark.ui.enabled=false",
        "spark.sql.shuffle.partitions=2",
    ]
    with subprocess.Popen(
        [sys.executable, "-c", CONNECT_SERVER, *settings],
        cwd=tmp_path_factory.mktemp("connect"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        assert "ready\n" in process.stdout
        yield f"sc://127.0.0.1:{port}"


@pytest.fixture(params=["classic", "connect"])
def session(request, spark, monkeypatch):
    """A session in the time zone of New York."""
    if request.param == "classic":
        spark.conf.set("spark.sql.session.timeZone", "America/New_York")
        yield spark
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        return
    url = request.getfixturevalue("connect_url")
    from pyspark.sql.connect.session import SparkSession

    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    remote = SparkSession.builder.remote(url).create()
    remote.conf.set("spark.sql.session.timeZone", "America/New_York")
    yield remote
    remote.stop()


def create_typed_table(session):
    from pyspark.ml.linalg import Vectors

    rows = [(x, Vectors.dense(x, 0.5)) for x in (1, 99, 999)]
    table = session.createDataFrame(rows, ["x", "vector"]).selectExpr(
        "*",
        "TIMESTAMP_NTZ '2026-03-01 12:00:00' AS local",
        "TIMESTAMP '2026-03-01 12:00:00Z' AS zoned",
        "array(named_struct('at', TIMESTAMP_NTZ '2026-03-08 02:30:00')) AS nested",
        "'Card ' COLLATE UTF8_LCASE AS collated",
        "parse_json('{\"a\": 1}') AS variant",
        "INTERVAL '1' DAY AS days",
        "CAST(x AS DECIMAL(38, 9)) AS exact",
    )
    return table.withMetadata("x", {"comment": "the amount"})


def collect_as_text(table, names):
    return table.selectExpr(*(f"CAST({name} AS STRING)" for name in names)).collect()


def test_unmodified_columns_keep_their_fields_and_values(session):
    table = create_typed_table(session)
    schema = schema_of(
        rule_for("cutoff", name="drop", max=500, action="drop"),
        rule_for("cutoff", name="clip", action="clip"),
        rule_for("cutoff", name="flag", action="flag"),
        tolerance="100%",
    )
    result, others = schema.inspect(table), table.columns[1:]
    for output, condition in [(result.clean, "x < 500"), (result.quarantine, "x > 500")]:
        assert output.schema.fields[: len(table.columns)] == table.schema.fields
        assert collect_as_text(output, others) == collect_as_text(table.where(condition), others)
    assert result.clean.select("x", "flag").collect() == [(1, False), (50, True)]


def test_timestamps_are_evaluated_in_utc(session):
    schema = schema_of(rule_for("cutoff", where="hour(zoned) == 12 and hour(local) == 12"))
    assert schema.inspect(create_typed_table(session)).outliers.value.tolist() == [99, 999]


def test_rules_compare_normalized_text(session):
    table, expected = generate_case(0)
    source = session.createDataFrame(table).repartition(2)
    assert get_flagged_ids(build_schema().inspect(source)) == expected


def test_generated_sql_trims_text_and_refuses_text_that_may_not_be_nfc(spark, run):
    table, expected = generate_case(0, forms=["NFC"])
    query = generate_sql(run, build_schema(), table, "spark")
    spark.createDataFrame(table).createOrReplaceTempView("t")
    assert group_ids_by_rule(spark.sql(query).collect()) == expected
    spark.createDataFrame(generate_case(0)[0]).createOrReplaceTempView("t")
    with pytest.raises(Exception, match="spark cannot normalize text to NFC"):
        spark.sql(query).collect()


@pytest.mark.parametrize("method", ["hampel", "stuck"])
def test_a_series_needs_order_by(spark, method):
    with pytest.raises(oc.SpecError, match=f'"{method}_x" needs order_by'):
        schema_of(rule_for(method)).inspect(spark.range(9).toDF("x"))


def test_the_gather_limit_is_read_where_conf_get_raises_for_unknown_keys(session, monkeypatch):
    key, get = "spark.outlier-checks.gather-values", type(session.conf).get

    def get_known_key(conf, name, *default):
        if not name.startswith("spark.sql."):
            raise RuntimeError(f"[CONFIG_NOT_AVAILABLE] {name}")
        return get(conf, name, *default)

    monkeypatch.setattr(type(session.conf), "get", get_known_key)
    schema, table = schema_of(rule_for("iqr")), session.range(0, 400, 1, 1).toDF("x")
    session.conf.set(key, "100")
    try:
        assert "sample of 25%" in schema.inspect(table).notes[0]
    finally:
        session.conf.unset(key)
    assert schema.inspect(table).notes == []
