import datetime as dt
import operator
import pickle
from decimal import Decimal
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from outlier_checks.history.metrics import measure
from outlier_checks.history.verdict import judge_batch
from outlier_checks.spec.batch import BatchOptions
from tests.history.streams import orders
from tests.history.support import judge

OPTIONS = BatchOptions()


def values(*partitions, key=()):
    metrics = reduce(operator.add, (measure(part, key, OPTIONS) for part in partitions))
    table = judge_batch(pickle.loads(pickle.dumps(metrics)), OPTIONS, None, "2026-04-01").table
    return dict(zip(zip(table.metric, table.column, strict=True), table.value, strict=True))


def test_metrics_equal_those_of_pandas():
    table = orders(900).assign(change=lambda t: t.fare.round() - 12)
    table = pd.concat([table, table[:100]])
    found = values(table)
    assert found["rows", None] == 1000
    assert found["repeated", None] == table.duplicated().mean() == 0.1
    for name, column in table.items():
        assert found["missing", name] == column.isna().mean()
        assert found["distinct", name] == column.nunique()
    for name, column in table.select_dtypes("number").items():
        assert found["zeros", name] == (column.dropna() == 0).mean()
        assert found["negative", name] == (column.dropna() < 0).mean()
        size = np.exp(np.log(column[column != 0].abs()).mean())
        assert found["size", name] == pytest.approx(size, rel=1e-3)
    for label, share in table.payment.value_counts(normalize=True).items():
        assert found[f'share of "{label}"', "payment"] == share


@pytest.mark.parametrize("rows", [0, 1, 40, 3000, 70_000])
def test_partitions_and_order_do_not_matter(rows):
    table = orders(rows).assign(id=lambda t: (t.index // 2).map("id-{}".format))
    shuffled = table.sample(frac=1, random_state=0)[table.columns[::-1]]
    cuts = [0, 0, rows // 50, rows // 3, rows]
    assert values(*(shuffled[a:b] for a, b in pairwise(cuts))) == values(table)


def arrow(cells, kind=None):
    return pd.arrays.ArrowExtensionArray(pa.array(cells, kind))


NUMBERS, TEXTS = [3, 0, None, -7, 3] * 4, ["a", "", None, "é", "a"] * 4
FLAGS, LONG = [True, None, False, True] * 5, [2**60, 2**60 + 1, None, 5]
DAYS = [dt.date(2020, 1, 2), None, dt.date(9999, 12, 31)]
SPANS = [dt.timedelta(seconds=90), None, dt.timedelta(0), dt.timedelta(2), dt.timedelta(3)]
LISTS, RECORDS = [[1, 2], None, [], [1, 2]], [{"a": 1, "b": "x"}, None, {"a": 2, "b": "x"}]
SAME_CELLS = {
    "numbers": [
        np.array(NUMBERS, float),
        np.array(NUMBERS, np.float32),
        np.array([3, -0.0, -np.nan, -7, 3] * 4),
        np.array(NUMBERS, object),
        np.array([None if n is None else Decimal(n) for n in NUMBERS]),
        pd.array(NUMBERS, "Int8"),
        pd.array(NUMBERS, "Float64"),
        pd.Categorical(NUMBERS, [99, 3, 0, -7]),
        pd.arrays.SparseArray(np.array(NUMBERS, float)),
        arrow(NUMBERS),
        arrow(NUMBERS, pa.decimal128(9, 2)),
    ],
    "long ids": [pd.array(LONG, "Int64"), pd.array(LONG, "UInt64"), np.array(LONG), arrow(LONG)],
    "text": [
        np.array(TEXTS, object),
        pd.array(TEXTS, "string"),
        pd.Categorical(TEXTS, ["unused", "é", "", "a"]),
        arrow(TEXTS),
        arrow(TEXTS, pa.dictionary(pa.int8(), pa.string())),
    ],
    "flags": [np.array(FLAGS), pd.array(FLAGS, "boolean"), arrow(FLAGS)],
    "dates": [
        np.array(DAYS),
        np.array(DAYS, "M8[s]"),
        pd.DatetimeIndex(np.array(DAYS, "M8[us]")).tz_localize("UTC"),
        arrow(DAYS),
        arrow(np.array(DAYS, "M8[ms]"), pa.timestamp("ms", "UTC")),
    ],
    "durations": [np.array(SPANS), pd.to_timedelta(SPANS), arrow(SPANS)],
    "lists": [pd.Series(LISTS), pa.array(LISTS).to_pandas(), arrow(LISTS)],
    "records": [pd.Series(RECORDS), arrow(RECORDS)],
    "nothing": [np.full(3, np.nan), np.full(3, None), np.full(3, "NaT", "M8[s]"), pa.nulls(3)],
}


@pytest.mark.parametrize("kind", SAME_CELLS)
def test_the_dtype_does_not_matter(kind):
    first, *others = (
        pd.DataFrame(
            {"x": pd.Series(cells, dtype=object if getattr(cells, "dtype", 0) == "O" else None)}
        )
        for cells in SAME_CELLS[kind]
    )
    for other in others:
        assert values(other) == values(first), other.x.dtype
        assert values(first, other, other[:0]) == values(first, first), other.x.dtype


def test_long_ids_stay_distinct():
    found = values(pd.DataFrame({"id": 2**62 + np.arange(1000)}))
    assert (found["distinct", "id"], found["repeated", None]) == (1000, 0)


def test_odd_cells_and_names():
    cells = [1.5, "1.5", b"\xff", "\ud800", 10**400, np.inf, {1}, [None], 1j, dt.time(1), None]
    table = pd.DataFrame(np.array([cells, cells, cells], object).T, dtype=object)
    table.columns = pd.Index([7, 7, ("a", "b")], dtype=object)
    found = values(table)
    assert found["distinct", "7"] == found["distinct", "7'"] == 9
    assert found["infinite", "('a', 'b')"] == 0.2


@pytest.mark.parametrize("distinct", [200_000, 100_000, 5000])
@pytest.mark.parametrize("one_value", [0, 100_000])
def test_large_counts_are_close_in_bounded_space(distinct, one_value):
    table = pd.DataFrame({"id": np.r_[np.arange(200_000) % distinct + 1, np.zeros(one_value)]})
    found = values(table)
    assert found["distinct", "id"] == pytest.approx(distinct, rel=0.07 if one_value else 0)
    assert found["repeated", None] == pytest.approx(table.duplicated().mean(), abs=0.05)
    assert len(pickle.dumps(measure(table, (), OPTIONS))) < 70_000


def test_a_key_decides_what_repeats():
    table = orders(100).assign(id=np.arange(100) // 2)
    assert values(table)["repeated", None] == 0
    assert values(table, key=("id",))["repeated", None] == 0.5
    assert values(table.set_index("id"), key=("id",))["repeated", None] == 0.5


def test_an_ignored_column_does_not_hide_repeats():
    table = pd.concat([orders(50)] * 2).assign(loaded=np.arange(100))
    found = judge(table, ignore=["loaded"]).table
    assert found.value[found.metric == "repeated"].item() == 0.5
    assert "loaded" not in set(found.column)
