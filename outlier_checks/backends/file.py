"""Data files, read as they were typed and written back with only the edits."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from outlier_checks.atomic import Outputs
from outlier_checks.backends.needs import Needs
from outlier_checks.engine.backend import Columns, Outline, Output, Partition, Rejection
from outlier_checks.engine.edits import Edits
from outlier_checks.errors import FileError, Problem, wrap_os_error
from outlier_checks.files import Selection, Table, read_table
from outlier_checks.files.source import Progress, format_of, no_progress
from outlier_checks.spec.file_settings import FileSettings

STANDARD_STREAM = "-"
_GATHERED_CELLS = 25_000_000
"""A fit takes about 45 bytes a cell, so this keeps the process under 1.5 GB."""


@dataclass(frozen=True)
class DataFiles:
    """Files, or folders of Parquet files, taken as one table. Only a single one can be cleaned."""

    sources: Sequence[str]
    settings: FileSettings
    progress: Progress = no_progress
    output: str | None = None
    """The cleaned file. The non-data lines that it cannot hold go to the quarantine."""

    def open_for(self, needs: Needs) -> FileBackend:
        read = partial(read_table, only_needed=not needs.everything, progress=self.progress)
        tables = [read(name, needs.columns, self.settings) for name in self.sources]
        backend = FileBackend(tables, needs, self.output)
        subsets = [FileBackend(subset, needs) for subset in _find_column_subsets(tables)]
        backend.outline = replace(backend.outline, column_subsets=subsets)
        return backend


class FileBackend:
    def __init__(self, tables: list[Table], needs: Needs, output: str | None = None) -> None:
        self._tables, self._needs, first = tables, needs, tables[0]
        self._output = output
        problems, notes = first.problems, first.notes
        if len(tables) > 1:
            notes = [f"{table.name}: {note}" for table in tables for note in table.notes]
            problems = [
                Problem(f"{table.name}: {problem}", "file")
                for table in tables
                for problem in [*table.problems, *_lacking(table, needs)]
            ]
        common_names = set(first.names).intersection(*(table.names for table in tables))
        self.outline = Outline(
            [name for name in first.names if name in common_names],
            [size for table in tables for size in table.sizes],
            gather_limit=_GATHERED_CELLS,
            source=first.name,
            lines=first.lines if len(tables) == 1 else None,
            problems=problems,
            notes=notes,
        )

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> Iterator[Output]:
        start = 0
        for table in self._tables:
            frames = table.frames(columns)
            for number, size in enumerate(table.sizes):
                unread = [Rejection(c.rows, "dtype", c.reasons) for c in table.unread(number)]
                yield work(Partition(next(frames), start, unread))
                start += size

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> EditedFile:
        def write(outputs: Outputs, target: str) -> None:
            (table,), edits = self._tables, self.map(partial(selection_of, edit), columns)
            if table.reader.is_folder and target != STANDARD_STREAM and not format_of(target):
                write_folder(table, edits, outputs.folder(target), target, self._needs)
                return
            first = next(edits)
            appended = self._get_non_data_rows(table, first) if first.excerpt else None
            nullified = self._needs.find_nullified_columns(table.names)
            with _opened(outputs, target) as stream:
                table.write(stream, target, chain([first], edits), nullified, appended)

        return EditedFile(write)

    def _get_non_data_rows(self, table: Table, quarantine: Selection) -> dict[str, list[str]]:
        """Return quarantine columns for the titles, totals and notes that the output lacks."""
        if self._output is None or table.reader.can_copy(self._output):
            return {}
        lines = table.reader.find_non_data_lines()
        reasons = [f"line {number} is not data: {text}" for number, text in lines]
        if not reasons:
            return {}
        *_, rules_column, reasons_column = quarantine.added
        return {rules_column: ["not data"] * len(reasons), reasons_column: reasons}

    def column(self, table: Any, name: str) -> Any:
        return table


@dataclass(frozen=True)
class EditedFile:
    """A file with edits, of which nothing is made until it is written."""

    write: Callable[[Outputs, str], None]


def selection_of(edit: Callable[[Partition], Edits], partition: Partition) -> Selection:
    edits = edit(partition)
    kept, added = edits.rows, {str(name): edits.column(name) for name in edits.added}
    if edits.origins is not None:
        # A file keeps its order, even if a Pandera parser has sorted the rows.
        order = kept.argsort()
        kept, added = kept[order], {name: values.take(order) for name, values in added.items()}
    if edits.excerpt:
        added = {n: v.astype("string") if v.dtype == object else v for n, v in added.items()}
    changed = {name: edits.cells(name) for name, rows in edits.changed.items() if len(rows)}
    return Selection(kept, changed, added, edits.removed, edits.excerpt)


def write_folder(
    table: Table, rows: Iterable[Selection], folder: Path, target: str, needs: Needs
) -> None:
    def open_part(name: str) -> BinaryIO:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return (folder / name).open("wb")

    with wrap_os_error(target, "write"):
        table.write_folder(open_part, target, rows, needs.find_nullified_columns(table.names))


def _find_column_subsets(tables: list[Table]) -> list[list[Table]]:
    """Return, for each schema column that only some tables have, those tables; largest first."""
    tables_by_column: dict[Hashable, list[Table]] = {}
    for table in tables:
        for label, need in zip(table.labels, table.reader.header.needs, strict=True):
            if need is not None:
                tables_by_column.setdefault(label, []).append(table)
    subsets = dict.fromkeys(tuple(subset) for subset in tables_by_column.values())
    return sorted(
        (list(each) for each in subsets if len(each) < len(tables)), key=len, reverse=True
    )


def _lacking(table: Table, needs: Needs) -> list[str]:
    return [
        f'column "{need.name}" is missing or repeated'
        for need in needs.columns
        if need.required and not need.regex and table.labels.count(need.name) != 1
    ]


@contextmanager
def _opened(outputs: Outputs, target: str) -> Iterator[BinaryIO]:
    if target != STANDARD_STREAM:
        with outputs.open(target) as stream:
            yield stream
        return
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except OSError as error:
        raise FileError(f"standard output: cannot write: {error.strerror}") from error
