"""The few rules that suit a table's columns."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

import pandas as pd

from outlier_checks.detectors import Floats
from outlier_checks.suggesting.columns import MIN_VALUES, Profile, Role

_DAYS_IN_A_YEAR = 366
_ROWS_FOR_RELATIONS = 100
_MOST_RELATED = 40
_MOST_GIVEN = 20
_WIDER: dict[str, dict[str, float]] = {"conditional": {"threshold": 9}, "auto": {"alpha": 1e-5}}
"""The options of a rule whose columns drift with time."""
_RARE = 0.005
_NEW_BY_CHANCE = 0.0005
_MOST_TYPOS = 0.03


class Proposal(NamedTuple):
    remark: str
    rule: dict[str, Any]


def propose_rules(
    table: pd.DataFrame, profiles: list[Profile], key: list[Hashable]
) -> Iterator[Proposal]:
    """A column is judged by one rule at most, so that a wrong cell is reported once."""
    measured = [p for p in profiles if p.role is Role.MEASUREMENT]
    categories = [p for p in profiles if p.role is Role.CATEGORY]
    related = [p for p in measured if _can_be_predicted(p)][:_MOST_RELATED]
    alone = [p for p in measured if p not in related]
    given = [p for p in categories + alone if _can_be_given(p, table[p.name])][:_MOST_GIVEN]
    if related and len(related + given) > 1:
        remark = "Each number against what the rest of its row leads one to expect."
        yield _proposal(remark, "conditional", related, given)
    else:
        alone = measured
    if alone:
        yield _proposal("Each number against the rest of its column.", "auto", alone)
    if calendar := [p for p in profiles if p.role is Role.CALENDAR]:
        remark = "These may be parts of a date, so they get only bounds that any calendar keeps."
        yield _proposal(remark, "cutoff", calendar, min=0, max=_DAYS_IN_A_YEAR)
    # In a batch of one period, each category of a key occurs once.
    closed = [p for p in categories if _is_closed(p.counts) and not (p.drifts or p.name in key)]
    common = [p for p in closed if _only_typos_are_rare(table[p.name])]
    if common:
        yield _proposal("Typos and new categories.", "rare", common)
    if others := [p for p in closed if p not in common]:
        remark = "Some of these categories are rare, so only a lone or a new one is flagged."
        yield _proposal(remark, "rare", others, min_frequency=2)


def _proposal(
    remark: str,
    method: str,
    columns: list[Profile],
    given: list[Profile] | None = None,
    **more: Any,
) -> Proposal:
    rule: dict[str, Any] = {"method": method, "columns": [p.name for p in columns], **more}
    if given:
        rule["given"] = [p.name for p in given]
    if drifting := [str(p.name) for p in columns if p.drifts]:
        rule |= _WIDER[method]
        remark += f" It is wider than usual, since these drift with time: {', '.join(drifting)}."
    if coded := [p for p in columns + (given or []) if p.ignore]:
        rule["ignore"] = list(dict.fromkeys(code for p in coded for code in p.ignore))
        remark += " The ignored values seem to mean missing, in "
        remark += ", ".join(str(p.name) for p in coded) + "."
    return Proposal(remark, rule)


def _can_be_predicted(column: Profile) -> bool:
    return len(column.counts) >= MIN_VALUES and len(column.present) >= _ROWS_FOR_RELATIONS


def _can_be_given(column: Profile, series: pd.Series) -> bool:
    """Not if it is nearly empty, or a long numbering whose size would be read as meaning."""
    is_numbered = column.role is Role.CATEGORY and pd.api.types.is_numeric_dtype(series)
    is_filled = len(column.present) >= _ROWS_FOR_RELATIONS
    return is_filled and not (is_numbered and len(column.counts) > MIN_VALUES)


def _is_closed(counts: Floats) -> bool:
    """Whether the next batch will bring next to no new categories.

    The share of rows whose category occurs once estimates the share that will be new. But typos
    occur once too, and unlike a long tail of real categories, they seldom occur twice.
    """
    once, few = (counts == 1).sum(), ((counts > 1) & (counts < 5)).sum()
    are_typos = (few <= 1 + once / 5) and once <= max(1, _MOST_TYPOS * counts.sum())
    return bool(are_typos or once <= _NEW_BY_CHANCE * counts.sum())


def _only_typos_are_rare(series: pd.Series) -> bool:
    """Whether each rare category that repeats is spelt nearly as a common word is."""
    counts = series.dropna().astype(str).value_counts()
    is_rare = counts < _RARE * counts.sum()
    words = [text.casefold() for text in counts.index[~is_rare] if not re.search(r"\d", text)]
    rare = counts.index[is_rare & (counts > 1)]
    return all(get_close_matches(text.casefold(), words, 1, 0.8) for text in rare)
