"""Cut a block of JSON Lines into columns.

Python's parser defines what a line means. Arrow's, which is ten times as fast, takes each block
whose members all have the keys and types that earlier blocks showed.
"""

from __future__ import annotations

import json
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from outlier_checks.errors import FileError
from outlier_checks.files.arrays import Array, Positions, joined, matches, where
from outlier_checks.files.cells.native import Digits
from outlier_checks.files.header import loosely
from outlier_checks.files.records import Records
from outlier_checks.files.source import Request

MAX_NEW_KEYS = 1_000
"""Keys beyond those of the first line."""
Object = dict[str, object]
_MISFITS = (pa.ArrowException, ValueError, TypeError, OverflowError)
_MANY_DIGITS = r"[^.0-9][0-9]{14}|[1-9](\.?[0-9]){17}"
_DECODER = json.JSONDecoder(parse_float=Digits)


class Keys:
    """The columns, in the order in which their keys first appear, and their types in Arrow."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.types: dict[str, pa.DataType] = {}
        self._needed: dict[str, str] = {}
        self._limit: int | None = None

    def add(self, keys: list[str]) -> None:
        self._limit = self._limit or len(keys) + MAX_NEW_KEYS
        for key in keys:
            self.types.setdefault(key, pa.null())
            if self._request.wanted.needs(key):
                self._needed.setdefault(loosely(key), key)
        self.check_count(0)

    def check_count(self, more: int) -> None:
        if self._limit and len(self.types) + more > self._limit:
            raise FileError(
                f"{self._request.name}: the lines have over {MAX_NEW_KEYS:,} keys that the first "
                "one lacks, which is the limit; each key is a column, so keep data out of the keys"
            )

    def resolve(self, keys: list[str]) -> list[str]:
        """A needed key counts in any letter case, unless the line has it in two."""
        usual = (key if key in self.types else self._needed.get(loosely(key), key) for key in keys)
        return [key if known in keys else known for key, known in zip(keys, usual, strict=True)]

    def parse(self, line: str) -> Object | None:
        try:
            members = _DECODER.decode(line)
        except ValueError, RecursionError:
            return None
        if not isinstance(members, dict):
            return None
        if members.keys() <= self.types.keys():
            return members
        return dict(zip(self.resolve(list(members)), members.values(), strict=True))

    def learn_types(self, objects: list[Object]) -> None:
        """Widen the types, so that Arrow can take later blocks like this one."""
        for key, known in self.types.items():
            with suppress(*_MISFITS, RecursionError):
                found = pa.infer_type([_plain(each.get(key)) for each in objects])
                schemas = [pa.schema({"": known}), pa.schema({"": found})]
                self.types[key] = pa.unify_schemas(schemas, promote_options="permissive")[0].type

    def parse_with_arrow(
        self, records: Records, floats: dict[str, bool], lossless: bool
    ) -> tuple[dict[str, Array], Positions] | None:
        """Some columns and the record of each row; None wherever Python might read otherwise."""
        types, texts = dict(self.types), records.texts()
        as_typed = (pa.null(), pa.bool_(), pa.int64(), pa.string())
        if not all(
            types[k] in as_typed or (types[k] == pa.float64() and floats[k]) for k in floats
        ):
            return None
        lines, data = pc.ascii_trim_whitespace(texts), joined(texts)
        # No object continues from "}" to "{", so each such line holds one or more whole ones.
        rows = where(pc.and_(pc.starts_with(lines, "{"), pc.ends_with(lines, "}")))
        if len(rows) < np.count_nonzero(pc.binary_length(lines)):
            return None
        # Arrow makes room for every key in every row, however few rows have it.
        if len(rows) * len(pa.nulls(0, pa.struct(types)).buffers()) > 4 * len(data):
            return None
        if lossless and pc.any(matches(texts, _MANY_DIGITS)).as_py():
            return None
        with suppress(*_MISFITS):
            table = arrow_json.read_json(
                pa.BufferReader(data),
                arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                arrow_json.ParseOptions(pa.schema(types), unexpected_field_behavior="error"),
            )
            table.validate(full=True)
            columns = {key: table[key] for key in floats}
            if table.num_rows == len(rows):
                return {
                    key: values if values.type == pa.float64() else values.cast(pa.string())
                    for key, values in columns.items()
                }, rows
        return None


def _plain(value: object) -> object:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return float(value) if isinstance(value, Digits) else value
