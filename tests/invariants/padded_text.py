"""Seeded tables with text in several equivalent spellings, and the findings that they must give."""

import unicodedata

import numpy as np
import pyarrow as pa

import outlier_checks as oc

ROW_COUNT = 240
PADDING = ["", "", "", " ", "\t", "\u00a0", " \r\n", "\u3000"]
CENTERS = {"Zürich": 10, "São Paulo": 100, "서울": 1000}
RULES = {
    "where": {"method": "cutoff", "columns": "x", "max": 50, "where": "pay == 'card'"},
    "constant": {"method": "cutoff", "columns": "x", "max": 50, "where": "pay in ['cafe\u0301 ']"},
    "two_columns": {"method": "cutoff", "columns": "x", "max": 50, "where": "pay == refund"},
    "derived": {"method": "cutoff", "columns": "is_card", "max": 0},
    "groups": {"method": "iqr", "columns": "x", "group_by": "city", "threshold": 5},
    "categories": {"method": "rare", "columns": "pay", "min_frequency": 5},
    "ignore": {"method": "rare", "columns": "pay", "min_frequency": 5, "ignore": ["void "]},
}


def build_schema():
    return oc.load_schema(
        {
            "key": "id",
            "derived": {"is_card": "(pay == 'card') + 0"},
            "defaults": {"severity": "warn"},
            "outliers": [{"name": name, **rule} for name, rule in RULES.items()],
        }
    )


def generate_case(seed, forms=("NFC", "NFD")):
    """Return a table, and for each rule the ids that it must flag."""
    rng = np.random.default_rng(seed)
    pay, refund = rng.choice(["card", "cash", "café", "gift card"], (2, ROW_COUNT))
    city = rng.choice(list(CENTERS), ROW_COUNT)
    x = np.array([CENTERS[name] for name in city]) + rng.random(ROW_COUNT).round(3)
    typo, void, missing, spike = rng.choice(ROW_COUNT, 4, replace=False)
    pay[[typo, void, missing]] = ["crad", "void", ""]
    x[spike] += 30

    def respell(texts):
        cells = []
        for text in texts.tolist():
            before, after = rng.choice(PADDING, 2).tolist()
            spelling = unicodedata.normalize(str(rng.choice(forms)), text)
            cells.append(before + spelling + after if text else None)
        return pa.array(cells, pa.string())

    texts = {"pay": respell(pay), "refund": respell(refund), "city": respell(city)}
    expected = {
        "where": np.flatnonzero((pay == "card") & (x > 50)),
        "constant": np.flatnonzero((pay == "café") & (x > 50)),
        "two_columns": np.flatnonzero((pay == refund) & (x > 50)),
        "derived": np.flatnonzero(pay == "card"),
        "groups": [spike],
        "categories": [typo, void],
        "ignore": [typo],
    }
    table = pa.table({"id": np.arange(ROW_COUNT), "x": x, **texts})
    return table, {rule: sorted(map(int, ids)) for rule, ids in expected.items()}


def get_flagged_ids(result):
    assert not result.errors
    findings = result.outliers
    return {rule: sorted(findings.key[findings.rule == rule]) for rule in RULES}


def generate_sql(run, schema, reference, dialect):
    schema.to_yaml("schema.yaml")
    schema.fit(reference).save("baseline.json")
    options = "--baseline", "baseline.json", "--table", "t", "--dialect", dialect
    done = run("sql", "schema.yaml", *options)
    assert done.exit_code == 0, done.stderr
    return f"SELECT id, outlier_rules FROM ({done.stdout}) AS flagged"


def group_ids_by_rule(rows):
    return {rule: sorted(key for key, names in rows if rule in names.split("; ")) for rule in RULES}
