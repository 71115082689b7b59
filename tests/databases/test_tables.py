"""`oc.table`: each database's own types, and the caller's own connections."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import outlier_checks as oc
from outlier_checks.backends.choice import as_pandas
from tests.databases.kinds import Scratch
from tests.support import schema_of

CLIP = schema_of({"method": "cutoff", "columns": ["x"], "max": 10.005, "action": "clip"})
UNUSUAL = {
    "postgres": {
        "x numeric": ["1.000000000000000000000000001", "NaN", "99"],
        "exact numeric(12, 3)": ["1.5", "NaN", "2"],
        "f float8": ["NaN", "-0", "0.1"],
        "doc json": ['{"b":  1, "b": 2}', "null", "[]"],
        'word varchar(9) COLLATE "POSIX"': ["\ufeffa", "", 'a,"\r\n'],
        "code char(3)": ["a", "\\.", "NA"],
        "until timestamptz(0)": ["infinity", "2026-03-01 10:00+09", "0044-03-15 BC"],
        "wait interval": ["1 month", "1 day", "-1 second"],
        "tags int[]": ["{1,NULL}", "{}", "{3}"],
        "raw bytea": ["\\x00ff", "", "a"],
    },
    "duckdb": {
        "x DECIMAL(38, 20)": ["1.00000000000000000001", "2", "99"],
        "f DOUBLE": ["nan", "-0", "0.1"],
        "doc JSON": ['{"b":  1}', "null", "[]"],
        "word VARCHAR COLLATE nocase": ["a", "", "A"],
        "huge UHUGEINT": [str(2**128 - 1), "0", "1"],
        "until TIMESTAMPTZ": ["infinity", "2026-03-01 10:00:00+09", "-infinity"],
        "wait INTERVAL": ["1 month", "1 day", "-1 second"],
        "mood ENUM('it''s', 'b')": ["it's", "b", "b"],
        "bits BIT": ["101", "0", "1"],
        "nested STRUCT(a UUID[])": ["{a: []}"] * 3,
    },
    "sqlite": {
        "x DECIMAL(10,5)": ["1.00001", "", "99"],
        "word VARCHAR(9) COLLATE NOCASE": ["a", "", "A"],
        "padded TEXT COLLATE RTRIM": ["a ", "b", "c"],
        "anything": ["007", "1e3", "x"],
        "mixed INTEGER": ["1", "1.5", "n/a"],
        "moment DATETIME": ["2026-03-01T10:00", "2026-03-01 10:00:00.000", "2026-03-01"],
    },
}
DEFINITIONS = {
    "postgres": "SELECT attname, atttypid, atttypmod, attcollation FROM pg_attribute "
    "WHERE attrelid = '{}'::regclass AND attnum > 0 ORDER BY attnum",
    "duckdb": "SELECT sql[instr(sql, '('):] FROM duckdb_tables() WHERE table_name = '{}'",
    "sqlite": "SELECT name, type FROM pragma_table_info('{}')",
}


def make_unusual(db):
    """Gives a query for the text of each cell of a table, x first."""
    columns = UNUSUAL[db.dialect]
    rows = [
        ", ".join("'" + cell.replace("'", "''") + "'" for cell in row)
        for row in zip(*columns.values(), strict=True)
    ]
    db.run(f"CREATE TABLE t ({', '.join(columns)})", f"INSERT INTO t VALUES ({'), ('.join(rows)})")
    cell = "quote({})" if db.dialect == "sqlite" else "CAST({} AS text)"
    return f"SELECT {', '.join(cell.format(column.split()[0]) for column in columns)} FROM "


def test_types_collations_and_untouched_cells_stay_exactly_as_they_were(db):
    select = make_unusual(db)
    with oc.table(db.url, "t") as source:
        # With a history, every column is read.
        CLIP.validate(source, history=oc.History()).to_table("clean")
    before, after = db.run(select + "t"), db.run(select + "clean")
    assert (after[:2], after[2][1:], float(after[2][0])) == (before[:2], before[2][1:], 10.005)
    definition = DEFINITIONS[db.dialect]
    assert db.run(definition.format("clean")) == db.run(definition.format("t"))
    if db.dialect == "sqlite":
        assert db.run("SELECT sum(word = 'a'), sum(padded = 'a') FROM clean") == [(2, 1)]


def test_a_relation_keeps_its_types_and_its_connection(tmp_path):
    select = make_unusual(db := Scratch("duckdb", f"duckdb:///{tmp_path}/lake.db"))
    with db.connect() as connection:
        clean = CLIP.validate(connection.table("t"), history=oc.History())
        assert clean.types == connection.table("t").types
        clean.create("clean")
    before, after = db.run(select + "t"), db.run(select + "clean")
    assert (after[:2], after[2][1:], float(after[2][0])) == (before[:2], before[2][1:], 10.005)


def test_postgres_text_arrives_as_it_is(postgres):
    make_unusual(postgres)
    postgres.run("CREATE VIEW words AS SELECT word FROM t UNION ALL SELECT NULL")
    words = as_pandas(oc.table(postgres.url, "words")).word
    assert (words[:3].tolist(), pd.isna(words[3])) == (["\ufeffa", "", 'a,"\r\n'], True)


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_durations_are_judged_and_repaired(request, tmp_path, dialect):
    db = Scratch(dialect, f"duckdb:///{tmp_path}/lake.db")
    db = request.getfixturevalue("postgres") if dialect == "postgres" else db
    make_unusual(db)
    schema = schema_of({"method": "cutoff", "columns": ["wait"], "min": "90min", "action": "clip"})
    with oc.table(db.url, "t") as source:
        schema.validate(source).to_table("clean")
    waits = [wait for (wait,) in db.run("SELECT CAST(wait AS text) FROM clean")]
    assert (waits[0].startswith("1 mon"), waits[1:]) == (True, ["1 day", "01:30:00"])


def test_only_the_needed_columns_are_fetched(db):
    db.put("base", pa.table({"x": [1.0, 99.0], "least": [-(2**63)] * 2}))
    db.run('CREATE VIEW t AS SELECT x, abs("least") AS overflows FROM base')
    assert CLIP.inspect(oc.table(db.url, "t")).mask.to_pylist() == [False, True]
    with pytest.raises(oc.DatabaseError, match=r"(?i)^t: .*(overflow|out of range)"):
        as_pandas(oc.table(db.url, "t"))


def test_a_connection_lost_while_rows_arrive_is_no_shorter_table(postgres):
    postgres.run(
        "CREATE VIEW t AS SELECT CASE WHEN n < 50000 THEN 1 "
        "ELSE CAST(pg_terminate_backend(pg_backend_pid()) AS int) END AS x "
        "FROM generate_series(1, 99999) AS n"
    )
    with pytest.raises(oc.DatabaseError, match=r"^t: .*connection"):
        CLIP.inspect(oc.table(postgres.url, "t"))


def test_an_empty_table_gives_empty_tables(db):
    db.put("t", pa.table({"x": pa.array([], pa.float64()), "n": pa.array([], pa.string())}))
    schema = schema_of({"method": "cutoff", "columns": ["x"], "max": 1, "action": "flag"})
    with oc.table(db.url, "t") as source:
        result = schema.inspect(source)
        result.quarantine.to_table("rejected")
        result.scores.to_table("scores")
    assert list(db.get("rejected"))[:3] == ["x", "n", "outlier_row"]
    assert db.get("scores") == {"cutoff_x": []}


def test_panderas_keys_keep_the_stored_types(db):
    table = {"n": ["1", "2", "30", "4"], "x": [1.0, None, 3.0, -1.0], "extra": [0] * 4}
    db.put("t", pa.table(table))
    clip = [{"method": "cutoff", "max": 9, "action": "clip"}]
    columns = {
        "n": {"dtype": "int64", "coerce": True, "outliers": clip},
        "x": {"default": 0.5, "ge": 0},
    }
    schema = oc.load_schema({"columns": columns, "strict": "filter", "drop_invalid_rows": True})
    with oc.table(db.url, "t") as source:
        schema.validate(source).to_table("clean")
    assert db.get("clean") == {"n": ["1", "2", "9"], "x": [1.0, 0.5, 3.0]}


def test_the_callers_connection_stays_open_and_its_transaction_its_own(db):
    db.put("t", pa.table({"x": [1.0, 99.0]}))
    with closing(db.connect()) as connection:
        connection.execute("BEGIN")
        connection.execute("INSERT INTO t VALUES (2)")
        with oc.table(connection, "t") as source:
            CLIP.validate(source).to_table("clean")
        assert connection.execute("SELECT count(*) FROM clean").fetchone() == (3,)
        connection.execute("ROLLBACK")
        with oc.table(connection, "t") as source:
            CLIP.validate(source).to_table("kept")
    assert db.tables() == ["kept", "t"]


def test_a_with_block_that_fails_writes_nothing(db):
    db.put("t", pa.table({"x": [1.0, 99.0]}))
    with oc.table(db.url, "t") as source:
        (clean := CLIP.validate(source)).to_table("first")
        with pytest.raises(oc.DatabaseError, match="exists; pass --replace or replace=True"):
            clean.to_table("first")
        with pytest.raises(oc.DatabaseError, match=r"with oc\.table"):
            clean.to_table("second")
    assert db.tables() == ["t"]


def test_outside_a_with_block_a_table_is_only_read(db):
    db.put("t", pa.table({"x": [1.0, 99.0], "unread": [1, 2]}))
    clean = CLIP.validate(source := oc.table(db.url, "t"))
    assert (repr(source), clean.to_arrow().to_pydict()) == ("<DatabaseTable t>", {"x": [1, 10.005]})
    with pytest.raises(oc.DatabaseError, match=r"with oc\.table"):
        clean.to_table("clean")


def test_duckdb_downloads_no_extension(tmp_path):
    db = Scratch("duckdb", f"duckdb:///{tmp_path}/lake.db")
    db.run("CREATE VIEW t AS SELECT current_setting('autoinstall_known_extensions') AS on")
    assert not as_pandas(oc.table(f"{db.url}?autoinstall_known_extensions=true", "t")).on[0]


@pytest.mark.parametrize(
    ("declared", "cells", "rule", "flagged"),
    [
        ("TEXT", ["2026-03-01", "2026-04-01T10:00"], {"max": "2026-03-31"}, [1]),
        ("DATETIME", ["2026-03-31 23:00-02:00", "2026-03-31T23:00Z"], {"max": "2026-03-31"}, [0]),
        ("REAL", [1, "", "n/a", 99], {"max": 9, "ignore": ["n/a"]}, [3]),
        ("", [2**53 + 1, 2**53], {"max": 2**53}, [0]),
        ("REAL", [1, "n/a"], {"max": 9}, "'n/a' in row 1"),
        ("DATE", ["2026-02-30"], {"max": "2026-03-31"}, "holds text"),
    ],
)
def test_sqlites_values_decide_how_a_column_is_read(declared, cells, rule, flagged):
    with closing(sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_DECLTYPES)) as connection:
        connection.row_factory = sqlite3.Row
        connection.execute(f"CREATE TABLE t (x {declared})")
        connection.executemany("INSERT INTO t VALUES (?)", zip(cells))
        schema = schema_of({"method": "cutoff", "columns": ["x"], **rule})
        result = schema.inspect(oc.table(connection, "t"))
    if isinstance(flagged, str):
        assert flagged in result.errors[0]
    else:
        assert (result.errors, result.outliers.row.tolist()) == ([], flagged)


def test_a_coerced_arrow_column_stays_coerced_in_pandas():
    table = pa.Table.from_pandas(pd.DataFrame({"n": pd.array(["1", "2"], "string")}))
    schema = oc.load_schema({"columns": {"n": {"dtype": "int64", "coerce": True}}})
    assert schema.validate(table).to_pandas().n.tolist() == [1, 2]


def test_arrow_keeps_views_dictionaries_and_lists():
    words = pa.array([*"aaabc"], pa.string_view())
    columns = {"x": [1, 2, 3, 4, 99], "view": words, "list": [[1]] * 5}
    table = pa.table(columns | {"coded": pa.array([*"aabaa"]).dictionary_encode()})
    clean = schema_of(
        {"method": "mad", "columns": ["x"], "action": "drop"},
        {"method": "rare", "columns": ["view", "coded"], "min_frequency": 2, "action": "nullify"},
        tolerance="100%",
    ).validate(table)
    assert clean.schema == table.schema
    assert (clean["view"].to_pylist(), clean["coded"].to_pylist()) == (
        ["a", "a", "a", None],
        ["a", "a", None, "a"],
    )


def test_what_is_not_a_connection_is_refused():
    with duckdb.connect() as connection:
        for wrong in (None, connection.sql("SELECT 1")):
            with pytest.raises(TypeError, match="a connection of duckdb, psycopg or sqlite3"):
                oc.table(wrong, "t")
