"""Text in the syntax of pandas' `query` to a tree.

Python's own parser is no use here: it knows no backticks, gives `&` another precedence, refuses a
column named `class`, and changes the letters of one named `µg`.
"""

from __future__ import annotations

import re
import reprlib
from functools import reduce

from outlier_checks.errors import did_you_mean
from outlier_checks.spec.expressions.signatures import COMPARISONS, FUNCTIONS, VARIADIC, signatures
from outlier_checks.spec.expressions.tree import (
    CONSTANTS,
    MAX_CHARACTERS,
    MAX_DEPTH,
    PRECEDENCE,
    RESERVED,
    TOO_DEEP,
    TOO_LONG,
    WORD,
    Constant,
    Expression,
    Name,
    Node,
    Operation,
)

_NUMBER = r"(?:[0-9](?:_?[0-9])*+\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]+)?"
_QUOTED = r"""`(?:[^`]|``)++`|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(
    rf"{_QUOTED}|{_NUMBER}|not\s+in\b|{WORD}|\*\*|//|&&|\|\||<>|=[<>]|[=!<>]=|\S", re.DOTALL
)
_SYNONYMS = {"&": "and", "|": "or", "not in": "in"}
_INFIX = {key: rank for key, rank in PRECEDENCE.items() if key not in ("not", "negative")}
_MOST_DECIMALS = 15
_USE_MISSING = "write missing(x) or not missing(x)"
_ADVICE = {
    **{word.upper(): f"write {word}" for word in ("and", "or", "not", "in")},
    **dict.fromkeys("'\"`", "it is never closed"),
    **dict.fromkeys(("is", "IS", "None"), _USE_MISSING),
    "=": "write == to compare",
    "=>": "write >=",
    "=<": "write <=",
    "<>": "write !=",
    "&&": "write and",
    "||": "write or",
    "!": "write not",
    "^": "write ** for a power",
    "@": "there are no variables; write the value itself",
    ".": "write hour(x) for x.dt.hour, and put a name with a dot in `backticks`",
    "[": "a list goes after in, and a column is written by its bare name",
}
_FUNCTION_SYNONYMS = {
    "min": "least",
    "max": "greatest",
    "ln": "log",
    "dayofweek": "weekday",
    **dict.fromkeys(("isna", "isnull", "isnan"), "missing"),
    **dict.fromkeys(("fillna", "ifnull"), "coalesce"),
}


def parse(text: str) -> Expression:
    """Read an expression, or raise `ValueError` with what is wrong and what to write instead.

    >>> parse("(payment == 'card') & (0 < `toll amount` < 50)").names
    ('payment', 'toll amount')
    >>> parse("payment = 'card'")
    Traceback (most recent call last):
    ValueError: unexpected '=' at character 9; write == to compare
    """
    if len(text) > MAX_CHARACTERS:
        raise ValueError(TOO_LONG)
    if not text.strip():
        raise ValueError("the expression is empty; write one such as fare > 0")
    parser = _ExpressionParser(text)
    tree = parser.expression(0)
    parser.expect("")
    return Expression(text.strip(), tree)


class _ExpressionParser:
    """Precedence climbing over the tokens, of which the last is empty."""

    def __init__(self, text: str) -> None:
        self._matches = list(_TOKEN.finditer(text))
        self._tokens = [re.sub(r"^not\s+", "not ", found[0]) for found in self._matches] + [""]
        self._at = self._depth = 0

    @property
    def _next(self) -> str:
        return self._tokens[self._at]

    def _take(self, *tokens: str) -> bool:
        """Move past the next token if it is one of these."""
        if self._next not in tokens:
            return False
        self._at += 1
        return True

    def expect(self, token: str) -> None:
        if not self._take(token):
            advice = "put text or a duration in 'quotes', and a name with spaces in `backticks`"
            raise self._unexpected(advice if self._next[:1].isalnum() else "check the brackets")

    def _unexpected(self, advice: str) -> ValueError:
        if not self._next:
            return ValueError(f"the expression ends too soon; {advice}")
        place = f"{reprlib.repr(self._next)} at character {self._matches[self._at].start() + 1}"
        return ValueError(f"unexpected {place}; {_ADVICE.get(self._next, advice)}")

    def expression(self, precedence: int) -> Node:
        """As much as binds at least as tightly as `precedence`."""
        self._depth += 1
        if self._depth > 2 * MAX_DEPTH + 1:
            raise ValueError(TOO_DEEP)
        left = self._operand()
        while _INFIX.get(operator := _SYNONYMS.get(self._next, self._next), -1) >= precedence:
            if _INFIX[operator] == PRECEDENCE["in"]:
                left = self._comparisons(left)
                continue
            self._at += 1
            # Operators group from the left, except that a ** b ** c is a ** (b ** c).
            right = self.expression(_INFIX[operator] + (operator != "**"))
            left = Operation(operator, (left, right))
        self._depth -= 1
        return left

    def _comparisons(self, left: Node) -> Node:
        links = []
        while self._take(*COMPARISONS, "in", "not in"):
            operator = self._tokens[self._at - 1]
            if operator.endswith("in") or (operator in ("==", "!=") and self._next == "["):
                link = Operation("in", (left, *self._list()))
                links.append(link if operator in ("in", "==") else Operation("not", (link,)))
                break
            right = self.expression(PRECEDENCE["in"] + 1)
            links.append(Operation(operator, (left, right)))
            left = right
        return reduce(lambda first, second: Operation("and", (first, second)), links)

    def _list(self) -> list[Node]:
        closing = {"[": "]", "(": ")"}.get(self._next)
        if closing and self._take(self._next):
            items = self._items(closing)
            if items and all(isinstance(item, Constant) for item in items):
                return items
        raise ValueError("in needs a list of numbers or quoted text, such as ['card', 'cash']")

    def _items(self, closing: str) -> list[Node]:
        items = []
        while self._next != closing:
            items.append(self.expression(0))
            if not self._take(","):
                break
        self.expect(closing)
        return items

    def _operand(self) -> Node:
        token = self._next
        if self._take("not"):
            return Operation("not", (self.expression(PRECEDENCE["not"]),))
        if self._take("~"):  # As in pandas, it binds more tightly than a comparison.
            return Operation("not", (self.expression(PRECEDENCE["**"]),))
        if self._take("-", "+"):
            operand = self.expression(PRECEDENCE["negative"])
            return _negated(operand) if token == "-" else operand
        if self._take("("):
            inner = self.expression(0)
            self.expect(")")
            return inner
        if (leaf := _leaf(token)) is None:
            raise self._unexpected("a column or a value belongs there")
        self._at += 1
        if isinstance(leaf, Name) and self._take("("):
            return _call(token, self._items(")"))
        return leaf


def _negated(node: Node) -> Node:
    if isinstance(node, Constant) and not isinstance(node.value, str | bool):
        return Constant(-node.value)
    return Operation("negative", (node,))


def _leaf(token: str) -> Node | None:
    if token in CONSTANTS:
        return Constant(CONSTANTS[token])
    if re.fullmatch(WORD, token) and token not in RESERVED:
        return Name(token)
    if re.fullmatch(_NUMBER, token):
        is_whole = re.fullmatch("[0-9_]{1,30}", token) and int(token) < 2**64
        return Constant(int(token) if is_whole else float(token))
    if not re.fullmatch(_QUOTED, token, re.DOTALL):
        return None
    if token[0] == "`":
        return Name(token[1:-1].replace("``", "`"))
    return Constant(re.sub(r"""\\(['"\\])""", r"\1", token[1:-1]))


def _call(function: str, arguments: list[Node]) -> Node:
    if function not in FUNCTIONS:
        advice = did_you_mean(_FUNCTION_SYNONYMS.get(function, function), FUNCTIONS)
        if function in _ADVICE:
            advice = f"; {_ADVICE[function]}"
        raise ValueError(f"unknown function {reprlib.repr(function)}{advice}")
    if not signatures(function, len(arguments)):
        counts = " or ".join(str(count) for count in (1, 2) if signatures(function, count))
        if function in VARIADIC:
            counts += " or more"
        noun = "argument" if counts == "1" else "arguments"
        raise ValueError(f"{function} takes {counts} {noun}, not {len(arguments)}")
    decimals = [Constant(count) for count in range(-_MOST_DECIMALS, _MOST_DECIMALS + 1)]
    if function == "round" and len(arguments) == 2 and arguments[1] not in decimals:
        raise ValueError(
            f"round takes a whole number of decimals up to {_MOST_DECIMALS}, as in round(x, 2)"
        )
    return Operation(function, tuple(arguments))
