"""Collect a schema's mistakes, so that one run reports them all, each with its place."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError

from outlier_checks.errors import SpecError, did_you_mean

Place = tuple[Hashable, ...]
"""The keys and list positions that lead to a value."""
Model = TypeVar("Model", bound=BaseModel)

_MAX_SHOWN = 100
_MISPLACED_TOLERANCE = (
    "tolerance belongs to a rule under outliers, or to the top level; a column or one of "
    "Pandera's checks takes none. To tolerate values beyond a bound, write it as a rule: "
    "outliers: [{method: cutoff, min: 0, tolerance: 2%}]"
)


class Mistakes:
    def __init__(self, source: str) -> None:
        self.source = source
        self.positions: dict[Place, tuple[int, int]] = {}
        """The line and column of each place; empty when the schema is not from a file."""
        self._found: list[tuple[tuple[int, int], str]] = []

    def __len__(self) -> int:
        return len(self._found)

    def add(self, place: Place, message: str) -> None:
        if not self.positions:
            path = ".".join(map(str, place))
            self._found.append(((0, 0), ": ".join(filter(None, [self.source, path, message]))))
        else:
            while place not in self.positions:
                place = place[:-1]
            self._add_at(self.positions[place], message)
        if len(self._found) >= _MAX_SHOWN:
            raise self._error()

    def stop(self, position: tuple[int, int], message: str) -> NoReturn:
        """Add a mistake past which nothing can be read."""
        self._add_at(position, message)
        raise self._error()

    def raise_if_any(self) -> None:
        if self._found:
            raise self._error()

    def unknown(self, place: Place, what: str, choices: Iterable[object], owner: str = "") -> None:
        """The last step of `place` is not among `choices`."""
        if place[-1] == "tolerance":
            self.add(place, _MISPLACED_TOLERANCE)
            return
        where = f" for {owner}" if owner else ""
        self.add(place, f'unknown {what} "{place[-1]}"{where}{did_you_mean(place[-1], choices)}')

    def parse(self, model: type[Model], written: Mapping[Any, Any], place: Place) -> Model | None:
        """Build `model` from the keys that are its fields; others are the caller's concern."""
        fields = model.model_fields
        try:
            return model.model_validate({k: v for k, v in written.items() if k in fields})
        except ValidationError as error:
            by_key: dict[Place, list[Any]] = {}
            for detail in error.errors():
                by_key.setdefault(_keys_to(detail["loc"], written), []).append(detail)
            for key, details in by_key.items():
                if details[0]["type"] == "extra_forbidden":
                    section: Any = fields[str(key[0])].annotation
                    self.unknown((*place, *key), "key", section.model_fields)
                else:
                    self.add((*place, *key), _describe(key, details))
            return None

    def _add_at(self, position: tuple[int, int], message: str) -> None:
        self._found.append((position, f"{self.source}:{position[0]}:{position[1]}: {message}"))

    def _error(self) -> SpecError:
        ordered = sorted(self._found, key=lambda found: found[0])
        return SpecError(*dict.fromkeys(message for _, message in ordered))


def _keys_to(location: Place, written: Any) -> Place:
    """As far as pydantic's location follows the keys that were written; it goes on into types."""
    keys = list(location[:1])
    for step in location[1:]:
        if not isinstance(written := written.get(keys[-1]), Mapping) or step not in written:
            break
        keys.append(step)
    return tuple(keys)


def _describe(key: Place, details: list[Any]) -> str:
    """One sentence for a key, though pydantic complains once for each member of a union."""
    complaints = dict.fromkeys(
        detail["msg"]
        .removeprefix("Value error, ")
        .removeprefix("Input ")
        .removeprefix("should be ")
        for detail in details
    )
    if not key:
        return "; ".join(complaints)
    name = ".".join(map(str, key))
    expected = " or ".join(complaints).replace("a valid ", "a ").replace("a integer", "an integer")
    first = details[0]
    if first["type"] == "model_type":
        expected = "a mapping of keys to values"
    if (
        not first["msg"]
        .removeprefix("Value error, ")
        .removeprefix("Input ")
        .startswith("should be")
    ):
        return f"{name}: {expected}"
    hint = ""
    if first["type"] == "literal_error":
        hint = did_you_mean(first["input"], first["ctx"]["expected"].split("'")[1::2])
    written = "empty" if first["input"] is None else reprlib.repr(first["input"])
    return f"{name} should be {expected}, not {written}{hint if hint.endswith('?') else ''}"
