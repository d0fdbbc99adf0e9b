"""colfs compact, vacuum and verify, as a user runs them."""

import errno
import fcntl
import json
import os
import re
import time

import pytest
from harness import colfs
from samples import noise, rows
from seals import execute, forge

MB = 1_000_000


def info(path):
    return json.loads(colfs("info", path, "--json").stdout)


def vacuum(store, *options):
    said = colfs("vacuum", store.path, *options).stdout.decode()
    colfs("verify", store.path)
    return said


def versions(store, dataset, last):
    """Those up to `last` that can still be read."""
    scan = ["scan", store.path / dataset, "--version"]
    return [n for n in range(1, last + 1) if colfs(*scan, n, status=None).returncode == 0]


def snapshot(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_compact_merges_fragments_and_purges_rows_in_order(store):
    store.load("t", rows(0, 20_000), "--fragment-rows", "3000")
    store.load("t", rows(20_000, 20_005), "--append")
    colfs("delete", store.path / "t", "--where", "name.prefix.n1")
    before = store.scan("t")
    colfs("compact", store.path / "t")
    assert store.scan("t") == store.scan("t", "--version", "3") == before
    assert info(store.path / "t")["fragments"] == 1
    assert b"compact already" in colfs("compact", store.path / "t").stderr
    assert info(store.path / "t")["version"] == 4
    vacuum(store, "--keep", "1")
    assert store.scan("t") == before and len(store.data_files()) == 1


@pytest.mark.parametrize("count", [5, 9000])
def test_compact_keeps_the_columns_of_a_table_with_no_rows_left(store, count):
    store.load("t", rows(0, count))
    colfs("delete", store.path / "t", "--where", "id.ge.0")
    colfs("compact", store.path / "t")
    vacuum(store, "--keep", "1")
    assert store.scan("t") == "id,name\n" and store.data_files() == []
    assert info(store.path / "t")["columns"][0]["type"] == "int64"


def test_compact_lets_vacuum_free_a_dropped_column(store, mnt):
    store.load("t", rows(0, 50_000))
    (mnt / "t/name").unlink()
    before = store.data_files()[0].stat().st_size
    colfs("compact", mnt / "t")
    vacuum(store, "--keep", "1")
    assert sum(file.stat().st_size for file in store.data_files()) < before / 2
    assert (mnt / "t/id").read_text().split() == [str(i) for i in range(50_000)]


def test_compact_keeps_files_with_their_rows(store, mnt, files):
    for name in "abcd":
        (files / name).write_text(name)
    (files / "a").unlink()
    (mnt / "tree.csv").write_text("path,label\nb,B\nd,D\n")
    colfs("compact", mnt / "tree")
    (files / "d").rename(files / "e")
    (files / "c").unlink()
    assert (mnt / "tree.csv").read_text() == "path,label\nb,B\ne,D\n"
    assert (files / "e").read_text() == "d"
    colfs("verify", mnt)


def test_a_column_opened_before_a_compaction_still_commits(store, mnt):
    store.load("t", rows(0, 4))
    colfs("delete", mnt / "t", "--where", "id=1")
    store.sh("exec 3>mnt/t/name; colfs compact mnt/t 3>&-; printf 'a\\nb\\nc\\n' >&3")
    assert store.scan("t") == "id,name\n0,a\n2,b\n3,c\n"


def test_vacuum_keeps_a_week_or_what_it_is_told(store):
    for start in range(5):
        store.load("t", rows(start, 9000))
    assert vacuum(store).startswith("removed 0 versions")
    vacuum(store, "--keep", "2", "--older-than", "1h")
    assert versions(store, "t", 5) == [1, 2, 3, 4, 5]
    assert vacuum(store, "--keep", "3").startswith("removed 2 versions")
    assert versions(store, "t", 5) == [3, 4, 5] and len(store.data_files()) == 3
    colfs("restore", store.path / "t", "3")
    vacuum(store, "--older-than", "0s")
    assert versions(store, "t", 6) == [6] and len(store.data_files()) == 1
    assert store.scan("t") == rows(2, 9000)


def test_a_version_ages_from_when_it_was_replaced(store):
    for start in range(3):
        store.load("t", rows(start, 5))
    forge(store.path, "UPDATE version SET time = time - ? WHERE number < 3", [8 * 86400 * 10**9])
    vacuum(store)
    assert versions(store, "t", 3) == [2, 3]


def test_a_dropped_dataset_can_be_restored_until_it_is_vacuumed(store, mnt):
    store.load("t", rows(0, 9000))
    store.sh("rm -r mnt/t")
    vacuum(store)
    colfs("restore", mnt / "t")
    assert store.scan("t") == rows(0, 9000)
    store.sh("rm -r mnt/t")
    assert "1 dropped dataset" in vacuum(store, "--keep", "1")
    assert store.data_files() == []
    colfs("restore", mnt / "t", status=1)
    (mnt / "t.csv").write_text(rows(0, 2))
    assert (mnt / "t/id").read_text() == "0\n1\n"


def test_vacuum_spares_what_another_process_has_open(store, mnt, files):
    store.load("t", rows(0, 200_000))
    (files / "a").write_bytes(noise(1, MB))
    with open(mnt / "t/id") as column, open(files / "a", "rb") as file:
        for start in range(3):
            store.load("t", rows(start, 9000))
        (files / "a").unlink()
        assert b"spared 2 versions" in colfs("vacuum", mnt, "--keep", "1").stderr
        assert versions(store, "t", 4) == [1, 4]
        assert column.read().split() == [str(i) for i in range(200_000)]
        assert file.read() == noise(1, MB)
    deadline = time.monotonic() + 30  # The mount learns of a close after it has returned.
    while len(store.data_files()) > 1 and time.monotonic() < deadline:
        vacuum(store, "--keep", "1")
    assert len(store.data_files()) == 1


def test_vacuum_keeps_the_base_of_a_delta(store, files):
    (files / "a").write_bytes(noise(1, 3 * MB))
    (files / "b").write_bytes(noise(1, 3 * MB).replace(b"ab", b"abc"))
    (files / "a").unlink()
    vacuum(store, "--keep", "1")
    store.remount()
    assert (files / "b").read_bytes() == noise(1, 3 * MB).replace(b"ab", b"abc")


def test_a_removed_blob_gives_its_room_back_as_foretold(store, files):
    (files / "large").write_bytes(noise(1, 50 * MB))
    (files / "large").unlink()
    store.unmount()
    room, before = info(store.path), store.data_files()
    assert 50 * MB <= room["history_bytes"] <= room["bytes"] < 51 * MB
    foretold = vacuum(store, "--keep", "1", "--dry-run")
    assert store.data_files() == before
    done = vacuum(store, "--keep", "1")
    assert re.findall(r"\d+", foretold)[:4] == re.findall(r"\d+", done)[:4]
    assert store.size() < MB / 4 and info(store.path)["history_bytes"] == 0


def test_vacuum_shrinks_packs_and_the_manifest(store, files):
    for number in range(1500):
        (files / str(number)).write_bytes(noise(number, 2000))
    for number in range(1500):
        if number % 10:
            (files / str(number)).unlink()
    store.unmount()
    manifest = (store.path / "manifest.db").stat().st_size
    vacuum(store, "--keep", "1")
    assert (store.path / "manifest.db").stat().st_size < manifest / 2
    assert store.size() < 300_000 + MB / 4
    store.mount()
    assert all((files / str(n)).read_bytes() == noise(n, 2000) for n in range(0, 1500, 10))


def test_vacuum_removes_what_crashed_writers_left_and_nothing_else(store):
    store.load("t", rows(0, 9000))
    litter = ["data/00000000dead", "staging/000000000001", "tmp/spool-1"]
    others = ["data/0000000a11fe", "staging/000000000002", "data/notes.txt"]
    for name in litter + others:
        (store.path / name).write_text("bytes")
    os.utime(store.path / "staging/000000000001", (0, 0))
    with open(store.path / "data/0000000a11fe") as being_written:
        fcntl.flock(being_written, fcntl.LOCK_EX)
        assert "3 files" in vacuum(store)
    assert [name for name in litter + others if (store.path / name).exists()] == others
    assert store.scan("t") == rows(0, 9000)


def test_a_newer_format_is_refused_by_name_and_left_untouched(store):
    store.load("t", rows(0, 9000))
    execute(store.path, "PRAGMA user_version = 99")
    before, table = snapshot(store.path), store.path / "t"
    for command in (
        ["mount", store.path, store.mnt],
        ["import", table, "-", "--format", "csv"],
        ["scan", table],
        ["compact", table],
        ["vacuum", store.path, "--keep", "1"],
        ["verify", store.path],
    ):
        assert b"format version 99" in colfs(*command, input="a\n1\n", status=1).stderr
        assert snapshot(store.path) == before
    execute(store.path, "PRAGMA user_version = 1")
    assert store.scan("t") == rows(0, 9000)


def test_compact_and_index_do_not_use_up_the_undo(store):
    store.load("t", rows(0, 9000))
    colfs("delete", store.path / "t", "--where", "id.lt.100")
    colfs("compact", store.path / "t")
    colfs("index", store.path / "t")
    assert store.version("t") == 4
    colfs("restore", store.path / "t")
    assert store.scan("t") == rows(0, 9000)


def test_a_write_to_path_is_refused_though_vacuum_hides_the_renames(store, files):
    for name in "a", "b":
        (files / name).write_text(name)
    path = os.open(files.parent / "path", os.O_WRONLY | os.O_TRUNC)
    os.write(path, b"a\nb\n")
    store.sh("cd mnt/tree/files; mv a c; mv b a; mv c b; chmod 600 a")
    vacuum(store, "--keep", "1")
    with pytest.raises(OSError) as failure:
        os.close(path)
    assert failure.value.errno == errno.ESTALE


@pytest.mark.parametrize("name", ["a#b", "a\\043b", "a b,\tc\nd\\"])
def test_a_mount_point_stands_for_its_store_whatever_that_is_called(store, name):
    store.path = store.directory / name
    mnt = store.mount()
    colfs("import", mnt / "t", "-", input="n\n1\n")
    assert (mnt / "t/n").read_text() == "1\n"
    assert set(store.directory.iterdir()) == {store.path, mnt}


@pytest.mark.parametrize("command", ["verify", "errors"])
def test_a_command_for_stores_says_so_of_a_dataset(store, mnt, command):
    store.load("t", rows(0, 5))
    for parent in store.path, mnt:
        assert b"name the whole store" in colfs(command, parent / "t", status=1).stderr
