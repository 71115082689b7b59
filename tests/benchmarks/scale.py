"""How time and memory grow up to ten million rows, on every table and through every interface."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from timeit import timeit

from outlier_checks.detectors import DETECTORS
from tests.benchmarks import harness, tables, work
from tests.support import METHODS

SIZES = (10**6, 10**7)
# Every case of these two would take as long as all the rest together.
FEW_CASES = dict.fromkeys(["knn", "lof"], ("normal", "nulls", "inspect, all tables"))


def weighed(job, table, name):
    """The seconds, the peak and its limit. The first turn pays for fresh memory."""
    seconds, grown = harness.seconds_and_growth(job)
    for _ in range((seconds < 0.5) + (seconds < 3)):
        seconds = min(seconds, timeit(job, number=1))
    return seconds, *harness.peak_and_limit(grown, table, reads_it=name.startswith("command"))


def cases(method, awkward, folder):
    """Rare gets whole numbers, since it is for categories."""
    detector = DETECTORS[method]
    for name, table in awkward.items():
        table = table.drop(columns="c1") if detector.arity == "one" else table
        table = table.round() if detector.reads_labels else table
        if name in FEW_CASES.get(method, [name]):
            yield name, work.validating(method, table), table
        if name == "normal":
            work.save(table, folder)
            for interface, job in work.interfaces(method, table, folder):
                if interface in FEW_CASES.get(method, [interface]):
                    yield interface, job, table


def by_method(word, folder):
    found = defaultdict(lambda: defaultdict(list))
    for rows in SIZES:
        awkward = tables.awkward(rows, 2)
        for method in (method for method in METHODS if word in method):
            for name, job, table in cases(method, awkward, folder):
                found[method][name].append(measured := weighed(job, table, name))
                print(
                    f"{rows:,} {method}, {name}:", *(f"{n:.3f}" for n in measured), file=sys.stderr
                )
    harness.heading(
        "drop", "1M, ms", "10M, ms", "slowest at 10M, ms", "most growth", "highest peak MB"
    )
    for method, measured in found.items():
        growth = {name: large[0] / small[0] for name, (small, large) in measured.items()}
        large = {name: sizes[-1] for name, sizes in measured.items()}
        slowest, steepest = max(large, key=large.get), max(growth, key=growth.get)
        fullest = max(large, key=lambda name: large[name][1] / large[name][2])
        harness.row(
            method,
            *(harness.milliseconds(size[0]) for size in measured["normal"]),
            f"{harness.milliseconds(large[slowest][0])} ({slowest})",
            f"{growth[steepest]:.0f}x ({steepest})",
            f"{harness.peak_cell(*large[fullest][1:])} ({fullest})",
        )


def by_job(word, folder):
    sized = [tables.normal(rows, 10) for rows in SIZES]
    harness.heading("mad on 10 columns", "1M, ms", "10M, ms", "growth", "peak MB")
    for name, prepare in work.jobs(folder).items():
        if word in name:
            small, large = (weighed(prepare(table), table, name) for table in sized)
            times = map(harness.milliseconds, (small[0], large[0]))
            harness.row(name, *times, f"{large[0] / small[0]:.0f}x", harness.peak_cell(*large[1:]))


def main(word):
    with tempfile.TemporaryDirectory() as folder:
        for section in (by_method, by_job):
            section(word, Path(folder))
            print()
