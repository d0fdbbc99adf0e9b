"""Writers whose every step can be recognised afterwards, and processes that repeat an action.

A writer's `write(step)` works in the current directory, which is a mount. `check(done)` requires
whole contents that hold every step up to `done`, and returns the last step that they hold.
"""

import contextlib
import functools
import multiprocessing
import os
import random
import subprocess
import time
from pathlib import Path

from harness import COLFS, TIMEOUT, colfs

FORK = multiprocessing.get_context("fork")


@contextlib.contextmanager
def inside(directory):
    previous = os.getcwd()
    os.chdir(directory)
    try:
        yield
    finally:
        os.chdir(previous)


def first_number(text):
    return int(text[:20].split(b",")[0].split(b"\n")[0])


def assert_same(found, expected, place):
    """Unlike a plain assertion, this spends no time on showing how megabytes differ."""
    if found != expected:
        at = len(os.path.commonprefix([found, expected]))
        raise AssertionError(
            f"{place}: {len(found)} bytes for {len(expected)}; from byte {at}, "
            f"{found[at : at + 40]} for {expected[at : at + 40]}"
        )


def write_in_parts(path, data, mode="wb"):
    with open(path, mode, buffering=0) as file:
        for part in data[: len(data) // 3], data[len(data) // 3 :]:
            assert file.write(part) == len(part)


class Writer:
    dataset = None

    def __init__(self):
        self.acknowledged = FORK.RawValue("q", -1)

    def prepare(self, store):
        """Make what step 0 needs."""

    def advance(self):
        self.write(self.acknowledged.value + 1)
        self.acknowledged.value += 1


class Appends(Writer):
    """Most batches go to the tail, and every eighth seals a fragment."""

    dataset = "log"
    HEADER = b"step,row,note\n"
    KEPT = 20

    def __init__(self):
        super().__init__()
        self.oldest = FORK.RawValue("q", 0)

    @staticmethod
    @functools.lru_cache(64)
    def batch(step):
        rows = 9000 if step % 8 == 7 else 1 + step % 50
        return b"".join(b"%d,%d,n%d\n" % (step, row, row * step % 997) for row in range(rows))

    def write(self, step):
        write_in_parts("log.csv", self.HEADER * (step == 0) + self.batch(step), "ab")

    def trim(self, store):
        self.oldest.value = max(0, self.acknowledged.value - self.KEPT)
        colfs("delete", store.path / "log", "--where", f"step.lt.{self.oldest.value}")

    def check(self, done):
        body = Path("log.csv").read_bytes().removeprefix(self.HEADER)
        first, last = first_number(body), first_number(body[body.rfind(b"\n", 0, -1) + 1 :])
        assert_same(body, b"".join(map(self.batch, range(first, last + 1))), "log.csv")
        assert first <= self.oldest.value and last >= done, (first, last, done)
        return last


class ColumnWrites(Writer):
    dataset = "grid"
    ROWS = 10_000

    def column(self, step):
        return b"".join(b"%d\n" % (step + row * row % 1009) for row in range(self.ROWS))

    def prepare(self, store):
        ids = "".join(f"{row}\n" for row in range(self.ROWS))
        store.load("grid", "id\n" + ids, "--fragment-rows", "3000")

    def write(self, step):
        write_in_parts("grid/value", self.column(step))

    def check(self, done):
        text = Path("grid/value").read_bytes()
        step = first_number(text)
        assert_same(text, self.column(step), "grid/value")
        assert step >= done
        return step


class Imports(Writer):
    dataset = "table"
    HEADER = b"step,price,name\n"

    def table(self, step):
        rows = range(1 + step * 2749 % 10_000)
        return b"".join(b"%d,%d.25,x%d\n" % (step, row, row ^ step) for row in rows)

    def write(self, step):
        write_in_parts("table.csv", self.HEADER + self.table(step))

    def check(self, done):
        body = Path("table.csv").read_bytes().removeprefix(self.HEADER)
        step = first_number(body)
        assert_same(body, self.table(step), "table.csv")
        assert step >= done
        return step


class FileWrites(Writer):
    """Files take turns. Their sizes make loose pieces, packs and recipes, and most are deltas."""

    dataset = "files"
    SIZES = [10, 3000, 60_000, 200_000, 500, 1_100_000]

    def path(self, step):
        return Path(self.dataset, "tree", f"file{step % len(self.SIZES)}")

    def content(self, step):
        turn, slot = divmod(step, len(self.SIZES))
        return b"%d\n" % step + random.Random(f"{slot} {turn // 3}").randbytes(self.SIZES[slot])

    def prepare(self, store):
        (store.mnt / self.path(0)).parent.mkdir(parents=True)

    def write(self, step):
        write_in_parts(self.path(step), self.content(step))

    def check_file(self, done):
        data = self.path(done).read_bytes()
        step = first_number(data)
        assert_same(data, self.content(step), self.path(done))
        assert step >= done and self.path(step) == self.path(done), (step, done)
        return step

    def check(self, done):
        return max(map(self.check_file, range(done + 1)[-len(self.SIZES) :]))


class FileReplacements(FileWrites):
    """As on any filesystem, only a rename hides a half-written file from its readers."""

    dataset = "replaced"

    def write(self, step):
        draft = self.path(step).with_name("draft")
        write_in_parts(draft, self.content(step))
        draft.rename(self.path(step))


class Crew:
    """Processes that each repeat an action in a directory, until they are told to stop.

    Holding the directory keeps them from writing beneath the mount point once a daemon has died.
    """

    def __init__(self, directory):
        self.directory = directory
        self.stopping, self.doomed = FORK.RawValue("b"), FORK.RawValue("b")
        self.members = []

    def add(self, name, action, pause=0):
        rounds = FORK.RawValue("q")
        process = FORK.Process(target=self._repeat, args=(action, pause, rounds), name=name)
        with inside(self.directory):
            process.start()
        self.members.append((process, rounds))

    def _repeat(self, action, pause, rounds):
        try:
            while not self.stopping.value:
                action()
                rounds.value += 1
                time.sleep(random.uniform(0, 2 * pause))
        except OSError:
            if not self.doomed.value:
                raise

    def expect_errors(self):
        self.doomed.value = True

    def is_whole(self):
        return all(process.is_alive() for process, _ in self.members)

    def rounds(self):
        return {process.name: rounds.value for process, rounds in self.members}

    def stop(self):
        """Return the names of those that failed or hung. Their tracebacks are on stderr."""
        self.stopping.value = True
        deadline = time.monotonic() + TIMEOUT
        for process, _ in self.members:
            process.join(max(0, deadline - time.monotonic()))
        failed = [process.name for process, _ in self.members if process.exitcode != 0]
        for process, _ in self.members:
            process.kill()
        return failed


def start_daemon(store, *arguments):
    """Mount in the foreground, over a dead mount if there is one, and return once it serves."""
    daemon = subprocess.Popen([COLFS, "mount", "-f", store.path, store.mnt, *arguments])
    store.mounted = True
    deadline = time.monotonic() + TIMEOUT
    while not os.access(store.mnt / ".help", os.R_OK):
        assert daemon.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)
    return daemon


def begin(store, writers):
    """Take each writer's first step."""
    for writer in writers:
        writer.prepare(store)
        with inside(store.mnt):
            writer.advance()
