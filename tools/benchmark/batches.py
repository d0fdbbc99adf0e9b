"""Arrow batches, beside pyarrow on Parquet with zstd, and Lance.

The peers are imported late, since Lance counts its processors when it is.
"""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import colfs
import pyarrow as pa
from figures import Figure
from rig import Rig, remove, require, seconds, take_turns

ROUNDS = 7
TAKEN = 1000
LARGE_BATCH = 65536


def path_of(rig: Rig, name: str) -> str:
    return str(rig.scratch / rig.store(name) / name)


def copy_to_parquet(rig: Rig, table: pa.Table) -> Path:
    import pyarrow.parquet as pq

    file = rig.scratch / "batches.parquet"
    pq.write_table(table, file, compression="zstd")
    require(pq.read_table(file).cast(table.schema) == table, "the Parquet copy")
    return file


def copy_to_lance(rig: Rig, table: pa.Table) -> Path:
    import lance

    directory = rig.scratch / "batches.lance"
    remove(directory)
    require(lance.write_dataset(table, directory).to_table() == table, "the Lance copy")
    return directory


def drain(
    rig: Rig, open_batches: Callable[[], Iterable[pa.RecordBatch]], cpu: list[float]
) -> float:
    start = time.process_time()
    took = seconds(lambda: require(sum(map(len, open_batches())) == rig.rows, "rows in batches"))
    cpu.append(time.process_time() - start)
    return took


def stream(rig: Rig, name: str, parquet: Path, lance_copy: Path) -> Iterator[Figure]:
    import lance
    import pyarrow.dataset

    path = path_of(rig, name)
    readers = {
        "colfs": lambda: colfs.open(path).to_batches(),
        "pyarrow": lambda: pyarrow.dataset.dataset(parquet).to_batches(),
        "Lance": lambda: lance.dataset(lance_copy).to_batches(),
        "Lance, 64k rows": lambda: lance.dataset(lance_copy).to_batches(batch_size=LARGE_BATCH),
    }
    cpu: dict[str, list[float]] = {side: [] for side in readers}
    ours, *theirs = take_turns(ROUNDS, *(partial(drain, rig, readers[s], cpu[s]) for s in readers))
    for peer, took in zip(list(readers)[1:], theirs, strict=True):
        note = f"{min(cpu[peer]) / min(cpu['colfs']):.2f}x in CPU time"
        yield Figure(f"{name} as batches", ours, "s", peer, took, at_least=2, note=note)


def take(rig: Rig, name: str, lance_copy: Path) -> Figure:
    import lance

    sides = colfs.open(path_of(rig, name)), lance.dataset(lance_copy)
    rows = random.Random(1).choices(range(rig.rows), k=TAKEN)
    require(sides[0].take(rows) == sides[1].take(rows), "the rows taken")
    ours, theirs = take_turns(ROUNDS, *(partial(seconds, partial(s.take, rows)) for s in sides))
    return Figure(f"take of {TAKEN:,} random rows of {name}", ours, "s", "Lance", theirs)


def batches(rig: Rig) -> Iterator[Figure]:
    """Streaming a whole table into Python, and taking rows by number."""
    pa.set_cpu_count(rig.threads)
    for name in "decimals", "sales":
        table = colfs.open(path_of(rig, name)).to_table()
        parquet, lance_copy = copy_to_parquet(rig, table), copy_to_lance(rig, table)
        del table
        yield from stream(rig, name, parquet, lance_copy)
        yield take(rig, name, lance_copy)
        remove(parquet)
        remove(lance_copy)
