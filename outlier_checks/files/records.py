"""A text file as blocks of records, each a span of its bytes."""

from __future__ import annotations

import codecs
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.errors import FileError
from outlier_checks.files.arrays import Array, Positions
from outlier_checks.files.source import Request, Source, pieces
from outlier_checks.spec.file_settings import how_to_set
from outlier_checks.text import count_lines_before, get_declared_encoding

BLOCK_BYTES = 1 << 22
MAX_RECORD_BYTES = 1 << 26
_HEAD_BYTES = 1 << 20
_CR, _LF = b"\r\n"


@dataclass(frozen=True)
class Records:
    data: bytes
    bounds: Positions
    """Record i is `data[bounds[i]:bounds[i + 1]]`, with its line end."""
    lines: Positions
    """The line on which each record starts, and then the line after the last."""

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, record: int) -> str:
        return self.data[self.bounds[record] : self.bounds[record + 1]].decode(errors="replace")

    def texts(self) -> Array:
        """The records as Arrow strings, without a copy."""
        bounds = pa.py_buffer(self.bounds.astype(np.int64, copy=False))
        return pa.LargeStringArray.from_buffers(len(self), bounds, pa.py_buffer(self.data))

    def kept(self, lines: Positions, rows: Positions, excerpt: bool) -> tuple[Positions, Positions]:
        """The record of each row, given its line; and the records to copy along with `rows`."""
        is_even = self.lines[-1] - self.lines[0] == len(self)
        records = lines - self.lines[0] if is_even else self.lines.searchsorted(lines)
        keep = np.full(len(self), not excerpt)
        keep[records] = False
        keep[records[rows]] = True
        return records, np.flatnonzero(keep)

    def copied(self, keep: Positions, edited: Mapping[int, str | bytes]) -> Array:
        """The records to `keep`, some with a new text. Both are ascending."""
        texts = self.texts() if len(keep) == len(self) else self.texts().take(keep)
        if edited:
            news = pa.array(edited.values(), texts.type)
            texts = pc.replace_with_mask(texts, pa.array(np.isin(keep, list(edited))), news)
        return texts


Join = Callable[[Records, bool], Records]
"""Makes whole records of some lines, given whether the file ends with them."""


class _Block(NamedTuple):
    start: int
    bounds: Callable[[], Positions]
    lines: Callable[[], Positions]


class TextFile:
    """The file in UTF-8, in which a byte-order mark stays as the first character."""

    def __init__(self, source: Source, request: Request) -> None:
        self._source, self._request, self._lock = source, request, threading.Lock()
        self.encoding = self._get_encoding()
        if self.encoding != "utf-8":
            source.replace(self._transcode_to_utf8())
        self._size = source.stream.seek(0, 2)
        self.start = len(codecs.BOM_UTF8) * (self.read(0, 3) == codecs.BOM_UTF8)
        self.blocks: list[_Block] = []

    def _get_encoding(self) -> str:
        """Return a codec name that includes the byte order, so that encoding adds no mark."""
        declared = get_declared_encoding(self._source.read_prefix())
        name = codecs.lookup(self._request.settings.encoding or declared).name.removesuffix("-sig")
        if name in ("utf-16", "utf-32"):
            return declared if declared.startswith(name) else f"{name}-le"
        return name

    def _transcode_to_utf8(self) -> Iterator[bytes]:
        line = 1
        try:
            for text in codecs.iterdecode(pieces(self._source.stream), self.encoding):
                line += text.count("\n")
                yield text.encode()
        except UnicodeDecodeError as error:
            raise self.make_decoding_error(line + count_lines_before(error)) from error
        except UnicodeError as error:
            raise self.make_decoding_error(line) from error

    def make_decoding_error(self, line: int) -> FileError:
        example = "cp1252" if self.encoding == "utf-8" else "NAME"
        return FileError(
            f"{self._source.name}: line {line} is binary, or is not {self.encoding.upper()} text; "
            f"save it as UTF-8, or name its encoding: {how_to_set('encoding', example)}"
        )

    def encode(self, utf8: bytes | memoryview) -> bytes | memoryview:
        if self.encoding == "utf-8":
            return utf8
        return str(utf8, "utf-8").encode(self.encoding, "backslashreplace")

    def read(self, start: int, size: int) -> bytes:
        size = min(size, self._size - start)
        with self._lock:
            self._source.stream.seek(start)
            data = self._source.stream.read(size)
        self._source.check_unchanged()
        return data

    def head(self, count: int) -> Records:
        """The first lines: at least `count` of them, if the file has as many."""
        return self._records(self.start, 1, _HEAD_BYTES, None, count)

    def find_blocks(self, start: int, line: int, columns: int, join: Join | None = None) -> None:
        """Blocks are longer where many columns each have a cost."""
        size, store = BLOCK_BYTES * min(1 + columns // 100, 4), self._source.store
        while start < self._size or not self.blocks:
            # The first block is parsed once more, for a sample, so it is a short one.
            records = self._records(start, line, size if self.blocks else size // 16 + 1, join)
            bounds = store.put_ascending(records.bounds.astype(np.int32))
            self.blocks.append(_Block(start, bounds, store.put_ascending(records.lines)))
            start, line = start + int(records.bounds[-1]), int(records.lines[-1])
            self._request.progress(f"opening {self._source.name}", start / self._size)

    def __getitem__(self, number: int) -> Records:
        block = self.blocks[number]
        bounds = block.bounds()
        return Records(self.read(block.start, int(bounds[-1])), bounds, block.lines())

    def _records(
        self, start: int, line: int, size: int, join: Join | None, count: int = 1
    ) -> Records:
        is_last = start + size >= self._size
        lines = _split_lines(self.read(start, size), line, is_last)
        try:
            if not lines.data.isascii():
                lines.data[: lines.bounds[-1]].decode()
        except UnicodeDecodeError as error:
            raise self.make_decoding_error(line + count_lines_before(error)) from error
        records = join(lines, is_last) if join else lines
        if len(records) >= count or is_last or (len(records) and size >= MAX_RECORD_BYTES):
            return records
        if size >= MAX_RECORD_BYTES:
            cause = "a quote is never closed, or the row is" if len(lines) else "the line is"
            limit = f"longer than the limit of {MAX_RECORD_BYTES >> 20} MB"
            raise FileError(f"{self._source.name}: line {line}: {cause} {limit}")
        return self._records(start, line, min(size * 4, MAX_RECORD_BYTES), join, count)


def _split_lines(data: bytes, line: int, is_last: bool) -> Records:
    """The whole lines, whether they end in LF, CRLF or CR."""
    codes = np.frombuffer(data, np.uint8)
    # The last byte waits for the next block, as it may be the CR of a CRLF.
    found = np.flatnonzero(codes[:-1] <= _CR)
    code, following = codes[found], codes[found + 1]
    ends = found[(code == _LF) | ((code == _CR) & (following != _LF))] + 1
    bounds = np.concatenate([[0], ends, np.full(int(is_last and bool(data)), len(data))])
    return Records(data, bounds, np.arange(line, line + len(bounds)))
