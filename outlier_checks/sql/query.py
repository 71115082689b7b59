"""The SELECT of a table's flagged rows."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

from outlier_checks.backends.database.names import qualified
from outlier_checks.engine.plan import Plan
from outlier_checks.errors import BaselineError, SpecError, did_you_mean
from outlier_checks.files.cells.dtypes import kind_of
from outlier_checks.schema import compiler
from outlier_checks.schema.schema import OutlierSchema
from outlier_checks.spec.expressions.signatures import QUANTITIES, Types
from outlier_checks.spec.patterns import covered_by
from outlier_checks.spec.rule import Rule
from outlier_checks.sql.dialects import DIALECTS
from outlier_checks.sql.expressions import Translator
from outlier_checks.sql.lookup import Lookup
from outlier_checks.sql.rules import FittedRule, beyond_bounds, in_scope, node_of

Lookups = dict[Hashable, Lookup]
"""Rules with the same groups share one."""
_MAX_CHAIN_LENGTH = 50
_DECLARED = {"bool": Types({"condition", "number"}), "text": Types({"text", "date"})}


def flagged_rows(schema: OutlierSchema, table: str, dialect: str, only: Sequence[str] = ()) -> str:
    """Their columns, and in `outlier_rules` the rules that flag each.

    A `table` such as `{{ ref('trips') }}` is left for dbt to fill in. `only` names the rules to
    use, if not all. Raises `SpecError` with each rule that SQL cannot judge by.
    """
    sql, plan = DIALECTS[dialect], compiler.plan_of(schema)
    rules = _chosen(plan, only)
    if refusals := [f"{r.title}: {why}" for r in rules if (why := _refusal(schema, r))]:
        raise SpecError(*refusals, "leave out such rules by naming the others with --rule")
    if plan.baseline is None and (learning := [r.title for r in rules if r.detector.learns]):
        raise BaselineError(f"{', '.join(learning)}: SQL judges by a baseline; give --baseline")
    translator = Translator(sql, _known_types(plan, rules))
    cases, lookups = [], Lookups()
    for rule in rules:
        try:
            flagged = in_scope(translator, rule, _condition(translator, plan, rule, lookups))
            cases.append(f"CASE WHEN {flagged} THEN {sql.string(f'; {rule.title}')} ELSE '' END")
        except ValueError as error:
            refusals.append(f"{rule.title}: {error}")
    if refusals:
        raise SpecError(*refusals)
    source = table if re.fullmatch(r"\{\{.*\}\}", table) else qualified(table, sql.quote)
    joined = [lookup for lookup in lookups.values() if lookup.is_needed]
    head = "WITH " + ",\n".join(lookup.definition() for lookup in joined) + "\n" if joined else ""
    joins = "".join(f"\n    {lookup.join}" for lookup in joined)
    names = _concatenate(cases)
    return (
        f"{head}SELECT * FROM (\n"
        f"    SELECT source.*, substr(\n        {names},\n    3) AS outlier_rules\n"
        f"    FROM {source} AS source{joins}\n"
        ") AS judged\nWHERE outlier_rules <> ''\n"
    )


def _concatenate(operands: list[str]) -> str:
    """As a balanced tree if there are many, since databases limit the depth of an expression."""
    separator = "\n        || "
    if len(operands) <= _MAX_CHAIN_LENGTH:
        return separator.join(operands)
    middle = len(operands) // 2
    return f"({_concatenate(operands[:middle])}){separator}({_concatenate(operands[middle:])})"


def _chosen(plan: Plan, only: Sequence[str]) -> list[Rule]:
    """The table is taken to have the columns that the reference had."""
    if plan.baseline is not None:
        names = [name for entry in plan.baseline.entries for name in entry.rule.columns]
    elif patterns := [str(column.name) for column in plan.columns if column.regex and column.rules]:
        raise BaselineError(
            f'only a baseline knows the columns of "{patterns[0]}"; give --baseline'
        )
    else:
        names = [column.name for column in plan.columns if not column.regex]
    rules = {rule.title: rule for rule in plan.rules_for(names)}
    for name in only:
        if name not in rules:
            raise SpecError(f'the schema has no rule "{name}"{did_you_mean(name, rules)}')
    if not rules:
        raise SpecError("the schema has no outlier rules, so no row would be judged")
    return [rules[name] for name in sorted(set(only) or rules)]


def _refusal(schema: OutlierSchema, rule: Rule) -> str | None:
    detector = rule.detector
    if detector.bounds is None and not (detector.has_region and detector.has_baseline):
        return f"{rule.method} cannot be written as SQL"
    columns = schema.columns.values()
    if schema.drop_invalid_rows or any(column.drop_invalid_rows for column in columns):
        return "drop_invalid_rows hides rows from it, by checks that SQL does not run"
    for name, column in schema.columns.items():
        is_altered = column.default is not None or column.parsers or schema.parsers
        if is_altered and (altered := covered_by(name, column.regex, rule.reads)):
            return f'"{altered[0]}" has a default or a parser, which SQL does not apply'
    return None


def _known_types(plan: Plan, rules: list[Rule]) -> dict[Hashable, Types]:
    kinds: dict[Hashable, str] = {}
    for need in compiler.needs_of(plan).columns:
        if need.dtype != "object":
            kinds[need.name] = kind_of(need)
    for rule in rules:
        if plan.baseline is not None and (fit := plan.baseline.fit_for(rule)) is not None:
            found = zip(rule.columns, fit.encodings, strict=False)
            kinds |= {name: e.kind for name, e in found if e.kind in QUANTITIES}
    known = {name: Types({kind}) for name, kind in kinds.items() if kind in QUANTITIES}
    return known | {name: _DECLARED[kind] for name, kind in kinds.items() if kind in _DECLARED}


def _condition(translator: Translator, plan: Plan, rule: Rule, lookups: Lookups) -> str:
    if rule.detector.bounds is not None:
        return beyond_bounds(translator, rule)
    assert plan.baseline is not None
    fit = plan.baseline.fit_for(rule)
    assert fit is not None
    by, keys = tuple(node_of(rule, name) for name in rule.group_by), fit.keys or {}
    if (groups := (by, *keys.items())) not in lookups:
        lookups[groups] = Lookup(f"outlier_groups{len(lookups) + 1}", translator, by, keys)
    return FittedRule(translator, rule, fit, lookups[groups]).flagged()
