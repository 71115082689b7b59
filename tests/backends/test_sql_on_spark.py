"""The SELECT in Spark's dialect flags the rows that the engine flags."""

import pytest

from tests.databases.cases import CASES, assert_sql_agrees


@pytest.mark.parametrize("case", CASES)
def test_no_verdict_differs(spark, case):
    def put(table):
        spark.createDataFrame(table).coalesce(1).createOrReplaceTempView("trips")

    assert_sql_agrees(case, "spark", put, lambda query: spark.sql(query).collect())
