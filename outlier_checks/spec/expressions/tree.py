"""An expression as a tree of names, constants and operations."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from outlier_checks.needs import Kind
from outlier_checks.spec.expressions import signatures
from outlier_checks.spec.expressions.signatures import ANYTHING, COMPARISONS, QUANTITIES, Types

MAX_NODES, MAX_DEPTH, MAX_CHARACTERS = 2000, 100, 50_000
TOO_LONG = f"the expression is over {MAX_CHARACTERS} characters long; shorten it"
TOO_DEEP = f"the expression nests more than {MAX_DEPTH} deep; shorten it"
WORD = r"[^\W\d]\w*"
CONSTANTS = {"True": True, "true": True, "False": False, "false": False, "inf": math.inf}
RESERVED = {"and", "or", "not", "in", "None", *CONSTANTS}
PRECEDENCE = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys((*COMPARISONS, "in"), 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/", "//", "%"), 6),
    "negative": 7,
    "**": 8,
}
_ATOM = 9
_CALENDAR_FUNCTIONS = {"hour", "weekday", "day", "month", "year", "date"}


@dataclass(frozen=True)
class Name:
    """A column, or a derived value."""

    name: Hashable


@dataclass(frozen=True)
class Constant:
    """Text stands for a date or a duration wherever its operation calls for one."""

    value: bool | int | float | str
    _spelling: str = field(init=False, repr=False)
    """Tells apart 1, 1.0 and True, which Python calls equal."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "_spelling", repr(self.value))


@dataclass(frozen=True)
class Operation:
    """An operator or a function, named as in `signatures`.

    "negative" is the minus sign. "in" takes the value and then the constants of the list.
    `a not in b` is stored as `not a in b`, and `a < b < c` as `a < b and b < c`.
    """

    operator: str
    operands: tuple[Node, ...]
    size: int = field(init=False, repr=False, compare=False)
    depth: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        inner = [operand for operand in self.operands if isinstance(operand, Operation)]
        size = 1 + len(self.operands) + sum(operand.size - 1 for operand in inner)
        object.__setattr__(self, "size", size)
        object.__setattr__(self, "depth", 1 + max((operand.depth for operand in inner), default=0))
        if self.size > MAX_NODES:
            raise ValueError(f"the expression has more than {MAX_NODES} parts; shorten it")
        if self.depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)

    def __reduce__(self) -> tuple[Any, ...]:
        return Operation, (self.operator, self.operands)

    @cached_property
    def forms(self) -> list[signatures.Signature]:
        """The signatures that it may have, whatever its columns hold."""
        return signatures.fitting(self.operator, [possible_types(each) for each in self.operands])


Node = Name | Constant | Operation


@dataclass(frozen=True)
class Expression:
    """A checked tree, and the text that it was written as. Equal trees are equal expressions.

    >>> from outlier_checks.spec.expressions.parser import parse
    >>> speed = parse("distance/hours((dropoff - pickup))")
    >>> speed.canonical
    'distance / hours(dropoff - pickup)'
    >>> speed.kinds()
    {'distance': 'quantity', 'dropoff': 'quantity', 'pickup': 'quantity'}
    """

    text: str = field(compare=False)
    tree: Node

    def __post_init__(self) -> None:
        if len(self.canonical) > MAX_CHARACTERS:
            raise ValueError(TOO_LONG)
        possible_types(self.tree)

    def __str__(self) -> str:
        return self.text

    @cached_property
    def canonical(self) -> str:
        """Text that is the same for equal trees, and parses back to them."""
        return spelled(self.tree)

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        """The names that it reads, in order."""
        return tuple(self.kinds())

    @property
    def may_be_condition(self) -> bool:
        """False if it cannot serve as a `where`, whatever the columns hold."""
        return "condition" in possible_types(self.tree)

    def renamed(self, mapping: Mapping[Any, Any]) -> Expression:
        """With each name that is in `mapping` changed."""
        tree = _renamed(self.tree, mapping)
        return self if tree == self.tree else Expression(spelled(tree), tree)

    def substituted(self, derived: Mapping[Any, Expression]) -> Expression:
        """With derived names replaced by their trees, until only columns are left.

        It keeps its text. Raises `ValueError` if a name is derived from itself, or if the
        result is too large or has the wrong types.
        """
        if derived.keys().isdisjoint(self.names):
            return self
        trees: dict[Hashable, Node] = {}

        def expanded(node: Node, path: tuple[Hashable, ...], depth: int) -> Node:
            if depth > 2 * MAX_DEPTH:
                raise ValueError(TOO_DEEP)
            if isinstance(node, Operation):
                operands = [expanded(operand, path, depth + 1) for operand in node.operands]
                return Operation(node.operator, tuple(operands))
            if isinstance(node, Constant) or node.name not in derived:
                return node
            if node.name in path:
                raise ValueError(f'"{node.name}" is derived from itself')
            if node.name not in trees:
                inner = derived[node.name]
                trees[node.name] = inner.tree
                if not derived.keys().isdisjoint(inner.names):
                    trees[node.name] = expanded(inner.tree, (*path, node.name), depth + 1)
            return trees[node.name]

        return Expression(self.text, expanded(self.tree, (), 0))

    def kinds(self) -> dict[Hashable, Kind]:
        """What the tree shows that each column must hold."""
        kinds: dict[Hashable, Kind] = {}
        for name, types in _required_types(self.tree, ANYTHING):
            known = kinds.setdefault(name, "any")
            if types <= QUANTITIES and known in ("any", "quantity"):
                kinds[name] = cast(Kind, min(types)) if len(types) == 1 else "quantity"
        return kinds


def find_local_time_names(node: Node, is_local: bool = False) -> Iterator[Hashable]:
    """Yield the names whose UTC offset, and not only whose instant, can affect the value."""
    if isinstance(node, Name) and is_local:
        yield node.name
    if isinstance(node, Operation):
        is_local = is_local or node.operator in _CALENDAR_FUNCTIONS
        is_local = is_local or any(map(_is_local_date, node.operands))
        for operand in node.operands:
            yield from find_local_time_names(operand, is_local)


def _is_local_date(node: Node) -> bool:
    if not isinstance(node, Constant) or not isinstance(node.value, str):
        return False
    has_offset = re.search(f":[0-9.]+(?:{signatures.UTC_OFFSET})$", node.value)
    return "date" in possible_types(node) and not has_offset


def _renamed(node: Node, mapping: Mapping[Any, Any]) -> Node:
    if isinstance(node, Operation):
        return Operation(node.operator, tuple(_renamed(each, mapping) for each in node.operands))
    if isinstance(node, Name):
        return Name(mapping.get(node.name, node.name))
    return node


def possible_types(node: Node) -> Types:
    """What a node may be, whatever its columns hold. Raises `ValueError` if it can be nothing."""
    match node:
        case Name():
            return ANYTHING
        case Constant(str(text)):
            return signatures.types_of_text(text)
        case Constant(value):
            return signatures.serves_as("condition" if isinstance(value, bool) else "number")
    if not node.forms:
        needs = signatures.needs(node.operator, len(node.operands))
        raise ValueError(f"in {excerpt(node)}, {needs}")
    return Types().union(*(signatures.serves_as(form.result) for form in node.forms))


def _required_types(node: Node, wanted: Types) -> Iterator[tuple[Hashable, Types]]:
    if isinstance(node, Name):
        yield node.name, wanted
    if not isinstance(node, Operation):
        return
    suitable = [form for form in node.forms if signatures.serves_as(form.result) & wanted]
    forms = suitable or node.forms
    if node.operator in signatures.ORDERINGS:
        # Dates and numbers in a file would otherwise be put in the order of their spelling.
        forms = [form for form in forms if "text" not in form.operands] or forms
    for place, operand in enumerate(node.operands):
        yield from _required_types(operand, frozenset(form.operands[place] for form in forms))


def spelled(node: Node, precedence: int = 0) -> str:
    """The node as text, in brackets if it binds less tightly than `precedence`."""
    text, own = _spelling(node)
    return f"({text})" if own < precedence else text


def excerpt(node: Node) -> str:
    """The node as text that is short enough for a message."""
    text = spelled(node)
    return text if len(text) <= 80 else text[:77] + "..."


def _spelling(node: Node) -> tuple[str, int]:
    match node:
        case Name(str(name)) if re.fullmatch(WORD, name) and name not in RESERVED:
            return name, _ATOM
        case Name(name):
            return "`" + str(name).replace("`", "``") + "`", _ATOM
        case Constant(str(text)):
            return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'", _ATOM
        case Constant(value):
            return repr(value), PRECEDENCE["negative"] if repr(value)[0] == "-" else _ATOM
    operator, (first, *rest) = node.operator, node.operands
    if operator not in PRECEDENCE:
        return f"{operator}({', '.join(map(spelled, node.operands))})", _ATOM
    own = PRECEDENCE[operator]
    if not rest:
        return {"not": "not ", "negative": "-"}[operator] + spelled(first, own), own
    left = spelled(first, own + (operator in (*COMPARISONS, "in", "**")))
    if operator == "in":
        return f"{left} in [{', '.join(map(spelled, rest))}]", own
    return f"{left} {operator} {spelled(rest[0], own + (operator != '**'))}", own
