"""What happens around a store does it no harm: copies, moves, other users and awkward disks."""

import contextlib
import errno
import fcntl
import os
import shutil
import sqlite3
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from harness import COLFS, ROOT, TIMEOUT, Store, colfs, run
from samples import rows


@pytest.fixture
def root():
    if os.geteuid() != 0:
        pytest.skip("only root can mount a filesystem, or act as another user")


@contextlib.contextmanager
def filesystem(path, *arguments):
    path.mkdir()
    run("mount", *arguments, path)
    try:
        yield path
    finally:
        run("umount", "-l", path)


def test_the_manifest_is_held_by_no_lock_that_closing_a_file_would_drop(store, mnt):
    (mnt / "t.csv").write_text(rows(0, 3))
    files = [store.path / f"manifest.db{suffix}" for suffix in ("", "-shm")]
    places = {f"{os.minor(s.st_dev):02x}:{s.st_ino} " for s in map(os.stat, files)}
    locks = Path("/proc/locks").read_text().splitlines()
    assert {line.split()[1] for line in locks if any(p in line for p in places)} == {"OFDLCK"}


def test_writes_follow_a_store_that_is_moved_aside(store):
    store.load("t", rows(0, 3))
    shutil.copytree(store.path, store.directory / "backup")
    mnt, aside = store.mount(), store.directory / "aside"
    store.path.rename(aside)
    shutil.copytree(store.directory / "backup", store.path)
    store.sh("for i in 1 2 3 4; do seq 20000 > mnt/w$i.csv & done; wait")
    assert len(list(mnt.glob("w?"))) == 4
    store.unmount()
    assert colfs("verify", aside).stdout.startswith(b"ok: 5 datasets")
    assert colfs("verify", store.path).stdout.startswith(b"ok: 1 dataset")


def test_a_write_is_refused_once_the_manifest_has_been_replaced(store, mnt):
    (mnt / "t.csv").write_text(rows(0, 3))
    shutil.copy(store.path / "manifest.db", store.directory / "copy")
    (store.directory / "copy").rename(store.path / "manifest.db")
    with pytest.raises(OSError) as failure:
        (mnt / "u").mkdir()
    assert failure.value.errno == errno.ESTALE


def test_a_log_from_another_time_than_the_manifest_is_refused(store):
    store.load("t", "a\nfirst\n")
    first = (store.path / "manifest.db").read_bytes()
    store.load("t", "a\nsecond\n")
    (store.mount() / "t.csv").write_text("a\nthird\n")
    log = (store.path / "manifest.db-wal").read_bytes()
    (store.mnt / "t.csv").write_text("a\nlast\n")
    store.unmount()
    last = (store.path / "manifest.db").read_bytes()
    (store.path / "manifest.db-wal").write_bytes(log)
    for manifest, words in (first, b"manifest.db is older"), (last, b"manifest.db-wal is older"):
        (store.path / "manifest.db").write_bytes(manifest)
        assert words in colfs("scan", store.path / "t", status=1).stderr
        assert words in colfs("vacuum", store.path, status=1).stderr
        assert (store.path / "manifest.db").read_bytes() == manifest
    (store.path / "manifest.db-wal").unlink()
    assert store.scan("t") == "a\nlast\n"


def test_what_root_writes_takes_the_owner_and_mode_of_the_store(root):
    with tempfile.TemporaryDirectory() as directory:
        store = Store(Path(directory))
        store.load("t", rows(0, 9000))
        store.sh("chown -R 65534:65534 .; chmod -R g+rX store; rmdir store/staging")
        store.sh("umask 077; colfs delete store/t --where id.lt.9; colfs compact store/t")
        try:
            store.mount(umask=0o077)
            store.sh("seq 20000 > mnt/u.csv; ! echo x 2>/dev/null > mnt/t/id")
            found = {path.name: path.stat() for path in store.path.rglob("*")}
        finally:
            store.close()
    assert {"manifest.db-wal", "staging", "log"} < found.keys()
    kinds = {name: (s.st_uid, s.st_gid, s.st_mode & 0o666) for name, s in found.items()}
    assert kinds == dict.fromkeys(found, (65534, 65534, 0o640))


def test_a_read_only_disk_reads_in_either_format_and_refuses_writes(root, store):
    with filesystem(store.directory / "disk", "-t", "tmpfs", "tmpfs") as disk:
        colfs("import", disk / "new/history", "-", input=rows(0, 140))
        shutil.copytree(ROOT / "tests/fixture/store", disk / "old")
        run("mount", "-o", "remount,ro", disk)
        for path in disk / "new", disk / "old":
            assert colfs("scan", path / "history", "--count").stdout == b"140\n"
            colfs("verify", path)
            assert b"read-only" in colfs("index", path / "history", status=1).stderr


def test_a_reader_that_cannot_write_never_fails_beside_a_writer(root, store):
    store.load("t", rows(0, 1))
    with filesystem(store.directory / "view", "--bind", "-o", "ro", store.path) as view:
        writer = threading.Thread(
            target=lambda: [store.load("t", rows(0, n)) for n in range(2, 40)]
        )
        writer.start()
        seen = [1]
        while writer.is_alive():
            text = colfs("scan", view / "t").stdout.decode()
            seen.append(text.count("\n") - 1)
            assert text == rows(0, seen[-1])
        assert seen == sorted(seen) and colfs("scan", view / "t").stdout.decode() == rows(0, 39)


@pytest.mark.parametrize("filler", ["for i in $(seq 60); do touch $i; done", "cat /dev/zero > 1"])
def test_a_disk_with_no_inode_or_block_left_reads_and_says_why_it_cannot_write(root, store, filler):
    options = ["-t", "tmpfs", "-o", "size=4m,nr_inodes=50", "tmpfs"]
    with filesystem(store.directory / "disk", *options) as disk:
        store.path = disk / "store"
        store.load("t", rows(0, 9000))
        run("sh", "-c", filler, cwd=disk, status=None)
        assert store.scan("t") == rows(0, 9000)
        assert b"space" in colfs("import", store.path / "u", "-", input="a\n1\n", status=1).stderr


def test_vacuum_does_not_wait_for_another_programs_read(store):
    for count in 9000, 9001:
        store.load("t", rows(0, count))
    with contextlib.closing(sqlite3.connect(store.path / "manifest.db")) as db:
        db.execute("BEGIN")
        db.execute("SELECT * FROM dataset").fetchall()
        colfs("vacuum", store.path, "--keep", "1", timeout=50)
    assert len(store.data_files()) == 1 and store.scan("t") == rows(0, 9001)


def test_a_waiting_command_names_the_writer_and_can_be_interrupted(store):
    store.load("t", rows(0, 3))
    space = os.stat("/proc/self/ns/pid").st_ino % 8191
    with open(store.path / "lock", "r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX, (space << 22 | os.getpid()) + 1)
        with subprocess.Popen([COLFS, "index", store.path / "t"], stderr=subprocess.PIPE) as waiter:
            try:
                assert f"process {os.getpid()} ".encode() in waiter.stderr.readline()
            finally:
                waiter.terminate()
            assert waiter.wait(TIMEOUT) != 0
    assert store.version("t") == 1


def test_removing_a_wide_dataset_stores_differences_of_its_schema(store, mnt):
    names = ",".join(f"column{n}" for n in range(300))
    (mnt / "t.csv").write_text(f"{names}\n{'1,' * 299}1\n")
    store.sh("rm -r mnt/t")
    store.unmount()
    with contextlib.closing(sqlite3.connect(store.path / "manifest.db")) as db:
        count, size = db.execute("SELECT count(*), sum(length(fields)) FROM schema").fetchone()
    assert count > 300 and size < 100 * count
    colfs("tag", store.path / "t", "half", "150")
    half = store.scan("t", "--version", "half")
    colfs("vacuum", store.path, "--older-than", "0s")
    assert store.scan("t", "--version", "half") == half and half.count(",") == 300
    colfs("verify", store.path)


def test_a_long_history_takes_a_few_bytes_a_version_and_can_be_thinned_anywhere(store, mnt):
    store.load("t", "n\n1\n")
    store.load("other", "n\n1\n")
    store.load("other", "n\n2\n")
    store.sh("for n in $(seq 2 600); do echo $n >> mnt/t.csv; done")
    store.unmount()
    with contextlib.closing(sqlite3.connect(store.path / "manifest.db")) as db:
        count, size = db.execute("SELECT count(*), sum(length(earlier)) FROM version").fetchone()
    assert count < 40 and size < 600 * 16
    kept = [1, 100, 256, 257, 300, 301, *range(551, 601)]
    for number in kept[:6]:
        colfs("tag", store.path / "t", f"v{number}", number)
    log = colfs("log", store.path / "t").stdout.splitlines()
    colfs("vacuum", store.path / "t", "--keep", "50")
    assert colfs("log", store.path / "t").stdout.splitlines() == [log[-n] for n in reversed(kept)]
    for number in kept[:8]:
        assert store.scan("t", "--version", number, "--count") == f"{number}\n"
    assert store.scan("other", "--version", "1") == "n\n1\n"
    colfs("verify", store.path)
