"""A table that remembers the file it came from."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from outlier_checks.errors import FileError
from outlier_checks.files.arrays import Array, Positions, whole
from outlier_checks.files.cells.dtypes import ColumnFacts, to_pandas
from outlier_checks.files.compression import packed
from outlier_checks.files.convert import converter
from outlier_checks.files.edits import BlockEdits, Change
from outlier_checks.files.reader import OpenPart, Output, Reader, UnreadCells, WriteBlocks
from outlier_checks.files.source import format_of

PARTITION_ROWS = 1 << 21
PARTITION_BYTES = 200_000_000


@dataclass(frozen=True)
class Selection:
    """What to write of a partition."""

    kept: Positions
    """Ascending positions in the partition."""
    changed: Mapping[Hashable, pd.Series] = field(default_factory=dict)
    """The new values of some cells, indexed by position."""
    added: Mapping[str, pd.Series] = field(default_factory=dict)
    """New columns, with a value for each kept row."""
    without: Sequence[Hashable] = ()
    """Columns to leave out."""
    excerpt: bool = False
    """A quarantine, say, which leaves out other sheets, empty rows, totals and notes."""


class Table:
    """A file's rows, in partitions that each fit in memory. There is at least one."""

    def __init__(self, reader: Reader, *, in_one_partition: bool = False) -> None:
        self.reader, self.name = reader, reader.name
        self.problems = reader.problems
        self.notes = reader.notes
        """Name the lines that are not data."""
        self.labels = reader.header.labels
        """The names of all the file's columns, in the frames or not."""
        hidden = set(reader.index) - set(reader.header.in_frame)
        self.names = [label for at, label in enumerate(self.labels) if at not in hidden]
        """Without those that only hold the index."""
        self._starts = np.cumsum([0, *reader.sizes])
        total = int(self._starts[-1])
        most = min(PARTITION_ROWS, total * PARTITION_BYTES // max(reader.frame_bytes, 1))
        if total > most:
            # Once there are several, smaller ones are as fast and take less memory.
            most //= 4
        edges = [0]
        for block in () if in_one_partition else range(1, len(reader.sizes)):
            if self._starts[block + 1] - self._starts[edges[-1]] > most:
                edges.append(block)
        self._partitions = [range(*pair) for pair in pairwise([*edges, len(reader.sizes)])]
        self.sizes = [sum(reader.sizes[block] for block in part) for part in self._partitions]
        """The rows in each partition."""
        self._facts: dict[int, ColumnFacts] = {}

    @cached_property
    def frame(self) -> pd.DataFrame:
        """All the rows at once."""
        return next(self._frames(self.reader.header.in_frame, [range(len(self.reader.sizes))]))

    def frames(
        self, columns: Collection[Hashable] | None = None, start: int = 0
    ) -> Iterator[pd.DataFrame]:
        """Each partition, with the same dtypes. The index is the stored one, or else positions."""
        wanted = set(self.labels if columns is None else columns)
        positions = [at for at in self.reader.header.in_frame if self.labels[at] in wanted]
        return self._frames(positions, self._partitions, start)

    def _frames(
        self, positions: list[int], partitions: list[range], start: int = 0
    ) -> Iterator[pd.DataFrame]:
        reader = self.reader
        read = [*positions, *reader.index]
        if len(partitions) > 1:
            self._learn(sorted({*read} - self._facts.keys()))
        blocks = reader.values(read)
        for part in partitions:
            chunks = list(zip(*islice(blocks, len(part)), strict=True))
            columns = [
                to_pandas(_joined(chunks.pop(0)), reader.dtype(at), self._facts.get(at))
                for at in read
            ]
            rows = pd.RangeIndex(*start + self._starts[[part.start, part.stop]])
            frame = pd.DataFrame(dict(enumerate(columns[: len(positions)])), rows, copy=False)
            frame.columns = pd.Index([self.labels[at] for at in positions])
            if levels := columns[len(positions) :]:
                names = [_level_name(self.labels[at]) for at in reader.index]
                frame = frame.set_index(list(map(pd.Index, levels))).rename_axis(names)
            del columns, levels
            yield frame
            del frame

    def _learn(self, positions: list[int]) -> None:
        """Find what decides these columns' dtypes, which one partition may not show."""
        firsts = zip(positions, next(self.reader.values(positions)), strict=True)
        self._facts |= {
            at: ColumnFacts(values.type, self.reader.dtype(at)) for at, values in firsts
        }
        positions = [at for at in positions if self._facts[at].matter]
        for block in self.reader.values(positions) if positions else ():
            for at, values in zip(positions, block, strict=True):
                self._facts[at].add(values)

    def lines(self, rows: Positions) -> Positions | None:
        """The file's own line, or sheet row, for each position; None for Parquet."""
        if self.reader.lines(0) is None:
            return None
        rows = np.asarray(rows, np.intp)
        lines, blocks = np.zeros_like(rows), self._starts.searchsorted(rows, "right") - 1
        for block in np.unique(blocks).tolist():
            inside, own = blocks == block, np.asarray(self.reader.lines(block))
            lines[inside] = own[rows[inside] - self._starts[block]]
        return lines

    def unread(self, partition: int) -> list[UnreadCells]:
        """The cells of the wrong type in columns that drop such rows, by position in the part."""
        part = self._partitions[partition]
        return [
            cells._replace(rows=cells.rows + self._starts[block] - self._starts[part.start])
            for block in part
            for cells in self.reader.unread(block)
        ]

    def write(
        self,
        stream: IO[bytes],
        target: str,
        rows: Iterable[Selection],
        nullified: Sequence[Hashable] = (),
        appended: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Write some rows of each partition, in the format that `target` names.

        `nullified` names the columns in which cells may become missing. `appended` holds some
        columns of further rows, which are null in the others.
        """
        first, format = next(rows := iter(rows)), format_of(target) or self.reader.format
        with packed(stream, target) as opened:
            output = Output(opened, target, format, first.excerpt, self._positions(nullified))
            can_copy = self.reader.can_copy(target) and not appended
            copier = self.reader.copier(output) if can_copy else None
            writer = copier or converter(self.reader, output, appended)
            self._write(writer, target, chain([first], rows))

    def write_folder(
        self,
        open_part: OpenPart,
        target: str,
        rows: Iterable[Selection],
        nullified: Sequence[Hashable] = (),
    ) -> None:
        """Like `write`, with a file for each one in the folder that was read."""
        self._write(self.reader.folder_copier(open_part, self._positions(nullified)), target, rows)

    def _write(
        self, writer: AbstractContextManager[WriteBlocks], target: str, rows: Iterable[Selection]
    ) -> None:
        with writer as write_blocks:
            for part, edits in zip(self._partitions, map(self._edits, rows), strict=True):
                starts = self._starts - self._starts[part.start]
                write_blocks({block: edits.within(*starts[block : block + 2]) for block in part})
                self.reader.request.progress(
                    f"writing {target}", part.stop / len(self.reader.sizes)
                )

    def _positions(self, labels: Sequence[Hashable]) -> set[int]:
        return {at for at, label in enumerate(self.labels) if label in labels}

    def _edits(self, rows: Selection) -> BlockEdits:
        positions = {label: at for at, label in enumerate(self.labels)}
        if taken := sorted(rows.added.keys() & positions.keys() - set(rows.without)):
            raise FileError(f'{self.name}: already has a column "{taken[0]}", so none can be added')
        return BlockEdits(
            rows.kept,
            {positions[name]: _change(new, rows.kept) for name, new in rows.changed.items()},
            {name: _to_arrow(values) for name, values in rows.added.items()},
            self._positions(rows.without),
        )


def _joined(arrays: Sequence[Array]) -> Array:
    chunks = [chunk for array in arrays for chunk in getattr(array, "chunks", [array])]
    return pa.chunked_array(chunks, arrays[0].type)


def _level_name(label: Hashable) -> Hashable:
    return None if str(label).startswith("__index_level_") else label


def _to_arrow(values: pd.Series) -> Array:
    array = whole(pa.array(values.infer_objects(), from_pandas=True))
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def _change(values: pd.Series, rows: Positions) -> Change:
    values = values[np.isin(values.index.to_numpy(np.intp), rows)].sort_index()
    return Change(values.index.to_numpy(np.intp), _to_arrow(values))
