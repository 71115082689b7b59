"""YAML text to plain values, remembering where each one stands.

PyYAML's own loader reads `1e3` as text, `NO` as false and `010` as 8, lets a repeated key win,
and expands aliases without bound, so the values are built here from its parser's events.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from outlier_checks.spec.mistakes import Mistakes, Place
from outlier_checks.spec.scalars import Unquoted

MAX_VALUES = 200_000
MAX_DEPTH = 30

_CONSTANTS: dict[str, object] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INTEGER = re.compile(f"[-+]?{_DIGITS}")
NUMBER = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$")
_NOT_FINITE = re.compile(r"[-+]?\.inf|\.nan", re.IGNORECASE)
_ADVICE = {
    "\t": "indent with spaces, not tabs",
    "\u00a0": "replace the no-break spaces near here with plain ones",
    "```": "remove the Markdown fence",
    "": "check indents, brackets and quotes",
}
_ESCAPE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\.", re.IGNORECASE)
_TEXT_TAG = "tag:yaml.org,2002:str"


def read_yaml(text: str, mistakes: Mistakes) -> Any:
    """The one document in `text`. Raises `SpecError` when it cannot be read to its end."""
    if is_json := _is_json(text):
        text = _ESCAPE.sub(_as_yaml_escape, text)
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    reader = _Reader(events, mistakes, is_json)
    documents: list[Any] = []
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                if documents:
                    mistakes.stop(_at(event), "a schema is one YAML document; remove the ---")
                mistakes.positions[()] = _at(event)
                documents.append(reader.value(event, ()))
    except yaml.MarkedYAMLError as error:
        line, column = (mark.line + 1, mark.column + 1) if (mark := error.problem_mark) else (1, 1)
        nearby = "".join(text.splitlines()[max(line - 2, 0) : line])
        advice = next(advice for mark, advice in _ADVICE.items() if mark in nearby)
        mistakes.stop((line, column), f"not valid YAML: {error.problem}; {advice}")
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        mistakes.stop((line, 1), f"not valid YAML: {error.reason}")
    return documents[0] if documents else None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError, RecursionError:
        return False
    return True


def _as_yaml_escape(escape: re.Match[str]) -> str:
    """JSON writes a character such as an emoji in two halves, which YAML refuses."""
    if len(escape[0]) == 2:
        return escape[0]
    character = json.loads(f'"{escape[0]}"')
    return f"\\U{ord(character):08x}"


def _at(event: Any) -> tuple[int, int]:
    return event.start_mark.line + 1, event.start_mark.column + 1


class _Reader:
    def __init__(self, events: Iterator[Any], mistakes: Mistakes, is_json: bool) -> None:
        self._events = events
        self._is_json = is_json
        self._mistakes = mistakes
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def value(self, event: Any, place: Place) -> Any:
        before = self._values
        value, size = self._alias(event) if isinstance(event, yaml.AliasEvent) else (None, 1)
        self._values += size
        if self._values > MAX_VALUES or len(place) > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, aliases expanded, nested {MAX_DEPTH} deep"
            self._mistakes.stop(_at(event), f"the schema is too large; the limit is {limits}")
        if isinstance(event, yaml.AliasEvent):
            return value
        if event.tag not in (None, _TEXT_TAG):
            self._mistakes.stop(_at(event), f"the tag {event.tag} is not allowed; remove it")
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, place)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(place)
        else:
            value = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _alias(self, event: Any) -> tuple[Any, int]:
        if event.anchor not in self._anchors:
            self._mistakes.stop(_at(event), f"no &{event.anchor} is complete before this alias")
        return self._anchors[event.anchor]

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _list(self, place: Place) -> list[Any]:
        items: list[Any] = []
        for event in self._children():
            self._mistakes.positions[*place, len(items)] = _at(event)
            items.append(self.value(event, (*place, len(items))))
        return items

    def _mapping(self, place: Place) -> dict[Any, Any]:
        entries: dict[Any, Any] = {}
        merges = False
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                self._mistakes.stop(_at(event), "a key should be a name; put it in quotes")
            is_number = not event.style and re.fullmatch(r"0|-?[1-9][0-9]{0,18}", event.value)
            key = int(event.value) if is_number else event.value
            merges |= key == "<<" and not event.style
            # A repeat gets a place of its own, so that the first keeps its lines.
            at = (*place, (key, "again") if key in entries else key)
            self._mistakes.positions[at] = _at(event)
            if key in entries:
                advice = f"it is also on line {self._mistakes.positions[*place, key][0]}"
                self._mistakes.add(at, f'repeated key "{key}"; {advice}, so merge the two')
            entries.setdefault(key, self.value(next(self._events), at))
        merged = entries.pop("<<") if merges else []
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                self._mistakes.add((*place, "<<"), "<< should merge a mapping")
                continue
            entries |= {key: value for key, value in inherited.items() if key not in entries}
        return entries

    def _scalar(self, event: Any, place: Place) -> Any:
        text = event.value
        if event.style or event.tag or len(text) > 400:
            return text
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        if self._is_json:
            return json.loads(text)
        if _INTEGER.fullmatch(text):
            return Unquoted(text, int(text))
        if NUMBER.fullmatch(text):
            return Unquoted(text, float(text))
        if _NOT_FINITE.fullmatch(text):
            return Unquoted(text, float(text.replace(".", "")))
        if yaml.SafeLoader.timestamp_regexp.match(text):
            try:
                return Unquoted(text, yaml.safe_load(text))
            except ValueError as error:
                self._mistakes.stop(_at(event), f"{text} is not a date: {error}")
        return text
