"""Spark DataFrames. The work runs on the executors, a partition at a time."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from outlier_checks.backends.arrow import edited, to_frame
from outlier_checks.backends.needs import Needs
from outlier_checks.engine.backend import GATHERED_CELLS, Columns, Outline, Output, Partition
from outlier_checks.engine.edits import Edits
from outlier_checks.errors import DataError, OutlierChecksError

_GATHER_SETTING = "spark.outlier-checks.gather-values"


class SparkBackend:
    def __init__(self, table: Any, needs: Needs) -> None:
        names = table.columns
        # Spark may plan a query's partitions anew for each choice of columns; a checkpoint fixes
        # them, and the rows in them, for every pass. Its own names spare us quoting the user's.
        self._table = table.toDF(*map(_alias, range(len(names)))).localCheckpoint(eager=False)
        counts = dict(self._table.groupBy(functions.spark_partition_id()).count().collect())
        numbers = sorted(counts) or [0]
        sizes = [counts.get(number, 0) for number in numbers]
        starts = dict(zip(numbers, accumulate(sizes, initial=0), strict=False))
        self._fields = table.schema.fields
        self._schema = _to_arrow_schema(table.schema)
        self._reader = _TaskReader(self._schema, needs.dtypes(names), starts)
        # On Databricks serverless, conf.get raises for a key that Spark does not define.
        limit = int(table.sparkSession.conf.getAll.get(_GATHER_SETTING, GATHERED_CELLS))
        problems = needs.lacking_an_index("Spark tables")
        self.outline = Outline(names, sizes, True, limit, problems=problems, has_row_order=False)

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> list[Output]:
        if not any(self.outline.sizes):
            return [work(self._reader.partition(self._schema.empty_table(), columns, 0))]
        read = [at for at, n in enumerate(self._schema.names) if columns is None or n in columns]
        reader = replace(
            self._reader, schema=pa.schema([self._schema.field(at) for at in read or [0]])
        )
        table = self._table.select(*map(_alias, read or [0]))
        found = table.mapInArrow(partial(_work, reader, work), "start long, output binary")
        outputs = [pickle.loads(output) for _, output in sorted(found.collect())]
        for output in outputs:
            if isinstance(output, _Failure):
                raise output.error
        return outputs

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> Any:
        # Spark must know the types first, and those that edits give do not depend on the rows.
        empty = self._schema.empty_table()
        edits = edit(self._reader.partition(empty, columns, sum(self.outline.sizes)))
        schema = _build_output_schema(self._fields, edits, edited(empty, edits).schema)
        work = partial(_edit, self._reader, edit, columns, _to_arrow_schema(schema))
        return self._table.mapInArrow(work, schema)

    def column(self, table: Any, name: str) -> Any:
        return table


def _to_arrow_schema(schema: StructType) -> pa.Schema:
    """In UTC, so that no verdict depends on the session's time zone."""
    return to_arrow_schema(schema, timezone="UTC")


def _build_output_schema(
    input_fields: list[StructField], edits: Edits, output: pa.Schema
) -> StructType:
    """Reuse the input's fields: Arrow has no collations, user-defined types or column comments."""
    new_names = {*edits.converted, *edits.added}
    skipped_names = {*new_names, *edits.removed}
    copied = iter(field for field in input_fields if field.name not in skipped_names)
    metadata = {field.name: field.metadata for field in input_fields}
    fields = []
    for name, arrow_type in zip(output.names, output.types, strict=True):
        if name in new_names:
            fields.append(StructField(name, from_arrow_type(arrow_type), True, metadata.get(name)))
        else:
            field = next(copied)
            is_nullable = field.nullable or name in edits.changed
            fields.append(StructField(name, field.dataType, is_nullable, field.metadata))
    return StructType(fields)


def _alias(position: int) -> str:
    return f"c{position}"


@dataclass(frozen=True)
class _Failure:
    error: OutlierChecksError


@dataclass(frozen=True)
class _TaskReader:
    schema: pa.Schema
    dtypes: Mapping[Hashable, str]
    starts: Mapping[int, int]
    """By Spark's number for each partition that has rows."""

    def partition(self, table: pa.Table, columns: Columns, start: int) -> Partition:
        return Partition(to_frame(table, columns, self.dtypes, start), start)

    def read(self, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[pa.Table, int]]:
        """This task's rows, if it has any, and the position of the first."""
        if found := list(batches):
            task = TaskContext.get()
            if task is None or task.partitionId() not in self.starts:
                raise DataError("Spark changed the table's partitions between two passes")
            table = pa.Table.from_batches(found).rename_columns(self.schema.names)
            yield table.cast(self.schema), self.starts[task.partitionId()]


def _work(
    reader: _TaskReader, work: Callable[[Partition], Any], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for table, start in reader.read(batches):
        try:
            output = work(reader.partition(table, None, start))
        except OutlierChecksError as error:
            output = _Failure(error)  # Spark would turn it into a page of text.
        pickled = pa.array([cloudpickle.dumps(output)], pa.binary())
        yield pa.record_batch({"start": [start], "output": pickled})


def _edit(
    reader: _TaskReader,
    edit: Callable[[Partition], Edits],
    columns: Columns,
    schema: pa.Schema,
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    for table, start in reader.read(batches):
        edits = edit(reader.partition(table, columns, start))
        yield from edited(table, edits).cast(schema).to_batches()
