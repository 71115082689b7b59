"""A rule: a detector, the columns it reads, and what happens to its outliers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    InstanceOf,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
)

from outlier_checks.detectors.core.detector import Detector
from outlier_checks.detectors.core.options import Amount, Side, spell_amount
from outlier_checks.errors import DataError
from outlier_checks.options import Options
from outlier_checks.spec.derived import Condition, Definitions, resolved
from outlier_checks.spec.deviation import Deviation, MinDeviation
from outlier_checks.spec.expressions.tree import Expression


def _one_or_more(kinds: Any, json_types: list[str], complaint: str) -> tuple[Any, ...]:
    def parse(written: object) -> tuple[Any, ...]:
        items = tuple(written) if isinstance(written, list | tuple) else (written,)
        if written is not None and not all(isinstance(item, kinds) for item in items):
            raise ValueError(complaint)
        if any(isinstance(item, int) and item.bit_length() > 64 for item in items):
            raise ValueError(complaint)
        return () if written is None else items

    one = {"type": json_types}
    return PlainValidator(parse), WithJsonSchema({"anyOf": [one, {"type": "array", "items": one}]})


_NAMES = _one_or_more(str | int, ["string", "integer"], "should be a list of column names")
_VALUES = _one_or_more(
    str | int | float | date, ["string", "number", "boolean"], "should be a list of values"
)
Names = Annotated[tuple[Hashable, ...], _NAMES[0], _NAMES[1]]
Values = Annotated[tuple[Any, ...], _VALUES[0], _VALUES[1]]


class SharedOptions(Options):
    """The options of any rule, which `defaults` may set for all."""

    action: Literal["report", "drop", "clip", "replace", "nullify", "flag"] = Field(
        "report", description="What happens to an outlier."
    )
    severity: Literal["error", "warn"] = Field(
        "error", description="A warn rule is shown, and exceeding its tolerance fails nothing."
    )
    tolerance: Amount | None = Field(
        None, description="The most rows the rule may flag: a share (2% or 0.02) or a count (5)."
    )
    group_by: Names = Field((), description="Fit and judge within the groups of these columns.")
    ignore: Values = Field((), description='Values that mean "missing", such as -200.')
    transform: Literal["log"] | None = Field(
        None,
        description="Judge logarithms. Negative values are outliers, and so are zeros if rare.",
    )
    unjudged: Literal["skip", "pooled", "fail"] | None = Field(
        None, description="What to do with a group too small to fit, or new to the baseline."
    )
    where: Condition | None = Field(None, description="Fit and judge only where this is true.")
    min_deviation: MinDeviation | None = Field(
        None, description="A value this close to the median is no outlier: 5, 10% or 90min."
    )


class OwnKeys(Options):
    """The top-level keys that Pandera does not have, apart from whole sections."""

    tolerance: Amount | None = Field(
        None, description="The most rows that all error rules may flag, and each rule's default."
    )
    derived: Definitions = Field({}, description="Values that rules may name as if columns.")
    key: Names = Field((), description="The columns that name a row in findings and reports.")

    @field_validator("key")
    @classmethod
    def _check_key(cls, key: tuple[Hashable, ...], info: ValidationInfo) -> tuple[Hashable, ...]:
        if len(set(key)) < len(key):
            raise ValueError("it names a column twice; remove one")
        if derived := [name for name in key if name in info.data.get("derived", ())]:
            raise ValueError(f'"{derived[0]}" is derived; name the columns that it is made from')
        return key


class Defaults(SharedOptions):
    side: Side = "both"


class RuleOptions(SharedOptions):
    name: str | None = Field(None, min_length=1, description="Unique in the schema.")
    columns: Names = Field((), description="The columns to judge.")
    derived: Definitions = Field({}, description="Derived values for this rule alone.")


class Rule(RuleOptions):
    detector: InstanceOf[Detector]  # type: ignore[type-arg]

    @property
    def method(self) -> str:
        return self.detector.method

    @property
    def title(self) -> str:
        """The given name, or one made from the method and the columns."""
        shown = [*self.columns] if len(self.columns) <= 4 else [*self.columns[:3], "etc"]
        return self.name or "_".join(map(str, [self.method, *shown]))

    @property
    def order_by(self) -> tuple[Hashable, ...]:
        return self.detector.sequence or ()

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The columns that it judges, reads, groups by and orders by, derived or not."""
        named = [*self.columns, *self.detector.context, *self.group_by, *self.order_by]
        return tuple(dict.fromkeys(named))

    @property
    def reads(self) -> tuple[Hashable, ...]:
        """The table's own columns behind `names` and `where`."""
        real = [n for name in self.names for n in getattr(self.derived.get(name), "names", [name])]
        return tuple(dict.fromkeys([*real, *(self.where.names if self.where else ())]))

    @property
    def has_baseline(self) -> bool:
        """A method that learns nothing still needs the reference's median to replace by."""
        return self.detector.has_baseline or (self.action == "replace" and not self.detector.learns)

    @property
    def text_column_advice(self) -> str | None:
        """For a method that takes text under `given`: what to do with text under `columns`."""
        if not hasattr(self.detector, "given"):
            return None
        return f"the columns of {self.method} must be numeric; list a text column under given"

    @property
    def changes_cells(self) -> bool:
        return self.action in ("clip", "replace", "nullify")

    @property
    def changes_data(self) -> bool:
        return self.changes_cells or self.action == "drop"

    def with_derived(self, shared: Definitions) -> Rule:
        """With just the derived values that it names, each in terms of the table's columns."""
        if not shared and not self.derived:
            return self
        known = resolved({**shared, **self.derived})
        derived = {name: known[name] for name in self.names if name in known}
        where = self.where and self.where.substituted(known)
        return self.model_copy(update={"derived": derived, "where": where})

    def bound(self, columns: Sequence[Hashable] = ()) -> list[Rule]:
        """The rules that run: on its own columns, or else on each of those it is listed under."""
        if self.columns and self.detector.arity != "one":
            return [self]
        if not (columns := self.columns or columns):
            raise DataError(f"the {self.method} check is not under a column; give it columns=[...]")
        numbered = self.name is not None and len(columns) > 1
        return [
            self.model_copy(
                update={"columns": (c,), "name": f"{self.name}_{c}" if numbered else self.name}
            )
            for c in columns
        ]

    def renamed(self, names: Mapping[Any, Any]) -> Rule:
        changes: dict[str, Any] = {
            key: tuple(names.get(column, column) for column in getattr(self, key))
            for key in ("columns", "group_by")
        }
        changes["detector"] = self.detector.renamed(names)
        changes["where"] = self.where and self.where.renamed(names)
        changes["derived"] = {name: e.renamed(names) for name, e in self.derived.items()}
        return self.model_copy(update=changes)

    def written(self) -> dict[str, Any]:
        """The rule as a schema would write it."""
        options = {
            key: _written(value)
            for key, field in RuleOptions.model_fields.items()
            if (value := getattr(self, key)) != field.default
        }
        own = self.detector.model_dump(exclude_unset=True)
        return {"method": self.method, **{k: _written(v) for k, v in own.items()}, **options}


def _written(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _written(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(value)
    return value.text if isinstance(value, Expression | Deviation) else spell_amount(value)
