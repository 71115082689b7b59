import numpy as np
import pytest
from scipy.spatial.distance import cdist

from outlier_checks.detectors import Kde
from outlier_checks.detectors.models.kde.kernels import Kernels


def kernel_sums(points, rows, bandwidths):
    return np.exp(-cdist(points / bandwidths, rows / bandwidths, "sqeuclidean") / 2).sum(axis=1)


@pytest.mark.parametrize(
    ("size", "error"),
    [((100, 1), 1e-9), ((20_000, 1), 1e-3), ((20_000, 2), 0.02), ((500, 3), 1e-9)],
)
@pytest.mark.parametrize("gap", [0, 1e6])
def test_density_is_close_to_exact(size, error, gap):
    rows = np.random.default_rng(0).normal(size=size)
    rows[::2] += gap
    state = Kde().fit(rows)
    points = rows[np.r_[:100, rows.argmin(axis=0), rows.argmax(axis=0)]]
    bandwidths = state.scaling.scale
    volume = len(rows) * np.prod(np.sqrt(2 * np.pi) * bandwidths)
    exact = kernel_sums(points, rows, bandwidths) / volume
    assert Kde().density(points, state) == pytest.approx(exact, rel=max(error, 1e-6))


@pytest.mark.parametrize("columns", [2, 4])
def test_kernels_out_of_reach_are_left_out_without_loss(columns):
    rng = np.random.default_rng(0)
    rows, points = (rng.standard_cauchy((size, columns)) for size in (900, 4000))
    sums = Kernels(rows, np.ones(len(rows)), binned=False).sum_function()(points, None)
    assert sums == pytest.approx(kernel_sums(points, rows, 1), rel=1e-12, abs=1e-15)


@pytest.mark.parametrize("size", [(100, 1), (1000, 1), (1000, 2), (500, 3)])
def test_a_row_does_not_count_toward_its_own_density(size):
    rows = np.random.default_rng(0).normal(size=size)
    state = Kde().fit(rows)
    others = kernel_sums(rows, rows, state.scaling.scale) - 1
    found = np.exp(state.typical_log_sum - Kde().score(rows, state, fitted=True))
    assert found[others > 0.2] == pytest.approx(others[others > 0.2], rel=0.04)


def test_the_bandwidth_follows_silverman_and_ignores_gaps():
    values = np.random.default_rng(0).normal(scale=3, size=10_000)
    assert Kde().fit(values).scaling.scale == pytest.approx([1.06 * 3 * 10_000**-0.2], rel=0.05)
    assert Kde(bandwidth=0.5).fit(values).scaling.scale == pytest.approx([1.5], rel=0.05)
    values[::2] += 1000
    assert Kde().fit(values).scaling.scale < 1.2


@pytest.mark.parametrize("alpha", [0.001, 0.02, 0.2])
def test_alpha_is_the_share_of_clean_rows_flagged(alpha):
    values = np.random.default_rng(0).normal(size=50_000)
    assert Kde(alpha=alpha).flag(values).mean() == pytest.approx(alpha, rel=0.5)


def test_reason():
    reason = Kde().explain(np.log(1234), Kde().fit(range(50)))
    assert reason == "lies where the density of rows is 1,200 times lower than at a typical row"


@pytest.mark.parametrize(("size", "holds"), [((100, 1), True), ((900, 2), False), ((900, 3), True)])
def test_only_a_sampled_fit_holds_rows(size, holds):
    assert Kde().holds_rows(Kde().fit(np.random.default_rng(0).normal(size=size))) is holds
