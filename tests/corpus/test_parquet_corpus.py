"""Other writers' Parquet files go in and come out equal, as pyarrow reads them."""

import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Store
from parquet_tables import assert_equal, assert_every_output, scanned

CORPUS = Path(os.environ["COLFS_CORPUS"])
FILES = sorted(CORPUS.glob("parquet/**/*.parquet"))
NO_ORACLE = {"incorrect_map_schema.parquet", "int96_from_spark.parquet"}
NESTED_ARROW = [
    file
    for file in sorted(CORPUS.glob("arrow/*/generated_*"))
    if any(word in file.name for word in ("nested", "map", "duration"))
]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("corpus"))
    store.mount()
    yield store
    store.close()


def copy_in(store, file):
    dataset = f"{file.parent.name}_{file.name}".replace(".", "_")
    shutil.copyfile(file, store.mnt / f"{dataset}{'.parquet' if file in FILES else '.arrow'}")
    return dataset


def test_the_corpus_is_there():
    assert len(FILES) >= 68 and len(NESTED_ARROW) >= 2


@pytest.mark.parametrize(
    "file", [f for f in FILES if f.name not in NO_ORACLE], ids=lambda f: f.name
)
def test_every_output_equals_the_source(shared, file):
    assert_every_output(shared, pq.read_table(file), copy_in(shared, file))


@pytest.mark.parametrize("file", NESTED_ARROW, ids=lambda file: file.name)
def test_nested_arrow_comes_back_through_parquet(shared, file):
    source = (pa.ipc.open_stream if file.suffix == ".stream" else pa.ipc.open_file)(file).read_all()
    dataset = copy_in(shared, file)
    shared.sh(f"cp mnt/{dataset}.parquet mnt/again.parquet")
    assert_equal(pa.ipc.open_file(shared.mnt / "again.arrow").read_all(), source)
    # pyarrow is told of a list where a fixed one has nulls, which it could not read.
    for got in pq.read_table(shared.mnt / f"{dataset}.parquet"), scanned(shared, dataset):
        assert_equal(got.cast(source.schema), source)


def test_far_int96_times_are_those_that_spark_wrote(shared):
    micros = [1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000]
    expected = pa.array([*micros, None, 9089380393200000000], pa.timestamp("us"))
    dataset = copy_in(shared, CORPUS / "parquet/int96_from_spark.parquet")
    assert_equal(scanned(shared, dataset), pa.table({"a": expected}))


def test_a_map_with_optional_keys_is_a_map(shared):
    dataset = copy_in(shared, CORPUS / "parquet/incorrect_map_schema.parquet")
    (row,) = scanned(shared, dataset)["my_map"].to_pylist()
    assert dict(row) == {"parent": "another", "name": "report"}
