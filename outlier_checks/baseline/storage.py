"""The baseline file: JSON with a format version, and a checksum for each rule."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple, cast

from outlier_checks.baseline.states import dump_fit, load_fit
from outlier_checks.detectors.core.fitted import Storable
from outlier_checks.detectors.core.options import spell_amount
from outlier_checks.errors import BaselineError
from outlier_checks.judging.fit import Fit, zeros_are_usual
from outlier_checks.spec.mistakes import Mistakes
from outlier_checks.spec.rule import Rule
from outlier_checks.spec.rule_parser import parse_rule
from outlier_checks.storage import Location
from outlier_checks.versioned import MAX_BYTES, VersionedFormat

FORMAT = VersionedFormat("baseline", 2, "rules", "outlier-checks fit", BaselineError)


class Entry(NamedTuple):
    rule: Rule
    fit: Fit | None
    rows: int
    flagged: int
    unjudged: int
    out_of_scope: int | None = None
    """The reference's rows outside `where`. None without `where`, and in earlier releases."""

    @property
    def holds_values(self) -> bool:
        if self.fit is None:
            return False
        labels = any(encoding.labels for encoding in self.fit.encodings)
        return self.rule.detector.stores_values or bool(self.fit.keys) or labels

    @property
    def holds_rows(self) -> bool:
        return self.fit is not None and cast(Storable, self.fit.fitted).holds_rows()


def identity(rule: Rule) -> dict[str, Any]:
    """All that a fit depends on, which a name, an action, a severity or a tolerance is not."""
    return {
        "method": rule.method,
        "columns": list(rule.columns),
        **rule.detector.model_dump(),
        "group_by": list(rule.group_by),
        "ignore": sorted((str(v) if isinstance(v, date) else v for v in rule.ignore), key=repr),
        "transform": rule.transform,
        "where": rule.where and rule.where.canonical,
        "derived": {
            name: rule.derived[name].canonical for name in rule.names if name in rule.derived
        },
    }


def to_json(entries: Iterable[Entry]) -> str:
    rules = []
    for rule, fit, rows, flagged, unjudged, out_of_scope in entries:
        reference = {"rows": rows, "flagged": flagged, "unjudged": unjudged}
        if out_of_scope is not None:
            reference["out_of_scope"] = out_of_scope
        stored = {
            "name": rule.title,
            "rule": identity(rule),
            "reference": reference,
            **({} if fit is None else dump_fit(fit)),
        }
        rules.append({**stored, "checksum": _checksum(stored)})
    text = _layout({"format": FORMAT.name, "version": FORMAT.version, "rules": rules}, "") + "\n"
    if len(text.encode(errors="backslashreplace")) > MAX_BYTES:
        raise BaselineError(
            f"the baseline would pass the limit of {MAX_BYTES:,} bytes; use fewer groups, or a "
            "method with fences, whose fit is three numbers a group"
        )
    return text


def read_entries(path: Location) -> list[Entry]:
    version, stored = FORMAT.read(path)
    return [_load_entry(entry, version, path) for entry in stored]


def _load_entry(stored: Any, version: int, path: Location) -> Entry:
    name = stored.get("name") if isinstance(stored, dict) else None
    if name is None or stored.pop("checksum", None) != _checksum(stored):
        raise FORMAT.damaged(path, f'the rule "{name}" does not match its checksum')
    mistakes = Mistakes("")
    try:
        stored = _from_version_1(stored) if version == 1 else stored
        rule = parse_rule({**stored["rule"], "name": name}, (), mistakes)
        mistakes.raise_if_any()
        assert rule is not None
        reference = stored["reference"]
        return Entry(
            rule,
            load_fit(stored, rule) if rule.has_baseline or "all_rows" in stored else None,
            int(reference["rows"]),
            int(reference["flagged"]),
            int(reference["unjudged"]),
            int(reference["out_of_scope"]) if "out_of_scope" in reference else None,
        )
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        cause = f'the rule "{name}" cannot be read ({" ".join(str(error).split())[:200]})'
        raise FORMAT.damaged(path, cause) from error


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 has no medians, and of zeros knows only how many rows went unjudged."""
    rule, reference = dict(stored["rule"]), stored["reference"]
    if "min_frequency" in rule:
        rule["min_frequency"] = spell_amount(rule["min_frequency"])
    if rule["transform"] == "log" and "all_rows" in stored:
        usual = bool(zeros_are_usual(reference["unjudged"], reference["rows"]))
        stored["all_rows"]["usual_zeros"] = [usual] * len(rule["columns"])
    return {**stored, "rule": rule}


def _checksum(stored: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()[:16]


_inline = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _layout(value: Any, indent: str) -> str:
    """Indented JSON in which a row of numbers, or a group's fences, takes one line."""
    inner = indent + "  "
    if isinstance(value, dict) and any(
        isinstance(item, dict | list)
        for key, item in value.items()
        if key not in ("key", "usual_zeros")
    ):
        lines = [f"{inner}{_inline(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    return _inline(value)
