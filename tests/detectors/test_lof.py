import numpy as np
import pytest
from scipy.stats import median_abs_deviation
from sklearn.neighbors import LocalOutlierFactor

from outlier_checks.detectors import Lof


@pytest.mark.parametrize("columns", [3, 20])
def test_scores_match_scikit_learn(columns):
    rows, new = np.random.default_rng(0).normal(size=(2, 400, columns))
    scale = median_abs_deviation(rows)
    peer = LocalOutlierFactor(n_neighbors=50, novelty=True).fit(rows / scale)
    state = Lof().fit(rows)
    own = Lof().score(rows, state, fitted=True)
    np.testing.assert_allclose(own, -peer.negative_outlier_factor_, rtol=5e-3)
    np.testing.assert_allclose(Lof().score(new, state), -peer.score_samples(new / scale), rtol=5e-3)


@pytest.mark.parametrize("neighbors", [5, 20, 50])
def test_duplicates_leave_every_score_finite(neighbors):
    values = [3] * 30 + np.linspace(2, 4, 70).tolist() + [50]
    detector = Lof(neighbors=neighbors)
    scores = detector.score(values, detector.fit(values), fitted=True)
    assert np.isfinite(scores).all()
    assert scores.argmax() == 100
    assert np.flatnonzero(detector.flag(values)).tolist() == [100]


def test_a_row_near_a_tight_cluster_is_flagged_and_a_loose_cluster_is_not():
    tight, loose = np.random.default_rng(0).uniform(-1, 1, size=(2, 300, 2))
    rows = np.vstack([0.05 * tight, 5 * loose + 20, [(0.5, 0.5)]])
    assert np.flatnonzero(Lof().flag(rows)).tolist() == [600]
