"""The Spark data source, on a cluster with real executor processes."""

import json
from datetime import date, datetime, timezone
from decimal import Decimal

import colfs
import pyarrow as pa
import pytest
from arrow_tables import assert_same
from harness import colfs as command
from pyspark.sql import datasource as filters
from pyspark.sql.functions import expr
from sparks import TYPED, failing, save, session

ROWS = 2_000_000
PUSHDOWN = "spark.sql.python.filterPushdown.enabled"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with session(tmp_path_factory.mktemp("spark")) as made:
        made.dataSource.register(colfs.spark.ColfsDataSource)
        yield made


def load(spark, path, allow=False, **options):
    if allow:
        spark.conf.set(PUSHDOWN, "true")
    else:
        spark.conf.unset(PUSHDOWN)
    return spark.read.format("colfs").options(**options).load(str(path))


def test_two_million_rows_are_written_filtered_and_summed(spark, store):
    path = store.path / "t"
    rows = spark.range(ROWS, numPartitions=16).selectExpr("id", "'c' || id % 7 as city")
    save(rows, path)

    info = json.loads(command("info", path, "--json").stdout)
    assert (info["rows"], info["version"]) == (ROWS, 1)
    assert [column["zonemap_segments"] for column in info["columns"]] == [1, 1]
    expected = sum(n for n in range(1_500_000, ROWS) if n % 7 == 3)
    for pushdown, partitions in (False, 2), (True, 1):
        frame = load(spark, path, allow=pushdown, pushdown=pushdown)
        frame = frame.filter("id >= 1500000 and city = 'c3'")
        assert frame.agg(expr("sum(id)")).collect()[0][0] == expected
        assert frame.rdd.getNumPartitions() == partitions
    store.mount()
    store.sh(f"""cmp mnt/t/.rows.txt <(seq 0 {ROWS - 1} | awk '{{print $1 "\\tc" $1 % 7}}')""")
    command("verify", store.path)


def test_a_failed_job_commits_nothing_and_a_retry_adds_no_row_twice(spark, store):
    path, rows = store.path / "t", spark.range(1, 40_000, numPartitions=4)
    colfs.write({"id": [0]}, path)
    with pytest.raises(Exception, match="this task fails"):
        save(failing(rows, attempts=2), path, "overwrite")
    assert colfs.open(path).version == 1

    save(failing(rows, attempts=1), path)
    assert colfs.open(path).to_table() == pa.table({"id": range(40_000)})
    assert colfs.open(path).version == 2


def test_types_go_through_spark_and_back(spark, store):
    colfs.write(TYPED, store.path / "t")
    save(load(spark, store.path / "t"), store.path / "copy", "overwrite")
    changed = {
        "u8": pa.int16(),
        "u64": pa.decimal128(20, 0),
        "clock": pa.string(),
        "wall": pa.timestamp("us"),
        "at": pa.timestamp("us", "UTC"),
    }
    schema = pa.schema((field.name, changed.get(field.name, field.type)) for field in TYPED.schema)
    assert_same(colfs.open(store.path / "copy").to_table(), TYPED.cast(schema))


def test_options_choose_the_version_the_columns_and_the_rows(spark, store):
    path = store.path / "t"
    colfs.write({"a": [1, 2], "b": ["x", "y"], "c": [0, 0]}, path)
    loaded = load(spark, path)
    save(loaded.filter("a > 5"), path, "overwrite")
    assert load(spark, path).count() == 0
    assert loaded.count() == 2
    chosen = load(spark, path, version=1, columns="b,a", where="a.gt.1/c=0")
    assert [row.asDict() for row in chosen.collect()] == [{"b": "y", "a": 2}]


def test_pushed_filters_match_what_spark_matches(spark, store):
    wide = pa.array([10**37 + 1, 10**37, None], pa.decimal128(38))
    colfs.write(TYPED.append_column("wide", wide), store.path / "t")
    frame = load(spark, store.path / "t", allow=True, pushdown=True).filter(
        f"wide = {10**37 + 1} and "
        "b and u8 in (255, 7) and u64 > 1 and dec <= -1.5 and f32 = 0.1f and f64 = 0 and "
        "day = '2024-03-01' and clock like '12%' and wall = timestamp_ntz '2024-03-01 12:00:00' "
        r"and at = '2024-03-01 17:30:00' and s = 'a,b/%2C\\' and bin = x'00ff'"
    )
    assert [row.u8 for row in frame.select("u8").collect()] == [255]


def test_one_frame_serves_queries_with_different_filters(spark, store):
    colfs.write({"n": range(10)}, store.path / "t")
    frame = load(spark, store.path / "t", allow=True)
    assert frame.filter("n < 3").count() == 3
    assert frame.count() == 10
    assert frame.filter("n < 3").union(frame.filter("n > 7")).union(frame).count() == 15


def test_paths_are_uris_and_names_ignore_case(spark, store):
    save(spark.range(1), f"file:{store.path}/t")
    save(spark.range(1, 2).toDF("ID"), f"file://{store.path}/t")
    assert colfs.open(store.path / "t").to_table() == pa.table({"id": [0, 1]})


def test_spark_reads_a_mounted_parquet_file(spark, store, mnt):
    table = {"f": [float("nan"), 1.0, None], "s": ["z" * 500, "a", None], "v": [[1], None, []]}
    colfs.write(table, store.path / "t")
    frame = spark.read.parquet(str(mnt / "t.parquet"))
    assert [row.v for row in frame.filter("f > 5 and s > 'zz'").collect()] == [[1]]
    assert [row.v for row in frame.collect()] == table["v"]


def reader_of(path):
    source = colfs.spark.ColfsDataSource({"path": str(path), "pushdown": "true"})
    return source.reader(source.schema())


def rows_of(reader):
    return [row for p in reader.partitions() for b in reader.read(p) for row in b.to_pylist()]


@pytest.mark.parametrize(
    "pushed, matches",
    [
        (filters.EqualTo(("s",), ""), [0]),
        (filters.In(("s",), ("a,b/%2C\\", "")), [255, 0]),
        (filters.StringStartsWith(("s",), "a,"), [255]),
        (filters.Not(filters.EqualTo(("dec",), Decimal("1E+2"))), [255]),
        (filters.GreaterThan(("f64",), float("inf")), [0]),
        (filters.LessThan(("day",), date(1, 1, 2)), [0]),
        (filters.EqualNullSafe(("at",), datetime(1970, 1, 1, tzinfo=timezone.utc)), [0]),
        (filters.IsNull(("b",)), [None]),
    ],
)
def test_a_filter_becomes_a_predicate(store, pushed, matches):
    reader = reader_of(colfs.write(TYPED, store.path / "t").path)
    assert list(reader.pushFilters([pushed])) == []
    assert [row["u8"] for row in rows_of(reader)] == matches


def test_a_filter_that_could_mean_something_else_is_left_to_spark(store):
    table = TYPED.append_column("s.eq", TYPED["s"])
    left = [
        filters.EqualTo(("s",), "null"),
        filters.LessThan(("s",), "a\0b"),
        filters.EqualNullSafe(("u8",), None),
        filters.Not(filters.EqualNullSafe(("u8",), 0)),
        filters.GreaterThan(("clock",), "1"),
        filters.StringContains(("s",), "a"),
    ]
    assert list(reader_of(colfs.write(table, store.path / "t").path).pushFilters(left)) == left


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1], pa.timestamp("ns")),
        pa.array([2**62], pa.timestamp("s")),
        pa.array([2**32 * 86400_000], pa.date64()),
    ],
    ids=["finer", "later", "date"],
)
def test_a_value_that_spark_cannot_hold_is_refused(store, column):
    with pytest.raises(colfs.InvalidError, match="column odd"):
        rows_of(reader_of(colfs.write({"odd": column}, store.path / "t").path))
