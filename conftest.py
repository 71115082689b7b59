import pytest

# These import an optional library, or run when imported.
collect_ignore = [
    "outlier_checks/__main__.py",
    "outlier_checks/backends/spark.py",
    "tests/benchmarks",
]


@pytest.fixture(autouse=True)
def _examples_run_in_an_empty_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
