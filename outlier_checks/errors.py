"""Every exception this package raises, under one root."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

ROWS_KEPT = 20
_PASSWORD = re.compile(r"(://[^/:@\s]{0,200}):[^@\s]{1,500}@")


class OutlierChecksError(Exception):
    """The root. Each of its `args` is a line that says where, what, and what to do."""

    def __init__(self, *lines: object) -> None:
        super().__init__(*(_PASSWORD.sub(r"\1:***@", str(line)) for line in lines))

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class SpecError(OutlierChecksError, ValueError):
    """A schema has mistakes; `args` lists them all."""


class BaselineError(OutlierChecksError):
    """A baseline cannot be fitted, read, or used with this schema."""


class FileError(OutlierChecksError):
    """A file cannot be read or written."""


class DatabaseError(OutlierChecksError):
    """A database cannot be reached, or a table in it cannot be read or written."""


class DataError(OutlierChecksError, ValueError):
    """The data does not suit a rule: a missing column, say, or text where numbers belong."""


class CannotFitError(DataError):
    """A method cannot be fitted on these rows. The message completes "unjudged: ..."."""


class RunFailedError(OutlierChecksError):
    """The cleaned table of a failed run was asked for."""


class MissingExtraError(OutlierChecksError, ImportError):
    """An optional dependency is not installed."""


@dataclass(frozen=True, eq=False, repr=False)
class Problem(str):
    """Something that fails a run apart from outliers: a message, with its place attached."""

    message: str
    check: str
    """What found it: a Pandera check, a rule's name, or "file"."""
    column: str | None = None
    rows: tuple[int, ...] = ()
    """Positions of the first rows at fault, where they are known."""
    line: int | None = None
    """The line of the file, for a record that never became a row."""
    about_type: bool = False
    """Whether it concerns nulls or the dtype, which a cell that could not be read also upsets."""
    row_count: int = 0
    wording: tuple[str, str] | None = None
    """What stands before and after the `row_count` in the message, if it has one."""

    def __new__(cls, message: str, *_: object, **__: object) -> Problem:
        return super().__new__(cls, message)

    @classmethod
    def in_rows(cls, before: str, count: int, after: str, **fields: Any) -> Problem:
        message = f"{before} in {count_of(count, 'row')}{after}"
        return cls(message, row_count=count, wording=(before, after), **fields)

    def joined(self, later: Problem) -> Problem:
        """With the same problem in a later part of the table."""
        if self.wording is None or later.wording is None:
            return self
        place = {key: getattr(self, key) for key in ("check", "column", "about_type")}
        rows = (*self.rows, *later.rows)[:ROWS_KEPT]
        before, after = self.wording
        return Problem.in_rows(before, self.row_count + later.row_count, after, rows=rows, **place)


@contextmanager
def wrap_os_error(path: object, verb: str) -> Iterator[None]:
    """Raise an `OSError` as a `FileError` that says which action on `path` failed."""
    try:
        yield
    except OSError as error:
        raise FileError(f"{path}: cannot {verb}: {error.strerror or error}") from error


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined_by_and(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """The end of a message about an unknown name: the nearest choice, or else the choices."""
    shown = list(dict.fromkeys(map(str, choices)))
    names = {name.casefold(): name for name in reversed(shown)}
    if nearest := difflib.get_close_matches(str(word)[:100].casefold(), names, n=1):
        return f'; did you mean "{names[nearest[0]]}"?'
    more = f" and {len(shown) - 24} more" if len(shown) > 24 else ""
    return f"; choose from {', '.join(shown[:24])}{more}" if shown else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'this needs the "{extra}" extra; in a checkout of outlier-checks, run: '
            f'pip install ".[{extra}]"'
        ) from error
