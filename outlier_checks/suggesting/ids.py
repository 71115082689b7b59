"""Find the numbers that name things, and the columns that name a row."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterator
from itertools import combinations, islice

import numpy as np
import pandas as pd

from outlier_checks.detectors import Floats
from outlier_checks.suggesting.clocks import is_even
from outlier_checks.suggesting.columns import Profile, Role, labelled

_ID_WORDS = {"id", "key", "code", "zip", "zipcode", "postcode", "phone", "sku"}
_IN_KEYS = (Role.ID, Role.CLOCK, Role.CALENDAR, Role.CATEGORY, Role.MEASUREMENT)
_CODE = r"\S*[\d@]\S*|[A-Z]+"
_LONG_ID = 1e7
_MANY_LABELS = 100
_COLUMNS_COMPARED = 30
_NO_ACCIDENT = 8
"""Where chance would give more repeats than this, a lack of them is by design."""
_KEY_COLUMNS = 5
_KEY_CANDIDATES = 12
_KEYS_TRIED = 100


def mark_ids(table: pd.DataFrame, profiles: list[Profile]) -> None:
    """Give whole numbers that are labels their role: ids if they are many, else categories."""
    numbers = [p for p in profiles if p.role in (Role.MEASUREMENT, Role.CALENDAR)]
    for column in filter(lambda p: p.is_whole, numbers):
        others = [p.values for p in numbers[:_COLUMNS_COMPARED] if p is not column]
        if _is_serial(column) or _is_named_as_id(column.name) or _is_label(column, others):
            column.role = Role.ID
            if len(column.counts) < _MANY_LABELS:
                names = labelled(table[column.name])
                column.role, column.values = names.role, names.values


def _is_named_as_id(name: Hashable) -> bool:
    """Values alone cannot tell customers 18 to 90 from their ages."""
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", str(name))
    return bool(words) and words[-1].lower() in _ID_WORDS


def _is_serial(column: Profile) -> bool:
    """Whether values repeat far less than chance would have them, or are long and have no tails."""
    values = column.present
    expected = len(values) ** 2 / 2 * _chance_of_a_tie(values, step=1)
    repeats = len(values) - len(column.counts)
    if expected > _NO_ACCIDENT and repeats < 0.03 * min(len(values), expected):
        return True
    return bool(np.median(values) > _LONG_ID and is_even(values) and not column.has_outliers)


def _chance_of_a_tie(values: Floats, step: float) -> float:
    """For two values drawn freely from this range, in such steps."""
    return float(step / (2 * np.ptp(np.quantile(values, [0.25, 0.75])) + step))


def _is_label(column: Profile, others: list[Floats]) -> bool:
    """Rows with one flight number are alike, and those with the next number are not.

    With a measurement, a value close by tells nearly as much as an equal one.
    """
    if not _MANY_LABELS <= len(column.counts) <= 0.7 * len(column.present):
        return False
    # Shuffled first, since neighbouring rows are alike for reasons of their own.
    order = np.random.default_rng(0).permutation(len(column.values))
    order = order[np.argsort(column.values[order], kind="stable")]
    steps, is_label = np.diff(column.values[order]), False
    for other in others:
        changes = pd.Series(other[order]).rank(pct=True).diff().abs()[1:]
        equal, adjacent = changes[steps == 0].mean(), changes[steps > 0].mean()
        if adjacent < 0.1 and equal < 0.1 and len(np.unique(other)) > _MANY_LABELS:
            return False
        is_label |= adjacent > 0.15 and equal < adjacent / 3
    return bool(is_label)


def likely_keys(table: pd.DataFrame, profiles: list[Profile]) -> Iterator[list[Hashable]]:
    """Columns that tell all these rows apart where that can be no accident, the fewest first."""
    ties = {p.name: tie for p in profiles if (tie := _chance_in_key(p, table))}
    names = sorted(ties, key=ties.__getitem__)[:_KEY_CANDIDATES]
    pairs = len(table) ** 2 / 2
    candidates = (
        list(chosen)
        for size in range(1, _KEY_COLUMNS + 1)
        for chosen in combinations(names, size)
        if _NO_ACCIDENT < pairs * math.prod(ties[name] for name in chosen) < len(table)
    )
    for chosen in islice(candidates, _KEYS_TRIED):
        if not any(rows[chosen].duplicated().any() for rows in (table[:2000], table)):
            yield [name for name in ties if name in chosen]


def _chance_in_key(column: Profile, table: pd.DataFrame) -> float:
    """The chance that two unrelated rows share a value; zero if it cannot be part of a key."""
    if column.role not in _IN_KEYS or (series := table[column.name]).hasnans:
        return 0.0
    values, counts = column.present, column.counts
    seen = float((counts * (counts - 1)).sum() / len(values) ** 2)
    if column.role is Role.MEASUREMENT:
        # Years, months and hours that have come round are judged, and still name rows.
        is_date_part = column.is_whole and len(counts) < _MANY_LABELS and is_even(values)
        return seen if is_date_part else 0.0
    if column.dates is None and not pd.api.types.is_numeric_dtype(series):
        # Text that never repeats may be prose, or too little to tell.
        if series[:1000].astype(str).str.fullmatch(_CODE).mean() <= 0.9:
            return seen
        # Codes get a chance that lets them be a key once there are over `_MANY_LABELS` rows.
        return max(seen, 2 * _NO_ACCIDENT / _MANY_LABELS / len(series))
    step = np.diff(np.unique(values)).min(initial=1 if column.dates is None else np.ptp(values))
    return max(seen, _chance_of_a_tie(values, step or 1))
