import pytest

import outlier_checks as oc


@pytest.fixture
def mistakes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text):
        (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
        with pytest.raises(oc.SpecError) as caught:
            oc.load_schema("s.yaml")
        return caught.value.args

    return load


def test_all_mistakes_come_at_once_with_their_places(mistakes):
    found = mistakes("""\
tolerence: 2%
columns:
  fare:
    dtype: flaot64
    greater_then: 0
    outliers:
      - method: iqr
        treshold: 3
      - {method: cutoff, min: 5, max: 1}
      - zcore
      - {method: kde, action: clip}
      - {method: mad, action: dorp}
  fare: {}
""")
    assert found == (
        's.yaml:1:1: unknown key "tolerence"; did you mean "tolerance"?',
        's.yaml:4:5: unknown dtype "flaot64"; did you mean "float64"?',
        's.yaml:5:5: unknown key "greater_then"; did you mean "greater_than"?',
        's.yaml:8:9: unknown option "treshold" for iqr; did you mean "threshold"?',
        "s.yaml:9:9: min 5 is above max 1; swap them",
        's.yaml:10:9: unknown method "zcore"; did you mean "zscore"?',
        "s.yaml:11:23: kde has no fences to clip to; use drop, nullify, flag or report",
        "s.yaml:12:23: action should be 'report', 'drop', 'clip', 'replace', 'nullify' or 'flag', "
        "not 'dorp'; "
        'did you mean "drop"?',
        's.yaml:13:3: repeated key "fare"; it is also on line 3, so merge the two',
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "a schema is a mapping"),
        ("- iqr", "a schema is a mapping"),
        ("outliers: iqr", "should be a list"),
        ("outliers: [iqr]", "names its columns"),
        ("outliers: [{columns: [a]}]", "needs a method"),
        ("outliers: [{method: mcd, columns: [a]}]", "several columns"),
        ("outliers: [{method: mcd, columns: [a, a]}]", "twice"),
        ("outliers: [{method: cutoff, columns: a}]", "needs min, max or both"),
        ("outliers: [{method: cutoff, columns: a, max: '1,000'}]", "should be a number"),
        ("outliers: [{method: cutoff, columns: a, min: 0, max: 2026-01-01}]", "max is a date"),
        ("outliers: [{method: cutoff, columns: a, max: 2026-02-30}]", "is not a date"),
        ("outliers: [{method: cutoff, columns: a, max: 1, transform: log}]", "remove transform"),
        ("outliers: [{method: quantile, columns: a, upper: 99}]", "less than or equal to 1"),
        ("outliers: [{method: iqr, columns: a, threshold: true}]", "should be a number, not True"),
        ("outliers: [{method: iqr, columns: a, threshold: .inf}]", "finite"),
        ("outliers: [{method: iqr, columns: a, tolerance: 2.5}]", "a share of the rows"),
        ("outliers: [{method: iqr, columns: a, group_by: a}]", "both judged and grouped"),
        ("columns: {a: {outliers: [mcd]}}", "top-level"),
        ("columns: {a: {outliers: [{method: iqr, name: n}, {method: mad, name: n}]}}", "rename"),
        ("columns: {a: {outliers: [{method: iqr, action: nullify}]}}", "add nullable: true"),
        (
            "columns: {a: {regex: true}}\noutliers: [{method: iqr, columns: ab, action: nullify}]",
            "nullable",
        ),
        ("columns: {'(': {regex: true}}", "not a regular expression"),
        ("columns: {a: float64}", "should be a mapping"),
        ("columns: {a: {nullable: maybe}}", "boolean"),
        ("columns: {a: {checks: {no_such: 1}}}", 'unknown check "no_such"'),
        ("columns: {a: {checks: {register_backend: 1}}}", "unknown check"),
        ("columns: {a: {ge: {min_valu: 1}}}", 'did you mean "min_value"'),
        ("columns: {a: {ge: }}", "needs a value"),
        ("columns: {a: {isin: abc}}", "needs a list"),
        ("columns: {a: {in_range: [0, 1]}}", "both ends"),
        ("columns: {a: {dtype: int64, le: ten}}", "is not one"),
        ("columns: {a: {dtype: 'datetime64[ns]', le: 2.5}}", "holds dates"),
        (
            "columns: {a: {checks: [{value: 1, options: {check_name: ge, _check_fn: x}}]}}",
            "_check_fn",
        ),
        ("defaults: {threshold: 3}", 'unknown key "threshold"'),
        ("{key: half, derived: {half: x / 2}}", '"half" is derived'),
        ("derived: {a: b + 1, b: a + 1}", "itself"),
        ("batch: {rows: {mn: 1}}", 'unknown key "mn"; did you mean "min"?'),
        ("batch: {rows: 5}", "rows should be a mapping"),
        ("batch: {missing: {a: 1, b: x}}", "missing.b should be a share"),
        ("files: {decimal: ';'}", "decimal should be"),
        ("name: !!python/object/apply:os.getcwd []", "not allowed"),
        ("name: a\n---\nname: b", "one YAML document"),
        ("columns:\n\ta: {}", "not tabs"),
        ("columns: {a: [}", "not valid YAML"),
        ("name:\u00a0a\ncolumns: {}", "no-break"),
        ("```yaml\nname: a\n```", "Markdown fence"),
        ("name: &a [*a]", "before this alias"),
        ("name: \x00", "not valid YAML"),
    ],
)
def test_each_mistake_is_named(mistakes, text, said):
    (found,) = mistakes(text)
    assert found.startswith("s.yaml:")
    assert said in found


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(25)
)


@pytest.mark.parametrize(
    "text", [BOMB, "- " * 400_000, "#" * 2_000_000], ids=["aliases", "depth", "size"]
)
def test_a_bloated_file_is_refused(mistakes, text):
    assert "too large" in mistakes(text)[-1]


def test_a_mapping_or_a_check_names_the_path_instead():
    with pytest.raises(oc.SpecError, match=r"columns\.a\.outliers\.0\.method: unknown method"):
        oc.load_schema({"columns": {"a": {"outliers": ["iqq"]}}})
    with pytest.raises(oc.SpecError, match='did you mean "threshold"'):
        oc.check("iqr", treshold=3)


def test_a_missing_file(tmp_path):
    with pytest.raises(oc.OutlierChecksError, match="cannot read the schema"):
        oc.load_schema(tmp_path / "none.yaml")


def test_mistakes_in_the_keys_for_expressions(mistakes):
    found = mistakes("""\
key: [id, id]
derived:
  speed: km / huors(wait)
  gap: total -
outliers:
  - method: mad
    columns: [fare]
    where: payment = 'card'
  - {method: mad, columns: [fare], where: fare + 1}
  - {method: mad, columns: [fare], min_deviation: ten}
  - {method: mad, columns: [fare], min_deviaton: 5}
  - method: mad
    columns: [half]
    derived:
      half: fare /
""")
    expected = {
        1: "twice",
        3: 'did you mean "hours"?',
        4: "ends too soon",
        8: "write == to compare",
        9: "should be a condition, such as",
        10: "such as 5 or 90min",
        11: 'did you mean "min_deviation"?',
        15: 'derived "half"',
    }
    for message, (line, said) in zip(found, expected.items(), strict=True):
        assert message.startswith(f"s.yaml:{line}:")
        assert said in message


def test_a_strict_schema_knows_every_name_at_load(mistakes):
    found = mistakes("""\
strict: true
key: trip
derived:
  speed: kms / hours(wait)
index: [{name: trip_id}]
columns: {km: {}, wait: {}, sensor_: {regex: true}}
outliers:
  - {method: mad, columns: [sped, sensor_1, trip_id]}
  - method: mad
    columns: [twice]
    derived: {twice: km * 2}
    where: hours(wiat) > 0
""")
    assert [(line.split(":")[1], line.split('"')[1::2]) for line in found] == [
        ("2", ["trip", "trip_id"]),
        ("4", ["kms", "km"]),
        ("8", ["sped", "speed"]),
        ("12", ["wiat", "wait"]),
    ]
