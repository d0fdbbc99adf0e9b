"""Parquet in and out, beside DuckDB; and a table of vectors, beside Parquet and Lance."""

import math
import random
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import MIB, Figure
from rig import COLFS, Rig, remove, require, run, seconds, size, take_turns
from tables import PARQUET, copy_in

QUERIES = {
    "a group-by": "SELECT store, sum(paid) FROM '{}' GROUP BY 1 ORDER BY 1",
    "one day's sum": "SELECT sum(paid) FROM '{}' WHERE day = DATE '2022-05-05'",
    "a like": "SELECT count(*) FROM '{}' WHERE email LIKE '%an.%7@%'",
}
TAKEN = 1000


def local_sales(rig: Rig) -> Path:
    """DuckDB's own zstd file of sales, with the types that colfs inferred."""
    local = rig.scratch / "local" / "sales.parquet"
    if not local.exists():
        local.parent.mkdir(exist_ok=True)
        with rig.mount(rig.store("sales")):
            rig.sh(rig.duckdb(f"COPY (FROM 'mnt/sales.parquet') TO '{local}' ({PARQUET})"))
    return local


def queries(rig: Rig, local: Path) -> Iterator[Figure]:
    store, ratios = rig.store("sales"), []
    for name, query in QUERIES.items():
        mounted, peer = (rig.duckdb(query.format(file)) for file in ("mnt/sales.parquet", local))
        with rig.mount(store):
            require(rig.sh(mounted) == rig.sh(peer), name)
        ours, theirs = take_turns(
            7, partial(rig.timed_on_fresh_mount, store, mounted), partial(rig.timed, peer)
        )
        ratios.append(ours / theirs)
        yield Figure(f"DuckDB on the mount: {name}", ours, "s", "a local file", theirs, share=True)
    mean = math.prod(ratios) ** (1 / len(ratios))
    yield Figure("geometric mean of the three queries", mean, "x", at_most=2)


def copies(rig: Rig, local: Path) -> Iterator[Figure]:
    def digest(file: object) -> str:
        return rig.sh(rig.duckdb(f"SELECT count(*), sum(hash(t)) FROM '{file}' t"))

    peaks = list[int]()
    peer = partial(rig.timed, rig.duckdb(f"COPY (FROM '{local}') TO 'peer.parquet' ({PARQUET})"))
    ours, theirs = take_turns(3, partial(copy_in, rig, local, peaks), peer)
    yield Figure("cp sales.parquet mnt/", ours, "s", "DuckDB", theirs, at_least=2, charted=True)
    yield Figure("peak memory importing it", max(peaks) / MIB, "MiB")

    scan = partial(rig.timed, f"{COLFS} scan copied.store/sales --format parquet > out.parquet")
    ours, theirs = take_turns(3, scan, peer)
    require(digest("out.parquet") == digest(local), "sales.parquet read back")
    yield Figure("scan --format parquet", ours, "s", "DuckDB", theirs)
    written, peers = (size(rig.scratch / f"{name}.parquet") / MIB for name in ("out", "peer"))
    yield Figure("size of that file", written, "MiB", "DuckDB", peers, share=True)


def embeddings(rig: Rig) -> Iterator[Figure]:
    import colfs
    import lance
    import pyarrow.parquet as pq

    source, store = rig.workloads / "embeddings.parquet", rig.scratch / "embeddings.store"
    if not source.exists():
        run(sys.executable, Path(__file__).with_name("ml_workloads.py"), "embeddings", source)
    remove(store)
    run(COLFS, "import", store / "embeddings", source)
    stored, peer = size(store) / MIB, size(source) / MIB
    yield Figure("size of embeddings", stored, "MiB", "Parquet", peer, at_most=0.95, share=True)

    table = pq.read_table(source)
    copy = lance.write_dataset(table, rig.scratch / "embeddings.lance", mode="overwrite")
    sides = colfs.open(store / "embeddings"), copy
    rows = random.Random(1).choices(range(len(table)), k=TAKEN)
    require(sides[0].take(rows) == table.take(rows), "the embeddings taken")
    ours, theirs = take_turns(7, *(partial(seconds, partial(side.take, rows)) for side in sides))
    yield Figure(f"take of {TAKEN:,} embeddings", ours, "s", "Lance", theirs, at_least=1)
    remove(rig.scratch / "embeddings.lance")


def parquet(rig: Rig) -> Iterator[Figure]:
    """Querying the mounted Parquet file, copying Parquet in and out, and storing vectors."""
    local = local_sales(rig)
    yield from queries(rig, local)
    yield from copies(rig, local)
    yield from embeddings(rig)
