from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from outlier_checks.durations import DURATION, parse_duration, parse_nanoseconds, spell_duration

GOOD = (
    "90min|1h 30m|1.5 hours|-2 days 3h|1W|250ms|7us|1500ns|01:30:00|100:00:00.123456789|-00:00:05"
    "|2 days 03:00:00|-1 days +23:00:00|-1 day, 23:00:00|P2D|-P1DT2H3M4.5S|PT90M"
).split("|")
BAD = ["", "90", "1,5 h", "1M", "18:00", "1:60:00", "18.00", "1 month", "5s\n", "P", "--1h"]


@pytest.mark.parametrize("text", GOOD)
def test_agrees_with_pandas(text):
    assert parse_nanoseconds(text) == pd.Timedelta(text).as_unit("ns").value
    assert parse_duration(spell_duration(parse_duration(text))) == parse_duration(text)


def test_a_time_spelt_with_dots():
    assert parse_duration("18.05.09") == timedelta(hours=18, minutes=5, seconds=9)


@pytest.mark.parametrize("text", [*BAD, "9" * 30 + "w", "1s" * 10**5], ids=lambda text: text[:9])
def test_what_is_not_a_duration(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


def test_arrow_matches_the_same_text():
    matches = pc.match_substring_regex(pa.array(GOOD + BAD), DURATION.pattern).to_pylist()
    assert matches == [True] * len(GOOD) + [False] * len(BAD)
