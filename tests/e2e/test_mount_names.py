"""The mount's names for tags, times, merges and views, and what file tools expect of its files."""

import errno
import fcntl
import os
import select
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from harness import TIMEOUT, colfs

TABLE = "id,city,fare\n1,Oslo,10\n2,Lima,20\n3,Oslo,30\n4,Rome,40\n"


@pytest.fixture
def t(mnt):
    (mnt / "t.csv").write_text(TABLE)
    return mnt / "t"


def lines(path):
    return path.read_text().split()


def test_a_tag_is_a_symlink_and_a_name_for_its_version(store, t):
    store.sh("cd mnt/t; seq 5 8 > id; ln -s ../.versions/1 .tags/first; colfs tag . last")
    assert {tag.name: os.readlink(tag) for tag in (t / ".tags").iterdir()} == {
        "first": "../.versions/1",
        "last": "../.versions/2",
    }
    assert lines(t / ".tags/first/id") == lines(t / ".versions/first/id") == list("1234")
    assert sorted(os.listdir(t / ".versions")) == ["1", "2"]
    store.sh("cd mnt/t/.tags; ! ln -sT ../.versions/2 first; ln -sfn ../.versions/last first")
    assert lines(t / ".versions/first/id") == list("5678")
    store.sh("cd mnt/t/.tags; rm last; ! ln -s /etc x; ! ln -s ../.versions/9 y; ! touch z")
    assert os.listdir(t / ".tags") == ["first"]
    assert not (t / ".versions/last").exists()
    assert store.version("t") == 2


def test_the_files_of_a_tag_follow_it_back_to_an_older_version(store, files):
    script = """cd mnt/tree; echo old > files/a; colfs tag . was; echo new > files/a
        ln -s ../.versions/@2999-01-01 .tags/v; cat .versions/v/files/a
        ln -sfn ../.versions/was .tags/v; cat .versions/v/files/a"""
    assert store.sh(script).split()[-2:] == ["new", "old"]


def test_a_time_names_the_version_that_was_newest(t):
    assert lines(t / ".versions/@2999-01-01T18:00/id") == list("1234")
    assert not (t / ".versions/@2001-01-01").exists()


@pytest.mark.parametrize("copy", ["cp", "mv", "rsync"])
def test_a_table_copied_to_a_key_is_merged(store, t, copy):
    store.sh(f"printf 'id,fare\n2,25\n9,90\n' > fixes.csv; {copy} fixes.csv mnt/t/.merge/id/")
    assert store.scan("t") == TABLE.replace("20", "25") + "9,,90\n"
    assert store.version("t") == 2
    assert os.listdir(t / ".merge/id") == []
    assert os.listdir(t) == ["id", "city", "fare"]


def test_a_merge_with_a_bad_key_changes_nothing(store, t):
    store.sh("printf 'city,fare\nOslo,1\n' > f.csv; ! cp f.csv mnt/t/.merge/city/")
    store.sh("! cp f.csv mnt/t/.merge/town/; ! rmdir mnt/t/.merge/id mnt/t/.merge")
    errors = (store.mnt / ".errors").read_text()
    assert "Oslo" in errors and "town" in errors
    assert store.version("t") == 1


def test_a_column_is_written_through_predicates(store, t):
    store.sh("""cd mnt/t/.where/city=Oslo; awk '{print $1 + 1}' fare > fare
        cd .or/id=4; seq 3 > rank; colfs errors ../../../../..""")
    assert lines(t / "fare") == ["11", "20", "31", "40"]
    assert lines(t / "rank") == ["1", "\\N", "2", "3"]


@pytest.mark.parametrize(
    "script",
    [
        "seq 3 > .where/city=Oslo/fare",
        "echo 1 | dd of=.where/city=Oslo/fare",
        "echo 1 >> .where/city=Oslo/fare",
        "rm .where/city=Oslo/fare",
        "seq 2 > .where/city=Oslo/.x",
        "seq 2 > .versions/1/.where/city=Oslo/fare",
        "seq 2 > .where/city=Oslo/.versions/1/fare",
        "seq 2 > .range/1-2/fare",
    ],
)
def test_a_view_takes_no_other_write(store, t, script):
    store.sh(f"cd mnt/t; ! {{ {script}; }}")
    assert store.version("t") == 1


def test_a_write_through_a_view_is_stale_once_its_rows_may_differ(store, t):
    file = os.open(t / ".where/city=Oslo/fare", os.O_WRONLY | os.O_TRUNC)
    os.write(file, b"1\n2\n")
    (t / "city").write_text("Lima\nOslo\nLima\nOslo\n")
    with pytest.raises(OSError, match="Stale"):
        os.close(file)


def test_each_view_takes_the_rows_of_the_one_before(t):
    assert lines(t / ".where/city=Lima/.or/fare.gt.30/id") == ["2", "4"]
    assert lines(t / ".where/city=Oslo/.range/2-2/id") == ["3"]
    assert lines(t / ".range/2-4/.where/city=Oslo/id") == ["3"]
    assert len(lines(t / ".sample/2,7/id")) == 2
    assert "Oslo" in (t / ".stats").read_text()
    assert "Oslo" not in (t / ".where/id=2/.stats").read_text()
    assert not any((t / name).exists() for name in (".or", ".range/1-2/.or", ".range/1-2/id=1"))


def test_a_nested_mount_infers_lists_that_can_be_searched(store):
    mnt = store.mount("--nested")
    (mnt / "v.jsonl").write_text(
        '{"n":1,"v":[1.0,0.0]}\n{"n":2,"v":[0.0,1.0]}\n{"n":3,"v":[0.9,0.1]}\n'
    )
    (mnt / "v/tags").write_text('["a"]\n[]\n["a","b"]\n')
    assert "list<string>" in (mnt / "v/.schema").read_text()
    assert lines(mnt / "v/.near/v,2,n=1/n") == ["1", "3"]


def test_a_table_reads_and_writes_as_parquet(store, t):
    assert pq.read_table(t / ".where/city.eq.Oslo/.rows.parquet")["id"].to_pylist() == [1, 3]
    store.sh("cp mnt/t.parquet mnt/u.parquet")
    assert store.scan("u") == TABLE


def test_looking_for_a_project_in_a_view_is_no_refusal(store, t):
    store.sh("cd mnt/t/.where/id=1; ! git status; ! test -e package.json")
    colfs("errors", store.mnt)


def test_a_column_has_the_time_of_its_own_last_change(t):
    before = {name: (t / name).stat().st_mtime_ns for name in ("id", "fare")}
    (t / "fare").write_text("1\n2\n3\n4\n")
    assert (t / "id").stat().st_mtime_ns == before["id"]
    assert (t / "fare").stat().st_mtime_ns > before["fare"]


@pytest.mark.parametrize(
    "name, first, added", [("t/id", "4", "5"), ("t.csv", "4,Rome,40", "5,X,1")]
)
def test_tail_shows_each_appended_row_once(store, t, name, first, added):
    def next_line():
        assert select.select([tail.stdout], [], [], TIMEOUT)[0]
        return tail.stdout.readline().decode().strip()

    command = ["tail", "-n1", "-s0.02", "-F", store.mnt / name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as tail:
        try:
            assert next_line() == first
            store.sh("echo 5,X,1 >> mnt/t.csv")
            assert next_line() == added
            (store.mnt / "t.csv").write_text("id\n" + "777\n" * 50)
            assert next_line() in ("id", "777")
        finally:
            tail.kill()


def test_a_listing_has_the_inode_numbers_that_stat_gives(store, t):
    store.sh("cd mnt/t; mkdir -p f/d; echo > f/a; mv f/a f/b; echo > f/a; echo > .x; colfs tag . v")
    for directory in (store.mnt, t, t / "f", t / ".tags", t / ".select/fare,id", t / ".versions"):
        for entry in os.scandir(directory):
            assert entry.inode() == os.lstat(entry.path).st_ino, entry.path


def test_mknod_and_fallocate_make_ordinary_files(files):
    os.mknod(files / "a", 0o100640)
    assert (files / "a").stat().st_mode == 0o100640
    with open(files / "a", "r+b") as file:
        file.write(b"head")
        file.flush()
        os.posix_fallocate(file.fileno(), 2, 8)
    assert (files / "a").read_bytes() == b"head" + bytes(6)


def is_free(path, call, *region):
    """Whether another process can take an exclusive lock."""
    code = (
        f"import fcntl; fcntl.{call}(open({str(path)!r}, 'a'), "
        f"fcntl.LOCK_EX | fcntl.LOCK_NB, *{region})"
    )
    done = subprocess.run([sys.executable, "-Sc", code], capture_output=True, timeout=TIMEOUT)
    assert done.returncode == 0 or f"Errno {errno.EAGAIN}".encode() in done.stderr
    return done.returncode == 0


@pytest.mark.parametrize("call", ["flock", "lockf"])
@pytest.mark.parametrize("name", ["t/id", "t.csv", "t/files/a"])
def test_a_lock_holds_by_name_across_a_commit(store, t, name, call):
    store.sh("mkdir mnt/t/files; echo > mnt/t/files/a")
    with open(store.mnt / name) as file:
        getattr(fcntl, call)(file, fcntl.LOCK_SH)
        store.sh("seq 5 9 > mnt/t/id; echo more >> mnt/t/files/a")
        assert not is_free(store.mnt / name, call)
        getattr(fcntl, call)(file, fcntl.LOCK_UN)
        assert is_free(store.mnt / name, call)


def test_a_range_is_locked_apart_from_the_rest(files):
    with open(files / "a", "w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 30)
        fcntl.lockf(file, fcntl.LOCK_UN, 10, 10)
        free = [is_free(files / "a", "lockf", 10, start) for start in (0, 10, 20, 30)]
    assert free == [False, True, False, True]
    assert is_free(files / "a", "lockf")


def test_workers_that_wait_for_a_lock_lose_no_update(store, mnt):
    store.sh("""printf 'n\n0\n' > mnt/c.csv; cd mnt/c
        add() { for i in 1 2 3 4 5; do flock n sh -c 'expr $(cat n) + 1 > n'; done; }
        add & add & add; wait; flock n sh -c '! flock -w 0.05 n true'""")
    assert lines(mnt / "c/n") == ["15"]


@pytest.mark.parametrize(
    "change", ["colfs restore store/tree", "colfs delete store/tree --where path=b"]
)
def test_names_that_the_kernel_has_cached_go_when_another_process_commits(store, files, change):
    (files / "a").write_text("a")
    (files / "b").write_text("b")
    held = os.open(files, os.O_RDONLY)
    for _ in range(2):
        assert os.listdir(held) == ["a", "b"] and (files / "b").exists()
    store.sh(change)
    assert not (files / "b").exists()
    assert os.listdir(held) == os.listdir(files) == ["a"]
    colfs("restore", store.path / "tree")
    assert os.listdir(held) == os.listdir(files) == ["a", "b"]
    os.close(held)


def test_a_cached_listing_follows_the_mounts_own_changes(store, files):
    names = set()
    for number in range(300):
        (files / f"{number:0100}").touch()
        names.add(f"{number:0100}")
        if number % 50 == 0:
            assert set(os.listdir(files)) == set(os.listdir(files)) == names
    os.listdir(files)
    for entry in os.scandir(files):
        os.unlink(entry.path)
        names.remove(entry.name)
        assert len(os.listdir(files)) == len(names)
    assert not names


def test_a_view_of_files_follows_the_mounts_own_changes(files):
    views = [files.parent / name / "files" for name in (".select/files", ".where/path.notnull")]
    for text in ("a", "bb", "ccc"):
        (files / "same").write_text(text)
        (files / text).touch()
        for view in views:
            assert (view / "same").read_text() == text
            assert os.listdir(view) == os.listdir(files)


def test_a_blobs_ctime_is_that_of_its_commit_from_the_close_on(store, files):
    (files / "a").write_text("old")
    before = (files / "a").stat().st_ctime_ns
    with open(files / "a", "wb", buffering=0) as file:
        file.write(b"new")
        os.utime(file.fileno(), (1, 1))
    after = (files / "a").stat().st_ctime_ns
    store.remount()
    assert before < after == (files / "a").stat().st_ctime_ns


def test_a_new_blobs_attributes_follow_its_writes(store, files):
    with open(files / "a", "wb", buffering=0) as file, open(files / "empty", "wb") as empty:
        assert os.fstat(file.fileno()).st_size == os.fstat(empty.fileno()).st_size == 0
        with open(files / "a", "ab") as other:
            other.write(b"more")
        assert os.fstat(file.fileno()).st_size == 4
    times = [(files / name).stat().st_ctime_ns for name in ("a", "empty")]
    store.remount()
    assert times == [(files / name).stat().st_ctime_ns for name in ("a", "empty")]


def test_every_directory_survives_a_change_of_its_mode_and_time(store, t):
    store.sh("for d in mnt mnt/t mnt/t/.tags mnt/t/.merge/id; do touch $d; chmod 755 $d; done")
    store.sh("mkdir tables; cp mnt/t.csv tables/u.csv; cp -a tables/. mnt/; rsync -a tables/ mnt/")
    assert store.scan("t") == (store.mnt / "u.csv").read_text() == TABLE
