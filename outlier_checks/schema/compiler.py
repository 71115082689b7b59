"""Rules to Pandera checks; and a schema to the plan of a run, and to what it needs of a table."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pandera.api.pandas.container import DataFrameSchema
from pandera.io.pandas_io import deserialize_schema

from outlier_checks.backends.needs import Needs
from outlier_checks.detectors.core.bounds import kind_of
from outlier_checks.engine.plan import ListedColumn, Plan
from outlier_checks.needs import ColumnNeed, Kind
from outlier_checks.schema.check import OutlierCheck
from outlier_checks.schema.components import altered, unique_keys
from outlier_checks.schema.faults import Call
from outlier_checks.schema.structure import PanderaStructure
from outlier_checks.spec.expressions.tree import find_local_time_names
from outlier_checks.spec.rule import Rule
from outlier_checks.spec.schema_parser import Spec

OWN_ATTRIBUTES: dict[str, Any] = {
    **dict.fromkeys(["tolerance", "batch", "baseline", "accepted", "files"]),
    "key": (),
    "derived": {},
}
"""What our schema has beyond Pandera's, each with its value when unset."""
_VAGUEST_FIRST = ["any", "label", "quantity"]


def compile_spec(spec: Spec) -> DataFrameSchema:
    # Pandera's loader changes its argument.
    schema: DataFrameSchema = deserialize_schema(copy.deepcopy(spec.pandera))
    for name, rules in spec.column_rules.items():
        schema.columns[name].checks += map(OutlierCheck, rules)
    schema.checks += map(OutlierCheck, spec.table_rules)
    return schema


def split_checks(checks: Iterable[Any]) -> tuple[list[Any], list[Rule]]:
    checks = list(checks)
    own = [check for check in checks if not isinstance(check, OutlierCheck)]
    return own, [check.rule for check in checks if isinstance(check, OutlierCheck)]


def without_rules(schema: Any) -> DataFrameSchema:
    """A plain Pandera schema with just Pandera's own checks."""
    columns = {n: altered(c, checks=split_checks(c.checks)[0]) for n, c in schema.columns.items()}
    plain = altered(schema, DataFrameSchema, columns=columns, checks=split_checks(schema.checks)[0])
    for name in OWN_ATTRIBUTES:
        vars(plain).pop(name, None)
    return plain  # type: ignore[no-any-return]


def plan_of(schema: Any, call: Call | None = None) -> Plan:
    return Plan(
        PanderaStructure(without_rules(schema), call),
        [
            ListedColumn(name, c.regex, c.required, c.nullable, split_checks(c.checks)[1])
            for name, c in schema.columns.items()
        ],
        split_checks(schema.checks)[1],
        schema.name,
        schema.tolerance,
        schema.key,
        schema.derived,
        schema.batch,
        schema.baseline,
        schema.accepted,
    )


def needs_of(plan: Plan) -> Needs:
    structure = plan.structure
    assert isinstance(structure, PanderaStructure)
    schema, needs = structure.schema, dict[Any, ColumnNeed]()
    for name, column in schema.columns.items():
        dtype = schema.dtype or column.dtype
        needs[name] = ColumnNeed(
            name,
            column.regex,
            column.required and not schema.add_missing_columns,
            dtype and str(dtype),
            "label" if column.unique else "any",
            is_label=bool(column.unique),
            drops_invalid=schema.drop_invalid_rows or column.drop_invalid_rows,
        )

    def require(name: Any, kind: Kind, required: bool, ignore: Iterable[Any] = ()) -> None:
        need = needs.get(name) or ColumnNeed(
            name,
            required=required,
            dtype=schema.dtype and str(schema.dtype),
            drops_invalid=schema.drop_invalid_rows,
        )
        codes = [code for code in ignore if isinstance(code, str) and kind not in ("any", "label")]
        need = replace(need, is_label=need.is_label or kind == "label")
        kind = max(need.kind, kind, key=lambda k: [*_VAGUEST_FIRST, k].index(k))
        needs[name] = replace(need, kind=kind, ignore=(*need.ignore, *codes))

    listed = [(rule, (column.name,)) for column in plan.columns for rule in column.rules]
    nullified: list[Any] = []
    for written, names in [*listed, *((rule, ()) for rule in plan.table_rules)]:
        rule = written.model_copy(update={"columns": written.columns or names})
        required = all(needs[name].required for name in names)
        nullified += rule.columns * (rule.action == "nullify")
        for name, kind, ignore in _reads(rule.with_derived(plan.derived)):
            require(name, kind, required, ignore)
        for name in _find_local_time_columns(rule.with_derived(plan.derived)):
            needs[name] = replace(needs[name], reads_local_time=True)
    for name in plan.key:
        require(name, "label", True)
    for name in (name for key in unique_keys(schema) for name in key):
        require(name, "label", False)
    everything = structure.reads_everything or plan.batch is not None
    return Needs(list(needs.values()), everything, schema.index is not None, nullified)


def _find_local_time_columns(rule: Rule) -> Iterator[Any]:
    for expression in filter(None, [*rule.derived.values(), rule.where]):
        yield from find_local_time_names(expression.tree)


def _reads(rule: Rule) -> Iterator[tuple[Any, Kind, tuple[Any, ...]]]:
    """Each of the table's columns that the rule reads, what it must hold, and what is ignored."""
    detector = rule.detector
    judged: Kind = "label" if detector.reads_labels else "quantity"
    judged = next((kind_of(b) for b in detector.bounds or () if b is not None), judged)
    named: list[tuple[Iterable[Any], Kind, tuple[Any, ...]]] = [
        (rule.columns, judged, rule.ignore),
        (detector.context, "any", ()),
        (rule.order_by, "quantity", ()),
        (rule.group_by, "label", ()),
    ]
    for names, kind, ignore in named:
        yield from ((name, kind, ignore) for name in names if name not in rule.derived)
    for expression in filter(None, [*rule.derived.values(), rule.where]):
        yield from ((name, kind, ()) for name, kind in expression.kinds().items())
