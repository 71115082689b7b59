"""Pictures are read as a person would: a mark's value is found from the labels on the axes."""

import re
from xml.etree import ElementTree

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import outlier_checks as oc
from outlier_checks.engine import runs
from outlier_checks.reports.pictures.choice import batch_pictures, rule_pictures
from tests.support import METHODS, inspect, planted, rule_for, schema_of

NOISE = np.random.default_rng(0).normal(0, 1, (2, 600))
_BASELINE = 4
"""The pixels by which a label on the vertical axis stands below its tick."""


class Plot:
    def __init__(self, picture):
        self.title, self._svg = picture.title, ElementTree.fromstring(picture.svg)

    def labels(self, axis):
        """From the left, or from the bottom."""
        texts = self._svg.findall(f"text[@class='{axis}']")
        found = {int(t.get(axis)) - _BASELINE * (axis == "y"): t.text for t in texts}
        return dict(sorted(found.items(), reverse=axis == "y"))

    def read(self, axis, pixels, parse=float):
        labels = self.labels(axis)
        values = [parse(text) for text in labels.values()]
        assert len(values) > 1
        assert values == sorted(set(values)), "the axis runs backwards"
        return np.polyval(np.polyfit(list(labels), values, 1), pixels)

    def marks(self, style):
        """The x and y pixels at which the marks of a style start."""
        path = self._svg.find(f"path[@class='{style}']").get("d")
        return np.array(re.findall(r"M([\d.]+) ([\d.]+)", path), float).reshape(-1, 2).T


def plots(result):
    (pictures,) = rule_pictures(result, [result.rules[0].title], cleaned=False)
    return list(map(Plot, pictures))


def seconds(text):
    return pd.Timestamp(text).timestamp()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_distribution_has_its_outlier_and_fences_where_the_labels_say(sign):
    (plot,) = plots(inspect(sign * np.append(np.linspace(10, 20, 200), 28), "iqr"))
    assert plot.read("x", plot.marks("flagged")[0]) == pytest.approx([sign * 28], abs=0.4)
    fences = sign * plot.read("x", plot.marks("fence")[0])
    assert sorted(fences) == pytest.approx([5, 25], abs=0.2)
    assert 0 < plot.read("y", plot.marks("kept")[1]).max() < 10


def test_a_log_scale_is_labelled_in_the_columns_units():
    (plot,) = plots(inspect([*np.geomspace(1, 100, 200), 3000], "iqr", transform="log"))
    logs = plot.read("x", plot.marks("flagged")[0], lambda text: np.log(float(text)))
    assert np.exp(logs) == pytest.approx([3000], rel=0.2)


def test_the_gap_in_autos_fences_is_shaded():
    (plot,) = plots(inspect([*[0.0] * 400, *(50 + 4 * NOISE[0]), 12], "auto"))
    lower, upper = plot.read("x", plot.marks("fence")[0])[-2:]
    assert 30 < lower < 42 < 58 < upper < 70
    assert plot.read("x", plot.marks("outside")[0]).min() < 12


def test_two_columns_are_drawn_against_each_other():
    frame = pd.DataFrame({"x": 100 + NOISE[0], "y": NOISE[1] - 50})
    frame.loc[5] = 108, -54
    (plot,) = plots(schema_of(rule_for("mahalanobis", alpha=1e-6)).inspect(frame))
    xs, ys = plot.marks("dots flagged")
    assert plot.title.startswith("y against x")
    assert [*plot.read("x", xs), *plot.read("y", ys)] == pytest.approx([108, -54], abs=0.15)


@pytest.mark.parametrize("transform", [None, "log"])
def test_a_wrong_cell_is_drawn_against_its_expected_value(transform):
    price, units = np.random.default_rng(0).integers(10, 30, (2, 500))
    frame = pd.DataFrame({"price": price, "units": units, "total": price * units})
    frame.loc[7] = 12, 15, 700
    rule = rule_for("conditional", columns="total", given=["price", "units"], transform=transform)
    (plot,) = plots(schema_of(rule).inspect(frame))
    scale = np.log if transform else np.asarray

    def points(style):
        pairs = zip("xy", plot.marks(style), strict=True)
        return [plot.read(axis, at, lambda text: float(scale(float(text)))) for axis, at in pairs]

    assert np.ravel(points("dots flagged")) == pytest.approx(scale([180, 700]), rel=0.03)
    expected, values = points("dots kept")
    assert len(values) > 50
    assert expected == pytest.approx(values, rel=0.06)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_series_is_drawn_against_its_dates_for_the_group_with_the_worst_finding(zone):
    hours = np.arange(600) + 500 * (np.arange(600) > 100)
    times = pd.Timestamp("2026-03-01", tz=zone) + pd.to_timedelta(hours, "h")
    frame = pd.DataFrame({"t": times, "x": np.sin(hours), "g": ["most", "worst"] * 300})
    frame.loc[[10, 200, 400], "x"], frame.loc[301, "x"] = 12, 90
    rule = rule_for("hampel", order_by="t", group_by="g", min_deviation=9)
    (plot,) = plots(schema_of(rule).inspect(frame.sample(frac=1, random_state=0)))
    assert "g=worst" in plot.title
    when = plot.read("x", plot.marks("dots flagged")[0], seconds)
    assert when == pytest.approx([seconds(times[301].tz_localize(None))], abs=3 * 3600)


def test_a_stuck_run_is_drawn_without_fences():
    values = 20 + NOISE[0]
    values[300:340] = 21
    (plot,) = plots(inspect(values, "stuck"))
    xs, ys = plot.marks("dots flagged")
    assert "fences" not in plot.title
    assert np.quantile(plot.read("x", xs), [0, 1]) == pytest.approx([300, 339], abs=2)
    assert plot.read("y", ys) == pytest.approx(21, abs=0.1)


def test_a_spike_in_a_flat_series_is_drawn():
    (plot,) = plots(inspect([5.0] * 30 + [9.0] + [5.0] * 30, "hampel"))
    assert plot.read("x", plot.marks("dots flagged")[0]) == pytest.approx([30], abs=0.5)


def test_a_batch_is_drawn_after_those_before_it():
    schema, history = oc.load_schema({"batch": {}}), oc.History()
    for day, rows in enumerate([*range(500, 520), 100], 1):
        frame = pd.DataFrame({"x": NOISE[0, :rows]})
        result = schema.inspect(frame, history=history, batch=f"2026-03-{day:02}")
        history = result.history
    (plot,) = (Plot(one) for one in batch_pictures(result) if one.title.startswith("rows"))
    xs, ys = plot.marks("dots flagged")
    assert plot.read("x", xs, seconds) == pytest.approx([seconds("2026-03-21")], abs=3 * 3600)
    assert plot.read("y", ys) == pytest.approx([100], abs=15)
    assert plot.read("y", plot.marks("band")[1]) > 505


def test_a_partitioned_table_is_sampled_once_and_the_captions_say_so(monkeypatch, tmp_path):
    taken, sample = [], runs.Runs.sample
    monkeypatch.setattr(runs, "SAMPLE_CELLS", 200)
    monkeypatch.setattr(runs.Runs, "sample", lambda *a: taken.append(1) or sample(*a))
    schema = schema_of(rule_for("iqr", threshold=9), rule_for("hampel"), rule_for("mahalanobis"))
    result = schema.inspect(dd.from_pandas(planted("iqr"), npartitions=3))
    oc.write_report(result, tmp_path / "r.html")
    captions = re.findall("<figcaption>(.*?)<", (tmp_path / "r.html").read_text("utf-8"))
    assert [bool(re.search(r"sample of 1?\d\d of the 600 rows", c)) for c in captions] == [True] * 3
    assert len(taken) == 1
    assert plots(result)[0].marks("flagged").size


@pytest.mark.parametrize("method", METHODS)
def test_every_method_draws_its_outliers(method):
    plot, *_ = plots(schema_of(rule_for(method)).inspect(planted(method)))
    has_dots = method in ("hampel", "stuck") or "against" in plot.title
    assert plot.marks("dots flagged" if has_dots else "flagged").size
