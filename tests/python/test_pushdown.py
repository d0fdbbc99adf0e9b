"""DuckDB, Polars and pyarrow give the same answers with their filters pushed down as without."""

import datetime
import decimal
import math
import os
import random

import colfs
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pytest

ROWS = 3000
QUERIES = 3000 if os.environ.get("COLFS_LONG") else 100
DAY = datetime.date(2024, 1, 1)
NOON = datetime.datetime(2024, 1, 1, 12)
CHOICES = {
    "n": [-2, 0, 1, 7],
    "f": [math.nan, -0.0, 0.0, 0.1, 2.5, math.inf],
    "g": [math.nan, 0.1, 2.5],
    "d": [decimal.Decimal(text) for text in ("4.7", "0.1", "-3.0")],
    "s": ["", "a,b", "50%2C", "'q'", "x\0y", "zz"],
    "s.eq": ["a,b", "zz"],
    "day": [DAY, DAY.replace(day=9)],
    "at": [NOON, NOON.replace(microsecond=5)],
    "ok": [True, False],
}
TYPES = {"g": pa.float32(), "d": pa.decimal128(4, 1)}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng, made = random.Random(2), tmp_path_factory.mktemp("pushdown") / "store/t"
    columns = {
        name: pa.array(rng.choices([*values, None], k=ROWS), TYPES.get(name))
        for name, values in CHOICES.items()
    }
    boxes = rng.choices([None, {"x": None}, {"x": 1}, {"x": 2}], k=ROWS)
    colfs.write({"id": range(ROWS), **columns, "box": boxes}, made)
    colfs.delete(made, "id.lt.100")
    return made


def random_condition(rng, depth=2):
    """The same condition for DuckDB, with its parameters, and for Polars."""
    if depth and rng.random() < 0.7:
        (a, a_values, x), (b, b_values, y) = (random_condition(rng, depth - 1) for _ in "ab")
        return rng.choice(
            [
                (f"({a} and {b})", a_values + b_values, x & y),
                (f"({a} or {b})", a_values + b_values, x | y),
                (f"not {a}", a_values, ~x),
            ]
        )
    name = rng.choice([*CHOICES, "box"])
    sql, column = f'"{name}"', pl.col(name)
    if name == "box":
        sql, column = "box.x", column.struct.field("x")
    value, other = rng.choices(CHOICES.get(name, [1, 2]), k=2)
    return rng.choice(
        [
            (f"({sql} = ?)", [value], column == value),
            (f"({sql} <> ?)", [value], column != value),
            (f"({sql} > ?)", [value], column > value),
            (f"(? >= {sql})", [value], pl.lit(value) >= column),
            (
                f"({sql} between ? and ?)",
                [value, other],
                column.is_between(pl.lit(value), pl.lit(other)),
            ),
            (
                f"({sql} in (?, ?))",
                [value, other],
                column.is_in([value, other]) if name in ("n", "s", "day") else column == other,
            ),
            (f"({sql} is null)", [], column.is_null()),
        ]
    )


@pytest.mark.parametrize("decimals", ["decimal", "float"])
def test_duckdb_gives_what_it_gives_on_a_table_of_its_own(path, decimals):
    dataset, rng = colfs.open(path, decimals=decimals), random.Random(3)
    db = duckdb.connect(config={"threads": 1})
    db.register("ds", dataset)
    db.sql("create table own as from ds")
    for _ in range(QUERIES):
        sql, values, _ = random_condition(rng)
        pushed, own = (
            db.execute(f"select count(*), sum(id) from {table} where {sql}", values).fetchall()
            for table in ("ds", "own")
        )
        assert pushed == own, (sql, values)


@pytest.mark.parametrize("decimals", ["decimal", "float"])
def test_polars_gives_what_it_gives_on_a_frame_of_its_own(path, decimals):
    dataset, rng = colfs.open(path, decimals=decimals), random.Random(4)
    own, lazy = pl.DataFrame(dataset), dataset.to_polars()
    assert pl.from_arrow(dataset).equals(own)
    for _ in range(QUERIES):
        condition = random_condition(rng)[2]
        got = lazy.filter(condition).select("id").collect()
        assert got.equals(own.filter(condition).select("id")), condition
    for query in (
        lambda frame: frame.head(50).filter(pl.col("n") > 0).select("id"),
        lambda frame: frame.filter(pl.col("n") > 0).head(50).select("id"),
        lambda frame: frame.head(0).select("id"),
        lambda frame: frame.select(pl.len()),
    ):
        assert query(lazy).collect().equals(query(own))
        assert query(pl.scan_pyarrow_dataset(dataset)).collect().equals(query(own))


def test_what_cannot_be_pushed_is_still_applied(path):
    dataset = colfs.open(path)
    n, s = pc.field("n"), pc.field("s")
    for filter in (
        (n * 2 > 1) & (s == "zz"),
        (n + 1 == 1) | (s == "zz"),
        ~n.isin([1, 7]),
        n.isin([1, None]),
        pc.match_substring(s, "A", ignore_case=True) & (n < 5),
        pc.starts_with(s, "a,"),
        n == 0.5,
        pc.scalar(False),
    ):
        wanted = dataset.to_table().filter(filter).select(["id"])
        assert dataset.to_table(["id"], filter=filter) == wanted, filter
        assert dataset.count_rows(filter=filter) == len(wanted)


def test_only_the_columns_and_zones_that_are_needed_are_read(store):
    """Those of the second write are gone, and so is any column that it alone has."""
    path = store.path / "t"
    colfs.write({"day": [DAY] * 20_000, "n": range(20_000)}, path)
    first = store.data_files()
    later = {"day": [DAY.replace(day=2)] * 20_000, "n": range(20_000), "other": range(20_000)}
    ds = colfs.write(later, path, "append")
    for file in set(store.data_files()) - set(first):
        file.unlink()
    total = sum(range(20_000))
    assert duckdb.sql("select sum(n) from ds where day = '2024-01-01'").fetchone() == (total,)
    for lazy in ds.to_polars(), pl.scan_pyarrow_dataset(ds):
        assert lazy.filter(pl.col("day") == DAY).select(pl.sum("n")).collect().item() == total
    with pytest.raises(OSError, match="column"):
        ds.to_table()


def test_decimals_become_the_nearest_floats(store):
    texts = ["4.7", "0.3", "-1234567890123456789012.345", "9007199254740.993", None]
    values = pa.array([text and decimal.Decimal(text) for text in texts], pa.decimal128(30, 3))
    exact = colfs.write({"x": values}, store.path / "t")
    floats = colfs.open(exact.path, decimals="float")
    assert floats.schema.types == [pa.float64()]
    assert floats.take(range(5))["x"].to_pylist() == [text and float(text) for text in texts]
    assert (exact.to_pandas()["x"] * 2.0)[0] == 9.4
    assert exact.to_pandas(decimals="decimal")["x"][0] == decimal.Decimal("4.7")
