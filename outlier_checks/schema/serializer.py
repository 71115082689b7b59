"""Write a schema back out, rules and all."""

from __future__ import annotations

import copy
import json
import os
from typing import Any

import yaml
from pandera.io.pandas_io import serialize_schema

from outlier_checks.atomic import Outputs
from outlier_checks.detectors.core.options import spell_amount
from outlier_checks.schema.compiler import plan_of, without_rules
from outlier_checks.spec.pandera_checks import GUARD_CHECK
from outlier_checks.spec.yaml_reader import NUMBER

_GUARD_TEXT = "run by outlier-checks"
GUARD = {"checks": {GUARD_CHECK: _GUARD_TEXT}}
"""Pandera's own loader and command refuse a schema that has this, rather than skip its rules."""


class _Dumper(yaml.SafeDumper):
    """Quotes text that our reader would take for a number, such as 1e3."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", NUMBER, list("+-.0123456789"))


def checks_more_than_pandera(schema: Any) -> bool:
    plan = plan_of(schema)
    has_rules = bool(plan.table_rules) or any(column.rules for column in plan.columns)
    return has_rules or bool(plan.key) or plan.batch is not None or plan.tolerance is not None


def as_mapping(schema: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
    plan = plan_of(schema)
    written: dict[str, Any] = serialize_schema(without_rules(schema), *args, **kwargs)
    if written.get("dtype") is not None:
        written["dtype"] = str(written["dtype"])
    columns = written.get("columns") or {}
    entries = columns.values() if isinstance(columns, dict) else columns
    for entry, (*_, rules) in zip(entries, plan.columns, strict=True):
        if rules:
            entry["outliers"] = [rule.written() for rule in rules]
    if checks_more_than_pandera(schema):
        listed = written.get("checks")
        guard = {"value": _GUARD_TEXT, "options": {"check_name": GUARD_CHECK}}
        written |= {"checks": [*listed, guard]} if listed else copy.deepcopy(GUARD)
    ours = {
        "metadata": schema.metadata or None,
        "tolerance": spell_amount(schema.tolerance),
        "key": list(schema.key) or None,
        "derived": {name: expression.text for name, expression in schema.derived.items()} or None,
        "batch": schema.batch and schema.batch.model_dump(exclude_unset=True),
        "files": schema.files and (schema.files.model_dump(exclude_none=True) or None),
        "outliers": [rule.written() for rule in plan.table_rules] or None,
    }
    return written | {key: value for key, value in ours.items() if value is not None}


def as_yaml(written: Any, *, one_line: bool = False, **style: Any) -> str:
    style |= {"default_flow_style": True, "width": 10**9} if one_line else {}
    return str(yaml.dump(written, Dumper=_Dumper, sort_keys=False, allow_unicode=True, **style))


def as_json(written: dict[str, Any], **kwargs: Any) -> str:
    return json.dumps(written, **{"default": str, **kwargs})


def deliver(text: str, target: Any) -> str | None:
    """Return the text, or write it to a path or a stream, as Pandera does."""
    if target is None:
        return text
    if isinstance(target, str | os.PathLike):
        with Outputs() as outputs:
            outputs.write_text(target, text)
    else:
        target.write(text)
    return None
