"""A short, commented schema for a table. It only reports: dropping is the user's decision."""

from __future__ import annotations

import math
import textwrap
from itertools import islice
from typing import Any

from outlier_checks.backends.choice import backend_for
from outlier_checks.engine.backend import Backend
from outlier_checks.errors import DataError
from outlier_checks.schema.serializer import GUARD, as_yaml
from outlier_checks.suggesting.clocks import mark_clocks
from outlier_checks.suggesting.columns import Role, profile
from outlier_checks.suggesting.ids import likely_keys, mark_ids
from outlier_checks.suggesting.rows import is_key, sample_of
from outlier_checks.suggesting.rules import propose_rules
from outlier_checks.text import printable

_WIDTH = 90
_MOST_MISSING = "10%"
_KEYS_CHECKED = 3
"""Each check reads the whole table."""


def suggest(table: Any) -> str:
    """A first schema for a table, as YAML text that `load_schema` takes as it is.

    Args:
        table: Any table that a schema can validate. At most 50,000 of its rows are studied.

    >>> import pandas as pd
    >>> import outlier_checks as oc
    >>> prices = pd.DataFrame({"order": range(30), "price": [9.5, 12.25, 10.75] * 9 + [11, 8, 950]})
    >>> oc.load_schema(oc.suggest(prices)).inspect(prices).outliers[["row", "value"]]
       row  value
    0   29  950.0
    """
    return schema_for(backend_for(table))


def schema_for(table: Backend[Any], *, parses_text: bool = False) -> str:
    """With `parses_text`, the table's reader turns text into the numbers that a rule asks for."""
    if problems := table.outline.problems:
        raise DataError(*(f"{table.outline.source}: {problem}" for problem in problems))
    sample, rows = sample_of(table), sum(table.outline.sizes)
    profiles = [profile(sample, name, parses_text) for name in dict.fromkeys(sample.columns)]
    mark_clocks(profiles)
    mark_ids(sample, profiles)
    candidates = islice(likely_keys(sample, profiles), _KEYS_CHECKED)
    key = next((names for names in candidates if is_key(table, names)), [])
    proposals = list(propose_rules(sample, profiles, key))
    judged = {name for _, rule in proposals for name in rule["columns"]}
    # 2% for chance and real errors, and room for two rows however small the table.
    tolerance = f"{math.ceil(2 + 200 / max(rows, 4))}%"
    uncoded = [p.name for p in profiles if p.name in judged and not p.ignore]
    full = [name for name in uncoded if not sample[name].hasnans]
    moving = [p.name for p in profiles if p.role is Role.CLOCK and p.dates is None]

    text = _comment(f"Suggested from {rows:,} rows. Every rule only reports.")
    text += _comment("Review each, and add action: drop, nullify or replace where due.")
    text += _yaml({"tolerance": tolerance, **_not_empty(key=key), **GUARD})
    text += "outliers:\n" if proposals else "outliers: []\n"
    for remark, rule in proposals:
        text += textwrap.indent(_comment(remark) + _yaml([rule]), "  ")
    text += _comment("With a history, each batch is also compared with those before it.")
    text += _yaml({"batch": _not_empty(missing=dict.fromkeys(full, _MOST_MISSING), ignore=moving)})
    for role in Role:
        if names := [str(p.name) for p in profiles if p.role is role and p.name not in judged]:
            text += _comment(f"Left alone ({role.value}): {', '.join(names)}")
    return text


def _not_empty(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def _yaml(value: Any) -> str:
    return as_yaml(value, default_flow_style=None, width=_WIDTH)


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable(text), _WIDTH))
