import numpy as np
import pandas as pd
import pytest
from pandera.errors import SchemaError, SchemaErrors

import outlier_checks as oc
from tests.support import inspect, schema_of

FRAME = pd.DataFrame({"x": range(100), "y": range(100)})


def lowest(count, column="x", **options):
    return {"method": "cutoff", "columns": column, "min": count, **options}


def highest(count, column="y", **options):
    return {"method": "cutoff", "columns": column, "max": 99 - count, **options}


@pytest.mark.parametrize(
    ("rules", "tolerance", "passed"),
    [
        ([lowest(1)], None, False),
        ([lowest(7, tolerance="7%")], None, True),
        ([lowest(8, tolerance=0.07)], None, False),
        ([lowest(1, tolerance=1)], None, True),
        ([lowest(100, tolerance="100%")], None, True),
        ([lowest(90, action="flag")], None, True),
        ([lowest(3, action="flag")], 2, False),
        ([lowest(90, severity="warn")], 2, True),
        ([lowest(2), lowest(2, "y")], "2%", True),
        ([lowest(2), highest(2)], "3%", False),
        ([lowest(5, tolerance=10)], 2, False),
        ([lowest(25, action="drop")], None, True),
        ([lowest(26, action="drop")], None, False),
        ([lowest(3, action="drop", tolerance=2)], None, False),
        ([lowest(15, action="drop"), highest(15, action="clip")], None, False),
        ([lowest(26, action="nullify", severity="warn")], None, False),
        ([lowest(40, action="drop", severity="warn", tolerance=30)], None, False),
        ([lowest(40, action="drop", tolerance="40%")], None, True),
        ([lowest(40, action="drop")], "40%", True),
        (
            [lowest(20, action="drop", tolerance=20), highest(20, action="drop", tolerance=20)],
            None,
            False,
        ),
        ([lowest(1, action="drop", tolerance="100%"), highest(60, action="drop")], None, False),
        ([lowest(40, action="drop", tolerance="50%"), highest(5, action="drop")], None, True),
    ],
)
def test_the_gate(rules, tolerance, passed):
    schema = schema_of(*rules, tolerance=tolerance)
    assert schema.inspect(FRAME).passed is passed
    assert schema_of(*rules[::-1], tolerance=tolerance).inspect(FRAME).passed is passed


@pytest.mark.parametrize(("count", "passed"), [(10, True), (11, False)])
def test_ten_rows_may_always_be_touched(count, passed):
    assert schema_of(lowest(count, action="drop")).inspect(FRAME.head(12)).passed is passed


def test_a_failed_run_gives_no_table():
    schema = schema_of(lowest(30, action="drop"))
    with pytest.raises(oc.RunFailedError, match="set tolerance: 30%"):
        _ = schema.inspect(FRAME).clean
    with pytest.raises(SchemaError, match="more than a quarter"):
        schema.validate(FRAME)


def test_exceeding_several_limits_lists_each_outlier_once():
    with pytest.raises(SchemaErrors) as caught:
        schema_of(lowest(30, action="drop"), highest(2), tolerance=3).validate(FRAME, lazy=True)
    assert sorted(caught.value.failure_cases["index"]) == [*range(30), 98, 99]


@pytest.mark.parametrize(
    ("options", "status"),
    [({}, "failed"), ({"unjudged": "skip"}, "skipped"), ({"severity": "warn"}, "warned")],
)
def test_a_rule_that_could_judge_nothing(options, status):
    result = inspect([1, 2, 900], "iqr", **options)
    assert result.summary.status.tolist() == [status]
    assert result.passed is (status != "failed")


def test_chance_is_told_from_a_model_that_does_not_fit():
    rng = np.random.default_rng(0)
    advice = inspect(rng.normal(size=10_000), "iqr").outcomes[0].advice
    assert "as chance would give" in advice
    tolerance = advice.rstrip(".").split("tolerance: ")[1]
    assert all(
        inspect(rng.normal(size=10_000), "iqr", tolerance=tolerance).passed for _ in range(5)
    )
    assert "transform: log" in inspect(rng.lognormal(size=10_000), "iqr").outcomes[0].advice
    assert (
        "log"
        not in inspect(np.exp(rng.lognormal(size=999)), "iqr", transform="log").outcomes[0].advice
    )
    assert inspect(rng.normal(size=10_000), "cutoff", max=3).outcomes[0].advice is None


def test_gesd_says_when_it_stopped_looking():
    values = [*np.random.default_rng(0).normal(size=1000), *range(50, 65)]
    assert "more may remain" in inspect(values, "gesd", action="drop").outcomes[0].advice
    assert inspect(values, "gesd", action="drop", max_outliers=30).outcomes[0].advice is None


def advice_on(values, method="iqr"):
    frame = pd.DataFrame({"x": values})
    return schema_of({"method": method, "columns": "x"}).inspect(frame).outcomes[0].advice


def test_chance_is_no_excuse_for_a_wild_value():
    assert advice_on([*np.linspace(0, 20, 400), 1048]) is None


def test_a_logarithm_is_advised_only_where_there_is_one():
    tails = np.random.default_rng(0).standard_t(1, 2000).clip(-900, 900)
    assert "transform: log" in advice_on(np.abs(tails))
    assert "log" not in advice_on(tails)
    assert "log" not in advice_on(pd.Timestamp("2026") + pd.to_timedelta(tails, "D"))
