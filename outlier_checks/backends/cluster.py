"""A Parquet data set on a Dask cluster. Each file is one partition."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from distributed import Client

from outlier_checks.atomic import Outputs
from outlier_checks.backends.dask import computed, gather_limit
from outlier_checks.backends.file import STANDARD_STREAM, EditedFile, selection_of, write_folder
from outlier_checks.backends.needs import Needs
from outlier_checks.engine.backend import Columns, Outline, Output, Partition
from outlier_checks.engine.edits import Edits
from outlier_checks.errors import FileError
from outlier_checks.files import Table
from outlier_checks.files.header import Wanted
from outlier_checks.files.parquet.reader import read_parts
from outlier_checks.files.source import Request
from outlier_checks.spec.file_settings import FileSettings

# On loopback only, and on free ports: even without a dashboard the scheduler would take 8787.
LOCAL_CLUSTER: dict[str, Any] = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    "silence_logs": logging.CRITICAL,
}


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    try:
        client: Any = Client(address, timeout=15, **({} if address else LOCAL_CLUSTER))
    except (OSError, ValueError) as error:
        raise FileError(f"{address or 'Dask'}: cannot reach the scheduler: {error}") from error
    with client:
        yield


@dataclass(frozen=True)
class ClusterFiles:
    sources: Sequence[str]
    settings: FileSettings

    def open_for(self, needs: Needs) -> ClusterBackend:
        return ClusterBackend(self, needs)


class ClusterBackend:
    def __init__(self, files: ClusterFiles, needs: Needs) -> None:
        self._needs, wanted = needs, Wanted(needs.columns, not needs.everything)
        readers = [
            read_parts(name, Request(name, wanted, files.settings)) for name in files.sources
        ]
        tables = [
            Table(one, in_one_partition=True) for reader in readers for one in reader.each_file()
        ]
        sizes = [table.sizes[0] for table in tables]
        self._parts = list(zip(tables, accumulate(sizes, initial=0), strict=False))
        names = list(dict.fromkeys(name for table in tables for name in table.names))
        notes = [note for reader in readers for note in reader.notes]
        self.outline = Outline(names, sizes, True, gather_limit(), files.sources[0], notes=notes)

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> Iterator[Output]:
        return computed(partial(_work_on, work, columns), self._parts)

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> EditedFile:
        def write(outputs: Outputs, target: str) -> None:
            if target == STANDARD_STREAM:
                raise FileError("--engine dask writes a folder, not standard output")
            folder = outputs.folder(target)
            list(computed(partial(_write, edit, columns, folder, target, self._needs), self._parts))

        return EditedFile(write)

    def column(self, table: Any, name: str) -> Any:
        return table


def _work_on(
    work: Callable[[Partition], Output], columns: Columns, part: tuple[Table, int]
) -> Output:
    table, start = part
    (frame,) = table.frames(columns, start)
    return work(Partition(frame, start))


def _write(
    edit: Callable[[Partition], Edits],
    columns: Columns,
    folder: Path,
    target: str,
    needs: Needs,
    part: tuple[Table, int],
) -> None:
    write_folder(
        part[0], [_work_on(partial(selection_of, edit), columns, part)], folder, target, needs
    )
