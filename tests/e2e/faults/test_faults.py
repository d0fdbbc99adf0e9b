"""Whatever fails, and wherever the power goes, the store verifies and is the old or the new."""

import os
import random
import shutil
import signal
from collections import Counter
from operator import itemgetter
from pathlib import Path

import counter
import pytest
from disk import Disk, write_tree
from harness import COLFS, run
from scene import CHANGES, COPIES, LONG, RENAMES, Trial, build, build_format_1, contents

# Without COLFS_LONG, about this many calls of each kind are failed, evenly spread.
SAMPLES = {"write": 8, "full": 4, "kill": 4, "sync": 100, "alloc": 16, "sqlite": 6, "fuse": 100}
# These share most of their steps with the others, so without COLFS_LONG fewer of their calls fail.
BRIEF = {
    "delete",
    "alter",
    "restore",
    "merge",
    "update",
    "distributed commit",
    "column write",
    *RENAMES,
}
BRIEF_SAMPLES = {"write": 3, "kill": 3, "alloc": 4}
OLDEST, NEWEST = itemgetter(0), itemgetter(-1)


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    flags = ["-O1", "-shared", "-fPIC", "-D_GNU_SOURCE"]
    run(
        os.environ.get("CC", "cc"),
        *flags,
        Path(__file__).with_name("shim.c"),
        "-o",
        library,
        "-ldl",
    )
    return library


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    return build(tmp_path_factory.mktemp("origin"))


@pytest.fixture
def trial(change, origin, shim, tmp_path):
    if change == "migration":
        origin = build_format_1(tmp_path / "origin")
    program = counter.build(tmp_path / "counter") if change == "distributed commit" else COLFS
    return Trial(origin, tmp_path / "trial", shim, change, program)


def samples_for(change):
    return BRIEF_SAMPLES if change in BRIEF and not LONG else SAMPLES


def outcomes(trial, kind):
    """The contents before and after the change, and how many calls of a kind it makes."""
    trial.reset()
    old = contents(trial.path)
    status, messages = trial.run(kind)
    assert status == 0 and trial.acknowledged, messages
    new = contents(trial.path)
    assert (old == new) == ("compaction" in trial.change or trial.change == "vacuum")
    return old, new, trial.report()[0]


@pytest.mark.parametrize(
    "change, kind",
    [
        (change, kind)
        for change in CHANGES
        for kind in samples_for(change)
        if kind != "fuse" or change in COPIES
    ],
)
def test_a_failed_call_leaves_the_old_or_the_new(trial, kind):
    old, new, calls = outcomes(trial, kind)
    stride = 1 if LONG else calls // samples_for(trial.change)[kind] + 1
    failed = 0
    for at in range(1 + stride // 2, calls + 1, stride):
        trial.reset()
        status, messages = trial.run(kind, at)
        failed += trial.report()[1]
        place = (at, status, messages)
        assert status in (0, -signal.SIGKILL if kind == "kill" else 1), place
        assert status != 1 or messages, place
        found = contents(trial.path)
        if trial.acknowledged:
            assert found == new, place
        else:
            assert found in (old, new), place
    assert failed > 0


def old_until(sectors):
    """Picks, for one cut, each file's old size and old first sectors, and the rest as it is now."""
    calls = Counter()

    def pick(states):
        calls[id(states)] += 1
        return states[0 if calls[id(states)] <= 1 + sectors else -1]

    return pick


@pytest.mark.parametrize("change", CHANGES)
def test_a_power_cut_leaves_the_old_or_the_new(trial, tmp_path):
    old, new, _ = outcomes(trial, "sync")
    tear = random.Random(1).choice
    picks = [(OLDEST, OLDEST), (NEWEST, OLDEST), (OLDEST, NEWEST)]
    picks += [(tear, tear)] * (20 if LONG else 1)
    found = []
    trial.reset()
    disk = Disk(trial.path)

    def cut():
        allowed = [new] if trial.acknowledged else [old, new]
        disk.look()
        prefixes = [(NEWEST, old_until(n)) for n in (range(4, 100, 4) if LONG else [28])]
        for pick_name, pick_bytes in picks + prefixes:
            remains = disk.remains(pick_name, pick_bytes)
            if (remains, allowed) not in found:
                found.append((remains, allowed))
        disk.sync(trial.report()[2])

    status, messages = trial.run("power", on_stop=cut)
    assert status == 0 and trial.acknowledged, messages
    cut()
    disk.close()
    assert len(found) > 2
    for remains, allowed in found:
        write_tree(tmp_path / "cut", remains)
        assert contents(tmp_path / "cut") in allowed
        shutil.rmtree(tmp_path / "cut")
