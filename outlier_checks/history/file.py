"""A history as a JSON file."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import ValidationError

from outlier_checks.errors import FileError
from outlier_checks.history.record import BatchRecord
from outlier_checks.storage import Location
from outlier_checks.versioned import MAX_BYTES, VersionedFormat

FORMAT = VersionedFormat("history", 1, "batches", "outlier-checks history build", FileError)


def to_json(records: Sequence[BatchRecord], path: Location) -> str:
    """One line for each batch, so that a diff shows which were recorded."""
    lines = ",\n".join(record.model_dump_json(exclude_defaults=True) for record in records)
    text = f'{{"format": "{FORMAT.name}", "version": {FORMAT.version}, "batches": [\n{lines}\n]}}\n'
    if len(text.encode()) > MAX_BYTES:
        raise FileError(
            f"{path}: the history would pass the limit of {MAX_BYTES:,} bytes; "
            'list some columns under "ignore"'
        )
    return text


def read_records(path: Location) -> list[BatchRecord]:
    try:
        _, batches = FORMAT.read(path)
    except FileError as error:
        if not isinstance(error.__cause__, FileNotFoundError):
            raise
        raise FileError(
            f"{error}; correct the path, or create the file once with: "
            f"outlier-checks history init {path}"
        ) from error
    records = []
    for number, batch in enumerate(batches, start=1):
        try:
            records.append(BatchRecord.model_validate(batch))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise FORMAT.damaged(
                path, f"in batch number {number}, {place}: {first['msg']}"
            ) from error
    return records
