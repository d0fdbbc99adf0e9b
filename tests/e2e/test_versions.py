"""Every change is a version: seen at once, kept by open files, and undone by restore."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Store, colfs

TABLE = 'id,fare,note\n1,1.50,"a\nb"\n2,,NA\n3,4.00,""\n'
# Fails if it ever reads a mix of two writes, or an older write after a newer.
READER = """
import os, sys, time
newest = reads = 0
while not os.path.exists(sys.argv[2]):
    with open(sys.argv[1]) as file:
        size, text = os.fstat(file.fileno()).st_size, file.read()
    number = int(text.split()[0])
    assert text == f"{number}\\n" * 3 and size == len(text) and number >= newest, (text, size)
    newest, reads = number, reads + 1
    time.sleep(0.0005)
assert reads > 0
"""


@pytest.fixture
def t(mnt):
    (mnt / "t.csv").write_text(TABLE)
    return mnt / "t"


@pytest.fixture
def second(store, mnt):
    """Another mount of the same store."""
    other = Store(store.directory)
    other.mnt = store.directory / "second"
    other.mount()
    yield other
    other.close()


def data_files(store):
    return {path: path.stat().st_size for path in (store.path / "data").iterdir()}


def test_a_read_right_after_a_write_is_never_stale(store, t):
    column, stop = t / "id", store.directory / "stop"
    column.write_text("0\n" * 3)
    command = [sys.executable, "-S", "-c", READER, column, stop]
    readers = [subprocess.Popen(command) for _ in range(2)]
    try:
        for number in range(1, 1801):
            column.write_text(f"{number}\n" * 3)
            assert column.read_text() == f"{number}\n" * 3
        script = """for n in $(seq 1801 2000); do
            { echo $n; env echo $n; echo $n; } > mnt/t/id; read got < mnt/t/id; test $got = $n
        done"""
        store.sh(script, "dash")
    finally:
        stop.touch()
    assert [reader.wait(30) for reader in readers] == [0, 0]


def test_appends_from_eight_processes_all_land_once(store, mnt):
    (mnt / "t.csv").write_text("writer,n\n0,0\n")
    before = store.remount() and store.size()
    through_mount = "echo {0},$n >> mnt/t.csv"
    through_command = "echo {0},$n | colfs import mnt/t - --append --no-header --format csv"
    scripts = [
        f"for n in $(seq 500); do {line.format(writer)}; done"
        for writer, line in enumerate([through_mount] * 6 + [through_command] * 2, 1)
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda script: store.sh(script, timeout=600), scripts))
    rows = [tuple(map(int, row.split(","))) for row in (mnt / "t.csv").read_text().split()[2:]]
    assert sorted(rows, key=lambda row: row[0]) == [
        (writer, n) for writer in range(1, 9) for n in range(1, 501)
    ]
    store.unmount()
    assert store.size() - before < 2 << 20


@pytest.mark.parametrize("removal", ["rm t/fare", "rm -r t", "mv t/id t/fare", "mv t.csv u.csv"])
def test_restore_brings_back_every_byte(store, t, removal):
    store.sh(f"cp -r mnt/t before; cd mnt; {removal}")
    store.remount()
    colfs("restore", t)
    store.sh("diff -r before mnt/t")
    assert (t / ".rows.csv").read_text() == TABLE


def test_old_versions_stay_as_they_were(store, t):
    store.sh("cd mnt; seq 7 9 > t/id; mv t/fare t/cost; echo 1,2.00,c >> t.csv; mv t u")
    versions = store.mnt / "u" / ".versions"
    assert sorted(os.listdir(versions)) == ["1", "2", "3", "4", "5"]
    assert (versions / "1/.rows.csv").read_text() == TABLE
    assert os.listdir(versions / "3") == ["id", "cost", "note"]
    assert (versions / "4/id").read_text() == "7\n8\n9\n1\n"
    assert not any((versions / name).exists() for name in ("0", "6", "01", "-1", "x"))
    assert (store.mnt / "u/.log").read_bytes() == colfs("log", store.mnt / "u").stdout
    assert not t.exists()


def test_a_new_column_never_shows_a_dropped_ones_values(store, t):
    store.sh("rm mnt/t/id; touch mnt/t/id")
    assert (t / "id").read_text() == "\\N\n" * 3


def test_changing_the_schema_rewrites_no_data(store, mnt):
    store.load("t", "a,b,c\n" + "".join(f"{n},{n * n},{n % 7}\n" for n in range(50_000)))
    before = data_files(store)
    store.sh("cd mnt; mv t/a t/x; rm t/c; touch t/d; colfs alter t x --type 'decimal(38,0)'")
    assert data_files(store) == before
    store.sh("yes 1 | head -n 50000 > mnt/t/x")
    assert before.items() <= data_files(store).items()
    assert sum(data_files(store).values()) - sum(before.values()) < 1000
    assert json.loads(colfs("info", mnt / "t", "--json").stdout)["rows"] == 50_000


def test_an_open_file_outlasts_its_version_and_its_dataset(store, t):
    with open(t / "id") as column, open(store.mnt / "t.csv") as table:
        store.sh("seq 100 102 > mnt/t/id; rm -r mnt/t; colfs vacuum store --keep 1")
        assert (column.read(), table.read()) == ("1\n2\n3\n", TABLE)


def test_a_new_open_sees_the_commits_of_other_processes(store, t, second):
    for number in range(20):
        (second.mnt / "t/id").write_text(f"{number}\n" * 3)
        assert (t / "id").read_text() == f"{number}\n" * 3
    store.sh("mkdir mnt/t/files")
    for text in ("one", "two"):
        (second.mnt / "t/files/a").write_text(text)
        assert (t / "files/a").read_text() == text
    store.sh("rm -r second/t")
    assert not t.exists()
    store.load("t", "x\n1\n")
    assert os.listdir(t) == ["x"]


def test_appends_to_a_file_from_two_mounts_all_land(store, second):
    store.sh("""mkdir -p mnt/d/files
        append() { for n in $(seq 50); do echo $2-$n >> $1/d/files/log; done; }
        append mnt a & append mnt b & append second c & append second d; wait""")
    lines = (store.mnt / "d/files/log").read_text().split()
    assert sorted(lines) == sorted(f"{writer}-{n}" for writer in "abcd" for n in range(1, 51))
    assert (second.mnt / "d/files/log").read_text().split() == lines


def test_an_edit_in_place_does_not_undo_another_mounts(store, second):
    store.sh("mkdir -p mnt/d/files; echo one > mnt/d/files/a")
    file = os.open(store.mnt / "d/files/a", os.O_WRONLY)
    os.write(file, b"O")
    store.sh("echo two >> second/d/files/a")
    with pytest.raises(OSError, match="Stale"):
        os.close(file)
    assert (store.mnt / "d/files/a").read_text() == "one\ntwo\n"
