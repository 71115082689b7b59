"""Spread NumPy and Arrow work, which releases the interpreter lock, over the cores."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

CORES = os.process_cpu_count() or 1
# Each thread holds working copies, so the peak memory grows with their number.
MAX_THREADS = min(CORES, 8)
CACHED_VALUES = 1 << 18
"""So many floats stay in the cache. On fewer, threads spend their time passing the lock."""
_NAME = "outlier-checks"

small_steps = threading.RLock()
"""Held for a run of small NumPy calls, which in two threads at once take over twice as long."""


def map_in_threads[Item, Output](
    work: Callable[[Item], Output], items: Iterable[Item], *, worthwhile: bool = True
) -> list[Output]:
    """Like `list(map(...))`. Runs in the calling thread when that is already one of ours."""
    items = list(items)
    threads = min(MAX_THREADS, len(items))
    if threads < 2 or not worthwhile or threading.current_thread().name.startswith(_NAME):
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(threads, thread_name_prefix=_NAME)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_waves[Item, Output](
    work: Callable[[Item], Output], items: Sequence[Item]
) -> Iterator[Output]:
    """Lazily: no item is begun until the outputs of the wave before are all taken."""
    for wave in slices(len(items), MAX_THREADS):
        yield from map_in_threads(work, items[wave])


def slices(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into pieces of at most `step`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
