"""Open a file so that it can be read more than once, and tell its format."""

from __future__ import annotations

import lzma
import os
import re
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression.zstd import ZstdError
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from outlier_checks.errors import FileError, wrap_os_error
from outlier_checks.files.compression import SUFFIX, UNPACKERS, ZIP, check_growth, only_member
from outlier_checks.files.header import Wanted
from outlier_checks.files.store import Store, no_room
from outlier_checks.spec.file_settings import FileSettings, Format
from outlier_checks.storage import is_remote, open_input

Progress = Callable[[str, float], None]
"""Takes the step under way, and the share of it that is done."""
PARQUET = b"PAR1"
_EXTENSIONS: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv", ".txt"], "csv"),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".xlsx": "excel",
}
_SIGNATURES: dict[bytes, Format] = {PARQUET + b"\x15": "parquet", ZIP: "excel"}
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, ZstdError, BadZipFile)


def no_progress(step: str, share: float) -> None:
    pass


@dataclass(frozen=True)
class Request:
    """What is asked of a table."""

    name: str
    wanted: Wanted
    settings: FileSettings
    progress: Progress = no_progress


class Source:
    """A file's unpacked bytes. Its files close when nothing refers to it any more."""

    def __init__(self, location: str, request: Request) -> None:
        self.name, self.store = request.name, Store()
        self._files = ExitStack()
        weakref.finalize(self, self._files.close)
        self.reopen: Callable[[], AbstractContextManager[IO[bytes]]] = partial(open_input, location)
        with wrap_os_error(self.name, "read"):
            self.stream: IO[bytes] = sys.stdin.buffer if location == "-" else self._open(location)
            self._version = None
            if location == "-" or not self.stream.seekable():
                self.replace(pieces(self.stream))
            elif not is_remote(location):
                self._version = _get_file_version(self.stream)
            inner_name = self._unpack() or location
        if not (start := self.read_prefix()):
            raise empty(self.name)
        if start.startswith(_OLD_EXCEL):
            raise FileError(f"{self.name}: an .xls or password-protected workbook; save as .xlsx")
        signed = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)
        guessed: Format = "jsonl" if _JSON_START.match(start) else "csv"
        self.format: Format = request.settings.format or signed or format_of(inner_name) or guessed
        if self.format != "parquet" and is_remote(location):
            # Text is read several times, and an object store should send it once.
            with wrap_os_error(self.name, "read"):
                self.replace(pieces(self.stream))

    def replace(self, content: Iterable[bytes]) -> None:
        """Go on with these bytes, kept in a temporary file."""
        copy = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        for piece in content:
            try:
                copy.write(piece)
            except OSError as error:
                raise no_room(error) from error
        self.check_unchanged()
        copy.seek(0)
        self.stream, self.reopen, self._version = copy, self._borrow, None

    def check_unchanged(self) -> None:
        """Raise `FileError` if the file behind `stream` was modified after it was opened."""
        if self._version is not None and self._version != _get_file_version(self.stream):
            raise FileError(
                f"{self.name}: the file changed during the run; run again once it is complete"
            )

    @contextmanager
    def _borrow(self) -> Iterator[IO[bytes]]:
        yield self.stream

    def _open(self, location: str) -> IO[bytes]:
        return self._files.enter_context(open_input(location))

    def read_prefix(self) -> bytes:
        self.stream.seek(0)
        start = self.stream.read(4096)
        self.stream.seek(0)
        return start

    def _unpack(self) -> str | None:
        """Returns the file's name inside a zip archive."""
        start, kind = self.read_prefix(), "zip or Excel"
        try:
            if start.startswith(ZIP):
                with ZipFile(self.stream) as archive:
                    if member := only_member(self.name, archive):
                        self.replace(pieces(archive.open(member)))
                        return member.filename
            for kind, (signature, opened) in UNPACKERS.items():  # noqa: B007
                if re.match(signature, start):
                    self.replace(self._within_limit(pieces(opened(self.stream))))
        except _DAMAGE as error:
            raise damaged(self.name, kind, error) from error
        return None

    def _within_limit(self, content: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for piece in content:
            check_growth(self.name, self.stream.tell(), size := size + len(piece))
            yield piece


def _get_file_version(stream: IO[bytes]) -> tuple[int, int, int]:
    status = os.fstat(stream.fileno())
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def pieces(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(1 << 20), b"")


def extension_of(name: str) -> str:
    return Path(SUFFIX.sub("", name.lower())).suffix


def format_of(name: str) -> Format | None:
    return _EXTENSIONS.get(extension_of(name))


def empty(name: str) -> FileError:
    return FileError(f"{name}: the file is empty")


def damaged(name: str, kind: str, error: Exception) -> FileError:
    cause = " ".join(str(error).split())[:200]
    return FileError(f"{name}: truncated, damaged or not in {kind} format ({cause})")
