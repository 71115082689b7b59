"""Have Pandera match a schema's patterns as our rules do, within a time limit."""

from __future__ import annotations

import re
from functools import cache, partial
from typing import Any

import pandas as pd
from pandera.api.checks import Check
from pandera.errors import SchemaError
from pandera.errors import SchemaErrorReason as Reason

from outlier_checks.schema.components import altered
from outlier_checks.spec.patterns import covered_by, matches

_GROUP_OR_CHOICE = re.compile(r"\)[*+{]|\|")
_BEYOND_ARROW = re.compile(r"\(\?(?!:)|\\[1-9]")
"""Lookarounds, flags and references, which pandas may hand to Python's engine."""


def with_time_limit(component: Any) -> Any:
    """A column or a level of the index."""
    changes: dict[str, Any] = {"checks": list(map(_limited, component.checks))}
    if getattr(component, "regex", False):
        changes["get_backend"] = _column_backend()
    return altered(component, **changes)


@cache
def _column_backend() -> Any:
    # Pandera's backends are slow to import, and a schema of rules alone needs none.
    from pandera.backends.pandas.components import ColumnBackend

    class Matching(ColumnBackend):
        def __init__(self, *_: object) -> None:
            pass

        def get_regex_columns(self, schema: Any, check_obj: Any) -> Any:
            names, pattern = check_obj.columns, schema.name
            if names.nlevels != (len(pattern) if isinstance(pattern, tuple) else 1):
                return super().get_regex_columns(schema, check_obj)  # which refuses it
            if covered := covered_by(pattern, True, names):
                return names[names.isin(covered)].drop_duplicates()
            raise SchemaError(
                schema,
                names,
                f"Column regex name='{pattern}' did not match any columns in the dataframe",
                failure_cases=str(names.tolist()),
                check=f"no_regex_column_match('{pattern}')",
                reason_code=Reason.INVALID_COLUMN_NAME,
            )

    return Matching


def _limited(check: Any) -> Any:
    """pandas is faster, so it keeps the patterns that neither repeat a group nor offer a choice."""
    check_name = getattr(check._check_fn, "__name__", None)
    if check_name not in ("str_matches", "str_contains"):
        return check
    pattern = check._check_kwargs.get("pattern", "")
    if not _GROUP_OR_CHOICE.search(getattr(pattern, "pattern", pattern)):
        return check
    return altered(check, _check_fn=partial(_matched, check_name))


def _matched(check_name: str, values: pd.Series, pattern: Any) -> Any:
    in_arrow = getattr(values.dtype, "storage", None) == "pyarrow"
    if in_arrow and isinstance(pattern, str) and not _BEYOND_ARROW.search(pattern):
        # Arrow's engine takes linear time.
        # A check's own function is a copy, perhaps from before Pandera registered its backends.
        return Check.get_builtin_check_fn(check_name)(values, pattern=pattern)
    anywhere = check_name == "str_contains"
    texts = (text for text in values[values.str.len().notna()].unique() if isinstance(text, str))
    return values.isin([text for text in texts if matches(pattern, text, anywhere=anywhere)])
