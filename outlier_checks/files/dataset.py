"""A folder or glob of Parquet files, taken as one table."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from outlier_checks import storage
from outlier_checks.errors import FileError, wrap_os_error
from outlier_checks.files.source import PARQUET, format_of

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_ICEBERG_METADATA = re.compile(r"(v\d+|\d+-[-0-9a-f]+)(\.gz)?\.metadata\.json(\.gz)?")


class Part(NamedTuple):
    path: str
    relative: PurePosixPath
    """Its place below the data set's folder, which a cleaned copy keeps."""

    @property
    def keys(self) -> dict[str, str | None]:
        """The columns that folders such as zone=JFK stand for."""
        pairs = (folder.partition("=") for folder in self.relative.parent.parts if "=" in folder)
        return {
            unquote(name): None if value == _NULL_KEY else unquote(value)
            for name, _, value in pairs
        }


def is_dataset(location: str) -> bool:
    """Return True for a directory or a glob. Raises `FileError` for a file of a logged table."""
    with wrap_os_error(location, "read"):
        is_glob = glob.has_magic(location) and not storage.exists(location)
        if is_glob or storage.is_folder(location):
            return True
    # The shell and the project file expand a glob into single files.
    if format_of(location) == "parquet":
        _refuse_table_formats(location, [location])
    return False


def find_files(location: str) -> list[Part]:
    """In the order of their names, with part.10 after part.9, and without Spark's markers."""
    with wrap_os_error(location, "read"):
        listed = [Part(_absolute(path), at) for path, at in storage.list_files(location)]
    found = [part for part in listed if not any(name[0] in "_." for name in part.relative.parts)]
    return sorted(found, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), str(p.relative)))


def find_parts(location: str) -> list[Part]:
    """The Parquet files, whatever their names."""
    parts = [part for part in find_files(location) if _is_parquet(part.path)]
    if not parts:
        raise FileError(f"{location}: no Parquet files here; name a file, or a folder of Parquet")
    _refuse_table_formats(location, [part.path for part in parts])
    return parts


def _refuse_table_formats(location: str, files: Sequence[str]) -> None:
    """Raise `FileError` if any of `files` belongs to a table whose log decides its rows."""
    for directory in dict.fromkeys(_list_ancestors(files)):
        # Access may be limited to a prefix below `directory`.
        with wrap_os_error(location, "read"), suppress(PermissionError):
            if table_format := _detect_table_format(directory):
                raise FileError(
                    f"{location}: {directory} is a table in {table_format} format, whose Parquet "
                    "files include deleted and superseded rows; export the current rows to "
                    "Parquet, or load the table with Spark or Polars and validate it in Python"
                )


def _list_ancestors(files: Sequence[str]) -> Iterator[str]:
    """Yield the directories above each of `files`, up to the root or the bucket."""
    for index, file in enumerate(files):
        if not storage.is_remote(file):
            yield from map(str, Path(os.path.realpath(file)).parents)
            continue
        directory = file
        while directory.count("/") > 2:
            directory = directory.rpartition("/")[0]
            # Each costs several requests, so the first file's partitions stand for all.
            if index == 0 or "=" not in directory.rpartition("/")[2]:
                yield directory


def _detect_table_format(directory: str) -> str | None:
    if storage.is_folder(f"{directory}/_delta_log"):
        return "Delta"
    if storage.is_folder(f"{directory}/.hoodie"):
        return "Hudi"
    if storage.is_folder(f"{directory}/metadata"):
        prefix = directory if storage.is_remote(directory) else glob.escape(directory)
        for _, name in storage.list_files(f"{prefix}/metadata/*.metadata.json*"):
            if _ICEBERG_METADATA.fullmatch(name.name):
                return "Iceberg"
    return None


def _absolute(location: str) -> str:
    """A cluster's workers have other working folders."""
    return location if storage.is_remote(location) else str(Path(location).absolute())


def _is_parquet(location: str) -> bool:
    if format_of(location) == "parquet":
        return True
    with wrap_os_error(location, "read"), storage.open_input(location) as stream:
        return stream.read(len(PARQUET)) == PARQUET
