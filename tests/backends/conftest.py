import os
import shutil
import sys
from importlib.util import find_spec

import pytest


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local session that listens on loopback alone."""
    if find_spec("pyspark") is None or shutil.which("java") is None:
        if os.environ.get("OUTLIER_CHECKS_REQUIRE_SPARK"):
            pytest.fail("Spark needs pyspark and Java")
        pytest.skip("Spark needs pyspark and Java")
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
