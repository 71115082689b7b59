"""The work that the `wide` and `scale` suites time: every interface, action and format."""

import contextlib
import json
from functools import partial

import pandera.pandas as pa
import polars as pl
from click.testing import CliRunner

import outlier_checks as oc
from outlier_checks.cli.main import main as command
from outlier_checks.detectors import DETECTORS
from tests.support import REQUIRED_OPTIONS


def mapping(method, table, **options):
    columns = [name for name in table if name.startswith("c")]
    options = (
        REQUIRED_OPTIONS.get(method, {})
        | ({"min": 40, "max": 160} if method == "cutoff" else {})
        | options
    )
    rule = {
        "method": method,
        "columns": columns if DETECTORS[method].arity != "one" else columns[:1],
    }
    grouping = {"group_by": ["key"]} if "key" in table else {}
    return {"tolerance": "100%", "outliers": [{**rule, "action": "drop", **grouping, **options}]}


def everything(schema, table):
    result = schema.inspect(table)
    return (
        result.mask,
        result.scores,
        result.outliers,
        result.summary,
        result.clean,
        result.quarantine,
    )


def plain_check(rule, table):
    with contextlib.suppress(pa.errors.SchemaErrors):
        pa.DataFrameSchema(checks=oc.check(**rule)).validate(table, lazy=True)


def run(*arguments):
    done = CliRunner().invoke(command, list(map(str, arguments)))
    assert done.exit_code == 0, done.output


def validating(method, table, **options):
    return partial(oc.load_schema(mapping(method, table, **options)).validate, table)


def save(table, folder):
    table.to_parquet(folder / "in.parquet")
    pl.from_pandas(table).write_csv(folder / "in.csv", float_precision=3)


def interfaces(method, table, folder):
    """Expects the table to be saved in the folder."""
    written = mapping(method, table)
    (folder / "s.yaml").write_text(json.dumps(written))
    schema, baseline = oc.load_schema(written), folder / "b.json"
    clean = partial(run, "clean", folder / "s.yaml", folder / "in.parquet", "-o", folder / "o.pq")
    yield "inspect, all tables", partial(everything, schema, table)
    yield "oc.check", partial(plain_check, written["outliers"][0], table)
    yield "fit and save", lambda: schema.fit(table).save(baseline)
    yield "with a baseline", lambda: schema.with_baseline(baseline).validate(table)
    yield "command", clean
    yield (
        "command, csv",
        partial(run, "clean", folder / "s.yaml", folder / "in.csv", "-o", folder / "o.csv"),
    )
    yield "command, baseline", partial(clean, "--baseline", baseline)


def jobs(folder):
    """For each job with mad on every column, a function from a table to the work."""

    def schema(table, action="drop"):
        return oc.load_schema(mapping("mad", table, columns=[*table], action=action))

    def acting(action, table):
        return partial(schema(table, action).validate, table)

    def reporting(kind, table):
        return partial(oc.write_report, schema(table).inspect(table), folder / f"r.{kind}")

    def cleaning(kind, table):
        writer = {"jsonl": "ndjson"}.get(kind, kind)
        getattr(pl.from_pandas(table.round(3)), f"write_{writer}")(source := folder / f"in.{kind}")
        schema(table).to_yaml(folder / "s.yaml")
        outputs = ["-o", folder / f"o.{kind}", "--quarantine", folder / f"q.{kind}"]
        return partial(run, "clean", folder / "s.yaml", source, *outputs)

    return {
        **{a: partial(acting, a) for a in ("report", "drop", "clip", "nullify", "flag")},
        "inspect, all tables": lambda table: partial(everything, schema(table), table),
        **{f".{kind} report": partial(reporting, kind) for kind in ("json", "xml", "md", "html")},
        **{f"command, {kind}": partial(cleaning, kind) for kind in ("csv", "parquet", "jsonl")},
        "suggest": lambda table: partial(oc.suggest, table),
    }
