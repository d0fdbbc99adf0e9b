"""Notices a colfs that crashes where no test looks at its exit status, as a daemon does."""

import ctypes
import os
import signal
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
SIGNALS = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}


def watch(reports):
    """Adopt the daemons that commands leave behind, and send sanitizers' reports to a folder."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    reports.chmod(0o1777)
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
        ours = f"log_path={reports}/report:abort_on_error=1:print_stacktrace=1"
        os.environ[name] = f"{os.environ.get(name, '')}:{ours}"


def children():
    found = []
    for listing in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, listing.read_text().split())
    return found


def collect(reports):
    """What has crashed or drawn a report since the last call."""
    faults = []
    for child in children():
        with suppress(OSError):
            name = Path(f"/proc/{child}/comm").read_text().strip()
            _, status = os.waitpid(child, os.WNOHANG)
            if name == "colfs" and os.WIFSIGNALED(status) and os.WTERMSIG(status) in SIGNALS:
                faults.append(f"colfs died of {signal.Signals(os.WTERMSIG(status)).name}")
    for report in reports.iterdir():
        faults.append(report.read_text(errors="replace"))
        report.unlink()
    return faults
