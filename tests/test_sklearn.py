import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outlier_checks as oc
from outlier_checks.sklearn import OutlierCleaner
from tests.support import planted, rule_for, schema_of

TRAIN = planted("iqr").drop(columns="zone").set_axis(np.arange(600) % 7)


def cleaner(action, **keys):
    return OutlierCleaner({"outliers": [rule_for("iqr", action=action, threshold=3)], **keys})


def test_it_clips_to_the_training_fences_however_many_rows_are_outliers():
    first, third = TRAIN.x.quantile([0.25, 0.75])
    fitted = pickle.loads(pickle.dumps(clone(cleaner("clip")).fit(TRAIN)))
    wild = TRAIN.assign(x=1e6)
    expected = wild.assign(x=third + 3 * (third - first))
    pd.testing.assert_frame_equal(fitted.transform(wild), expected)


@pytest.mark.parametrize("method", ["iqr", "cutoff"])
def test_it_learns_nothing_from_test_rows(method):
    fitted = OutlierCleaner(schema_of(rule_for(method, action="replace"))).fit(TRAIN)
    batch = pd.DataFrame({"x": [11.0, 11.0, 11.0, 500.0], "y": 0.0})
    assert fitted.transform(batch).x[3] == fitted.transform(batch[3:]).x[3] == TRAIN.x.median()


def test_transform_keeps_rows_that_a_rule_or_a_check_would_drop():
    rules = [rule_for("iqr", action="drop"), rule_for("cutoff", action="clip", name="cap")]
    rules.append(rule_for("mad", action="flag"))
    schema = schema_of(*rules, columns={"y": {"le": 800, "drop_invalid_rows": True}}, key="y")
    out = OutlierCleaner(schema).fit_transform(TRAIN)
    assert out.index.equals(TRAIN.index)
    assert out.iloc[[7, 300]].to_numpy().tolist() == [[400, 900, False], [50, 300, True]]


@pytest.mark.parametrize("kind", [pd.Series, np.array, list])
def test_fit_resample_drops_the_same_rows_from_both(kind):
    X, y = cleaner("drop").fit_resample(TRAIN, kind(range(600)))
    assert sorted(set(range(600)) - set(y)) == [7, 300]
    assert X.x.tolist() == TRAIN.x.to_numpy()[y].tolist()


def test_in_a_pipeline_it_rescues_a_model_under_cross_validation():
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=600)})
    y = 2 * X.x.to_numpy()
    X.iloc[::100, 0] = 1e4
    folds, model = KFold(3), LinearRegression()
    assert cross_val_score(model, X, y, cv=folds).max() < 0.1
    assert cross_val_score(make_pipeline(cleaner("replace"), model), X, y, cv=folds).min() > 0.95


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_set_output_names_the_flag_column(output):
    steps = make_pipeline(cleaner("flag"), StandardScaler()).set_output(transform=output)
    out = steps.fit_transform(TRAIN)
    assert (type(out).__module__.split(".")[0], list(out.columns)) == (output, ["x", "y", "iqr_x"])


def test_an_array_comes_back_as_an_array():
    fitted = OutlierCleaner(schema_of({"method": "iqr", "columns": 0, "action": "nullify"}))
    out = fitted.fit_transform(np.array([[1, 0], [2, 0], [3, 0], [4, 0], [99, 0]]))
    np.testing.assert_array_equal(out[:, 0], [1, 2, 3, 4, np.nan])
    assert fitted.get_feature_names_out().tolist() == ["x0", "x1"]


def test_misuse_is_refused():
    with pytest.raises(NotFittedError):
        cleaner("clip").transform(TRAIN)
    with pytest.raises(oc.DataError, match="fitted on the columns"):
        cleaner("clip").fit(TRAIN).transform(TRAIN[["x"]])
