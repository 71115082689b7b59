"""The SELECT flags the rows that the engine flags, rule by rule."""

from functools import partial

import pytest

from outlier_checks.errors import SpecError
from tests.databases.cases import CASES, assert_sql_agrees


@pytest.mark.parametrize("case", CASES)
def test_no_verdict_differs(db, case):
    def put(table):
        if db.dialect == "sqlite":  # It has neither durations nor float32.
            narrow = table["narrow"].cast("string").cast("float64")
            table = table.drop_columns(["took", "narrow"]).append_column("narrow", narrow)
        db.put("trips", table)

    check = partial(assert_sql_agrees, case, db.dialect, put, db.run)
    if (case, db.dialect) == ("durations", "sqlite"):
        with pytest.raises(SpecError, match="r00: sqlite has no type for durations"):
            check()
    else:
        check()
