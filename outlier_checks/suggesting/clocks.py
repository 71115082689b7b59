"""Find the columns that move on with time, whose next batch will lie outside this one."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from outlier_checks.detectors import Floats, Ints
from outlier_checks.suggesting.columns import MIN_VALUES, Profile, Role

_NEARLY_ALL = 0.96
_WHOLE_CYCLES = [(1, 24), (1, 7)]
"""Every hour or every weekday: the next batch can bring no others."""
_YEAR_ENDS = (12, 52, 53, 365, 366)
_MANY_YEARS = 10
_NEW_SHARE = 0.02
"""Categories drift if more than this share of the last quarter's rows hold new ones."""
_STRETCHES, _WANDER = 8, 0.1
"""Numbers drift if the levels of so many stretches of time explain this share of their variance."""


def mark_clocks(profiles: list[Profile]) -> None:
    """Give counters and parts of dates their role, and note which other columns drift."""
    dated = [p for p in profiles if p.dates is not None]
    time = max(dated, key=lambda p: len(p.present), default=None)
    parts: list[Floats] = []
    order: Ints | slice = slice(None)
    if time is not None:
        parts, order = _parts_of(pd.Series(time.dates)), np.argsort(time.values, kind="stable")
    numbers = [p for p in profiles if p.role is Role.MEASUREMENT]
    # With all twelve months in the table, every shorter cycle has come round too.
    may_hide_dates = time is None and all(_filled_range(p) != (1, 12) for p in numbers)
    for column in numbers:
        is_dated = column.is_whole and (_is_stamp(column) or _is_among(column.values, parts))
        follows_time = time is not None and _goes_one_way(column.values[order])
        if is_dated or follows_time or _is_counter(column):
            column.role = Role.CLOCK
        elif may_hide_dates and _may_be_calendar(_filled_range(column)):
            column.role = Role.CALENDAR
    if any(p.role is Role.CLOCK for p in profiles):
        for column in (p for p in profiles if p.role in (Role.MEASUREMENT, Role.CATEGORY)):
            column.drifts = _drifts(pd.Series(column.values[order]).dropna(), column.role)


def is_even(values: Floats) -> bool:
    """Whether values are spread between two walls, where a measurement would have tails."""
    low, first, third, high = np.quantile(values, [0.01, 0.25, 0.75, 0.99])
    return bool(high - low < 2.5 * (third - first))


def _parts_of(dates: pd.Series) -> list[Floats]:
    """The parts of these dates, such as the month, that have not yet run through their cycle."""
    days, on = (dates.max() - dates.min()).days, dates.dt
    # Each with about the days after which the table has seen all its values.
    parts = [(on.year, np.inf), (on.isocalendar().week, 360), (on.day_of_year, 360)]
    parts += [(on.quarter, 360), (on.month, 360), (on.day, 58), (on.hour, 1)]
    parts += [(on.day_of_week + first, 7) for first in (0, 1)]
    return [part.to_numpy(float, na_value=np.nan) for part, cycle in parts if days < cycle]


def _is_among(values: Floats, parts: list[Floats]) -> bool:
    return any(
        (values == part).sum() > _NEARLY_ALL * np.isfinite(values + part).sum() for part in parts
    )


def _goes_one_way(values: Floats) -> bool:
    """Whether values rise, or fall, all the way but for noise and wrong cells."""
    ranks = pd.Series(values).dropna().rank().to_numpy()
    ranks = ranks - ranks.mean()
    in_order = np.sort(ranks)
    return bool(max(ranks @ in_order, ranks @ in_order[::-1]) > _NEARLY_ALL * (ranks @ ranks))


def _is_counter(column: Profile) -> bool:
    """Whether it rises through the table, or in equal steps through each of its series."""
    if _goes_one_way(column.values):
        # A table may also be sorted by a measurement, which its tails give away.
        distinct = len(column.counts)
        counts_up = distinct < MIN_VALUES or float(column.present.max()) <= distinct
        return is_even(column.present) or (column.is_whole and counts_up)
    steps = np.diff(column.present)
    steps = steps[steps != 0]
    if not len(steps):
        return False
    return float(np.isclose(steps, np.median(steps), atol=0).mean()) > _NEARLY_ALL


def _is_stamp(column: Profile) -> bool:
    """Years, 20260131 and seconds since 1970: large, and close together for their size."""
    low, high = np.quantile(column.present, [0.02, 0.98])
    if 1900 <= low <= high <= 2100:
        return bool(high - low < _MANY_YEARS)
    is_day = all(re.fullmatch(r"(19|20)\d\d[01]\d([0-3]\d)?", f"{end:.0f}") for end in (low, high))
    return bool(low > 10_000 and high < 1.1 * low and (is_day or is_even(column.present)))


def _filled_range(column: Profile) -> tuple[int, int] | None:
    """The ends of a range of whole numbers that are all about as frequent, its ends aside."""
    distinct, counts = np.unique(column.present, return_counts=True)
    usual = counts > counts.max() / 20
    distinct, inner = distinct[usual], counts[usual][1:-1]
    if distinct[0] == 1 and distinct[-1] in _YEAR_ENDS and (np.diff(distinct) > 1).sum() == 1:
        return 1, len(distinct)  # It runs through a new year.
    is_flat = not len(inner) or inner.var() <= inner.mean() ** 2 / 16 + 2 * inner.mean()
    if column.is_whole and is_flat and len(distinct) >= 0.9 * (np.ptp(distinct) + 1):
        return int(distinct[0]), int(distinct[-1])
    return None


def _may_be_calendar(ends: tuple[int, int] | None) -> bool:
    """Without dates to compare with, 1 to 6 may as well be months as a measurement."""
    if ends is None or ends in _WHOLE_CYCLES:
        return False
    low, high = ends
    return low >= 1 and (high <= 53 or high <= min(low + 31, 366))


def _drifts(values: pd.Series, role: Role) -> bool:
    """Whether late rows bring new categories, or a level wanders as the weather does."""
    if role is Role.CATEGORY:
        late = values.iloc[len(values) * 3 // 4 :]
        return bool((late.duplicated() & ~late.isin(values.iloc[: -len(late)])).mean() > _NEW_SHARE)
    ranks = values.rank()
    levels = ranks.groupby(np.arange(len(ranks)) * _STRETCHES // len(ranks)).mean()
    return bool(levels.var() > (_WANDER + 3 * _STRETCHES / len(ranks)) * ranks.var())
