"""Pandera's ways to derive one schema from another, none of which may lose a rule."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from typing import Any, Self

from pandera.api.pandas.container import DataFrameSchema

from outlier_checks.baseline.baseline import Baseline
from outlier_checks.schema.check import OutlierCheck
from outlier_checks.schema.compiler import plan_of, split_checks
from outlier_checks.schema.components import altered, levels_of, with_levels
from outlier_checks.spec.batch import BatchOptions
from outlier_checks.spec.derived import Definitions
from outlier_checks.spec.rule import Rule


class Transforms(DataFrameSchema):
    """The part of `OutlierSchema` that overrides them."""

    key: tuple[Hashable, ...]
    derived: Definitions
    batch: BatchOptions | None
    baseline: Baseline | None

    def add_columns(self, extra_schema_cols: dict[Any, Any]) -> Self:
        return self._keeping_rules(super().add_columns(extra_schema_cols))

    def update_column(self, column_name: Any, **kwargs: Any) -> Self:
        return self._keeping_rules(super().update_column(column_name, **kwargs))

    def update_columns(self, update_dict: dict[Any, dict[str, Any]]) -> Self:
        return self._keeping_rules(super().update_columns(update_dict))

    def _keeping_rules(self, twin: Self) -> Self:
        """New checks replace a column's rules only if there are rules among them."""
        for name, column in self.columns.items():
            checks = twin.columns[name].checks
            if not split_checks(checks)[1]:
                rules = map(OutlierCheck, split_checks(column.checks)[1])
                twin.columns[name].checks = [*checks, *rules]
        return twin._with_rules(lambda rule: rule)

    def rename_columns(self, rename_dict: dict[Any, Any]) -> Self:
        read = {name for rule in plan_of(self).rules_for(self.columns) for name in rule.reads}
        read.update(self.key, *(expression.names for expression in self.derived.values()))
        if self.batch is not None:
            read.update(self.batch.missing, self.batch.ignore)
        unlisted = read - self.columns.keys() - self.derived.keys()
        twin = super().rename_columns({k: v for k, v in rename_dict.items() if k not in unlisted})
        twin.baseline = self.baseline and self.baseline.renamed(rename_dict)
        twin.key = tuple(rename_dict.get(name, name) for name in self.key)
        twin.derived = {name: e.renamed(rename_dict) for name, e in self.derived.items()}
        twin.batch = self.batch and self.batch.renamed(rename_dict)
        return twin._with_rules(lambda rule: rule.renamed(rename_dict))

    def remove_columns(self, cols_to_remove: list[Any]) -> Self:
        return super().remove_columns(cols_to_remove)._without(cols_to_remove)

    def select_columns(self, columns: list[Any]) -> Self:
        return super().select_columns(columns)._without(self.columns.keys() - set(columns))

    def _without(self, removed: Collection[Hashable]) -> Self:
        """A rule goes with its last column. A joint rule that loses some still asks for them."""

        def trim(rule: Rule) -> Rule | None:
            left = tuple(name for name in rule.columns if name not in removed)
            if rule.columns and not left:
                return None
            if rule.detector.arity != "one":
                return rule
            return rule.model_copy(update={"columns": left})

        return self._with_rules(trim)

    def set_index(self, keys: list[Any], drop: bool = True, append: bool = False) -> Self:
        twin = super().set_index(keys, False, append)
        if drop:
            twin.columns = {name: c for name, c in twin.columns.items() if name not in keys}
        twin._move_index_rules()
        return twin

    def _move_index_rules(self) -> None:
        """A rule on a named level of the index becomes a rule of the table that names the level."""
        levels = list(levels_of(self))
        for at, level in enumerate(levels):
            own, rules = split_checks(level.checks)
            if rules and level.name is not None:
                column = self.columns.get(level.name)
                known = split_checks(column.checks)[1] if column else []
                moved = [r for rule in rules if rule not in known for r in rule.bound([level.name])]
                self.checks = [*self.checks, *(OutlierCheck(r, self.baseline) for r in moved)]
                levels[at] = altered(level, checks=own)
                self.index = with_levels(self.index, levels)

    def _with_rules(self, change: Callable[[Rule], Rule | None]) -> Self:
        for owner in [self, *self.columns.values()]:
            changed = [change(c.rule) if isinstance(c, OutlierCheck) else c for c in owner.checks]
            owner.checks = [
                OutlierCheck(c, self.baseline) if isinstance(c, Rule) else c
                for c in changed
                if c is not None
            ]
        return self
