"""What each format provides: its rows in blocks, and a way to write them again."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outlier_checks.errors import FileError, Problem
from outlier_checks.files.arrays import Array, Positions
from outlier_checks.files.edits import BlockEdits
from outlier_checks.files.header import Header
from outlier_checks.files.source import Request, format_of
from outlier_checks.spec.file_settings import Format

type WriteBlocks = Callable[[dict[int, BlockEdits]], None]
"""Writes the next blocks, given the edits of each."""
type WriteTable = Callable[[pa.Table], None]
type OpenPart = Callable[[str], AbstractContextManager[IO[bytes]]]
"""Opens a file to write, given its path below a folder."""


@dataclass(frozen=True)
class Output:
    stream: IO[bytes]
    target: str
    format: Format
    excerpt: bool
    nullified: set[int]
    """The columns in which cells may become missing."""


class UnreadCells(NamedTuple):
    """Cells that do not suit their column, whose rows the schema drops."""

    column: str
    rows: Positions
    reasons: NDArray[np.object_]


class Reader(ABC):
    """The constructor of a subclass reads as much of the file as it takes to set the fields."""

    format: ClassVar[Format]
    header: Header
    sizes: list[int]
    """The rows in each block. There is at least one block."""
    frame_bytes: int
    is_folder = False
    index: Sequence[int] = ()
    """The columns that hold a pandas index."""

    def __init__(self, request: Request) -> None:
        self.request, self.name = request, request.name
        self.problems: list[Problem] = []
        self.notes: list[str] = []

    @abstractmethod
    def values(self, positions: Sequence[int]) -> Iterator[list[Array]]:
        """For each block, these columns as checks and rules see them."""

    @abstractmethod
    def dtype(self, position: int) -> str | None:
        """The pandas dtype to give a column's values, if not their natural one."""

    def lines(self, block: int) -> Positions | None:
        return None

    def unread(self, block: int) -> list[UnreadCells]:
        return []

    @abstractmethod
    def export(self, output: Output) -> Callable[[Sequence[int]], Iterator[pa.Table]]:
        """Gives some columns of each block, in types that lose nothing of what the file holds."""

    def spelled(self, position: int, values: Array) -> Array:
        """New values for a column that `export` gives as text."""
        return values

    def find_non_data_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the number and text of each line that is not the header, a row or empty."""
        return iter(())

    def can_copy(self, target: str) -> bool:
        """Return whether a file named `target` can hold the lines as they are in this file."""
        return format_of(target) in (None, self.format)

    def copier(self, output: Output) -> AbstractContextManager[WriteBlocks] | None:
        """Writes the file again with nothing changed but the edits, if the output can be that."""
        return None

    def folder_copier(
        self, open_part: OpenPart, nullified: set[int]
    ) -> AbstractContextManager[WriteBlocks]:
        """Writes a folder like the one that was read."""
        raise FileError(f"{self.name}: only a folder of Parquet files is written as a folder")
