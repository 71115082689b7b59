"""The history commands. Each imports its work when it runs, so --help is quick."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from outlier_checks.cli.exits import print_after_commit
from outlier_checks.text import printable

if TYPE_CHECKING:
    import pandas as pd


@click.group()
def history() -> None:
    """Create, show and correct a history of batches."""


@history.command()
@click.argument("file")
def init(file: str) -> None:
    """Create an empty history for --history. An existing history keeps its batches."""
    from outlier_checks.history.history import History

    History().save(file)
    print_after_commit([f"Wrote {file}: {_totals(History.load(file).batches)}"])


@history.command()
@click.argument("schema")
@click.argument("data", nargs=-1, required=True)
@click.option("--by", required=True, metavar="COLUMN", help="The date or time of each row.")
@click.option(
    "--every",
    type=click.Choice(["hour", "day", "week", "month"]),
    help="The length of a batch. By default a day, or an hour if COLUMN holds whole hours.",
)
@click.option("--accept", is_flag=True, help="Accept each failure, so a change is listed once.")
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="The history to write or add to."
)
def build(**options: Any) -> None:
    """Replay past DATA batch by batch, and say which batches would have failed."""
    from outlier_checks.cli.replaying import replay

    batches, notes = replay(**options)
    unusual = _format_batches(batches[batches.reasons != ""])
    print_after_commit([*unusual, *notes, f"Wrote {options['output']}: {_totals(batches)}"])


@history.command()
@click.argument("file")
def show(file: str) -> None:
    """List the batches in FILE, with the reasons of those that were unusual."""
    from outlier_checks.history.history import History

    batches = History.load(file).batches
    for line in _format_batches(batches):
        click.echo(printable(line))
    click.echo(_totals(batches))


@history.command()
@click.argument("file")
@click.argument("batch")
def accept(file: str, batch: str) -> None:
    """Mark a failed BATCH as right, so that its level passes from now on."""
    from outlier_checks.history.history import History

    before = History.load(file)
    if (after := before.accept(batch)) is before:
        click.echo(f"Nothing to accept: {printable(batch)} is not marked as failed")
        return
    after.save(file)
    changed = after.batches[after.batches.status != before.batches.status]
    print_after_commit(_format_batches(changed))


def _format_batches(batches: pd.DataFrame) -> Iterator[str]:
    name_width = max(map(len, batches["batch"]), default=0)
    count_width = len(f"{max(batches['rows'], default=0):,}")
    for name, status, rows, reasons in batches.itertuples(index=False):
        noun = "row" if rows == 1 else "rows"
        line = f"{name:{name_width}}  {status:8}  {rows:{count_width},} {noun:4}  {reasons}"
        yield line.rstrip()


def _totals(batches: pd.DataFrame) -> str:
    statuses = [f"{count:,} {status}" for status, count in batches.status.value_counts().items()]
    total = "1 batch" if len(batches) == 1 else f"{len(batches):,} batches"
    return ", ".join([total, *statuses])
