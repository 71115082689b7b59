"""s3:// everywhere that a path goes, against a mock on loopback."""

import io
import json
import logging
import tempfile
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import s3fs
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

import outlier_checks as oc
from tests.support import planted, rule_for, schema_of

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
FRAME = planted("iqr").round(3)
RULE = rule_for("iqr", action="drop", threshold=9)


class FaultyS3:
    """The mock, which fails each request for which `choose_error` gives a status and a code."""

    def __init__(self):
        self.application = DomainDispatcherApplication(create_backend_app)
        self.choose_error = lambda request: None

    def __call__(self, environ, start_response):
        request = Request(environ)
        if (error := self.choose_error(request)) is None:
            return self.application(environ, start_response)
        request.get_data()
        status, code = error
        body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
        return Response(body, status)(environ, start_response)


S3 = FaultyS3()


@pytest.fixture
def inject_errors(monkeypatch):
    return lambda choose_error: monkeypatch.setattr(S3, "choose_error", choose_error)


@pytest.fixture
def temporary_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


@pytest.fixture(scope="module")
def store():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, S3, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        yield s3fs.S3FileSystem(use_listings_cache=False)
    server.shutdown()


@pytest.fixture
def lake(store):
    store.mkdir(bucket := f"s3://{uuid.uuid4().hex}")
    store.pipe(f"{bucket}/s.yaml", json.dumps({"outliers": [RULE]}).encode())
    store.pipe(f"{bucket}/in.csv", FRAME.to_csv(index=False).encode())
    return bucket


def names(store, folder):
    return sorted(name.partition("/")[2] for name in store.find(folder))


def test_every_kind_of_file_may_be_an_object(run, store, lake):
    schema, data = f"{lake}/s.yaml", f"{lake}/in.csv"
    assert run("fit", schema, data, "-o", f"{lake}/b.json").exit_code == 0
    assert run("history", "init", f"{lake}/h.json").exit_code == 0
    options = ["--baseline", f"{lake}/b.json", "--history", f"{lake}/h.json"]
    outputs = ["-o", f"{lake}/out.csv", "--quarantine", f"{lake}/q.parquet"]
    assert (
        run("clean", schema, data, *options, *outputs, "--report", f"{lake}/f.csv").exit_code == 0
    )
    assert store.cat(f"{lake}/out.csv").decode() == FRAME.drop([7, 300]).to_csv(index=False)
    assert pd.read_parquet(io.BytesIO(store.cat(f"{lake}/q.parquet"))).x.tolist() == [400, 700]
    assert len(oc.History.load(f"{lake}/h.json")) == 1
    loaded = oc.load_schema(schema, baseline=f"{lake}/b.json", accepted=f"{lake}/f.csv")
    assert len(loaded.validate(FRAME)) == 600
    expected = "b.json f.csv h.json in.csv out.csv q.parquet s.yaml"
    assert names(store, lake) == expected.split()


def test_a_folder_is_one_table_and_only_our_parts_are_replaced(run, store, lake):
    for zone, part in FRAME.groupby("zone"):
        store.pipe(f"{lake}/trips/zone={zone}/0.parquet", part.drop(columns="zone").to_parquet())
    assert run("clean", f"{lake}/s.yaml", f"{lake}/trips/", "-o", f"{lake}/clean/").exit_code == 0
    north = pd.read_parquet(io.BytesIO(store.cat(f"{lake}/clean/zone=north/0.parquet")))
    assert north.index.tolist() == [row for row in range(1, 600, 2) if row != 7]
    store.pipe(f"{lake}/clean/notes.txt", b"mine")
    pattern = f"{lake}/trips/*south/*.parquet"
    assert run("clean", f"{lake}/s.yaml", pattern, "-o", f"{lake}/clean").exit_code == 0
    left = ["clean/_OUTLIER_CHECKS", "clean/notes.txt", "clean/zone=south/0.parquet"]
    assert names(store, f"{lake}/clean") == left


def clean_to_bucket(run, lake, *options):
    outputs = ["-o", f"{lake}/out.csv", "--quarantine", f"{lake}/q.csv"]
    return run("clean", f"{lake}/s.yaml", f"{lake}/in.csv", *outputs, *options)


def deny_deletion(request):
    return (403, "AccessDenied") if request.method in ("DELETE", "POST") else None


@pytest.mark.parametrize("name", ["out.csv", "q.csv"])
def test_a_failed_run_leaves_the_store_as_it_was(
    run, store, lake, inject_errors, temporary_directory, name
):
    store.pipe({f"{lake}/out.csv": b"earlier", f"{lake}/q.csv": b"earlier"})
    before = store.cat(store.find(lake))

    def fail_one_upload(request):
        is_failing = request.method == "PUT" and request.path.endswith(name)
        return (500, "InternalError") if is_failing else None

    inject_errors(fail_one_upload)
    done = clean_to_bucket(run, lake, "--report", "r.md", "--report", f"{lake}/r.json")
    assert (done.exit_code, done.stderr) == (
        2,
        f"error: {lake}/{name}: cannot write: InternalError\n",
    )
    assert store.cat(store.find(lake)) == before
    assert not [*Path().iterdir(), *temporary_directory.iterdir()]


def test_a_backup_that_cannot_be_restored_is_kept_and_named(
    run, store, lake, inject_errors, temporary_directory
):
    store.pipe({f"{lake}/out.csv": b"earlier output", f"{lake}/q.csv": b"earlier quarantine"})
    uploads = []

    def fail_after_the_first_upload(request):
        if request.method != "PUT":
            return None
        uploads.append(request.path)
        return (500, "InternalError") if len(uploads) > 1 else None

    inject_errors(fail_after_the_first_upload)
    done = clean_to_bucket(run, lake)
    assert (done.exit_code, store.cat(f"{lake}/out.csv")) == (2, b"earlier output")
    message, _, backup = done.stderr.splitlines()[1].rpartition(" ")
    assert message.startswith(f"error: {lake}/q.csv: cannot roll back")
    assert Path(backup).read_bytes() == b"earlier quarantine"


def test_files_are_replaced_without_copying_or_deleting(
    run, store, lake, inject_errors, temporary_directory
):
    def deny_copying_and_deletion(request):
        if "x-amz-copy-source" in request.headers:
            return 500, "InternalError"
        return deny_deletion(request)

    store.pipe({f"{lake}/out.csv": b"earlier", f"{lake}/q.csv": b"earlier"})
    inject_errors(deny_copying_and_deletion)
    assert clean_to_bucket(run, lake).exit_code == 0
    assert store.cat(f"{lake}/out.csv").decode() == FRAME.drop([7, 300]).to_csv(index=False)
    assert names(store, lake) == ["in.csv", "out.csv", "q.csv", "s.yaml"]
    assert not list(temporary_directory.iterdir())


def test_a_run_that_must_delete_and_cannot_changes_nothing(run, store, lake, inject_errors):
    store.pipe({f"{lake}/trips/{name}.parquet": FRAME.to_parquet() for name in "ab"})
    run("clean", f"{lake}/s.yaml", f"{lake}/trips", "-o", f"{lake}/clean")
    run("history", "init", f"{lake}/h.json")
    store.pipe(f"{lake}/trips/a.parquet", FRAME[:100].to_parquet())
    before = store.cat(store.find(lake))
    inject_errors(deny_deletion)
    for done in (
        run("clean", f"{lake}/s.yaml", f"{lake}/trips/a*", "-o", f"{lake}/clean"),
        clean_to_bucket(run, lake, "--history", f"{lake}/h.json"),
    ):
        assert (done.exit_code, "AccessDenied" in done.stderr) == (2, True)
    assert store.cat(store.find(lake)) == before


def test_a_contended_lock_is_retried(run, store, lake, inject_errors):
    errors = [(409, "ConditionalRequestConflict"), (412, "PreconditionFailed")]

    def contend(request):
        return errors.pop() if errors and "If-None-Match" in request.headers else None

    inject_errors(contend)
    assert (run("history", "init", f"{lake}/h.json").exit_code, errors) == (0, [])
    assert names(store, lake) == ["h.json", "in.csv", "s.yaml"]


@pytest.mark.parametrize(
    "data", ["delta", "delta/zone=north", "delta/*/*", "delta/zone=north/0.pq"]
)
def test_a_delta_table_is_refused(run, store, lake, data):
    store.pipe(f"{lake}/delta/zone=north/0.pq", FRAME.to_parquet())
    store.pipe(f"{lake}/delta/_delta_log/00000000000000000000.json", b"{}")
    done = run("validate", f"{lake}/s.yaml", f"{lake}/{data}")
    assert (done.exit_code, f"{lake}/delta is a table in Delta" in done.stderr) == (2, True)


def test_no_alias_and_no_report_replaces_an_object(run, store, lake):
    before = store.cat(f"{lake}/in.csv")
    FRAME.to_csv("local.csv")
    for arguments in (
        ["clean", f"{lake}/in.csv", "-o", f"{lake.replace('s3:', 's3a:')}/in.csv"],
        ["validate", "local.csv", "--report", f"{lake}/in.csv"],
        ["fit", "local.csv", "-o", f"{lake}/in.csv"],
    ):
        done = run(arguments[0], f"{lake}/s.yaml", *arguments[1:])
        assert (done.exit_code, "overwrite" in done.stderr) == (2, True)
    assert store.cat(f"{lake}/in.csv") == before


def test_runs_that_record_at_once_lose_nothing(lake):
    def record(day):
        result = schema_of(RULE).inspect(FRAME, history=oc.History(), batch=f"2026-03-0{day}")
        result.history.save(f"{lake}/h.json")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(record, range(1, 5)))
    assert len(oc.History.load(f"{lake}/h.json")) == 4


@pytest.mark.parametrize(
    ("data", "output", "said"),
    [
        ("{}/none.csv", "out.csv", "no such bucket or object"),
        ("{}/in.csv", "s3://no-such-bucket/out.csv", "no such bucket or object"),
        ("{}/in.csv", "{}/in.csv", "would overwrite an input"),
        ("{}/", "{}/clean", "would overwrite an input"),
        ("{}/in.csv?versionId=1", "out.csv", "versionId or generation is not supported"),
        ("{}/in.csv", "{}/in.csv?versionId=1", "versionId or generation is not supported"),
        ("s3://key:secret@bucket/in.csv", "out.csv", "not in the URL"),
    ],
)
def test_a_mistake_is_one_line(run, lake, data, output, said):
    done = run("clean", f"{lake}/s.yaml", data.format(lake), "-o", output.format(lake))
    (line,) = done.stderr.splitlines()
    assert (done.exit_code, said in line, "secret" in line) == (2, True, False)
