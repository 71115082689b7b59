"""Grouped `iqr` on a table in a database, beside the SQL that one would write by hand.

Both sides connect, and fetch every flagged row. The word "tenth" runs a tenth of the rows.
"""

import tempfile

import outlier_checks as oc
from tests.benchmarks import harness
from tests.databases.kinds import Scratch
from tests.databases.server import binaries, postgres_server

SCHEMA = {"outliers": [{"method": "iqr", "columns": ["x"], "group_by": ["zone"]}]}
# The sum of two uniform values to the third power is skewed, so about 3% of rows are outliers.
TABLE = """
CREATE TABLE trips AS
SELECT id, 'zone ' || (id * 7919 % 250) AS zone, power(random() + random(), 3) AS x, random() AS y
FROM generate_series(CAST(1 AS bigint), {rows}) AS series(id)
"""
BY_HAND = """
WITH fences AS (SELECT zone, {quartiles} AS q FROM trips GROUP BY zone)
SELECT id, zone, x FROM trips JOIN fences USING (zone)
WHERE x < q[1] - 1.5 * (q[2] - q[1]) OR x > q[2] + 1.5 * (q[2] - q[1])
"""
QUARTILES = {
    "duckdb": "quantile_cont(x, [0.25, 0.75])",
    "postgres": "percentile_cont(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY x)",
}


def compare(db, rows, target):
    db.run(TABLE.format(rows=rows), "ANALYZE")
    query, schema = BY_HAND.format(quartiles=QUARTILES[db.dialect]), oc.load_schema(SCHEMA)

    def by_hand():
        if db.dialect == "postgres":
            return len(db.run(query))
        with db.connect() as connection:
            return len(connection.sql(query).to_arrow_table())

    def ours():
        return len(schema.inspect(oc.table(db.url, "trips")).cells(["iqr_x"]))

    seconds, flagged = harness.race({"ours": ours, "by hand": by_hand})
    assert flagged["ours"] == flagged["by hand"]
    ratio = seconds["by hand"] / seconds["ours"]
    times = map(harness.milliseconds, seconds.values())
    verdict = f"{ratio:.2f}x{' MISSED' * (ratio < target)}"
    harness.row(f"grouped iqr, {db.dialect}, {rows:,} rows", *times, verdict, f"{target}x")


def main(word):
    share = 10 if word == "tenth" else 1
    harness.heading("job", "ours, ms", "hand-written SQL, ms", "speed", "target")
    if word in "duckdb tenth":
        with tempfile.TemporaryDirectory() as folder:
            compare(Scratch("duckdb", f"duckdb:///{folder}/lake.db"), 10**7 // share, 1)
    if word in "postgres tenth" and binaries():
        with postgres_server() as url:
            compare(Scratch("postgres", f"{url}/postgres"), 2 * 10**6 // share, 2)
