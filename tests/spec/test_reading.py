import copy
import json
from pathlib import Path

import jsonschema
import pandas as pd
import pandera.pandas as pa
import pytest
import yaml

import outlier_checks as oc
from outlier_checks.spec.json_schema import json_schema
from outlier_checks.spec.reference import generated_files

ROOT = Path(__file__).parents[2]


def rules(schema):
    checks = [check for owner in [*schema.columns.values(), schema] for check in owner.checks]
    return [check.rule for check in checks if hasattr(check, "rule")]


def test_scalars_are_read_as_people_mean_them():
    schema = oc.load_schema("""
columns:
  NO: {nullable: yes, isin: [NO, on]}
  010: {}
outliers:
  - {method: cutoff, columns: [on], min: 010, max: 1e3}
""")
    assert [*schema.columns] == ["NO", "010"]
    assert schema.columns["NO"].nullable is True
    assert list(schema.columns["NO"].checks[0].statistics["allowed_values"]) == ["NO", "on"]
    assert schema.checks[0].rule.written() == {
        "method": "cutoff",
        "columns": ["on"],
        "min": 10,
        "max": 1000,
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_schema_as_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "s.yaml").write_bytes(
        "columns:\r\n  Größe: {outliers: [iqr]}\r\n".encode(encoding)
    )
    assert [*oc.load_schema(path).columns] == ["Größe"]


def test_a_schema_in_another_encoding_is_refused(tmp_path):
    (path := tmp_path / "s.yaml").write_bytes("columns:\n  Größe: {}\n".encode("cp1252"))
    with pytest.raises(oc.SpecError, match=r"s\.yaml:2: .*save it as UTF-8"):
        oc.load_schema(path)


def test_anchors_and_defaults():
    schema = oc.load_schema("""
defaults: {action: drop, transform: log, side: upper}
columns:
  a: &measured {outliers: [iqr, {method: cutoff, min: 0, action: report}]}
  b: {<<: *measured, nullable: true}
""")
    found = [(r.method, r.action, r.transform) for r in rules(schema)]
    assert found == [("iqr", "drop", "log"), ("cutoff", "report", None)] * 2
    assert rules(schema)[0].detector.side == "upper"


def test_flat_checks_run_beside_listed_ones_and_the_mapping_is_untouched():
    mapping = {"columns": {"a": {"ge": 0, "checks": {"le": {"max_value": 5}}}}}
    before = copy.deepcopy(mapping)
    assert len(oc.load_schema(mapping).inspect(pd.DataFrame({"a": [-1, 9]})).errors) == 2
    assert mapping == before


@pytest.mark.parametrize("key", ["a", 0])
def test_whatever_pandera_writes_loads_as_pandera_loads_it(key):
    written = pa.DataFrameSchema(
        {
            key: pa.Column(float, [pa.Check.in_range(0, 9), pa.Check.ne(3)], nullable=True),
            "b": pa.Column(str, [pa.Check.isin(["x"]), pa.Check.str_length(1, 2)], unique=True),
            "c": pa.Column("datetime64[ns]", pa.Check.ge(pd.Timestamp("2026-01-01")), coerce=True),
        },
        index=pa.Index(int, name="id"),
        strict="filter",
        name="trips",
    ).to_yaml()
    ours, theirs = oc.load_schema(written), pa.DataFrameSchema.from_yaml(written)
    assert (ours.columns, ours.index, ours.strict) == (theirs.columns, theirs.index, theirs.strict)


@pytest.mark.parametrize("path", ["docs/methods.md", "schemas/outlier-checks.schema.json"])
def test_generated_files_have_not_drifted(path):
    found, wanted = (ROOT / path).read_text(encoding="utf-8"), generated_files()[path]
    assert found == wanted, "run: python -m outlier_checks.spec.reference"


@pytest.mark.parametrize("path", sorted(ROOT.glob("schemas/*.yaml")), ids=lambda path: path.name)
def test_ready_schemas_load_and_satisfy_the_json_schema(path):
    assert rules(oc.load_schema(path))
    jsonschema.validate(
        json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str)), json_schema()
    )


@pytest.mark.parametrize(
    "rule", [{"method": "iqr", "treshold": 3}, {"method": "iqr", "action": "x"}, "iqq"]
)
def test_the_json_schema_catches_mistakes(rule):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"outliers": [rule]}, json_schema())
