import shutil
from importlib.util import find_spec

import pytest

from querykin.spark.session import started
from tests.support import missing


@pytest.fixture(scope="package")
def spark():
    """Two executors in processes of their own, so that whatever cannot be shipped fails."""
    if not (find_spec("pyspark") and shutil.which("java")):
        missing("needs Java and the spark extra")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # quick to warm up
        with started("local-cluster[2,1,1024]") as session:
            session.conf.set("spark.sql.shuffle.partitions", "4")
            yield session
