"""Damage gives no wrong value, and nothing that colfs does afterwards makes it permanent."""

import errno
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time

import pytest
from harness import COLFS, TIMEOUT, colfs, run
from samples import noise, rows
from seals import execute, forge

LONG = bool(os.environ.get("COLFS_LONG"))
FLIPS = 3000 if LONG else 150


def flip(path, bit):
    with open(path, "r+b", 0) as file:
        byte = os.pread(file.fileno(), 1, bit // 8)[0]
        os.pwrite(file.fileno(), bytes([byte ^ 1 << bit % 8]), bit // 8)


def test_damage_fails_only_the_reads_that_meet_it_and_verify_names_them(store, mnt, files):
    store.load("t", rows(0, 9000))
    (files / "line\nbreak").write_bytes(noise(1, 200_000))
    hurt = store.data_files()
    (files / "sound").write_bytes(noise(2, 200_000))
    store.unmount()
    for file in hurt:
        file.write_bytes(file.read_bytes()[:-1])
    store.mount()
    column, file = sorted(colfs("verify", mnt, status=1).stdout.decode().splitlines())
    name = re.match(r"t: version 1: column (id|name): ", column)[1]
    assert re.match(r"tree: version \d+: column files: path line\\nbreak: ", file)
    for path in (mnt / "t" / name, files / "line\nbreak"):
        with pytest.raises(OSError) as failure:
            path.read_bytes()
        assert failure.value.errno == errno.EIO
    paths = {line.split("\t")[1].lstrip("/") for line in (mnt / ".errors").read_text().splitlines()}
    assert paths == {f"t/{name}", "tree/files/line\\nbreak"}
    assert (files / "sound").read_bytes() == noise(2, 200_000)
    assert len((mnt / "t" / ("id" if name == "name" else "name")).read_text().split()) == 9000


def test_a_data_file_under_another_name_does_not_pass_for_that_one(store):
    store.load("a", "n\n" + "".join(f"{n}\n" for n in range(100_000, 120_000)))
    store.load("b", "n\n" + "".join(f"{n}\n" for n in range(200_000, 220_000)))
    one, other = store.data_files()
    assert one.stat().st_size == other.stat().st_size
    one.rename(store.directory / "aside")
    other.rename(one)
    (store.directory / "aside").rename(other)
    for name in "a", "b":
        assert b"damaged" in colfs("scan", store.path / name, status=1).stderr


def test_no_new_file_leans_on_damage_that_the_cache_hides(store, files):
    data = noise(1, 600_000)
    (files / "a").write_bytes(data)
    store.remount()
    assert (files / "a").read_bytes() == data
    flip(*store.data_files(), 8000)
    written = {"edited": data + b"x", "a": data, "copy": data}
    for name, content in written.items():
        (files / name).write_bytes(content)
    store.remount()
    assert all((files / name).read_bytes() == content for name, content in written.items())


def test_repacking_leaves_damage_where_a_backup_can_mend_it(store, files):
    data = noise(1, 3_000_000)
    (files / "whole").write_bytes(data)
    (pack,) = store.data_files()
    (files / "half").write_bytes(data[:1_500_000])
    (files / "whole").unlink()
    store.unmount()
    backup = pack.read_bytes()
    flip(pack, 8000)
    colfs("vacuum", store.path, "--keep", "1")
    pack.write_bytes(backup)
    colfs("verify", store.path)


def test_no_flipped_bit_of_the_manifest_gives_a_wrong_value_or_costs_a_file(store, files):
    store.load("t", rows(0, 9000), "--fragment-rows", "1000")
    colfs("delete", store.path / "t", "--where", "id.lt.100")
    for number in range(6):
        (files / str(number)).write_bytes(noise(number, 150_000 >> 2 * number))
    store.unmount()
    scans = [["t"], ["tree", "--columns", "path,files", "--format", "arrow"]]

    def read(dataset, *options):
        return colfs("scan", store.path / dataset, *options, status=None)

    truth, kept = [read(*scan).stdout for scan in scans], store.data_files()
    manifest, rng, noticed = store.path / "manifest.db", random.Random(1), 0
    sound = manifest.read_bytes()
    used = [at for at, byte in enumerate(sound) if byte]
    for _ in range(FLIPS):
        bit = 8 * rng.choice(used) + rng.randrange(8)
        flip(manifest, bit)
        done = [read(*scan) for scan in scans]
        for each, right in zip(done, truth, strict=True):
            assert each.returncode == 1 or (each.returncode, each.stdout) == (0, right), bit
        failed = colfs("verify", store.path, status=None).returncode
        assert failed >= max(each.returncode for each in done), bit
        colfs("vacuum", store.path, status=failed)
        assert store.data_files() == kept, bit
        noticed += failed
        manifest.write_bytes(sound)
    # A few bytes of each page, and of the header, mean nothing.
    assert noticed > FLIPS * 0.85


def whole_page_faults(now, before, size, rng):
    """Each is a file's bytes with a page zeroed, moved, swapped, or as it was `before`."""
    pages = [now[at : at + size] for at in range(0, len(now) - size + 1, size)]
    for at, page in enumerate(pages):
        other = rng.randrange(len(pages))
        older = before[at * size : (at + 1) * size].ljust(size, b"\0")
        changes = [{at: bytes(size)}, {at: pages[other]}, {at: pages[other], other: page}]
        for change in [*(changes if LONG else changes[at % 3 :][:1]), {at: older}]:
            hurt = b"".join(change.get(n, page) for n, page in enumerate(pages))
            if not now.startswith(hurt):
                yield hurt + now[len(hurt) :]


def test_no_misplaced_or_reverted_page_gives_a_wrong_value_or_costs_a_file(store):
    folder, copy = store.directory / "files", store.directory / "copy"
    folder.mkdir()
    store.load("t", rows(0, 9000), "--fragment-rows", "1000")
    before = (store.path / "manifest.db").read_bytes()
    store.load("t", rows(9000, 18_000), "--append")
    colfs("delete", store.path / "t", "--where", "id.lt.100")
    for number in range(3):
        (folder / str(number)).write_bytes(noise(number, 300_000 >> 4 * number))
    colfs("add", store.path / "tree/files", folder)
    scans = [["t"], ["tree", "--columns", "path,files", "--format", "arrow"]]
    truth = [colfs("scan", store.path / name, *rest).stdout for name, *rest in scans]
    rng, kept = random.Random(1), [file.name for file in store.data_files()]
    manifest = (store.path / "manifest.db").read_bytes()
    faults = [("manifest.db", hurt) for hurt in whole_page_faults(manifest, before, 2048, rng)]
    for name in kept:
        hurts = list(whole_page_faults((store.path / "data" / name).read_bytes(), b"", 4096, rng))
        faults += [
            (f"data/{name}", h) for h in (hurts if LONG else rng.sample(hurts, min(3, len(hurts))))
        ]
    noticed = 0
    for place, (name, hurt) in enumerate(faults):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(store.path, copy)
        (copy / name).write_bytes(hurt)
        done = [colfs("scan", copy / dataset, *rest, status=None) for dataset, *rest in scans]
        for each, right in zip(done, truth, strict=True):
            assert each.returncode == 1 or (each.returncode, each.stdout) == (0, right), place
        failed = colfs("verify", copy, status=None).returncode
        assert failed >= max(each.returncode for each in done), place
        colfs("vacuum", copy, status=None)
        assert set(kept) <= set(os.listdir(copy / "data")), place
        noticed += failed
    assert noticed > len(faults) * 0.8


@pytest.mark.parametrize("synced", [True, False])
def test_damage_in_the_middle_of_the_log_is_never_passed_in_silence(store, synced):
    store.load("t", "n\n0\n")
    mnt, copy = store.mount(), store.directory / "copy"
    for number in range(1, 6):
        if synced:
            store.load("t", f"n\n{number}\n")
        else:
            (mnt / "t.csv").write_text(f"n\n{number}\n")
    size = (store.path / "manifest.db-wal").stat().st_size
    for at in [4, 17, 36, 32 + 2072 + 9, *range(100, size * 3 // 4, size // 7)]:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(store.path, copy)
        flip(copy / "manifest.db-wal", 8 * at)
        assert b"manifest.db-wal" in colfs("scan", copy / "t", status=int(synced)).stderr, at
    (copy / "lock").unlink()
    colfs("verify", copy)


@pytest.fixture
def log(store):
    """What a killed mount left, having replaced five rows with 9,000."""
    store.load("t", rows(0, 5))
    daemon = subprocess.Popen([COLFS, "mount", store.path, store.mnt, "-f"])
    try:
        deadline = time.monotonic() + TIMEOUT
        while not (store.mnt / "t").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        (store.mnt / "t.csv").write_text(rows(0, 9000))
    finally:
        daemon.send_signal(signal.SIGKILL)
        daemon.wait()
        run("fusermount3", "-uz", store.mnt, status=None)
    return store.path / "manifest.db-wal"


def test_a_log_that_another_sqlite_recovers_and_folds_in_stays_sealed(store, log):
    assert log.stat().st_size > 0
    assert execute(store.path, "PRAGMA integrity_check") == [("ok",)]
    assert not log.exists()
    colfs("verify", store.path)
    assert store.scan("t") == rows(0, 9000)


def test_a_commit_that_is_torn_only_in_its_last_seal_is_dropped_whole(store, log):
    other_seal = struct.pack("<3i", 1, -1, -1)
    log.write_bytes(log.read_bytes()[: -len(other_seal)] + other_seal)
    colfs("verify", store.path)
    assert store.scan("t") == rows(0, 5)


def test_no_page_of_a_long_record_is_read_unchecked(store):
    """Newer versions of SQLite read only the part of such a page that they need."""
    store.load("t", "n\n1\n")
    store.load("t", ",".join(f"name{n}" for n in range(600)) + "\n" + "," * 599 + "\n", "--append")
    manifest = store.path / "manifest.db"
    places = [found.start() for found in re.finditer(rb", name\d*50,", manifest.read_bytes())]
    assert len(places) > 1
    for at in places:
        flip(manifest, 8 * (at + 2))
        colfs("log", store.path / "t", status=1)
        flip(manifest, 8 * (at + 2))


def test_salvage_reads_past_a_broken_seal_but_never_writes(store):
    store.load("t", rows(0, 9000))
    execute(store.path, "UPDATE version SET detail = 'changed'")
    table, salvage = store.path / "t", {"COLFS_SALVAGE": "1"}
    assert b"manifest.db is damaged" in colfs("scan", table, status=1).stderr
    assert colfs("scan", table, env=salvage).stdout.decode() == rows(0, 9000)
    colfs("delete", table, "--where", "id=1", env=salvage, status=1)
    assert (store.mount("--read-only", env=salvage) / "t.csv").read_text() == rows(0, 9000)


def test_upkeep_destroys_nothing_when_a_record_is_damaged(store):
    store.load("t", rows(0, 9000))
    forge(store.path, "UPDATE chunk SET hash = hash + 1")
    assert b"t: version 1: column id" in colfs("verify", store.path, status=1).stdout
    assert b"colfs verify" in colfs("vacuum", store.path, "--keep", "1", status=1).stderr
    colfs("compact", store.path / "t", status=1)
    assert len(store.data_files()) == 1


def test_vacuum_removes_nothing_under_a_manifest_older_than_the_files(store):
    store.load("t", rows(0, 9000))
    shutil.copy(store.path / "manifest.db", store.directory / "backup")
    store.load("t", rows(1, 9000))
    colfs("vacuum", store.path, "--keep", "1")
    newer = store.data_files()
    shutil.copy(store.directory / "backup", store.path / "manifest.db")
    assert b"is missing" in colfs("vacuum", store.path, "--keep", "1", status=1).stderr
    assert store.data_files() == newer
    store.load("t", rows(2, 9000))
    colfs("vacuum", store.path, "--keep", "1")
    colfs("verify", store.path)


def test_a_store_without_its_manifest_is_named_as_one(store):
    store.load("t", rows(0, 5))
    (store.path / "manifest.db").unlink()
    said = colfs("info", "store", cwd=store.directory, status=1).stderr
    assert b"manifest.db is missing" in said
