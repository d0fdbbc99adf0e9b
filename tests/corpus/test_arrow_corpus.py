"""Apache Arrow's integration files go in and come out equal, as pyarrow reads them."""

import os
from pathlib import Path

import pyarrow as pa
import pytest
from arrow_tables import assert_same
from harness import colfs

FILES = sorted(Path(os.environ["COLFS_CORPUS"]).glob("arrow/*/generated_*"))
NESTED = [file for file in FILES if "nested" in file.name]


def plain(kind):
    if pa.types.is_dictionary(kind):
        return plain(kind.value_type)
    if pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return pa.string() if pa.types.is_large_string(kind) else kind


def test_the_corpus_is_there():
    assert len(FILES) >= 26 and len(NESTED) == 2


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_the_export_equals_the_source(store, file):
    source = (pa.ipc.open_stream if file.suffix == ".stream" else pa.ipc.open_file)(file).read_all()
    colfs("import", store.path / "t", file)
    export = pa.ipc.open_file(colfs("scan", store.path / "t", "--format", "arrow").stdout)
    columns = [column.cast(plain(column.type)) for column in source.columns]
    assert_same(export.read_all(), pa.table(columns, source.column_names))
