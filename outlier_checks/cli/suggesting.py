"""The suggest and scan commands, which start from data and no schema."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from outlier_checks import storage
from outlier_checks.atomic import Outputs
from outlier_checks.backends.choice import backend_for
from outlier_checks.backends.file import STANDARD_STREAM, DataFiles
from outlier_checks.backends.needs import StoredTable
from outlier_checks.cli.destinations import check_destinations, deliver
from outlier_checks.cli.gating import conclude, show
from outlier_checks.cli.progress import Step, progress
from outlier_checks.cli.session import Session, merged_settings, tables_in
from outlier_checks.errors import DataError, FileError
from outlier_checks.files.dataset import is_dataset
from outlier_checks.files.source import format_of
from outlier_checks.reports.digest import first_few
from outlier_checks.reports.terminal import Verbosity
from outlier_checks.reports.writing import Reports
from outlier_checks.schema.schema import load_schema
from outlier_checks.schema.serializer import as_yaml
from outlier_checks.spec.rule import Rule
from outlier_checks.suggesting.suggest import schema_for
from outlier_checks.text import printable

_MAX_LISTED_VALUES = 20


def suggest(data: str, output: str, force: bool, db: str | None, **file_options: Any) -> None:
    check_destinations([] if db else [data], [output])
    exists = storage.exists(output) if storage.is_remote(output) else Path(output).is_file()
    if output != STANDARD_STREAM and exists and not force:
        raise FileError(f"{output}: exists, and may hold your edits; add --force to replace it")
    with progress() as step:
        table = backend_for(_tables(db, file_options, step)([data]))
        step("choosing rules", None)
        text = schema_for(table, parses_text=_is_text(data, db, file_options))
    if given := merged_settings(None, file_options).model_dump(exclude_none=True):
        text += f"files: {as_yaml(given, one_line=True)}"
    for note in table.outline.notes:
        click.echo(printable(f"note: {note}"), err=True)
    deliver(text, output)


def scan(
    data: str,
    reports: Sequence[str],
    annotations: bool,
    verbosity: Verbosity,
    db: str | None,
    **file_options: Any,
) -> None:
    """The table is read twice, so that it is judged just as `validate` would judge it."""
    gathered = Reports(reports)
    check_destinations([] if db else [data], reports)
    with Outputs() as outputs:
        with progress() as step, _kept_if_piped(data) as source:
            tables = _tables(db, file_options, step)
            text = schema_for(
                backend_for(tables([source])), parses_text=_is_text(data, db, file_options)
            )
            schema = load_schema(text)
            if not schema.checks:
                raise DataError(f"{data}: no column can be judged; suggest says why")
            if source == STANDARD_STREAM:
                sys.stdin.seek(0)
            result = Session(schema, tables, step).inspect(source)
            notes = [*result.notes, *_describe_ignored_values(result.rules)]
            digest = gathered.add(replace(result, notes=notes))
            gathered.write(outputs)
        show([digest], verbosity, annotations=annotations)
    conclude([digest])


def _describe_ignored_values(rules: list[Rule]) -> list[str]:
    """`scan` does not show its schema, so its report lists what the rules treat as missing."""
    columns_by_ignore: dict[tuple[Any, ...], list[str]] = {}
    for rule in rules:
        if rule.ignore:
            columns_by_ignore.setdefault(rule.ignore, []).extend(map(str, rule.columns))
    notes = []
    for ignore, columns in columns_by_ignore.items():
        values = ", ".join(map(repr, ignore[:_MAX_LISTED_VALUES]))
        if len(ignore) > _MAX_LISTED_VALUES:
            values += f" and {len(ignore) - _MAX_LISTED_VALUES:,} more"
        notes.append(
            f"ignored as codes for missing in {first_few(columns, len(columns))}: {values}; "
            "to evaluate them, run suggest and remove them from ignore"
        )
    return notes


def _tables(
    db: str | None, file_options: dict[str, Any], step: Step
) -> Callable[[Sequence[str]], StoredTable]:
    if db:
        return tables_in(db, file_options)
    settings = merged_settings(None, file_options)
    return lambda names: DataFiles(names, settings, step)


def _is_text(data: str, db: str | None, file_options: dict[str, Any]) -> bool:
    """Parquet and databases declare their types, so their text is never read as numbers."""
    is_parquet = (file_options.get("format") or format_of(data)) == "parquet"
    return not (db or is_parquet or is_dataset(data))


@contextmanager
def _kept_if_piped(data: str) -> Iterator[str]:
    """A pipe can be read only once, so a copy of it stands in for standard input."""
    if data != STANDARD_STREAM and not Path(data).is_fifo():
        yield data
        return
    with tempfile.TemporaryFile("w+") as copy, ExitStack() as stack:
        shutil.copyfileobj(stack.enter_context(click.open_file(data, "rb")), copy.buffer)
        copy.seek(0)
        stack.callback(setattr, sys, "stdin", sys.stdin)
        sys.stdin = copy
        yield STANDARD_STREAM
