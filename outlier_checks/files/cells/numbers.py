"""Read cells as numbers."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.files.arrays import (
    Array,
    holds_any,
    joined,
    map_distinct,
    matches,
    only,
    try_cast,
)
from outlier_checks.files.cells.ambiguity import SettingVote
from outlier_checks.files.cells.dtypes import integer_type
from outlier_checks.files.cells.marks import (
    MINUS,
    NUMBER,
    OTHER_MARK,
    SPACERS,
    find_ambiguous_mark,
    get_default_mark,
    get_usual_mark,
    usual_sign,
    without_sign,
)
from outlier_checks.files.cells.spelling import spell
from outlier_checks.files.cells.style import Hints, Style
from outlier_checks.spec.file_settings import how_to_set

_CODE = r"^(?:-?0[0-9]|\+[0-9 ]{7,}$|[0-9]{20})"
"""Ids and phone numbers, which a number type would alter."""
_FLOAT, _INTEGERS = pa.float64(), (pa.int64(), pa.uint64())


@dataclass(frozen=True)
class Number(Style):
    type: pa.DataType = _FLOAT
    decimal: str = "."
    before: str = ""
    after: str = ""
    """A currency or percent sign, on one side or the other."""
    declared: bool = False
    """Whether the schema asks for integers, so that 3.0 is one."""
    refuses_codes: bool = False
    form: str | None = None
    """A pattern for the digits, by which a number has only one spelling."""
    exact: bool = False
    """Whether a cell is bad if a float would lose some of its digits."""
    undecided_marks: str = ""
    """A cell with one of these is bad, since the sample has not shown what the mark means."""

    @property
    def expected(self) -> str:
        if self.declared:
            return "a whole number" + ("" if self.type == pa.int64() else f" that fits {self.type}")
        if sign := (self.before + self.after).strip():
            return f"a number in {sign}, as the column's others are"
        return "a number with a decimal comma" if self.decimal == "," else "a number"

    @property
    def round_trip_pattern(self) -> str:
        return f"^(?:0|-?[1-9][0-9]*|-?[0-9]+[{self.decimal}][0-9]+)(?:e-[0-9]+)?$"

    def read(self, cells: Array) -> Array:
        if self.undecided_marks and holds_any(cells, self.undecided_marks):
            cells = only(pc.invert(matches(cells, f"[{self.undecided_marks}]")), cells)
        if self.refuses_codes:
            cells = only(pc.invert(matches(cells, _CODE)), cells)
        cells = self._unsigned(cells)
        # Arrow reads 0x10 as an integer.
        may_cast = pa.types.is_integer(self.type) and not holds_any(cells, "xX")
        if may_cast and (integers := try_cast(cells, self.type)) is not None:
            return integers
        plain, floats = _plain(cells, self.decimal)
        if self.form:
            plain = only(matches(plain, self.form), plain)
        if pa.types.is_decimal(self.type):
            return plain.cast(self.type)
        if pa.types.is_integer(self.type):
            plain = plain if self.declared else only(matches(plain, "^-?[0-9]+$"), plain)
            return _integers(plain, only(plain.is_valid(), floats), self.type)
        is_good = _is_exact(plain, floats) if self.exact else plain.is_valid()
        return only(is_good, floats) if self.exact or self.form else floats

    def _unsigned(self, cells: Array) -> Array:
        if not (sign := (self.before + self.after).strip()):
            return cells
        if sign == "%":
            # A bare 0.5 among percentages may well be a share.
            cells = only(pc.match_substring(cells, "%"), cells)
        cells = pc.replace_substring_regex(cells, r"^\((.*)\)$", r"-\1")
        sign = re.escape(sign)
        return pc.replace_substring_regex(cells, rf"^([-+]?){sign}\pZ?|\pZ?{sign}$", r"\1")

    def spell(self, values: Array) -> Array:
        texts = pc.replace_substring(spell(values), ".", self.decimal)
        return pc.replace_substring_regex(texts, "^(-?)(.+)", rf"\1{self.before}\2{self.after}")


def number_styles(
    cells: list[str], dtype: str | None, hints: Hints, like: Number, one_spelling: bool = False
) -> list[Number]:
    """The styles that these cells suggest, from the narrowest type to the widest.

    With `one_spelling`, each style spells a number in one way only, so 1.1 and 1.10 share none.
    """
    before, after = usual_sign(cells)
    bare = list(map(without_sign, cells)) if before or after else cells
    style = _with_decimal_mark(replace(like, before=before, after=after), cells, bare, hints)
    dtype = (dtype or "").lower()
    if declared := integer_type(dtype):
        return [replace(style, type=pa.from_numpy_dtype(declared), declared=True)]
    if dtype.startswith(("float", "double")) or not cells:
        return [style]
    fractions = re.findall(rf"[{style.decimal}](\d*)", " ".join(bare))
    places = min(max(map(len, fractions), default=0), 30)
    whole = f"^-?[0-9]{{1,{38 - places}}}"
    decimal = replace(style, type=pa.decimal128(38, places), form=rf"{whole}(\.\d{{0,{places}}})?$")
    if dtype.startswith("decimal"):
        return [decimal]
    integers = [replace(style, type=kind) for kind in _INTEGERS if not fractions]
    if one_spelling:
        fixed = rf"{whole}\.\d{{{places}}}$"
        shortest = [rf"{whole}(\.\d*[1-9])?(e-\d+)?$", rf"{whole}(\.0|\.\d*[1-9]|[.\d]*e-\d+)$"]
        floats = [replace(style, form=form) for form in shortest]
        return [*integers, *floats, replace(decimal, form=fixed)]
    return [*integers, style, decimal] if like.exact else [*integers, style]


def _with_decimal_mark(
    style: Number, cells: list[str], unsigned_cells: list[str], hints: Hints
) -> Number:
    """Return `style` with the decimal mark of the sample `cells`, or raise `AmbiguousError`."""
    if hints.settings.decimal:
        return replace(style, decimal=hints.settings.decimal)
    text = "".join(unsigned_cells)
    absent_marks = "".join(mark for mark in OTHER_MARK if mark not in text)
    if "," in absent_marks and get_usual_mark(hints) == ".":
        return replace(style, undecided_marks=",")
    if len(absent_marks) == len(OTHER_MARK):
        return replace(style, undecided_marks=absent_marks)
    # "3,4" does not show that 3.835 is a thousand, so only cells with the same mark vote.
    ambiguous_mark = find_ambiguous_mark(unsigned_cells, hints)
    advice = how_to_set("decimal", '"."', '","')
    vote = SettingVote(
        "decimal",
        f"is ambiguous: its separator may mark decimals or thousands; {advice}",
        {mark: Number(decimal=mark, before=style.before, after=style.after) for mark in OTHER_MARK},
        required_text=ambiguous_mark,
        default=get_default_mark(ambiguous_mark, hints),
    )
    return replace(style, decimal=vote.decide_from_sample(cells), undecided_marks=absent_marks)


def _plain(cells: Array, decimal: str) -> tuple[Array, Array]:
    """The cells as Arrow spells numbers, and as floats; both are null for a bad cell."""
    content = bytes(joined(cells))

    def holds(mark: str) -> bool:
        # The search for one byte is much the quicker.
        return mark.encode()[0] in content and mark.encode() in content

    separators = list(filter(holds, OTHER_MARK[decimal] + SPACERS))
    plain = cells
    for old, new in [*((mark, "") for mark in separators), (",", "."), (MINUS, "-"), ("+", "")]:
        if holds(old):
            plain = pc.replace_substring(plain, old, new)
    # Without separators to misplace, the cast is check enough.
    if not separators and not any(map(holds, "+nN")):
        floats = try_cast(plain, _FLOAT)
        if floats is not None:
            return plain, floats
    plain = only(matches(cells, NUMBER[decimal].pattern), plain)
    return plain, plain.cast(_FLOAT)


def _is_exact(plain: Array, floats: Array) -> Array:
    def round_trips(text: str) -> bool:
        digits = len(Decimal(text).as_tuple().digits)
        return Decimal(f"{float(text):.{digits - 1}e}") == Decimal(text)

    long = only(pc.greater(pc.binary_length(plain), sys.float_info.dig), plain)
    unsure = only(pc.not_equal(long, only(long.is_valid(), floats).cast(pa.string())), plain)
    return pc.coalesce(map_distinct(unsure, round_trips, pa.bool_()), plain.is_valid())


def _integers(plain: Array, floats: Array, target: pa.DataType) -> Array:
    limits = np.iinfo(target.to_pandas_dtype())

    def exactly(text: str) -> int | None:
        number = Decimal(text)
        return int(number) if limits.min <= number <= limits.max and number % 1 == 0 else None

    # A float is inexact past 2**53, so larger numbers are read from their text.
    small = pc.less(pc.abs(floats), min(2**53, limits.max))
    fits = pc.and_(pc.equal(pc.floor(floats), floats), pc.greater_equal(floats, float(limits.min)))
    large = only(pc.and_(pc.invert(small), pc.is_finite(floats)), plain)
    return pc.coalesce(
        only(pc.and_(small, fits), floats).cast(target), map_distinct(large, exactly, target)
    )
