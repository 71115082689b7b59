import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import median_abs_deviation

from outlier_checks.detectors import Knn
from tests.detectors.shapes import SHAPES
from tests.support import flagged, schema_of


@pytest.mark.parametrize("shape", [(60, 1), (400, 3), (400, 20)])
def test_scores_match_the_plain_formula(shape):
    rows, new = np.random.default_rng(0).normal(size=(2, *shape))
    rows[:12, 0] = 1e7 + np.arange(12)
    scale = median_abs_deviation(rows, scale=1 / 1.4826)
    own = np.sort(cdist(rows / scale, rows / scale))[:, 10]
    others = np.sort(cdist(new / scale, rows / scale))[:, 9]
    state = Knn().fit(rows)
    usual = np.median(own[own > 0])
    np.testing.assert_allclose(Knn().score(rows, state, fitted=True), own / usual, rtol=1e-3)
    np.testing.assert_allclose(Knn().score(new, state), others / usual, rtol=1e-3)


def test_a_row_is_not_its_own_neighbour_but_its_copy_is():
    values = np.array([*range(20), 60, 90, 90])
    detector = Knn(neighbors=1)
    assert np.flatnonzero(detector.flag(values)).tolist() == [20]
    assert not detector.flag(values, detector.fit(values)).any()


def test_finds_a_stray_between_two_humps():
    values = np.random.default_rng(0).normal(size=1000) + np.repeat([0, 30], 500)
    assert Knn().flag([*values, 15])[-1]


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_rows_that_were_not_scored_are_no_outliers(shape, columns):
    rows = SHAPES[shape](np.random.default_rng(0), (21_000, columns))
    rows[:3, 0] = np.nan, np.inf, 1e300
    result = schema_of({"method": "knn", "columns": [*range(columns)]}).inspect(pd.DataFrame(rows))
    assert flagged(result) == np.flatnonzero(Knn().flag(rows)).tolist()
