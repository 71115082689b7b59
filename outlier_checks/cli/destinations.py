"""Refuse, before any work is done, outputs that would destroy something or cannot be written."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from outlier_checks import storage
from outlier_checks.atomic import Outputs, check_output
from outlier_checks.backends.file import STANDARD_STREAM
from outlier_checks.cli.exits import print_after_commit
from outlier_checks.errors import FileError
from outlier_checks.text import printable


def check_destinations(inputs: Iterable[str | None], outputs: Iterable[str | None]) -> None:
    sources = [name for name in inputs if name]
    seen: list[storage.ResolvedLocation | None] = []
    for output in filter(None, outputs):
        resolved = None if output == STANDARD_STREAM else storage.resolve(output)
        if resolved in seen:
            raise FileError(f"{output}: named for two outputs; give each a name of its own")
        seen.append(resolved)
        if resolved is None:
            continue
        if not storage.is_remote(output) and not Path(resolved.path).parent.is_dir():
            raise FileError(
                f"{output}: cannot write: the folder {Path(output).parent} does not exist"
            )
        check_output(output, sources)


def deliver(text: str, output: str, remarks: Sequence[str] = ()) -> None:
    """Write a document to a file or to standard output, and say so."""
    if output == STANDARD_STREAM:
        click.echo(text.encode(errors="backslashreplace"), nl=False)
        for remark in remarks:
            click.echo(printable(remark), err=True)
        return
    with Outputs() as outputs:
        outputs.write_text(output, text)
    print_after_commit([f"Wrote {output}", *remarks])
