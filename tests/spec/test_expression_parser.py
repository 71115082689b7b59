import copy
import pickle
import random
import re
import subprocess
import sys

import pandas as pd
import pytest

from outlier_checks.errors import DataError
from outlier_checks.spec.expressions.evaluate import evaluate
from outlier_checks.spec.expressions.parser import parse


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("(a>1)&(b<2)|~c", "a > 1 and b < 2 or not c"),
        ("a > 1 & b < 2", "a > 1 and b < 2"),
        ("0 < a <= 5", "0 < a and a <= 5"),
        ("a not  in (1, -2,)", "not a in [1, -2]"),
        ('a != ["it\'s"]', r"not a in ['it\'s']"),
        ("a-(b-c)-d", "a - (b - c) - d"),
        ("-a**-2 + (-2)**a + (a**b)**c", "-a ** (-2) + (-2) ** a + (a ** b) ** c"),
        ("`toll amount` + `a` + `in` + `a``b`", "`toll amount` + a + `in` + `a``b`"),
        ("class * µg\n + 1_000", "class * µg + 1000"),
        ("9**9**9", "9 ** 9 ** 9"),
    ],
)
def test_canonical_text(text, canonical):
    assert parse(text).canonical == canonical
    assert parse(text) == parse(canonical)
    assert hash(parse(text)) == hash(parse(canonical))


def test_constants_of_different_types_differ():
    assert len({parse("a == 1"), parse("a == 1.0"), parse("a == True")}) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a = 1", "write == to compare"),
        ("a > 1 AND b", "write and"),
        ("huors(a)", 'did you mean "hours"'),
        ("max(a, b)", 'did you mean "greatest"'),
        ("__import__('os')", "unknown function"),
        ("a.dt.hour", "write hour(x)"),
        ("a == None", "missing(x)"),
        ("a is None", "missing(x)"),
        ("toll amount > 1", "backticks"),
        ("a > 90min", "'quotes'"),
        ("a == 'card", "never closed"),
        ("(a + 1", "ends too soon"),
        ("a +", "ends too soon"),
        ("sqrt(a, b)", "sqrt takes 1 argument, not 2"),
        ("least(a)", "least takes 2 or more arguments, not 1"),
        ("round(a, b)", "whole number of decimals"),
        ("a in [b]", "needs a list"),
        ("a in [1, 'x']", "values of one type"),
        ("a + 'x'", "+ needs a number and a number"),
        ("hour(a) > 'noon'", "values of one type"),
        ("hours(hour(a))", "hours needs a duration"),
        ("a + 1 and b", "needs a condition"),
        ("(" * 5000 + "a" + ")" * 5000, "nests more than"),
        ("-" * 5000 + "a", "nests more than"),
        ("a" + "+a" * 5000, "nests more than"),
        ("a in [" + "1," * 5000 + "]", "more than 2000 parts"),
        ("a" * 10**6, "characters long"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_says_what_to_write(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse(text)


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("hour(a) + sqrt(b) + days(c)", {"a": "date", "b": "number", "c": "duration"}),
        ("b - a", {"b": "quantity", "a": "quantity"}),
        ("a < b", {"a": "quantity", "b": "quantity"}),
        ("a == 'card' and b > 0 and c", {"a": "any", "b": "number", "c": "any"}),
        (
            "a > '2026-03-01' or b > '90min' or c == '5m'",
            {"a": "date", "b": "duration", "c": "any"},
        ),
        ("not missing(a) and year(a) > 1 and a - a == a - a", {"a": "date"}),
    ],
)
def test_kinds_and_names(text, kinds):
    assert parse(text).kinds() == kinds
    assert parse(text).names == tuple(kinds)


def test_renaming_and_substituting():
    assert parse("a + b").renamed({"a": "b", "b": "x y"}).text == "b + `x y`"
    derived = {"speed": parse("distance / time"), "time": parse("hours(b - a)")}
    assert parse("2 / speed").substituted(derived) == parse("2 / (distance / hours(b - a))")
    with pytest.raises(ValueError, match="hour needs a date"):
        parse("hour(time)").substituted(derived)
    with pytest.raises(ValueError, match='"a" is derived from itself'):
        parse("a").substituted({"a": parse("b + 1"), "b": parse("a + 1")})


@pytest.mark.parametrize("step", ["{0} + {0}", "-{0}", "{0}"])
@pytest.mark.parametrize("length", [90, 2000])
def test_substitution_is_bounded(step, length):
    derived = {f"x{i}": parse(step.format(f"x{i + 1}")) for i in range(length)}
    if length == 90 and "+" not in step:
        assert parse("x0").substituted(derived).names == ("x90",)
    else:
        with pytest.raises(ValueError, match="shorten it"):
            parse("x0").substituted(derived)


def test_the_deepest_tree_can_be_copied_and_evaluated():
    deepest = parse("a - (" * 99 + "a - a" + ")" * 99)
    assert pickle.loads(pickle.dumps(deepest)) == copy.deepcopy(deepest) == parse(deepest.canonical)
    assert evaluate(deepest, lambda name: pd.Series([3])).tolist() == [3]


def test_any_text_is_refused_or_parses_back_and_evaluates():
    rng = random.Random(0)
    table = pd.DataFrame({"a": [1, -(2**63)], "b": [0.5, None], "s": ["x", None], "e": None})
    table = table.assign(t=pd.to_datetime(["2026-03-01", None], utc=True), f=[True, False])
    table = table.assign(d=pd.to_timedelta([None, 5], "min"), w=["", "2026-03-01T10:00+02:00"])
    leaves = [*table, *"0 -1 2.5 1e999 True '' 'x' '9999-12-31' '1ns' '9000w'".split(), "9" * 19]
    signs = "+ - * / // % ** == != < >= and or".split()
    functions = "- ~ abs log round missing hour day year date hours least coalesce datetime".split()
    noise = [*"()[],'\"`\\.=@\x00\ud800²", "not", "in", "1e", "0x1", "1__0"]

    def written(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice(leaves if rng.random() < 0.97 else noise)
        left, right, function = written(depth - 1), written(depth - 1), rng.choice(functions)
        infix = f"{left} {rng.choice(signs)} {right}"
        calls = [f"{function}({left})", f"{function}({left}, {right})"]
        return rng.choice([infix, f"({infix})", f"{left} in [{right}]", *calls])

    evaluated = 0
    for _ in range(6000):
        try:
            expression = parse(written(rng.randint(1, 3)))
        except ValueError:
            continue
        assert parse(expression.canonical) == expression
        try:
            result = evaluate(expression, lambda name: table.get(name, table["a"]))
        except DataError:
            continue
        assert len(result) == (2 if expression.names else 1)
        evaluated += 1
    assert evaluated > 1000


def test_parsing_does_not_import_pandas():
    code = "import outlier_checks.spec.expressions.parser, sys; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
