"""Release 0.1.0 beside this build. It is built from Git's history, into build-released/.

COLFS_RELEASED may name a directory that has its `colfs` and `libcolfs.so` instead.
"""

import contextlib
import fcntl
import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import counter
import pytest
from harness import COLFS, ROOT, TIMEOUT, colfs, run
from samples import noise, rows

COMMIT = "4b11b08"
BUILD_SECONDS = 1800


def released_file(name):
    return run("git", "-C", ROOT, "show", f"{COMMIT}:{name}").stdout.decode()


def build_release(folder):
    source, build = folder / "source", folder / "build"
    source.mkdir(exist_ok=True)
    run("tar", "-xC", source, input=run("git", "-C", ROOT, "archive", COMMIT).stdout)
    run("cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", build, "--parallel", os.cpu_count(), timeout=BUILD_SECONDS)


@pytest.fixture(scope="module")
def old():
    """The released command."""
    known = (
        shutil.which("git")
        and not run("git", "-C", ROOT, "cat-file", "-e", COMMIT, status=None).returncode
    )
    if not known:
        pytest.skip(f"NOT RUN: the compatibility tests need commit {COMMIT} of Git's history")
    if given := os.environ.get("COLFS_RELEASED"):
        return Path(given).resolve() / "colfs"
    folder = ROOT / "build-released"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            build_release(folder)
            (folder / "done").touch()
    return folder / "build/colfs"


@pytest.fixture(scope="module")
def header(old, tmp_path_factory):
    folder = tmp_path_factory.mktemp("include")
    (folder / "colfs.h").write_text(released_file("src/include/colfs.h"))
    return folder


@contextlib.contextmanager
def mounted(command, store, kill=False):
    daemon = subprocess.Popen([command, "mount", store.path, store.mnt, "-f"])
    try:
        deadline = time.monotonic() + TIMEOUT
        while not os.path.ismount(store.mnt):
            assert daemon.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        yield daemon
    finally:
        if kill:
            daemon.kill()
            daemon.wait()
        run("fusermount3", "-uz", store.mnt, status=None)
        daemon.wait(TIMEOUT)


def format_of(store):
    return json.loads(colfs("info", store.path, "--json").stdout)["format"]


def stored_bytes(store):
    files = [path for path in store.path.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in files if not path.name.endswith("-shm")}


def every_version(mnt):
    found = {}
    for version in mnt.glob("[!.]*/.versions/*"):
        found[version] = (version / ".rows.jsonl").read_bytes()
        for path in version.rglob("*"):
            content = (
                os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            )
            found[path] = content
    return found


@pytest.mark.parametrize("kill", [False, True])
def test_every_version_that_it_wrote_reads_the_same_before_and_after_migration(old, store, kill):
    (store.directory / "large").write_bytes(noise(1, 400_000))
    with mounted(old, store, kill):
        (store.mnt / "t.csv").write_text(rows(0, 9000))
        store.sh(f"""
            echo 9000,last >> mnt/t.csv; sed -i s/n1/m1/ mnt/t/name
            {old} delete mnt/t --where id.lt.50; mv mnt/t/name mnt/t/label
            mkdir -p mnt/pets/photos/dogs; cd mnt/pets/photos
            cp ../../../large dogs/rex; echo more >> dogs/rex; echo meow > tom; ln -s tom link
            mv tom dogs/tom; printf 'path,kind\\ndogs/rex,dog\\n' > ../../pets.csv""")
        written = every_version(store.mnt)
    assert len(written) > 40 and (store.path / "manifest.db-wal").exists() == kill
    assert every_version(store.mount()) == written
    colfs("verify", store.path)
    assert format_of(store) == 1
    store.load("other", rows(0, 3))
    assert format_of(store) == 2 and (store.mnt / "other.csv").read_text() == rows(0, 3)
    assert written.items() <= every_version(store.remount()).items()
    colfs("verify", store.path)


def test_a_reader_of_format_1_follows_what_the_release_writes(old, store):
    run(old, "import", store.path / "t", "-", input=rows(0, 3))
    mnt = store.mount("--read-only")
    for count in 4, 9000:
        run(old, "import", store.path / "t", "-", input=rows(0, count))
        assert (mnt / "t.csv").read_text() == rows(0, count)


@pytest.mark.parametrize(
    "action",
    [
        "sed -i s/n/m/ mnt/t/name",
        "rm -r mnt/t",
        "rm -r mnt/p/files",
        "rm -r mnt/p/files/sub",
        "sed -i s/a/b/ mnt/p/files/sub/a",
        "echo new > mnt/p/files/x; mv mnt/p/files/x mnt/p/files/y",
    ],
)
def test_restore_undoes_what_the_release_would_have(old, store, action):
    with mounted(old, store):
        (store.mnt / "t.csv").write_text(rows(0, 3))
        store.sh("mkdir -p mnt/p/files/sub; for f in a b; do echo $f > mnt/p/files/sub/$f; done")
        store.sh(action)
    shutil.copytree(store.path, store.directory / "twin")
    name = "t" if "mnt/t" in action else "p"
    run(old, "restore", store.directory / "twin" / name)
    colfs("restore", store.path / name)
    logs = [colfs("log", path / name).stdout for path in (store.path, store.directory / "twin")]
    new, released = (re.search(rb"restore\tversion \d+", log)[0] for log in logs)
    assert new == released


def assert_migration_is_refused(store, pid):
    said = colfs("import", store.path / "u", "-", input="a\n1\n", status=1).stderr.decode()
    assert f"process {pid} " in said and "format 2" in said
    assert store.scan("t") == rows(0, 3) and format_of(store) == 1


def test_migration_is_refused_by_name_beside_a_released_program(old, header, store):
    run(old, "import", store.path / "t", "-", input=rows(0, 3))
    with mounted(old, store) as daemon:
        assert_migration_is_refused(store, daemon.pid)
    program = counter.build(store.directory / "counter", header, old.parent)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program, "idle", store.path / "t"], **pipes) as reader:
        assert reader.stdout.readline() == b"open\n"
        assert_migration_is_refused(store, reader.pid)
    with contextlib.closing(sqlite3.connect(store.path / "manifest.db")) as db:
        db.execute("SELECT * FROM dataset").fetchall()
        assert_migration_is_refused(store, os.getpid())
    with open(store.mount() / "t.csv") as held:
        store.load("u", "a\n1\n")
        assert held.read() == rows(0, 3) and format_of(store) == 2


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("first", ["released", "new"])
def test_the_release_refuses_format_2_by_name_and_leaves_it_untouched(old, store, first, kill):
    run(old if first == "released" else COLFS, "import", store.path / "t", "-", input=rows(0, 3))
    with mounted(COLFS, store, kill):
        (store.mnt / "t.csv").write_text(rows(0, 9000))
    before, table = stored_bytes(store), store.path / "t"
    assert (store.path / "manifest.db-wal" in before) == kill
    for command in ["scan", table], ["import", table, "-"], ["vacuum", store.path, "--keep", "1"]:
        assert b"format version 2" in run(old, *command, input="a\n1\n", status=1).stderr
        assert stored_bytes(store) == before
    assert store.scan("t") == rows(0, 9000)


def test_a_program_compiled_against_its_header_runs_on_this_library(old, header, store):
    program, table = counter.build(store.directory / "counter", header), store.path / "t"
    released = counter.build(store.directory / "released", header, old.parent)
    needs = [re.search(rb"libcolfs\.so\S*", run("ldd", p).stdout)[0] for p in (program, released)]
    assert needs[0] == needs[1]
    run(released, "write", table, 10)
    assert run(program, "sum", table, "id.ge.8").stdout == b"10 17\n"
    run(program, "write", table, 9)
    run(program, "commit", table, 10_000)
    assert run(program, "sum", table, "id.lt.10").stdout == b"10019 126\n"


def test_its_guide_prints_the_same(old, store):
    store.mounted = True
    session = "".join(re.findall("```console\n(.*?)```", released_file("docs/guide.md"), re.DOTALL))
    steps = re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]
    assert len(steps) > 30
    for step in steps:
        command, shown = step.split("\n", 1)
        assert store.sh(command) == shown, command
