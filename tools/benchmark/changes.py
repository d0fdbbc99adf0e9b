"""Merging by key and comparing versions, beside Lance and DuckDB."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import colfs
import pyarrow as pa
import pyarrow.compute as pc
from batches import copy_to_lance, path_of
from figures import MIB, Figure
from rig import COLFS, Rig, remove, require, seconds, take_turns

CHANGED = 1000
MERGES = 100
STORE = "changes.store"
DATASET = f"{STORE}/sales"


def corrections(table: pa.Table, seed: int) -> pa.Table:
    """Scattered rows, whole, each with another quantity and note."""
    rows = table.take(random.Random(seed).sample(range(len(table)), min(CHANGED, len(table))))
    quantity, note = map(rows.schema.get_field_index, ("quantity", "note"))
    rows = rows.set_column(quantity, "quantity", pc.add(rows["quantity"], seed + 1))
    return rows.set_column(note, "note", pa.array([f"checked in round {seed}"] * len(rows)))


def peak_memory(rig: Rig, command: str) -> float:
    return rig.timed_with_peak(f"{COLFS} {command}")[1] / MIB


def compare_merges(rig: Rig, table: pa.Table, lance_copy: Path) -> Figure:
    import lance

    def ours(rows: pa.Table) -> float:
        return seconds(lambda: colfs.write(rows, rig.scratch / DATASET, mode="merge", key=["id"]))

    def theirs(rows: pa.Table) -> float:
        merge = lance.dataset(lance_copy).merge_insert("id")
        return seconds(
            lambda: merge.when_matched_update_all().when_not_matched_insert_all().execute(rows)
        )

    mine, peer = (iter([corrections(table, seed) for seed in range(5)]) for _ in range(2))
    took = take_turns(5, lambda: ours(next(mine)), lambda: theirs(next(peer)))
    merged = lance.dataset(lance_copy).to_table().sort_by("id")
    require(colfs.open(rig.scratch / DATASET).to_table() == merged, "the merged tables")
    return Figure("merge of 1,000 scattered rows", took[0], "s", "Lance", took[1], at_least=1)


def compare_diffs(rig: Rig) -> Figure:
    for version in 1, 2:
        rig.sh(f"{COLFS} scan {DATASET} --version {version} --format parquet > v{version}.parquet")
    one, two = "FROM 'v1.parquet'", "FROM 'v2.parquet'"
    ours = f"{COLFS} diff {DATASET} 1 2 --key id | tail -n +2 | wc -l"
    theirs = rig.duckdb(f"({one} EXCEPT {two}) UNION ALL ({two} EXCEPT {one})") + " | wc -l"
    require(rig.sh(ours) == rig.sh(theirs), "the rows that differ")
    took = take_turns(3, partial(rig.timed, ours), partial(rig.timed, theirs))
    return Figure("diff --key after it", took[0], "s", "DuckDB", took[1], at_least=5)


def changes(rig: Rig) -> Iterator[Figure]:
    """Merging scattered rows of sales by a key, and comparing the versions."""
    table = colfs.open(path_of(rig, "sales")).to_table()
    table = table.add_column(0, "id", pa.array(range(len(table))))
    remove(rig.scratch / STORE)
    colfs.write(table, rig.scratch / DATASET)
    yield compare_merges(rig, table, copy_to_lance(rig, table))
    yield compare_diffs(rig)

    for seed in range(5, MERGES):
        colfs.write(corrections(table, seed), rig.scratch / DATASET, mode="merge", key=["id"])
    columns = (f"mnt/sales/.versions/{version}/quantity" for version in (MERGES + 1, 1))
    reads = (partial(rig.timed_on_fresh_mount, STORE, f"wc -l < {column}") for column in columns)
    after, before = take_turns(7, *reads)
    name = f"a column printed after {MERGES} merges"
    yield Figure(name, after, "s", "before them", before, at_most=1.5, share=True)

    rig.sh(f"{COLFS} scan {DATASET} --version 1 --format arrow > all.arrow")
    merge = peak_memory(rig, f"import {DATASET} all.arrow --key id")
    yield Figure("peak memory merging every row", merge, "MiB", at_most=512)
    rig.sh(f"{COLFS} delete {DATASET} --where id=0; {COLFS} compact {DATASET}")
    diff = peak_memory(rig, f"diff {DATASET} 1")
    yield Figure("peak memory of a diff that shares no page", diff, "MiB", at_most=512)
    for name in STORE, "all.arrow", "v1.parquet", "v2.parquet", "batches.lance":
        remove(rig.scratch / name)
