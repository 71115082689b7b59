import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from outlier_checks.detectors import Mahalanobis


def distances(rows):
    return Mahalanobis().score(rows, Mahalanobis().fit(rows), fitted=True)


def test_distances_match_scipy():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(9000, 4)) @ rng.normal(size=(4, 4)) + 50
    expected = cdist(rows, [rows.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(rows.T)))
    np.testing.assert_allclose(distances(rows), expected[:, 0], rtol=1e-8)


@pytest.mark.parametrize("name", ["hbk", "starsCYG", "wood", "stackloss", "faithful"])
def test_distances_match_r(reference, name):
    case = json.loads((reference / "classic/expected.json").read_text())["multivariate"][name]
    rows = np.loadtxt(reference / "classic" / case["file"], delimiter=",", skiprows=1)
    np.testing.assert_allclose(distances(rows) ** 2, case["classical_d2"], atol=1e-7)


def test_alpha_is_the_share_flagged_of_fitted_and_of_new_rows_in_small_samples():
    detector = Mahalanobis(alpha=0.05)
    samples = np.random.default_rng(1).normal(size=(600, 2, 15, 3))
    fitted = [detector.flag(rows) for rows, _ in samples]
    new = [detector.flag(later, detector.fit(rows)) for rows, later in samples]
    assert np.mean(fitted) == pytest.approx(0.05, abs=0.01)
    assert np.mean(new) == pytest.approx(0.05, abs=0.01)


def test_a_wild_row_costs_no_precision():
    rows = np.random.default_rng(2).normal(size=(200, 3))
    rows[0] = 1e9
    leverage = np.square(np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False).U).sum(axis=1)
    np.testing.assert_allclose(distances(rows) ** 2, 199 * leverage, rtol=1e-4)
