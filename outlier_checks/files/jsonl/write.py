"""Write JSON Lines: change members of a line in place, or write a table from another format."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outlier_checks.errors import FileError
from outlier_checks.files.arrays import Array, cut_at, joined
from outlier_checks.files.jsonl.spelling import column_to_json, to_json
from outlier_checks.files.reader import Output, WriteTable
from outlier_checks.threads import map_in_waves, slices

_ROWS_AT_ONCE = 1 << 14
_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,:]*")

Resolve = Callable[[list[str]], list[str]]
"""The column that each of a line's keys stands for."""


class Spellings(NamedTuple):
    """A new value as JSON. It is text where the old one was."""

    plain: str
    as_text: str


def with_members(line: str, members: Mapping[str, Spellings], resolve: Resolve) -> str:
    """The line with these keys set, and all else as it was typed."""
    spans = _members(line, resolve)
    close = spans[-1][2] if spans else line.index("{") + 1
    present = {key for key, _, _ in spans}
    new = [f"{to_json(key)}: {value.plain}" for key, value in members.items() if key not in present]
    line = line[:close] + ", ".join([""] * bool(spans) + new) + line[close:]
    for key, start, end in reversed(spans):
        if key in members:
            value = members[key].as_text if line[start] == '"' else members[key].plain
            line = line[:start] + value + line[end:]
    return line


def extended(lines: Array, members: Mapping[str, Array], is_row: NDArray[np.bool_]) -> Array:
    """The lines, with new members, given as JSON, after the last of each that is a row."""
    objects = lines.filter(is_row)
    closed = pc.ascii_rtrim_whitespace(objects)
    opened = pc.ascii_rtrim_whitespace(
        pc.binary_slice(closed.view(pa.large_binary()), 0, -1).view(lines.type)
    )
    heads, tails = cut_at(objects, pc.binary_length(opened))
    commas = pc.if_else(pc.ends_with(heads, "{"), "", ", ")
    longer = pc.binary_join_element_wise(heads, commas, *_pieces(members.items()), tails, "")
    return pc.replace_with_mask(lines, pa.array(is_row), longer.cast(lines.type))


def _pieces(members: Iterable[tuple[str, Array]]) -> list[str | Array]:
    return [piece for key, texts in members for piece in (", ", f"{to_json(key)}: ", texts)][1:]


def without_members(line: str, keys: set[str], resolve: Resolve) -> str:
    spans = _members(line, resolve)
    if not spans:
        return line
    # Each member, with the comma before it.
    edges = [line.index("{") + 1, *(end for _, _, end in spans)]
    kept = [line[edges[at] : end] for at, (key, _, end) in enumerate(spans) if key not in keys]
    return line[: edges[0]] + "".join(kept).lstrip(", \t") + line[edges[-1] :]


def _members(line: str, resolve: Resolve) -> list[tuple[str, int, int]]:
    """Each member's column, and where its value starts and ends."""
    spans = list(_value_spans(line))
    columns = resolve([key for key, _, _ in spans])
    return [(column, start, end) for column, (_, start, end) in zip(columns, spans, strict=True)]


def _value_spans(line: str) -> Iterator[tuple[str, int, int]]:
    def skip(at: int) -> int:
        between = _BETWEEN.match(line, at)
        return between.end() if between else at

    end = line.index("{") + 1
    while line[start := skip(end)] != "}":
        key, end = _DECODER.raw_decode(line, start)
        _, end = _DECODER.raw_decode(line, start := skip(end))
        yield key, start, end


@contextmanager
def create(output: Output) -> Iterator[WriteTable]:
    def lines(table: pa.Table) -> memoryview:
        members = zip(table.column_names, map(column_to_json, table.columns), strict=True)
        return joined(pc.binary_join_element_wise("{", *_pieces(members), "}\n", ""))

    def write(table: pa.Table) -> None:
        if len(set(table.column_names)) < table.num_columns:
            raise FileError(f"{output.target}: JSON Lines cannot hold two columns of one name")
        parts = [table[part] for part in slices(table.num_rows, _ROWS_AT_ONCE)]
        for content in map_in_waves(lines, parts):
            output.stream.write(content)

    yield write
