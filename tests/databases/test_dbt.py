"""examples/dbt, run by dbt itself."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import outlier_checks as oc

ROOT = Path(__file__).parents[2]


def test_dbt_counts_the_rows_that_the_engine_flags(tmp_path):
    if not (dbt := os.environ.get("OUTLIER_CHECKS_DBT")):
        skip = pytest.fail if os.environ.get("OUTLIER_CHECKS_REQUIRE_ALL") else pytest.skip
        skip("OUTLIER_CHECKS_DBT does not name dbt's executable")
    for folder in ("schemas", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    project = tmp_path / "examples/dbt"
    # dbt would fail on this category, were it to take it for a template.
    for month in ("march", "april"):
        file = tmp_path / f"examples/data/{month}.csv"
        file.write_text(file.read_text().replace("Centre", "{{ nothing() }} {% if {#"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([project / "make_test.sh"], env={**os.environ, "PATH": path}, check=True)

    quiet = {"PATH": path, "HOME": str(tmp_path), "DO_NOT_TRACK": "1"}
    command = [dbt, "build", "--no-version-check", "--no-send-anonymous-usage-stats"]
    done = subprocess.run(command, cwd=project, env=quiet, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    _, test = json.loads((project / "target/run_results.json").read_text())["results"]
    schema = oc.load_schema(ROOT / "schemas/trips.yaml", project / "baseline.json")
    flagged = schema.inspect(pd.read_csv(tmp_path / "examples/data/april.csv")).mask.sum()
    assert (test["status"], test["failures"]) == ("warn", flagged)
