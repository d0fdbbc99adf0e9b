"""Versions, edits, copies and files through Python, and how it lives with the rest of a program."""

import datetime
import decimal
import fcntl
import io
import math
import os
import pickle
import re
import signal
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import buckets
import colfs
import pandas as pd
import pyarrow as pa
import pytest
from colfs import distributed
from harness import run

CITIES = {"id": [1, 2, 3], "city": ["Oslo", "Lima", None]}


@pytest.fixture
def path(store):
    return colfs.write(CITIES, store.path / "t", message="first").path


def rows(path, version=None):
    return colfs.open(path, version).to_table().to_pydict()


def test_a_version_is_a_number_a_tag_or_a_time(path):
    colfs.tag(path, "start")
    colfs.write({"id": [4]}, path, "append", message="second", if_version=1)
    with pytest.raises(colfs.ConflictError):
        colfs.write({"id": [5]}, path, "append", if_version=1)
    with pytest.raises(colfs.ExistsError):
        colfs.tag(path, "start", 2)
    assert [version["message"] for version in colfs.log(path)] == ["second", "first"]
    assert (colfs.tags(path), rows(path, "start")) == ({"start": 1}, CITIES)
    later = datetime.datetime(2999, 1, 1, tzinfo=datetime.timezone.utc)
    assert colfs.open(path, later).version == colfs.open(path, "@2999-01-01").version == 2
    assert colfs.restore(path, "start").version == 3
    colfs.untag(path, "start")
    assert (colfs.tags(path), rows(path)) == ({}, CITIES)


def test_rows_are_merged_updated_replaced_and_deleted(path):
    colfs.write({"id": [3, 4], "city": ["Rome", "Bern"]}, path, "merge", key="id")
    assert colfs.update(path, {"city": None}, ["id=1", ".or", "id=2"]).changed == 2
    colfs.write({"on": [True, False, True, True]}, path, "columns")
    colfs.write({"id": [9], "city": ["Graz"], "on": [False]}, path, "append", replace="on=false")
    assert colfs.delete(path, "city.null", dry_run=True)[:4] == (None, 0, 0, 1)
    assert rows(path)["city"] == [None, "Rome", "Bern", "Graz"]
    for refused in (
        lambda: colfs.delete(path, []),
        lambda: colfs.delete(path, "city!='Rome'"),
        lambda: colfs.write({"id": [1]}, path, "merge"),
        lambda: colfs.write({"id": [1]}, path, "append", key="id"),
        lambda: colfs.write({"id": [1]}, path, "append", strict=True),
        lambda: colfs.write({"id": [77]}, path, "merge", key="id", update_only=True),
    ):
        with pytest.raises(colfs.Error):
            refused()
    assert colfs.delete(path, "id.ge.4") == (6, 0, 0, 2, 2)


def test_a_slip_is_warned_of_where_it_was_made(path):
    with pytest.warns(UserWarning, match="did you mean city=Oslo") as caught:
        assert colfs.open(path).count_rows("city==Oslo") == 0
    assert [warning.filename for warning in caught] == [__file__]


def test_views_compose_and_pickle(path):
    view = colfs.open(path).where_in("id", pa.array([3, 2])).range(1, 1).select("city")
    assert pickle.loads(pickle.dumps(view)).to_table().to_pydict() == {"city": ["Lima"]}
    assert colfs.open(path).head(2).to_pydict() == {"id": [1, 2], "city": ["Oslo", "Lima"]}
    assert repr(view).endswith("version=1)\n# 1 row, 1 column\n#   city  string")
    shown = colfs.write({"a": ["<b>"]}, path, "overwrite")._repr_html_()
    assert "<td>&lt;b&gt;</td>" in shown


def test_a_pickle_refuses_other_data_under_its_name(store, path):
    pickled = pickle.dumps(colfs.open(path))
    store.path.rename(store.directory / "old")
    colfs.write({"id": [7]}, path)
    with pytest.raises(colfs.NotFoundError, match="other data"):
        pickle.loads(pickled)


def test_datasets_of_one_store_share_its_descriptors(path):
    first, before = colfs.open(path), len(os.listdir("/proc/self/fd"))
    others = [colfs.open(path) for _ in range(50)]
    assert all(other.to_table() == first.to_table() for other in others)
    assert len(os.listdir("/proc/self/fd")) - before < 60


def test_threads_that_share_a_reader_get_each_batch_once(store):
    batches = colfs.write({"n": range(100_000)}, store.path / "t").to_batches(batch_size=50)
    with ThreadPoolExecutor(4) as threads:
        shares = threads.map(lambda _: [batch["n"][0].as_py() for batch in batches], range(4))
    assert sorted(first for share in shares for first in share) == list(range(0, 100_000, 50))


def test_ctrl_c_ends_a_wait_for_another_writer(store, path):
    """The lock is held to the end, so nothing but the signal can end the wait."""

    def interrupt_once_waiting():
        waiting = re.compile(rf"->.*:{(store.path / 'lock').stat().st_ino} ")
        while not waiting.search(Path("/proc/locks").read_text()):
            os.sched_yield()
        os.kill(os.getpid(), signal.SIGINT)

    with open(store.path / "lock", "r+b") as lock:
        # A lock of the process would go whenever the library closes the same file.
        fcntl.fcntl(lock, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 1, 0))
        threading.Thread(target=interrupt_once_waiting, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            colfs.delete(path, "id=1")
    assert rows(path) == CITIES


def test_a_pandas_index_is_kept_unless_it_only_numbers_rows(store):
    frame = pd.DataFrame({"n": [1, 2, 3]})
    for index, names in [
        ([2, 0, 1], ["n"]),
        (pd.RangeIndex(2029, 2032, name="year"), ["n", "year"]),
        (["a", "b", "c"], ["n", "__index_level_0__"]),
    ]:
        written = colfs.write(frame.set_axis(index), store.path / "t", "overwrite")
        assert written.schema.names == names


def test_files_are_imported(store, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    (tmp_path / "b.jsonl").write_text('{"n": 2}\n')
    imported = colfs.import_files([tmp_path / "a.csv", tmp_path / "b.jsonl"], store.path / "t")
    assert imported.to_table().to_pydict() == {"n": [1, 2]}


def test_files_are_read_in_place_and_in_splits(store, files):
    contents = {f"{n}.bin": os.urandom(n) * 3000 for n in range(0, 4000, 500)}
    for name, content in contents.items():
        (files / name).write_bytes(content)
    tree = colfs.write({"path": ["none"]}, store.path / "tree", "append")
    with tree.open("files", "3500.bin") as file:
        file.seek(-5000, io.SEEK_END)
        assert (file.read(10), file.read()) == (
            contents["3500.bin"][-5000:-4990],
            contents["3500.bin"][-4990:],
        )
    with pytest.raises(FileNotFoundError, match="none"):
        tree.open("files", "none")

    splits = distributed.split(tree, ["files", "path"], "path.ne.500.bin", rows=5)
    wanted = {**contents, "none": None}
    del wanted["500.bin"]
    counts, sizes = zip(*map(distributed.split_size, splits), strict=True)
    assert sum(counts) == len(wanted) and max(counts) <= 5
    assert sum(sizes) == pytest.approx(sum(len(cell or b"") for cell in wanted.values()), rel=0.01)
    store.unmount()
    (store.path / "manifest.db").rename(store.directory / "aside")
    table = pa.concat_tables(distributed.read_split(tree.path, part).read_all() for part in splits)
    assert dict(zip(table["path"].to_pylist(), table["files"].to_pylist(), strict=True)) == wanted


@buckets.needs_minio
def test_a_bucket_is_copied_to_read_and_written_by_several_at_once(path, tmp_path):
    script = """if True:
        import colfs, pyarrow as pa, sys
        from concurrent.futures import ThreadPoolExecutor
        far = "s3://data/store/t"
        assert colfs.copy(sys.argv[1], far) == 1
        def append(n):
            colfs.write(iter([pa.record_batch({"id": [n]})]), far, "append")
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(append, [4, 5, 6]))
        colfs.delete(far, "id=1")
        dataset = colfs.open(far)
        print(dataset.path, sorted(dataset.to_table()["id"].to_pylist()))
    """
    with buckets.minio(tmp_path) as server:
        server.files().create_dir("data")
        settings = server.environment(server.port, tmp_path / "cache")
        done = run(sys.executable, "-c", script, path, env=settings)
    assert done.stdout == b"s3://data/store/t [2, 3, 4, 5, 6]\n"


def test_a_folder_is_added_and_two_versions_are_compared(store, tmp_path):
    folder, path = tmp_path / "shots", store.path / "pets"
    folder.mkdir()
    for name in "ab":
        (folder / name).write_text(name)
    assert colfs.add(path / "photos", folder, message="first")[:2] == (1, 2)
    assert colfs.add(path / "photos", folder).version is None
    (folder / "a").unlink()
    (folder / "b").write_text("new")
    assert colfs.add(path / "photos", folder, delete=True)[:4] == (2, 0, 1, 1)
    assert colfs.open(path).open("photos", "b").read() == b"new"
    changes = colfs.diff(path).select(["change", "path"]).to_pydict()
    assert changes == {"change": ["removed", "before", "after"], "path": ["a", "b", "b"]}


def test_a_binary_column_becomes_files(store):
    pets = colfs.write({"path": ["a"], "photo": [b"cat"]}, store.path / "t", blobs=["photo"])
    assert (pets.blob_columns, pets.open("photo", "a").read()) == (["photo"], b"cat")


def test_a_write_gives_its_counts_and_a_dry_run_only_those(path):
    rows = {"id": [2, 4], "city": ["Rome", "Bern"]}
    assert colfs.write(rows, path, "merge", key="id", dry_run=True) == (None, 1, 1, 0, 2)
    assert colfs.write(rows, path, "merge", key="id").result == (2, 1, 1, 0, 2)
    assert colfs.write(rows, f"{path}2", dry_run=True).added == 2
    with pytest.raises(colfs.NotFoundError):
        colfs.open(f"{path}2")
    assert colfs.delete(path, where_in={"id": [1, 4, 9]}).removed == 2


def test_an_import_takes_columns_types_nulls_and_nested_values(path, tmp_path):
    file = tmp_path / "in.jsonl"
    file.write_text('{"a":1,"b":[1],"c":"-","d":0}\n{"a":2,"b":[],"c":"x","d":0}\n')
    options = {"columns": ["b", "a", "c"], "types": {"a": "int8"}, "nulls": "-", "nested": True}
    table = colfs.import_files(file, path, "overwrite", **options).to_table()
    assert table.to_pydict() == {"b": [[1], []], "a": [1, 2], "c": [None, "x"]}
    assert table["a"].type == pa.int8()
    with pytest.raises(colfs.InvalidError, match='"tiny" is no type'):
        colfs.import_files(file, path, "overwrite", types={"a": "tiny"})


def test_a_summary_counts_rows_and_lists_changes_of_schema(path):
    for zone, cities in ("UTC", "ab"), ("Europe/Oslo", "ac"):
        times = pa.array([0, 0], pa.timestamp("s", zone))
        colfs.write({"id": [1, 2], "city": list(cities), "at": times}, path, "overwrite")
    assert colfs.diff(path, key="id", summary=True) == {
        "added": 0,
        "removed": 0,
        "changed": 1,
        "unkeyed": 0,
        "columns": ["column at changed its time zone from UTC to Europe/Oslo"],
    }


@pytest.mark.parametrize("type", ["float32", "float64"])
def test_float_keys_are_equal_as_in_predicates(path, type):
    colfs.write({"k": pa.array([0.0, math.nan], type), "v": [1, 2]}, path, "overwrite")
    others = {"k": pa.array([-0.0, -math.nan], type), "v": [3, 4]}
    assert colfs.write(others, path, "merge", key="k").to_table()["v"].to_pylist() == [3, 4]
    colfs.write(others, path, "overwrite")
    assert [str(k) for k in colfs.diff(path)["k"].to_pylist()] == ["0.0", "-0.0"]


def test_values_reach_the_engine_as_they_are(path):
    times = pa.array([1, 2], pa.time64("ns"))
    colfs.write({"t": times, "s": ["", ""], "d": [decimal.Decimal("1.5")] * 2}, path, "overwrite")
    values = {"s": "\ufeffx", "d": decimal.Decimal("1E+3")}
    assert colfs.update(path, values, where_in={"t": times[:1]}).changed == 1
    changed = colfs.open(path).head(1, ["s", "d"])
    assert changed.to_pylist() == [values] and pa.types.is_decimal(changed["d"].type)
    with pytest.raises(colfs.InvalidError, match="its value is empty"):
        colfs.update(path, {"d": ""}, "t.notnull")


def test_takes_of_files_follow_their_paths_from_version_to_version(store):
    files = {"path": [f"{i}.txt" for i in range(9000)], "file": [b"%d" % i for i in range(9000)]}
    first = colfs.write(files, store.path / "t", blobs="file")
    colfs.delete(first.path, "path=5.txt")
    for _ in range(2):
        assert first.take([8999, 5], "file")["file"].to_pylist() == [b"8999", b"5"]
        assert colfs.open(first.path).take([5]).to_pylist() == [{"path": "6.txt", "file": b"6"}]
