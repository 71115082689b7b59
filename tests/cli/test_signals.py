"""Signals and closed pipes, in a process of the command's own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import outlier_checks as oc

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
CLEAN = ["clean", "s.yaml", "in.csv", "-o", "out.csv", "--report", "r.md"]


@pytest.fixture(autouse=True)
def _write_inputs(run):
    Path("s.yaml").write_text("outliers: [{method: iqr, columns: [x], action: drop}]")
    Path("in.csv").write_text("x\n1\n2\n3\n4\n99\n")


def run_with_signal(name, condition, handler="SIG_DFL"):
    """Run `CLEAN`, and raise the signal at the first audit event that satisfies `condition`."""
    script = f"""
import runpy, signal, sys
signal.signal(signal.{name}, signal.{handler})
sent = []
def send_signal(event, arguments):
    if not sent and {condition}:
        sent.append(event)
        signal.raise_signal(signal.{name})
sys.addaudithook(send_signal)
runpy.run_module("outlier_checks", run_name="__main__")
"""
    return subprocess.run([sys.executable, "-c", script, *CLEAN], capture_output=True, text=True)


def list_files():
    return sorted(path.name for path in Path().iterdir())


OPENS_OUTPUT = "event == 'open' and '.out.csv.' in str(arguments[0])"


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_termination_leaves_no_temporary_file(name):
    done = run_with_signal(name, OPENS_OUTPUT)
    assert (done.returncode, done.stderr) == (130, "error: interrupted\n")
    assert list_files() == ["in.csv", "s.yaml"]


def test_nohup_is_obeyed():
    assert run_with_signal("SIGHUP", OPENS_OUTPUT, "SIG_IGN").returncode == 0
    assert list_files() == ["in.csv", "out.csv", "r.md", "s.yaml"]


@pytest.mark.parametrize("module", ["click", "pydantic", "numpy.exceptions", "pandera"])
def test_sigint_during_imports_has_no_traceback(module):
    condition = f"event == 'import' and arguments[0] == '{module}'"
    done = run_with_signal("SIGINT", condition, "default_int_handler")
    assert done.returncode == 130
    assert done.stderr in ("", "error: interrupted\n")


def test_a_closed_pipe_does_not_lose_the_baseline():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "outlier_checks", "fit", "s.yaml", "in.csv", "-o", "b.json"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")
    assert oc.Baseline.load("b.json").summary.flagged.tolist() == [1]
