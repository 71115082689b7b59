"""Read a table from a file, a folder or standard input."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from outlier_checks.files.dataset import is_dataset
from outlier_checks.files.formats import reader_for
from outlier_checks.files.header import Wanted
from outlier_checks.files.source import Progress, Request, Source, no_progress
from outlier_checks.files.table import Table
from outlier_checks.needs import ColumnNeed
from outlier_checks.spec.file_settings import FileSettings


def read_table(
    source: str | Path,
    needs: Sequence[ColumnNeed],
    settings: FileSettings,
    *,
    only_needed: bool = False,
    progress: Progress = no_progress,
) -> Table:
    """Read `source`: a file, a folder or glob of Parquet files, or "-" for standard input.

    The needs settle the header row, the separator and the columns' types. With `only_needed`,
    columns that no need matches stay out of the frames, though they are still written.
    """
    location = str(source)
    name = "standard input" if location == "-" else location
    request = Request(name, Wanted(needs, only_needed), settings, progress)
    if is_dataset(location):
        from outlier_checks.files.parquet.reader import read_parts

        return Table(read_parts(location, request))
    return Table(reader_for(Source(location, request), request))
