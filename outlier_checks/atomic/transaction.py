"""Write outputs so that a failed or interrupted run leaves the earlier ones as they were."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from outlier_checks import storage
from outlier_checks.atomic.kinds import detect_kind
from outlier_checks.atomic.overwrite import check_output, is_stream
from outlier_checks.errors import FileError, wrap_os_error
from outlier_checks.storage import Location

_MANIFEST = "_OUTLIER_CHECKS"
"""In an output directory: the list of the files that we wrote, which alone we may remove."""
_REMOTE_NAME = "content"
"""The name of an object's local copy, which is alone in a private temporary directory."""

_Backups = dict[str, Path | None]
"""For each changed target, a local file with its previous content; None if it did not exist."""


class Outputs:
    """Files that appear together if the `with` block succeeds, and otherwise not at all.

    Each passes `check_output` against `inputs`, with the kind that its content has.
    """

    def __init__(self, inputs: Sequence[Location] = ()) -> None:
        self._inputs = inputs
        self._files: dict[str, Path] = {}
        self._directories: dict[str, Path] = {}
        """For each target, its local temporary path."""
        self._transactions = ExitStack()
        self._enlisted = False
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        with self._cleanup:
            if failure[0] is not None:
                self._transactions.__exit__(*failure)
                return
            backups: _Backups = {}
            try:
                with self._transactions:
                    self._commit(backups)
            except BaseException as error:
                if unrestored := _roll_back(backups):
                    raise FileError(str(error) or "interrupted", *unrestored) from error
                raise
            for backup in filter(None, backups.values()):
                _discard(backup)

    def enlist[Entered](self, transaction: AbstractContextManager[Entered]) -> Entered:
        """Enter `transaction` now. It commits after the files, which roll back if it fails."""
        self._enlisted = True
        return self._transactions.enter_context(transaction)

    @contextmanager
    def open(self, path: Location) -> Iterator[BinaryIO]:
        """Yield a stream whose bytes become the file at `path`."""
        with wrap_os_error(path, "write"):
            if is_stream(path):
                with Path(path).open("wb") as stream:
                    yield stream
                return
            target = _resolve_target(path)
            temporary_path = self._create_temporary_path(target)
            with temporary_path.open("x+b") as stream:
                if not storage.is_remote(target) and Path(target).is_file():
                    shutil.copymode(target, temporary_path)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
                stream.seek(0)
                check_output(path, self._inputs, detect_kind(stream))
            self._files[target] = temporary_path

    def write_text(self, path: Location, text: str) -> None:
        with self.open(path) as stream:
            stream.write(text.encode(errors="backslashreplace"))

    def folder(self, path: Location) -> Path:
        """Return an empty local directory, whose files replace our earlier ones at `path`."""
        check_output(path, self._inputs)
        with wrap_os_error(path, "write"):
            target = _resolve_target(path)
            _list_directory(target)
            temporary_path = self._create_temporary_path(target)
            temporary_path.mkdir()
        self._directories[target] = temporary_path
        return temporary_path

    def _create_temporary_path(self, target: str) -> Path:
        temporary_path = _choose_temporary_path(target)
        self._cleanup.callback(_discard, temporary_path)
        return temporary_path

    def _commit(self, backups: _Backups) -> None:
        changes: dict[str, Path | None] = {}
        for directory, temporary_path in self._directories.items():
            with wrap_os_error(directory, "write"):
                for name, file in _plan_directory_changes(directory, temporary_path).items():
                    changes[f"{directory}/{name}"] = file
        for target, file in self._files.items():
            if target in changes:
                raise FileError(f"{target}: named for two outputs; give each a name of its own")
            changes[target] = file
        # Deletions come first, so that a store which denies them fails before anything changes.
        targets = sorted(changes, key=lambda target: changes[target] is not None)
        for target in targets:
            # One rename or upload is atomic, so the last step needs no backup.
            needs_backup = self._enlisted or target != targets[-1]
            with wrap_os_error(target, "write" if changes[target] else "delete"):
                if needs_backup:
                    self._back_up(target, backups)
                try:
                    _replace(target, changes[target])
                except OSError:
                    # The request left the object unchanged, so there is nothing to restore.
                    if storage.is_remote(target) and (backup := backups.pop(target, None)):
                        _discard(backup)
                    raise
        for directory in self._directories:
            self._cleanup.callback(_remove_empty_directories, directory, targets)

    def _back_up(self, target: str, backups: _Backups) -> None:
        store = storage.store_of(target)
        if not store.exists(target):
            backups[target] = None
            return
        # Not inside an output directory, where a reader could take a backup for a part.
        parents = (name for name in self._directories if target.startswith(f"{name}/"))
        backup = _choose_temporary_path(next(parents, target))
        try:
            store.back_up(target, backup)
        except BaseException:
            if storage.is_remote(target):
                _discard(backup)  # It is a partial download.
            raise
        backups[target] = backup


def _resolve_target(path: Location) -> str:
    return str(path).rstrip("/") if storage.is_remote(path) else os.path.realpath(path)


def _choose_temporary_path(target: str) -> Path:
    """Return an unused local path; for a local `target`, on the same file system."""
    if storage.is_remote(target):
        return Path(tempfile.mkdtemp(prefix="outlier-checks-"), _REMOTE_NAME)
    return Path(storage.beside(target, f"{secrets.token_hex(4)}.tmp"))


def _discard(temporary_path: Path) -> None:
    """Delete a result of `_choose_temporary_path`. A failure must not change the exit code."""
    if temporary_path.name == _REMOTE_NAME:
        temporary_path = temporary_path.parent
    shutil.rmtree(temporary_path, ignore_errors=True)
    with suppress(OSError):
        temporary_path.unlink()


def _replace(target: str, file: Path | None) -> None:
    """Give `target` the content of the local `file`, or delete it if `file` is None."""
    if file is None:
        storage.store_of(target).remove(target)
    else:
        storage.store_of(target).put(file, target)


def _roll_back(backups: _Backups) -> list[str]:
    """Restore each target. Return a message for each failure, whose backup is then kept."""
    unrestored = []
    for target, backup in reversed(backups.items()):
        try:
            _replace(target, backup)
        except OSError as error:
            remedy = "delete it" if backup is None else f"its previous content is in {backup}"
            unrestored.append(f"{target}: cannot roll back: {error.strerror or error}; {remedy}")
            continue
        if backup is not None:
            _discard(backup)
    return unrestored


def _list_directory(directory: str) -> tuple[set[str], set[str]]:
    """Return the files in `directory` that its manifest lists, and all its files."""
    if not storage.exists(directory):
        return set(), set()
    present = {str(name) for _, name in storage.list_files(directory)}
    if not storage.is_folder(directory) or (present and _MANIFEST not in present):
        raise FileError(f"{directory}: it holds other files; name a new or empty folder")
    if not present:
        return set(), set()
    try:
        with storage.open_input(f"{directory}/{_MANIFEST}") as stream:
            return present.intersection(json.load(stream)), present
    except (ValueError, TypeError) as error:
        raise FileError(
            f"{directory}: its {_MANIFEST} manifest is not a JSON list; empty the directory once"
        ) from error


def _plan_directory_changes(directory: str, temporary_path: Path) -> dict[str, Path | None]:
    """Return each file to write, and None for each of our earlier ones that is now obsolete."""
    new = {str(name): Path(file) for file, name in storage.list_files(temporary_path)}
    listed, present = _list_directory(directory)
    if conflicts := sorted(new.keys() & (present - listed)):
        raise FileError(
            f"{directory}: would overwrite {conflicts[0]}, which its {_MANIFEST} manifest does "
            "not list; move that file, or write to another directory"
        )
    manifest = temporary_path / _MANIFEST
    manifest.write_text(json.dumps(sorted(new), indent=0), encoding="utf-8")
    return {**dict.fromkeys(listed), **new, _MANIFEST: manifest}


def _remove_empty_directories(directory: str, files: list[str]) -> None:
    """Remove the subdirectories of `directory` that deleting some of `files` left empty."""
    if storage.is_remote(directory):
        return
    for file in files:
        for parent in Path(file).parents:
            if parent.is_relative_to(directory) and parent != Path(directory):
                with suppress(OSError):
                    parent.rmdir()
