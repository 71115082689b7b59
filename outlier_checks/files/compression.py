"""Unpack and pack gzip, bz2, xz, zstd and zip."""

from __future__ import annotations

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from outlier_checks.errors import FileError

FREE_BYTES = 256_000_000
MAX_RATIO = 200
SUFFIX = re.compile(r"(?i)\.(gz|bz2|xz|zst|zip)$")
ZIP = b"PK\x03\x04"
UNPACKERS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (b"\x1f\x8b", gzip.open),
    "bz2": (b"BZh[1-9]1AY", bz2.open),
    "xz": (b"\xfd7zXZ", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd", zstd.open),
}
"""Each format's first bytes, as a pattern, and what opens it."""


def check_growth(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_BYTES, MAX_RATIO * packed):
        raise FileError(
            f"{name}: unpacks to over {FREE_BYTES // 10**6} MB and over {MAX_RATIO} times its "
            "size, which is the limit; if you trust it, unpack it or save it as CSV first"
        )


def only_member(name: str, archive: ZipFile) -> ZipInfo | None:
    """The one file in a zip archive, or None if the archive is a workbook."""
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    check_growth(name, packed, sum(member.file_size for member in members))
    if "[Content_Types].xml" in archive.namelist():
        return None
    files = [m for m in members if not re.search(r"/$|^__MACOSX/|(^|/)\.[^/.]", m.filename)]
    tables = [file for file in files if not re.search("(?i)readme|licen[cs]e", file.filename)]
    if len(tables) != 1:
        listed = ", ".join(file.filename for file in files[:5]) or "none"
        raise FileError(
            f"{name}: a zip archive of {len(files):,} files ({listed}); "
            "unpack it, and name the one that holds the table"
        )
    return tables[0]


@contextmanager
def packed(stream: IO[bytes], target: str) -> Iterator[Any]:
    """Compresses as the target's name says. No time is recorded, so a table's bytes never vary."""
    packers: dict[str, Callable[[], Any]] = {
        ".gz": lambda: gzip.GzipFile("", "wb", 4, stream, mtime=0),
        ".bz2": lambda: bz2.BZ2File(stream, "wb"),
        ".xz": lambda: lzma.LZMAFile(stream, "wb", preset=1),  # noqa: SIM115
        ".zst": lambda: zstd.ZstdFile(stream, "wb", level=1),
        ".zip": lambda: _zipped(stream, Path(target).stem),
    }
    with packers.get(Path(target).suffix.lower(), lambda: nullcontext(stream))() as output:
        yield output


@contextmanager
def _zipped(stream: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    member = ZipInfo(name)
    member.compress_type = ZIP_DEFLATED
    with ZipFile(stream, "w") as archive, archive.open(member, "w", force_zip64=True) as output:
        yield output
