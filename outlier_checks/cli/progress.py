"""Show long work on a terminal, and stay quiet in a pipe."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from outlier_checks.text import printable

Step = Callable[[str, float | None], None]
"""Takes the step under way, and the share of it that is done if that is known."""


@contextmanager
def progress() -> Iterator[Step]:
    if not sys.stderr.isatty():
        yield lambda step, share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as shown:
        task = shown.add_task("starting", total=None)

        def show(step: str, share: float | None) -> None:
            shown.tasks[0].total = None if share is None else 1.0
            shown.update(task, description=printable(step), completed=share or 0)

        yield show
