"""Match a file's column names to what the schema asks for."""

from __future__ import annotations

import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from outlier_checks.needs import ColumnNeed
from outlier_checks.spec.patterns import matches

_VAGUENESS = {"any": 3, "label": 2, "quantity": 1}


def loosely(name: object) -> str:
    """A name without what people vary by accident: case, spacing, the form of accents."""
    name = unicodedata.normalize("NFKC", str(name)).casefold()
    # A header may be written as a comment.
    return " ".join(name.lstrip("# ").split()) or name.strip()


@dataclass(frozen=True)
class Header:
    """A file's columns, by position."""

    names: list[str]
    """As the file has them."""
    labels: list[Hashable]
    """As the frame has them."""
    needs: list[ColumnNeed | None]
    in_frame: list[int]


class Wanted:
    """The needs, indexed by name."""

    def __init__(self, needs: Sequence[ColumnNeed], only_needed: bool) -> None:
        self._only_needed = only_needed and bool(needs)
        self._exact = {str(need.name): need for need in needs if not need.regex}
        self._loose = {loosely(name) for name in self._exact}
        self._patterns = [(str(need.name), need) for need in needs if need.regex]

    def score(self, cells: Sequence[str]) -> int:
        """How many needs these cells would meet as a header."""
        names = {loosely(cell) for cell in cells} if self._loose else set()
        return len(names & self._loose) + sum(
            any(_matching_case(pattern, cell.strip()) for cell in cells)
            for pattern, _ in self._patterns
        )

    def needs(self, name: str) -> bool:
        return loosely(name) in self._loose

    def match(self, names: Sequence[str]) -> Header:
        names = [name if name.strip() else f"Unnamed: {at}" for at, name in enumerate(names)]
        # An exact spelling comes first, so that a file may hold both "a" and "A".
        present = set(names)
        unmet = {loosely(name): need for name, need in self._exact.items() if name not in present}
        named = [self._exact.get(name) or unmet.get(loosely(name)) for name in names]
        labels: list[Hashable] = [
            need.name if need else name if name.strip() in present else name.strip()
            for name, need in zip(names, named, strict=True)
        ]
        for pattern, need in self._patterns:
            if not any(matches(pattern, str(label)) for label in labels):
                labels = [
                    label if taken else _matching_case(pattern, str(label)) or label
                    for label, taken in zip(labels, named, strict=True)
                ]
            named = [
                _merged(earlier, need) if matches(pattern, str(label)) else earlier
                for label, earlier in zip(labels, named, strict=True)
            ]
        in_frame = [at for at, need in enumerate(named) if need or not self._only_needed]
        return Header(names, labels, named, in_frame)


def _matching_case(pattern: str, name: str) -> str | None:
    spellings = dict.fromkeys([name, name.lower(), name.upper(), name.capitalize()])
    return next((spelling for spelling in spellings if matches(pattern, spelling)), None)


def _merged(first: ColumnNeed | None, second: ColumnNeed) -> ColumnNeed:
    if first is None:
        return second
    vague = _VAGUENESS.get(first.kind, 0) > _VAGUENESS.get(second.kind, 0)
    return replace(
        first,
        dtype=first.dtype or second.dtype,
        kind=second.kind if vague else first.kind,
        ignore=first.ignore + second.ignore,
        reads_local_time=first.reads_local_time or second.reads_local_time,
        drops_invalid=first.drops_invalid or second.drops_invalid,
        is_label=first.is_label or second.is_label,
    )
