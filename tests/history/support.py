from functools import cache

import outlier_checks as oc
from tests.history.streams import stream


def judge(table, history=None, batch=None, **options):
    return (
        oc.load_schema({"batch": options})
        .inspect(table, history=history, batch=batch)
        .batch_verdict
    )


def replay(batches, history=None, **options):
    """The history after these batches, and the reasons of each that failed."""
    history, failures = oc.History() if history is None else history, {}
    for moment, table in batches.items():
        verdict = judge(table, history, moment, **options)
        history = verdict.history
        if verdict.reasons:
            failures[verdict.name] = verdict.reasons
    return history, failures


@cache
def six_weeks():
    """A history that ends on Sunday 2026-02-15, and the ten weeks of batches that follow."""
    batches = list(stream(112, weekend=0.4).items())
    history, failures = replay(dict(batches[:42]))
    assert not failures
    return history, dict(batches[42:])
