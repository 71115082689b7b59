"""The rules in Pandera's class-based API."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import pandera.pandas as pa

from outlier_checks.baseline.baseline import Baseline
from outlier_checks.engine.result import Result
from outlier_checks.schema.check import OutlierCheck
from outlier_checks.schema.schema import OutlierSchema
from outlier_checks.storage import Location


def Field(*checks: OutlierCheck, **options: Any) -> Any:
    """`pandera.Field`, with rules.

    Args:
        checks: The column's rules, each from `oc.check`.
        options: Any that `pandera.Field` takes.

    >>> import pandas as pd, outlier_checks as oc
    >>> class Trips(oc.DataFrameModel):
    ...     fare: int = oc.Field(oc.check("iqr", action="clip"), ge=0)
    >>> Trips.validate(pd.DataFrame({"fare": [1, 2, 3, 4, 99]})).fare.tolist()
    [1, 2, 3, 4, 7]
    """
    field = pa.Field(**options)
    field.checks = [*field.checks, *checks]
    return field


class DataFrameModel(pa.DataFrameModel):
    """A model whose schema is an `OutlierSchema`, so that `validate` applies the actions.

    Attributes:
        __outliers__: The rules that name their columns.
        __tolerance__, __key__, __derived__, __batch__: As the arguments of `OutlierSchema`.
        __baseline__: Judge against this baseline, or the one in this file.

    >>> import pandas as pd, outlier_checks as oc
    >>> class Trips(oc.DataFrameModel):
    ...     km: int
    ...     hours: int
    ...     __derived__ = {"speed": "km / hours"}
    ...     __outliers__ = [oc.check("cutoff", columns="speed", max=100)]
    >>> Trips.inspect(pd.DataFrame({"km": [50, 900], "hours": [1, 2]})).mask.tolist()
    [False, True]
    """

    __outliers__: ClassVar[Sequence[OutlierCheck]] = ()
    __tolerance__: ClassVar[int | float | str | None] = None
    __key__: ClassVar[str | Sequence[Hashable]] = ()
    __derived__: ClassVar[Mapping[str, str] | None] = None
    __batch__: ClassVar[Mapping[str, Any] | None] = None
    __baseline__: ClassVar[Baseline | Location | None] = None

    @classmethod
    def build_schema_(cls, **kwargs: Any) -> OutlierSchema:
        schema = OutlierSchema(
            tolerance=cls.__tolerance__,
            key=cls.__key__,
            derived=cls.__derived__,
            batch=cls.__batch__,
        )
        vars(schema).update(vars(super().build_schema_(**kwargs)))
        schema.checks = [*schema.checks, *cls.__outliers__]
        schema._move_index_rules()
        return schema if cls.__baseline__ is None else schema.with_baseline(cls.__baseline__)

    @classmethod
    def to_schema(cls) -> OutlierSchema:
        return cast(OutlierSchema, super().to_schema())

    @classmethod
    def validate(cls, check_obj: Any, *args: Any, **options: Any) -> Any:
        """As `OutlierSchema.validate`."""
        return cls.to_schema().validate(check_obj, *args, **options)

    @classmethod
    def inspect(cls, table: Any, **options: Any) -> Result:
        """As `OutlierSchema.inspect`."""
        return cls.to_schema().inspect(table, **options)

    @classmethod
    def fit(cls, reference: Any, **options: Any) -> Baseline:
        """As `OutlierSchema.fit`: the model stays as it was."""
        return cls.to_schema().fit(reference, **options)

    @classmethod
    def with_baseline(cls, baseline: Baseline | Location) -> type[Self]:
        """A subclass that judges against a baseline. Raises `BaselineError` if it does not suit.

        Args:
            baseline: What `fit` gave, or the file that it was saved to.

        >>> import pandas as pd, outlier_checks as oc
        >>> class Trips(oc.DataFrameModel):
        ...     fare: int = oc.Field(oc.check("mad"))
        >>> Fitted = Trips.with_baseline(Trips.fit(pd.DataFrame({"fare": [1, 2, 3, 4, 5]})))
        >>> Fitted.inspect(pd.DataFrame({"fare": [99, 99, 99]})).mask.tolist()
        [True, True, True]
        """
        stored = cls.to_schema().with_baseline(baseline).baseline
        inherited = {"Config": cls.Config, "__doc__": cls.__doc__, "__module__": cls.__module__}
        return type(cls.__name__, (cls,), {**inherited, "__baseline__": stored})
