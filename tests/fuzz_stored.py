"""python -m tests.fuzz_stored [SECONDS]: damage expressions, histories and findings files.

Each gets that many seconds. Only our own errors may come out, and no input may hang.
"""

import faulthandler
import json
import random
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import outlier_checks as oc
from tests.fuzz_loaders import damaged

LONGEST_SECONDS = 20
ROWS = np.arange(40)
TABLE = pd.DataFrame(
    {
        "id": [f"{row:03}" for row in ROWS],
        "x": np.r_[ROWS[4:] / 7, 900, np.inf, np.nan, -1e300],
        "n": np.r_[ROWS[2:] % 5, 2**63 - 1, -(2**63)],
        "t": pd.date_range("2026-03-28", periods=40, freq="7h"),
        "z": pd.date_range("2026-03-28", periods=40, freq="7h", tz="Europe/Oslo"),
        "d": pd.to_timedelta(ROWS, unit="min"),
        "s": ["card", "cash", None, "=1+1"] * 10,
        "b": pd.array([True, False, None, True] * 10),
    }
).assign(c=lambda table: table.s.astype("category"))
SCHEMA = "key: id\noutliers: [{method: iqr, columns: [x, n]}, {method: rare, columns: [s]}]"
OPERANDS = [
    *TABLE.columns,
    *"0 1 -1 2.5 1e308 1e-320 inf True None 99999999999999999999 `x` '' 'card' '90min'".split(),
    *"'2026-03-29' '0001-01-01' '9999-12-31T23:00+01:00' '99999999d' '25:00:00' '18:00'".split(),
]
OPERATORS = "+ - * / // % ** == != < >= and or & |".split()
UNARY = (
    "- not ~ abs sqrt log log1p round missing hour day month year weekday date seconds days"
).split()
BINARY = "round least greatest coalesce datetime".split()
CELLS = ["", "'", '"', "nan", "sNaN", "1e999999999999", "0e-9999999", "9" * 5000, "\0", "\n", "é,"]


def expression(chance, depth):
    if not depth or chance.random() < 0.2:
        return chance.choice(OPERANDS)
    left, right = expression(chance, depth - 1), expression(chance, depth - 1)
    return chance.choice(
        [
            *[f"({left} {chance.choice(OPERATORS)} {right})"] * 3,
            f"{chance.choice(UNARY)}({left})",
            f"{chance.choice(BINARY)}({left}, {right})",
            f"({left} in [{chance.choice(OPERANDS)}, {chance.choice(OPERANDS)}])",
        ]
    )


def spliced(text, pieces, chance):
    at = chance.randrange(len(text))
    return text[:at] + chance.choice(pieces) + text[at + chance.randrange(3) :]


def expressions(path):
    def attempt(chance):
        text = expression(chance, chance.randrange(1, 4))
        if chance.random() < 0.3:
            text = spliced(text, [*"()[]`'\\.,:@#=\n\0é", "(" * 500, "-" * 5000, ""], chance)
        path.write_text(text)
        use = chance.choice([{"columns": ["v"]}, {"where": "v"}, {"group_by": "v"}])
        rule = {"method": "iqr", "columns": ["x"], **use}
        return oc.load_schema({"derived": {"v": text}, "outliers": [rule]}).inspect(TABLE).outliers

    return attempt


def histories(path):
    schema, history = oc.load_schema("batch: {}"), oc.History()
    for day in range(1, 10):
        batch = TABLE[: 2 if day > 7 else None]
        history = schema.inspect(batch, history=history, batch=f"2026-04-0{day}").history
    history.accept("2026-04-08").save(path)
    text = path.read_text()

    def attempt(chance):
        path.write_text(damaged(text, json.loads, chance))
        result = schema.inspect(TABLE, history=oc.History.load(path), batch="2026-04-10")
        result.history.accept("2026-04-09").save(path)
        return result.batch

    return attempt


def findings(path):
    oc.write_report(oc.load_schema(SCHEMA).inspect(TABLE), path)
    text = path.read_text()

    def attempt(chance):
        table = [line.split(",") for line in text.splitlines()]
        chance.choice(table)[chance.randrange(13)] = chance.choice(CELLS)
        edited = "\n".join(map(",".join, table))
        path.write_text(chance.choice([edited, spliced(text, CELLS, chance)]))
        return oc.load_schema(SCHEMA, accepted=path).inspect(TABLE).accepted

    return attempt


def fuzz(target, path, seconds):
    attempt, deadline, seed = target(path), time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        faulthandler.dump_traceback_later(LONGEST_SECONDS, exit=True)
        try:
            with suppress(oc.OutlierChecksError):
                attempt(random.Random(seed := seed + 1))
        except Exception as error:
            error.add_note(f"seed {seed}: {path.read_text()[:2000]}")
            raise
    print(f"{target.__name__}: {seed:,} inputs, and no error but our own")


if __name__ == "__main__":
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder:
        for target, name in [(expressions, "e.txt"), (histories, "h.json"), (findings, "f.csv")]:
            fuzz(target, Path(folder, name), float([*sys.argv, 20][1]))
