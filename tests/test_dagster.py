import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "examples" / "dagster" / "definitions.py"


@pytest.mark.skipif(find_spec("dagster") is None, reason="the Dagster example needs dagster")
def test_the_example_checks_and_cleans_its_asset(tmp_path, monkeypatch):
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    done = subprocess.run([sys.executable, EXAMPLE], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "passed: True, kept: 1195\n", done.stderr
