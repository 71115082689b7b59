import numpy as np
import pytest

from outlier_checks.detectors import Zipf
from outlier_checks.errors import CannotFitError
from tests.detectors.shapes import SHAPES


@pytest.mark.parametrize("size", [30, 300, 5000])
def test_alpha_is_the_share_of_a_pareto_tail_beyond_the_fence(size):
    block = 1 + np.random.default_rng(0).pareto(1.5, (600_000 // size, size))
    assert np.mean(Zipf(alpha=0.01).fit_block(block).upper ** -1.5) == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("shape", SHAPES)
def test_clean_data_passes(shape):
    assert Zipf().flag(SHAPES[shape](np.random.default_rng(0), 5000)).mean() < 0.003


@pytest.mark.parametrize("exponent", [1.8, 3, 6])
def test_counts_with_many_ties(exponent):
    counts = np.random.default_rng(0).zipf(exponent, 20_000).astype(float)
    counts[:200] = 1e300
    flagged = Zipf().flag(counts)
    assert flagged[:200].all()
    assert flagged[200:].mean() < 0.003


@pytest.mark.parametrize("usual", [[7] * 99, [0] * 99, [-7] * 99, [0] * 900 + [5, 6, 7] * 33])
def test_zero_spread(usual):
    assert not Zipf().flag(usual).any()
    assert np.flatnonzero(Zipf().flag([*usual, 900])).tolist() == [len(usual)]


def test_a_group_without_a_tail_is_unfitted():
    block = np.array([[0.0] * 15 + [1, 2, 3, 4, 5], range(20)])
    assert np.isnan(Zipf().fit_block(block).upper).tolist() == [True, False]
    with pytest.raises(CannotFitError, match="10 values above zero"):
        Zipf().fit(block[0])
