import json

import numpy as np
import pytest

from outlier_checks.detectors import AdjustedBoxplot
from outlier_checks.detectors.fences.adjusted_boxplot.medcouple import medcouples


def medcouple_by_definition(values):
    distances = np.sort(values) - np.median(values)
    above, below = distances[distances >= 0, None], distances[distances <= 0]
    with np.errstate(invalid="ignore"):
        kernel = (above + below) / (above - below)
    if ties := np.count_nonzero(distances == 0):
        kernel[:ties, -ties:] = np.sign(np.add.outer(range(ties), range(ties)) - (ties - 1))
    return np.median(kernel)


@pytest.mark.parametrize("size", [4, 5, 12, 101, 401, 900])
@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_medcouple_matches_its_definition(size, decimals):
    random = np.random.default_rng(size)
    block = random.lognormal(size=(8, size)) * np.array([1, -1, 0.3, -0.3, 0, 2, 5, -9])[:, None]
    block = block.round(decimals)
    expected = [medcouple_by_definition(group) for group in block]
    assert medcouples(block) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["chem", "rivers", "rosner"])
def test_matches_r(reference, name):
    expected = json.loads((reference / "classic/expected.json").read_text())["univariate"][name]
    values = np.loadtxt(reference / "classic" / expected["file"], skiprows=1)
    fences, published = AdjustedBoxplot().fit(values), expected["adjusted_boxplot"]
    assert [*fences.lower, *fences.upper] == pytest.approx(published["fences"])
    assert np.flatnonzero(AdjustedBoxplot().flag(values)).tolist() == published["flagged"]


def test_a_long_skewed_column_keeps_its_tail():
    values = np.random.default_rng(0).lognormal(size=200_000)
    values[:100] = 1e3
    flagged = AdjustedBoxplot().flag(values)
    assert flagged[:100].all()
    assert flagged.mean() < 0.025


@pytest.mark.parametrize("usual", [[7] * 8 + [7.01], [7] * 99, [0] * 900 + [5, 6, 7] * 33])
def test_zero_spread(usual):
    assert np.flatnonzero(AdjustedBoxplot().flag([*usual, 900])).tolist() == [len(usual)]
