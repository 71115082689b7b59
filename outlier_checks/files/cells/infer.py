"""Choose a column's style from some of its cells: the type that the schema asks for, or its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.durations import DURATION
from outlier_checks.files.arrays import Array, Positions, matches, only, where
from outlier_checks.files.cells.dates import DATE, ISO_DATE, date_styles
from outlier_checks.files.cells.dtypes import kind_of
from outlier_checks.files.cells.durations import Duration
from outlier_checks.files.cells.marks import ANY_NUMBER, without_sign
from outlier_checks.files.cells.numbers import Number, number_styles
from outlier_checks.files.cells.style import MISSING, Hints, Style, Text, Truth
from outlier_checks.needs import ColumnNeed

_VERSION = re.compile(r"\d\d?\.\d\d?\.\d\d?$")


@dataclass(frozen=True)
class Reading:
    """How one column is to be read."""

    need: ColumnNeed | None
    hints: Hints
    stored: str | None = None
    """"number" or "text", where the format gives each cell a type."""
    lossless: bool = False
    """For another format: a column stays text, as typed, unless a type loses nothing of it."""

    @cached_property
    def kind(self) -> str:
        return kind_of(self.need)

    @property
    def _is_free(self) -> bool:
        return self.kind in ("any", "label")

    @property
    def is_optional(self) -> bool:
        """Whether the column is text if some cell suits no other style."""
        return self.lossless or self._is_free

    @property
    def _must_round_trip(self) -> bool:
        """Whether the column is text in the file, and is converted without the schema asking."""
        return self.lossless and self._is_free and self.stored is None

    def with_setting(self, name: str, value: str) -> Reading:
        settings = self.hints.settings.model_copy(update={name: value})
        return replace(self, hints=replace(self.hints, settings=settings))

    @property
    def drops_mark(self) -> bool:
        """Whether stored numbers must come without a decimal mark, as text cells may differ."""
        return self.kind in ("number", "quantity") and not self.lossless

    @cached_property
    def own_missing(self) -> set[str]:
        ignored = self.need.ignore if self.need and not self.lossless else ()
        return {text.strip() for text in ("", *(self.hints.settings.missing or ()), *ignored)}

    def present(self, cells: Array, style: Style | None = None) -> Array:
        """The cells without the spaces around them, and null where they mean "missing"."""
        missing = self.own_missing
        if not isinstance(style, Text) and not self._must_round_trip:
            missing = missing | MISSING
        cells = pc.utf8_trim_whitespace(cells)
        is_missing = pc.is_in(cells, pa.array(list(missing), cells.type))
        return only(pc.invert(is_missing), cells) if pc.any(is_missing).as_py() else cells

    def takes_floats(self, style: Style) -> bool:
        """Whether a parser's own floats will do for the cells."""
        if not isinstance(style, Number) or any(map(ANY_NUMBER.match, self.own_missing)):
            return False
        is_plain = style in (Number(), Number(undecided_marks=","))
        return is_plain or (self.stored == "number" and style.type == pa.float64())

    def read(self, cells: Array, style: Style) -> tuple[Array, Positions]:
        """The values, and the positions of the bad cells."""
        nowhere = np.zeros(0, np.intp)
        if cells.type == pa.float64():
            is_nan = pc.is_nan(cells)
            return only(pc.invert(is_nan), cells) if is_nan.true_count else cells, nowhere
        if self.lossless and isinstance(style, Text):
            return only(pc.not_equal(cells, ""), cells), nowhere
        cells = self.present(cells, style)
        values = self._convert(cells, style)
        if values.null_count == cells.null_count:
            return values, nowhere
        return values, where(pc.and_(cells.is_valid(), values.is_null()))

    def _convert(self, cells: Array, style: Style) -> Array:
        if self._must_round_trip:
            cells = only(matches(cells, style.round_trip_pattern), cells)
        return style.read(cells)

    def infer(self, cells: list[str]) -> Style:
        """The first style that reads all these cells, or else the one that reads the most.

        Raises `AmbiguousError`.
        """
        best: tuple[int, Style] | None = None
        for style in self._styles(cells):
            if not (misses := self._convert(pa.array(cells, pa.string()), style).null_count):
                return style
            # Of two that fail alike, the later is the more lenient.
            if best is None or misses < best[0] + (type(style) is type(best[1])):
                best = misses, style
        if self.is_optional or self.kind == "text":
            return Text()
        return best[1] if best else Number()

    def _styles(self, cells: list[str]) -> Iterator[Style]:
        dtype = self.need.dtype if self.need else None
        if self._is_free and (self.stored == "text" or not cells):
            return
        if self._may_be("number", cells, _is_number):
            yield from self._number_styles(cells, dtype)
        is_date = ISO_DATE.match if self._must_round_trip else _is_date
        if self._may_be("date", cells, is_date) and not (
            self._is_free and _VERSION.match(cells[0])
        ):
            styles = date_styles(cells, dtype, self.hints)
            yield from styles[:1] if self.lossless else styles
        if not self._is_free and self._may_be("duration", cells, DURATION.match):
            yield Duration("".join(cells[:1]))
        if self.kind == "bool" or self._is_free:
            yield Truth(declared=not self._is_free)

    def _may_be(self, kind: str, cells: list[str], looks_so: Callable[[str], object]) -> bool:
        if self.kind == "quantity":
            return sum(map(bool, map(looks_so, cells))) >= len(cells) / 2
        return self.kind == kind or (self._is_free and all(map(looks_so, cells)))

    def _number_styles(self, cells: list[str], dtype: str | None) -> Iterator[Number]:
        hints, one_spelling = self.hints, self.kind == "label" or (self._is_free and self.lossless)
        like = Number(refuses_codes=self._is_free, exact=self.lossless or one_spelling)
        if self.stored == "number" and not self.drops_mark:
            # Stored numbers have a decimal point, so a comma is in a text cell and is ambiguous.
            hints = Hints(hints.settings.model_copy(update={"decimal": "."}))
            like = replace(like, undecided_marks=",")
        for style in number_styles(cells, dtype, hints, like, one_spelling and not self.stored):
            if pa.types.is_decimal(style.type) and not (dtype or self.lossless):
                yield replace(style, type=pa.float64())
            elif not (self.lossless and (style.before or style.after)):
                yield style


def _is_number(cell: str) -> bool:
    return bool(ANY_NUMBER.match(cell) or ANY_NUMBER.match(without_sign(cell).strip("()")))


def _is_date(cell: str) -> bool:
    return not cell.isdigit() and bool(DATE.match(cell))
