"""An accepted line accepts one finding: the one with exactly its key, on every backend."""

import random
from decimal import Decimal
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest

import outlier_checks as oc

RULE = {"method": "cutoff", "columns": ["x"], "max": 100}
SIMILAR_KEYS = {
    "floats": [(1767225600.123,), (1767225600.124,), (1767225600.12,), (1767225600.1234567,)],
    "decimals": [(Decimal(f"1767225600.1234567890{digit}"),) for digit in "123"],
    "separators": [
        ("x | y", "z"),
        ("x", "y | z"),
        ("x |", "y z"),
        ("x", "| y z"),
        ("x \\| y", "z"),
    ],
    "float parts": [("a", 0.1234567890123), ("a", 0.1234567890124)],
}
# Written by release 0.3.0 for the keys 1767225600.123 and .124, in rows 0 and 1.
RELEASED_LINE = "row,key,rule,value,id\n1,1767225600.12,cutoff_x,999,xe8365fe1bce184cc\n"

pytestmark = pytest.mark.usefixtures("run")


def keep_lines(schema, table, positions):
    oc.write_report(oc.load_schema(schema).inspect(table), "all.csv")
    lines = pd.read_csv("all.csv", dtype=str, keep_default_na=False)
    lines.iloc[positions].to_csv("accepted.csv", index=False)
    return oc.load_schema(schema, accepted="accepted.csv")


@pytest.mark.parametrize("keys", SIMILAR_KEYS.values(), ids=SIMILAR_KEYS)
def test_keys_match_exactly(keys):
    table = pd.DataFrame(keys).add_prefix("k").assign(x=999)
    schema = {"key": list(table.columns[:-1]), "outliers": [RULE]}
    for position in range(len(keys)):
        reviewed = keep_lines(schema, table, [position])
        assert reviewed.inspect(table).accepted.row.tolist() == [position]
        assert reviewed.inspect(table[::-1]).accepted["index"].tolist() == [position]


def test_a_released_line_with_a_rounded_key_accepts_only_its_own_row():
    Path("accepted.csv").write_text(RELEASED_LINE)
    schema = oc.load_schema({"key": "k", "outliers": [RULE]}, accepted="accepted.csv")
    result = schema.inspect(pd.DataFrame({"k": [1767225600.123, 1767225600.124], "x": 999}))
    assert (result.accepted.row.tolist(), result.outliers.row.tolist()) == ([1], [0])


def test_a_key_that_a_spreadsheet_altered_accepts_only_its_own_finding():
    table = pd.DataFrame({"k": ["7", "007"], "x": 999})
    keep_lines({"key": "k", "outliers": [RULE]}, table, [1])
    Path("accepted.csv").write_text(Path("accepted.csv").read_text().replace(",007,", ",7,"))
    schema = oc.load_schema({"key": "k", "outliers": [RULE]}, accepted="accepted.csv")
    for source in (table, dd.from_pandas(table, npartitions=2)):
        assert schema.inspect(source).accepted.key.tolist() == ["007"]


@pytest.mark.parametrize("seed", range(8))
def test_without_a_key_a_line_accepts_one_finding_on_every_backend(seed):
    generator = random.Random(seed)
    values = generator.choices([1, 2, 500, 999], k=40)
    flagged_rows = [row for row, value in enumerate(values) if value > 100]
    positions = generator.sample(range(len(flagged_rows)), generator.randrange(1, 6))
    reviewed_rows = [flagged_rows[position] for position in positions]
    rule = {**RULE, "action": "drop", "tolerance": "100%"}
    schema = keep_lines(
        {"outliers": [rule], "tolerance": "100%"}, pd.DataFrame({"x": values}), positions
    )

    later_values = generator.sample(values, len(values)) if seed % 2 else values
    expected = []
    for value in (500, 999):
        named_rows = [row for row in reviewed_rows if values[row] == value]
        rows = [row for row, other in enumerate(later_values) if other == value]
        expected += sorted(rows, key=lambda row: row not in named_rows)[: len(named_rows)]
    dropped = [row for row, value in enumerate(later_values) if value > 100 and row not in expected]

    table = pd.DataFrame({"x": later_values, "position": range(40)})
    partitioned = dd.from_pandas(table, npartitions=generator.randrange(2, 7))
    for source in (table, pl.from_pandas(table), partitioned):
        result = schema.inspect(source)
        assert result.accepted.row.tolist() == sorted(expected)
        assert result.outliers.row.tolist() == dropped
        assert sorted({*range(40)} - {*result.clean["position"]}) == dropped


def test_the_failure_names_the_upgrade_step(run):
    Path("s.yaml").write_text("outliers: [{method: cutoff, columns: [x], max: 100}]")
    Path("accepted.csv").write_text("rule,key,value\ncutoff_x,,999\n")
    Path("one.csv").write_text("x\n1\n999\n")
    Path("many.csv").write_text("x\n" + "999\n" * 30)
    one = run("validate", "s.yaml", "one.csv", "--accepted", "accepted.csv")
    assert (one.exit_code, "only one finding" in one.stdout) == (0, False)
    many = run("validate", "s.yaml", "many.csv", "--accepted", "accepted.csv")
    assert (many.exit_code, "flags 29 of 30 rows" in many.stdout) == (1, True)
    assert "add a line for each from a new findings file" in many.stdout
