"""A daemon that is killed at any instant loses no write that it acknowledged."""

import os
import random
import signal
import time
from pathlib import Path

import pytest
from harness import TIMEOUT, colfs
from workload import (
    Appends,
    ColumnWrites,
    Crew,
    FileReplacements,
    FileWrites,
    Imports,
    begin,
    inside,
    start_daemon,
)

KILLS = 200 if os.environ.get("COLFS_LONG") else 8
KILLS_PER_VACUUM = 4


def kill_under(writers, store, daemon, delay):
    """The delay counts from when all have written, so a slow machine kills no idle daemon."""
    crew = Crew(store.mnt)
    try:
        for writer in writers:
            crew.add(writer.dataset, writer.advance)
        deadline = time.monotonic() + TIMEOUT
        while crew.is_whole() and not all(crew.rounds().values()):
            assert time.monotonic() < deadline, crew.rounds()
            time.sleep(0.005)
        time.sleep(delay)
        assert daemon.poll() is None
    finally:
        crew.expect_errors()
        daemon.kill()
        failed = crew.stop()
    assert failed == []
    assert daemon.wait() == -signal.SIGKILL


def resume(writer):
    """The one write that was under way may have landed, but only whole."""
    done = writer.acknowledged.value
    writer.acknowledged.value = writer.check(done)
    assert writer.acknowledged.value in (done, done + 1), writer.dataset


def test_a_killed_daemon_loses_no_acknowledged_write(store):
    rng = random.Random(9)
    appends = Appends()
    writers = [appends, ColumnWrites(), Imports(), FileWrites(), FileReplacements()]
    daemon = start_daemon(store)
    begin(store, writers)
    for kill in range(1, KILLS + 1):
        kill_under(writers, store, daemon, rng.uniform(0, 0.15))
        # The mount and the command take turns at being the first to open what was left.
        if kill % 2:
            colfs("verify", store.path)
        daemon = start_daemon(store)
        with inside(store.mnt):
            for writer in writers:
                resume(writer)
        if kill % 2 == 0:
            colfs("verify", store.path)
        if kill % KILLS_PER_VACUUM == 0:
            appends.trim(store)
            colfs("compact", store.path / appends.dataset)
            colfs("vacuum", store.path, "--keep", "1")
    colfs("errors", store.mnt)
    store.unmount()
    assert daemon.wait(TIMEOUT) == 0
    colfs("verify", store.path)
    assert os.listdir(store.mnt) == os.listdir(store.path / "tmp") == []


@pytest.mark.parametrize("unmount_first", [False, True])
def test_a_dead_mount_that_stays_behind_is_cleared(store, unmount_first):
    """The daemon's child, fusermount3, removes the mount unless it dies too or looks too early."""
    store.load("t", "id\n1\n")
    daemon = start_daemon(store)
    child = int(Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text())
    os.kill(child, signal.SIGKILL)
    daemon.kill()
    daemon.wait(TIMEOUT)
    with pytest.raises(OSError, match="not connected"):
        os.listdir(store.mnt)
    if unmount_first:
        store.unmount()
    assert (store.mount() / "t/id").read_text() == "1\n"
    store.unmount()
    assert os.listdir(store.mnt) == []
