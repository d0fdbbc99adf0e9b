"""Blob columns as directories: real tools work in them, and they behave as a plain one does."""

import errno
import mmap
import os
import random
import stat

import pytest
from harness import ROOT, colfs, run

LONG = os.environ.get("COLFS_LONG") == "1"


@pytest.fixture
def files(mnt):
    """An empty blob column."""
    (mnt / "d" / "files").mkdir(parents=True)
    return mnt / "d" / "files"


def describe(root, times=True):
    """Map each path below a directory to its mode, its bytes or target, and its time."""
    found = {}
    for directory, subdirectories, names in os.walk(root):
        for name in subdirectories + names:
            path = os.path.join(directory, name)
            status = os.lstat(path)
            content = None
            if stat.S_ISLNK(status.st_mode):
                content = os.fsencode(os.readlink(path))
            elif stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    content = file.read()
            assert content is None or len(content) == status.st_size, path
            found[os.path.relpath(path, root)] = (
                status.st_mode,
                content,
                status.st_mtime_ns if times else None,
            )
    return found


def assert_a_row_for_each_file(store, tree):
    paths = (store.mnt / "d" / "path").read_text().split("\n")[:-1]
    wanted = [path for path, (mode, _, _) in tree.items() if not stat.S_ISDIR(mode)]
    assert sorted(paths) == sorted(path.replace("\n", "\\n") for path in wanted)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The system's headers, and the kinds of file that they lack."""
    root = tmp_path_factory.mktemp("source") / "tree"
    run("cp", "-a", "/usr/include" if LONG else "/usr/include/linux", root)
    (root / "empty" / "deeper").mkdir(parents=True)
    (root / "private").mkdir(mode=0o700)
    (root / "link").symlink_to("private/key")
    (root / "dangling").symlink_to("/no/such/" + "x" * 300)
    made = {
        "private/key": (b"secret", 0o400),
        "run.sh": (b"#!/bin/sh\necho ran\n", 0o755),
        "nothing": (b"", 0o644),
        ".hidden": (b"dot", 0o600),
        "backup~": (b"tilde", 0o644),
        "table.csv": (b"a,b\n1\n", 0o644),
        "sp ace\nnew line é猫": (b"odd", 0o644),
        "n" * 255: (b"long", 0o644),
        "large": (random.Random(1).randbytes(3 << 20), 0o644),
    }
    for number, (name, (content, mode)) in enumerate(made.items()):
        (root / name).write_bytes(content)
        (root / name).chmod(mode)
        os.utime(root / name, ns=(0, 1_600_000_000_123_456_789 + number))
    os.link(root / "run.sh", root / "hard")
    return root


@pytest.mark.parametrize(
    "copy",
    [
        'cp -a "$SOURCE" mnt/d/tree',
        'rsync -a "$SOURCE/" mnt/d/tree',
        'tar -C "$SOURCE/.." --format=posix -c tree | tar -C mnt/d -xp',
    ],
    ids=["cp", "rsync", "tar"],
)
def test_a_copied_tree_matches_after_a_remount(store, mnt, source, copy):
    store.sh(f"mkdir mnt/d; {copy}", env={"SOURCE": str(source)})
    store.remount()
    expected = describe(source)
    assert describe(mnt / "d" / "tree") == expected
    assert_a_row_for_each_file(store, expected)
    assert run("rsync", "-ai", f"{source}/", mnt / "d" / "tree").stdout == b""
    assert store.sh("mnt/d/tree/run.sh") == "ran\n"
    colfs("errors", mnt)
    colfs("verify", mnt)


def test_git_works_inside(store, files):
    git = "git -C mnt/d/files -c user.name=a -c user.email=a@example.com"
    store.sh(
        f"""
        {git} init -q
        cp -r '{ROOT}/docs' mnt/d/files/
        {git} add .; {git} commit -qm one
        echo more >> mnt/d/files/docs/format.md
        {git} mv docs/guide.md moved.md; {git} commit -qam two
        {git} gc -q; {git} checkout -q HEAD~
        """
    )
    store.remount()
    assert store.sh(f"{git} fsck --full; {git} status --short") == ""
    store.sh(f"diff -r '{ROOT}/docs' mnt/d/files/docs")
    assert_a_row_for_each_file(store, describe(files))


def random_change(rng, plain):
    """A change to make in any directory, which in `plain` mostly succeeds."""
    present = sorted(str(path.relative_to(plain)) for path in plain.rglob("*")) or ["a"]
    directories = [path for path in present if (plain / path).is_dir() and len(path) < 5]

    def pick(odds_of_present):
        if rng.random() < odds_of_present:
            return rng.choice(present)
        return os.path.join(rng.choice(["", *directories]), rng.choice("abcde"))

    path, other = pick(0.9), pick(0.2)
    data = rng.randbytes(rng.choice([0, 1, 100, 5000, 300_000 if rng.random() < 0.1 else 10]))
    offset, mode = rng.randrange(9000), rng.choice([0o700, 0o755, 0o711])

    def write(file, flags, at=0):
        fd = os.open(file, os.O_WRONLY | os.O_NOFOLLOW | flags, 0o644)
        try:
            os.lseek(fd, at, os.SEEK_SET)
            os.write(fd, data)
        finally:
            os.close(fd)

    return rng.choice(
        [
            lambda root: write(root / other, os.O_CREAT | os.O_TRUNC),
            lambda root: write(root / other, os.O_CREAT | os.O_EXCL),
            lambda root: write(root / path, os.O_CREAT | os.O_APPEND),
            lambda root: write(root / path, 0, offset),
            lambda root: os.truncate(root / path, offset),
            lambda root: os.rename(root / path, root / other),
            lambda root: os.rename(root / path, root / other),
            lambda root: os.unlink(root / path),
            lambda root: os.mkdir(root / other),
            lambda root: os.rmdir(root / path),
            lambda root: os.symlink("nowhere/" + path, root / other),
            lambda root: os.chmod(root / path, mode),
        ]
    )


def outcome(change, root):
    try:
        change(root)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "done"


@pytest.mark.parametrize("seed", range(20 if LONG else 2))
def test_random_changes_match_a_plain_directory(store, files, seed):
    rng = random.Random(seed)
    plain = store.directory / "plain"
    plain.mkdir()
    history, outcomes = {}, []
    for step in range(1, 801):
        change = random_change(rng, plain)
        outcomes.append(outcome(change, plain))
        assert outcome(change, files) == outcomes[-1], step
        if step % 300 == 0:
            store.remount()
        if step % 50 == 0:
            expected = history[store.version("d")] = describe(plain, times=False)
            assert describe(files, times=False) == expected, step
            assert_a_row_for_each_file(store, expected)
    assert outcomes.count("done") > 300
    for version, expected in history.items():
        assert describe(files.parent / f".versions/{version}/files", times=False) == expected
    colfs("verify", store.path)


def test_a_file_reads_while_it_is_written_and_after_it_is_unlinked(files):
    with open(files / "a", "wb", buffering=0) as writer:
        writer.write(b"so far")
        assert (files / "a").read_bytes() == b"so far"
        assert os.listdir(files) == ["a"]
    with open(files / "a", "rb") as reader:
        (files / "a").unlink()
        assert os.listdir(files) == []
        assert reader.read() == b"so far"


def test_several_processes_write_at_once(store, files):
    store.sh(
        """
        cd mnt/d/files
        for p in 1 2 3 4; do
            for n in {1..30}; do echo $p.$n >> log; echo $n > $p.$n; mv $p.$n $p-$n; done &
        done
        wait
        """
    )
    store.remount()
    lines = [f"{p}.{n}" for p in range(1, 5) for n in range(1, 31)]
    assert sorted((files / "log").read_text().split()) == sorted(lines)
    assert len(os.listdir(files)) == len(lines) + 1
    assert_a_row_for_each_file(store, describe(files))


def test_a_mapped_file_reads_and_writes(store, files):
    (files / "a").write_bytes(b"." * 10_000)
    with open(files / "a", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        assert mapped[9_990:] == b"." * 10
        mapped[5_000:5_003] = b"new"
    store.remount()
    assert (files / "a").read_bytes() == b"." * 5_000 + b"new" + b"." * 4_997


def test_times_keep_their_nanoseconds_also_before_1970(store, files):
    times = {"old": -1_234_567_890_123, "new": 4_000_000_000_000_000_001}
    for name, time in times.items():
        (files / name).touch()
        os.utime(files / name, ns=(time, time))
    store.remount()
    assert {name: (files / name).stat().st_mtime_ns for name in times} == times


def test_making_or_removing_a_name_sets_the_time_of_its_directory(files):
    for change in ((files / "a").touch, lambda: (files / "a").rename(files / "b")):
        os.utime(files, (1, 1))
        change()
        assert files.stat().st_mtime > 1


def test_names_that_sort_around_a_slash_stay_in_their_directories(store, files):
    names = ["a", "a b", "a.b", "a0", "a\x01"]
    for name in names:
        (files / name / "x").mkdir(parents=True)
        (files / name / "x" / "y").write_text(name)
    (files / "a").rename(files / "z")
    assert sorted(os.listdir(files)) == sorted(["z", *names[1:]])
    assert [(files / name / "x" / "y").read_text() for name in ["z", *names[1:]]] == names


@pytest.mark.parametrize(
    ("name", "code"), [(b"caf\xe9", errno.EILSEQ), (b"n" * 256, errno.ENAMETOOLONG)]
)
def test_a_name_that_cannot_be_a_path_is_refused_at_once(files, name, code):
    with pytest.raises(OSError) as refusal:
        os.open(bytes(files) + b"/" + name, os.O_CREAT | os.O_WRONLY)
    assert refusal.value.errno == code
    assert os.listdir(files) == []


def test_a_rename_that_would_make_a_path_too_long_changes_nothing(store, files):
    deep = "/".join(["d" * 250] * 16)
    store.sh(f"cd mnt/d/files; mkdir -p a/{deep}; cd a; echo kept > {deep}/f")
    with pytest.raises(OSError) as refusal:
        (files / "a").rename(files / ("b" * 200))
    assert refusal.value.errno == errno.ENAMETOOLONG
    assert store.sh(f"cd mnt/d/files/a; cat {deep}/f") == "kept\n"


def test_a_large_directory_lists_and_moves_whole(store, files):
    names = [f"{number:04}-{'x' * 100}" for number in range(1500)]
    (files / "from").mkdir()
    for name in names:
        (files / "from" / name).touch()
    (files / "from").rename(files / "to")
    assert sorted(os.listdir(files / "to")) == names
    assert (files.parent / "path").read_text().split() == [f"to/{name}" for name in names]


def test_each_closed_file_is_one_small_version(store, files):
    rng = random.Random(4)
    (files / "first").touch()
    version = store.version("d")
    store.unmount()
    before = store.size()
    store.mount()
    for number in range(500):
        (files / f"IMG_{number:04}.jpg").write_bytes(rng.randbytes(1000))
    store.unmount()
    assert store.version("d") == version + 500
    assert store.size() - before - 500 * 1000 <= 500_000


def test_a_file_that_was_opened_but_not_read_shows_a_later_write(store, files):
    (files / "a").write_bytes(b"old" * 5000)
    store.remount()
    with open(files / "a", "rb", buffering=0) as reader:
        with open(files / "a", "r+b") as writer:
            writer.write(b"new")
            writer.truncate(9)
        assert reader.read() == b"newoldold"
