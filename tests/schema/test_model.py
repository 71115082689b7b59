import pandas as pd
import pandera.pandas as pa
import pytest
from pandera.errors import SchemaError
from pandera.typing import DataFrame

import outlier_checks as oc

MARCH = pd.DataFrame({"id": range(9), "km": [10.0, 11, 12] * 3, "hours": 1.0})
APRIL = MARCH.assign(km=MARCH.km * 5)


class Trips(oc.DataFrameModel):
    km: float = oc.Field(oc.check("mad"))
    hours: float
    __key__ = "id"
    __derived__ = {"speed": "km / hours"}  # noqa: RUF012
    __batch__ = {"rows": {"min": 5}}  # noqa: RUF012
    __outliers__ = (oc.check("cutoff", columns="speed", max=100, action="drop"),)

    class Config:
        coerce = True


def test_a_model_has_a_key_derived_values_and_a_batch():
    fast = MARCH.assign(id=MARCH.id + 100, hours=[0.01] + [1] * 8)
    assert Trips.inspect(fast).outliers[["key", "value"]].to_numpy().tolist() == [[100, 1000]]
    assert len(Trips.validate(fast, history=oc.History(), batch="2026-04-01")) == 8
    assert Trips.inspect(fast, history=oc.History(), batch="2026-04-01").history is not None
    with pytest.raises(SchemaError, match="rows"):
        Trips.validate(MARCH.head(4))
    assert oc.load_schema(Trips.to_yaml()).derived == Trips.to_schema().derived


def test_a_model_takes_a_baseline_and_stays_as_it_was(tmp_path):
    Trips.fit(MARCH).save(tmp_path / "b.json")

    class Stored(Trips):
        __baseline__ = tmp_path / "b.json"

    fitted = Trips.with_baseline(Trips.fit(MARCH))
    assert Trips.inspect(APRIL).passed
    assert Stored.inspect(APRIL).mask.all()
    assert fitted.inspect(APRIL).mask.all()
    assert fitted.to_yaml() == Trips.to_yaml()

    @pa.check_types
    def count(trips: DataFrame[fitted]):
        return len(trips)

    assert count(MARCH) == 9
    with pytest.raises(SchemaError, match="mad_km"):
        count(APRIL)


def test_a_baseline_that_does_not_suit_is_refused_at_once():
    other = oc.OutlierSchema(checks=oc.check("iqr", columns="km")).fit(MARCH)
    with pytest.raises(oc.BaselineError):
        Trips.with_baseline(other)


def test_a_column_may_be_named_as_a_method_is():
    class Clothes(oc.DataFrameModel):
        fit: str

    assert Clothes.inspect(pd.DataFrame({"fit": ["slim"]})).passed
