"""The check that every output passes: it is no input, and replaces only a file of its kind."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from outlier_checks import storage
from outlier_checks.atomic.kinds import FileKind, detect_kind
from outlier_checks.errors import FileError, wrap_os_error
from outlier_checks.storage import Location


def check_output(path: Location, inputs: Iterable[Location], kind: FileKind | None = None) -> None:
    """Raise `FileError` unless the output `path` may be written.

    Args:
        path: A file or a directory.
        inputs: The files, directories and globs that the run reads; "-" is standard input.
        kind: The kind of the new file; None for a directory, or if it is not yet known.
    """
    for source in inputs:
        with wrap_os_error(source, "read"):
            if _overlaps_input(os.fspath(path), os.fspath(source)):
                raise FileError(
                    f"{path}: would overwrite an input, or become part of one ({source}); "
                    "write to another path"
                )
    if kind is not None:
        with wrap_os_error(path, "write"):
            _check_existing_file(path, kind)


def is_stream(path: Location) -> bool:
    """Return True for a device or a pipe, which is written to and never replaced."""
    if storage.is_remote(path):
        return False
    return Path(path).exists() and not Path(path).is_file() and not Path(path).is_dir()


def _overlaps_input(path: str, source: str) -> bool:
    if source == "-":
        return _is_standard_input(path)
    if is_stream(path) or storage.is_remote(path) != storage.is_remote(source):
        return False
    output = storage.resolve(path)
    if output.overlaps(storage.resolve(source)):
        return True
    # A directory or a glob may also reach the output through a symbolic or hard link.
    for file, _ in storage.list_files(source):
        if output.overlaps(storage.resolve(file)):
            return True
    return not storage.exists(source) and output.matches(storage.resolve(source))


def _is_standard_input(path: str) -> bool:
    with suppress(OSError, ValueError):  # Standard input may have no file descriptor.
        status = os.fstat(sys.stdin.fileno())
        return stat.S_ISREG(status.st_mode) and os.path.samestat(Path(path).stat(), status)
    return False


def _check_existing_file(path: Location, kind: FileKind) -> None:
    if is_stream(path):
        return
    if kind == FileKind.EMPTY:
        kind = FileKind.OTHER  # JSON Lines without rows.
    try:
        with storage.open_input(path) as stream:
            existing_kind = detect_kind(stream)
    except FileNotFoundError:
        return
    if existing_kind not in (kind, FileKind.EMPTY):
        if existing_kind == FileKind.OTHER:
            cause = f"it is not {kind} that outlier-checks wrote"
        else:
            cause = f"it is {existing_kind}, and the output is {kind}"
        raise FileError(f"{path}: cannot overwrite: {cause}; delete it, or write to another path")
    if storage.is_remote(path) or os.access(path, os.W_OK):
        return
    # Saving a history keeps all its batches, so any user who may write its directory may save it.
    is_shared_history = kind == FileKind.HISTORY and Path(path).stat().st_mode & stat.S_IWUSR
    if not is_shared_history:
        raise FileError(f"{path}: cannot write: the file is read-only")
