"""The JVM connector beside Spark's own vectorized reader, on Parquet with zstd."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import colfs
from batches import copy_to_parquet, path_of
from figures import Figure
from rig import BUILD, COLFS, Rig, remove, require, run, seconds, take_turns

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

WARM_UPS = 8
ROUNDS = 9
SUMS = "select " + ", ".join(f"sum(d{n})" for n in range(6)) + " from {rows}"
GROUPS = "select store, count(*), sum(quantity), sum(paid) from {rows} group by store"
ONE_DAY = "select sum(paid) from {rows} where day = '2022-06-15'"


def compare(
    rig: Rig, session: "SparkSession", path: str, queries: dict[str, str], goal: float
) -> Iterator[Figure]:
    parquet = copy_to_parquet(rig, colfs.open(path).to_table())
    session.read.format("colfs").load(path).createOrReplaceTempView("ours")
    session.read.parquet(str(parquet)).createOrReplaceTempView("theirs")

    def answer(sql: str) -> list[object]:
        return [*sorted(session.sql(sql).collect())]

    for name, query in queries.items():
        texts = [query.format(rows=view) for view in ("ours", "theirs")]
        require(answer(texts[0]) == answer(texts[1]), name)
        sides = [partial(seconds, partial(answer, text)) for text in texts]
        take_turns(WARM_UPS, *sides)
        ours, theirs = take_turns(ROUNDS, *sides)
        yield Figure(name, ours, "s", "Spark's Parquet", theirs, at_least=goal, charted=True)
    remove(parquet)


def thin_out(rig: Rig, path: str) -> str:
    """A branch without a hundredth of the rows, which are scattered."""
    thinned = rig.scratch / "thinned.store" / "decimals"
    run(COLFS, "copy", path, thinned)
    run(COLFS, "delete", thinned, "--where", "d0.lt.1000")
    return str(thinned)


def spark(rig: Rig) -> Iterator[Figure]:
    """Queries in Spark, warm, with as many local tasks as threads."""
    from pyspark.sql import SparkSession

    (jar,) = BUILD.glob("colfs*.jar")
    decimals, sales = path_of(rig, "decimals"), path_of(rig, "sales")
    thinned = thin_out(rig, decimals)
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings: dict[str, bool | float | int | str | None] = {
        "spark.jars": str(jar),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": rig.threads,
    }
    builder = SparkSession.builder.master(f"local[{rig.threads}]").config(map=settings)
    with builder.getOrCreate() as session:
        yield from compare(rig, session, decimals, {"Spark: sums of decimals": SUMS}, 1.3)
        yield from compare(rig, session, thinned, {"Spark: the same, 1% deleted": SUMS}, 1)
        queries = {"Spark: group-by on sales": GROUPS, "Spark: one day's sum": ONE_DAY}
        yield from compare(rig, session, sales, queries, 1.3)
    remove(rig.scratch / "thinned.store")
