import copy
import pickle

import pandas as pd
import pandera.pandas as pa
import pytest

import outlier_checks as oc
from tests.support import planted

TEXT = """
name: trips
tolerance: 2%
files: {decimal: ","}
defaults: {action: drop}
columns:
  x:
    dtype: float64
    ge: 0
    outliers: [{method: iqr, threshold: 3, group_by: [zone], ignore: [-200, "1e3"]}]
  y: {outliers: [{method: hampel, order_by: x, threshold: 30}]}
  zone: {}
  day: {required: false, outliers: [{method: cutoff, min: 2026-03-01, max: 2026-03-31 12:00:00}]}
  wait: {required: false, outliers: [{method: cutoff, max: 90min, tolerance: 1}]}
outliers:
  - {name: pair, method: mcd, columns: [x, y], alpha: 1e-9}
  - {method: zscore, columns: [x, y]}
"""
SCHEMA, FRAME = oc.load_schema(TEXT), planted("iqr")


def names(schema, frame=FRAME):
    result = schema.inspect(frame)
    assert not result.errors
    return result.summary.rule.tolist()


@pytest.mark.parametrize("kind", ["yaml", "json"])
def test_a_written_schema_reads_back_equal(tmp_path, kind):
    getattr(SCHEMA, f"to_{kind}")(path := tmp_path / f"s.{kind}")
    again = oc.load_schema(path)
    assert again.to_yaml() == SCHEMA.to_yaml()
    assert again.checks == SCHEMA.checks
    assert again.columns["x"].checks[-1] == SCHEMA.columns["x"].checks[-1]
    assert oc.OutlierSchema.from_yaml(SCHEMA.to_yaml()).tolerance == 0.02


def test_add_and_update_keep_the_rules():
    grown = SCHEMA.add_columns({"z": pa.Column(float, oc.check("mad"))}).update_column(
        "x", nullable=True
    )
    assert set(names(grown, FRAME.assign(z=1.0))) == {*names(SCHEMA), "mad_z"}
    assert grown.tolerance == 0.02


def test_rename_follows_into_joint_rules_groups_orders_and_the_baseline():
    mapping = {"x": "fare", "zone": "area"}
    renamed = SCHEMA.with_baseline(SCHEMA.fit(FRAME)).rename_columns(mapping)
    pd.testing.assert_frame_equal(
        renamed.validate(FRAME.rename(columns=mapping)),
        SCHEMA.validate(FRAME).rename(columns=mapping),
    )
    assert "iqr_x" in names(SCHEMA)


def test_rules_go_with_their_columns():
    assert names(SCHEMA.remove_columns(["x", "y"]), FRAME[["zone"]]) == []
    narrowed = SCHEMA.select_columns(["x", "zone"])
    assert names(narrowed) == ["iqr_x", "pair", "zscore_x"]
    assert '"y" is not in the table' in narrowed.inspect(FRAME[["x", "zone"]]).errors[0]


FULL = oc.load_schema("""
tolerance: 2%
key: id
derived: {ratio: x / y}
batch: {missing: {x: 0, note: 5}}
columns:
  x: {outliers: [{method: mad, group_by: zone, where: y > 0}]}
  y: {ge: 0}
  zone: {outliers: [rare]}
  spare: {}
outliers:
  - {method: iqr, columns: ratio, threshold: 9}
  - {method: mcd, columns: [x, y], alpha: 1e-9}
""")
TABLE = FRAME.assign(id=range(600), note="", spare=0)
FITTED = FULL.with_baseline(FULL.fit(TABLE))
CHECKS = {"checks": [pa.Check.le(1e9)]}
LEVELS = ["x", "zone"]


def as_it_is(table):
    return table


@pytest.mark.parametrize(
    ("transform", "reshape"),
    [
        (copy.copy, as_it_is),
        (copy.deepcopy, as_it_is),
        (lambda s: pickle.loads(pickle.dumps(s)), as_it_is),
        (lambda s: s.update_column("x", **CHECKS), as_it_is),
        (lambda s: s.update_column("x", checks=None), as_it_is),
        (lambda s: s.update_columns({"x": CHECKS, "zone": {"checks": []}}), as_it_is),
        (lambda s: s.add_columns({"x": pa.Column(float), "id": pa.Column(int)}), as_it_is),
        (lambda s: s.remove_columns(["spare"]), as_it_is),
        (lambda s: s.select_columns(["zone", "y", "x"]), as_it_is),
        (lambda s: s.set_index(["x"]), lambda t: t.set_index("x")),
        (lambda s: s.set_index(["x"], drop=False), lambda t: t.set_index("x", drop=False)),
        (lambda s: s.set_index(LEVELS), lambda t: t.set_index(LEVELS)),
        (lambda s: s.set_index(["x"]).set_index(["zone"], append=True).reset_index(), as_it_is),
        (lambda s: s.set_index(LEVELS).reset_index(["x"]), lambda t: t.set_index("zone")),
        (lambda s: s.set_index(["x"]).update_index("x", **CHECKS), lambda t: t.set_index("x")),
        (lambda s: s.set_index(["y"]).update_indexes({"y": CHECKS}), lambda t: t.set_index("y")),
    ],
)
def test_no_transform_loses_anything_of_ours(transform, reshape):
    before = copy.deepcopy(FITTED)
    changed = transform(FITTED)
    assert before == FITTED
    # Only the baseline can tell that every row has moved.
    later = TABLE.assign(x=TABLE.x + 50)
    expected = dict(FITTED.inspect(later).summary[["rule", "flagged"]].values)
    assert expected["mad_x"] == 600
    for schema in (changed, oc.load_schema(changed.to_yaml(), FITTED.baseline)):
        for name in ("tolerance", "key", "derived", "batch", "baseline"):
            assert getattr(schema, name) == getattr(FITTED, name)
        result = schema.inspect(reshape(later))
        assert not result.errors
        assert dict(result.summary[["rule", "flagged"]].values) == expected


def test_new_rules_replace_a_columns_rules():
    changed = FULL.update_column("x", checks=oc.check("zscore"))
    assert names(changed, TABLE) == ["zscore_x", "rare_zone", "iqr_ratio", "mcd_x_y"]


def test_rename_follows_into_the_key_derived_values_conditions_and_the_batch():
    mapping = {"x": "a b", "y": "c", "id": "number", "note": "remark"}
    renamed = oc.load_schema(FULL.rename_columns(mapping).to_yaml())
    assert [*renamed.batch.missing] == ["a b", "remark"]
    found, expected = renamed.inspect(TABLE.rename(columns=mapping)), FULL.inspect(TABLE)
    assert found.passed
    assert found.outliers[["key", "score"]].equals(expected.outliers[["key", "score"]])


def test_a_rule_under_a_named_index_acts_and_follows_a_rename():
    level = pa.Index(float, oc.check("cutoff", max=100, action="drop"), name="x")
    schema = oc.OutlierSchema(index=level).rename_indexes({"x": "z"})
    assert len(schema.validate(FRAME.rename(columns={"x": "z"}).set_index("z"))) == 598
    assert len(level.checks) == 1
