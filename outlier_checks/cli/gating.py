"""validate and clean."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import click

from outlier_checks.atomic import Outputs
from outlier_checks.backends.file import STANDARD_STREAM
from outlier_checks.cli.exits import DATA_FAILED
from outlier_checks.cli.project import listed_checks
from outlier_checks.cli.session import Session, started
from outlier_checks.engine.result import Result
from outlier_checks.errors import SpecError
from outlier_checks.history.history import History
from outlier_checks.history.moments import parse_moment
from outlier_checks.reports import annotations as github
from outlier_checks.reports import terminal
from outlier_checks.reports.digest import Digest
from outlier_checks.reports.terminal import Verbosity
from outlier_checks.reports.writing import Reports


@dataclass
class Batch:
    """The options that judge a table against a history."""

    path: str | None
    name: str | None
    record: bool
    recorded: History | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any], tables: int) -> Batch:
        batch = cls(options.pop("history"), options.pop("batch"), options.pop("record"))
        if batch.name is not None:
            if batch.path is None:
                raise click.UsageError("--batch needs --history")
            parse_moment(batch.name)
        if batch.path is not None and tables > 1:
            raise click.UsageError("--history takes one batch at a time; see: history build")
        return batch

    def inspect(self, session: Session, source: str) -> Result:
        if self.path is None:
            return session.inspect(source)
        history = History.load(self.path)
        result = session.inspect(source, history=history, batch=self.name)
        self.recorded = result.history
        return result

    def save(self) -> None:
        """A batch that failed is recorded too, so that it can be accepted."""
        if self.record and self.path is not None and self.recorded is not None:
            self.recorded.save(self.path)


def validate(
    data: Sequence[str],
    reports: Sequence[str],
    annotations: bool,
    verbosity: Verbosity,
    **options: Any,
) -> None:
    gathered, digests, batches = Reports(reports), [], []
    with Outputs() as outputs:
        for check in _checks(data, options):
            sources = check.pop("data")
            batches.append(batch := Batch.taken_from(check, len(sources)))
            with started(sources, [*reports, batch.path], **check) as session:
                if options["schema"] is None:
                    # A project may check one file against several schemas.
                    session.schema.name = session.schema.name or check["schema"]
                digests += [gathered.add(batch.inspect(session, source)) for source in sources]
        gathered.write(outputs)
        show(digests, verbosity, annotations=annotations)
        for batch in batches:
            batch.save()
    conclude(digests)


def _checks(data: Sequence[str], options: dict[str, Any]) -> list[dict[str, Any]]:
    """The one that the arguments give, or else those of the project."""
    if options["schema"] is not None:
        if not data:
            raise click.UsageError("Missing argument 'DATA...'.")
        return [{**options, "data": data}]
    if given := [name for name in ("baseline", "accepted", "history") if options.get(name)]:
        raise click.UsageError(f"--{given[0]} needs SCHEMA and DATA; or set it in pyproject.toml")
    checks = listed_checks()
    histories = [check["history"] for check in checks if check["history"] for _ in check["data"]]
    if shared := [path for path in histories if histories.count(path) > 1]:
        raise SpecError(
            f"pyproject.toml: {shared[0]} is the history of several files; a history takes one "
            "batch of one table at a time"
        )
    if options["batch"] and not histories:
        raise click.UsageError("--batch needs a check with a history")
    return [
        {**options, **check, "db": None, "batch": check["history"] and options["batch"]}
        for check in checks
    ]


def clean(
    data: str,
    output: str,
    quarantine: str | None,
    reports: Sequence[str],
    annotations: bool,
    verbosity: Verbosity,
    **options: Any,
) -> None:
    gathered, batch = Reports(reports), Batch.taken_from(options, 1)
    with Outputs() as outputs:
        with started(
            [data], [*reports, batch.path], tables=[output, quarantine], **options
        ) as session:
            result = batch.inspect(session, data)
            digest = gathered.add(result, cleaned=result.passed)
            gathered.write(outputs)
            if result.passed:
                _write_tables(session, result, outputs, output, quarantine)
        # Before the files are put in place, so that none is if this cannot be said.
        err = STANDARD_STREAM in (output, quarantine)
        show([digest], verbosity, annotations=annotations, err=err)
        batch.save()
    conclude([digest])


def _write_tables(
    session: Session, result: Result, outputs: Outputs, output: str, quarantine: str | None
) -> None:
    tables = [(result.quarantine, quarantine)] if quarantine else []
    # Standard output cannot be taken back, so it goes last.
    for table, target in sorted([*tables, (result.clean, output)], key=_is_standard_output):
        session.step(f"writing {target}", None)
        table.write(outputs, target)


def _is_standard_output(job: tuple[Any, str]) -> bool:
    return job[1] == STANDARD_STREAM


def show(
    digests: list[Digest], verbosity: Verbosity, *, annotations: bool, err: bool = False
) -> None:
    if annotations and (commands := github.render(digests)):
        click.echo(commands, err=err)
    click.echo(terminal.render(digests, verbosity), err=err)


def conclude(digests: list[Digest]) -> None:
    if not all(digest.passed for digest in digests):
        raise click.exceptions.Exit(DATA_FAILED)
