import json

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from pandera.errors import SchemaErrors

from outlier_checks.reports import json_report
from outlier_checks.reports.writing import Reports
from tests.strategies import HOSTILE, SHAPES, rules, tables
from tests.support import schema_of

some_rules = st.lists(rules(), min_size=1, max_size=3)


@settings(max_examples=3 * settings().max_examples)
@given(tables(SHAPES | HOSTILE), some_rules)
def test_nothing_crashes_and_the_input_is_untouched(frame, written):
    before, schema = frame.copy(), schema_of(*written, tolerance="100%")
    result = schema.inspect(frame)
    assert set(result.outliers.row) == set(np.flatnonzero(result.mask))
    assert result.scores.shape == (len(frame), len(written))
    report = Reports(["r.html"]).add(result, cleaned=result.passed)
    assert json.loads(json_report.render([report]))["passed"] is result.passed
    try:
        assert len(schema.validate(frame, lazy=True)) + len(result.quarantine) == len(frame)
    except SchemaErrors:
        assert not result.passed
    pd.testing.assert_frame_equal(frame, before)


@given(tables(), st.lists(rules(action="drop"), min_size=1, max_size=3), st.booleans())
def test_kept_plus_quarantined_is_the_input(frame, written, pandera_drops):
    frame = frame.set_axis(frame.id % 3)
    keys = {"drop_invalid_rows": True, "columns": {"id": {"ge": 2}}} if pandera_drops else {}
    result = schema_of(*written, tolerance="100%", **keys).inspect(frame)
    dropped = result.quarantine.outlier_row.to_numpy()
    kept = np.setdiff1d(np.arange(len(frame)), dropped)
    pd.testing.assert_frame_equal(result.after_actions(), frame.iloc[kept])
    assert result.kept_rows().tolist() == kept.tolist()
    pd.testing.assert_frame_equal(result.quarantine[frame.columns], frame.iloc[dropped])


@given(tables(), some_rules)
def test_the_order_of_rules_and_rows_changes_nothing(frame, written):
    first = schema_of(*written, tolerance="100%").inspect(frame)
    second = schema_of(*written[::-1], tolerance="100%").inspect(
        frame.sample(frac=1, random_state=0)
    )
    assert first.passed is second.passed
    assert first.mask.tolist() == second.mask.sort_index().tolist()
    if first.passed:
        pd.testing.assert_frame_equal(
            first.clean, second.clean.sort_index(), check_index_type=False
        )
