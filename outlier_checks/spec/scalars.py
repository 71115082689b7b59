"""Whether an unquoted `08540` is a number or text, which depends on the column it is about."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

_TEXT_DTYPE = re.compile(r"(large_)?str|text", re.IGNORECASE)
_NAMES = "name title description error unique groupby groups metadata".split()
_TEXTS = "str_matches str_contains str_startswith str_endswith".split()
_NUMBERS = "str_length n_failure_cases outliers".split()
_PANDERAS = "name title description unique checks multiindex metadata".split()


@dataclass(frozen=True)
class Unquoted:
    """A scalar that looks like a number or a date."""

    text: str
    value: Any


Reading = Callable[[Unquoted], Any]


def _as_value(scalar: Unquoted) -> Any:
    return scalar.value


def _as_text(scalar: Unquoted) -> Any:
    return scalar.text


def _as_pandera_wrote_it(scalar: Unquoted) -> Any:
    """Pandera quotes only the text that PyYAML would misread, and that is not 08540 or 1e3."""
    return scalar.text if isinstance(yaml.safe_load(scalar.text), str) else scalar.value


def settled(schema: Any) -> Any:
    """The schema with a plain value for each `Unquoted`."""
    if not isinstance(schema, dict):
        return _read(schema, _as_value)
    untyped = _as_pandera_wrote_it if "schema_type" in schema else _as_value
    table = _reading_for(schema.get("dtype"), untyped)

    def component(keys: Any) -> Any:
        return _read(keys, _reading_for(isinstance(keys, dict) and keys.get("dtype"), table))

    def section(key: Any, value: Any) -> Any:
        if key == "columns" and isinstance(value, dict):
            return {name: component(keys) for name, keys in value.items()}
        if key in ("columns", "index") and isinstance(value, list):
            return list(map(component, value))
        if key in _PANDERAS:
            return _read(value, _reading_under(key, table))
        return _read(value, _as_value)

    return {key: section(key, value) for key, value in schema.items()}


def _reading_for(dtype: object, untyped: Reading) -> Reading:
    if not isinstance(dtype, str):
        return untyped
    if _TEXT_DTYPE.match(dtype):
        return _as_text
    return _as_pandera_wrote_it if dtype.lower() in ("category", "object") else _as_value


def _reading_under(key: object, outer: Reading) -> Reading:
    if key in _NAMES:
        return _as_pandera_wrote_it
    if key in _TEXTS:
        return _as_text
    return _as_value if key in _NUMBERS else outer


def _read(value: Any, reading: Reading) -> Any:
    if isinstance(value, list):
        return [_read(item, reading) for item in value]
    if not isinstance(value, dict):
        return reading(value) if isinstance(value, Unquoted) else value
    if isinstance(options := value.get("options"), dict):
        reading = _reading_under(options.get("check_name"), reading)
    return {key: _read(item, _reading_under(key, reading)) for key, item in value.items()}
