"""Turn a rule as written into a `Rule`, or say what is wrong with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from outlier_checks.detectors import DETECTORS
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.errors import did_you_mean
from outlier_checks.spec.derived import Definitions, parse_definitions, resolved
from outlier_checks.spec.mistakes import Mistakes, Place
from outlier_checks.spec.rule import Rule, RuleOptions


def parse_rule(
    written: object,
    place: Place,
    mistakes: Mistakes,
    *,
    defaults: Mapping[str, Any] | None = None,
    under_column: bool | None = None,
    derived: Definitions | None = None,
) -> Rule | None:
    """`under_column` is None for a check made in code, which may yet be put in either place."""
    if isinstance(written, str):
        written = {"method": written}
    method = written.get("method") if isinstance(written, Mapping) else None
    if not isinstance(written, Mapping) or not isinstance(method, str | Detector):
        mistakes.add(place, "a rule needs a method; write it as {method: iqr} or just iqr")
        return None
    kind: type[Detector[Any]] | None
    if isinstance(method, Detector):
        written = {**method.model_dump(exclude_unset=True), **written}
        kind, method = type(method), method.method
    elif (kind := DETECTORS.get(method)) is None:
        mistakes.add(
            (*place, "method"), f'unknown method "{method}"{did_you_mean(method, DETECTORS)}'
        )
        mistakes.parse(RuleOptions, written, place)
        return None

    written = {key: _plain(value) for key, value in written.items()}
    before = len(mistakes)
    known = ["method", *kind.model_fields, *RuleOptions.model_fields]
    for key in written:
        if key not in known:
            mistakes.unknown((*place, key), "option", known, method)
    inherited = {
        key: value
        for key, value in (defaults or {}).items()
        if not _refusal(kind, key, value) or key == "action"
    }
    merged = {**inherited, **written}
    for key, value in merged.items():
        if refusal := _refusal(kind, key, value):
            mistakes.add((*place, key), refusal)
    merged["derived"] = parse_definitions(written.get("derived"), (*place, "derived"), mistakes)
    detector = mistakes.parse(kind, merged, place)
    options = mistakes.parse(RuleOptions, merged, place)
    if options is not None:
        for key, complaint in _column_mistakes(kind, options, under_column):
            mistakes.add((*place, key), complaint)
    if options is None or len(mistakes) > before:
        return None
    rule = Rule.model_construct(**dict(options), detector=detector)
    for key, complaint in rule_mistakes(rule, derived or {}):
        mistakes.add((*place, key), complaint)
    return None if len(mistakes) > before else rule


def rule_mistakes(rule: Rule, derived: Definitions) -> Iterator[tuple[str, str]]:
    """What is wrong with options that are each sound alone, and the key at fault."""
    try:
        known = resolved({**derived, **rule.derived})
        rule.with_derived(derived)
    except ValueError as error:
        yield "derived", str(error)
        return
    if rule.changes_cells and (named := [name for name in rule.columns if name in known]):
        yield (
            "action",
            f'{rule.action} cannot change "{named[0]}", which is derived and never written out; '
            "use drop, flag or report",
        )
    detector = rule.detector
    jointly = len(rule.columns) > 1 and detector.arity != "one"
    if rule.action == "replace" and jointly and not detector.blames_one_cell:
        yield "action", f"{rule.method} cannot tell which cell to replace; use conditional"
    if shared := [name for name in detector.context if name in (*rule.columns, *rule.group_by)]:
        yield "given", f'"{shared[0]}" is given, and also judged or grouped by; remove one'


def _plain(value: Any) -> Any:
    """Options computed in code are often NumPy numbers, arrays or a pandas index."""
    if isinstance(value, list | tuple):
        return [item.tolist() if hasattr(item, "tolist") else item for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _refusal(kind: Any, key: object, value: object) -> str | None:
    """Why this method cannot take this option. A default that it cannot take passes it by."""
    is_given = not kind.learns
    if key == "action" and value == "clip" and not kind.has_fences:
        return f"{kind.method} has no fences to clip to; use drop, nullify, flag or report"
    if key == "action" and value == "replace" and kind.reads_labels:
        return f"{kind.method} has no expected value; use drop, nullify, flag or report"
    if key == "min_deviation" and value is not None and (is_given or not kind.has_fences):
        return f"{kind.method} has no fences around a centre; remove min_deviation"
    if key == "transform" and value == "log" and (is_given or kind.reads_labels):
        return f"{kind.method} judges values as they are; remove transform"
    if key == "unjudged" and value == "pooled" and not (kind.has_baseline or is_given):
        return f"{kind.method} has no fit over all groups; use skip or fail"
    return None


def _column_mistakes(
    kind: Any, options: RuleOptions, under_column: bool | None
) -> Iterator[tuple[str, str]]:
    columns = options.columns
    if kind.arity == "several" and (under_column or len(columns) < 2):
        where = "move it to the top-level outliers list, with" if under_column else "give it"
        yield "columns", f"{kind.method} judges several columns together; {where} columns: [a, b]"
    elif under_column and columns:
        yield "columns", "a rule under a column judges that column; move it to the top level"
    elif under_column is False and not columns:
        yield "columns", "a top-level rule names its columns; add columns: [a, b]"
    for key, names in (("columns", columns), ("group_by", options.group_by)):
        if len(set(names)) < len(names):
            yield key, f"{key} names a column twice; remove one"
    if shared := [name for name in options.group_by if name in columns]:
        yield "group_by", f'"{shared[0]}" cannot be both judged and grouped by; remove one'
