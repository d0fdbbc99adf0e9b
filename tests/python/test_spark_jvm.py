"""The JVM connector, on a cluster with real executor processes."""

import os
import re
import shutil
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from unittest import mock

import colfs
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from arrow_tables import assert_same
from buckets import HAS_MINIO, minio, needs_minio
from harness import ROOT
from harness import colfs as command
from sparks import TYPED, failing, load, save, session

NESTED = pa.table(
    {
        "list": [[1, None], [], None],
        "vector": pa.array([[0.5, 1], None, [3, None]], pa.list_(pa.float32(), 2)),
        "struct": [{"a": 1, "b": {"c": ["x", None]}}, None, {"a": None, "b": None}],
        "map": pa.array([[("k", 1), ("l", None)], [], None], pa.map_(pa.string(), pa.int8())),
        "wide": pa.array([Decimal(-(10**37) - 1), Decimal(10**18), None], pa.decimal128(38)),
        "took": pa.array([timedelta(seconds=-1.5), timedelta(0), None], pa.duration("us")),
    }
)
FILTERS = [
    "b",
    "not b",
    "u8 in (255, 7)",
    "u8 not in (255, 7)",
    "u8 not in (255, null)",
    "u8 <=> 0",
    "not (u8 <=> 0)",
    "u64 > 1",
    "dec <= -1.5 or s = ''",
    "dec != 100",
    "f32 = 0.1f",
    "f32 > 1e30f",
    "f64 = 0",
    "f64 > 1",
    "f64 = double('nan')",
    "day < '0001-01-02'",
    "clock like '12%'",
    "wall = timestamp_ntz '2024-03-01 12:00:00'",
    "at = '2024-03-01 17:30:00'",
    r"s = 'a,b/%2C\\'",
    "s != \"''\"",
    "s like 'a,%'",
    "s like '%b/%'",
    "s is null or not (u8 = 0 and b)",
    "bin = x'00ff'",
]


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    """The cluster takes its settings from the environment that it starts in."""
    if not HAS_MINIO:
        yield None
        return
    scratch = tmp_path_factory.mktemp("bucket")
    with minio(scratch) as server:
        server.files().create_dir("shared")
        settings = server.environment(server.port, scratch / "cache")
        with mock.patch.dict(os.environ, settings, clear=True):
            yield "s3://shared/store"


@pytest.fixture(scope="module")
def spark(tmp_path_factory, bucket):
    (jar,) = Path(os.environ.get("COLFS_BUILD", ROOT / "build")).glob("colfs*.jar")
    with session(tmp_path_factory.mktemp("spark"), {"spark.jars": str(jar)}) as made:
        yield made


def plan_of(frame):
    return frame._jdf.queryExecution().executedPlan().toString()


def text_of(frame):
    """Rows as Spark prints them, which holds NaN and every date."""
    return [
        tuple(row) for row in frame.selectExpr(*(f"string(`{c}`)" for c in frame.columns)).collect()
    ]


def is_columnar(frame):
    frame.collect()
    return re.search(r"ColumnarToRow\n[^\n]*BatchScan", plan_of(frame)) is not None


def test_every_type_reads_as_from_parquet_and_is_written_back(spark, store):
    table = pa.table(
        {
            **dict(zip(TYPED.column_names, TYPED.columns, strict=True)),
            **dict(zip(NESTED.column_names, NESTED.columns, strict=True)),
        }
    )
    changed = {
        "u8": pa.int16(),
        "u64": pa.decimal128(20, 0),
        "clock": pa.string(),
        "wall": pa.timestamp("us"),
        "at": pa.timestamp("us", "UTC"),
    }
    expected = table.cast(pa.schema((f.name, changed.get(f.name, f.type)) for f in table.schema))
    vectors = pa.array(table["vector"].to_pylist(), pa.list_(pa.float32()))
    expected = expected.set_column(table.column_names.index("vector"), "vector", vectors)
    colfs.write(table, store.path / "t")
    frame = load(spark, store.path / "t")
    assert is_columnar(frame.select("u8", "list", "struct.b.c", "map"))
    pq.write_table(expected.drop_columns("took"), store.directory / "t.parquet")
    parquet = spark.read.parquet(str(store.directory / "t.parquet"))
    assert text_of(frame.drop("took")) == text_of(parquet)
    save(frame, store.path / "copy", "overwrite")
    assert_same(colfs.open(store.path / "copy").to_table(), expected)


def test_pushed_filters_match_what_spark_matches(spark, store):
    colfs.write(TYPED, store.path / "t")
    frame = load(spark, store.path / "t")
    unpushed = frame.localCheckpoint()

    def matches(rows):
        queries = [rows.filter(sql).selectExpr(f"{n} as n", "u8") for n, sql in enumerate(FILTERS)]
        whole = queries[0]
        for query in queries[1:]:
            whole = whole.union(query)
        return sorted(map(str, whole.collect()))

    assert matches(frame) == matches(unpushed)
    plan = plan_of(frame.filter("dec <= -1.5 or s = ''").select("u8"))
    assert "dec.le.-1.50, .or, s.eq." in plan
    assert "Filter " not in plan


def test_a_changed_table_stays_columnar(spark, store):
    path = store.path / "t"
    colfs.write({"n": pa.array(range(300_000), pa.int32())}, path)
    command("delete", path, "--where", "n.prefix.17")
    colfs.write({"n": [2**40], "added": ["x"]}, path, mode="append")
    frame = load(spark, path)
    kept = [n for n in range(300_000) if not str(n).startswith("17")]
    query = frame.filter("n > 5").selectExpr("sum(n)", "count(added)")
    assert is_columnar(query)
    assert tuple(query.first()) == (sum(kept[6:]) + 2**40, 1)
    assert "BatchScan" not in plan_of(frame.groupBy().count())
    assert frame.count() == len(kept) + 1
    assert "PushedLimit: 3" in plan_of(frame.limit(3))
    assert [row.n for row in frame.limit(3).collect()] == [0, 1, 2]
    statistics = frame._jdf.queryExecution().optimizedPlan().stats()
    assert statistics.rowCount().get() == len(kept) + 1


def test_a_frame_keeps_its_version_and_can_be_used_again(spark, store):
    path = store.path / "t"
    colfs.write({"n": range(10)}, path)
    command("tag", path, "first")
    frame = load(spark, path)
    save(frame.filter("n > 7"), path, "overwrite")
    assert frame.filter("n < 3").union(frame.filter("n > 7")).union(frame).count() == 15
    assert frame.filter("n < 3").join(frame.filter("n > 1"), "n").cache().count() == 1
    assert load(spark, path, version="first", where="n.ge.5", columns="N").count() == 5
    assert load(spark, path, version="@2200-01-01").count() == 2
    store.mount()
    store.sh("mv mnt/t mnt/old; printf 'n\\n1\\n' > mnt/t.csv")
    with pytest.raises(Exception, match="ColfsException"):
        frame.collect()


def test_files_read_as_binary(spark, store, files):
    (files / "a").write_bytes(b"\0\xff")
    store.load("tree", "path,label\na,x\nb,y\n")
    rows = load(spark, files.parent).select("path", "files").collect()
    assert [tuple(row) for row in rows] == [("a", b"\0\xff"), ("b", None)]


@needs_minio
def test_executors_read_from_a_bucket(spark, store, bucket):
    colfs.write({"n": range(300_000)}, store.path / "t")
    colfs.copy(store.path / "t", f"{bucket}/t")
    shutil.rmtree(store.path)
    frame = load(spark, f"{bucket}/t".replace("s3:", "s3a:"), split_rows=100_000)
    assert frame.filter("n > 9").selectExpr("sum(n)").first()[0] == sum(range(10, 300_000))


def test_spark_reads_the_mounted_parquet_file(spark, store):
    """Repeated strings over several pages, which have a dictionary and padding."""
    rows = range(300_000)
    table = pa.table({"n": rows, "kind": [(None, "b", "cc")[n % 3] for n in rows]})
    colfs.write(table, store.path / "long")
    colfs.write(NESTED.drop_columns("took"), store.path / "nested")
    mnt = store.mount()
    frame = spark.read.parquet(str(mnt / "long.parquet"))
    sums = {row[0]: row[1] for row in frame.filter("n > 2").groupBy("kind").sum("n").collect()}
    assert sums == {kind: sum(rows[3 + n :: 3]) for n, kind in enumerate((None, "b", "cc"))}
    nested = spark.read.parquet(str(mnt / "nested.parquet"))
    assert text_of(nested) == text_of(load(spark, store.path / "nested"))


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1], pa.timestamp("ns")),
        pa.array([2**62], pa.timestamp("s")),
        pa.array([2**32 * 86400_000], pa.date64()),
    ],
    ids=["finer", "later", "date"],
)
def test_a_value_that_spark_cannot_hold_fails_the_query(spark, store, column):
    colfs.write({"odd": column, "n": [7]}, store.path / "t")
    frame = load(spark, store.path / "t")
    with pytest.raises(Exception, match="column odd: Spark would change"):
        text_of(frame)
    assert frame.select("n").first().n == 7


def test_a_failed_job_commits_nothing_and_a_retry_adds_no_row_twice(spark, store):
    path, rows = store.path / "t", spark.range(1, 80_000, numPartitions=4)
    colfs.write({"id": [0]}, path)
    with pytest.raises(Exception, match="this task fails"):
        save(failing(rows, attempts=2), path, "overwrite")
    with pytest.raises(Exception, match="column odd"):
        save(rows.selectExpr("make_ym_interval(1, 1) as odd"), path)
    assert colfs.open(path).version == 1

    save(failing(rows, attempts=1), path)
    assert colfs.open(path).to_table() == pa.table({"id": range(80_000)})
    assert colfs.open(path).version == 2
    command("verify", store.path)


def test_sql_uris_letter_case_and_the_python_source(spark, store):
    spark.dataSource.register(colfs.spark.ColfsDataSource)
    path = store.directory / "a store" / "t"
    save(spark.range(1), f"file:{path}")
    save(spark.range(1, 2).toDF("ID"), f"file://{path}")
    spark.sql(f"CREATE TABLE outer_table USING colfs LOCATION '{path}'")
    spark.sql("INSERT INTO outer_table VALUES (2)")
    assert colfs.open(path).to_table() == pa.table({"id": range(3)})
    assert is_columnar(spark.sql("SELECT ID + 1 FROM outer_table"))

    spark.sql("CREATE TABLE own(a INT, b STRING) USING colfs")
    assert spark.table("own").count() == 0
    spark.sql("INSERT INTO own VALUES (1, 'x')")
    spark.sql("CREATE TABLE copied USING colfs AS SELECT * FROM own JOIN outer_table ON a = id")
    spark.sql("DROP TABLE own")
    assert [tuple(row) for row in spark.table("copied").collect()] == [(1, "x", 1)]
    with pytest.raises(Exception, match="shared filesystem"):
        load(spark, "hdfs://127.0.0.1/s/t")


def test_native_memory_is_flat_over_many_queries(spark, store):
    path, rounds = store.path / "t", 1000 if os.environ.get("COLFS_LONG") else 20
    colfs.write({"n": range(200_000), "s": [f"text {n}" for n in range(200_000)]}, path)
    jvm = spark._jvm
    driver = jvm.java.lang.ProcessHandle.current()
    processes = [driver, *driver.descendants().toArray()]
    pids = [int(str(process.toString())) for process in processes]

    def use():
        """Descriptors, and the bytes in the C library's heaps, of the driver and the executors."""
        folders = [Path(f"/proc/{pid}") for pid in pids if Path(f"/proc/{pid}").exists()]
        links = [os.path.realpath(fd) for folder in folders for fd in (folder / "fd").iterdir()]
        resident = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
        return sum(str(store.path) in link for link in links), resident * 4096

    def query(n):
        frame = load(spark, path).filter(f"n >= {n % 7}")
        assert len((frame.limit(2) if n % 2 else frame.selectExpr("max(s)")).collect()) > 0

    for n in range(min(rounds, 100)):
        query(n)
    before = use()
    for n in range(rounds):
        query(n)
    after = use()
    print(f"descriptors and resident bytes: {before}, then {after}")
    assert after[0] <= before[0]
    assert after[1] - before[1] < 128 << 20
