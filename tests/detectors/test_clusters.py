"""A small cluster passes knn and lof, though their sample of a large table lacks it."""

import numpy as np
import pytest

from outlier_checks.detectors import Knn, Lof

each_detector = pytest.mark.parametrize("detector", [Knn(), Lof()], ids=["knn", "lof"])


def table(size, centre, spread, members):
    random = np.random.default_rng(0)
    cluster = random.normal(centre, spread, (members, len(centre)))
    return np.vstack([cluster, random.normal(size=(size, len(centre)))])


@each_detector
@pytest.mark.parametrize(
    ("size", "centre", "members"),
    [
        (200_000, [8, 8], 60),
        (200_000, [4, 4], 60),
        (4000, [8, 8], 60),
        (50_000, [12], 60),
        (50_000, [5] * 10, 60),
        (50_000, [9, 0, 9], 800),
    ],
    ids=str,
)
def test_a_true_cluster_passes_and_a_stray_beside_it_does_not(detector, size, centre, members):
    rows = table(size, centre, 0.15, members)
    rows[members] = np.add(centre, 4)
    state = detector.fit(rows)
    flagged = detector.score(rows[: members + 1], state, fitted=True) > detector.limit(state)
    assert flagged[:-1].mean() < 0.05
    assert flagged[-1]


@each_detector
@pytest.mark.parametrize(
    ("centre", "spread", "members"),
    [([9, 9], 0, 200), ([18, 18], 5, 200), ([50, 0], 0.1, 200), ([8, 8], 0.1, 20)],
    ids=["one value", "scattered", "very far", "few"],
)
def test_other_groups_stay_outliers(detector, centre, spread, members):
    rows = table(30_000, centre, spread, members)
    assert detector.flag(rows[:members], detector.fit(rows)).all()


def test_the_clusters_found_ignore_row_order():
    rows = table(30_000, [8, 8], 0.15, 100)
    fits = [Knn().fit(each).reference for each in (rows, rows[::-1])]
    np.testing.assert_array_equal(*(fit.standardised_rows for fit in fits))
