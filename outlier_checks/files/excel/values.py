"""Put values in cells, without the losses that Excel's types would bring."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from typing import IO, Any

from outlier_checks.errors import FileError
from outlier_checks.files.cells.spelling import spell_value

_MAX_CHARACTERS = 32_767
# What XML cannot hold, and an underscore that would start an escape.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_EXACT_DIGITS = 15


class UnfitError(FileError):
    """A workbook cannot hold, or keep, something. `refusing` adds the file's name."""


@contextmanager
def refusing(name: str) -> Iterator[None]:
    try:
        yield
    except UnfitError as error:
        raise FileError(
            f"{name}: cannot be saved as a workbook, since {error}; "
            "name an output that ends in .csv or .parquet"
        ) from error


def put(cell: Any, value: object) -> None:
    if isinstance(value, float) and not math.isinf(value):
        # openpyxl itself writes 16 digits, and a float needs up to 17.
        cell.value = None if math.isnan(value) else repr(value)
        cell.data_type = "n"
    elif _has_excel_type(value):
        cell.value = value
        if isinstance(value, Decimal) and "." in str(value):
            cell.number_format = "0." + "0" * len(f"{value:f}".partition(".")[2])
    else:
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", spell_value(value) or "")
        if len(text) > _MAX_CHARACTERS:
            raise UnfitError(f"a cell holds at most {_MAX_CHARACTERS:,} characters")
        cell.value = text
        cell.data_type = "s"  # Even if it starts with "=".


def _has_excel_type(value: object) -> bool:
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= _EXACT_DIGITS
    if isinstance(value, datetime | time) and (value.tzinfo or value.microsecond % 1000):
        return False
    if isinstance(value, date):
        return value.year >= 1900 and not getattr(value, "nanosecond", 0)
    if isinstance(value, timedelta):
        return value >= timedelta(0) and not value % timedelta(milliseconds=1)
    return value is None or isinstance(value, time)


def save(workbook: Any, stream: IO[bytes]) -> None:
    # In memory first: a zip file that fails halfway complains again when it is collected.
    buffer = BytesIO()
    workbook.save(buffer)
    stream.write(buffer.getbuffer())
