"""One Parquet file, with the pandas index that it may hold."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from outlier_checks.errors import FileError
from outlier_checks.files.arrays import recut, try_cast
from outlier_checks.files.parquet.types import find_lost_types, read_logical_types
from outlier_checks.files.source import damaged
from outlier_checks.threads import slices

BLOCK_ROWS = 1 << 18
_BLOCK_BYTES = 32_000_000
_CODECS = {"UNCOMPRESSED": "none", "GZIP": "gzip", "BROTLI": "brotli", "ZSTD": "zstd", "LZ4": "lz4"}
Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class ParquetFile:
    def __init__(self, name: str, opener: Opener, *, is_part: bool = False) -> None:
        self._is_part = is_part
        self.name, self._opener, self._int96_unit = name, opener, "us"
        self._version: tuple[object, int] | None = None
        with self._opened() as (file, _):
            self._logical_types = read_logical_types(file.schema)
            metadata, leaves = file.metadata, list(file.schema)
            int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
            # Spark's timestamps hold nanoseconds, with which Arrow reaches only from 1678 to 2261.
            batches = file.iter_batches(columns=int96) if int96 else ()
            columns = (column for batch in batches for column in batch.columns)
            if all(try_cast(column, pa.timestamp("ns")) is not None for column in columns):
                self._int96_unit = "ns"
        with self._opened() as (file, _):
            self.schema: pa.Schema = file.schema_arrow
        if not len(self.schema):
            raise FileError(f"{name}: the file has no columns")
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        self.bytes = max(
            sum(g.total_byte_size for g in groups), 8 * len(leaves) * metadata.num_rows
        )
        rows = min(BLOCK_ROWS, metadata.num_rows * _BLOCK_BYTES // max(self.bytes, 1) + 1)
        self.sizes = [part.stop - part.start for part in slices(metadata.num_rows, rows)] or [0]
        chunks = [groups[0].column(at) for at in range(len(leaves))] if groups else []
        codec = chunks[0].compression if chunks else ""
        has_int64_timestamps = any(leaf.logical_type.type == "TIMESTAMP" for leaf in leaves)
        has_utc_times = any(
            "Time(isAdjustedToUTC=true" in str(leaf.logical_type) for leaf in leaves
        )
        self.options = {
            "compression": _CODECS.get(codec, "snappy"),
            # Trying a dictionary on every column takes as long as the rest of the writing.
            "use_dictionary": [
                chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page
            ],
            "use_deprecated_int96_timestamps": bool(int96) and not has_int64_timestamps,
            "write_time_adjusted_to_utc": has_utc_times,
        }
        self._range: range | None = None
        self.index: list[str] = []
        with suppress(ValueError, KeyError, TypeError):
            self._find_index(json.loads((self.schema.metadata or {})[b"pandas"]))

    def _find_index(self, pandas: dict[str, Any]) -> None:
        """pandas stores evenly spaced labels as a range, which a dropped row would spoil."""
        levels = pandas["index_columns"]
        for level in [level for level in levels if isinstance(level, dict)]:
            labels, name = range(level["start"], level["stop"], level["step"]), level["name"]
            # The files of a folder count on from each other, which is no index to keep.
            is_shifted = labels != range(len(labels)) and not self._is_part
            if len(labels) == sum(self.sizes) and (name or is_shifted):
                field = name if name and name not in self.schema.names else "__index_level_0__"
                described = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
                pandas["columns"].append({"name": name, "field_name": str(field), **described})
                levels[:], self._range = [str(field)], labels
                metadata = self.schema.metadata | {b"pandas": json.dumps(pandas)}
                self.schema = self.schema.append(pa.field(str(field), pa.int64()))
                self.schema = self.schema.with_metadata(metadata)
        self.index = [name for name in levels if name in self.schema.names]

    def check_writable(self, names: Collection[str], **writer_options: Any) -> None:
        """Raise `FileError` if writing would change the type of one of the columns `names`."""
        lost_types = find_lost_types(self.schema, self._logical_types, **writer_options)
        for name, logical_type in lost_types.items():
            if name in names:
                raise FileError(
                    f'{self.name}: column "{name}" has the Parquet type {logical_type}, which the '
                    "output would lose; cast the column to another type, or load the file into a "
                    "database and clean it with --db"
                )

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, IO[bytes]]]:
        """Each pass opens the path again, and must find the file that the first one read."""
        try:
            with self._opener() as stream:
                version = _get_revision(stream), _hash_footer(stream)
                if self._version not in (None, version):
                    raise self._make_modified_error()
                self._version = version
                file = pq.ParquetFile(
                    stream,
                    coerce_int96_timestamp_unit=self._int96_unit,
                    buffer_size=1 << 20,
                    pre_buffer=False,
                )
                yield file, stream
        except pa.ArrowNotImplementedError as error:
            raise FileError(
                f"{self.name}: PyArrow cannot read the type of a column ({error}); cast it to "
                "another type, or read the file with the library that wrote it and pass the table "
                "from Python"
            ) from error
        except (pa.ArrowException, OSError, ValueError) as error:
            raise damaged(self.name, "Parquet", error) from error

    def _make_modified_error(self) -> FileError:
        return FileError(
            f"{self.name}: the file changed while it was being read; run again once nothing "
            "writes to it"
        )

    def blocks(self, names: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Those of these columns that the file has; by default all."""
        fields = [field for field in self.schema if names is None or field.name in names]
        schema = pa.schema(fields, self.schema.metadata)
        has_range = self._range is not None and self.index[0] in schema.names
        stored = pa.schema(fields[: len(fields) - has_range])
        with self._opened() as (file, stream):
            revision = _get_revision(stream)
            # Without any column, Arrow loses count of the rows.
            columns = list(dict.fromkeys(stored.names or self.schema.names[:1]))
            batches = file.iter_batches(max(self.sizes[0], 1), columns=columns)
            tables = (pa.Table.from_batches([batch]) for batch in batches)
            start = 0
            for table in recut(tables, self.sizes) if self.sizes[0] else [stored.empty_table()]:
                if _get_revision(stream) != revision:
                    raise self._make_modified_error()
                if self._range is not None and has_range:
                    some = self._range[start : (start := start + table.num_rows)]
                    labels = pa.array(np.arange(some.start, some.stop, some.step, dtype=np.int64))
                    table = table.append_column(self.index[0], labels)
                yield table.replace_schema_metadata(schema.metadata)


def _get_revision(stream: Any) -> object:
    """An object's size and ETag, or a local file's size and modification time."""
    if isinstance(details := getattr(stream, "details", None), dict):
        return details["size"], details.get("ETag") or details.get("etag")
    status = os.fstat(stream.fileno())
    return status.st_size, status.st_mtime_ns


def _hash_footer(stream: IO[bytes]) -> int:
    """A file ends with its metadata, the metadata's length in 4 bytes, and 4 magic bytes."""
    trailer_offset = max(stream.seek(0, os.SEEK_END) - 8, 0)
    stream.seek(trailer_offset)
    length = int.from_bytes(stream.read(4), "little")
    if length > trailer_offset:
        return 0
    stream.seek(trailer_offset - length)
    return zlib.crc32(stream.read(length))
