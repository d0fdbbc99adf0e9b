"""Queries that are pushed down, searches of text, summaries and nearest neighbours.

The peers are imported late, since each counts its processors when it is.
"""

import datetime
import json
import os
import random
from collections.abc import Callable, Iterator
from functools import partial

import colfs
import numpy as np
import pyarrow as pa
from batches import copy_to_lance, copy_to_parquet, path_of
from figures import Figure
from rig import COLFS, FULL_ROWS, Rig, remove, require, run, seconds, take_turns

ROUNDS = 9
DAY = datetime.date(2022, 5, 5)
DATABASE = "queries.duckdb"
VECTORS, WIDTH, NEIGHBOURS, TAKEN = 100_000, 256, 10, 1000


def race(name: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object]) -> Figure:
    """Two ways to one answer, of which ours should be as fast."""
    require(ours() == theirs(), name)
    took, peer_took = take_turns(ROUNDS, partial(seconds, ours), partial(seconds, theirs))
    return Figure(name, took, "s", peer, peer_took, at_least=1)


def pushdown(rig: Rig, path: str, parquet: str) -> Iterator[Figure]:
    os.environ["POLARS_MAX_THREADS"] = str(rig.threads)
    import duckdb
    import polars

    db = duckdb.connect(config={"threads": rig.threads})

    def by_duckdb(source: str) -> object:
        return db.sql(f"SELECT sum(paid) FROM {source} WHERE day = DATE '{DAY}'").fetchall()

    def duckdb_on_colfs() -> object:
        db.register("sales", colfs.open(path))
        return by_duckdb("sales")

    def by_polars(frame: polars.LazyFrame) -> object:
        return frame.filter(polars.col("day") == DAY).select(polars.sum("paid")).collect().item()

    yield race(
        "one day's sum, by DuckDB", duckdb_on_colfs, "Parquet", lambda: by_duckdb(f"'{parquet}'")
    )
    yield race(
        "one day's sum, by Polars",
        lambda: by_polars(colfs.open(path).to_polars()),
        "scan_parquet",
        lambda: by_polars(polars.scan_parquet(parquet)),
    )


def commands(rig: Rig, path: str, parquet: str) -> Iterator[Figure]:
    run("duckdb", rig.scratch / DATABASE, "-c", f"CREATE TABLE sales AS FROM '{parquet}'")
    like = rig.duckdb("SELECT count(*) FROM sales WHERE email LIKE '%zz%'", DATABASE)
    ours = partial(rig.sh, f"{COLFS} scan {path} --where email.contains.zz --count")
    yield race("email.contains.zz", ours, "DuckDB", partial(rig.sh, like))

    stats = {column["name"]: column for column in json.loads(run(COLFS, "stats", path, "--json"))}
    wanted = rig.sh(rig.duckdb("SELECT count(DISTINCT store), max(item) FROM sales", DATABASE))
    require(f"{stats['store']['distinct']},{stats['item']['max']}\n" == wanted, "the summary")
    scripts = f"{COLFS} stats {path}", rig.duckdb("SUMMARIZE sales", DATABASE)
    took, peer_took = take_turns(3, *(partial(rig.timed, script) for script in scripts))
    yield Figure("stats of sales", took, "s", "SUMMARIZE", peer_took, at_least=2)
    remove(rig.scratch / DATABASE)


def embeddings(rows: int) -> pa.Table:
    rng = np.random.default_rng(1)
    centres = rng.normal(size=(100, WIDTH))[rng.integers(100, size=rows)]
    values = (centres + rng.normal(size=(rows, WIDTH))).astype(np.float32).ravel()
    return pa.table({"id": range(rows), "vector": pa.FixedSizeListArray.from_arrays(values, WIDTH)})


def vectors(rig: Rig) -> Iterator[Figure]:
    import lance

    table = embeddings(max(VECTORS * rig.rows // FULL_ROWS, NEIGHBOURS))
    path = colfs.write(table, rig.scratch / "vectors.store/embeddings", "overwrite").path
    copy = copy_to_lance(rig, table)
    probe = table["vector"][0].as_py()
    search = {"column": "vector", "q": probe, "k": NEIGHBOURS, "metric": "cosine"}
    # A search is cached while its store is open, so each side opens its dataset every time.
    yield race(
        f"{NEIGHBOURS} neighbours among {len(table):,} vectors",
        lambda: colfs.open(path).nearest("vector", probe, NEIGHBOURS)["id"],
        "Lance",
        lambda: lance.dataset(copy).to_table(nearest=search)["id"],
    )
    rows = random.Random(1).choices(range(len(table)), k=TAKEN)
    ours, theirs = (
        partial(s.take, rows, ["vector"]) for s in (colfs.open(path), lance.dataset(copy))
    )
    yield race(f"take of {TAKEN:,} random vectors", ours, "Lance", theirs)
    remove(copy)


def queries(rig: Rig) -> Iterator[Figure]:
    """Pushdown from DuckDB and Polars, a search of text, stats, and nearest neighbours."""
    path = path_of(rig, "sales")
    parquet = copy_to_parquet(rig, colfs.open(path).to_table())
    yield from pushdown(rig, path, str(parquet))
    yield from commands(rig, path, str(parquet))
    remove(parquet)
    yield from vectors(rig)
