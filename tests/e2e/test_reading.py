"""Real and generated tables read back through a mount. COLFS_LONG=1 takes them at full size."""

import filecmp
import mmap
import os
import random
import re
import sys
from pathlib import Path

import pytest
from cells import assert_cells_equal_csv, assert_random_reads, read_schema
from harness import ROOT, colfs, run

FULL_ROWS = 5_000_000
ROWS = FULL_ROWS if os.environ.get("COLFS_LONG") else 150_000
MIB = 1 << 20


def make_workload(name, directory):
    path = directory / f"{name}.csv"
    script = ROOT / "tools" / "benchmark" / "workloads.py"
    run(sys.executable, script, name, path, "--rows", ROWS, timeout=600)
    return path


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    return make_workload("sales", tmp_path_factory.mktemp("workload"))


def peak_memory(store):
    """Return the most bytes that the process serving the store has held."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if bytes(store.mnt) in (process / "cmdline").read_bytes().split(b"\0"):
                return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) << 10
        except OSError:
            continue
    raise AssertionError("no process serves the mount")


def test_every_cell_of_the_ieee_registry_survives_a_remount(store, mnt):
    source = Path("/usr/share/ieee-data/oui.csv")
    store.sh(f"cp {source} mnt/")
    store.remount()
    assert_cells_equal_csv(mnt / "oui", source)


def test_decimals_read_back_exactly_from_a_small_store(store, mnt, tmp_path):
    source = make_workload("decimals", tmp_path)
    store.sh("cp decimals.csv mnt/")
    store.unmount()
    # The manifest's empty tables do not shrink with the rows.
    assert store.size() <= 87 * MIB * ROWS / FULL_ROWS + (ROWS < FULL_ROWS) * MIB / 4
    store.mount()
    assert filecmp.cmp(source, mnt / "decimals.csv", shallow=False)


def test_sales_imports_in_bounded_memory_and_its_columns_seek(store, mnt, sales):
    store.sh(f"cp '{sales}' mnt/")
    assert peak_memory(store) < 512 * MIB
    store.remount()
    names = os.listdir(mnt / "sales")
    assert len(names) == 14
    for name in names:
        path = mnt / "sales" / name
        whole = path.read_bytes()
        assert (len(whole), whole.count(b"\n")) == (path.stat().st_size, ROWS)
        assert_random_reads(path, whole)
    store.sh(f"cd mnt/sales; paste {' '.join(names)} | cmp - .rows.txt")
    store.sh(f"cut -d, -f8 '{sales}' | tail -n +2 | cmp - mnt/sales/price")
    assert peak_memory(store) < 512 * MIB


def test_tail_tac_and_mmap_read_a_fresh_mount(store, sales):
    colfs("import", store.path / "sales", sales)
    paid = store.scan("sales", "--columns", "paid", "--format", "text")
    lines = paid.splitlines(keepends=True)
    mnt = store.mount()
    assert store.sh("tail -n 3 mnt/sales/paid") == "".join(lines[-3:])
    assert store.sh("head -n 3 mnt/sales/paid") == "".join(lines[:3])
    store.remount()
    assert store.sh("tac mnt/sales/paid") == "".join(reversed(lines))
    store.remount()
    with (
        (mnt / "sales" / "paid").open("rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped,
    ):
        assert mapped[-100:] == paid[-100:].encode()
        assert mapped[:] == paid.encode()


def test_an_open_file_keeps_its_version(store, mnt):
    before = "".join(f"{n}\n" for n in range(100_000))
    store.load("t", "n\n" + before)
    with (mnt / "t" / "n").open() as file:
        store.load("t", "n\n7\n")
        assert (mnt / "t" / "n").read_text() == "7\n"
        assert file.read() == before


def test_the_schema_describes_the_rows_of_its_view(store, mnt):
    store.load("t", 'n,s,none\n3,"a\tb",\n-1,z,\n,"",\n')

    def figures(view):
        return [list(field.values())[:5] for field in read_schema(mnt / "t" / view)]

    assert figures(".") == [
        ["n", "int64", "1", "-1", "3"],
        ["s", "string", "0", "", "z"],
        ["none", "string", "3", None, None],
    ]
    assert figures(".where/n=3/.select/s") == [["s", "string", "0", "a\tb", "a\tb"]]
    assert list(read_schema(mnt / "t")[0]) == ["name", "type", "nulls", "min", "max", "bytes"]


def test_a_damaged_page_fails_only_the_reads_that_touch_it(store):
    rng = random.Random(1)
    text = "".join(f"{rng.randrange(10**14, 10**15)}\n" for _ in range(200_000)).encode()
    store.load("t", b"n\n" + text)
    data = max((store.path / "data").rglob("*"), key=lambda path: path.stat().st_size)
    damaged = bytearray(data.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    data.chmod(0o600)
    data.write_bytes(damaged)
    failed = 0
    with (store.mount() / "t" / "n").open("rb", buffering=0) as file:
        for offset in range(0, len(text), 4096):
            try:
                assert os.pread(file.fileno(), 4096, offset) == text[offset : offset + 4096]
            except OSError as error:
                assert error.strerror == "Input/output error"
                failed += 1
    assert 0 < failed <= 8192 * 16 // 4096 + 1
    assert b"column n" in colfs("scan", store.path / "t", status=1).stderr
