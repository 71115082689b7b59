"""What the commands that take a schema share: the schema, the tables and the progress bar."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import click
from pandera.errors import SchemaWarning

from outlier_checks.backends.database.connecting import is_database_url
from outlier_checks.backends.database.names import file_of
from outlier_checks.backends.database.table import DatabaseTable
from outlier_checks.backends.file import STANDARD_STREAM, DataFiles
from outlier_checks.backends.needs import StoredTable
from outlier_checks.cli.destinations import check_destinations
from outlier_checks.cli.progress import Step, progress
from outlier_checks.engine.result import Result
from outlier_checks.errors import import_extra
from outlier_checks.files.source import format_of
from outlier_checks.schema.schema import OutlierSchema, load_schema
from outlier_checks.spec.file_settings import FileSettings
from outlier_checks.spec.schema_parser import parse_options
from outlier_checks.storage import is_remote


@dataclass(frozen=True)
class Session:
    schema: OutlierSchema
    table: Callable[[Sequence[str]], StoredTable]
    """From the names that the user gave, to one table."""
    step: Step

    def inspect(self, source: str, **options: Any) -> Result:
        """With the warnings of Pandera's own checks among the notes."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SchemaWarning)
            result = self.schema.inspect(
                self.table([source]),
                progress=lambda rule: self.step(f"judging {rule}", None),
                **options,
            )
        warned = [str(w.message)[:300] for w in caught if w.category is SchemaWarning]
        return replace(result, notes=[*result.notes, *dict.fromkeys(warned)])


def merged_settings(stored: FileSettings | None, options: dict[str, Any]) -> FileSettings:
    """An option outranks the schema's `files`."""
    given = {
        k: list(v) if isinstance(v, tuple) else v for k, v in options.items() if v not in (None, ())
    }
    return parse_options(FileSettings, {**(dict(stored) if stored else {}), **given})


def tables_in(
    db: str, file_options: dict[str, Any], *, replace: bool = False
) -> Callable[[Sequence[str]], DatabaseTable]:
    """From names to one table of the database at this URL."""
    if given := [name for name, value in file_options.items() if value not in (None, ())]:
        raise click.UsageError(f"--{given[0].replace('_', '-')} is for files, not for --db")
    return lambda names: DatabaseTable(db, list(map(_table_name, names)), replace=replace)


def _table_name(name: str) -> str:
    if name == STANDARD_STREAM or format_of(name) or "://" in name:
        raise click.UsageError(
            "with --db or OUTLIER_CHECKS_DB, the data and its outputs are tables, not files"
        )
    return name


@contextmanager
def started(
    sources: Sequence[str],
    outputs: Sequence[str | None],
    *,
    schema: str,
    tables: Sequence[str | None] = (),
    engine: str = "pandas",
    scheduler: str | None = None,
    baseline: str | None = None,
    accepted: str | None = None,
    db: str | None = None,
    replace: bool = False,
    **file_options: Any,
) -> Iterator[Session]:
    """A session, once the schema, the inputs and the outputs are found sound.

    `tables` are the outputs that go where the data is: to files, or else to the database.
    """
    targets = list(filter(None, tables))
    _check_usage([*sources, *targets], engine, scheduler, db, replace)
    loaded = load_schema(schema, baseline, accepted=accepted)
    data, written = (_list_database_files(db), []) if db else (sources, targets)
    check_destinations([schema, baseline, accepted, *data], [*written, *outputs])
    with ExitStack() as stack:
        step = stack.enter_context(progress())
        stack.enter_context(warnings.catch_warnings())
        # Later passes over a large table would repeat what `Session.inspect` has noted.
        warnings.simplefilter("ignore", SchemaWarning)
        if db:
            table = tables_in(db, file_options, replace=replace)
            step(f"reading {sources[0]}", None)
            if targets:
                source = stack.enter_context(table(sources))
                source.check_targets(list(map(_table_name, targets)))
            yield Session(loaded, (lambda names: source) if targets else table, step)
            return
        settings = merged_settings(loaded.files, file_options)
        if engine != "dask":
            output = tables[0] if tables else None
            yield Session(loaded, lambda names: DataFiles(names, settings, step, output), step)
            return
        import_extra("distributed", "dask")
        from outlier_checks.backends.cluster import ClusterFiles, connected

        if scheduler and any(map(is_remote, targets)):
            raise click.UsageError("with --scheduler, write to a folder that all workers share")
        stack.enter_context(connected(scheduler))
        yield Session(loaded, lambda names: ClusterFiles(names, settings), step)


def _list_database_files(url: str) -> list[str]:
    if is_database_url(url) and url.startswith(("sqlite", "duckdb")):
        return [str(file_of(url))]
    return []


def _check_usage(
    names: list[str], engine: str, scheduler: str | None, db: str | None, replace: bool
) -> None:
    if scheduler and engine != "dask":
        raise click.UsageError("--scheduler needs --engine dask")
    if db and engine == "dask":
        raise click.UsageError("--engine dask is for files, not for --db")
    if replace and not db:
        raise click.UsageError("--replace is for the tables of --db; a file is always replaced")
    if any(map(is_database_url, names)):
        raise click.UsageError("give the database's URL to --db, and a table's name in its place")
