"""What programs written for release 0.1.0 pass a dataset to."""

import copy
import inspect
import pickle

import colfs
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

TABLE = pa.table({"id": [1, 2, 3], "city": ["Oslo", "Lima", None]})


class Named(colfs.Dataset):
    def __init__(self, path, version=None):
        super().__init__(path, version)
        self.name = "mine"


@pytest.fixture
def dataset(store):
    return colfs.write(TABLE, store.path / "t")


@pytest.mark.parametrize("rows", [0, 3])
def test_every_reader_of_arrow_streams_takes_it(store, rows):
    table = TABLE[:rows]
    dataset = colfs.write(table, store.path / "t")
    assert pa.table(dataset) == pa.RecordBatchReader.from_stream(dataset).read_all() == table
    assert pl.from_arrow(dataset).equals(pl.DataFrame(table))
    assert pl.DataFrame(dataset).equals(pl.DataFrame(table))
    assert colfs.write(dataset, store.path / "u").to_table() == table
    twice = duckdb.sql("select a.* from dataset a join dataset b using (id) order by id")
    assert twice.fetchall() == [tuple(row.values()) for row in table.to_pylist()]


def test_pyarrow_writes_it_and_refuses_to_scan_it(dataset, tmp_path):
    pyarrow.dataset.write_dataset(dataset, tmp_path / "out", format="parquet")
    assert pyarrow.dataset.dataset(tmp_path / "out").to_table() == TABLE
    with pytest.raises(TypeError):
        pyarrow.dataset.Scanner.from_dataset(dataset)
    with pytest.raises(TypeError):
        TABLE.join(dataset, "id")


def test_it_is_a_plain_object(dataset):
    assert pd.DataFrame({"n": [1, 2], "source": dataset}).shape == (2, 2)
    assert {name for name, _ in inspect.getmembers(dataset)} == set(dir(dataset))
    assert str(dataset) == f"colfs.open({dataset.path!r}, version=1)"
    assert dataset.to_table({"city": str, "id": int}).column_names == ["city", "id"]
    for again in eval(repr(dataset)), copy.deepcopy(dataset), dataset.__class__(dataset.path):
        assert type(again) is colfs.Dataset and again.to_table() == TABLE


def test_a_subclass_is_pickled_by_path_and_version(dataset):
    again = pickle.loads(pickle.dumps(Named(dataset.path)))
    assert (again.name, again.to_table()) == ("mine", TABLE)


def test_a_frame_comes_back_as_plain_columns(store):
    frame = pd.DataFrame({"n": pd.array([1], "Int8")}, index=pd.Index(["a"], name="key"))
    colfs.write(frame, store.path / "t")
    widened = colfs.write({"n": [1.5], "key": ["b"]}, store.path / "t", "append")
    assert widened.to_table().to_pandas().to_dict("list") == {"n": [1, 1.5], "key": ["a", "b"]}
