"""The sql command. It imports its work when it runs, so --help is quick."""

from __future__ import annotations

import click


@click.command()
@click.argument("schema")
@click.option("--baseline", metavar="FILE", help="The fit. Only cutoff rules can do without one.")
@click.option(
    "--table",
    required=True,
    metavar="NAME",
    help="trips, raw.trips, or {{ ref('trips') }} for dbt.",
)
@click.option(
    "--dialect", required=True, type=click.Choice(["duckdb", "postgres", "sqlite", "spark"])
)
@click.option("--rule", "rules", multiple=True, metavar="NAME", help="Use only these rules.")
@click.option("-o", "--output", default="-", metavar="FILE", help="Write here instead of printing.")
def sql(
    schema: str, baseline: str | None, table: str, dialect: str, rules: tuple[str, ...], output: str
) -> None:
    """Print one SELECT of the rows that the rules flag.

    The rows never leave the database. Pandera's own checks and the tolerances are not part of it.
    """
    from outlier_checks.cli.destinations import check_destinations, deliver
    from outlier_checks.schema.schema import load_schema
    from outlier_checks.sql.query import flagged_rows

    check_destinations([schema, baseline], [output])
    loaded = load_schema(schema, baseline)
    remarks = []
    if loaded.baseline is not None and any(e.holds_values for e in loaded.baseline.entries):
        remarks.append("note: the query may hold categories or group keys from the baseline.")
    deliver(flagged_rows(loaded, table, dialect, rules), output, remarks)
