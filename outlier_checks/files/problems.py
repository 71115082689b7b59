"""Word what is wrong in a file, and keep the list short."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from outlier_checks.errors import FileError, Problem

SHOWN = 10
"""How many problems of one kind are listed; the rest are counted."""


@dataclass
class Listing[Entry]:
    """The first few of something, and how many there are."""

    first: list[Entry] = field(default_factory=list)
    count: int = 0

    def extend(self, other: Listing[Entry]) -> None:
        self.first = (self.first + other.first)[:SHOWN]
        self.count += other.count


def capped(
    shown: Iterable[Problem], count: int, kind: str, column: str | None = None
) -> list[Problem]:
    more = Problem(f"and {count - SHOWN:,} more {kind}", "file", column)
    return [*shown, more] if count > SHOWN else list(shown)


def quoted(text: str) -> str:
    """Text from a file, fit for a one-line message."""
    text = text.rstrip("\r\n")
    return json.dumps(text if len(text) <= 80 else f"{text[:77]}...", ensure_ascii=False)


def bad_record(line: int, fault: str, text: str, advice: str = "") -> Problem:
    return Problem(f"line {line}: {fault}: {quoted(text)}{advice}", "file", line=line)


def truncated(name: str, problem: Problem) -> FileError:
    return FileError(f"{name}: the file looks truncated at {problem}")
