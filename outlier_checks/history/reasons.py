"""Say why a batch is unusual: one plain reason for each cause, however many metrics it moved."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from outlier_checks.errors import count_of, joined_by_and
from outlier_checks.history.bands import Band, Bands
from outlier_checks.history.record import Kind

_SHARES = {"zeros": "zero or empty", "numbers": "numeric"}
_MOST_LISTED = 5
_SIDE_EFFECT = 2.0
"""When rows are lost or added, other columns shift too, by up to so many times their limit."""

_Flagged = dict[str | None, list[Band]]
"""The flagged metrics of each column, the likeliest cause first. None is the whole batch."""


def explained(bands: Bands, key: Sequence[str]) -> Bands:
    """The bands, with a reason on each flagged one. Those with one cause share one reason."""
    flagged: _Flagged = defaultdict(list)
    for band in sorted((band for band in bands.values() if band.excess > 1), key=_precedence):
        flagged[band.metric.column].append(band)
    bands = dict(bands)
    for reason, columns in _causes(dict(flagged), key):
        for column in columns:
            bands.update({band.metric: band._replace(reason=reason) for band in flagged[column]})
    return bands


def _causes(flagged: _Flagged, key: Sequence[str]) -> Iterator[tuple[str, list[str | None]]]:
    """Each reason and the columns that it accounts for, which leave `flagged` as it goes."""
    while flagged:
        # Repeated rows come last: rows look alike when a column has lost its values.
        name = min(flagged, key=lambda name: _rank(flagged[name][0]))
        own = flagged.pop(name)
        others = {column: found[0] for column, found in flagged.items()}
        lead = own[0]
        reason = _say(lead, key)
        if lead.metric.kind == "rows" or _has_vanished(lead):
            effects = [column for column, band in others.items() if _may_follow_rows(band)]
            reason = _say_with_effects(own, [others[column] for column in effects], key)
        elif effects := [c for c, found in flagged.items() if _are_swapped(own, found)][:1]:
            reason = f"{name} and {effects[0]} seem swapped: each has the other's usual size"
        elif effects := [column for column, band in others.items() if _are_alike(lead, band)]:
            reason = _say_of_several([lead, *(others[column] for column in effects)])
        if None in others and any(map(_has_lost_values, own)):
            effects.append(None)
        for column in effects:
            del flagged[column]
        yield reason, [name, *effects]


def _precedence(band: Band) -> tuple[int, bool, float]:
    """Of a column's flagged metrics, the first in this order is the likeliest cause of the rest."""
    kind = band.metric.kind
    if kind == "distinct" and band.value == 1:
        kind = "numbers"  # A stuck column explains as much as one that has turned into text.
    return get_args(Kind).index(kind), band.value > 0, -abs(band.value - band.expected)


def _rank(band: Band) -> tuple[bool, bool, bool, float]:
    """The order in which columns are tried as the cause, by their first flagged metrics."""
    kind = band.metric.kind
    return kind != "rows", kind == "repeated", not _has_vanished(band), -band.excess


def _has_vanished(band: Band) -> bool:
    return band.metric.kind == "category" and band.value < band.expected / 4


def _may_follow_rows(band: Band) -> bool:
    if band.metric.kind == "distinct":
        return band.value > 1
    if band.metric.kind in ("size", "zeros", "negative"):
        return band.excess < _SIDE_EFFECT
    return band.metric.kind == "category"


def _has_lost_values(band: Band) -> bool:
    if band.metric.kind == "missing":
        return band.value > band.expected
    return band.metric.kind == "distinct" and band.value < band.expected


def _are_swapped(ones: Sequence[Band], others: Sequence[Band]) -> bool:
    sizes = [band for band in (*ones, *others) if band.metric.kind == "size"]
    return len(sizes) == 2 and all(a.lower <= b.value <= a.upper for a, b in (sizes, sizes[::-1]))


def _are_alike(one: Band, other: Band) -> bool:
    """As when a join fails for several columns, or every amount arrives in cents."""
    if one.metric.kind == other.metric.kind == "size":
        return math.isclose(one.value / one.expected, other.value / other.expected, rel_tol=0.1)
    both_missing = all(b.metric.kind == "missing" and b.value > b.expected for b in (one, other))
    return both_missing and abs(one.value - other.value) < 0.05


def _say(band: Band, key: Sequence[str]) -> str:
    kind, column, category = band.metric
    usual = f"usual {band.season}".strip()
    if kind == "size":
        return f"{column} is {_factor(band)} its usual size"
    if kind == "rows":
        lower, upper = math.ceil(band.lower), math.floor(band.upper)
        return f"{count_of(int(band.value), 'row')}, where {lower:,} to {upper:,} are {usual}"
    if kind == "distinct":
        found = f"has {band.value:,.0f} distinct values"
        if band.value == 1:
            found = "is stuck at one value"
        return f"{column} {found}, where about {band.expected:,.0f} is {usual}"
    share, expected = percent(band.value), percent(band.expected)
    if band.is_new and expected != "0%":
        expected = f"at most {expected}"
    where = f"where {expected} is {usual}"
    if kind == "repeated":
        what = f"the {listed(key)} of another" if key else "another"
        return f"{share} of rows repeat {what}, {where}"
    if kind == "category":
        return f'{column} is "{category}" in {share} of rows, {where}'
    return f"{column} is {share} {_SHARES.get(kind, kind)}, {where}"


def _say_with_effects(own: Sequence[Band], effects: Sequence[Band], key: Sequence[str]) -> str:
    """For a change in the rows or a vanished category: one detail, and the columns that moved."""
    lead, *rest = own
    details = [b for b in rest if b.metric.kind != "distinct" and b.value > b.expected]
    details += filter(_has_vanished, effects)
    reason = _say(lead, key)
    if details:
        reason += f", and {_say(details[0], key)}"
        effects = [band for band in effects if band is not details[0]]
    if moved := [band.metric.column for band in effects if band.metric.kind != "distinct"]:
        reason += f" ({listed(moved)} moved too)"
    return reason


def _say_of_several(bands: Sequence[Band]) -> str:
    names = listed([band.metric.column for band in bands])
    if bands[0].metric.kind == "size":
        return f"{names} are about {_factor(bands[0])} their usual size"
    usual = percent(max(band.expected for band in bands))
    return f"{names} are about {percent(bands[0].value)} missing, where at most {usual} is usual"


def _factor(band: Band) -> str:
    if band.value < band.expected / 10:
        return f"1/{_rounded(band.expected / band.value)} of"
    return f"{_rounded(band.value / band.expected)} times"


def percent(share: float) -> str:
    share = round(share, 6)
    return f"{share:.1%}" if 0.995 <= share < 1 else f"{_rounded(100 * share)}%"


def listed(names: Sequence[object]) -> str:
    shown = [str(name) for name in names[:_MOST_LISTED]]
    if len(names) > _MOST_LISTED:
        shown.append(f"{len(names) - _MOST_LISTED:,} more")
    return joined_by_and(shown)


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if 10 <= number < 1e15 else f"{number:.2g}"
