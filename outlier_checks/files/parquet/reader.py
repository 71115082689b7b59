"""A table read from Parquet files, which keep their Arrow types and metadata."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from outlier_checks.errors import FileError
from outlier_checks.files.arrays import Array, remove_views
from outlier_checks.files.cells.dtypes import is_stored_as
from outlier_checks.files.cells.infer import Reading
from outlier_checks.files.cells.style import Hints, Text
from outlier_checks.files.columns import read_columns
from outlier_checks.files.dataset import Part, find_files, find_parts
from outlier_checks.files.edits import BlockEdits
from outlier_checks.files.parquet.file import ParquetFile
from outlier_checks.files.parquet.write import create
from outlier_checks.files.problems import SHOWN
from outlier_checks.files.reader import OpenPart, Output, Reader, WriteBlocks
from outlier_checks.files.source import Request, Source
from outlier_checks.files.store import Store
from outlier_checks.needs import ColumnNeed
from outlier_checks.storage import open_input


class ParquetReader(Reader):
    format = "parquet"

    def __init__(self, files: list[ParquetFile], parts: list[Part], request: Request) -> None:
        super().__init__(request)
        self.files, self.parts, self.is_folder = files, parts, bool(parts)
        try:
            schemas = [file.schema for file in files]
            same = all(schema.equals(schemas[0]) for schema in schemas)
            schema = schemas[0] if same else pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise FileError(f"{self.name}: the files' columns do not agree ({error})") from error
        if len(files) > 1:
            schema = pa.schema(map(_with_room, schema), schema.metadata)
        keys = [key for part in parts for key in part.keys if key not in schema.names]
        self.header = header = request.wanted.match([*schema.names, *dict.fromkeys(keys)])
        self._keys: dict[str, Array] = {}
        for at, key in enumerate(dict.fromkeys(keys), len(schema)):
            self._keys[key] = self._read_key([p.keys.get(key) for p in parts], header.needs[at])
            schema = schema.append(pa.field(key, self._keys[key].type))
        self._schema = schema
        self.index = [schema.names.index(name) for name in files[0].index]
        header.in_frame[:] = [
            at for at in header.in_frame if at not in self.index or header.needs[at]
        ]
        self.sizes = [size for file in files for size in file.sizes]
        self.frame_bytes = sum(file.bytes for file in files) * len(header.in_frame) // len(schema)

    def each_file(self) -> Iterator[ParquetReader]:
        """A reader for each file alone, with the columns and types of them all."""
        for at, (file, part) in enumerate(zip(self.files, self.parts, strict=True)):
            one = copy(self)
            one.files, one.parts, one.sizes = [file], [part], file.sizes
            one._keys = {key: values.take([at]) for key, values in self._keys.items()}
            yield one

    def _read_key(self, texts: list[str | None], need: ColumnNeed | None) -> Array:
        """Each file's value. It is text unless a type loses nothing, or the schema asks for one."""
        asks = need is not None and bool(need.dtype or need.kind not in ("any", "label"))
        reading = Reading(need, Hints(self.request.settings), lossless=not asks)
        cells = pa.array(texts, pa.string())
        column = read_columns({0: reading}, lambda *_: {0: cells}, lambda: [0], Store())[0]
        is_text = column.bad or isinstance(column.style, Text)
        return cells if is_text else column.values[0]()

    def _tables(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        schema = pa.schema([self._schema.field(at) for at in positions], self._schema.metadata)
        for number, file in enumerate(self.files):
            for table in file.blocks(schema.names):
                columns = []
                for at, field in zip(positions, schema, strict=True):
                    if found := table.schema.get_all_field_indices(field.name):
                        # A name may be there twice.
                        values = table[found[self._schema.names[:at].count(field.name)]]
                    else:
                        keys = self._keys.get(field.name, pa.nulls(len(self.files), field.type))
                        values = keys.take(np.full(table.num_rows, number))
                    columns.append(self._cast(values, field, file.name))
                yield pa.Table.from_arrays(columns, schema=schema)

    @staticmethod
    def _cast(values: Array, field: pa.Field, name: str) -> Array:
        try:
            return values if values.type == field.type else values.cast(field.type)
        except pa.ArrowException as error:
            raise FileError(
                f'{name}: column "{field.name}" differs from other files\': {error}'
            ) from error

    def values(self, positions: Sequence[int]) -> Iterator[list[Array]]:
        needs = [self.header.needs[at] for at in positions]
        tables = self._tables(positions) if positions else [pa.table({})] * len(self.sizes)
        for block, table in enumerate(tables):
            self.request.progress(f"reading {self.name}", block / len(self.sizes))
            yield list(map(_as_judged, table.columns, needs, strict=True))

    def dtype(self, position: int) -> str | None:
        need, stored = self.header.needs[position], self._schema.types[position]
        is_key = self._schema.names[position] in self._keys
        dtype = need.dtype if need else None
        return dtype if dtype and (is_key or is_stored_as(stored, dtype)) else None

    def export(self, output: Output) -> Callable[[Sequence[int]], Iterator[pa.Table]]:
        def export_tables(positions: Sequence[int]) -> Iterator[pa.Table]:
            for table in self._tables(positions):
                yield pa.table(list(map(remove_views, table.columns)), table.column_names)

        for file in self.files:
            file.check_writable(file.schema.names)
        return export_tables

    def copier(self, output: Output) -> AbstractContextManager[WriteBlocks]:
        return _copy(self._tables(range(len(self._schema))), output, self.files)

    @contextmanager
    def folder_copier(self, open_part: OpenPart, nullified: set[int]) -> Iterator[WriteBlocks]:
        """Writes a file for each that was read. The folders' names hold the keys."""
        owners = [at for at, file in enumerate(self.files) for _ in file.sizes]
        tables = self._tables(range(len(self._schema)))
        keys = {at for at, name in enumerate(self._schema.names) if name in self._keys}
        writers: dict[int, WriteBlocks] = {}

        def write(blocks: dict[int, BlockEdits]) -> None:
            for block, edits in blocks.items():
                if changed := keys & edits.changed.keys():
                    raise FileError(
                        f'{self.name}: "{self._schema.names[min(changed)]}" is in the names of the '
                        "folders, where it cannot be changed; name an output that ends in .parquet"
                    )
                if (owner := owners[block]) not in writers:
                    opened.close()
                    target = str(self.parts[owner].relative)
                    stream = opened.enter_context(open_part(target))
                    output = Output(stream, target, "parquet", False, nullified)
                    copier = _copy(tables, output, [self.files[owner]])
                    writers[owner] = opened.enter_context(copier)
                writers[owner]({block: replace(edits, removed=edits.removed | keys)})

        with ExitStack() as opened:
            yield write


@contextmanager
def _copy(
    tables: Iterator[pa.Table], output: Output, files: list[ParquetFile]
) -> Iterator[WriteBlocks]:
    """Write `tables`, which were read from `files`, with the settings of the first file."""
    options, unchecked = files[0].options, list(files)

    def write(blocks: dict[int, BlockEdits]) -> None:
        for edits in blocks.values():
            table = edits.apply(next(tables), output.nullified)
            while unchecked:
                unchecked.pop().check_writable(table.column_names, **options)
            write_table(table)

    with create(output, **options) as write_table:
        yield write


def read(source: Source, request: Request) -> ParquetReader:
    file = ParquetFile(source.name, source.reopen)
    return ParquetReader([file], [], request)


def read_parts(location: str, request: Request) -> ParquetReader:
    parts = find_parts(location)
    files = [
        ParquetFile(part.path, partial(open_input, part.path), is_part=len(parts) > 1)
        for part in parts
    ]
    reader = ParquetReader(files, parts, request)
    if others := sorted(str(part.relative) for part in {*find_files(location)} - {*parts}):
        more = f" and {len(others) - SHOWN:,} more" * (len(others) > SHOWN)
        reader.notes.append(f"not Parquet, so not read: {', '.join(others[:SHOWN])}{more}")
    return reader


def _as_judged(values: Array, need: ColumnNeed | None) -> Array:
    values = remove_views(values)
    if need and need.dtype:
        return values
    if pa.types.is_decimal(values.type):
        if need and need.is_label and values.type.precision > sys.float_info.dig:
            return values
        # By way of text, since Arrow's own cast may miss the nearest float.
        return values.cast(pa.string()).cast(pa.float64())
    return values.cast(pa.timestamp("us")) if pa.types.is_date(values.type) else values


def _with_room(field: pa.Field) -> pa.Field:
    """Together, files may have more categories than the index type of any one can count."""
    if not pa.types.is_dictionary(kind := field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
