"""Cut a table of past data into batches, by a column of dates or times."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from outlier_checks.errors import DataError

_PERIODS = {"day": "D", "week": "W", "month": "M"}


def as_moments(column: pd.Series[Any]) -> pd.DatetimeIndex:
    """From dates and times, or from ISO text or numbers such as 20260401."""
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(pd.to_datetime(column.array))
    texts = column.convert_dtypes().astype("string")
    advice = "name a column of ISO dates, or give it a datetime dtype in the schema"
    try:
        moments = pd.DatetimeIndex(pd.to_datetime(texts, format="ISO8601", errors="coerce"))
    except (ValueError, TypeError) as error:
        raise DataError(f'the column "{column.name}" mixes time zones; {advice}') from error
    if len(unread := texts[texts.notna().to_numpy() & moments.isna()]):
        raise DataError(f'the column "{column.name}" holds "{unread.iloc[0][:80]}"; {advice}')
    return moments


def likely_period(moments: pd.DatetimeIndex) -> str:
    local = moments.dropna().tz_localize(None)
    is_hourly = (local == local.floor("h")).all() and not local.is_normalized
    return "hour" if is_hourly else "day"


def batches_of(
    frame: pd.DataFrame, moments: pd.DatetimeIndex, period: str
) -> Iterator[tuple[Any, pd.DataFrame]]:
    """The start of each period, by the clock on the wall, and its rows."""
    local = moments.tz_localize(None)
    if period == "hour":
        # The zone is kept, since an hour repeats when the clocks go back.
        starts = moments - (local - local.floor("h"))
    else:
        starts = local.to_period(_PERIODS[period]).start_time
    return iter(frame.groupby(starts))
