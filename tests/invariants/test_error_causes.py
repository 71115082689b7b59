"""Errors name their real cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outlier_checks as oc

ADVICE = "the columns of conditional must be numeric; list a text column under given"


@pytest.mark.parametrize("columns", ["[city]", "[city, amount]"])
def test_conditional_on_text_column(run, columns):
    frame = pd.DataFrame({"city": ["Oslo", "Rome"] * 20, "amount": np.arange(40.0)})
    frame.to_csv("in.csv", index=False)
    Path("s.yaml").write_text(f"outliers: [{{method: conditional, columns: {columns}}}]")
    assert ADVICE in oc.load_schema("s.yaml").inspect(frame).errors[0]
    validated = run("validate", "s.yaml", "in.csv")
    assert validated.exit_code == 1
    assert ADVICE in validated.output
    assert ADVICE in run("fit", "s.yaml", "in.csv", "-o", "b.json").output
    with pytest.raises(oc.DataError, match=ADVICE):
        oc.load_schema("s.yaml").fit(frame)


@pytest.mark.parametrize(
    "column",
    [
        "{ge: 0, tolerance: 2%}",
        "{checks: {ge: 0, tolerance: 2%}}",
        "{checks: {ge: {value: 0, tolerance: 2%}}}",
        "{checks: [{value: 0, options: {check_name: ge, tolerance: 2%}}]}",
    ],
)
def test_tolerance_on_pandera_check(column):
    with pytest.raises(oc.SpecError, match="tolerance belongs to a rule under outliers") as raised:
        oc.load_schema(f"columns: {{x: {column}}}")
    assert "coerce" not in str(raised.value)
