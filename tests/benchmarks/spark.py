"""Grouped iqr on local Spark, beside the same job in hand-written SQL."""

import os
import sys

from pyspark.sql import SparkSession

import outlier_checks as oc
from tests.benchmarks import targets
from tests.benchmarks.models import Job

ROWS = 2_000_000
BY_HAND = """
    with quartiles as (select key, percentile(x, array(0.25, 0.75)) q from trips group by key)
    select id from trips join quartiles using (key)
    where x < q[0] - 1.5 * (q[1] - q[0]) or x > q[1] + 1.5 * (q[1] - q[0])
"""


def main(word):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    trips = spark.range(ROWS).selectExpr("id", "id % 1000 as key", "randn(1) as x").cache()
    trips.createTempView("trips")
    rule = {"method": "iqr", "columns": ["x"], "group_by": ["key"], "action": "drop"}
    schema = oc.load_schema({"outliers": [rule]})

    def ours():
        return schema.inspect(trips).quarantine.select("id").collect()

    rivals = {"hand-written SQL": (lambda: spark.sql(BY_HAND).collect(), 0.8)}
    targets.heading()
    targets.report(
        "iqr in 1,000 groups, Spark, 2M rows",
        Job(None, ours, rivals, lambda first, second: sorted(first) == sorted(second)),
    )
