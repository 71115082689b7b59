"""Write a table from another format as a workbook."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import openpyxl
import pyarrow as pa

from outlier_checks.files.excel.values import UnfitError, put, refusing, save
from outlier_checks.files.reader import Output, WriteTable

_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384


@contextmanager
def create(output: Output) -> Iterator[WriteTable]:
    tables: list[pa.Table] = []

    def keep(table: pa.Table) -> None:
        tables.append(table)
        if sum(map(len, tables)) >= _MAX_ROWS or table.num_columns > _MAX_COLUMNS:
            raise UnfitError(
                f"a sheet holds at most {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns"
            )

    with refusing(output.target):
        yield keep
        workbook = openpyxl.Workbook()
        for at, name in enumerate(tables[0].column_names):
            values = [value for table in tables for value in table[at].to_pylist()]
            for row, value in enumerate([name, *values], 1):
                put(workbook.worksheets[0].cell(row, at + 1), value)
        save(workbook, output.stream)
