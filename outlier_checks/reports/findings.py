"""The findings file: a line for every finding, to review and to give back as `accepted`."""

from __future__ import annotations

import csv
import io
import weakref
from collections.abc import Iterator
from contextlib import closing
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from outlier_checks.engine.result import Result
from outlier_checks.judging.display import as_list
from outlier_checks.schema.accepted import FORMULA, cell_text, finding_id, format_key

EXTENSIONS = (".csv", ".parquet")
_TYPES = {"row": pa.int64(), "line": pa.int64(), "score": pa.float64()}
_NAMES = "source row line key rule column value expected outcome became score reason id".split()
_SCHEMA = pa.schema(
    [(name, _TYPES.get(name, pa.string())) for name in _NAMES], {"outlier-checks findings": "1"}
)


class FindingsFile:
    """Keeps its lines on disk, since there may be more than fit in memory."""

    def __init__(self) -> None:
        self._spool = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._writer = pa.ipc.new_stream(self._spool, _SCHEMA)

    def add(self, result: Result, source: str) -> None:
        for found in result.every_finding():
            self._writer.write(_lines(found, result, source))

    def write(self, stream: BinaryIO, extension: str) -> None:
        if extension == ".csv":
            _write_csv(self._batches(), stream)
            return
        import pyarrow.parquet as pq

        with pq.ParquetWriter(stream, _SCHEMA) as writer:
            for batch in self._batches():
                writer.write_batch(batch)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        if self._spool.tell():
            self._spool.seek(0)
            with closing(pa.ipc.open_stream(self._spool)) as reader:
                yield from reader


def _lines(found: pd.DataFrame, result: Result, source: str) -> pa.RecordBatch:
    names = ("rule", "column", "value", "expected", "became", "reason")
    texts: dict[str, Any] = {n: [*map(_storable, as_list(found[n].array))] for n in names}
    texts["key"] = [_storable(format_key(key)) for key in as_list(found["key"].array)]
    rows, actions = found["row"].to_numpy(), {rule.title: rule.action for rule in result.rules}
    # A failed run applies no action.
    done = [found["accepted"], *(found[fact] & result.passed for fact in ("dropped", "changed"))]
    outcomes = np.select(done, ["accepted", "dropped", "changed"], "reported")
    flagging = found["rule"].map(actions).eq("flag").to_numpy() & result.passed
    columns = texts | {
        "source": [_storable(source)] * len(rows),
        "row": rows,
        "line": result.outline.lines and result.outline.lines(rows),
        "outcome": np.where(flagging & (outcomes == "reported"), "flagged", outcomes),
        "became": np.where(outcomes == "changed", np.array(texts["became"], object), ""),
        "score": found["score"].to_numpy(),
        "id": list(map(finding_id, texts["rule"], texts["key"], texts["value"], strict=True)),
    }
    arrays = [
        pa.nulls(len(rows), field.type)
        if columns[field.name] is None
        else pa.array(columns[field.name], field.type)
        for field in _SCHEMA
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=_SCHEMA)


def _storable(value: object) -> str:
    return cell_text(value).encode(errors="backslashreplace").decode()


def _write_csv(batches: Iterator[pa.RecordBatch], stream: BinaryIO) -> None:
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(_NAMES)
    for batch in batches:
        writer.writerows(zip(*map(_for_spreadsheets, batch.columns), strict=True))
    text.detach()


def _for_spreadsheets(column: pa.Array) -> list[Any]:
    cells: list[Any] = column.to_pylist()
    if column.type == pa.float64():
        return [f"{score:.6g}" for score in cells]
    if column.type == pa.string():
        return [f"'{cell}" if FORMULA.match(cell) else cell for cell in cells]
    return cells
