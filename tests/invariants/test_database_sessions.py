"""A database's settings, grants, types and other tables are respected."""
# ruff: noqa: F811

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import pytest

import outlier_checks as oc
from tests.databases.conftest import db, postgres, server  # noqa: F401
from tests.support import rule_for, schema_of

DROP = schema_of(rule_for("cutoff", action="drop"), tolerance="100%")
CREATE_SOURCE = "CREATE TABLE t AS SELECT 1 AS x UNION ALL SELECT 99"


def run_clean(run, url, source, target, schema=DROP):
    schema.to_yaml("schema.yaml")
    return run("clean", "schema.yaml", source, "-o", target, "--db", url, "--replace")


def set_default(postgres, setting):
    postgres.run(f"ALTER DATABASE {postgres.url.rpartition('/')[2]} SET {setting}")


PARTITIONED = [
    "CREATE TABLE parent (x int) PARTITION BY RANGE (x)",
    "CREATE TABLE child PARTITION OF parent DEFAULT",
]
INHERITED = ["CREATE TABLE parent (x int)", "CREATE TABLE child () INHERITS (parent)"]


@pytest.mark.parametrize("statements", [PARTITIONED, INHERITED])
@pytest.mark.parametrize(
    ("source", "target"), [("parent", "child"), ("child", "parent"), ("v", "child")]
)
def test_a_table_that_shares_rows_is_not_replaced(postgres, run, statements, source, target):
    postgres.run(*statements, "INSERT INTO child VALUES (1), (99)", "CREATE VIEW v AS TABLE parent")
    done = run_clean(run, postgres.url, source, target)
    assert done.exit_code == 2
    assert f"{target}: the table is a partition, parent or child" in done.stderr
    assert postgres.run("TABLE parent") == [(1,), (99,)]


def test_the_table_beneath_a_source_view_is_not_replaced(db, run):
    db.run(CREATE_SOURCE, "CREATE VIEW v AS SELECT * FROM t")
    assert run_clean(run, db.url, "v", "t").exit_code == 2
    assert db.get("t") == {"x": [1, 99]}


def test_a_table_later_in_search_path_is_not_replaced(postgres, run):
    postgres.run(CREATE_SOURCE, "CREATE SCHEMA other", "CREATE TABLE other.clean AS SELECT 7 AS x")
    set_default(postgres, "search_path = public, other")
    assert run_clean(run, postgres.url, "t", "clean").exit_code == 0
    assert postgres.run("TABLE other.clean") == [(7,)]
    assert postgres.run("TABLE public.clean") == [(1,)]


def test_a_temporary_table_is_not_replaced(db):
    db.run(CREATE_SOURCE)
    with closing(db.connect()) as connection:
        connection.execute("CREATE TEMPORARY TABLE clean AS SELECT 7 AS x")
        with oc.table(connection, "t") as source:
            DROP.validate(source).to_table("clean", replace=True)
        assert connection.execute("SELECT x FROM clean").fetchall() == [(7,)]
    assert db.get("clean") == {"x": [1]}


def test_a_table_in_an_attached_sqlite_database_is_not_replaced():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("ATTACH ':memory:' AS other")
        connection.execute("CREATE TABLE other.clean AS SELECT 7 AS x")
        connection.execute(CREATE_SOURCE)
        with oc.table(connection, "t") as source:
            DROP.validate(source).to_table("clean", replace=True)
        assert connection.execute("SELECT x FROM other.clean").fetchall() == [(7,)]
        assert connection.execute("SELECT x FROM main.clean").fetchall() == [(1,)]


def test_a_view_keeps_the_sessions_time_zone_and_date_style(postgres):
    set_default(postgres, "TimeZone = 'Asia/Tokyo'")
    set_default(postgres, "DateStyle = German")
    postgres.run(
        "CREATE VIEW t AS SELECT extract(hour FROM zoned) AS x, zoned, CAST(zoned AS date) AS day, "
        "CAST(CAST(zoned AS date) AS text) AS day_text, CAST(zoned AS timestamp) AS local "
        "FROM (SELECT TIMESTAMPTZ '2026-03-01 20:00:00.000001Z' AS zoned) AS source"
    )
    expected = {
        "x": 5,
        "zoned": datetime(2026, 3, 1, 20, 0, 0, 1, UTC),
        "day": date(2026, 3, 2),
        "day_text": "02.03.2026",
        "local": datetime(2026, 3, 2, 5, 0, 0, 1),
    }
    schema = schema_of(rule_for("cutoff"), columns={name: {} for name in expected})
    assert schema.validate(oc.table(postgres.url, "t")).to_arrow().to_pylist() == [expected]


def test_default_transaction_read_only_is_obeyed(postgres, run):
    postgres.run(CREATE_SOURCE)
    set_default(postgres, "default_transaction_read_only = on")
    assert DROP.inspect(oc.table(postgres.url, "t")).mask.to_pylist() == [False, True]
    done = run_clean(run, postgres.url, "t", "clean")
    assert done.exit_code == 2
    assert "read-only transaction" in done.stderr
    assert postgres.tables() == ["t"]


def test_a_grant_on_the_columns_that_are_read_is_enough(postgres):
    role = postgres.url.rpartition("/")[2]
    # "name" is also a built-in type, which must not be taken for the table's row type.
    postgres.run(
        "CREATE TABLE name AS SELECT 'hidden' AS secret, 99 AS x",
        f"CREATE ROLE {role}",
        f"GRANT SELECT (x) ON name TO {role}",
    )
    table = oc.table(f"{postgres.url}?options=-crole%3D{role}", "name")
    assert DROP.inspect(table).mask.to_pylist() == [True]
    with pytest.raises(oc.DatabaseError, match="permission denied"):
        schema_of(rule_for("cutoff", where="secret == 'a'")).inspect(table)


@pytest.mark.parametrize(
    ("constraint", "expected_type"),
    [
        ("NOT NULL", "numeric(6,2)"),
        ("CHECK (VALUE IS NOT NULL)", "numeric(6,2)"),
        ("CHECK (VALUE > 0)", "outer_domain"),
    ],
)
def test_nullify_on_a_domain(postgres, run, constraint, expected_type):
    postgres.run(
        f"CREATE DOMAIN inner_domain AS numeric(6, 2) {constraint}",
        "CREATE DOMAIN outer_domain AS inner_domain",
        "CREATE TABLE t (x outer_domain, y outer_domain)",
        "INSERT INTO t VALUES (1, 1), (99, 2)",
    )
    schema = schema_of(rule_for("cutoff", action="nullify"), tolerance="100%")
    done = run_clean(run, postgres.url, "t", "clean", schema)
    assert done.exit_code == 0, done.stderr
    assert postgres.get("clean") == {"x": [1, None], "y": [1, 2]}
    types = postgres.run(
        "SELECT format_type(atttypid, atttypmod) FROM pg_attribute "
        "WHERE attrelid = 'clean'::regclass AND attnum > 0 ORDER BY attnum"
    )
    assert types == [(expected_type,), ("outer_domain",)]


@pytest.mark.parametrize("db", ["duckdb", "postgres"], indirect=True)
def test_every_month_of_an_interval_has_30_days(db, run):
    db.run(
        "CREATE TABLE t (id int, x interval)",
        "INSERT INTO t VALUES (0, '12 months'), (1, '361 days')",
        "INSERT INTO t VALUES (2, '-25 months'), (3, '-751 days')",
    )
    schema = schema_of(rule_for("cutoff", min="-750d", max="360d"), key="id")
    assert schema.inspect(oc.table(db.url, "t")).outliers.key.tolist() == [1, 3]
    schema.to_yaml("schema.yaml")
    query = run("sql", "schema.yaml", "--table", "t", "--dialect", db.dialect).stdout
    assert db.run(f"SELECT id FROM ({query}) AS flagged ORDER BY id") == [(1,), (3,)]


@pytest.mark.parametrize(
    ("declared", "keys", "where"),
    [
        ("numeric", [2**53, 2**53 + 1, "NaN"], None),
        ("numeric", [2**53, 2**53 + 1, 1], "id > 0"),
        ("numeric", ["1767225600.123456781", "1767225600.123456782", 1], None),
        ("numeric", [2**53, 2**53 + 1, "Infinity"], None),
        ("numeric(60)", [10**50, 10**50 + 1, 1], None),
        ("numeric(20)", [2**53, 2**53 + 1, 1], None),
    ],
)
def test_numeric_keys_are_exact(postgres, declared, keys, where):
    rows = ", ".join(f"('{key}', {x})" for key, x in zip(keys, [1, 99, 1], strict=True))
    postgres.run(f"CREATE TABLE t (id {declared}, x int)", f"INSERT INTO t VALUES {rows}")
    rule = rule_for("cutoff", where=where) if where else rule_for("cutoff")
    result = schema_of(rule, key="id").inspect(oc.table(postgres.url, "t"))
    assert (result.errors, list(map(str, result.outliers.key))) == ([], [str(keys[1])])
