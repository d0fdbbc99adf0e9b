"""Runs the colfs command named by $COLFS, and shell commands, each under a time limit."""

import json
import os
import subprocess
from pathlib import Path

import crashes

ROOT = Path(__file__).resolve().parent.parent
COLFS = Path(os.environ.get("COLFS", ROOT / "build" / "colfs")).resolve()
TIMEOUT = 120


def run(*command, status=0, input=None, timeout=TIMEOUT, **options):
    """Run a command and require an exit status, unless that is None. Output is bytes."""
    env = {**os.environ, "PATH": f"{COLFS.parent}:{os.environ['PATH']}", **options.pop("env", {})}
    done = subprocess.run(
        [str(word) for word in command],
        input=input.encode() if isinstance(input, str) else input or b"",
        capture_output=True,
        timeout=timeout,
        env=env,
        check=False,
        **options,
    )
    assert status in (None, done.returncode), (command, done.returncode, done.stderr)
    assert command[0] != COLFS or -done.returncode not in crashes.SIGNALS, (command, done.stderr)
    return done


def colfs(*arguments, **options):
    return run(COLFS, *arguments, **options)


class Store:
    """A store and its mount point, `store` and `mnt` in one directory."""

    def __init__(self, directory):
        self.directory = directory
        self.path = directory / "store"
        self.mnt = directory / "mnt"
        self.mounted = False

    def mount(self, *arguments, **options):
        colfs("mount", self.path, self.mnt, *arguments, **options)
        self.mounted = True
        return self.mnt

    def unmount(self):
        colfs("unmount", self.mnt)
        self.mounted = False

    def remount(self):
        self.unmount()
        return self.mount()

    def close(self):
        if self.mounted and colfs("unmount", self.mnt, status=None).returncode != 0:
            run("fusermount3", "-uz", self.mnt, status=None)

    def sh(self, script, shell="bash", **options):
        """Run a script beside `store` and `mnt`, and return what it printed."""
        return run(shell, "-ec", script, cwd=self.directory, **options).stdout.decode()

    def load(self, dataset, text, *arguments):
        """Import CSV text through the command."""
        colfs("import", self.path / dataset, "-", "--format", "csv", *arguments, input=text)

    def scan(self, dataset, *arguments):
        return colfs("scan", self.path / dataset, *arguments).stdout.decode()

    def version(self, dataset):
        return json.loads(colfs("info", self.path / dataset, "--json").stdout)["version"]

    def size(self):
        return sum(path.stat().st_size for path in self.path.rglob("*") if path.is_file())

    def data_files(self):
        return sorted((self.path / "data").iterdir())
