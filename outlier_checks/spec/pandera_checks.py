"""Pandera's own checks as written in YAML: each one will run, or is refused here."""

from __future__ import annotations

import copy
import inspect
import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from pandera.api.checks import Check
from pandera.dtypes import is_datetime, is_numeric
from pandera.io.pandas_io import deserialize_schema

from outlier_checks.errors import did_you_mean
from outlier_checks.spec.mistakes import Mistakes, Place

_COMPARISONS = (
    "equal_to eq not_equal_to ne greater_than gt greater_than_or_equal_to ge less_than lt "
    "less_than_or_equal_to le in_range between"
).split()
_COMPARABLE: list[Any] = [(is_numeric, int | float, "numbers"), (is_datetime, str | date, "dates")]
_SETS = ["isin", "notin", "unique_values_eq"]
_PATTERNS = ["str_matches", "str_contains"]
GUARD_CHECK = "outliers"
BUILT_IN = [*_COMPARISONS, *_SETS, *_PATTERNS, "str_startswith", "str_endswith", "str_length"]
# Pandera sets any option as an attribute of the check, so only these get through.
_OPTIONS = (
    "ignore_na raise_warning n_failure_cases groupby groups error name title description"
).split()
_DTYPES = (
    "float64 float32 int64 int32 Int64 Float64 bool boolean str string category object date "
    "datetime64[ns] timedelta64[ns]"
).split()


def check_names() -> list[str]:
    return [*BUILT_IN, *Check.REGISTERED_CUSTOM_CHECKS]


def parse_dtype(name: object, place: Place, mistakes: Mistakes) -> Any:
    if not isinstance(name, str):
        return None
    try:
        return deserialize_schema({"columns": {"": {"dtype": name or "?!"}}}).columns[""].dtype
    except Exception:  # NumPy, pandas and Arrow each raise their own kinds
        mistakes.add((*place, "dtype"), f'unknown dtype "{name}"{did_you_mean(name, _DTYPES)}')
        return None


def parse_checks(
    owner: Mapping[Any, Any], place: Place, mistakes: Mistakes, *, flat: bool
) -> list[dict[str, Any]]:
    """The checks of a column or a table, in Pandera's list form, whichever way they are written."""
    dtype = parse_dtype(owner.get("dtype"), place, mistakes)
    checks = []
    for name, written, at in _written_checks(owner, place, flat):
        value = written.get("value") if isinstance(written, Mapping) else written
        if name == GUARD_CHECK and isinstance(value, str):
            continue
        if not isinstance(name, str):
            mistakes.add(at, "a listed check needs options: {check_name: ...}; or write ge: 0")
            continue
        if name not in check_names():
            mistakes.unknown(at if at[-1] == name else (*at, name), "check", check_names())
            continue
        entry = _entry(name, written)
        before = len(mistakes)
        parameters = inspect.signature(getattr(Check, name)).parameters
        arguments = [key for key in parameters if key not in ("args", "kwargs")]
        for key in entry.keys() - {"options", "value", *arguments} if name in BUILT_IN else ():
            mistakes.unknown((*at, key), "argument", [*arguments, *_OPTIONS], name)
        for key in entry["options"].keys() - {"check_name", *_OPTIONS}:
            mistakes.unknown((*at, "options", key), "option", _OPTIONS, name)
        if len(mistakes) == before and (complaint := _complaint(name, entry, dtype)):
            mistakes.add(at, f"{name}: {complaint}")
        checks.append(entry)
    return checks


def _written_checks(
    owner: Mapping[Any, Any], place: Place, flat: bool
) -> Iterator[tuple[object, Any, Place]]:
    listed = owner.get("checks")
    if isinstance(listed, Mapping):
        yield from ((name, value, (*place, "checks", name)) for name, value in listed.items())
    elif isinstance(listed, list):
        for number, entry in enumerate(listed):
            options = entry.get("options") if isinstance(entry, Mapping) else None
            name = options.get("check_name") if isinstance(options, Mapping) else None
            yield name, entry, (*place, "checks", number)
    if flat:
        yield from ((name, owner[name], (*place, name)) for name in owner if name in check_names())


def _entry(name: str, written: Any) -> dict[str, Any]:
    if not isinstance(written, Mapping):
        written = {} if written is None else {"value": written}
    nested = written["options"] if isinstance(written.get("options"), Mapping) else {}
    # Beside `options`, such a key is an argument of the check, which a registered check may define.
    flat = {k: written[k] for k in _OPTIONS if k in written and (name in BUILT_IN or not nested)}
    arguments = {k: v for k, v in written.items() if k != "options" and k not in flat}
    return {**copy.deepcopy(arguments), "options": {**flat, **nested, "check_name": name}}


def _complaint(name: str, entry: dict[str, Any], dtype: Any) -> str | None:
    values = [v for k, v in entry.items() if k != "options" and not str(k).startswith("include")]
    if name in BUILT_IN and all(value is None for value in values):
        return "needs a value"
    if name in _SETS and not isinstance(values[0], list | tuple | set):
        return f"needs a list, such as [{values[0]}]"
    if name in ("in_range", "between") and "value" in entry:
        return "needs both ends, such as {min_value: 0, max_value: 10}"
    for holds, kinds, noun in _COMPARABLE if name in _COMPARISONS and dtype else ():
        if holds(dtype) and (odd := [value for value in values if not isinstance(value, kinds)]):
            return f"the column holds {noun}, but {odd[0]!r} is not one"
    try:
        if name in _PATTERNS:
            re.compile(values[0])
        deserialize_schema({"checks": [copy.deepcopy(entry)]})
    except Exception as error:  # a registered check may raise anything
        return str(error)
    return None
