"""What histogram, kde and mixture all promise."""

import json

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from outlier_checks.detectors import DETECTORS, Histogram, Kde, Mixture
from outlier_checks.detectors.numerics.sampling import seeded_ranks, seeded_sample
from outlier_checks.errors import CannotFitError
from tests.detectors.shapes import SHAPES
from tests.support import flagged, inspect, schema_of

METHODS = {"width": Histogram(), "depth": Histogram(binning="depth"), "kde": Kde()}
METHODS["mixture"] = Mixture()


@pytest.fixture(params=METHODS)
def detector(request):
    return METHODS[request.param]


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("columns", [1, 2])
def test_clean_data_passes(detector, random, shape, columns):
    assert detector.flag(SHAPES[shape](random, (3000, columns))).mean() < 0.012


@pytest.mark.parametrize("size", [(300, 1), (1000, 3), (50_000, 1), (30_000, 2)])
def test_a_far_cluster_cannot_vouch_for_itself(detector, random, size):
    rows, planted = random.normal(size=size), size[0] // 100
    rows[:planted] += 12
    assert detector.flag(rows)[:planted].all()


@pytest.mark.parametrize("wild", [1e9, -1e300])
def test_a_stray_between_humps_beside_a_wild_value(detector, random, wild):
    flagged = detector.flag([5, wild, *SHAPES["humped"](random, 2000)])
    assert flagged[:2].all()
    assert flagged.mean() < 0.012


@pytest.mark.parametrize("usual", [[0.1] * 50, [0] * 99, [0] * 900 + [*np.linspace(5, 7, 99)]])
def test_zero_spread(detector, usual):
    assert not detector.flag(usual).any()
    assert np.flatnonzero(detector.flag([*usual, 900])).tolist() == [len(usual)]


def test_a_constant_column_beside_a_varying_one(detector, random):
    rows = np.column_stack([random.random(500), np.resize([0.3, 0.1 + 0.2], 500)])
    state = detector.fit(rows)
    assert detector.flag(rows).mean() < 0.01
    assert detector.flag([[0.5, 0.3], [0.5, 0.31]], state).tolist() == [False, True]


def test_beyond_the_fitted_range(detector):
    state = detector.fit(range(100))
    assert detector.flag([500] * 100 + [1e9, -1e308], state).all()
    assert not detector.flag(range(100), state).any()


@pytest.mark.parametrize("size", [(60, 1), (900, 1), (25_000, 1), (900, 2), (1500, 3)])
@pytest.mark.parametrize("decimals", [0, 9])
def test_order_units_batches_and_storage_change_nothing(detector, random, size, decimals):
    rows = random.standard_t(3, size).round(decimals)
    rows.flags.writeable = False
    state = detector.fit(rows)
    scores = detector.score(rows, state, fitted=True)

    order, units = random.permutation(len(rows)), np.array([1e9 / 7, 1e-200, 0.3])[: size[1]]
    other = detector.flag(np.asfortranarray(rows[order] * units))
    np.testing.assert_array_equal(other, scores[order] > detector.limit(state))

    adapter = TypeAdapter(detector.state_type)
    stored = adapter.validate_python(json.loads(json.dumps(adapter.dump_python(state))))
    np.testing.assert_array_equal(detector.score(rows, stored, fitted=True), scores)
    np.testing.assert_allclose(
        detector.score(rows[7:30], state, fitted=True), scores[7:30], 0, 1e-9
    )


def test_the_wild_cell_takes_the_blame(detector, random):
    rows = random.normal(size=(500, 2))
    rows[0, 1] = rows[1, 0] = 1e300
    blame = detector.contributions(rows[:2], detector.fit(rows))
    assert blame.argmax(axis=1).tolist() == [1, 0]
    assert np.isfinite(blame).all()


@pytest.mark.parametrize("size", [(9, 1), (12, 8), (300, 120)])
def test_too_few_rows_or_too_many_columns(detector, random, size):
    with pytest.raises(CannotFitError, match=r"needs at least|columns"):
        detector.fit(random.normal(size=size))


LONG_COLUMNS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "humps": lambda rng, size: rng.normal(size=size) + 9 * rng.integers(0, 6, size),
    "heavy tails": lambda rng, size: rng.standard_t(1.5, size),
    "rounded": lambda rng, size: rng.poisson(3, size) * 0.1 + 1e5,
    "mostly zero": lambda rng, size: rng.exponential(size=size) * (rng.random(size) < 0.2),
    "constant": lambda rng, size: np.full(size, 7.0),
}


@pytest.mark.parametrize("shape", LONG_COLUMNS)
@pytest.mark.parametrize(
    "rule",
    [
        {"method": "kde"},
        {"method": "kde", "bandwidth": 0.01, "alpha": 0.05},
        {"method": "histogram"},
        {"method": "histogram", "binning": "depth"},
        {"method": "histogram", "bins": 20, "min_frequency": "1%"},
    ],
    ids=str,
)
def test_rows_that_were_not_scored_are_no_outliers(shape, rule):
    values = LONG_COLUMNS[shape](np.random.default_rng(0), 30_000)
    values[:4] = np.nan, np.inf, 1e7, -np.inf
    options = {key: value for key, value in rule.items() if key != "method"}
    detector = DETECTORS[rule["method"]](**options)
    result = inspect(values, **rule)
    assert flagged(result) == np.flatnonzero(detector.flag(values)).tolist()
    scores = detector.score(values, detector.fit(values), fitted=True)
    np.testing.assert_array_equal(result.outliers.score, scores[result.mask])
    np.testing.assert_array_equal(result.scores.iloc[:, 0], scores)


@pytest.mark.parametrize("decimals", [0, 9])
def test_a_sample_of_many_rows_ignores_their_order(decimals):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 2)).round(decimals)
    sample = seeded_sample(rows, 100, 0)
    assert (sample == seeded_sample(rng.permutation(rows), 100, 0)).all()
    assert (sample == seeded_sample(rows, 5000, 0)[seeded_ranks(5000, 100, 0)]).all()


def test_rows_of_two_long_tailed_columns_that_were_not_scored_are_no_outliers():
    rows = np.random.default_rng(0).standard_cauchy((25_000, 2))
    rows[:2, 0] = np.nan, np.inf
    detector = DETECTORS["kde"]()
    assert len(detector.suspects_among(rows, detector.fit(rows))) < len(rows) / 3
    result = schema_of({"method": "kde", "columns": [0, 1]}).inspect(pd.DataFrame(rows))
    assert flagged(result) == np.flatnonzero(detector.flag(rows)).tolist()
