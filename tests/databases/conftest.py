import os
import secrets

import pytest

from outlier_checks.backends.database import spool
from tests.databases.kinds import Scratch
from tests.databases.server import binaries, postgres_server


@pytest.fixture(scope="session")
def server():
    if binaries() is None:
        skip = pytest.fail if os.environ.get("OUTLIER_CHECKS_REQUIRE_ALL") else pytest.skip
        skip("PostgreSQL's server is not installed")
    with postgres_server() as url:
        yield url


@pytest.fixture
def postgres(server):
    name = f"test_{secrets.token_hex(4)}"
    Scratch("postgres", f"{server}/postgres").run(f"CREATE DATABASE {name}")
    yield Scratch("postgres", f"{server}/{name}")
    Scratch("postgres", f"{server}/postgres").run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["duckdb", "postgres", "sqlite"])
def db(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return Scratch(request.param, f"{request.param}:///{tmp_path}/scratch.db")


@pytest.fixture
def small_blocks(monkeypatch):
    """Even a small table goes to disk, in many partitions."""
    monkeypatch.setattr(spool, "WHOLE_BYTES", 0)
    monkeypatch.setattr("outlier_checks.files.store.HELD_BYTES", 0)
    monkeypatch.setattr("outlier_checks.backends.database.postgres._BLOCK_BYTES", 20_000)
    for module in ("duckdb", "sqlite", "writing"):
        monkeypatch.setattr(f"outlier_checks.backends.database.{module}.BLOCK_CELLS", 1700)
