"""Every method, action and interface, on tables that nothing was tuned on. Times are in ms."""

import tempfile
from functools import partial
from pathlib import Path

import outlier_checks as oc
from tests.benchmarks import harness, peers, tables, work
from tests.support import METHODS

ROWS = 100_000


def times(works):
    return [harness.milliseconds(harness.timed(each)) for each in works]


def beside_pandas(word, folder):
    awkward = tables.awkward(10**6, 10)
    del awkward["text groups"]
    harness.heading("times as fast as pandas, 1M x 10", *awkward)
    for method in (method for method in ("iqr", "zscore", "mad") if word in method):
        ratios = []
        for table in awkward.values():
            columns = [*table.filter(regex="^c")]
            ours = work.validating(method, table, columns=columns)
            theirs = partial(peers.pandas_mask_with_nulls, method, table, columns)
            taken, _ = harness.race({"ours": ours, "theirs": theirs}, 1)
            ratios.append(f"{taken['theirs'] / taken['ours']:.1f}")
        harness.row(method, *ratios)


def by_table(word, folder):
    awkward = tables.awkward(ROWS, 2)
    harness.heading("validate, 100k x 2", *awkward)
    for method in (method for method in METHODS if word in method):
        harness.row(method, *times(work.validating(method, table) for table in awkward.values()))


def by_interface(word, folder):
    table, small, broad = tables.normal(ROWS, 2), tables.normal(100, 2), tables.normal(10_000, 500)
    work.save(table, folder)
    for number, method in enumerate(method for method in METHODS if word in method):
        cells = {name: times([each])[0] for name, each in work.interfaces(method, table, folder)}
        schema = oc.load_schema(work.mapping(method, broad, columns=[*broad]))
        few, many = times([work.validating(method, small), partial(schema.inspect, broad)])
        refused = not schema.inspect(broad).passed
        if not number:
            harness.heading("100k x 2", *cells, "100 rows", "10k x 500")
        harness.row(method, *cells.values(), few, many + ", refused" * refused)


def by_job(word, folder):
    shapes = {
        "100 x 10": tables.normal(100, 10),
        "100k x 10": tables.normal(ROWS, 10),
        "100k x 10, a third wild": tables.awkward(ROWS, 10)["a third wild"],
        "10k x 500": tables.normal(10_000, 500),
    }
    harness.heading("mad on every column", *shapes)
    for name, prepare in work.jobs(folder).items():
        if word in name:
            harness.row(name, *times(map(prepare, shapes.values())))


def main(word):
    with tempfile.TemporaryDirectory() as folder:
        for section in (beside_pandas, by_table, by_interface, by_job):
            section(word, Path(folder))
            print()
