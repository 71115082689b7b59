"""What a pandas user would write or pick instead."""

import pandera.pandas as pa
import polars as pl
from feature_engine.outliers import OutlierTrimmer

PANDAS_SCRIPT = """
import sys, pandas as pd
table = pd.read_csv(sys.argv[1])
first, third = table.quantile(0.25), table.quantile(0.75)
reach = 1.5 * (third - first)
inside = (table >= first - reach) & (table <= third + reach)
table[inside.all(axis=1)].to_csv(sys.argv[2], index=False)
"""


def inliers(method, values):
    """For a pandas Series or DataFrame, or a Polars expression."""
    if method == "iqr":
        first, third = (values.quantile(q, interpolation="linear") for q in (0.25, 0.75))
        return (values >= first - 1.5 * (third - first)) & (values <= third + 1.5 * (third - first))
    if method == "zscore":
        return (values - values.mean()).abs() <= 3 * values.std()
    distance = (values - values.median()).abs()
    return distance <= 3.5 * 1.4826 * distance.median()


def pandera_checks(method, table):
    column = pa.Column(float, pa.Check(lambda values: inliers(method, values)))
    schema = pa.DataFrameSchema(dict.fromkeys(table, column), drop_invalid_rows=True)
    return lambda: schema.validate(table, lazy=True)


def pandas_mask(method, table):
    return lambda: table[inliers(method, table).all(axis=1)]


def pandas_mask_with_nulls(method, table, columns):
    return table[(inliers(method, table[columns]) | table[columns].isna()).all(axis=1)]


def feature_engine(method, table):
    name, fold = {"iqr": ("iqr", 1.5), "zscore": ("gaussian", 3), "mad": ("mad", 3.5)}[method]
    return lambda: OutlierTrimmer(capping_method=name, tail="both", fold=fold).fit_transform(table)


def tuned_polars(method, table):
    """Every statistic once, in parallel, and then one filter on constants."""

    def fences(values):
        if method == "iqr":
            return values.quantile(0.25, "linear"), values.quantile(0.75, "linear")
        if method == "zscore":
            return values.mean(), values.std()
        return values.median(), (values - values.median()).abs().median()

    def keep(name, a, b):
        low, high, reach = (
            (a, b, 1.5 * (b - a))
            if method == "iqr"
            else (a, a, b * (3 if method == "zscore" else 3.5 * 1.4826))
        )
        return pl.col(name).is_between(low - reach, high + reach)

    def work():
        wanted = [
            s.alias(f"{c}{n}") for c in table.columns for n, s in enumerate(fences(pl.col(c)))
        ]
        found = table.lazy().select(wanted).collect().row(0)
        return table.filter(
            pl.all_horizontal(map(keep, table.columns, found[::2], found[1::2], strict=True))
        )

    return work


def grouped_iqr(table):
    grouped = table.groupby("key").c0
    first, third = grouped.transform("quantile", 0.25), grouped.transform("quantile", 0.75)
    return table[table.c0.between(first - 1.5 * (third - first), third + 1.5 * (third - first))]


def rolling_medians(table, window):
    """Inexact: each distance is from its own window's median, not the judged row's."""
    distance = (table.c0 - table.c0.rolling(window, center=True, min_periods=1).median()).abs()
    return table[
        distance <= 3.5 * 1.4826 * distance.rolling(window, center=True, min_periods=1).median()
    ]
