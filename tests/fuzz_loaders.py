"""python -m tests.fuzz_loaders [SECONDS]: damage schemas and baselines; expect only our errors."""

import copy
import json
import random
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd
import yaml

import outlier_checks as oc

RELEASED = Path(__file__).parent / "baseline/version_1"
TABLE = pd.read_csv(RELEASED / "verdicts.csv").assign(id=lambda table: table.index)
SCHEMAS = [*Path(__file__).parents[1].glob("schemas/*.yaml"), *RELEASED.glob("*.yaml")]
KEYS = (
    "dtype checks ge isin in_range str_matches unique default regex outliers index columns method "
    "name group_by ignore min window order_by bins tolerance defaults files strict coerce options "
    "key derived batch where min_deviation given rows missing action max_run schema_type multiindex"
).split()
VALUES = [
    *[
        None,
        True,
        0,
        -1,
        2.5,
        float("inf"),
        float("nan"),
        10**20,
        "",
        "x",
        "auto",
        "log",
        "50%",
        "(",
    ],
    *["9999-12-31", "O,O", [], [[]], [None], ["x", "y"], {}, {1: 2}, {"method": "iqr"}],
    *[
        "08540",
        "24h",
        "replace",
        "x > 0",
        "x / y",
        "hour(x)",
        "ratio",
        "`",
        {"x": "x + 1"},
        "(a|aa)+$",
    ],
]
NEWER = """
strict: false
key: [id]
derived: {ratio: x / y, half: ratio / 2}
batch: {rows: {min: 10}, missing: {x: 5%}, ignore: [zone]}
columns:
  zone: {dtype: str, nullable: true, notin: [08540], str_matches: "(.)+"}
  "[xy]$": {regex: true, nullable: true, ge: -1e9}
outliers:
  - {method: mad, columns: [half], where: "x > 0 and zone != 'a'", min_deviation: 10%}
  - {method: auto, columns: [y], group_by: [zone], action: replace}
  - {method: conditional, columns: [x, y], given: [zone]}
  - {method: hampel, columns: [twice], derived: {twice: x * 2}, order_by: [id]}
  - {method: stuck, columns: [x], order_by: id}
  - {method: rare, columns: [kind], min_frequency: 1}
"""


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for child in value.values() if isinstance(value, dict) else value[:4]:
            yield from containers(child)


def damaged(text, parse, chance):
    if chance.random() < 0.4:
        at = chance.randrange(len(text))
        return text[:at] + chance.choice([*"{}[],:-&*!|>?#'\"\n\t %0.", ""]) + text[at + 1 :]
    whole = parse(text)
    victim = chance.choice([container for container in containers(whole) if container])
    keys = [*victim, chance.choice(KEYS)] if isinstance(victim, dict) else range(len(victim))
    victim[chance.choice(keys)] = copy.deepcopy(chance.choice(VALUES))
    return json.dumps(whole)


@cache
def fitted(schema):
    """A baseline in the newest format."""
    return oc.load_schema(schema).fit(TABLE).to_json(store_rows=True)


def attempt(path, chance):
    schema = NEWER if chance.random() < 0.5 else chance.choice(SCHEMAS)
    is_released = schema is not NEWER and schema.parent == RELEASED
    if (is_released or schema is NEWER) and chance.random() < 0.5:
        is_old = is_released and chance.random() < 0.5
        baseline = schema.with_suffix(".json").read_text() if is_old else fitted(schema)
        path.write_text(damaged(baseline, json.loads, chance))
        return oc.load_schema(schema, baseline=path).inspect(TABLE).outliers
    text = schema if schema is NEWER else schema.read_text()
    path.write_text(damaged(text, yaml.safe_load, chance))
    return oc.load_schema(path).inspect(TABLE).outliers


if __name__ == "__main__":
    warnings.simplefilter("error")
    fitted(NEWER)  # a seed that is itself refused would test nothing
    deadline, seed = time.monotonic() + float([*sys.argv, 60][1]), 0
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            try:
                with suppress(oc.OutlierChecksError):
                    attempt(Path(folder, "input"), random.Random(seed := seed + 1))
            except Exception as error:
                error.add_note(f"seed {seed}: {Path(folder, 'input').read_text()[:2000]}")
                raise
    print(f"{seed:,} inputs, and no error but our own")
