"""A write that meets another change lands where it was meant to, or is refused."""

import errno
import fcntl
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import COLFS, TIMEOUT, Store, colfs

TABLE = "id,name\n1,a\n2,b\n3,c\n"
SHIFT = "colfs delete mnt/t --where id=1; echo 4,d >> mnt/t.csv"


@pytest.fixture
def t(mnt):
    (mnt / "t.csv").write_text(TABLE)
    return mnt / "t"


@pytest.fixture
def second(store, mnt):
    """Another mount of the store, named `second`."""
    other = Store(store.directory)
    other.mnt = store.directory / "second"
    yield other.mount()
    other.close()


def assert_stale(action, *arguments):
    with pytest.raises(OSError) as raised:
        action(*arguments)
    assert raised.value.errno == errno.ESTALE


def test_a_column_parked_under_a_scratch_name_is_stale_once_the_rows_change(store, t):
    store.sh(f"(cd mnt/t; cp name copy; mv copy .new); {SHIFT}")
    assert_stale(os.rename, t / ".new", t / "name")
    assert store.scan("t") == "id,name\n2,b\n3,c\n4,d\n"


def test_scratch_files_may_fill_an_empty_dataset(store, mnt):
    store.sh("mkdir mnt/d; cd mnt/d; seq 2 > .a; seq 3 4 > .b; mv .a a; mv .b b")
    assert store.scan("d") == "a,b\n1,3\n2,4\n"


def test_rmdir_destroys_no_scratch_file(store, mnt):
    store.sh("mkdir mnt/d mnt/e; echo kept > mnt/d/.notes")
    store.sh("rmdir mnt/d", status=1)
    store.sh("mv -T mnt/e mnt/d", status=1)
    assert (mnt / "d/.notes").read_text() == "kept\n"
    store.sh("rm -r mnt/d; test ! -e mnt/d")


def test_a_temporary_file_that_a_column_replaced_is_gone(store, t):
    store.sh("name=$(mktemp -p mnt/t); mv mnt/t/name $name; grep b $name; rm $name")
    assert os.listdir(t) == ["id"]


def test_appends_that_each_make_the_only_column_all_land(store, mnt):
    (mnt / "d").mkdir()
    with open(mnt / "d/n", "a") as file:
        store.sh("for n in 1 2 3 4 5 6; do echo $n >> mnt/d/n & done; wait")
        file.write("7\n")
    assert sorted((mnt / "d/n").read_text().split()) == list("1234567")
    colfs("errors", mnt)


def test_appends_may_make_the_first_columns_side_by_side(store, mnt):
    store.sh("mkdir mnt/d; seq 2 | tee -a mnt/d/a mnt/d/b")
    assert store.scan("d", "--columns", "a,b") == "a,b\n1,1\n2,2\n"


@pytest.mark.parametrize(
    "path, change, left",
    [
        ("d/n", "echo other > mnt/d.csv", {"d": "other\n"}),
        ("d/n", "seq 2 > mnt/d/more", {"d": "n,more\n1,1\n2,2\n"}),
        ("d.csv", "mv mnt/d mnt/e", {"e": "n\n1\n2\n"}),
        ("d.csv", "rm -r mnt/d", {}),
    ],
)
def test_an_append_lands_only_in_what_it_opened(store, mnt, path, change, left):
    store.load("d", "n\n1\n2\n")
    file = os.open(mnt / path, os.O_WRONLY | os.O_APPEND)
    os.write(file, b"3\n")
    store.sh(change)
    assert_stale(os.close, file)
    assert {d.name: store.scan(d.name) for d in mnt.iterdir() if d.is_dir()} == left


@pytest.mark.parametrize("path, text", [("a/name", b"x\ny\nz\n"), ("a.csv", b"ID")])
def test_a_write_does_not_land_in_a_dataset_that_took_the_name(store, mnt, second, path, text):
    store.load("a", TABLE)
    store.load("b", TABLE)
    file = os.open(mnt / path, os.O_WRONLY)
    os.write(file, text)
    store.sh("mv second/a second/c; mv second/b second/a")
    assert_stale(os.close, file)
    assert store.scan("a") == store.scan("c") == TABLE


@pytest.mark.parametrize("name", ["x", "new"])
@pytest.mark.parametrize("how", [os.O_TRUNC, os.O_APPEND], ids=["replace", "append"])
def test_a_blob_does_not_land_in_a_dataset_that_took_the_name(store, mnt, second, name, how):
    store.sh("for d in a b; do mkdir -p mnt/$d/f; echo $d > mnt/$d/f/x; done")
    file = os.open(mnt / "a/f" / name, os.O_WRONLY | os.O_CREAT | how)
    os.write(file, b"meant for a\n")
    store.sh("mv second/a second/c; mv second/b second/a")
    assert_stale(os.close, file)
    (mnt / "a/f/later").write_text("later\n")
    assert store.sh("cat second/a/f/* second/c/f/*") == "later\nb\na\n"


def test_a_close_that_overtakes_a_killed_writer_commits_nothing(store, t):
    """The writer is held up as it dies, in closing a file of a store that is locked."""
    (store.directory / "other").mkdir()
    other = Store(store.directory / "other")
    (other.mount() / "d/files").mkdir(parents=True)
    code = (
        "import os, sys; os.dup2(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT), 0); os.close(3); "
        "os.write(1, b'id\\n9\\n'); os.write(2, b'\\n'); import signal; signal.pause()"
    )
    try:
        with open(other.path / "lock", "r+b") as lock, open(store.mnt / "t.csv", "wb") as table:
            writer = subprocess.Popen(
                [sys.executable, "-Sc", code, other.mnt / "d/files/a"],
                stdout=table,
                stderr=subprocess.PIPE,
            )
            writer.stderr.readline()
            fcntl.lockf(lock, fcntl.LOCK_EX)
            writer.kill()
            while "FDSize:\t0\n" not in Path(f"/proc/{writer.pid}/status").read_text():
                time.sleep(0.01)
        writer.communicate(timeout=30)
    finally:
        other.close()
    assert (store.mnt / "t.csv").read_text() == TABLE
    assert "killed" in (store.mnt / ".errors").read_text()


def while_writers_wait(store, scripts):
    """Queue each script on the write lock in turn, release them, and give their exit statuses."""
    jobs = []
    with open(store.path / "lock", "r+b") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX, 1)
        waiting = re.compile(rf"->.*:{os.fstat(lock.fileno()).st_ino} ")
        for script in scripts:
            jobs.append(subprocess.Popen(["bash", "-ec", script], cwd=store.directory))
            deadline = time.monotonic() + TIMEOUT
            while len(waiting.findall(Path("/proc/locks").read_text())) < len(jobs):
                assert jobs[-1].poll() is None and time.monotonic() < deadline, script
                time.sleep(0.005)
    return [job.wait(TIMEOUT) for job in jobs]


APPEND = f"echo 4,d | {COLFS} import store/t - --append --no-header"


def test_moving_a_table_loses_no_append_that_overtakes_it(store, t):
    assert while_writers_wait(store, [APPEND, "mv mnt/t.csv mnt/u.csv"]) == [0, 0]
    # If the move won the lock after all, the append has made the dataset again.
    assert (
        sum(
            "4,d" in (store.mnt / f"{d}.csv").read_text()
            for d in os.listdir(store.mnt)
            if d[0] != "."
        )
        == 1
    )


def test_an_edit_in_place_undoes_no_append_that_overtakes_it(store, t):
    statuses = while_writers_wait(store, [APPEND, "printf ID | dd of=mnt/t.csv conv=notrunc"])
    assert store.scan("t") == (TABLE if statuses[1] else TABLE.replace("id", "ID")) + "4,d\n"


def test_an_append_does_not_remake_a_dataset_that_is_renamed_while_it_waits(store, t, second):
    scripts = ["mv second/t second/u", "echo 4,d | tee -a mnt/t.csv"]
    refused = while_writers_wait(store, scripts)[1]
    assert store.scan("u") == TABLE + ("" if refused else "4,d\n")
    assert not t.exists()


def test_rmdir_drops_no_rows_that_overtake_it(store, mnt):
    (mnt / "d").mkdir()
    load = f"printf 'n\\n1\\n' | {COLFS} import store/d -"
    assert while_writers_wait(store, [load, "rmdir mnt/d"])[0] == 0
    assert store.scan("d") == "n\n1\n"


def test_clearing_prints_each_refusal_that_it_forgets(store, t):
    script = "for n in $(seq 200); do echo x$n > mnt/t/id; done 2>/dev/null || true"
    writer = subprocess.Popen(["bash", "-c", script], cwd=store.directory)
    printed = b""
    while writer.poll() is None:
        printed += colfs("errors", store.mnt, "--clear").stdout
    left = (store.mnt / ".errors").read_text().splitlines()
    assert all(Path(line.split("\t")[3]).exists() for line in left)
    assert printed.count(b"\n") + len(left) == 200


@pytest.mark.parametrize(
    "change", ["seq 7 9 > mnt/t/id", "seq 3 > mnt/t/more", "mv mnt/t/name mnt/t/label"]
)
def test_a_table_edited_in_place_undoes_no_change_to_a_column(store, t, change):
    file = os.open(store.mnt / "t.csv", os.O_WRONLY)
    os.write(file, b"ID")
    store.sh(change)
    changed = store.scan("t")
    assert_stale(os.close, file)
    assert store.scan("t") == changed


@pytest.mark.parametrize("dataset", ["d", "t"])
def test_a_new_empty_file_leaves_the_column_that_was_written_meanwhile(store, t, dataset):
    store.sh(f"mkdir mnt/d; cd mnt/{dataset}; flock n sh -c '{{ echo 1; echo 2; echo 3; }} > n'")
    assert (store.mnt / dataset / "n").read_text() == "1\n2\n3\n"
    colfs("errors", store.mnt)


def test_creating_a_blob_keeps_what_another_mount_wrote_to_it_meanwhile(store, files, second):
    store.sh("flock mnt/tree/files/a sh -c 'echo kept > second/tree/files/a'")
    assert (files / "a").read_text() == "kept\n"


def test_a_new_blobs_size_is_not_appended_to_another_mounts_file(store, files, second):
    file = os.open(files / "a", os.O_WRONLY | os.O_CREAT)
    os.ftruncate(file, 9)
    (second / "tree/files/a").write_text("kept")
    assert_stale(os.close, file)
    assert (files / "a").read_text() == "kept"


@pytest.mark.parametrize("text", ["", "old\n"])
def test_a_blobs_edit_in_place_undoes_nothing_of_another_mounts(store, files, second, text):
    (files / "a").touch()
    with open(files / "a") as _reader:
        (files / "a").write_text(text)
        file = os.open(files / "a", os.O_WRONLY)
        os.write(file, b"X")
        store.sh("echo more >> second/tree/files/a")
        assert_stale(os.close, file)
    assert (files / "a").read_text() == text + "more\n"


def test_a_scratch_file_is_stale_also_in_a_dataset_that_was_renamed(store, t, second):
    store.sh("cp mnt/t/name mnt/t/.new; mv second/t second/u")
    store.sh(SHIFT.replace("mnt/t", "mnt/u"))
    assert_stale(os.rename, store.mnt / "u/.new", store.mnt / "u/name")
    assert store.scan("u") == "id,name\n2,b\n3,c\n4,d\n"


def test_moving_a_column_aside_loses_no_row_that_overtakes_it(store, t):
    append = f"printf 'id,name\\n4,d\\n' | {COLFS} import store/t - --append"
    assert while_writers_wait(store, [append, "mv mnt/t/name mnt/t/name~"]) == [0, 0]
    # If the move won the lock after all, the append has made the column again.
    assert "d" in store.sh("cat mnt/t/name*").split()


def test_a_removed_scratch_file_is_not_taken_for_the_next_of_its_name(store, mnt):
    store.sh("exec 3> mnt/.a; rm mnt/.a; echo kept > mnt/.a; echo other > /dev/fd/3", status=None)
    assert (mnt / ".a").read_text() == "kept\n"
