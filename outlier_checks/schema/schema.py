"""A Pandera schema whose `validate` also applies the rules' actions."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar, overload

import pandas as pd
from pandera.api.pandas.container import DataFrameSchema
from pandera.config import ValidationDepth, get_config_context

from outlier_checks.backends.choice import backend_for
from outlier_checks.backends.needs import StoredTable
from outlier_checks.baseline.baseline import Baseline
from outlier_checks.engine import pipeline
from outlier_checks.engine.plan import Plan, Review
from outlier_checks.engine.result import Result
from outlier_checks.errors import SpecError
from outlier_checks.history.history import History
from outlier_checks.schema import compiler, serializer
from outlier_checks.schema.faults import Call
from outlier_checks.schema.raising import converted_in_place, enforce, raised_by
from outlier_checks.schema.transforms import Transforms
from outlier_checks.spec.batch import BatchOptions
from outlier_checks.spec.file_settings import FileSettings
from outlier_checks.spec.rule import OwnKeys
from outlier_checks.spec.schema_parser import Spec, load_spec, parse_options
from outlier_checks.storage import Location

Table = TypeVar("Table")


def _quiet(step: str) -> None:
    pass


class OutlierSchema(Transforms):
    """A Pandera schema with `oc.check(...)` among its checks. Threads may share one.

    Args:
        args, kwargs: Those of Pandera's `DataFrameSchema`.
        tolerance: The most rows that all error rules may flag: a count, a share or "2%".
        key: The column or columns that name a row in findings.
        derived: An expression for each name that rules may use as if it were a column.
        batch: The options of the check on the table as a whole; `{}` for their defaults.

    >>> import pandas as pd, outlier_checks as oc
    >>> too_fast = oc.check("cutoff", columns="speed", max=100, action="drop")
    >>> schema = oc.OutlierSchema(checks=too_fast, derived={"speed": "km / hours"})
    >>> schema.validate(pd.DataFrame({"km": [50, 900], "hours": [1, 2]})).km.tolist()
    [50]
    """

    def __init__(
        self,
        *args: Any,
        tolerance: int | float | str | None = None,
        key: str | Sequence[Hashable] = (),
        derived: Mapping[str, str] | None = None,
        batch: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        written = {"tolerance": tolerance, "key": key, "derived": derived}
        given = {name: value for name, value in written.items() if value not in (None, ())}
        self._take(parse_options(OwnKeys, given) if given else OwnKeys.model_construct())
        self.batch = None if batch is None else parse_options(BatchOptions, batch)
        self.baseline = None
        self.accepted: Review | None = None
        self.files: FileSettings | None = None
        self._move_index_rules()

    def _take(self, own: OwnKeys) -> None:
        self.tolerance, self.key, self.derived = own.tolerance, own.key, own.derived

    def __eq__(self, other: object) -> bool:
        """With no rule and no key of ours, it equals Pandera's schema of the same arguments."""
        if not isinstance(other, DataFrameSchema):
            return NotImplemented
        return vars(self) == {**compiler.OWN_ATTRIBUTES, **vars(other)}

    @classmethod
    def get_backend(cls, check_obj: Any = None, check_type: type | None = None) -> Any:
        return DataFrameSchema.get_backend(check_obj, check_type)

    @overload
    def validate(self, check_obj: StoredTable, *args: Any, **options: Any) -> Any: ...
    @overload
    def validate(
        self,
        check_obj: Table,
        head: int | None = None,
        tail: int | None = None,
        sample: int | None = None,
        random_state: int | None = None,
        lazy: bool = False,
        inplace: bool = False,
        *,
        history: History | Location | None = None,
        batch: object = None,
    ) -> Table: ...
    def validate(
        self,
        check_obj: Any,
        head: int | None = None,
        tail: int | None = None,
        sample: int | None = None,
        random_state: int | None = None,
        lazy: bool = False,
        inplace: bool = False,
        *,
        history: History | Location | None = None,
        batch: object = None,
    ) -> Any:
        """The table after the actions, as the same kind of table; or `SchemaError`.

        Args:
            check_obj: A pandas, Polars, Arrow or Dask table.
            head, tail, sample, random_state: Limit Pandera's own checks on a pandas table. Rules
                judge every row.
            lazy: Raise `SchemaErrors`, with every failure.
            inplace: Also give the caller's pandas table Pandera's conversions. It never loses a
                row or a column, and no action changes it.
            history, batch: As for `inspect`.

        >>> import pandas as pd, outlier_checks as oc
        >>> schema = oc.OutlierSchema(checks=oc.check("mad", columns="x", action="drop"))
        >>> schema.validate(pd.DataFrame({"x": [1, 2, 3, 4, 99]})).x.tolist()
        [1, 2, 3, 4]
        """
        config = get_config_context()
        if not config.validation_enabled:
            return check_obj
        call = None
        if isinstance(check_obj, pd.DataFrame):
            limits = {"head": head, "tail": tail, "sample": sample, "random_state": random_state}
            call = Call(lazy, {key: value for key, value in limits.items() if value is not None})
        plan = compiler.plan_of(self, call)
        if call and config.validation_depth is ValidationDepth.SCHEMA_ONLY:
            plan, history, batch = Plan(plan.structure, [], []), None, None
        with raised_by(self):
            result = _inspect(plan, check_obj, _quiet, history, batch)
            enforce(result, self, check_obj, lazy=lazy)
        clean = result.clean
        if call and inplace:
            clean = converted_in_place(check_obj, result)
        if call and hasattr(clean, "pandera"):
            clean.pandera.add_schema(self)
        return clean

    def inspect(
        self,
        table: Any,
        *,
        history: History | Location | None = None,
        batch: object = None,
        progress: pipeline.Progress | None = None,
    ) -> Result:
        """Run every check and rule. Never raises because of what the data holds.

        Args:
            table: Any that `validate` takes.
            history: The earlier batches, or their file, which is only read. The table is judged
                as a whole against them.
            batch: This batch's date or moment; by default, now.
            progress: Called with each rule's name as it starts.

        >>> import pandas as pd, outlier_checks as oc
        >>> schema = oc.OutlierSchema(checks=oc.check("mad", columns="x"))
        >>> schema.inspect(pd.DataFrame({"x": [1, 2, 3, 4, 99]})).failures
        ['mad_x flags 1 of 5 rows (20.0%); it tolerates 0']
        """
        return _inspect(compiler.plan_of(self), table, progress or _quiet, history, batch)

    def fit(self, reference: Any, *, progress: pipeline.Progress | None = None) -> Baseline:
        """Fit every rule. The schema stays as it was: pass the baseline to `with_baseline`.

        Args:
            reference: A table that is known to be good enough.
            progress: Called with each rule's name as it starts.

        >>> import pandas as pd, outlier_checks as oc
        >>> schema = oc.OutlierSchema(checks=oc.check("mad", columns="x"))
        >>> schema.fit(pd.DataFrame({"x": [1, 2, 3, 4, 99]})).summary.flagged.tolist()
        [1]
        """
        plan = replace(compiler.plan_of(self), batch=None, key=())
        backend = backend_for(reference, lambda: compiler.needs_of(plan))
        return pipeline.fit(plan, backend, progress or _quiet)

    def with_baseline(self, baseline: Baseline | Location) -> Self:
        """A copy that judges against a baseline. Raises `BaselineError` if it does not suit.

        Args:
            baseline: What `fit` gave, or the file that it was saved to.

        >>> import pandas as pd, outlier_checks as oc
        >>> schema = oc.OutlierSchema(checks=oc.check("mad", columns="x"))
        >>> schema = schema.with_baseline(schema.fit(pd.DataFrame({"x": [1, 2, 3, 4, 5]})))
        >>> schema.inspect(pd.DataFrame({"x": [99, 99, 99]})).mask.tolist()
        [True, True, True]
        """
        stored = baseline if isinstance(baseline, Baseline) else Baseline.load(baseline)
        known = [name for entry in stored.entries for name in entry.rule.columns]
        for rule in compiler.plan_of(self).rules_for(known):
            stored.fit_for(rule)
        twin = copy.deepcopy(self)
        twin.baseline = stored
        return twin._with_rules(lambda rule: rule)

    @classmethod
    def from_spec(cls, spec: Spec) -> Self:
        schema = cls()
        vars(schema).update(vars(compiler.compile_spec(spec)), files=spec.files, batch=spec.batch)
        schema._take(spec.own)
        return schema

    @classmethod
    def from_yaml(cls, yaml_schema: Any) -> Self:
        """Load a schema, as `load_schema` does.

        Args:
            yaml_schema: A path, a stream or YAML text.

        >>> import outlier_checks as oc
        >>> oc.OutlierSchema.from_yaml("columns: {x: {outliers: [mad]}}").columns["x"].checks
        [<Check mad>]
        """
        return cls.from_spec(load_spec(yaml_schema))

    @classmethod
    def from_json(cls, source: Any) -> Self:
        """The same as `from_yaml`, which reads JSON too."""
        return cls.from_yaml(source)

    def to_yaml(self, stream: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Write the schema with its rules. A baseline stays in a file of its own.

        Args:
            stream: A path or a stream. Without one, the text is returned.
            args, kwargs: Pandera's `dataframe_library` and `minimal`.

        >>> import outlier_checks as oc
        >>> schema = oc.OutlierSchema(checks=oc.check("mad", columns="x"), tolerance="2%")
        >>> oc.load_schema(schema.to_yaml()) == schema
        True
        """
        mapping = serializer.as_mapping(self, *args, **kwargs)
        return serializer.deliver(serializer.as_yaml(mapping), stream)

    def to_json(
        self,
        target: Any = None,
        dataframe_library: str | None = None,
        *,
        minimal: bool = True,
        **kwargs: Any,
    ) -> Any:
        """The same as `to_yaml`, in JSON. Other keywords go to `json.dumps`."""
        mapping = serializer.as_mapping(self, dataframe_library, minimal=minimal)
        return serializer.deliver(serializer.as_json(mapping, **kwargs), target)

    def to_script(self, *args: Any, **kwargs: Any) -> Any:
        """Pandera's script. Raises `SpecError` if the script would check less than the schema."""
        if serializer.checks_more_than_pandera(self):
            raise SpecError("a Pandera script cannot hold rules, key or batch; use to_yaml")
        return compiler.without_rules(self).to_script(*args, **kwargs)


def load_schema(
    source: Location | Mapping[str, Any],
    baseline: Baseline | Location | None = None,
    accepted: Location | None = None,
) -> OutlierSchema:
    """Load a schema. Raises `SpecError` with every mistake in it.

    Args:
        source: A YAML or JSON file, such text, or the mapping that it would hold.
        baseline: Judge against this baseline, or the one in this file, and fit nothing.
        accepted: A reviewed findings file. Its findings are neither counted nor acted on.

    >>> import pandas as pd, outlier_checks as oc
    >>> schema = oc.load_schema("columns: {x: {outliers: [{method: mad, action: drop}]}}")
    >>> schema.validate(pd.DataFrame({"x": [1, 2, 3, 4, 99]})).x.tolist()
    [1, 2, 3, 4]
    """
    schema = OutlierSchema.from_spec(load_spec(source))
    if accepted is not None:
        from outlier_checks.schema.accepted import Accepted  # It needs the file readers.

        schema.accepted = Accepted.load(accepted)
    return schema if baseline is None else schema.with_baseline(baseline)


def _inspect(
    plan: Plan,
    table: Any,
    progress: pipeline.Progress,
    history: History | Location | None,
    batch: object,
) -> Result:
    if history is None and batch is not None:
        raise TypeError("batch names a batch in a history; pass history= too")
    if history is not None and not isinstance(history, History):
        history = History.load(history)
    if history is not None and plan.batch is None:
        plan = replace(plan, batch=BatchOptions.model_construct())
    backend = backend_for(table, lambda: compiler.needs_of(plan))
    return pipeline.inspect(plan, backend, progress, history, batch)
