"""Writing Arrow data, directly and in parts."""

import json

import colfs
import duckdb
import polars
import pyarrow as pa
import pytest
from arrow_tables import assert_same, every_type, other_forms
from colfs import distributed
from harness import colfs as command


def numbers(start, stop):
    return pa.table({"n": pa.array(range(start, stop), pa.int64())})


@pytest.mark.parametrize("rows", [0, 1, 100, 20_000])
def test_every_type_survives(store, rows):
    table = every_type(rows)
    assert_same(colfs.write(table, store.path / "t").to_table(), table)
    command("verify", store.path)


def test_slices_and_small_batches_survive(store):
    table = every_type(9000).slice(3)
    assert_same(colfs.write(table.to_batches(37), store.path / "t").to_table(), table)


def test_other_forms_become_the_plain_type(store):
    table, plain = other_forms(9000)
    dataset = colfs.write(table.slice(5).to_batches(1001), store.path / "t")
    assert_same(dataset.to_table(), plain.slice(5))


def test_each_batch_may_have_its_own_dictionary(store):
    words = [[f"{i}a", f"{i}b"] for i in range(50)]
    batches = (pa.record_batch({"w": pa.array(pair).dictionary_encode()}) for pair in words)
    assert colfs.write(batches, store.path / "t").to_table()["w"].to_pylist() == sum(words, [])


def test_other_libraries_frames_are_written(store):
    table = pa.table({"n": [1, 2], "text": ["longer than twelve bytes", None]})
    sources = [
        table.to_pydict(),
        table.to_pandas(),
        polars.from_arrow(table),
        duckdb.from_arrow(table),
        colfs.write(table, store.path / "t"),
    ]
    for source in sources:
        assert colfs.write(source, store.path / "t", mode="overwrite").to_table() == table


def test_modes_create_append_and_overwrite(store):
    path = store.path / "t"
    colfs.write(numbers(0, 2), path)
    with pytest.raises(FileExistsError):
        colfs.write(numbers(0, 2), path)
    with pytest.raises(ValueError, match="mode"):
        colfs.write(numbers(0, 2), path, mode="replace")
    assert colfs.write(numbers(2, 4), path, mode="append").to_table() == numbers(0, 4)
    assert colfs.write(numbers(7, 9), path, mode="overwrite").to_table() == numbers(7, 9)
    assert colfs.open(path, version=2).to_table() == numbers(0, 4)


def test_a_name_that_cannot_be_a_file_is_changed_with_a_warning(store):
    with pytest.warns(UserWarning, match="km/h.*km_h"):
        assert colfs.write({"km/h": [1]}, store.path / "t").schema.names == ["km_h"]
    assert b"km/h" in command("log", store.path / "t").stdout


def test_a_refused_write_changes_nothing(store):
    def failing():
        yield from numbers(0, 50_000).to_batches()
        raise ZeroDivisionError

    path = store.path / "t"
    colfs.write(numbers(0, 2), path)
    files = list((store.path / "data").iterdir())
    not_text = pa.array([b"a", b"\xff"]).view(pa.string())
    for rows, kind, words in [
        (failing(), ZeroDivisionError, None),
        ({"gap": [pa.MonthDayNano([1, 2, 3])]}, colfs.InvalidError, "column gap: .*interval"),
        ({"s": not_text}, colfs.InvalidError, "column s: row 2"),
        ({"n": ["seven"]}, colfs.Error, "column n"),
        ([pa.record_batch({"n": [1]}), pa.record_batch({"n": ["a"]})], ValueError, "a batch has"),
        ([1, 2], TypeError, "no Arrow record batches"),
    ]:
        with pytest.raises(kind, match=words):
            colfs.write(rows, path, mode="append")
    assert colfs.open(path).version == 1
    assert list((store.path / "data").iterdir()) == files


def test_parts_commit_once_as_one_version(store):
    path = distributed.prepare(store.path / "t")
    bounds = [(0, 20_000), (20_000, 20_000), (20_000, 20_003), (20_003, 50_000)]
    parts = [distributed.stage(numbers(*bound), path) for bound in bounds]
    retried = distributed.stage(numbers(*bounds[0]), path)
    with pytest.raises(colfs.NotFoundError):
        colfs.open(path)

    distributed.commit(parts, path)
    with pytest.raises(colfs.Error):
        distributed.commit(parts, path, mode="append")
    distributed.discard([retried, *parts], path)

    info = json.loads(command("info", path, "--json").stdout)
    assert (info["version"], info["columns"][0]["zonemap_segments"]) == (1, 1)
    assert colfs.open(path).to_table() == numbers(0, 50_000)
    assert list((store.path / "staging").iterdir()) == []
    command("verify", store.path)


def test_bad_parts_commit_nothing(store):
    path = distributed.prepare(store.path / "t")
    for spoil in (
        lambda part: [],
        lambda part: [part, part],
        lambda part: [part[:-1]],
        lambda part: [part, distributed.stage({"n": ["text"]}, path)],
        lambda part: [part, distributed.stage({"m": [1]}, path)],
    ):
        parts = spoil(distributed.stage(numbers(0, 10_000), path))
        with pytest.raises(colfs.Error):
            distributed.commit(parts, path)
    with pytest.raises(colfs.NotFoundError):
        colfs.open(path)


def test_appending_doubles_widens_float32_and_keeps_each_value(tmp_path):
    narrow = pa.table({"x": pa.array([0.1, 2.5], pa.float32())})
    colfs.write(narrow, tmp_path / "store/t")
    widened = colfs.write({"x": [0.1]}, tmp_path / "store/t", mode="append").to_table()
    assert widened.schema.types == [pa.float64()]
    assert widened["x"].to_pylist() == [*narrow["x"].to_pylist(), 0.1]
