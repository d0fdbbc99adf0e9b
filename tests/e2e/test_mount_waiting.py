"""While a writer holds the turn and never gives it up, readers go on and waiters can be stopped."""

import fcntl
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import COLFS, TIMEOUT, colfs, run
from test_mount import needs_root, wait_until

TABLE = "a,b\n1,2\n"


@pytest.fixture
def t(store, files):
    (store.mnt / "t.csv").write_text(TABLE)
    (files / "log").write_text("old\n")
    return store.mnt / "t"


@contextmanager
def turn_held(store):
    """Gives a function that starts scripts, and returns once they all wait for the turn."""
    jobs = []

    def queue(*scripts):
        jobs.extend(subprocess.Popen(["sh", "-c", s], cwd=store.directory) for s in scripts)
        wait_until(lambda: len(waiting.findall(Path("/proc/locks").read_text())) >= len(jobs))
        return jobs[-1]

    try:
        with open(store.path / "lock", "r+b") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX, 1)
            waiting = re.compile(rf"->.*:{os.fstat(lock.fileno()).st_ino} ")
            yield queue
    finally:
        for job in jobs:
            job.wait(TIMEOUT)


@pytest.mark.parametrize(
    "change, look",
    [
        ("rm mnt/t/b", "ls mnt/t"),
        ("mkdir mnt/new", "ls mnt"),
        ("mv mnt/tree/files/log mnt/tree/files/x", "ls mnt/tree/files"),
    ],
)
def test_a_change_that_locks_a_directory_gives_way_to_its_readers(store, t, change, look):
    before = store.sh(look)
    with turn_held(store) as queue:
        job = queue(change)
        assert store.sh(look) == before
        assert job.wait(TIMEOUT) == 1
    assert "try again" in (store.mnt / ".errors").read_text()


def test_readers_go_on_beside_hundreds_of_waiting_writers(store, t):
    with turn_held(store) as queue:
        queue(*(f"echo > mnt/tree/files/{number}" for number in range(270)))
        assert store.sh("cat mnt/t.csv") == TABLE
    assert len(os.listdir(store.mnt / "tree/files")) == 271


def test_a_file_can_be_read_while_its_commit_waits(store, t):
    with turn_held(store) as queue:
        queue("echo new >> mnt/tree/files/log")
        assert store.sh("cat mnt/tree/files/log", timeout=20) == "old\nnew\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("script", ["echo 3,4 >> mnt/t.csv", "exec rm mnt/t/b"])
def test_a_signal_ends_a_wait_and_commits_nothing(store, t, script, number):
    with turn_held(store) as queue:
        job = queue(script)
        job.send_signal(number)
        assert job.wait(TIMEOUT) != 0
    store.unmount()
    assert store.scan("t") == TABLE


@pytest.mark.parametrize("tool", ["mv", "ln"])
def test_stopping_a_rename_or_link_costs_the_files_writer_nothing(store, t, files, tool):
    with turn_held(store) as queue:
        script = "exec > mnt/tree/files/new; echo one; echo >&2; read line; echo two"
        writer = subprocess.Popen(
            ["sh", "-c", script], cwd=store.directory, stdin=subprocess.PIPE, stderr=subprocess.PIPE
        )
        writer.stderr.readline()
        job = queue(f"exec {tool} mnt/tree/files/new mnt/tree/files/other")
        job.terminate()
        assert job.wait(TIMEOUT) != 0
    writer.communicate(b"\n", TIMEOUT)
    assert (files / "new").read_text() == "one\ntwo\n"


def test_a_rename_that_is_stopped_leaves_the_scratch_file_that_it_would_replace(store, t):
    (t / "b~").write_text("kept")
    with open(t / "b~") as reader:
        with turn_held(store) as queue:
            job = queue("exec mv mnt/t/b mnt/t/b~")
            job.terminate()
            assert job.wait(TIMEOUT) != 0
        assert (t / "b~").read_text() == "kept"
        os.rename(t / "b", t / "b~")
        assert (reader.read(), (t / "b~").read_text()) == ("kept", "2\n")
    assert os.listdir(t) == ["a", "b~"]


def test_a_call_that_is_repeated_after_an_interruption_fails_for_good(store, t, files):
    code = (
        "import os, signal; signal.signal(signal.SIGINT, lambda *_: None); "
        "f = os.open('mnt/tree/files/log', os.O_WRONLY); os.write(f, b'new'); os.fsync(f)"
    )
    with turn_held(store) as queue:
        job = queue(f'exec {sys.executable} -Sc "{code}" 2> said')
        job.send_signal(signal.SIGINT)
        assert job.wait(TIMEOUT) == 1
    assert "Input/output error" in (store.directory / "said").read_text()
    assert (files / "log").read_text() == "old\n"


def test_a_signal_that_a_program_lives_on_after_costs_no_write(store, t):
    with turn_held(store) as queue:
        queue("trap : USR1; echo 3,4 >> mnt/t.csv").send_signal(signal.SIGUSR1)
        queue("echo 5,6 >> mnt/t.csv")
    assert sorted((t / "a").read_text().split()) == ["1", "3", "5"]


@needs_root
def test_unmount_does_not_wait_for_another_namespace(store, t):
    with subprocess.Popen(
        ["unshare", "-m", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as other:
        other.stdin.write(b"\n")
        other.stdout.readline()
        said = colfs("unmount", store.mnt).stderr
    assert b"still mounted" in said


@needs_root
def test_appends_from_outside_the_daemons_namespace_all_land(store):
    command = ["env", "LSAN_OPTIONS=detect_leaks=0", "unshare", "--pid", "--fork", "--kill-child"]
    store.load("t", TABLE)
    mount = [COLFS, "mount", "-f", store.path, store.mnt]
    with subprocess.Popen([*command, *mount]) as daemon:
        try:
            wait_until((store.mnt / ".help").exists)
            store.sh("""mkdir -p mnt/d/f
                seq 60 | xargs -P4 -I{} sh -ec \
                    'echo {},0 >> mnt/t.csv; cat mnt/t/a; echo {} >> mnt/d/f/log'""")
            assert len((store.mnt / "t/a").read_text().split()) == 61
            assert len((store.mnt / "d/f/log").read_text().split()) == 60
            store.unmount()
        finally:
            daemon.kill()


@needs_root
def test_a_bind_mount_of_a_dataset_stands_for_that_dataset(store, t):
    script = """mkdir b; mount --bind mnt/t b; colfs scan b
        printf 'x\n1\n' | colfs import b/tree - && exit 1; colfs scan mnt/tree --count"""
    assert run("unshare", "-m", "sh", "-ec", script, cwd=store.directory).stdout.decode() == (
        TABLE + "1\n"
    )


@needs_root
def test_a_store_on_a_read_only_disk_refuses_writes_at_the_open(store):
    store.load("t", TABLE)
    script = """mount --bind -o ro store store; colfs mount store mnt; cat mnt/t.csv
        (exec 3>> mnt/t.csv) 2>&1 || :; colfs unmount mnt"""
    shown = run("unshare", "-m", "sh", "-ec", script, cwd=store.directory).stdout.decode()
    assert shown.startswith(TABLE) and "Read-only" in shown
