"""The commands and their options. Each imports its work when it runs, so --help is quick."""

from __future__ import annotations

import atexit
import gc
import re
from collections.abc import Callable
from typing import Any

import click

from outlier_checks.cli.exits import Guarded, discard_unwritten_output
from outlier_checks.cli.history import history
from outlier_checks.cli.sql import sql
from outlier_checks.spec.file_settings import FileSettings

Command = Callable[..., Any]


def _file_options(command: Command) -> Command:
    for name, field in reversed(FileSettings.model_fields.items()):
        command = click.option(
            f"--{name.replace('_', '-')}",
            type=int if name.endswith(("_line", "_year")) else str,
            multiple=name == "missing",
            metavar="|".join(re.findall(r"'(.+?)'", str(field.annotation))) or None,
            help=field.description,
        )(command)
    return command


_database_option = click.option(
    "--db",
    metavar="URL",
    envvar="OUTLIER_CHECKS_DB",
    help="A duckdb:, postgresql: or sqlite: URL. DATA and its outputs are then tables in it.",
)


def _engine_options(command: Command) -> Command:
    command = click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="A running Dask cluster. Without it a local one starts.",
    )(command)
    return click.option(
        "--engine",
        type=click.Choice(["pandas", "dask"]),
        default="pandas",
        help="With dask, a folder or glob of Parquet files is judged on a cluster.",
    )(command)


def _report_options(command: Command) -> Command:
    for option in (
        click.option(
            "-v", "--verbose", "verbosity", flag_value="verbose", help="Print every rule and file."
        ),
        click.option(
            "-q", "--quiet", "verbosity", flag_value="quiet", help="Print only what failed."
        ),
        click.option(
            "--annotations/--no-annotations",
            envvar="GITHUB_ACTIONS",
            help="Print GitHub annotations. On by default in GitHub Actions.",
        ),
        click.option(
            "--report",
            "reports",
            multiple=True,
            metavar="FILE",
            help="Write a .json, .xml (JUnit), .md or .html report, or every finding to a .csv or "
            ".parquet file. May be repeated.",
        ),
    ):
        command = option(command)
    return command


def _gate_options(command: Command) -> Command:
    command = _report_options(command)
    for option in (
        click.option(
            "--record/--no-record",
            default=True,
            help="Add this batch to the history, or only judge it.",
        ),
        click.option(
            "--batch", metavar="DATE", help="This batch's date or moment; by default, now."
        ),
        click.option(
            "--history",
            metavar="FILE",
            help="Judge the table against earlier batches; see history init.",
        ),
        click.option("--accepted", metavar="FILE", help="A findings file that has been reviewed."),
        click.option("--baseline", metavar="FILE", help="Judge against a fitted baseline."),
    ):
        command = option(command)
    return command


@click.group(cls=Guarded, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="outlier-checks", prog_name="outlier-checks")
def main() -> None:
    """Check tables against a Pandera schema with outlier rules.

    DATA is a CSV, Parquet, JSON Lines or Excel file, a folder of Parquet, an s3:// URL of either,
    - for standard input, or with --db a table.

    Exit code 0: passed. 1: the data failed. 2: could not run.
    """


@main.command()
@click.argument("schema", required=False)
@click.argument("data", nargs=-1)
@_gate_options
@_database_option
@_engine_options
@_file_options
def validate(**options: Any) -> None:
    """Gate each DATA file, and write no data.

    With no arguments, runs each [[tool.outlier-checks.checks]] of pyproject.toml.
    """
    from outlier_checks.cli.gating import validate

    validate(**options)


@main.command()
@click.argument("schema")
@click.argument("data")
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="Where to write; - is standard output."
)
@click.option(
    "--quarantine", metavar="FILE", help="Keep the dropped rows here, with their reasons."
)
@click.option("--replace", is_flag=True, help="With --db, replace output tables that exist.")
@_gate_options
@_database_option
@_engine_options
@_file_options
def clean(**options: Any) -> None:
    """Apply the rules' actions and write the table, if it passes."""
    from outlier_checks.cli.gating import clean

    clean(**options)


@main.command()
@click.argument("schema")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="BASELINE", help="The JSON file to write.")
@click.option("--store-rows", is_flag=True, help="Allow fits that hold rows of the data.")
@_database_option
@_engine_options
@_file_options
def fit(**options: Any) -> None:
    """Fit a baseline on the DATA files, taken as one table."""
    from outlier_checks.cli.fitting import fit

    fit(**options)


@main.command()
@click.argument("data")
@click.option(
    "-o", "--output", default="-", metavar="SCHEMA", help="Write here instead of printing."
)
@click.option("--force", is_flag=True, help="Replace SCHEMA if it exists.")
@_database_option
@_file_options
def suggest(**options: Any) -> None:
    """Write a first schema for a table."""
    from outlier_checks.cli.suggesting import suggest

    suggest(**options)


@main.command()
@click.argument("data")
@_report_options
@_database_option
@_file_options
def scan(**options: Any) -> None:
    """Find wrong cells with no schema: suggest and validate in one step."""
    from outlier_checks.cli.suggesting import scan

    scan(**options)


@main.command()
@click.argument("name", required=False)
def methods(name: str | None) -> None:
    """List the methods, or describe one and its options."""
    from outlier_checks.spec.reference import describe_method, list_methods

    click.echo(list_methods() if name is None else describe_method(name))


main.add_command(sql)
main.add_command(history)
_file_options(_database_option(history.commands["build"]))


def start() -> None:
    """Run the command as the whole process."""
    # Imports make many objects and little garbage; collecting it is a fifth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        main()
    finally:
        discard_unwritten_output()
