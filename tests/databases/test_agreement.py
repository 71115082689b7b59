"""Databases, Arrow and DuckDB relations give pandas' verdicts and pandas' tables."""

from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import outlier_checks as oc
from outlier_checks.detectors import DETECTORS
from tests.databases.cases import ODD_NAME, ODD_ZONE, trips
from tests.databases.kinds import as_arrow
from tests.support import METHODS, planted, rule_for, schema_of


@pytest.fixture(params=["whole", "in blocks"])
def is_whole(request):
    if request.param != "whole":
        request.getfixturevalue("small_blocks")
    return request.param == "whole"


def comparable(values):
    """However a database or pandas spells them."""

    def plain(value):
        if pd.isna(value):
            return None
        if isinstance(value, date) or (isinstance(value, str) and value.startswith("20")):
            return pd.Timestamp(value).value
        return float(value) if isinstance(value, Decimal) else value

    return list(map(plain, values))


def assert_same(columns, frame):
    assert list(columns) == list(frame)
    for name, values in columns.items():
        assert comparable(values) == comparable(frame[name].tolist()), name


def assert_same_verdicts(result, expected):
    assert result.passed, result.failures
    assert result.summary.equals(expected.summary)
    for column in ("row", "key", "rule", "reason"):
        assert result.outliers[column].tolist() == expected.outliers[column].tolist()


def as_frame(table):
    types = {pa.int64(): pd.Int64Dtype()}
    return table.to_pandas(types_mapper=types.get, ignore_metadata=True)


def stored_in(db, table):
    """As the database holds it."""
    db.put("trips", table)
    if db.dialect == "sqlite" and "fare" in table.column_names:
        fares = table["fare"].cast("string").cast("float64")
        return table.set_column(table.column_names.index("fare"), "fare", fares)
    return table


def assert_database_agrees(db, schema, table, is_whole):
    table = stored_in(db, table)
    expected = schema.inspect(as_frame(table))
    with oc.table(db.url, "trips") as source:
        result = schema.inspect(source)
        result.clean.to_table("clean")
        result.quarantine.to_table("rejected")
    assert (len(result.outline.sizes) == 1) is is_whole
    assert_same_verdicts(result, expected)
    assert result.mask.to_pylist() == expected.mask.tolist()
    assert_same(db.get("clean", "ORDER BY id"), expected.clean)
    assert_same(db.get("rejected", "ORDER BY id"), expected.quarantine)
    return expected


def every_method():
    """A table with a planted pair of columns for each method, and a rule on each pair."""
    columns, rules = {"id": np.arange(600) * 2}, []
    for at, method in enumerate(METHODS):
        frame, rule = planted(method), rule_for(method, action=("drop", "flag", "nullify")[at % 3])
        frame.loc[20:25, "x"], frame.loc[500:, "zone"] = np.nan, None
        if "max_run" in DETECTORS[method].model_fields:
            frame.loc[100:140, "x"] = 10.0
        columns |= {f"{method} {name}": frame[name] for name in "xy"} | {"zone": frame.zone}
        rule["columns"] = [f"{method} {name}" for name in rule["columns"]]
        series = {"order_by": "id"} if "order_by" in DETECTORS[method].model_fields else {}
        rules.append({**rule, **series, "group_by": "zone", "name": method})
    return schema_of(*rules, key="id", tolerance="100%"), as_arrow(pd.DataFrame(columns))


def every_action(action):
    columns = ["x", ODD_NAME, "count", "fare", "start", "zoned", "day"]
    rule = {"method": "iqr", "columns": columns, "group_by": "zone", "action": action}
    table = trips(0, later=True).drop_columns(["took", "narrow"])
    fares = [Decimal("900.01"), Decimal("-0.07"), None, *table["fare"].to_pylist()[3:]]
    table = table.drop_columns("fare").append_column(
        "fare", pa.array(fares[::-1], table["fare"].type)
    )
    assert ODD_ZONE in table["zone"].to_pylist()
    return schema_of(rule | {"unjudged": "pooled"}, key="id", tolerance="100%"), table


ACTIONS = ["report", "drop", "clip", "replace", "nullify", "flag"]


def test_every_method(db, is_whole, monkeypatch):
    for module in ("duckdb", "sqlite"):  # The table is wide, and each partition runs every method.
        monkeypatch.setattr(f"outlier_checks.backends.database.{module}.BLOCK_CELLS", 10_000)
    monkeypatch.setattr("outlier_checks.backends.database.postgres._BLOCK_BYTES", 150_000)
    assert assert_database_agrees(db, *every_method(), is_whole).summary.flagged.all()


@pytest.mark.parametrize("action", ACTIONS)
def test_every_action(db, is_whole, action):
    assert assert_database_agrees(db, *every_action(action), is_whole).summary.flagged.all()


def test_the_baseline_is_the_same(db, is_whole):
    schema, table = every_action("clip")
    table = stored_in(db, table)
    assert schema.fit(oc.table(db.url, "trips")) == schema.fit(as_frame(table))


@pytest.mark.parametrize("action", [*ACTIONS, "every method"])
def test_arrow_tables_and_relations_come_back_as_such(action):
    schema, table = every_action(action) if action in ACTIONS else every_method()
    expected = schema.inspect(as_frame(table))
    with duckdb.connect() as connection:
        for given, to_arrow in [
            (pa.concat_tables([table[:100], table[100:]]), lambda t: t),
            (connection.from_arrow(table), lambda t: t.to_arrow_table()),
        ]:
            result = schema.inspect(given)
            assert_same_verdicts(result, expected)
            for name in ("clean", "quarantine", "scores"):
                assert type(getattr(result, name)) is type(given)
                assert_same(to_arrow(getattr(result, name)).to_pydict(), getattr(expected, name))
            kept = to_arrow(result.clean).select(table.column_names)
            assert kept.schema.types == to_arrow(given).schema.types
