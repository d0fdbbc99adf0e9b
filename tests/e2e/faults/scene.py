"""A small store with history, and the changes that are made to it under a fault."""

import contextlib
import hashlib
import os
import shutil
import signal
import struct
import subprocess
import threading

import pyarrow.ipc
from harness import COLFS, TIMEOUT, Store, colfs, run
from samples import noise, rows

LONG = bool(os.environ.get("COLFS_LONG"))
CHECKED = {}
HUNG = signal.SIGXCPU  # ends a process that takes too long, with a status that no test allows


def edited(data):
    return data[:5000] + b"an edit" + data[5000:]


def build(directory):
    """Make one dataset with small fragments, a tail, deletions, deltas and half-dead packs."""
    store = Store(directory)
    store.load("table", rows(0, 9000), "--fragment-rows", "5000")
    store.load("table", rows(9000, 9010), "--append")
    colfs("delete", store.path / "table", "--where", "id.lt.100")
    files = store.mount() / "tree" / "files"
    try:
        files.mkdir(parents=True)
        for number in range(8):
            (files / f"small{number}").write_bytes(noise(number, 30_000))
        for name in ("large", "gone"):
            (files / name).write_bytes(noise(name, 140_000))
        (files / "large").write_bytes(edited(noise("large", 140_000)))
        for name in ("small1", "small2", "gone"):
            (files / name).unlink()
    finally:
        store.close()
    (directory / "new.csv").write_text(rows(20_000, 29_000))
    (directory / "few.csv").write_text(rows(30_000, 30_003))
    return directory


def contents(path):
    """Everything that the newest versions hold, once the store has verified."""
    # Most failures leave the very bytes that an earlier one did.
    files = [*path.glob("manifest.db"), *path.glob("*-wal"), *sorted(path.glob("data/*"))]
    key = tuple((file.name, hashlib.sha1(file.read_bytes()).digest()) for file in files)
    if key not in CHECKED:
        CHECKED[key] = read_contents(path)
    return CHECKED[key]


def read_contents(path):
    colfs("verify", path)
    files = colfs("scan", path / "tree", "--columns", "path,files", "--format", "arrow").stdout
    return colfs("scan", path / "table").stdout, pyarrow.ipc.open_file(files).read_all().to_pylist()


COMMANDS = {
    "import": ["import", "store/table", "new.csv"],
    "append": ["import", "store/table", "new.csv", "--append"],
    "small append": ["import", "store/table", "few.csv", "--append"],
    "compaction": ["compact", "store/table"],
    "blob compaction": ["compact", "store/tree"],
    "vacuum": ["vacuum", "store", "--keep", "1"],
}
# A path in the mount, and each write to it. One is a delta that stays in the manifest, one fills
# the loose pieces up to a pack, one is cut into several pieces, and one would be a table if cut
# short. Each path goes through `tree`, so that it fails where nothing is mounted.
COPIES = {
    "delta copy": ("tree/files/large", [edited(edited(noise("large", 140_000)))]),
    "small copy": ("tree/files/new", [noise("small", 120_000)]),
    "large copy": ("tree/files/new", [noise("new", 1_100_000)]),
    "table copy": ("tree/../table.csv", [rows(0, 50).encode(), b"50,last\n"]),
}
CHANGES = [*COMMANDS, *COPIES]


class Trial:
    """One change to a fresh copy of the store, with the shim loaded."""

    def __init__(self, origin, directory, shim, change):
        self.origin, self.directory, self.shim, self.change = origin, directory, shim, change
        self.path = directory / "store"
        self.acknowledged = False

    def reset(self):
        shutil.rmtree(self.directory, ignore_errors=True)
        shutil.copytree(self.origin, self.directory)
        (self.directory / "report").write_bytes(bytes(24))
        self.acknowledged = False

    def report(self):
        """Calls made, calls failed, and the inode being synced."""
        return struct.unpack("=3Q", (self.directory / "report").read_bytes())

    def run(self, kind, at=0, on_stop=None):
        """Return the exit status and the messages. `on_stop` is called at each pause."""
        environment = {
            **os.environ,
            "LD_PRELOAD": str(self.shim),
            # A sanitizer's finding must not pass for a refusal.
            "ASAN_OPTIONS": "verify_asan_link_order=0:exitcode=99",
            "UBSAN_OPTIONS": "exitcode=99",
            "FAULT_KIND": kind,
            "FAULT_AT": str(at),
            "FAULT_REPORT": str(self.directory / "report"),
        }
        arguments = COMMANDS.get(self.change, ["mount", "store", "mnt", "-f"])
        with open(self.directory / "messages", "w+") as messages:
            process = subprocess.Popen(
                [COLFS, *arguments],
                cwd=self.directory,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=messages,
            )
            status = self._attend(process, on_stop)
            messages.seek(0)
            return status, messages.read()

    def _attend(self, process, on_stop):
        ended = threading.Event()
        helpers = [
            threading.Thread(target=lambda: ended.wait(TIMEOUT) or process.send_signal(HUNG))
        ]
        if self.change in COPIES:
            helpers.append(threading.Thread(target=self._copy, args=[ended]))
        for helper in helpers:
            helper.start()
        try:
            wanted = os.WSTOPPED | os.WEXITED | os.WNOWAIT
            while os.waitid(os.P_PID, process.pid, wanted).si_code == os.CLD_STOPPED:
                on_stop()
                os.kill(process.pid, signal.SIGCONT)
        finally:
            process.kill()
            ended.set()
            for helper in helpers:
                helper.join()
        if self.change in COMMANDS:
            self.acknowledged = process.wait() == 0
        return process.wait()

    def _copy(self, ended):
        """Write over a file in one open, sync it, and unmount."""
        mnt, (path, writes) = self.directory / "mnt", COPIES[self.change]
        while not is_mounted(mnt) and not ended.wait(0.001):
            continue
        with contextlib.suppress(OSError), open(mnt / path, "wb", 0) as file:
            if all(file.write(data) == len(data) for data in writes):
                os.fsync(file.fileno())
                if path.endswith(".csv"):
                    file.close()  # A table commits only here.
                self.acknowledged = True
        if is_mounted(mnt):
            run("fusermount3", "-uz", mnt, status=None)


def is_mounted(path):
    with open("/proc/self/mounts") as mounts:
        return f" {path} " in mounts.read()
