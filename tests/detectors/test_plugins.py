"""A package that adds methods: the one that docs/extending.md builds, installed in a folder."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import outlier_checks as oc
from outlier_checks.detectors import BUILT_IN, DETECTORS, Iqr
from outlier_checks.detectors.registry import ENTRY_POINT_GROUP
from outlier_checks.errors import SpecError
from tests.support import flagged, planted, schema_of

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
MODULE = "\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S)[:2])
PROJECT = tomllib.loads(re.search(r"    \[project.*?\n\n", PAGE, re.S)[0])["project"]
RULES = {
    "mean_deviation": {"method": "mean_deviation", "columns": ["x"], "threshold": 10},
    "radius": {"method": "radius", "columns": ["x", "y"], "threshold": 10},
}
each_method = pytest.mark.parametrize("method", RULES)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip does, in a folder that is on the path for this test only."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    names = []

    def add(name, source, **entries):
        (site / f"{name}.py").write_text(source)
        (info := site / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        lines = [f"[{ENTRY_POINT_GROUP}]", *map(" = ".join, entries.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        names.append(name)
        vars(DETECTORS).pop("_plugins", None)

    add("my_methods", MODULE, **PROJECT["entry-points"][ENTRY_POINT_GROUP])
    yield add
    vars(DETECTORS).pop("_plugins", None)
    for name in names:
        sys.modules.pop(name, None)


def command(folder, *words):
    words = [sys.executable, "-m", "outlier_checks", *words]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True)


def test_a_package_is_imported_only_when_its_method_is_named(install):
    schema_of({"method": "iqr", "columns": ["x"]})
    assert "_plugins" not in vars(DETECTORS)
    assert list(DETECTORS) == [*BUILT_IN, "mean_deviation", "radius"]
    assert "my_methods" not in sys.modules
    assert DETECTORS["radius"].__module__ == "my_methods"


@each_method
def test_works_in_yaml_with_groups_and_a_saved_baseline(install, method, tmp_path):
    frame = planted("iqr")
    schema = oc.load_schema(schema_of({**RULES[method], "group_by": "zone"}).to_yaml())
    assert flagged(schema.inspect(frame)) == [7, 300]
    schema.fit(frame).save(tmp_path / "baseline.json")
    schema = schema.with_baseline(oc.Baseline.load(tmp_path / "baseline.json"))
    assert flagged(schema.inspect(frame.iloc[5:9])) == [2]


@each_method
def test_works_as_a_check_by_name_and_as_an_instance(install, method):
    columns = RULES[method]["columns"]
    for given in (method, DETECTORS[method](threshold=10)):
        options = {"threshold": 10} if given == method else {}
        schema = oc.OutlierSchema(checks=oc.check(given, columns=columns, **options))
        assert flagged(schema.inspect(planted("iqr"))) == [7, 300]
        assert flagged(oc.load_schema(schema.to_yaml()).inspect(planted("iqr"))) == [7, 300]


def test_works_in_the_command_and_its_reports(install, tmp_path):
    planted("iqr").to_csv(tmp_path / "data.csv", index=False)
    rules = [{**RULES["mean_deviation"], "action": "clip"}, RULES["radius"]]
    (tmp_path / "s.yaml").write_text(schema_of(*rules, tolerance=2).to_yaml())
    assert command(tmp_path, "fit", "s.yaml", "data.csv", "-o", "b.json").returncode == 0
    reports = ["--report", "r.json", "--report", "r.html"]
    words = ["clean", "s.yaml", "data.csv", "--baseline", "b.json", "-o", "out.csv", *reports]
    done = command(tmp_path, *words)
    assert done.returncode == 0, done.stdout + done.stderr
    assert pd.read_csv(tmp_path / "out.csv").x.max() < 50
    (file,) = json.loads((tmp_path / "r.json").read_text())["files"]
    assert [(rule["method"], rule["flagged"]) for rule in file["rules"]] == [(m, 2) for m in RULES]
    assert "robust standard deviations from the centre" in (tmp_path / "r.html").read_text("utf-8")
    assert "Distance from the columns' medians" in command(tmp_path, "methods").stdout


def test_a_misspelt_name_is_matched_with_an_installed_one(install):
    with pytest.raises(SpecError, match='did you mean "radius"'):
        schema_of({"method": "radios", "columns": ["x"]})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent_library", "cannot be loaded .ModuleNotFoundError"),
        ("Odd = 3", "not a subclass of Detector"),
        ("from outlier_checks.detectors import Iqr as Odd", 'must set method = "odd"'),
        (
            "from outlier_checks.detectors import *\nclass Odd(FenceDetector): method = 'odd'",
            "must define fit_block",
        ),
    ],
    ids=["import", "type", "name", "abstract"],
)
def test_a_broken_package_is_named_and_spoils_no_other(install, source, message):
    install("broken", source, odd="broken:Odd")
    with pytest.raises(SpecError, match=f'"odd" of the package broken .*{message}'):
        schema_of({"method": "odd", "columns": ["x"]})
    assert flagged(schema_of(RULES["radius"]).inspect(planted("iqr"))) == [7, 300]


def test_a_name_cannot_be_taken_twice(install, tmp_path):
    install("rival", MODULE, radius="rival:Radius", iqr="rival:MeanDeviation")
    with pytest.raises(SpecError, match="my_methods and the package rival each add"):
        DETECTORS["radius"]
    assert DETECTORS["iqr"] is Iqr
    done = command(tmp_path, "methods")
    assert done.returncode == 2
    assert 'rival adds a method "iqr", but that name is built in' in done.stderr
    assert "Traceback" not in done.stderr
