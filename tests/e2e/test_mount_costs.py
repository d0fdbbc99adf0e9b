"""What the daemon does for a write, by counting its system calls; and stopping its long work."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import COLFS, TIMEOUT, colfs, run
from test_mount import wait_until

OPEN_THEN_CLOSE = """
import sys
for file in [open(f"{sys.argv[1]}-{n}", "w") for n in range(int(sys.argv[1]))]:
    file.write("x")
    file.close()
"""


@contextmanager
def traced(store, calls):
    """Gives a function that counts the daemon's calls so far which have some text in them."""
    log = store.directory / "calls"
    strace = ["strace", "-f", "-y", "--seccomp-bpf", "-e", f"trace={calls}", "-o", log]
    # The leak checker cannot work in a process that is traced.
    mount = ["env", "LSAN_OPTIONS=detect_leaks=0", COLFS, "mount", "-f", store.path, store.mnt]
    with subprocess.Popen([*strace, *mount]):
        try:
            wait_until(lambda: os.path.ismount(store.mnt))
            yield lambda text: log.read_text().count(text)
        finally:
            colfs("unmount", store.mnt)


@pytest.mark.parametrize("name", ["t.csv", "t/a", "tree/files/a"])
def test_a_write_with_o_sync_is_on_the_disk_at_its_close(store, name):
    with traced(store, "fsync,fdatasync") as count:
        store.sh("printf 'a\\n1\\n' > mnt/t.csv; mkdir -p mnt/tree/files")
        before = count("manifest.db-wal")
        text = "a\\n2\\n" if name == "t.csv" else "2\\n"
        store.sh(f"printf '{text}' | dd of=mnt/{name} oflag=sync status=none")
        assert count("manifest.db-wal") > before


def test_closing_a_file_does_not_look_at_every_other_open_one(store):
    """That holds for a writer without children, which alone could have inherited its files."""

    def looks(files):
        before = count('"')
        run(sys.executable, "-c", OPEN_THEN_CLOSE, files, cwd=folder)
        return count('"') - before

    with traced(store, "%file") as count:
        folder = store.mnt / "tree/files"
        folder.mkdir(parents=True)
        few, many = looks(30), looks(300)
    assert 0 < many < 25 * few


def test_a_signal_ends_an_import_that_its_close_waits_for(store, mnt):
    """The file is small, and unpacks to a billion rows, so the close is sure to wait."""
    store.load("t", "a,b\n1,old\n")
    store.sh("""yes 1,x | head -c 100000000 | zstd > part
        (echo a,b | zstd; for n in $(seq 50); do echo part; done | xargs cat) > t.csv.zst""")
    script = "f = open('mnt/t.csv.zst', 'wb', 0); f.write(open('t.csv.zst', 'rb')"
    script += ".read()); print(flush=True); f.close()"
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=store.directory, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        wait_until(lambda: "request_wait" in Path(f"/proc/{writer.pid}/wchan").read_text())
        writer.send_signal(signal.SIGTERM)
        assert writer.wait(TIMEOUT) != 0
    store.unmount()
    assert store.scan("t") == "a,b\n1,old\n"
