"""Read cells as dates and times."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.files.arrays import Array, map_distinct, only, try_cast, whole
from outlier_checks.files.cells.ambiguity import AmbiguousError, SettingVote
from outlier_checks.files.cells.clock import CLOCK, ZONE, clock_seconds, offset_seconds, spell_time
from outlier_checks.files.cells.days import (
    DAY,
    DEFAULT_MIN_YEAR,
    day_number,
    get_date_orders,
    spell_day,
)
from outlier_checks.files.cells.dtypes import declared_zone
from outlier_checks.files.cells.style import Hints, Style
from outlier_checks.spec.file_settings import how_to_set

DATE = re.compile(f"^(?P<day>{DAY})(?:(?P<gap>T|,? +){CLOCK}{ZONE})?$")
ISO_DATE = re.compile("^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}[-+:.0-9]*Z?)?$")


@dataclass(frozen=True)
class Date(Style):
    order: str | None
    """None while no date has shown it."""
    min_year: int | None
    zoned: bool
    offset: int
    """Seconds east of UTC."""
    digits: int
    """Of a second's fraction: 6, or 9, with which dates reach only from 1678 to 2261."""
    dtype: str | None
    lenient: bool = False
    """Whether other offsets and finer fractions are read too, and so are lost."""
    model: str = field(default="2026-03-31", compare=False)

    @property
    def expected(self) -> str:
        kind = "a date with a time zone" if self.zoned else "a date"
        if (zone := declared_zone(self.dtype)) and not self.zoned:
            kind = f"one moment in {zone}"
        return f"{'a date without a time' if self.dtype == 'date' else kind}, such as {self.model}"

    @property
    def round_trip_pattern(self) -> str:
        return ISO_DATE.pattern

    def read(self, cells: Array) -> Array:
        hours, minutes = divmod(abs(self.offset) // 60, 60)
        own = f"{'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}" if self.offset else "UTC"
        kind = pa.timestamp("ns" if self.digits == 9 else "us", own if self.zoned else None)
        same_offset = pc.all(pc.ends_with(cells, own if self.offset else "Z")).as_py()
        values = try_cast(cells, kind) if same_offset or self.lenient or not self.zoned else None
        if values is None:
            encoded = whole(cells).dictionary_encode()
            ticks = self._ticks(pc.extract_regex(encoded.dictionary, DATE.pattern))
            values = ticks.cast(kind).take(encoded.indices)
        if zone := declared_zone(self.dtype):
            if not self.zoned:
                # A clock time that daylight saving skips or repeats names no one moment.
                local = values.to_pandas().dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
                values = pa.array(local)
            return values.cast(pa.timestamp(kind.unit, zone))
        if self.dtype == "date":
            is_midnight = pc.equal(pc.floor_temporal(values, unit="day"), values)
            return only(is_midnight, values).cast(pa.date32())
        return values

    def _ticks(self, parts: Array) -> Array:
        days, clocks, halves, fractions, zones = (
            pc.struct_field(parts, name) for name in ("day", "clock", "half", "fraction", "zone")
        )
        parse_day = partial(day_number, order=self.order, min_year=self.min_year)
        days = map_distinct(days, parse_day, pa.int64())
        clocks = pc.binary_join_element_wise(clocks, halves, "")
        seconds = pc.add(pc.multiply(days, 86_400), map_distinct(clocks, clock_seconds, pa.int64()))
        offsets = map_distinct(zones, offset_seconds, pa.int64())
        # Cells with and without a zone cannot be compared, so the rarer kind is bad.
        good = pc.equal(pc.not_equal(zones, ""), self.zoned)
        if not self.lenient:
            fits = pc.less_equal(pc.binary_length(pc.ascii_rtrim(fractions, "0")), self.digits)
            good = pc.and_(pc.and_(good, fits), pc.equal(offsets, self.offset))
        if self.digits == 9:
            good = pc.and_(good, pc.less(pc.abs(seconds), 9 * 10**9))
        seconds = only(good, pc.subtract(seconds, offsets))
        fractions = pc.utf8_slice_codeunits(pc.utf8_rpad(fractions, 9, "0"), 0, self.digits)
        return pc.add(pc.multiply(seconds, 10**self.digits), fractions.cast(pa.int64()))

    def spell(self, values: Array) -> Array:
        model = DATE.match(self.model)
        assert model is not None

        def spell_one(value: object) -> str:
            day, time = spell_time(value, model)
            return spell_day(day, model["day"], self.order or "dmy", self.min_year) + time

        return map_distinct(values, spell_one, pa.string())


def date_styles(cells: list[str], dtype: str | None, hints: Hints) -> list[Date]:
    """The style that loses nothing of these cells, and then the more lenient ones."""
    dates = {at: found for at, cell in enumerate(cells) if (found := DATE.match(cell))}
    zones = [found["zone"] for found in dates.values() if found["zone"]]
    zoned = len(zones) > len(dates) / 2
    is_fine = any(len((found["fraction"] or "").rstrip("0")) > 6 for found in dates.values())
    offset = (offset_seconds(zones[0]) or 0) if zoned else 0
    settings = hints.settings
    style = Date(settings.date_order, settings.min_year, zoned, offset, 9 if is_fine else 6, dtype)
    days = {at: found["day"] for at, found in dates.items()}
    distinct_days = set(days.values())
    min_year = style.min_year or DEFAULT_MIN_YEAR
    if not style.order and any(day_number(day, None, min_year) is None for day in distinct_days):
        style = replace(style, order=_select_order(style, cells, list(distinct_days)))
    if style.min_year is None:
        _check_century(style, distinct_days)
    # The shortest shows whether numbers are padded with zeros.
    valid = (
        cells[at] for at, day in days.items() if day_number(day, style.order, min_year) is not None
    )
    style = replace(style, model=min(valid, key=len, default=style.model))
    lenient = replace(style, lenient=True, offset=0)
    return [style, lenient, replace(lenient, digits=6)]


def _select_order(style: Date, cells: list[str], days: list[str]) -> str:
    """Return the order of day, month and year in the sample `cells`, or raise `AmbiguousError`."""
    orders = get_date_orders(days)
    style = replace(style, lenient=True, dtype=None, min_year=style.min_year or DEFAULT_MIN_YEAR)
    advice = how_to_set("date_order", *orders)
    vote = SettingVote(
        "date_order",
        f"is ambiguous: too few dates show the order of day and month; {advice}",
        {order: replace(style, order=order) for order in orders},
        # No locale writes the month first in a date with dots.
        default="dmy" if all("." in day for day in days) else None,
    )
    return vote.decide_from_sample(cells)


def _check_century(style: Date, days: set[str]) -> None:
    """Raise `AmbiguousError` if one of `days` has a two-digit year that needs `min_year`."""
    for day in days:
        is_valid = day_number(day, style.order, DEFAULT_MIN_YEAR) is not None
        if is_valid and day_number(day, style.order, None) is None:
            style = replace(style, lenient=True, dtype=None)
            advice = how_to_set("min_year", 1940, DEFAULT_MIN_YEAR)
            message = f"is ambiguous: its year may be in either century; {advice}"
            candidates = {year: replace(style, min_year=year) for year in (DEFAULT_MIN_YEAR, 1940)}
            raise AmbiguousError(SettingVote("min_year", message, candidates))
