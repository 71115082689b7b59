"""The names of tables, columns and database files, as users write them."""

from __future__ import annotations

import re
from collections.abc import Hashable
from pathlib import Path
from urllib.parse import unquote

from outlier_checks.errors import DatabaseError

_PART = r'"(?:[^"\x00]|"")+"|[^."\x00]+'


def quoted(name: Hashable, mark: str = '"') -> str:
    return mark + str(name).replace(mark, 2 * mark) + mark


def parts_of(table: str) -> list[str]:
    """Dots separate a table from its schema, except between double quotes.

    >>> parts_of('raw."trips 2.0"')
    ['raw', 'trips 2.0']
    """
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", table):
        raise DatabaseError(
            f"{table!r} is not a table's name; write it like trips or raw.trips, with double "
            "quotes around a part that has a dot in it"
        )
    parts: list[str] = re.findall(_PART, table)
    return [part[1:-1].replace('""', '"') if part[0] == '"' else part for part in parts]


def qualified(table: str, mark: str = '"') -> str:
    return ".".join(quoted(part, mark) for part in parts_of(table))


def file_of(url: str) -> Path:
    """As in SQLAlchemy: three slashes before a relative path, and four before an absolute one."""
    scheme, slashes, path = url.partition("?")[0].partition(":///")
    if not slashes or not path or "://" in scheme:
        scheme = url.partition(":")[0]
        raise DatabaseError(
            f"the URL should be like {scheme}:///near.db or {scheme}:////srv/far.db"
        )
    if not (file := Path(unquote(path))).is_file():
        raise DatabaseError(f"{file}: there is no such database file")
    return file.resolve()
