import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
import yaml
from hypothesis import given
from sklearn import datasets

import outlier_checks as oc
from tests.strategies import HOSTILE, SHAPES, tables


def suggested(table):
    return yaml.safe_load(oc.suggest(table))


def methods(table):
    """The method that judges each column."""
    return {name: r["method"] for r in suggested(table)["outliers"] for name in r["columns"]}


def orders(start="2026-01-01", rows=1500, first=0, seed=0):
    rng = np.random.default_rng(seed)
    when = pd.Timestamp(start) + pd.to_timedelta(np.sort(rng.integers(0, 28 * 86400, rows)), "s")
    price, units = rng.lognormal(3, 0.5, rows).round(2), rng.geometric(0.3, rows)
    return pd.DataFrame(
        {
            "order": first + np.arange(rows),
            "when": when,
            "price": price,
            "units": units,
            "total": (price * units).round(2),
            "stars": rng.choice(6, rows, p=[0.4, 0.05, 0.05, 0.1, 0.3, 0.1]),
            "shop": rng.choice(["Leeds", "York", "Hull"], rows),
            "note": [f"said {n} things" for n in range(rows)],
        }
    )


def test_a_few_rules_that_only_report():
    schema = suggested(orders())
    assert schema["outliers"] == [
        {
            "method": "conditional",
            "columns": ["price", "units", "total"],
            "given": ["shop", "stars"],
        },
        {"method": "auto", "columns": ["stars"]},
        {"method": "rare", "columns": ["shop"]},
    ]
    assert schema["key"] == ["order"]
    assert schema["batch"]["ignore"] == ["order"]


def test_errors_change_no_rule_and_are_found():
    clean, dirty = orders(), orders()
    dirty.loc[10:19, "price"] *= 100
    dirty.loc[20:22, "shop"] = "leeds"
    dirty.loc[23, "shop"] = "Yrok"
    dirty.loc[24, "stars"] = 99
    assert oc.suggest(dirty) == oc.suggest(clean)
    found = oc.load_schema(oc.suggest(dirty)).inspect(dirty).outliers.set_index("row").column
    assert found.loc[range(10, 25)].tolist() == ["price"] * 10 + ["shop"] * 4 + ["stars"]


CLOCKS = {
    "year": lambda on: on.year,
    "month": lambda on: on.month,
    "week": lambda on: on.isocalendar().week.astype(int),
    "day of year": lambda on: on.day_of_year,
    "20260131": lambda on: on.strftime("%Y%m%d").astype(int),
    "202601": lambda on: on.strftime("%Y%m").astype(int),
    "seconds": lambda on: (on.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds(),
    "month's name": lambda on: on.month_name(),
    "2026-01": lambda on: on.strftime("%Y-%m"),
    "text": lambda on: on.strftime("%d/%m/%Y"),
}


@pytest.mark.parametrize("start", ["2026-01-01", "2025-12-20"])
@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("shuffled", [True, False])
def test_the_next_batch_passes_whatever_its_clocks_are_called(start, dated, shuffled):
    def batch(start, first, seed):
        table = orders(start, 600, first, seed)
        for number, clock in enumerate(CLOCKS.values()):
            table[f"c{number}"] = clock(table.when.dt)
        table = table.sample(frac=1, random_state=0) if shuffled else table
        return table if dated else table.drop(columns="when")

    first, later = batch(start, 0, 0), batch("2026-03-01", 5000, 1)
    schema = oc.load_schema(oc.suggest(first))
    result = schema.with_baseline(schema.fit(first)).inspect(later)
    assert result.passed, result.failures
    assert set(result.outliers.column) <= {"price", "units", "total"}


def test_a_meter_moves_on_but_a_sorted_measurement_does_not():
    table = orders().assign(meter=lambda t: t.total.cumsum())
    assert "meter" not in methods(table)
    assert "price" in methods(table[["price", "total"]].sort_values("price"))


def test_a_level_that_wanders_gets_room_and_passing_names_no_rule():
    table = orders()
    table["warmth"] = (
        20 + 5 * np.sin(table.order / 200) + np.random.default_rng(0).normal(size=1500)
    )
    table["campaign"] = "campaign " + (table.order // 200).astype(str)
    assert suggested(table)["outliers"][0]["threshold"] > 4
    assert "campaign" not in methods(table)


def test_ids_are_told_by_their_values():
    rng, rows = np.random.default_rng(0), 3000
    route = rng.integers(0, 300, rows)
    distance = rng.lognormal(6, 0.6, 300).round()[route]
    table = pd.DataFrame(
        {
            "flight": rng.choice(6000, 300, replace=False)[route],
            "ticket": rng.permutation(rows) + 500,
            "account": rng.integers(10**9, 10**10, rows),
            "NO2": rng.poisson(40, rows),
            "Wave number": rng.normal(1600, 200, rows).round(),
            "age": rng.integers(18, 90, rows),
            "distance": distance,
            "minutes": (distance / 8 + rng.normal(20, 3, rows)).round(),
        }
    )
    assert list(methods(table)) == ["NO2", "Wave number", "age", "distance", "minutes"]


def test_a_key_of_several_columns():
    grid = pd.MultiIndex.from_product([list("ABC"), pd.date_range("2026-01-01", periods=60)])
    table = grid.to_frame(False, ["site", "day"]).assign(x=np.random.default_rng(0).random(180))
    assert suggested(table)["key"] == ["site", "day"]
    assert suggested(table.set_index(["site", "day"]))["key"] == ["site", "day"]
    wide = pd.concat([table.assign(site=table.site + copy) for copy in "abcdefghij"])
    wide["x"] = np.random.default_rng(0).normal(50, 5, len(wide))
    assert oc.load_schema(oc.suggest(wide)).inspect(wide[wide.day == wide.day.max()]).passed


def test_no_key_that_is_unique_by_accident():
    table = orders(rows=200).drop(columns="order")
    assert table.when.is_unique
    assert table.note.is_unique
    assert "key" not in suggested(table)


def test_a_repeated_key_hides_no_finding():
    table = orders()
    schema = oc.load_schema(oc.suggest(table))
    result = schema.inspect(pd.concat([table, table[:1].assign(total=1e5)], ignore_index=True))
    assert not result.passed
    assert len(table) in result.outliers.row.tolist()


@pytest.mark.parametrize("code", [-7999, 8888, -1])
@pytest.mark.parametrize("share", [0.03, 0.4])
def test_a_frequent_far_value_means_missing(code, share):
    values = np.random.default_rng(0).normal(20, 2, 1000).round(1)
    values[np.random.default_rng(1).random(1000) < share] = code
    (rule,) = suggested(pd.DataFrame({"x": values}))["outliers"]
    assert rule == {"method": "auto", "columns": ["x"], "ignore": [code]}


def test_words_among_numbers_mean_missing_unless_they_are_mistyped_numbers():
    cells = np.random.default_rng(0).normal(20, 2, 200).tolist()
    table = pd.DataFrame({"x": [*cells, "", "n/a", "1O.5"]})
    assert suggested(table)["outliers"] == [
        {"method": "auto", "columns": ["x"], "ignore": ["", "n/a"]}
    ]
    assert "1O.5" in str(oc.load_schema(oc.suggest(table)).inspect(table).failures)


def test_a_column_that_empties_fails_without_a_history():
    table = orders()
    result = oc.load_schema(oc.suggest(table)).inspect(table.assign(price=table.price[:1000]))
    assert not result.passed


def assert_meets_the_target(table, measured):
    first = table.sample(frac=0.5, random_state=0)
    second, schema = table.drop(first.index), oc.load_schema(oc.suggest(first))
    schema = schema.with_baseline(schema.fit(first))
    result = schema.inspect(second)
    assert result.passed, result.failures
    for name in measured:
        slipped = second[second[name].fillna(0) != 0].head(300)
        found = schema.inspect(slipped.assign(**{name: slipped[name] * 100}))
        assert not found.passed
        assert found.mask.mean() >= 0.9 or "moved" in str(found.failures), name


@pytest.mark.parametrize(
    ("name", "measured"),
    [
        ("diamonds", ["carat", "price", "z"]),
        ("nab_machine_temperature", ["value"]),
        ("nyc_taxi_2019_03", ["trip_distance", "tip_amount", "tolls_amount"]),
        ("penguins_raw", ["Culmen Length (mm)", "Delta 13 C (o/oo)"]),
    ],
)
def test_the_other_half_passes_and_slips_are_caught(reference, name, measured):
    assert_meets_the_target(pd.read_csv(reference / f"real/{name}.csv"), measured)


def test_the_same_on_a_small_table():
    assert_meets_the_target(datasets.load_wine(as_frame=True).data, ["alcohol", "proline"])


@given(tables(SHAPES | HOSTILE, sizes=(0, 1, 12, 30, 200)))
def test_any_table_gets_rules_that_can_run(frame):
    assert not oc.load_schema(oc.suggest(frame)).inspect(frame).errors


def test_columns_of_odd_types():
    values = np.random.default_rng(0).normal(50, 5, 60)
    table = pd.DataFrame(
        {
            "narrow": np.where(values > 55, -999.9, values).astype(np.float32),
            "duration": pd.to_timedelta(values, "s"),
            "bytes": [b"\xff"] * 60,
            "lists": [[1]] * 60,
        }
    )
    (rule,) = suggested(table)["outliers"]
    assert rule == {"method": "auto", "columns": ["narrow", "duration"], "ignore": [-999.9]}
    assert oc.load_schema(oc.suggest(table)).inspect(table).passed


def test_any_name_survives():
    names = ["NO", "1e3", "a: b\n  - {method: x}", "# é", 7, "", "\x1b", "long name, " * 20]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 8)), columns=names)
    result = oc.load_schema(oc.suggest(frame)).inspect(frame)
    assert [outcome.rule.columns[0] for outcome in result.outcomes] == names


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_tables_get_the_same_schema(library):
    module, table = pytest.importorskip(library), orders()
    converted = getattr(module, "Table", module).from_pandas(table)
    assert oc.suggest(converted) == oc.suggest(table)


def test_a_long_table_is_sampled_but_its_key_holds_for_every_row():
    dask, rows = pytest.importorskip("dask.dataframe"), 120_000
    table = pd.DataFrame({"n": np.arange(rows), "x": np.random.default_rng(0).normal(size=rows)})
    assert suggested(table)["key"] == ["n"]
    assert oc.suggest(dask.from_pandas(table, 7)) == oc.suggest(table)
    for row in range(1, 4):
        assert "key" not in suggested(table.assign(n=table.n.mask(table.n == row, 0)))


def test_pandera_alone_cannot_pass_a_table_with_it():
    table = orders()
    with pytest.raises(Exception, match="outlier"):
        pa.DataFrameSchema.from_yaml(oc.suggest(table)).validate(table)


def test_the_command_records_the_settings_that_it_was_given(run):
    orders()[["price"]].to_csv("in.csv", sep=";", decimal=",")
    assert run("suggest", "in.csv", "-o", "s.yaml", "--decimal", ",").exit_code == 0
    assert oc.load_schema(Path("s.yaml")).files.decimal == ","
    assert run("validate", "s.yaml", "in.csv").exit_code == 0


@pytest.mark.parametrize(
    "folder",
    ["suggest-sentinel", "suggest-numbers-as-ids", "suggest-title", "suggest-wrong-header"],
)
def test_published_files(run, folder):
    if not (published := os.environ.get("OUTLIER_CHECKS_PUBLISHED_FILES")):
        pytest.skip("needs the published sample files")
    (data,) = Path(published, folder).glob("data.*")
    assert "method: auto" in run("suggest", data).output
    assert run("scan", data).exit_code == 0


def test_scan_is_suggest_and_validate(run):
    table = orders().astype({"units": object})
    table.loc[7, "total"] *= 10
    table.loc[9, "units"] = "unknown"
    table.to_csv("in.csv", index=False)
    scanned = run("scan", "in.csv", "--report", "scan.json")
    assert scanned.exit_code == 0
    assert "expected" in scanned.output
    assert Path("scan.json").exists()
    run("suggest", "in.csv", "-o", "s.yaml")
    assert "ignore: [unknown]" in Path("s.yaml").read_text()
    lines = [line for line in scanned.output.splitlines() if "ignored as codes" not in line]
    assert run("validate", "s.yaml", "in.csv").output.splitlines() == lines
    piped = run("scan", "-", input=Path("in.csv").read_bytes())
    assert piped.output == scanned.output.replace("in.csv", "standard input")


def test_parquet_text_stays_text(run):
    orders().astype({"price": str}).to_parquet("in.parquet")
    assert "numbers held as text: convert them): price" in run("suggest", "in.parquet").output
    assert run("scan", "in.parquet").exit_code == 0


def test_the_commands_read_a_database(run):
    table = orders()[["order", "price", "units", "total"]]
    table.loc[7, "total"] *= 10
    with closing(sqlite3.connect("shop.db")) as connection:
        table.to_sql("orders", connection, index=False)
    assert run("suggest", "orders", "--db", "sqlite:///shop.db").output == oc.suggest(table)
    assert f"total {table.total[7]}" in run("scan", "orders", "--db", "sqlite:///shop.db").output


def test_scan_fails_a_table_with_many_wrong_cells(run):
    table = orders()
    table.loc[0:12, "price"] *= 1000
    table.loc[20:32, "total"] *= -1
    table.loc[40:52, "units"] = -5
    table.loc[60:72, "stars"] = 77
    table.to_csv("in.csv", index=False)
    assert run("scan", "in.csv").exit_code == 1


def test_scan_passes_no_table_that_it_cannot_judge(run):
    orders()[["note", "when"]].to_csv("in.csv", index=False)
    result = run("scan", "in.csv")
    assert result.exit_code != 0
    assert "no column can be judged" in result.output


def test_a_rare_grade_is_no_outlier_but_a_far_code_is():
    rng = np.random.default_rng(0)
    shares = [0.008, 0.33, 0.36, 0.17, 0.08, 0.052]
    school = pd.DataFrame({"years": rng.choice([9, 12, 14, 16, 17, 20], 6000, p=shares)})
    school.loc[5, "years"] = 120
    assert oc.load_schema(oc.suggest(school)).inspect(school).outliers.row.tolist() == [5]
    stars = pd.DataFrame({"stars": np.r_[rng.integers(0, 6, 3000), [99] * 60]})
    flagged = oc.load_schema(oc.suggest(stars)).inspect(stars).outliers
    assert flagged.value.tolist() == [99] * 60
