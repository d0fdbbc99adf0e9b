"""A store on a 16 MiB disk: a write that does not fit changes nothing, and there is a way out."""

import contextlib
import errno
import itertools

import pytest
from harness import Store, colfs, run
from samples import noise, rows

MIB = 1 << 20
TABLE = rows(0, 20_000)


@pytest.fixture
def store(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if run("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk, status=None).returncode:
        pytest.skip("only root can mount a small filesystem")
    small = Store(tmp_path)
    small.path = disk / "store"
    yield small
    small.close()
    run("umount", "-l", disk)


@pytest.fixture
def files(store, mnt):
    store.load("table", TABLE)
    (mnt / "tree/files").mkdir(parents=True)
    (mnt / "tree/files/old").write_bytes(noise("old", MIB))
    return mnt / "tree/files"


def assert_old_data_reads(store):
    assert (store.mnt / "table.csv").read_text() == TABLE
    assert (store.mnt / "tree/files/old").read_bytes() == noise("old", MIB)
    colfs("verify", store.path)


def fill_from_outside(store):
    with contextlib.suppress(OSError), open(store.path.parent / "filler", "ab", 0) as filler:
        while True:
            filler.write(bytes(4096))


@pytest.mark.parametrize("size", [9 * MIB, 20 * MIB])
def test_an_oversized_copy_fails_and_takes_no_room(store, files, size):
    (store.directory / "big").write_bytes(noise("big", size))
    failed = run("cp", store.directory / "big", files / "old", status=1)
    assert b"No space left" in failed.stderr
    assert "space" in (store.mnt / ".errors").read_text()
    store.remount()
    assert_old_data_reads(store)
    (files / "new").write_bytes(noise("new", 4 * MIB))


def test_an_oversized_import_fails_and_takes_no_room(store, files):
    lines = noise("big", 20 * MIB).hex("\n", 500)
    (store.directory / "big.csv").write_text("name\n" + lines)
    failed = colfs("import", store.path / "table", store.directory / "big.csv", status=1)
    assert b"space" in failed.stderr
    assert_old_data_reads(store)
    (files / "new").write_bytes(noise("new", 4 * MIB))


@pytest.mark.parametrize("size, removed", [(MIB // 2, 1), (8000, 1), (30_000, 2)])
def test_rm_and_vacuum_free_a_disk_that_is_full_to_the_last_block(store, files, size, removed):
    """Every file goes, or every second one, which leaves no pack wholly dead."""
    with pytest.raises(OSError) as failure:
        for count in itertools.count():
            (files / str(count)).write_bytes(noise(count, size))
    assert failure.value.errno == errno.ENOSPC
    store.unmount()
    fill_from_outside(store)
    store.mount()
    assert_old_data_reads(store)
    doomed = list(range(0, count, removed))
    while doomed:
        # Each removal adds to the history, so very many take turns with vacuum.
        before = len(doomed)
        with contextlib.suppress(OSError):
            while doomed:
                (files / str(doomed[-1])).unlink()
                doomed.pop()
        assert not doomed or before - len(doomed) > 200
        fill_from_outside(store)
        colfs("vacuum", store.path, "--keep", "1")
    (files / "new").write_bytes(noise("new", MIB))
    store.remount()
    assert_old_data_reads(store)
    assert (files / "new").read_bytes() == noise("new", MIB)
    for number in range(count):
        assert number % removed == 0 or (files / str(number)).read_bytes() == noise(number, size)


@pytest.mark.parametrize("size_when_written", ["16m", "2g"])
def test_there_is_a_way_out_when_another_program_fills_the_disk(store, size_when_written):
    """The reserve is smaller if the disk had plenty of room at the last write."""
    run("mount", "-o", f"remount,size={size_when_written}", store.path.parent)
    store.load("table", TABLE)
    store.load("big", "a,b,c\n" + "".join(f"{noise(n, 40).hex()},{n},x\n" for n in range(60_000)))
    run("mount", "-o", "remount,size=16m", store.path.parent)
    mnt = store.mount()
    fill_from_outside(store)
    assert (mnt / "table.csv").read_text() == TABLE
    run("rm", "-r", mnt / "big")
    colfs("vacuum", mnt, "--keep", "1")
    (mnt / "new.csv").write_text(TABLE)
    colfs("verify", mnt)


def test_removing_many_files_leaves_vacuum_a_part_of_a_small_reserve(store):
    run("mount", "-o", "remount,size=2g", store.path.parent)
    files = store.mount() / "tree/files"
    files.mkdir(parents=True)
    for number in range(1000):
        (files / str(number)).write_bytes(noise(number, 8000))
    store.unmount()
    run("mount", "-o", "remount,size=16m", store.path.parent)
    store.mount()
    fill_from_outside(store)
    for _ in range(10):
        removed = run("rm", "-r", files.parent, status=None).returncode == 0
        colfs("vacuum", store.path, "--keep", "1")
        if removed:
            break
    assert removed and store.data_files() == []
