"""`auto` beside our own `iqr`."""

from tests.benchmarks import tables
from tests.benchmarks.models import Job, dropping


def auto_beside_iqr():
    table = tables.normal(10**6, 10)
    rivals = {"our iqr": (dropping(table, "iqr"), 1 / 2)}
    # The two draw different fences, but each must keep most of the rows.
    return Job(
        table,
        dropping(table, "auto"),
        rivals,
        lambda ours, theirs: min(len(ours), len(theirs)) > 0.8 * len(table),
    )


AUTO_JOBS = {"auto, 1M x 10": auto_beside_iqr}
