"""The shipped contract catches each kind of faulty method."""

import numpy as np
import pytest
from pydantic import Field

from outlier_checks.detectors import Fences, Knn, Mad
from outlier_checks.testing import check_detector


class Undescribed(Mad):
    """A method with an option that has no description."""

    width: int = Field(3)


class Blind(Mad):
    def fit_block(self, block):
        return Fences.between(block.min(axis=1), block.max(axis=1))


class Eager(Mad):
    def fit_block(self, block):
        return Fences.between(*np.quantile(block, [0.05, 0.95], axis=1) + 1e-9)


class FirstRows(Mad):
    def fit_block(self, block):
        return super().fit_block(block[:, :5])


class Relative(Mad):
    def measure(self, rows, state):
        return super().measure(rows, self.fit_block(rows.T))


class Forgetful(Mad):
    def load(self, stored):
        return super().load([{**entry, "scale": 1.0} for entry in stored])


class Hasty(Knn):
    def suspects_among(self, rows, state):
        return np.flatnonzero(rows[:, 0] > 0)


@pytest.mark.parametrize(
    ("kind", "check"),
    [
        (Undescribed, "describes_itself: its option width"),
        (Blind, "finds_and_explains_gross_outliers"),
        (Eager, "flags_no_fixed_share"),
        (Eager, "passes_a_constant"),
        (FirstRows, "ignores_row_order"),
        (Relative, "judges_new_rows_one_by_one"),
        (Forgetful, "keeps_its_scores_through_json"),
        (Hasty, "counts_every_outlier_among_its_suspects"),
    ],
)
def test_a_fault_is_named(kind, check):
    with pytest.raises(AssertionError, match=check):
        check_detector(kind())


def test_an_unknown_check_cannot_be_skipped():
    with pytest.raises(ValueError, match='did you mean "ignores_units"'):
        check_detector(Mad(), skip=["ignore_units"])
