"""Timing, memory and tables."""

import ctypes
import gc
import math
import re
import statistics
import sys
import time
from pathlib import Path

import pyarrow

_ROUNDS = 9
_SECONDS_A_SIDE = 15
_LONG_SECONDS = 12


def race(sides, seconds=_SECONDS_A_SIDE):
    """Each side's median time and its output. Sides take turns, and a slow one takes fewer."""
    times, outputs = {name: [] for name in sides}, {}
    for _ in range(_ROUNDS):
        for name, work in sides.items():
            # The first turn pays for imports and compiling, so it counts only if it is long.
            if sum(times[name][1:]) < seconds and sum(times[name][:1]) < _LONG_SECONDS:
                outputs[name] = None
                started = time.perf_counter()
                outputs[name] = work()
                times[name].append(time.perf_counter() - started)
    return {name: statistics.median(taken[1:] or taken) for name, taken in times.items()}, outputs


def timed(work, seconds=0.5):
    return race({"": work}, seconds)[0][""]


def seconds_and_growth(work):
    """The time of one turn, and the most megabytes that the process grows by (on Linux only)."""
    gc.collect()
    if linux := sys.platform == "linux":
        pyarrow.default_memory_pool().release_unused()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _status("VmRSS")
    started = time.perf_counter()
    work()
    return time.perf_counter() - started, _status("VmHWM") - before if linux else math.nan


def _status(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def peak_and_limit(grown, table, *, reads_it):
    """The peak counts the table, which is already in memory unless the work reads it."""
    size = table.memory_usage(deep=True).sum() / 1e6
    return max(grown, 0) + (0 if reads_it else size), 3 * size + 200


def peak_cell(peak, limit):
    return f"{peak:,.0f} of {limit:,.0f}{' MISSED' * bool(peak > limit)}"


def milliseconds(seconds):
    return f"{1000 * seconds:,.0f}" if seconds > 0.01 else f"{1000 * seconds:.1f}"


def heading(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
