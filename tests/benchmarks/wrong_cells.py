"""The speed of `conditional` beside OutlierTree, on orders with a few wrong cells."""

from functools import partial

import numpy as np
import pandas as pd

import outlier_checks as oc
from tests.benchmarks.models import Job

CATEGORIES = ["product", "region", "channel"]


def orders(rows, seed=0):
    """Nine numbers and three categories; every 500th price is ten times too high."""
    rng = np.random.default_rng(seed)
    product, region, channel = (rng.integers(levels, size=rows) for levels in (40, 8, 3))
    price = (rng.lognormal(3, 0.7, 40)[product] * rng.lognormal(0, 0.05, rows)).round(2)
    units = 1 + rng.poisson(4, rows)
    weight = (units * rng.lognormal(0, 0.5, 40)[product] * rng.lognormal(0, 0.1, rows)).round(2)
    distance = rng.lognormal(4 + region / 4, 0.4).round(1)
    net = (price * units).round(2)
    shipping = (2 + 0.3 * weight + 0.02 * distance + rng.gamma(2, 0.2, rows)).round(2)
    tax = (net * (0.05 + 0.02 * region)).round(2)
    hours = (distance / 50 + 12 * channel + rng.gamma(4, 1, rows)).round(1)
    numbers = {"price": price, "units": units, "weight": weight, "distance": distance, "net": net}
    numbers |= {"shipping": shipping, "tax": tax, "total": net + shipping + tax, "hours": hours}
    labels = dict(zip(CATEGORIES, np.array([product, region, channel]).astype(str), strict=True))
    table = pd.DataFrame(numbers | labels).round(2)
    table.loc[::500, "price"] *= 10
    return table


def outlier_tree(table):
    from outliertree import OutlierTree

    found = OutlierTree(nthreads=-1).fit(table, outliers_print=None, return_outliers=True)
    return found.index[found.outlier_score.notna()]


def beside_outlier_tree():
    table = orders(10**5)
    rule = {"method": "conditional", "columns": [*table.select_dtypes("number")]}
    schema = oc.load_schema({"outliers": [{**rule, "given": CATEGORIES}]})
    wrong = table.index[::500]

    def agree(ours, theirs):
        return wrong.isin(ours.row).mean() > 0.95 and wrong.isin(theirs).mean() > 0.5

    # OutlierTree takes text only as categories or objects.
    theirs = partial(outlier_tree, table.astype(dict.fromkeys(CATEGORIES, "category")))
    return Job(table, lambda: schema.inspect(table).outliers, {"OutlierTree": (theirs, 2)}, agree)


CONDITIONAL_JOBS = {"conditional, 100k x 12": beside_outlier_tree}
