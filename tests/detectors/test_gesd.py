import json

import numpy as np
import pytest
from scipy import stats

from outlier_checks.detectors import Gesd
from outlier_checks.detectors.fences.gesd.removals import critical_values, remove_extremes


def textbook(values, steps):
    left, removed, outliers = sorted(values, reverse=True), [], 0
    for step in range(steps):
        size, distances = len(left), np.abs(left - np.mean(left)).round(9)
        t = stats.t.isf(0.05 / (2 * size), size - 2)
        critical = (size - 1) * t / np.sqrt(size * (size - 2 + t * t))
        if distances.max() > critical * np.std(left, ddof=1):
            outliers = step + 1
        removed.append(left.pop(distances.argmax()))
    return np.isin(values, removed[:outliers])


@pytest.mark.parametrize("name", ["chem", "rivers", "rosner"])
def test_matches_r_and_nist(reference, name):
    expected = json.loads((reference / "classic/expected.json").read_text())["univariate"][name]
    values = np.loadtxt(reference / "classic" / expected["file"], skiprows=1)
    statistics = remove_extremes(np.sort(values)[None], 10).statistic[:10, 0]
    criticals = critical_values(len(values) - np.arange(10), 0.05)
    test = expected["gesd"]
    assert statistics == pytest.approx(test["R"])
    assert criticals == pytest.approx(test["lambda"])
    assert statistics == pytest.approx(test.get("nist_R", test["R"]), abs=2e-3)
    assert criticals == pytest.approx(test.get("nist_lambda", test["lambda"]), abs=2e-3)
    assert np.flatnonzero(Gesd().flag(values)).tolist() == sorted(test["flagged"])


@pytest.mark.parametrize(("size", "most"), [(3, 1), (8, 3), (30, 1), (30, 10), (200, 4)])
@pytest.mark.parametrize("decimals", [0, 6])
def test_fences_flag_what_the_textbook_does(size, most, decimals):
    block = np.random.default_rng(size).standard_t(1.5, (60, size)).round(decimals)
    fences = Gesd(max_outliers=most).fit_block(block)
    for index, group in enumerate(block):
        flagged = fences.take(np.array([index])).outside(group)
        assert flagged.tolist() == textbook(group, most).tolist()


def test_huge_values_do_not_wipe_out_the_rest():
    values = [*np.random.default_rng(0).normal(size=50), 1e300, -1e200, 9]
    assert np.flatnonzero(Gesd().flag(values)).tolist() == [50, 51, 52]


def test_constants():
    assert not Gesd().flag([0.1] * 50 + [0.3 - 0.2]).any()
    assert np.flatnonzero(Gesd().flag([7] * 99 + [900])).tolist() == [99]


def test_new_rows_are_judged_beside_the_kept_ones():
    fences = Gesd().fit([*range(100), 1e6])
    assert Gesd().flag([-20, 120, 500], fences).tolist() == [False, False, True]
