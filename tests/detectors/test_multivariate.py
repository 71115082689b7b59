"""What the distance, neighbour and forest methods all promise."""

import json

import numpy as np
import pytest
from pydantic import TypeAdapter
from threadpoolctl import threadpool_info

from outlier_checks.detectors import IsolationForest, Knn, Lof, Mahalanobis, Mcd
from outlier_checks.detectors.numerics.sampling import seeded_sample
from outlier_checks.errors import CannotFitError
from outlier_checks.threads import map_in_threads

SHAPELESS = [Knn(), Lof(), IsolationForest()]
shapeless = pytest.mark.parametrize("detector", SHAPELESS, ids=lambda each: each.method)
every = pytest.mark.parametrize(
    "detector", [Mahalanobis(), Mcd(), *SHAPELESS], ids=lambda each: each.method
)
SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "uniform": lambda rng, size: rng.random(size),
    "skewed": lambda rng, size: rng.exponential(size=size),
    "humps": lambda rng, size: rng.normal(size=size) + 10 * rng.integers(3, size=(size[0], 1)),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def own_scores(detector, rows):
    return detector.score(rows, detector.fit(rows), fitted=True)


@shapeless
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [(600, 1), (600, 2), (600, 10), (6000, 3)])
def test_clean_rows_pass_and_gross_outliers_do_not(detector, shape, size, rng):
    samples = [SHAPES[shape](rng, size) for _ in range(max(1, 1800 // size[0]))]
    assert np.mean([detector.flag(rows) for rows in samples]) <= 0.01
    rows = samples[0]
    planted = len(rows) // 100
    column = rng.integers(size[1], size=planted)
    shifts = rng.uniform(15, 30, planted) * rng.choice([-1, 1], planted)
    rows[np.arange(planted), column] += shifts * rows.std(axis=0)[column]
    assert detector.flag(rows)[:planted].mean() >= 0.9


@every
@pytest.mark.parametrize("decimals", [0, 9])
@pytest.mark.parametrize("size", [(150, 2), (700, 9)])
def test_scores_ignore_row_order_layout_units_and_offsets(detector, decimals, size, rng):
    rows = (3 * rng.standard_t(4, size=size)).round(decimals)
    order = rng.permutation(len(rows))
    changed = np.asfortranarray((rows[order] + 1000) * np.geomspace(1e-7, 1e9, size[1]))
    changed.flags.writeable = False
    np.testing.assert_allclose(
        own_scores(detector, changed), own_scores(detector, rows)[order], rtol=1e-5, atol=1e-9
    )


@every
@pytest.mark.parametrize("columns", [2, 12])
def test_scores_survive_json_and_ignore_the_batch(detector, columns, rng):
    rows = rng.poisson(3, size=(300, columns)).astype(float)
    state = detector.fit(rows)
    adapter = TypeAdapter(detector.state_type)
    stored = adapter.validate_python(json.loads(json.dumps(adapter.dump_python(state))))
    scores = detector.score(rows, state, fitted=True)
    np.testing.assert_array_equal(detector.score(rows, stored, fitted=True), scores)
    alone = [detector.score(row[None], state, fitted=True)[0] for row in rows[:20]]
    np.testing.assert_allclose(alone, scores[:20], rtol=1e-12)


@every
@pytest.mark.parametrize("wild", [1e9, -1e300])
@pytest.mark.parametrize("cells", [1, slice(None)])
@pytest.mark.parametrize("size", [(200, 3), (700, 10)])
def test_a_wild_row_is_flagged_and_explained(detector, wild, cells, size, rng):
    rows = rng.random(size)
    rows[5, cells] = wild
    state = detector.fit(rows)
    assert np.flatnonzero(detector.flag(rows)).tolist() == [5]
    assert "beyond the limit of" in detector.explain(9.0, state)
    (blame,) = detector.contributions(rows[5:6], state)
    assert np.isfinite(blame).all()
    assert cells != 1 or blame.argmax() == 1


@every
@pytest.mark.parametrize("tie", [0.0, 0.3, 1e300])
def test_only_a_stray_is_flagged_in_a_constant_table(detector, tie):
    rows = np.full((100, 2), tie)
    rows[::3, 0] *= 1 + 2e-16
    rows[::7, 1] *= 1 - 2e-16
    assert not detector.flag(rows).any()
    state = detector.fit(rows)
    rows[99, 1] = 2 * tie + 1
    assert np.flatnonzero(detector.flag(rows)).tolist() == [99]
    assert np.flatnonzero(detector.flag(rows, state)).tolist() == [99]


@shapeless
def test_a_batch_of_equal_outliers_is_flagged_whole(detector):
    assert detector.flag([500] * 100, detector.fit(np.arange(100))).all()


@shapeless
def test_a_threshold_replaces_the_fitted_limit(detector, rng):
    rows = rng.normal(size=(200, 2))
    strict = type(detector)(threshold=float(np.median(own_scores(detector, rows))))
    assert strict.flag(rows).sum() == 100


@every
@pytest.mark.parametrize(("size", "message"), [((4, 2), "at least"), ((20, 1001), "at most")])
def test_refuses_past_its_stated_limits(detector, size, message):
    with pytest.raises(CannotFitError, match=f"{detector.method} .* {message}"):
        detector.fit(np.zeros(size))


@every
def test_fits_in_threads_agree_and_leave_blas_as_it_was(detector, rng):
    rows = rng.normal(size=(300, 10))
    expected = own_scores(detector, rows)
    before = threadpool_info()
    for scores in map_in_threads(lambda _: own_scores(detector, rows), range(4)):
        np.testing.assert_array_equal(scores, expected)
    assert threadpool_info() == before


def test_a_sample_ignores_row_order_and_units_even_beside_wild_values(rng):
    rows = rng.normal(size=(2000, 3))
    rows[:100, 0] = 1e200
    units = np.array([1e-3, 7, 1e9])
    sample = seeded_sample(rng.permutation(rows) * units, 500, seed=1)
    np.testing.assert_allclose(sample / units, seeded_sample(rows, 500, seed=1))
