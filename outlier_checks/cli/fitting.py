"""fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from outlier_checks.cli.destinations import deliver
from outlier_checks.cli.session import started
from outlier_checks.engine.gate import share_of
from outlier_checks.errors import count_of


def fit(data: Sequence[str], output: str, store_rows: bool, **options: Any) -> None:
    with started(data, [output], **options) as session:
        baseline = session.schema.fit(
            session.table(data), progress=lambda rule: session.step(f"fitting {rule}", None)
        )
    lines = []
    for rule, stored, rows, flagged, unjudged, _ in baseline.entries:
        state = "no fit" if stored is None else "fitted"
        line = (
            f"{rule.title} flags {flagged:,} of {count_of(rows, 'row')} ({share_of(flagged, rows)})"
        )
        lines.append(f"  {state}  {line}" + (f"; {unjudged:,} unjudged" if unjudged else ""))
    lines += [f"  note    {note}" for note in baseline.notes]
    if holding := [entry.rule.title for entry in baseline.entries if entry.holds_values]:
        lines.append(
            f"The baseline holds values from the data (rows, categories or group keys) for "
            f"{', '.join(holding)}. Share it only where you would share the data."
        )
    deliver(baseline.to_json(store_rows=store_rows), output, lines)
