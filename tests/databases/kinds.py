"""An empty database of each kind, which tests fill and read without the package's help."""

import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal

import duckdb
import psycopg
import pyarrow as pa

_TYPES = {
    "bool": "BOOLEAN",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "float": "REAL",
    "double": "DOUBLE PRECISION",
    "string": "TEXT",
    "large_string": "TEXT",
    "date32[day]": "DATE",
    "timestamp[us]": "TIMESTAMP",
    "timestamp[us, tz=UTC]": "TIMESTAMPTZ",
    "duration[us]": "INTERVAL",
    "decimal128(10, 2)": "DECIMAL(10,2)",
}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


class Scratch:
    """Each call has a connection of its own, so it sees only what is committed."""

    def __init__(self, dialect, url):
        self.dialect, self.url = dialect, url

    def connect(self):
        path = self.url.partition(":///")[2]
        if self.dialect == "duckdb":
            return duckdb.connect(path, config={"autoinstall_known_extensions": False})
        if self.dialect == "sqlite":
            return sqlite3.connect(path, isolation_level=None)
        return psycopg.connect(self.url, autocommit=True)

    def run(self, *statements):
        """The rows of the last."""
        with closing(self.connect()) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def put(self, name, table):
        columns = ", ".join(f"{quote(f.name)} {_TYPES[str(f.type)]}" for f in table.schema)
        rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
        with closing(self.connect()) as connection:
            connection.execute("BEGIN")
            connection.execute(f"DROP TABLE IF EXISTS {quote(name)}")
            connection.execute(f"CREATE TABLE {quote(name)} ({columns})")
            if self.dialect == "duckdb":
                connection.execute(f'INSERT INTO {quote(name)} FROM "table"')
            elif self.dialect == "sqlite":
                rows = [[str(v) if isinstance(v, date | Decimal) else v for v in r] for r in rows]
                marks = ", ".join("?" * table.num_columns)
                connection.executemany(f"INSERT INTO {quote(name)} VALUES ({marks})", rows)
            else:
                with connection.cursor().copy(f"COPY {quote(name)} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
            connection.execute("COMMIT")

    def get(self, name, order=""):
        """Each column's values."""
        with closing(self.connect()) as connection:
            if self.dialect == "duckdb":
                return connection.sql(f"FROM {quote(name)} {order}").to_arrow_table().to_pydict()
            cursor = connection.execute(f"SELECT * FROM {quote(name)} {order}")
            names, rows = [column[0] for column in cursor.description], cursor.fetchall()
        return {name: [row[at] for row in rows] for at, name in enumerate(names)}

    def tables(self):
        query = "SELECT table_name FROM information_schema.tables WHERE table_schema IN "
        query += "('main', 'public')"
        query = "SELECT name FROM sqlite_schema" if self.dialect == "sqlite" else query
        return sorted(name for (name,) in self.run(query))


def as_arrow(frame):
    """NaN stays NaN."""
    arrays = {
        name: pa.array(column.to_numpy() if column.dtype.kind == "f" else column)
        for name, column in frame.items()
    }
    return pa.table(arrays)
