import subprocess
import sys
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from pandera.errors import SchemaError
from polars.testing import assert_frame_equal

import outlier_checks as oc
from outlier_checks.backends import polars as polars_frames
from tests.support import rule_for, schema_of

NAN = float("nan")


def test_a_lazy_frame_is_checked_and_stays_lazy():
    table = pl.LazyFrame({"x": [1, 2, 3, 4, 99]})
    clean = schema_of(rule_for("iqr", action="drop")).validate(table)
    assert_frame_equal(clean, table.head(4))
    with pytest.raises(SchemaError, match="less_than"):
        oc.load_schema({"columns": {"x": {"le": 5}}}).validate(table)


def test_nan_and_null_are_both_kept_as_they_are():
    column = {"nullable": True, "ge": 0, "outliers": [{"method": "iqr", "action": "clip"}]}
    clean = oc.load_schema({"columns": {"x": column}}).validate(
        pl.DataFrame({"x": [1.0, 2, 3, 4, NAN, None, 99]})
    )
    assert_frame_equal(clean, pl.DataFrame({"x": [1.0, 2, 3, 4, NAN, None, 7]}))


@pytest.mark.parametrize("make", [int, Decimal, lambda n: date(2026, 1, n)])
@pytest.mark.parametrize(("action", "last"), [("clip", 7), ("nullify", None)])
def test_repairs_keep_the_type(make, action, last):
    def table(last):
        values = [n and make(n) for n in [1, 2, 3, 4, None, last]]
        return pl.DataFrame(
            {"x": pl.Series(values, dtype=pl.Decimal(9, 2) if make is Decimal else None)}
        )

    assert_frame_equal(schema_of(rule_for("iqr", action=action)).validate(table(30)), table(last))


def test_only_the_columns_that_are_read_are_converted(monkeypatch):
    converted, convert = [], polars_frames._to_pandas
    monkeypatch.setattr(
        polars_frames, "_to_pandas", lambda c, dtype: converted.append(c.name) or convert(c, dtype)
    )
    schema_of(rule_for("cutoff"), columns={"y": {"ge": 0}}).validate(
        pl.DataFrame({"x": [1], "y": [2], "z": [3]})
    )
    assert converted == ["x", "y"]


def test_an_index_check_is_refused_not_skipped():
    assert (
        "index"
        in oc.load_schema({"index": [{"ge": 0}]}).inspect(pl.DataFrame({"x": [1]})).errors[0]
    )


def test_loading_a_schema_imports_no_optional_or_heavy_library():
    script = (
        "import sys, outlier_checks as oc; assert 'pandas' not in sys.modules;"
        "import pandera.pandas; before = set(sys.modules);"
        "oc.load_schema({'columns': {'x': {'outliers': ['kde']}}});"
        "print({name.split('.')[0] for name in set(sys.modules) - before})"
    )
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not [
        name
        for name in ("polars", "dask", "scipy", "sklearn", "jinja2", "rich")
        if f"'{name}'" in imported
    ]
