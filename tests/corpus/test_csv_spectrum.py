"""Max Ogden's csv-spectrum (BSD-2-Clause): each CSV file has the rows of its JSON file."""

import json
import os
from pathlib import Path

import pytest
from cells import read_column, read_schema
from harness import run

FILES = sorted(Path(os.environ["COLFS_CORPUS"]).glob("csv-spectrum/*.csv"))


def test_the_corpus_is_there():
    assert len(FILES) == 11


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_rows_match_the_json(mnt, file):
    run("cp", file, mnt / "t.csv")
    names = [field["name"] for field in read_schema(mnt / "t")]
    rows = zip(*(read_column(mnt / "t" / name) for name in names), strict=True)
    expected = json.loads(file.with_suffix(".json").read_text())
    assert [dict(zip(names, row, strict=True)) for row in rows] == expected
