"""Nested columns through Arrow's C interface."""

import colfs
import numpy as np
import pyarrow as pa
import pytest
from arrow_tables import assert_same, random_nested


@pytest.mark.parametrize("seed", range(10, 14))
def test_random_tables_come_back_whole_and_by_row(store, seed):
    table = random_nested(1200, seed)[3:]
    colfs.write(table, store.path / "t")
    dataset = colfs.open(store.path / "t")
    assert_same(dataset.to_table(), table)
    rows = [1100, 0, 7, 7, 600]
    assert_same(dataset.take(rows), pa.concat_tables(table.slice(row, 1) for row in rows))


def test_vectors_come_back_with_their_metadata(store):
    numbers = np.random.default_rng(1).normal(size=10_000 * 64).astype(np.float32)
    vectors = pa.FixedSizeListArray.from_arrays(numbers, 64)
    schema = pa.schema([pa.field("v", vectors.type, metadata={"model": "m"})], {"split": "train"})
    table = pa.table([vectors], schema=schema)
    colfs.write(table, store.path / "t")
    dataset = colfs.open(store.path / "t")
    assert dataset.to_table().equals(table, check_metadata=True)
    assert dataset.take([9999, 5, 8192]).equals(table.take([9999, 5, 8192]))
    assert sum(file.stat().st_size for file in store.data_files()) < 0.86 * numbers.nbytes
