"""Keep what one pass over a file found, and work on its blocks in threads."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import IO

import numpy as np
import pyarrow as pa

from outlier_checks.errors import FileError
from outlier_checks.files.arrays import Array, Positions, whole
from outlier_checks.threads import MAX_THREADS

HELD_BYTES = 100_000_000
type Stored = Callable[[], Array]
"""Gives an array back."""


class Store:
    """Holds arrays in memory up to `HELD_BYTES`, and the rest in a temporary file."""

    def __init__(self) -> None:
        self._held = 0
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def put(self, array: Array) -> Stored:
        array = whole(array)
        if array.null_count == len(array):
            return partial(pa.nulls, len(array), array.type)
        with self._lock:
            self._held += array.nbytes
            if self._held <= HELD_BYTES:
                return lambda: array
            batch = pa.record_batch([array], [""])
            try:
                start = self._file.seek(0, 2)
                size = self._file.write(batch.serialize())
            except OSError as error:
                raise no_room(error) from error
        return partial(self._load, start, size, batch.schema)

    def put_ascending(self, numbers: Positions) -> Callable[[], Positions]:
        """Numbers without a gap, such as most files' lines, take no room."""
        if len(numbers) and numbers[-1] - numbers[0] < len(numbers):
            return partial(np.arange, numbers[0], numbers[-1] + 1)
        stored = self.put(pa.array(numbers))
        return lambda: stored().to_numpy()

    def _load(self, start: int, size: int, schema: pa.Schema) -> Array:
        with self._lock:
            self._file.seek(start)
            return pa.ipc.read_record_batch(self._file.read(size), schema)[0]


def no_room(error: OSError) -> FileError:
    return FileError(
        f"{tempfile.gettempdir()}: cannot write a temporary file: {error.strerror}; "
        "name another folder in TMPDIR"
    )


def map_ahead[Item, Output](
    work: Callable[[Item], Output], items: Iterable[Item]
) -> Iterator[Output]:
    """Like `map`, with a few items under way in threads while the caller uses an output."""
    pool = ThreadPoolExecutor(MAX_THREADS)
    try:
        yield from pool.map(work, items, buffersize=MAX_THREADS)
    finally:
        pool.shutdown(cancel_futures=True)
