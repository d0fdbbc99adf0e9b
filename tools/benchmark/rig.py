"""What every part of the benchmark needs: commands, fresh mounts, timing and workloads."""

import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("COLFS_BUILD", Path(__file__).parents[2] / "build"))
COLFS = BUILD / "colfs"
TIMEOUT = 1800
FULL_ROWS = 5_000_000


def run(*command: object, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    if done.returncode:
        sys.exit(f"{shlex.join(words)} failed:\n{done.stderr}")
    return done.stdout


def shell(script: str, cwd: Path) -> str:
    return run("bash", "-eo", "pipefail", "-c", script, cwd=cwd)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def take_turns(rounds: int, *sides: Callable[[], float]) -> list[float]:
    """The median of each side's seconds. Turns share out whatever else the machine does."""
    results = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*results, strict=True)]


def require(same: bool, what: str) -> None:
    if not same:
        sys.exit(f"the answers differ: {what}")


def size(path: Path) -> int:
    """The bytes of a file, or of all the files in a directory."""
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


@dataclass
class Daemon:
    pid: int

    def memory(self, field: str = "VmHWM") -> int:
        """Bytes resident: at the peak, or with VmRSS, now."""
        found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        assert found
        return int(found[1]) * 1024


@dataclass
class Peak:
    """A command's peak memory. A child of this process would start with this process's own."""

    file: Path

    def command(self, *words: object) -> list[str]:
        return [str(word) for word in ("env", "time", "-f", "%M", "-o", self.file, *words)]

    def take(self) -> int:
        """In bytes, once the command has ended."""
        kilobytes = int(self.file.read_text())
        self.file.unlink()
        return kilobytes * 1024


@dataclass
class Rig:
    scratch: Path
    workloads: Path
    rows: int
    threads: int
    extra_tables: list[Path]

    def sh(self, script: str) -> str:
        """Run a script in the scratch directory, where the mount is `mnt`."""
        return shell(script, self.scratch)

    def timed(self, script: str) -> float:
        return seconds(lambda: self.sh(script))

    def timed_with_peak(self, script: str) -> tuple[float, int]:
        """A script's seconds, and the peak memory of its commands. Its output is dropped."""
        peak = Peak(self.scratch / "peak")
        took = self.timed(shlex.join(peak.command("bash", "-ec", script)) + " > /dev/null")
        return took, peak.take()

    @contextmanager
    def mount(self, store: str, at: str = "mnt") -> Iterator[Daemon]:
        """A new daemon and mount, of which the kernel has cached nothing."""
        mnt = self.scratch / at
        with subprocess.Popen([COLFS, "mount", "-f", self.scratch / store, mnt]) as daemon:
            while not os.path.ismount(mnt):
                if daemon.poll() is not None:
                    sys.exit("cannot mount")
                time.sleep(0.005)
            try:
                yield Daemon(daemon.pid)
            finally:
                run(COLFS, "unmount", mnt)

    def timed_on_fresh_mount(self, store: str, script: str) -> float:
        with self.mount(store):
            return self.timed(script)

    def workload(self, name: str, rows: int | None = None) -> Path:
        """Make a workload, once. Tables have `rows` rows, or the benchmark's."""
        script = Path(__file__).with_name("workloads.py")
        if name == "revisions":
            path, options = self.workloads / name, []
        else:
            rows = rows or self.rows
            path, options = self.workloads / f"csv{rows}" / f"{name}.csv", ["--rows", str(rows)]
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            run(sys.executable, script, name, path, *options)
            os.sync()
        return path

    def store(self, name: str) -> str:
        """The store that holds one table of the workloads, made if it is missing."""
        store = f"{name}.store"
        if not (self.scratch / store).exists():
            run(COLFS, "import", self.scratch / store / name, self.workload(name))
        return store

    def duckdb(self, sql: str, database: str = "") -> str:
        """The command line that runs `sql` on the benchmark's threads."""
        words = ["-readonly", database] if database else []
        script = f"SET threads = {self.threads}; {sql}"
        return shlex.join(["duckdb", "-csv", "-noheader", *words, "-c", script])
