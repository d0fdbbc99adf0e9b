"""What one more file costs a blob column: time at two sizes, and bytes beyond its content.

Usage: files.py COLFS [FILES]
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FILE_BYTES = 1000
SMALL = 100
ROUNDS, PER_ROUND = 50, 10
COPIES = 500

rng = random.Random(1)


@contextmanager
def column(colfs: str, store: Path) -> Iterator[Path]:
    """Mount a store, and give its one blob column."""
    mnt = store.with_suffix(".mnt")
    subprocess.run([colfs, "mount", store, mnt], check=True)
    try:
        files = mnt / "d" / "files"
        files.mkdir(parents=True, exist_ok=True)
        yield files
    finally:
        subprocess.run([colfs, "unmount", mnt], check=True)


def add(directory: Path, count: int) -> tuple[list[Path], float]:
    """Write files of random names and bytes, and return them and the seconds that each took."""
    made = [directory / f"{rng.getrandbits(64):016x}.jpg" for _ in range(count)]
    start = time.perf_counter()
    for path in made:
        path.write_bytes(rng.randbytes(FILE_BYTES))
    return made, (time.perf_counter() - start) / count


def add_and_remove(directory: Path) -> float:
    made, seconds = add(directory, PER_ROUND)
    for path in made:
        path.unlink()
    return seconds


def compare_sizes(colfs: str, scratch: Path, count: int) -> None:
    with column(colfs, scratch / "small") as small, column(colfs, scratch / "large") as large:
        add(small, SMALL)
        print(
            f"filling one directory with {count:,} files: {1 / add(large, count)[1]:,.0f} a second"
        )
        # Taking turns gives both columns the same share of whatever else the machine does.
        rounds = [(add_and_remove(small), add_and_remove(large)) for _ in range(ROUNDS)]
    few, many = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"adding a file to {SMALL:,}: {few * 1e6:.0f} us")
    print(f"adding a file to {count:,}: {many * 1e6:.0f} us, {many / few:.2f} times as much")


def size(store: Path) -> int:
    return sum(path.stat().st_size for path in store.rglob("*") if path.is_file())


def measure_overhead(colfs: str, store: Path) -> None:
    with column(colfs, store) as files:
        add(files, SMALL)
    before = size(store)
    with column(colfs, store) as files:
        add(files, COPIES)
    beyond = size(store) - before - COPIES * FILE_BYTES
    print(f"{COPIES} one-file copies: {beyond / 1000:.0f} KB beyond their content")


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    colfs, count = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 100_000
    with tempfile.TemporaryDirectory() as scratch:
        measure_overhead(colfs, Path(scratch) / "copies")
        compare_sizes(colfs, Path(scratch), count)


if __name__ == "__main__":
    main()
