import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture

from outlier_checks.detectors import CannotFitError, Mixture


def humps(count, columns=1):
    random = np.random.default_rng(count)
    return random.normal(size=(3000, columns)) + 8 * random.integers(count, size=(3000, 1))


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_bic_finds_the_number_of_humps(count):
    assert len(Mixture().fit(humps(count)).components.weights) == count


def test_density_matches_scikit_learn():
    rows = humps(3, columns=2)
    state = Mixture(components=3).fit(rows)
    ours = state.typical_log_density - Mixture().score(rows, state)
    theirs = GaussianMixture(3, random_state=0).fit(rows).score_samples(rows)
    assert np.abs(ours - np.log(state.scaling.scale).sum() - theirs).mean() < 0.02


@pytest.mark.parametrize("components", ["auto", 3])
def test_a_few_outliers_earn_no_component(components):
    rows = humps(2, columns=2)
    rows[:30] = [0, 8] + rows[:30] / 100
    assert Mixture(components=components).flag(rows)[:30].all()


def test_a_broken_exact_relation():
    parts = np.random.default_rng(0).normal(100, 30, (200, 2))
    rows = np.column_stack([parts, parts.sum(axis=1)])
    rows[5, 2] += 50
    flagged = Mixture().flag(rows)
    assert flagged[5]
    assert flagged.sum() <= 2


@pytest.mark.parametrize(
    ("file", "columns"),
    [("classic/faithful.csv", slice(2)), ("real/penguins_raw.csv", slice(9, 13))],
)
def test_real_humps_are_left_alone(reference, file, columns):
    rows = pd.read_csv(reference / file).iloc[:, columns].to_numpy(float)
    assert len(Mixture().fit(rows).components.weights) > 1
    for part in [rows, *rows.T]:
        assert Mixture().flag(part).sum() <= 2


def test_ranks_labelled_outliers_as_well_as_pyod(reference):
    peer = pd.read_csv(reference / "labelled/pyod_roc_auc.csv", index_col="dataset")["GMM"]
    areas = []
    for name in peer.index:
        table = pd.read_parquet(reference / f"labelled/{name}.parquet")
        labels = table.pop("label")
        areas.append(roc_auc_score(labels, Mixture().score(table, Mixture().fit(table))))
    assert np.mean(areas) >= peer.mean() - 0.01


def test_values_hundreds_of_decades_apart_get_finite_scores():
    random = np.random.default_rng(8)
    values = random.normal(size=30) * 10.0 ** random.integers(-300, 289, 30)
    assert np.isfinite(Mixture().score(values, Mixture().fit(values))).all()
    assert np.flatnonzero(Mixture().flag([*np.linspace(0, 1, 30), 1e288])).tolist() == [30]


def test_values_hundreds_of_orders_apart_are_refused():
    with pytest.raises(CannotFitError, match="differ too much in size"):
        Mixture().fit(np.repeat([0, 1e-300, 1], [14, 2, 4]))
