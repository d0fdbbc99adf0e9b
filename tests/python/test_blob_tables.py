"""Files through Python: the guide's loader, and tables whose cells become files."""

import random
import re
import sys

import colfs
import pyarrow as pa
import pytest
from harness import ROOT, run


def test_the_loader_of_the_guide_runs(store, tmp_path):
    (tmp_path / "in").mkdir()
    names = [f"{n}.jpg" for n in range(300)]
    for name in names:
        (tmp_path / "in" / name).write_bytes(random.Random(name).randbytes(900))
    colfs.add(store.path / "pets/photos", tmp_path / "in")
    store.load("pets", "path,label\n" + "".join(f"{name},{name}\n" for name in names))
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/files.md").read_text(), re.DOTALL)
    wanted = "[(open('in/' + n, 'rb').read(), n) for n in os.listdir('in')]"
    check = f"assert sorted(epoch) == sorted({wanted})"
    run(sys.executable, "-c", f"import os\n{code}\n{check}", cwd=tmp_path)


def test_a_numbered_row_is_never_merged_over_another(store):
    def append(rows):
        colfs.write(rows, store.path / "d", mode="append", blobs=["f"])

    append(pa.table({"f": [b"a"], "label": [1]}))
    store.load("d", "path,label\n3,3\n")
    table = pa.table({"f": [b"b"], "label": [2]})

    def overtaken():
        yield from table.to_batches()
        append(pa.table({"f": [b"c"], "label": [4]}))

    with pytest.raises(Exception, match="another writer"):
        append(pa.RecordBatchReader.from_batches(table.schema, overtaken()))
    stored = colfs.open(store.path / "d").select(["path", "f"]).to_table().to_pydict()
    assert stored == {"path": ["1", "3", "4"], "f": [b"a", None, b"c"]}
