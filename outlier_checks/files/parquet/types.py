"""Find the Parquet logical types that do not survive a round trip through Arrow."""

from __future__ import annotations

import re
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from outlier_checks.files.arrays import replace_view_types

_TOP_LEVEL_FIELD = re.compile(r"\n  (?=required |optional |repeated )")
_ANNOTATION = re.compile(r" \(([A-Z]\w*(?:\(\w+=.*\)|\(\d+\))?)\)(?:;| \{)$", re.MULTILINE)
_WRITER_FLAGS = re.compile(r", (?:is_from|force_set)_converted_type=\w+")
_IMPLIED_BY_PHYSICAL_TYPE = {"Int(bitWidth=32, isSigned=true)", "Int(bitWidth=64, isSigned=true)"}


def read_logical_types(schema: pq.ParquetSchema) -> list[set[str]]:
    """The logical types within each top-level column.

    PyArrow shows those of groups, such as Variant, only in the printed schema.
    """
    _, *fields = _TOP_LEVEL_FIELD.split(_WRITER_FLAGS.sub("", str(schema)))
    return [set(_ANNOTATION.findall(field)) - _IMPLIED_BY_PHYSICAL_TYPE for field in fields]


def get_writable_schema(schema: pa.Schema) -> pa.Schema:
    """PyArrow cannot write nested views, whose Parquet type is that of any string or binary."""
    fields = [
        field.with_type(replace_view_types(field.type)) if field.type.num_fields else field
        for field in schema
    ]
    return pa.schema(fields, schema.metadata)


def find_lost_types(
    schema: pa.Schema, logical_types: list[set[str]], **writer_options: Any
) -> dict[str, str]:
    """By column name, a logical type of the input that a file written with `schema` lacks."""
    sink = pa.BufferOutputStream()
    pq.write_metadata(get_writable_schema(schema), sink, **writer_options)
    written_types = read_logical_types(pq.read_metadata(pa.BufferReader(sink.getvalue())).schema)
    # `schema` may end with an index column that the input stores only as a range.
    columns = zip(schema.names, logical_types, written_types, strict=False)
    return {name: min(read - written) for name, read, written in columns if read - written}
