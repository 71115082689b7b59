import numpy as np
import pytest
from sklearn import ensemble

from outlier_checks.detectors import IsolationForest
from outlier_checks.detectors.models.isolation_forest.forest import LEAF, STEPS, Forest
from outlier_checks.detectors.models.isolation_forest.paths import Paths


def walk(forest, row, node):
    depth = 0
    while (column := forest.split_columns[node]) != LEAF:
        splits_before = np.count_nonzero(forest.split_columns[:node] != LEAF)
        node = forest.trees + 2 * splits_before + (row[column] > forest.cuts_or_sizes[node])
        depth += 1
    return depth + sum(2 / count for count in range(2, forest.cuts_or_sizes[node] + 1))


@pytest.mark.parametrize(("rows", "values"), [(10, STEPS), (1000, STEPS), (300, 2), (50, 1)])
def test_the_tables_agree_with_walking_the_trees(rows, values):
    rng = np.random.default_rng(0)
    forest = Forest.grow(rng.integers(values, size=(rows, 3)), 7, rng)
    probes = rng.integers(max(values, 3), size=(100, 3))
    walked = [np.mean([walk(forest, row, root) for root in range(7)]) for row in probes]
    np.testing.assert_allclose(Paths(forest, 3).mean_lengths(probes), walked)
    assert forest.cuts_or_sizes[forest.split_columns == LEAF].sum() == 7 * min(rows, 256)


def test_scores_agree_with_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(2000, 3))
    theirs = (
        -ensemble.IsolationForest(n_estimators=200, random_state=0).fit(rows).score_samples(rows)
    )
    detector = IsolationForest(trees=200)
    ours = detector.score(rows, detector.fit(rows))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.97
    assert np.abs(ours - theirs).mean() < 0.02


def test_scores_go_on_rising_beyond_the_fitted_range():
    state = IsolationForest().fit(np.arange(100))
    scores = IsolationForest().score([50, 99, 200, 500, 1e9], state)
    assert (np.diff(scores) > 0).all()
    assert scores[1] < state.limit < scores[3] < scores[4] <= 1
