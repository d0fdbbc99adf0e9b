"""What one more file costs a blob column."""

import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import Figure
from rig import FULL_ROWS, Rig, size, take_turns

FILE_BYTES = 1000
FEW, MANY = 100, 100_000
ROUNDS, PER_ROUND = 50, 10
COPIES = 500


def column(rig: Rig, at: str) -> Path:
    directory = rig.scratch / at / "d" / "files"
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def add(rng: random.Random, directory: Path, count: int) -> tuple[list[Path], float]:
    """Write files of random names and bytes, and return them and the seconds that each took."""
    made = [directory / f"{rng.getrandbits(64):016x}.jpg" for _ in range(count)]
    start = time.perf_counter()
    for path in made:
        path.write_bytes(rng.randbytes(FILE_BYTES))
    return made, (time.perf_counter() - start) / count


def add_and_remove(rng: random.Random, directory: Path) -> float:
    made, each = add(rng, directory, PER_ROUND)
    for path in made:
        path.unlink()
    return each


def overhead(rig: Rig, rng: random.Random) -> int:
    with rig.mount("copies.store"):
        add(rng, column(rig, "mnt"), FEW)
    before = size(rig.scratch / "copies.store")
    with rig.mount("copies.store"):
        add(rng, column(rig, "mnt"), COPIES)
    return size(rig.scratch / "copies.store") - before - COPIES * FILE_BYTES


def files(rig: Rig) -> Iterator[Figure]:
    """Adding a file of 1,000 random bytes to one directory of a blob column."""
    rng = random.Random(1)
    beyond = overhead(rig, rng) / 1000
    yield Figure(f"{COPIES} one-file copies, beyond their content", beyond, "KB", at_most=500)

    count = max(FEW, MANY * rig.rows // FULL_ROWS)
    with rig.mount("few.store", "few"), rig.mount("many.store", "many"):
        small, large = column(rig, "few"), column(rig, "many")
        add(rng, small, FEW)
        yield Figure(f"writing {count:,} files", 1 / add(rng, large, count)[1], "files/s")
        many, few = take_turns(ROUNDS, *(partial(add_and_remove, rng, d) for d in (large, small)))
    yield Figure(f"adding a file to {count:,}", many, "s", f"to {FEW}", few, at_most=2, share=True)
