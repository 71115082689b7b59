"""When a batch is from, and what the calendar says about it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from outlier_checks.errors import SpecError

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365 * DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
MONTHS = (
    "January February March April May June July August September October November December"
).split()


def parse_moment(batch: object) -> datetime:
    """The moment that names a batch. None stands for now."""
    if batch is None:
        return datetime.now(UTC)
    text = str(batch).strip()
    if isinstance(batch, pd.Period):
        text = batch.start_time.isoformat()
    elif isinstance(batch, np.datetime64):
        text = pd.Timestamp(batch).isoformat()
    elif re.fullmatch(r"\d{4}-\d\d", text):
        text += "-01"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.min
    if not 1000 <= moment.year <= 9000:
        raise SpecError(
            f'the batch "{text[:80]}" is not a date; name it by its day (2026-04-01), its hour '
            "(2026-04-01T13:00), its week (2026-W14) or its month (2026-04)"
        )
    return moment


def name_of(moment: datetime) -> str:
    if moment.second or moment.microsecond:
        return moment.isoformat()
    return moment.isoformat(timespec="minutes").removesuffix("T00:00")


def instant_of(moment: datetime) -> float:
    """Seconds since 1970, which put batches in order. A moment with no zone is taken as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()


def usual_step(instants: Sequence[float]) -> float:
    """The usual seconds from one batch to the next; a day until there are two."""
    return median_low([after - before for before, after in pairwise(instants)] or [DAY])


class Season(NamedTuple):
    """A cycle that metrics may follow."""

    seconds: int
    phase: Callable[[datetime], int]
    describe: Callable[[datetime], str]


def seasons_for(step: float) -> list[Season]:
    """The cycles that batches so far apart can show, the shortest first."""
    if step < 0.75 * DAY:
        return [
            Season(DAY, lambda at: at.hour, lambda at: f"at {at:%H}:00"),
            Season(
                WEEK,
                lambda at: 24 * at.weekday() + at.hour,
                lambda at: f"at {at:%H}:00 on a {WEEKDAYS[at.weekday()]}",
            ),
        ]
    if step < 0.75 * WEEK:
        return [Season(WEEK, datetime.weekday, lambda at: f"on a {WEEKDAYS[at.weekday()]}")]
    if 25 * DAY < step < 0.75 * YEAR:
        return [Season(YEAR, lambda at: at.month, lambda at: f"in {MONTHS[at.month - 1]}")]
    return []
