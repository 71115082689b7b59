import json
import os
from pathlib import Path

import pandas as pd
import pytest

from tests.support import schema_of

SAMPLES = Path(os.environ.get("OUTLIER_CHECKS_SAMPLE_FILES") or "/no/such/folder")


def test_diamonds(run, reference):
    Path("s.yaml").write_text("""
outliers:
  - {method: cutoff, columns: [x, y, z], min: 0.1, max: 20, action: drop}
  - {method: mcd, columns: [x, y, z], severity: warn}
""")
    done = run("clean", "s.yaml", reference / "real/diamonds.csv", "-o", "out.csv")
    assert done.exit_code == 0
    assert "line 24069: y 58.9 is above 20, the cutoff" in done.stdout
    assert "line 24069: (x 8.09, y 58.9, z 8.06) lies at robust distance" in done.stdout
    stones = pd.read_csv(reference / "real/diamonds.csv")
    possible = stones[stones[["x", "y", "z"]].apply(lambda size: size.between(0.1, 20)).all(axis=1)]
    assert len(stones) - len(possible) == 23
    assert pd.read_csv("out.csv").equals(possible.reset_index(drop=True))


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.[ct][sx][vt]")), ids=lambda path: path.name)
def test_the_same_table_however_it_was_saved(run, path):
    options = ["-o", f"out{path.suffix}", "--report", "r.json"]
    if path.name == "excel-german.csv":
        options += ["--encoding", "cp1252"]
    assert run("clean", SAMPLES / "schema.yaml", path, *options).exit_code == 0
    (report,) = json.loads(Path("r.json").read_text())["files"]
    (finding,) = report["rules"][1]["findings"]
    assert (report["rows"], finding["row"], finding["value"]) == (15, 8, 98765.5)
    encoding = "utf-16" if path.suffix == ".txt" else "latin-1"
    lines = path.read_bytes().decode(encoding).splitlines(keepends=True)
    assert lines.pop(finding["line"] - 1).startswith("009")
    assert Path(f"out{path.suffix}").read_bytes().decode(encoding) == "".join(lines)


def test_penguins_are_ordinary_within_their_species(reference):
    columns = ["Culmen Length (mm)", "Flipper Length (mm)", "Body Mass (g)"]
    schema = schema_of({"method": "mcd", "columns": columns, "group_by": "Species"})
    assert schema.inspect(pd.read_csv(reference / "real/penguins_raw.csv")).mask.mean() < 0.01
