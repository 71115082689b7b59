"""Invariant 6: no input is an output, and a document replaces only a file of its own kind."""

import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import fsspec
import pandas as pd
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.registry import _registry

import outlier_checks as oc

TABLE = pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 99]})
SCHEMA = "outliers: [{method: iqr, columns: [x], action: drop}]"
CSV = TABLE.to_csv(index=False)


@pytest.fixture(autouse=True)
def _write_inputs(run):
    Path("s.yaml").write_text(SCHEMA)
    Path("in.csv").write_text(CSV)


def read_tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(run, *arguments, message="overwrite"):
    before = read_tree()
    done = run(*arguments)
    assert (done.exit_code, message in done.stderr) == (2, True), (arguments, done.output)
    after = {path: content for path, content in read_tree().items() if path.suffix != ".lock"}
    assert after == {path: content for path, content in before.items() if path.suffix != ".lock"}


def create_alias(path, generator):
    """Return another path to the same file or directory, through up to three indirections."""
    for _ in range(generator.randrange(4)):
        link = f"link{generator.getrandbits(32)}{Path(path).suffix}"
        match generator.choice(["absolute", "parent", "symlink", "directory link", "hard link"]):
            case "absolute":
                path = str(Path(path).absolute())
            case "parent":
                path = f"./data/../{os.path.relpath(path)}"
            case "symlink":
                Path(link).symlink_to(path)
                path = link
            case "directory link":
                Path(link).symlink_to(Path(path).parent)
                path = f"{link}/{Path(path).name}"
            case "hard link" if Path(path).is_file():
                os.link(os.path.realpath(path), link)
                path = link
    return path


@pytest.mark.parametrize("seed", range(60))
def test_no_alias_of_an_input_is_an_output(run, seed):
    generator = random.Random(seed)
    Path("data/g=1").mkdir(parents=True)
    for name in ("data/g=1/a.parquet", "outside.parquet", "unrelated.parquet"):
        TABLE.to_parquet(name)
    Path("data/g=1/b.parquet").symlink_to("../../outside.parquet")
    part = generator.choice(["data/g=1/a.parquet", "outside.parquet"])
    source, target = generator.choice(
        [
            (create_alias(part, generator), create_alias(part, generator)),
            (create_alias("data", generator), create_alias(part, generator)),
            (create_alias("data", generator), create_alias("data/g=1", generator) + "/new.parquet"),
            (create_alias("data", generator) + "/*/*.parquet", create_alias(part, generator)),
            ("data/**/*.parquet", create_alias("data", generator) + "/new.parquet"),
            ("data/*/a.*", create_alias("data", generator)),
        ]
    )
    options = generator.choice([["-o"], ["-o", "out.parquet", "--quarantine"]])
    assert_refused(run, "clean", "s.yaml", source, *options, target, message="an input")
    unrelated = create_alias("unrelated.parquet", generator)
    assert run("clean", "s.yaml", source, *options, unrelated).exit_code == 0
    assert not pd.read_parquet(unrelated).x.equals(TABLE.x)


@pytest.mark.parametrize("seed", range(16))
def test_no_alias_of_a_database_is_an_output(run, seed):
    generator = random.Random(seed)
    Path("data").mkdir()
    scheme, connect = generator.choice([("sqlite", sqlite3.connect), ("duckdb", duckdb.connect)])
    with closing(connect("app.json")) as connection:
        connection.execute("CREATE TABLE t (x DOUBLE, day TEXT)")
        connection.execute("INSERT INTO t VALUES " + ", ".join(["(1, '2026-01-01')"] * 9))
        connection.commit()
    url = f"{scheme}:///{create_alias('app.json', generator).replace('p', '%70')}"
    for command in (
        "fit s.yaml t -o",
        "validate s.yaml t --report",
        "suggest t --force -o",
        "scan t --report",
        "history build s.yaml t --by day -o",
    ):
        assert_refused(run, *command.split(), create_alias("app.json", generator), "--db", url)


class MockStore(MemoryFileSystem):
    """Parses URLs as adlfs does. Each account has its own objects, and nothing can be copied."""

    cachable = False
    accounts = None

    def __init__(self, account_name="default", **options):
        super().__init__()
        self.store, self.pseudo_dirs = self.accounts.setdefault(account_name, ({}, [""]))

    @staticmethod
    def _get_kwargs_from_urls(url):
        host = url.split("/")[2].partition("@")[2]
        return {"account_name": host.partition(".")[0]} if host else {}

    @classmethod
    def _strip_protocol(cls, path):
        authority, _, key = path.rpartition("://")[2].lstrip("/").partition("/")
        return f"/{authority.partition('@')[0]}/{key}".rstrip("/")

    def _open(self, path, mode="rb", **options):
        stream = super()._open(path, mode, **options)
        stream.details = {"size": stream.size}  # As the streams of real object stores have.
        return stream

    def cp_file(self, *arguments, **options):
        raise NotImplementedError


AZURE = ["az://b", "abfs://b", "abfss://b", "abfss://b@default.dfs.core.windows.net"]
BUCKET_ALIASES = [["s3://b", "s3a://b"], ["gs://b", "gcs://b"], AZURE]


@pytest.fixture
def mock_stores(monkeypatch):
    monkeypatch.setattr(MockStore, "accounts", {})
    for scheme in ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss"):
        monkeypatch.setitem(_registry, scheme, MockStore)


@pytest.mark.usefixtures("mock_stores")
@pytest.mark.parametrize("seed", range(30))
def test_no_url_of_an_input_is_an_output(run, seed):
    generator = random.Random(seed)
    aliases = generator.choice(BUCKET_ALIASES)
    store, content = MockStore(), TABLE.to_parquet()
    store.pipe("b/data/a.parquet", content)
    source = generator.choice(aliases) + generator.choice(["/data", "/data/a.parquet", "/d*/*"])
    target = generator.choice(aliases) + generator.choice(["/data/a.parquet", "/data/"])
    assert_refused(run, "clean", "s.yaml", source, "-o", target, message="an input")
    assert store.cat(store.find("b")) == {"/b/data/a.parquet": content}
    assert run("clean", "s.yaml", source, "-o", f"{aliases[0]}/out.csv").exit_code == 0
    assert store.cat("b/out.csv").count(b"\n") == 6


@pytest.mark.usefixtures("mock_stores")
def test_an_azure_url_selects_its_account(run):
    source, target = (f"abfss://b@{name}.dfs.core.windows.net/data" for name in ("prod", "test"))
    MockStore("prod").pipe("b/data/g=1/a.parquet", TABLE.to_parquet())
    for _ in range(2):
        assert run("clean", "s.yaml", source, "-o", target).exit_code == 0
    for url, row_count in [(source, 6), (target, 5)]:
        with fsspec.open(f"{url}/g=1/a.parquet") as stream:
            assert len(pd.read_parquet(stream)) == row_count
    assert MockStore().find("b") == []


WRITERS = {
    "baseline": ("fit s.yaml in.csv -o", ".json"),
    "history": ("history init", ".json"),
    "sql": ("sql s.yaml --baseline b.json --table t --dialect sqlite -o", ".sql"),
    "schema": ("suggest in.csv --force -o", ".yaml"),
    **{
        extension: ("validate s.yaml in.csv --report", extension)
        for extension in (".json", ".xml", ".md", ".html", ".csv", ".parquet")
    },
}
USER_FILES = [
    CSV.encode(),
    TABLE.to_parquet(),
    b"rule,key,value,comment\niqr_x,,99,checked\n",
    b'{"version": 1, "name": "package"}',
    b'<?xml version="1.0"?>\n<testsuites name="pytest tests"></testsuites>',
    b"# Project\n\n## Passed: `in.csv`\n\n6 rows, 1 flagged.\n",
    b"<!doctype html><title>Home</title>",
    b"SELECT * FROM trips\n",
]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_document_replaces_only_its_own_kind(run, kind):
    run("fit", "s.yaml", "in.csv", "-o", "b.json")
    documents = {}
    for name, (command, extension) in WRITERS.items():
        assert run(*command.split(), f"{name}{extension}".lstrip(".")).exit_code == 0
        documents[name] = Path(f"{name}{extension}".lstrip(".")).read_bytes()
    command, extension = WRITERS[kind]
    target, own = Path(f"target{extension}"), documents.pop(kind)
    if kind in (".csv", ".parquet"):  # Both are findings files.
        documents.pop(".csv" if kind == ".parquet" else ".parquet")
    # With --force, a schema also replaces a file that outlier-checks did not write.
    for content in [*documents.values(), *([] if kind == "schema" else USER_FILES)]:
        target.write_bytes(content)
        assert_refused(run, *command.split(), target, message=str(target))
    # An empty history may be a truncated one, which must not pass for a new one.
    for content in [own] if kind == "history" else [own, b""]:
        target.write_bytes(content)
        assert run(*command.split(), target).exit_code == 0
        assert target.read_bytes() == own


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.md", "## Failed: `a.csv`\n\n1,200 rows, 3 flagged.\n"),
        ("r.md", "# Failed: 1 of 2 files passed\n\n| Status | File | Found | Why |\n"),
        ("r.json", '{\n "version": 1,\n "passed": false,\n "files": [\n ]\n}\n'),
        ("r.xml", '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="outlier-checks"/>'),
        ("r.html", "<!doctype html>\n<html>\n<head>\n<title>Failed: outlier checks</title>"),
        ("r.csv", (Path(__file__).parents[1] / "cli/findings_version_1.csv").read_text("utf-8")),
    ],
    ids=lambda value: value[:6],
)
def test_a_report_of_an_earlier_release_is_replaced(run, name, content):
    Path(name).write_text(content, "utf-8")
    assert run("validate", "s.yaml", "in.csv", "--report", name).exit_code == 0
    assert "iqr_x" in Path(name).read_text("utf-8")


def test_a_large_or_reformatted_document_is_recognized(run):
    pd.DataFrame({"x": range(20_000)}).to_csv("large.csv", index=False)
    Path("all.yaml").write_text("outliers: [{method: cutoff, columns: [x], max: -1}]")
    reports = [f"--report=r.{name}" for name in ("parquet", "csv", "json", "html", "md", "xml")]
    for _ in range(2):
        assert run("validate", "all.yaml", "large.csv", "in.csv", *reports).exit_code == 1
    padding = " " * 100_000
    Path("h.json").write_text(
        f'{{"batches": [{padding}], "format": "outlier-checks history", "version": 1}}'
    )
    assert run("validate", "s.yaml", "in.csv", "--history", "h.json").exit_code == 0


def test_python_writers_pass_the_same_check():
    schema = oc.load_schema(SCHEMA)
    oc.write_report(schema.inspect(TABLE), "accepted.csv")
    result = oc.load_schema(SCHEMA, accepted="accepted.csv").inspect(TABLE)
    Path("link.csv").symlink_to("accepted.csv")
    before = read_tree()
    for write in (
        lambda: oc.write_report(result, "in.csv"),
        lambda: oc.write_report(result, "link.csv"),
        lambda: schema.fit(TABLE).save("s.yaml"),
        lambda: schema.to_yaml("accepted.csv"),
    ):
        with pytest.raises(oc.FileError, match="overwrite"):
            write()
    assert read_tree() == before


@pytest.mark.parametrize("command", ["validate s.yaml --report", "fit s.yaml -o"])
def test_an_expanded_glob_does_not_lose_its_first_file(run, command):
    Path("other.csv").write_text(CSV)
    assert_refused(run, *command.split(), "in.csv", "other.csv")


def test_an_output_without_rows_replaces_the_previous_one(run):
    Path("s.yaml").write_text("outliers: [{method: cutoff, columns: [x], max: 5, action: drop}]")
    for content, line_count in (("x\n1\n9\n", 1), ("x\n1\n2\n", 0)):
        Path("in.csv").write_text(content)
        result = run("clean", "s.yaml", "in.csv", "-o", "out.csv", "--quarantine", "q.jsonl")
        assert result.exit_code == 0, result.output
        assert len(Path("q.jsonl").read_text().splitlines()) == line_count
