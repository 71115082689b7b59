"""Features that users combine."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import outlier_checks as oc
from tests.support import inspect, schema_of

RNG = np.random.default_rng(0)
SIDE = RNG.lognormal(2, 0.3, 600)
PLOTS = pd.DataFrame(
    {
        "toll": np.where(np.arange(600) % 2, RNG.lognormal(1, 0.1, 600), 0),
        "side": SIDE,
        "fence": 4 * SIDE * RNG.lognormal(0, 0.01, 600),
        "area": SIDE**2 * RNG.lognormal(0, 0.01, 600),
    }
).round(2)


def conditional(**options):
    return schema_of({"method": "conditional", "columns": list(PLOTS), **options}, tolerance="2%")


def with_cells(**cells):
    table = PLOTS.copy()
    table.loc[0, list(cells)] = list(cells.values())
    return table


@pytest.mark.parametrize(
    ("cells", "transform"),
    [
        ({"area": np.inf}, None),
        ({"side": -np.inf, "area": np.inf}, None),
        ({"area": 0}, "log"),
        ({"side": -1, "area": 0}, "log"),
    ],
)
def test_each_cell_without_a_score_is_repaired_and_a_usual_zero_is_not(cells, transform):
    table = with_cells(**cells)
    result = conditional(action="replace", transform=transform).inspect(table)
    assert result.clean.iloc[0].tolist() == pytest.approx(PLOTS.iloc[0].tolist(), rel=0.1)
    assert [name for name in PLOTS if name in result.outliers.reason[0]] == list(cells)
    emptied = conditional(action="nullify", transform=transform).validate(table)
    assert list(emptied.columns[emptied.iloc[0].isna()]) == list(cells)


def test_a_joint_rule_names_the_zero_that_is_not_usual():
    schema = schema_of({"method": "mcd", "columns": ["toll", "area"], "transform": "log"})
    assert schema.inspect(with_cells(area=0)).outliers.reason[0].startswith("area 0.0 has no log")


@pytest.mark.parametrize("partitions", [1, 3])
@pytest.mark.parametrize(
    ("lost_before", "lost_now", "failure"),
    [
        (0, 600, "600 of 600 rows, beyond the reference's share: area is missing"),
        (600, 0, "area had no values in the reference"),
        (600, 600, None),
        (200, 200, None),
    ],
)
def test_conditional_notices_a_column_that_it_did_not_judge(
    tmp_path, lost_before, lost_now, failure, partitions
):
    reference, batch = (
        PLOTS.assign(area=PLOTS.area.where(PLOTS.index >= lost)) for lost in (lost_before, lost_now)
    )
    conditional().fit(reference).save(path := tmp_path / "baseline.json")
    result = conditional().with_baseline(path).inspect(dd.from_pandas(batch, partitions))
    assert [failure in said for said in result.failures] == [True] * bool(failure)
    assert conditional(unjudged="skip").with_baseline(path).inspect(batch).passed


def test_without_a_baseline_an_empty_column_is_mentioned():
    message = conditional().inspect(PLOTS.assign(area=np.nan)).summary.message[0]
    assert message.endswith("; area is missing in every row")


def test_a_condition_that_no_row_meets_is_not_blamed_on_missing_values():
    result = inspect(SIDE, "mad", where="x < 0")
    assert result.summary.message[0].startswith("had no row that meets its condition")


@pytest.mark.parametrize("value", [8.0, 30.0])
def test_a_value_in_a_gap_is_told_both_ends(value):
    result = inspect([*np.zeros(500), *np.random.default_rng(0).normal(50, 2, 500), value], "auto")
    assert result.outliers.reason.iloc[-1].startswith(f"x {value} lies between 0 and 4")


@pytest.mark.parametrize("rule", [{"columns": "until"}, {"columns": "x", "group_by": "until"}])
def test_the_last_moment_of_9999_can_be_named_in_any_zone(tmp_path, rule):
    seconds = np.array([*range(1_700_000_000, 1_700_000_099), 253_402_300_799], "M8[s]")
    until = pd.Series(seconds).dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")
    schema = schema_of({"method": "iqr", "unjudged": "pooled", **rule}, key="until")
    result = schema.inspect(pd.DataFrame({"until": until, "x": [*range(99), 1e5]}))
    assert "9999-12-31 23:59:59+00:00" in result.outliers.reason[0]
    for name in ("report.json", "findings.csv"):
        oc.write_report(result, tmp_path / name)


def test_a_history_may_be_given_as_its_file(tmp_path):
    schema = oc.load_schema("batch: {}")
    oc.History().save(path := tmp_path / "history.json")
    assert len(schema.inspect(PLOTS, history=path, batch="2026-03-01").batch)
    with pytest.raises(TypeError, match="pass history="):
        schema.inspect(PLOTS, batch="2026-03-01")
