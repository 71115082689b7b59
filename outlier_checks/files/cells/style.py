"""How a column writes its values."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.files.arrays import Array, map_distinct, matches
from outlier_checks.files.cells.spelling import spell
from outlier_checks.spec.file_settings import FileSettings

MISSING = frozenset(
    {"", "NA", "na", "N/A", "n/a", "#N/A", "#NV", "<NA>", "\\N", "NaT", "None"}
    | {"NaN", "nan", "NAN", "-nan", "null", "NULL", "Null"}
)
"""What means "missing" anywhere but in a column of text."""
_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "falsch", "faux"], False),
}


@dataclass(frozen=True)
class Hints:
    """What the settings and the rest of the file say about a column."""

    settings: FileSettings
    decimals_seen: frozenset[str] = frozenset()
    """The decimal marks that the file's columns show beyond doubt."""
    delimiter: str | None = None


@dataclass(frozen=True)
class Style:
    """Reads each cell by itself, so that a column reads the same however it is cut in blocks."""

    @property
    def expected(self) -> str:
        """Completes "... is not" for a bad cell."""
        return "text"

    @property
    def round_trip_pattern(self) -> str:
        """Matches the cells whose text can be recovered from their value."""
        return ""

    def read(self, cells: Array) -> Array:
        """The values of cells without spaces around them; null for a bad cell."""
        raise NotImplementedError

    def spell(self, values: Array) -> Array:
        return spell(values)


@dataclass(frozen=True)
class Text(Style):
    def read(self, cells: Array) -> Array:
        """Accents are joined to their letters, so that text from macOS equals other text."""
        if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
            return cells
        if not pc.any(matches(cells, r"\p{Mn}")).as_py():
            return cells
        return map_distinct(cells, partial(unicodedata.normalize, "NFC"), cells.type)


@dataclass(frozen=True)
class Truth(Style):
    declared: bool = True
    """If not, only "true" and "false" are truth values."""

    @property
    def expected(self) -> str:
        return "true or false"

    def read(self, cells: Array) -> Array:
        truths = _TRUTHS if self.declared else {"true": True, "false": False}
        return map_distinct(cells, lambda cell: truths.get(cell.lower()), pa.bool_())
