"""The JSON Schema of a schema file, for completion in editors."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel

from outlier_checks.detectors import BUILT_IN as BUILT_IN_METHODS
from outlier_checks.spec.batch import BatchOptions
from outlier_checks.spec.file_settings import FileSettings
from outlier_checks.spec.pandera_checks import BUILT_IN
from outlier_checks.spec.pandera_keys import (
    ColumnKeys,
    IndexKeys,
    MultiIndexKeys,
    TableKeys,
)
from outlier_checks.spec.rule import Defaults, OwnKeys, RuleOptions


def json_schema() -> dict[str, Any]:
    checks: dict[str, Any] = {name: {"description": "A Pandera check."} for name in BUILT_IN}
    rules = {"type": ["array", "null"], "items": _ref("rule")}
    shared = _properties(RuleOptions)
    methods = {
        name: _mapping(
            {
                "method": {"const": name},
                **_properties(kind),
                **{key: _ref(f"option.{key}") for key in shared},
            },
            required=["method"],
        )
        for name, kind in BUILT_IN_METHODS.items()
    }
    column = _mapping({**_properties(ColumnKeys), **checks, "outliers": rules}, or_empty=True)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "outlier-checks schema",
        **_mapping(
            {
                **_properties(TableKeys),
                **_properties(OwnKeys),
                "batch": _mapping(_properties(BatchOptions), or_empty=True),
                "columns": {
                    "type": ["object", "array", "null"],
                    "additionalProperties": _ref("column"),
                    "items": _ref("column"),
                },
                "index": {
                    "type": ["array", "null"],
                    "items": _mapping({**_properties(IndexKeys), **checks}),
                },
                "multiindex": _mapping(_properties(MultiIndexKeys), or_empty=True),
                "defaults": _mapping(_properties(Defaults), or_empty=True),
                "files": _mapping(_properties(FileSettings), or_empty=True),
                "outliers": rules,
            }
        ),
        "definitions": {
            "column": column,
            "rule": {"anyOf": [{"enum": [*BUILT_IN_METHODS]}, *map(_ref, BUILT_IN_METHODS)]},
            **methods,
            **{f"option.{key}": option for key, option in shared.items()},
        },
    }


def _ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/definitions/{name}"}


def _mapping(properties: dict[str, Any], *, or_empty: bool = False, **more: Any) -> dict[str, Any]:
    kind = ["object", "null"] if or_empty else "object"
    return {"type": kind, "properties": properties, "additionalProperties": False, **more}


def _properties(model: type[BaseModel]) -> dict[str, Any]:
    return {
        name: {key: value for key, value in described.items() if key != "title"}
        for name, described in model.model_json_schema()["properties"].items()
    }
