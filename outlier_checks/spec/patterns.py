"""A schema's regular expressions. Python's own engine cannot be stopped, and some never end."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Collection, Hashable
from functools import lru_cache
from typing import Any

from outlier_checks.errors import SpecError

MAX_SECONDS = 1


def matches(pattern: str | re.Pattern[str], text: str, *, anywhere: bool = False) -> bool:
    """At the start of `text`, unless `anywhere`. Raises `SpecError` if that takes too long."""
    compiled = _compiled(pattern)
    find = compiled.search if anywhere else compiled.match
    try:
        return bool(find(text, timeout=MAX_SECONDS))
    except TimeoutError:
        raise SpecError(
            f'the pattern "{compiled.pattern}" takes over {MAX_SECONDS} s on {reprlib.repr(text)}; '
            r"remove the repeat of a repeat, as by writing \w+ for (\w+_?)+"
        ) from None


@lru_cache(maxsize=1024)
def _compiled(pattern: str | re.Pattern[str]) -> Any:
    import regex  # most schemas have no pattern, and need not wait for this import

    plain = re.compile(pattern)
    # The two libraries number their flags differently, but spell them alike.
    flags = sum(regex.RegexFlag[name] for name in "AIMSX" if plain.flags & re.RegexFlag[name])
    return regex.compile(plain.pattern, flags)


def covered_by(name: Hashable, is_pattern: bool, names: Collection[Hashable]) -> list[Any]:
    """The names that a schema's column stands for.

    As in Pandera, a pattern matches their start, and a tuple has a pattern for each level.
    """
    if not is_pattern:
        return [name] if name in names else []
    if not isinstance(name, tuple):
        return [present for present in names if matches(str(name), str(present))]
    alike = [p for p in names if isinstance(p, tuple) and len(p) == len(name)]
    return [
        present for present in alike if all(map(matches, name, map(str, present), strict=False))
    ]
