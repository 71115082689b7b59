"""The keys that Pandera reads from YAML. It ignores the rest in silence; we do not."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from outlier_checks.options import Options

_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
_AS_SWITCH = BeforeValidator(
    lambda written: _SWITCHES.get(written.lower(), written) if isinstance(written, str) else written
)
Switch = Annotated[bool, _AS_SWITCH]
Strictness = Annotated[bool | Literal["filter"], _AS_SWITCH]
Label = str | int | float | None
Duplicates = Literal["all", "exclude_first", "exclude_last"]


class _Described(Options):
    name: Label = None
    title: Label = None
    description: Label = None
    dtype: str | None = Field(None, description="A Pandera dtype, such as float64.")
    coerce: Switch = Field(False, description="Convert values to the dtype before checking.")
    checks: list[Any] | dict[str, Any] | None = Field(None, description="Pandera's own checks.")
    report_duplicates: Duplicates = "all"
    drop_invalid_rows: Switch = Field(False, description="Drop rows that fail Pandera's checks.")


class IndexKeys(_Described):
    name: Any = None
    nullable: Switch = Field(False, description="Whether values may be missing.")
    unique: Switch = False
    default: Any = None


class ColumnKeys(IndexKeys):
    required: Switch = Field(True, description="Whether the column must be present.")
    regex: Switch = Field(False, description="The name is a pattern for the start of names.")


class MultiIndexKeys(Options):
    name: Label = None
    coerce: Switch = False
    strict: Switch = False
    ordered: Switch = True
    unique: list[Any] | str | None = None


class TableKeys(_Described):
    schema_type: Literal["dataframe"] = "dataframe"
    version: Label = None
    api: str | None = None
    dataframe_library: str | None = None
    strict: Strictness = Field(False, description="Refuse, or filter out, unlisted columns.")
    ordered: Switch = False
    unique: list[Any] | str | None = None
    unique_column_names: Switch = False
    add_missing_columns: Switch = False
    metadata: dict[Any, Any] | None = None
