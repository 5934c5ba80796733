import shutil
from importlib.util import find_spec

import pytest

from querykin.logs.engine import Engine
from querykin.spark.session import started
from tests.support import missing

# On small logs, nearly all of Spark's time goes into planning queries and compiling code.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC"
QUICK_PLANS = {
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
}


@pytest.fixture(scope="package")
def spark():
    """Two executors in processes of their own, so that whatever cannot be shipped fails."""
    if not (find_spec("pyspark") and shutil.which("java")):
        missing("needs Java and the spark extra")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("JAVA_TOOL_OPTIONS", QUICK_JVM)
        with started("local-cluster[2,1,1024]") as session:
            for key, value in QUICK_PLANS.items():
                session.conf.set(key, value)
            yield session


@pytest.fixture
def usual_plans(spark):
    """Spark's default planning, for one test."""
    for key in QUICK_PLANS:
        spark.conf.unset(key)
    yield
    for key, value in QUICK_PLANS.items():
        spark.conf.set(key, value)


@pytest.fixture
def no_shared_disk(monkeypatch):
    """Tables go to Spark's cache, as on a cluster of several machines."""
    monkeypatch.setattr("querykin.spark.engine.SparkEngine.store_per_row", Engine.store_per_row)
