"""What each column is for, judged by its values: a measurement, a category, an id or a clock."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import pandas as pd

from outlier_checks.detectors import Auto, Floats, Mask
from outlier_checks.errors import DataError
from outlier_checks.judging.column import read_quantity
from outlier_checks.judging.encoding import Encoding
from outlier_checks.judging.labels import factorize

MIN_VALUES = 10
_MOST_CATEGORIES = 1000
_CODE_SHARE = 0.01
"""A far value in more than this share of the rows is a code for missing."""
_MIN_CODE_ROWS = 5
_MIN_ROWS_OF_NINES = 3
"""A value such as -7999 or 999.9 needs fewer rows to count as a code."""
_MAX_TYPO_SHARE = 0.1
"""A column is numeric if at most this share of its cells with digits are not numbers."""
_GRADE_SHARE = 0.002
_LARGEST = 1e150
_DATE = r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}"
_PERIOD = (
    r"(?i)\d{4}[-/ ]?[qwm]?\d\d?$|(q[1-4]|w\d\d|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?"
    r"|july?|aug(ust)?|sep(tember)?|oct(ober)?|nov(ember)?|dec(ember)?)[-/ ]?\d*$"
)


class Role(Enum):
    """The values are how the schema's comments speak of the columns."""

    MEASUREMENT = "measurements"
    CALENDAR = "small whole numbers, which may be parts of a date"
    CATEGORY = "categories that are in the key, or of which new ones are usual"
    CLOCK = "they move on with time"
    CONSTANT = "one value, which the next batch may not share"
    ID = "ids or free text"
    TEXT_NUMBERS = "numbers held as text: convert them"
    EMPTY = "too few values"
    UNREADABLE = "lists, mappings or bytes, or names that repeat or that a schema cannot write"


@dataclass(eq=False)
class Profile:
    """One column, and what is known of it so far."""

    name: Hashable
    role: Role
    values: Floats = field(default_factory=lambda: np.empty(0))
    """Its numbers, or a code for each label. NaN where missing, or where it looks wrong."""
    ignore: list[float | str] = field(default_factory=list)
    """What it holds in place of a missing value."""
    dates: pd.Series | None = None
    drifts: bool = False
    has_outliers: bool = False
    """Whether `auto` flagged some values, which are NaN in `values`."""

    @property
    def present(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def counts(self) -> Floats:
        """The rows of each distinct value, from the lowest value up."""
        return np.unique(self.present, return_counts=True)[1].astype(float)

    @property
    def is_whole(self) -> bool:
        return bool(np.mean(self.present % 1 == 0) > 0.98)


def profile(table: pd.DataFrame, name: Hashable, parses_text: bool) -> Profile:
    """The role that a column has when seen alone."""
    if type(name) not in (str, int) or (series := table[name]).ndim > 1:
        return Profile(name, Role.UNREADABLE)
    if series.count() < MIN_VALUES:
        return Profile(name, Role.EMPTY)
    with suppress(DataError, UnicodeError):
        if not isinstance(series.dtype, pd.CategoricalDtype):
            return _quantity(series, [])
    with suppress(DataError, UnicodeError):
        return _numbers_among_words(series, parses_text) or labelled(series)
    return Profile(name, Role.UNREADABLE)


def _quantity(series: pd.Series, ignore: list[float | str]) -> Profile:
    column = read_quantity(series)
    values = np.array(Encoding(column.kind).encode(column, log=False))
    if column.kind == "date":
        dates = pd.Series(column.raw.view(f"M8[{column.unit}]")).mask(np.isnan(values))
        local = dates.dt.tz_localize("UTC").dt.tz_convert(column.zone)
        return Profile(series.name, Role.CLOCK, values, dates=local)
    values[np.abs(values) > _LARGEST] = np.nan
    found = Profile(series.name, Role.MEASUREMENT, values, ignore)
    if len(found.present) < MIN_VALUES:
        return Profile(series.name, Role.EMPTY)
    if len(found.counts) == 1:
        found.role = Role.CONSTANT
    elif column.kind == "number":
        codes = _missing_codes(found.present)
        values[np.isin(values, codes)] = np.nan
        # In the column's own precision, a float32 reads -999.9 and not -999.9000244140625.
        written = map(float, codes.astype(column.raw.dtype).astype(str))
        ignore += [int(code) if code.is_integer() else code for code in written]
    is_wrong = Auto().flag(values)
    if column.kind == "number" and not ignore and _has_outlying_grade(values, is_wrong):
        return labelled(series)
    values[is_wrong] = np.nan
    found.has_outliers = bool(is_wrong.any())
    return found


def _has_outlying_grade(values: Floats, is_wrong: Mask) -> bool:
    """Whether these are a few grades, such as years of school, of which `auto` flags a real one.

    A real grade has many rows, and lies nearer to the other grades than they span.
    """
    grades = np.unique(values[~is_wrong & ~np.isnan(values)])
    if not 0 < len(grades) < MIN_VALUES:
        return False
    flagged, counts = np.unique(values[is_wrong], return_counts=True)
    is_near = np.maximum(grades[0] - flagged, flagged - grades[-1]) < np.ptp(grades)
    is_common = counts >= max(MIN_VALUES, _GRADE_SHARE * len(values))
    return bool((is_near & is_common).any())


def _numbers_among_words(series: pd.Series, parses_text: bool) -> Profile | None:
    """A word such as n/a means missing. One with a digit is a typo, for the rule to report."""
    is_text = series.map(lambda cell: isinstance(cell, str)).to_numpy(bool)
    text = series.astype(str).where(series.notna())
    numbers = pd.to_numeric(text.mask(text.str.match(r"0\d", na=False)), errors="coerce")
    words = text[numbers.isna()].dropna()
    is_typo = words.str.contains(r"\d")
    max_typos = max(1, _MAX_TYPO_SHARE * (numbers.count() + is_typo.sum()))
    if len(words) > numbers.count() or is_typo.sum() > max_typos:
        return None
    if numbers.nunique() < MIN_VALUES or series.dtype == "category":
        return None
    if (is_text & numbers.notna()).any() and not parses_text:
        return Profile(series.name, Role.TEXT_NUMBERS) if (numbers % 1).any() else None
    return _quantity(numbers, sorted(set(words[~is_typo & is_text[words.index]])))


def _missing_codes(values: Floats) -> Floats:
    """Far values that repeat too often to be slips."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < MIN_VALUES:
        return np.empty(0)
    # `auto` takes a value in more than a quarter of the rows for a real one, so thin those out.
    thinned = np.minimum(counts, (len(values) - counts.max()) // 10 + 3)
    fences = Auto().fit(distinct.repeat(np.where(distinct == 0, counts, thinned)))
    ends_in_nines = np.abs(distinct) % 100 >= 99
    is_often = counts >= np.where(ends_in_nines, _MIN_ROWS_OF_NINES, _MIN_CODE_ROWS)
    is_often &= (counts > _CODE_SHARE * len(values)) & (counts < len(values) / 2)
    is_far = (distinct < fences.lower) | (distinct > fences.upper)
    return np.asarray(distinct[is_often & is_far & (distinct != 0)])


def labelled(series: pd.Series) -> Profile:
    """The profile of a column whose values are names, whatever their type."""
    codes, labels = factorize(series)
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    found = Profile(series.name, Role.CATEGORY, np.where(codes < 0, np.nan, codes))
    texts, used = pd.Series(labels.astype(str)), np.count_nonzero(counts)

    def mostly(chosen: pd.Series) -> bool:
        return bool(counts[chosen.to_numpy(bool)].sum() > 0.9 * counts.sum())

    if mostly(texts.str.match(_DATE)):
        found.role = Role.CLOCK
        dates = pd.to_datetime(texts.str[:19], format="ISO8601", errors="coerce", utc=True)
        if mostly(dates.notna()):
            found.dates = dates.reindex(codes).reset_index(drop=True)
            seconds = (found.dates - found.dates.min()).dt.total_seconds()
            found.values = np.asarray(seconds, np.float64)
    elif used == 1:
        found.role = Role.CONSTANT
    elif mostly(texts.str.match(_PERIOD)) and texts[counts > 0].str.contains(r"\D").any():
        found.role = Role.CLOCK
    elif used > min(_MOST_CATEGORIES, counts.sum() / 2):
        found.role = Role.ID
    return found
