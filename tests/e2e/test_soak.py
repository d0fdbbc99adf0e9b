"""Sixteen readers and four writers share a mount with compaction and vacuum.

COLFS_SOAK_SECONDS makes the run longer.
"""

import os
import random
import re
import time
from functools import partial
from pathlib import Path
from statistics import median

import pytest
from harness import TIMEOUT, Store, colfs
from workload import Appends, ColumnWrites, Crew, FileReplacements, Imports, begin, start_daemon

SECONDS = float(os.environ.get("COLFS_SOAK_SECONDS", "6"))
READERS = 16
# Seconds between an actor's rounds, on average, and the fewest rounds that make a run.
READ_PAUSE, WRITE_PAUSE, UPKEEP_PAUSE = 0.2, 0.05, 0.5
ROUNDS = 3
# Threads take a minute or so to touch all of their working memory.
MEMORY_SLACK = (8 if SECONDS >= 300 else 32) << 20
DESCRIPTOR_SLACK = 24


def read(writers):
    writer = random.choice(writers)
    writer.check(writer.acknowledged.value)


def measure(daemon):
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    memory = sum(map(int, re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB", status))) << 10
    return memory, len(os.listdir(f"/proc/{daemon.pid}/fd"))


def watch(crew, daemon):
    samples, end = [], time.monotonic() + SECONDS
    while crew.is_whole() and (time.monotonic() < end or min(crew.rounds().values()) < ROUNDS):
        assert time.monotonic() < end + TIMEOUT, str(crew.rounds())
        samples.append(measure(daemon))
        time.sleep(0.1)
    return samples


def soak(store, daemon):
    appends = Appends()
    writers = [appends, ColumnWrites(), Imports(), FileReplacements()]
    begin(store, writers)
    crew = Crew(store.mnt)
    try:
        for writer in writers:
            crew.add(writer.dataset, writer.advance, WRITE_PAUSE)
        for number in range(READERS):
            crew.add(f"reader {number}", partial(read, writers), READ_PAUSE)
        for writer in writers:
            compact = partial(colfs, "compact", store.path / writer.dataset)
            crew.add(f"compact {writer.dataset}", compact, UPKEEP_PAUSE)
        crew.add("delete", partial(appends.trim, store), UPKEEP_PAUSE)
        crew.add("vacuum", partial(colfs, "vacuum", store.path, "--keep", "1"), UPKEEP_PAUSE)
        samples = watch(crew, daemon)
    finally:
        failed = crew.stop()
    print("rounds:", crew.rounds())
    return failed, samples


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """The store, the actors that failed, the daemon's sizes over time, and its exit status."""
    store = Store(tmp_path_factory.mktemp("soak"))
    daemon = start_daemon(store, "--cache", "8M")
    try:
        failed, samples = soak(store, daemon)
        store.unmount()
        return store, failed, samples, daemon.wait(TIMEOUT)
    finally:
        daemon.kill()
        store.close()


def test_no_read_is_torn_and_nobody_hangs(outcome):
    store, failed, _, status = outcome
    assert colfs("errors", store.path, status=None).stdout == b""
    assert (failed, status) == ([], 0)
    colfs("verify", store.path)


def test_the_daemon_does_not_grow(outcome):
    """The first quarter of the run fills the caches. The last is held against the second."""
    _, _, samples, _ = outcome
    quarter = len(samples) // 4
    quarters = [samples[n * quarter : (n + 1) * quarter] for n in range(4)]
    memory, descriptors = ([median(s[i] for s in part) for part in quarters] for i in (0, 1))
    print("memory:", memory, "descriptors:", descriptors)
    assert memory[3] <= memory[1] + MEMORY_SLACK
    assert descriptors[3] <= descriptors[1] + DESCRIPTOR_SLACK
