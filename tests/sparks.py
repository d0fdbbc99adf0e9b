"""What the tests of both Spark sources share."""

import os
import sys
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyspark
from pyspark import SparkContext, TaskContext
from pyspark.sql import SparkSession

TYPED = pa.table(
    {
        "b": [True, False, None],
        "u8": pa.array([255, 0, None], pa.uint8()),
        "u64": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "dec": pa.array([Decimal("-1.50"), Decimal("100"), None], pa.decimal128(7, 2)),
        "f32": pa.array([0.1, float("inf"), None], pa.float32()),
        "f64": [-0.0, float("nan"), None],
        "day": [date(2024, 3, 1), date(1, 1, 1), None],
        "clock": pa.array([time(12, 0, 5), time(0), None], pa.time32("s")),
        "wall": pa.array(
            [datetime(2024, 3, 1, 12), datetime(1969, 1, 1), None], pa.timestamp("ns")
        ),
        "at": pa.array([1709294400, 0, None], pa.timestamp("s", "Europe/Oslo")),
        "s": ["a,b/%2C\\", "", None],
        "bin": [b"\0\xff", b"", None],
    }
)


@contextmanager
def session(scratch, settings=None):
    """A cluster of two executor processes, under a JVM of its own."""
    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_HOME=os.path.dirname(pyspark.__file__),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_SCALA_VERSION="2.13",
    )
    # Short jobs end sooner without the optimizing compiler.
    java = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    builder = (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.extraJavaOptions", java)
        .config("spark.executor.extraJavaOptions", java)
        .config("spark.task.maxFailures", "2")
        .config("spark.local.dir", str(scratch))
        .config("spark.sql.warehouse.dir", str(scratch))
        .config("spark.sql.session.timeZone", "Asia/Kolkata")
        .config("spark.sql.shuffle.partitions", "2")
    )
    with builder.config(map=settings or {}).getOrCreate() as made:
        yield made
    gateway, SparkContext._gateway, SparkContext._jvm = SparkContext._gateway, None, None
    gateway.shutdown()
    gateway.proc.stdin.close()
    gateway.proc.wait(60)


def load(spark, path, **options):
    return spark.read.format("colfs").options(**options).load(str(path))


def save(frame, path, mode="append"):
    frame.write.format("colfs").mode(mode).save(str(path))


def failing(frame, attempts):
    """The last of four tasks fails so many times, after it has given its rows."""

    def pass_on(batches):
        yield from batches
        task = TaskContext.get()
        if task.partitionId() == 3 and task.attemptNumber() < attempts:
            raise RuntimeError("this task fails")

    return frame.mapInArrow(pass_on, frame.schema)
