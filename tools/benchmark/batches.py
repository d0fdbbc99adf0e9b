"""Arrow batches from colfs, beside pyarrow on Parquet with zstd and beside Lance.

Usage: batches.py DATASET [--threads N] [--spark-sum COLUMN]

The peers get copies of the dataset, and each side is checked to give the same rows. The `colfs`
package must be importable.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import colfs
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq

ROUNDS = 5
TAKEN = 1000
PEER_BATCH_ROWS = 65536

Sides = dict[str, Callable[[], object]]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float


def measure(work: Callable[[], object]) -> tuple[Cost, object]:
    wall, cpu = time.perf_counter(), time.process_time()
    answer = work()
    return Cost(time.perf_counter() - wall, time.process_time() - cpu), answer


def compare(sides: Sides, rounds: int = ROUNDS) -> dict[str, Cost]:
    """Each side's best. They take turns, to share whatever else the machine does."""
    costs: dict[str, list[Cost]] = {name: [] for name in sides}
    for _ in range(rounds):
        results = {name: measure(work) for name, work in sides.items()}
        for name, (cost, answer) in results.items():
            if answer != results["colfs"][1]:
                sys.exit(f"{name} and colfs give different answers")
            costs[name].append(cost)
    return {
        name: Cost(min(c.seconds for c in runs), min(c.cpu_seconds for c in runs))
        for name, runs in costs.items()
    }


def show(title: str, costs: dict[str, Cost], cpu: bool = True) -> None:
    print(title)
    ours = costs["colfs"]
    for name, cost in costs.items():
        line = f"  {name:16} {cost.seconds:7.3f} s {cost.seconds / ours.seconds:6.2f}x"
        if cpu:
            line += f"   CPU {cost.cpu_seconds:7.3f} s {cost.cpu_seconds / ours.cpu_seconds:6.2f}x"
        print(line)


def copy_to_peers(dataset: colfs.Dataset, parquet: Path, lance_path: Path) -> None:
    import lance

    table = dataset.to_table()
    pq.write_table(table, parquet, compression="zstd")
    copy = lance.write_dataset(table, lance_path)
    if pq.read_table(parquet).cast(table.schema) != table or copy.to_table() != table:
        sys.exit("a peer's copy differs from the dataset")


def count(open_batches: Callable[[], Iterable[pa.RecordBatch]]) -> int:
    return sum(len(batch) for batch in open_batches())


def stream(path: str, parquet: Path, lance_path: Path) -> dict[str, Cost]:
    import lance

    readers = {
        "colfs": lambda: colfs.open(path).to_batches(),
        "pyarrow file": lambda: pq.ParquetFile(parquet).iter_batches(PEER_BATCH_ROWS),
        "pyarrow dataset": lambda: pyarrow.dataset.dataset(parquet).to_batches(),
        "Lance": lambda: lance.dataset(lance_path).to_batches(batch_size=PEER_BATCH_ROWS),
    }
    return compare({name: partial(count, reader) for name, reader in readers.items()})


def take(path: str, lance_path: Path) -> dict[str, Cost]:
    import lance

    ours, theirs = colfs.open(path), lance.dataset(lance_path)
    rows = random.Random(1).choices(range(ours.count_rows()), k=TAKEN)
    return compare({"colfs": lambda: ours.take(rows), "Lance": lambda: theirs.take(rows)})


def spark_sum(path: str, parquet: Path, column: str, threads: int) -> dict[str, Cost]:
    from colfs.spark import ColfsDataSource
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master(f"local[{threads}]")
    with builder.config("spark.ui.showConsoleProgress", "false").getOrCreate() as spark:
        spark.dataSource.register(ColfsDataSource)
        frames = {
            "colfs": spark.read.format("colfs").option("columns", column).load(path),
            "Spark's Parquet": spark.read.parquet(str(parquet)),
        }

        def total(name: str) -> object:
            return frames[name].groupBy().sum(column).collect()[0][0]

        return compare({name: partial(total, name) for name in frames}, rounds=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--spark-sum", metavar="COLUMN")
    arguments = parser.parse_args()
    # Lance reads its setting when it is imported, which is why the imports above come late.
    os.environ["COLFS_THREADS"] = os.environ["LANCE_CPU_THREADS"] = str(arguments.threads)
    pa.set_cpu_count(arguments.threads)

    with tempfile.TemporaryDirectory() as scratch:
        path, parquet, lance = (
            arguments.dataset,
            Path(scratch, "t.parquet"),
            Path(scratch, "t.lance"),
        )
        copy_to_peers(colfs.open(path), parquet, lance)
        show("all rows as batches", stream(path, parquet, lance))
        show(f"take of {TAKEN:,} random rows", take(path, lance))
        if arguments.spark_sum:
            costs = spark_sum(path, parquet, arguments.spark_sum, arguments.threads)
            show(f"Spark's sum of {arguments.spark_sum}", costs, cpu=False)


if __name__ == "__main__":
    main()
