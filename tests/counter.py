"""Builds tests/e2e/counter.c, a program on the C library."""

import os
import shlex

from harness import COLFS, ROOT, run


def sanitizer_flags():
    """A program on a sanitized library has to be sanitized too."""
    cache = COLFS.with_name("CMakeCache.txt")
    lines = cache.read_text().splitlines() if cache.exists() else []
    chosen = [line.split("=", 1)[1] for line in lines if line.startswith("COLFS_SANITIZE:")]
    return [f"-fsanitize={names}" for names in chosen if names]


def build(program, header=ROOT / "src/include", library=COLFS.parent):
    flags = sanitizer_flags() if library == COLFS.parent else []
    compiler = shlex.split(os.environ.get("CC", "cc"))
    linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lcolfs"]
    run(*compiler, *flags, f"-I{header}", ROOT / "tests/e2e/counter.c", "-o", program, *linking)
    return program
