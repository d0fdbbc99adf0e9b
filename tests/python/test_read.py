"""Datasets as batches."""

import gc
import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import colfs
import duckdb
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from arrow_tables import assert_same, every_type
from colfs import distributed
from harness import colfs as command
from harness import run

ROWS = 200_000
NUMBERS = pa.array(range(ROWS))
TRIPS = pa.table({"n": NUMBERS, "city": ["Oslo", "Lima", None, "Pune"] * (ROWS // 4)})


@pytest.fixture
def trips(store):
    return colfs.write(TRIPS, store.path / "trips")


def test_columns_are_chosen_and_rows_filtered(trips):
    table = trips.to_table(columns=["city", "n"], where=["city=Oslo", "n.lt.9"])
    assert table.to_pydict() == {"city": ["Oslo"] * 3, "n": [0, 4, 8]}
    assert trips.to_table(where="n.lt.0") == TRIPS.slice(0, 0)
    assert trips.to_table(columns=[]).num_rows == ROWS
    assert (trips.count_rows(), trips.count_rows(where="city.null")) == (ROWS, ROWS // 4)
    assert (trips.schema, trips.version) == (TRIPS.schema, 1)


@pytest.mark.parametrize("size", [777, 8192, 30_000, 10**12])
def test_batches_have_the_size_asked_for(trips, size):
    batches = list(trips.to_batches(batch_size=size, where="city.notnull"))
    assert {len(batch) for batch in batches[:-1]} <= {size} and 0 < len(batches[-1]) <= size
    assert_same(pa.Table.from_batches(batches), TRIPS.drop_null())


def test_batches_pass_through_deletes_added_columns_and_widened_types(store):
    path, rows = store.path / "t", 20_000
    old = pa.table(
        {
            "n": pa.array(range(rows), pa.int32()),
            "x": pa.array([i / 10 for i in range(rows)], pa.float32()),
            "part": ["old"] * rows,
            "digit": [i % 10 for i in range(rows)],
        }
    )
    big = [2**40 + i for i in range(rows)]
    new = pa.table({"n": big, "x": [0.1] * rows, "digit": old["digit"], "added": ["yes"] * rows})
    colfs.write(old, path)
    colfs.write(new, path, mode="append")
    command("delete", path, "--where", "digit.in.3,7")

    order = ["added", "x", "part", "n"]
    batches = colfs.open(path).to_batches(order, ["n.ge.9000", "digit.ne.0"], batch_size=1000)
    both = pa.concat_tables([old, new], promote_options="permissive")
    kept = (pc.field("n") >= 9000) & ~pc.field("digit").isin([0, 3, 7])
    assert batches.schema.types == [pa.string(), pa.float64(), pa.string(), pa.int64()]
    assert_same(batches.read_all(), both.filter(kept).select(order))


def test_held_batches_outlive_the_scan_and_the_dataset(store):
    dataset = colfs.write(TRIPS, store.path / "t")
    held, start = {}, 0
    for index, batch in enumerate(dataset.to_batches()):
        if index % 3 == 0:
            held[start] = batch
        start += len(batch)
    assert_same(dataset.to_table(), TRIPS)
    del dataset, batch
    gc.collect()
    colfs.write(every_type(100), store.path / "t", mode="overwrite").to_table()
    command("vacuum", store.path, "--keep", "1")
    assert len(held) > 5
    for start, batch in held.items():
        assert_same(pa.table(batch), TRIPS.slice(start, len(batch)))


def test_an_open_dataset_keeps_its_version_through_writes_and_vacuum(store, trips):
    colfs.write({"other": [1]}, trips.path, mode="overwrite")
    command("vacuum", store.path, "--keep", "1")
    assert trips.to_table() == TRIPS == colfs.open(trips.path, version=1).to_table()
    assert colfs.open(trips.path).version == 2


def test_take_gives_rows_in_the_order_asked_for(store, trips):
    rows = [ROWS - 1, 0, 8192, 5, 5, 8191]
    for listed in rows, iter(rows), pa.array(rows), pa.array(rows).to_numpy():
        assert_same(trips.take(listed), TRIPS.take(rows))
    assert trips.take([]) == TRIPS.slice(0, 0)
    assert trips.take([2, 0], "n", where="city=Lima")["n"].to_pylist() == [9, 1]
    table = every_type(9000)
    assert_same(colfs.write(table, store.path / "t").take(rows[1:]), table.take(rows[1:]))


@pytest.mark.parametrize("row", [ROWS, -1, 2**64])
def test_take_refuses_a_row_that_is_not_there(trips, row):
    with pytest.raises(IndexError, match=f"row {row}"):
        trips.take([0, row])


def test_take_refuses_a_mask(trips):
    mask = pa.array([True, False])
    for form in mask, mask.to_pylist(), mask.to_numpy(zero_copy_only=False):
        with pytest.raises(TypeError, match="mask"):
            trips.take(form)


def test_blob_cells_are_bytes(mnt):
    cells = {"cat.jpg": bytes(range(256)) * 4000, "empty": b""}
    (mnt / "pets/photos").mkdir(parents=True)
    for name, content in cells.items():
        (mnt / "pets/photos" / name).write_bytes(content)
    pets = colfs.write({"path": ["cat.jpg", "none"], "age": [3, 4]}, mnt / "pets", mode="append")

    assert (pets.schema.names, pets.blob_columns) == (["path", "age"], ["photos"])
    assert pets.to_table().schema == pets.schema
    assert pets.take([2, 0]).to_pylist() == [
        {"path": "none", "photos": None, "age": 4},
        {"path": "cat.jpg", "photos": cells["cat.jpg"], "age": 3},
    ]
    photos = pa.array([*cells.values(), None], pa.large_binary())
    assert_same(pets.to_table(["photos"]), pa.table({"photos": photos}))


def test_duckdb_polars_and_pyarrow_query_a_dataset(trips):
    oslo = sum(range(0, ROWS, 4))
    assert duckdb.sql("select sum(n) from trips where city = 'Oslo'").fetchone() == (oslo,)
    assert duckdb.sql("select count(*) from trips join trips b using (n)").fetchone() == (ROWS,)
    assert polars.DataFrame(trips).filter(city="Oslo")["n"].sum() == oslo
    assert pa.table(trips) == TRIPS


def test_a_pickle_names_the_path_and_the_version(store, trips, monkeypatch):
    monkeypatch.chdir(store.directory)
    pickled = pickle.dumps(colfs.open("store/trips"))
    monkeypatch.chdir("/")
    colfs.write(TRIPS, trips.path, mode="append")
    assert len(pickled) < 400 and pickle.loads(pickled).to_table() == TRIPS


def test_threads_share_a_dataset(trips):
    with ThreadPoolExecutor(4) as threads:
        tables = list(threads.map(lambda n: trips.to_table(where=f"n.ge.{n}"), range(8)))
    assert tables == [TRIPS.slice(n) for n in range(8)]


def test_a_dataset_and_its_stream_work_after_a_fork(store, trips):
    batches = trips.to_batches()
    first = batches.read_next_batch()

    def check():
        assert pa.Table.from_batches([first, *batches]) == TRIPS == trips.to_table()
        assert trips.take([7])["n"].to_pylist() == [7]
        colfs.write({"n": [1]}, store.path / "log", mode="append")

    children = [
        multiprocessing.get_context("fork").Process(target=check, daemon=True) for _ in "ab"
    ]
    for child in children:
        child.start()
    check()
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0, 0]
    assert colfs.open(store.path / "log").count_rows() == 3


def test_splits_cover_the_matches_and_need_no_manifest(store, trips):
    splits = distributed.split(trips, ["city", "n"], "n.ge.100000", rows=30_000)
    assert distributed.split(trips, where="n.lt.0") == [] and 2 < len(splits) < 6
    (store.path / "manifest.db").rename(store.directory / "aside")
    tables = [distributed.read_split(trips.path, split).read_all() for split in splits]
    assert_same(pa.concat_tables(tables), TRIPS.slice(100_000).select(["city", "n"]))


def test_errors_carry_the_engines_message(store, trips):
    for attempt, kind, words in [
        (lambda: colfs.open(store.path / "cars"), FileNotFoundError, "cars"),
        (lambda: colfs.open(store.directory / "nowhere/t"), FileNotFoundError, "no such store"),
        (lambda: colfs.open(store.path), ValueError, "whole store"),
        (lambda: colfs.open(trips.path, 9), FileNotFoundError, "version 9"),
        (lambda: colfs.open(trips.path, 0), ValueError, "from 1"),
        (lambda: trips.to_table(["fare"]), colfs.NotFoundError, "fare"),
        (lambda: trips.count_rows("n.gt.many"), colfs.NotFoundError, "many"),
        (lambda: trips.count_rows("city=Oslo\0x"), ValueError, "NUL"),
        (lambda: trips.to_batches(batch_size=0), ValueError, "batch_size"),
    ]:
        with pytest.raises(kind, match=words) as raised:
            attempt()
        assert isinstance(pickle.loads(pickle.dumps(raised.value)), colfs.Error)


def test_damage_ends_a_scan_with_an_error(store, trips):
    for file in (store.path / "data").iterdir():
        content = file.read_bytes()
        file.chmod(0o600)
        file.write_bytes(content[: len(content) // 2])
    with pytest.raises(colfs.Error, match="trips.*column"):
        trips.to_table()
    with pytest.raises(OSError, match="trips.*column"):
        list(trips.to_batches())


FORK_IN_A_SCAN = """
import os, sys, colfs
from colfs import distributed

path, split = sys.argv[1], sys.stdin.buffer.read()
list(distributed.read_split(path, split))
for _ in range(10):
    batches = colfs.open(path).to_batches(["path"], where=["files.notnull"])
    next(iter(batches))
    if os.fork() == 0:
        os._exit(len(colfs.open(path).take([0], ["path"])) != 1)
    assert os.wait()[1] == 0
"""


def test_a_fork_waits_for_the_pool_whichever_part_was_used_first(store):
    """A split starts the pool before any manifest is open; the filter's jobs then use both."""
    path = store.path / "t"
    colfs.write({"files": [b"x"] * 25_000}, path, blobs=["files"])
    split = distributed.split(colfs.open(path), ["path"])[0]
    run(sys.executable, "-c", FORK_IN_A_SCAN, path, input=split)
