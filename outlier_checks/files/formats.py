"""Each format's code, imported when it is first needed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from pkgutil import resolve_name
from typing import Any

from outlier_checks.errors import import_extra
from outlier_checks.files.reader import Output, Reader, WriteTable
from outlier_checks.files.source import Request, Source
from outlier_checks.spec.file_settings import Format

_PACKAGES = {"csv": "delimited", "parquet": "parquet", "jsonl": "jsonl", "excel": "excel"}


def reader_for(source: Source, request: Request) -> Reader:
    read: Callable[[Source, Request], Reader] = _find(source.format, "reader:read")
    return read(source, request)


def creator_for(output: Output) -> AbstractContextManager[WriteTable]:
    """Writes tables that came from another format."""
    creator: AbstractContextManager[WriteTable] = _find(output.format, "write:create")(output)
    return creator


def _find(format: Format, name: str) -> Any:
    if format == "excel":
        import_extra("openpyxl", "excel")
    return resolve_name(f"{__package__}.{_PACKAGES[format]}.{name}")
