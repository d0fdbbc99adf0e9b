"""A small store with history, and the changes that are made to it under a fault."""

import contextlib
import hashlib
import json
import os
import shutil
import signal
import struct
import subprocess
import threading

import pyarrow.ipc
from harness import ROOT, TIMEOUT, Store, colfs, run
from samples import noise, rows

LONG = bool(os.environ.get("COLFS_LONG"))
CHECKED = {}
READ = {"table", "moved", "tree", "history", "files"}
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
    (directory / "fixes.csv").write_text("id,name\n200,fixed\n9005,fixed\n99999,new\n")
    (directory / "few.csv").write_text(rows(30_000, 30_003))
    return directory


def build_format_1(directory):
    shutil.copytree(ROOT / "tests/fixture/store", directory / "store")
    (directory / "store/lock").touch()
    (directory / "few.csv").write_text("id\n9999\n")
    return directory


def contents(path):
    """Everything that the newest versions hold, once the store has verified."""
    # Most failures leave the very bytes that an earlier one did.
    files = [*path.glob("manifest.db"), *path.glob("*-wal"), *path.glob("lock")]
    files += sorted(path.glob("data/*"))
    key = tuple((file.name, hashlib.sha1(file.read_bytes()).digest()) for file in files)
    if key not in CHECKED:
        CHECKED[key] = read_contents(path)
    return CHECKED[key]


def read_contents(path):
    colfs("verify", path)
    found = {}
    for dataset in json.loads(colfs("info", path, "--json").stdout)["datasets"]:
        if not dataset["dropped"] and dataset["name"] in READ:
            rows = colfs("scan", path / dataset["name"], "--blobs", "--format", "arrow").stdout
            table = pyarrow.ipc.open_file(rows).read_all()
            found[dataset["name"]] = table.schema.types, table.to_pydict()
    return found


COMMANDS = {
    "import": ["import", "store/table", "new.csv"],
    "append": ["import", "store/table", "new.csv", "--append"],
    "small append": ["import", "store/table", "few.csv", "--append"],
    "compaction": ["compact", "store/table"],
    "blob compaction": ["compact", "store/tree"],
    "vacuum": ["vacuum", "store", "--keep", "1"],
    "delete": ["delete", "store/table", "--where", "id.gt.4000"],
    "alter": ["alter", "store/table", "id", "--type", "string"],
    "restore": ["restore", "store/table", "1"],
    "merge": ["import", "store/table", "fixes.csv", "--key", "id"],
    "update": ["update", "store/table", "--where", "id.gt.8000", "--set", "name=x"],
    "migration": ["import", "store/history", "few.csv", "--append"],
    "distributed commit": ["commit", "store/table", "9000"],
}
# A path in the mount, and each write to it. One is a delta that stays in the manifest, one fills
# the loose pieces up to a pack, one is cut into several pieces, and one would be a table if cut
# short. Each path goes through `tree`, so that it fails where nothing is mounted.
COPIES = {
    "delta copy": ("tree/files/large", [edited(edited(noise("large", 140_000)))]),
    "small copy": ("tree/files/new", [noise("small", 120_000)]),
    "large copy": ("tree/files/new", [noise("new", 1_100_000)]),
    "table copy": ("tree/../table.csv", [rows(0, 50).encode(), b"50,last\n"]),
    "column write": ("tree/../table/name", [b"a\n" * 8000, b"b\n" * 910]),
}
RENAMES = {
    "column rename": ("table/name", "table/label"),
    "file rename": ("tree/files/large", "tree/files/small0"),
    "dataset rename": ("table", "moved"),
    "table rename": ("table.csv", "moved.csv"),
}
CHANGES = [*COMMANDS, *COPIES, *RENAMES]


class Trial:
    """One change to a fresh copy of the store, with the shim loaded."""

    def __init__(self, origin, directory, shim, change, program):
        self.origin, self.directory, self.shim, self.change = origin, directory, shim, change
        self.program = program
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
                [self.program, *arguments],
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
        if self.change not in COMMANDS:
            helpers.append(threading.Thread(target=self._use_mount, args=[ended]))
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

    def _use_mount(self, ended):
        mnt = self.directory / "mnt"
        while not is_mounted(mnt) and not ended.wait(0.001):
            continue
        with contextlib.suppress(OSError):
            (self._copy if self.change in COPIES else self._rename)(mnt)
        if is_mounted(mnt):
            run("fusermount3", "-uz", mnt, status=None)

    def _copy(self, mnt):
        """Write over a file in one open, and sync it."""
        path, writes = COPIES[self.change]
        with open(mnt / path, "wb", 0) as file:
            if all(file.write(data) == len(data) for data in writes):
                os.fsync(file.fileno())
                if "/files/" not in path:
                    file.close()  # A table or a column commits only here.
                self.acknowledged = True

    def _rename(self, mnt):
        source, target = RENAMES[self.change]
        os.rename(mnt / source, mnt / target)
        folder = os.open(mnt / "tree", os.O_RDONLY)
        try:
            os.fsync(folder)
            self.acknowledged = True
        finally:
            os.close(folder)


def is_mounted(path):
    with open("/proc/self/mounts") as mounts:
        return f" {path} " in mounts.read()
