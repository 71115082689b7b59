"""What every method promises: on plain arrays, and through the schema that users run it by."""

import pickle

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest

import outlier_checks as oc
from outlier_checks.detectors import DETECTORS
from outlier_checks.testing import CHECKS
from tests.support import (
    FITTED_METHODS,
    METHODS,
    REQUIRED_OPTIONS,
    flagged,
    planted,
    rule_for,
    schema_of,
)

each_method = pytest.mark.parametrize("method", METHODS)
SWEEPS = ["flags_a_repeated_far_value", "flags_wild_values_in_a_tie"]
# Their formulas let many outliers hide each other, or count rows instead of measuring them.
NOT_PROMISED = {
    "cutoff": ["ignores_units"],
    "stuck": ["finds_and_explains_gross_outliers", "passes_a_constant", *SWEEPS],
    **dict.fromkeys(["gesd", "mahalanobis", "quantile", "rare", "zscore"], SWEEPS),
}


@each_method
@pytest.mark.parametrize("check", CHECKS)
def test_keeps_the_shipped_contract(method, check):
    detector = DETECTORS[method](**REQUIRED_OPTIONS.get(method, {}))
    if check in NOT_PROMISED.get(method, []):
        with pytest.raises(AssertionError):
            CHECKS[check](detector)
    else:
        CHECKS[check](detector)


@each_method
def test_finds_gross_outliers_and_explains_them(method):
    result = schema_of(rule_for(method)).inspect(planted(method))
    assert {7, 300} <= set(flagged(result))
    assert result.mask.mean() < 0.04
    scores = result.scores.iloc[:, 0]
    assert scores[result.mask].min() > scores[~result.mask].max()
    assert "x 400.0" in result.outliers.set_index("row").reason[7]
    assert result.outliers.reason.str.split().str.len().min() >= 6


@each_method
def test_plain_arrays_a_plain_check_and_a_schema_agree(method):
    frame, rule = planted(method), rule_for(method)
    expected = flagged(schema_of(rule).inspect(frame))
    detector = DETECTORS[method](**REQUIRED_OPTIONS.get(method, {}))
    assert np.flatnonzero(detector.flag(frame[rule["columns"]].to_numpy())).tolist() == expected
    plain = pickle.loads(pickle.dumps(pa.DataFrameSchema(checks=oc.check(**rule))))
    with pytest.raises(pa.errors.SchemaErrors) as caught:
        plain.validate(frame, lazy=True)
    assert sorted(caught.value.failure_cases["index"]) == expected


@each_method
def test_missing_is_unjudged_and_infinity_is_an_outlier(method):
    frame = planted(method)
    frame.loc[[1, 2, 3], "x"] = [np.nan, np.inf, -np.inf]
    result = schema_of(rule_for(method, action="drop")).inspect(frame)
    assert {2, 3, 7, 300} <= set(flagged(result))
    assert 1 in result.clean.index
    assert np.flatnonzero(result.scores.iloc[:, 0].isna()).tolist() == [1]
    assert result.summary.unjudged.tolist() == [1]
    assert result.outliers.set_index("row").reason[2] == "x inf is infinite"


@pytest.mark.parametrize("method", [m for m in METHODS if m != "stuck"])
def test_rounding_invents_no_spread(method):
    result = schema_of(rule_for(method)).inspect(pd.DataFrame({"x": [0.1] * 50, "y": [0.1] * 50}))
    assert flagged(result) == []
    assert result.passed


@each_method
@pytest.mark.parametrize("rows", [0, 1, 2, 3, 5, 12])
def test_tiny_tables_are_judged_or_explained(method, rows):
    result = schema_of(rule_for(method)).inspect(planted(method).head(rows))
    assert not result.errors
    (outcome,) = result.outcomes
    assert outcome.tally.unjudged == result.scores.iloc[:, 0].isna().sum()
    assert (outcome.status == "skipped") == (rows == 0)


@each_method
def test_groups_are_judged_as_separate_tables(method):
    frame = planted(method)
    grouped = schema_of(rule_for(method, group_by="zone")).inspect(frame)
    apart = [schema_of(rule_for(method)).inspect(part).mask for _, part in frame.groupby("zone")]
    assert grouped.mask.equals(pd.concat(apart).sort_index())
    assert grouped.outliers.set_index("row").group[7] == "zone=north"


@pytest.mark.parametrize("method", FITTED_METHODS)
def test_against_a_baseline_the_batch_does_not_matter(method):
    reference = pd.DataFrame(
        {"x": np.arange(100.0), "y": np.random.default_rng(0).normal(size=100)}
    )
    schema = schema_of(rule_for(method, **({"min_frequency": 1} if method == "rare" else {})))
    schema = schema.with_baseline(schema.fit(reference))
    assert flagged(schema.inspect(pd.DataFrame({"x": [1e9], "y": [0.0]}))) == [0]
    assert schema.inspect(pd.DataFrame({"x": [500.0] * 100, "y": 0.0})).mask.all()
    batch = pd.DataFrame({"x": [50.0, 500.0, 3.0, -40.0], "y": [0.0, 0.0, 1.0, 9.0]})
    alone = [schema.inspect(batch.iloc[[row]]).scores.iloc[0, 0] for row in range(4)]
    assert schema.inspect(batch).scores.iloc[:, 0].tolist() == pytest.approx(alone)


@pytest.mark.parametrize(
    "method", [m for m in METHODS if m not in ("cutoff", "quantile", "rare", "stuck")]
)
def test_two_wrong_prices_are_flagged_as_one_is(method):
    frame = pd.DataFrame({"x": 9.99, "y": np.random.default_rng(0).random(200)})
    frame.loc[[50, 120], "x"] = 999
    assert {50, 120} <= set(flagged(schema_of(rule_for(method)).inspect(frame)))
