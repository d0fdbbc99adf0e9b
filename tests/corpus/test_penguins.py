"""The Palmer penguins, collected by Kristen Gorman and Palmer Station Antarctica LTER (CC0)."""

import os
from pathlib import Path

import pytest
from cells import assert_cells_equal_csv, read_schema


@pytest.mark.parametrize(
    ("name", "column", "kind", "nulls"),
    [
        ("penguins", "body_mass_g", "int64", "2"),
        ("penguins", "sex", "string", "0"),
        ("penguins_raw", "Date Egg", "date", "0"),
    ],
)
def test_every_cell_survives_a_remount(store, mnt, name, column, kind, nulls):
    source = Path(os.environ["COLFS_CORPUS"]) / "penguins" / f"{name}.csv"
    store.sh(f"cp '{source.resolve()}' mnt/")
    store.remount()
    assert_cells_equal_csv(mnt / name, source)
    fields = {field["name"]: (field["type"], field["nulls"]) for field in read_schema(mnt / name)}
    assert fields[column] == (kind, nulls)
