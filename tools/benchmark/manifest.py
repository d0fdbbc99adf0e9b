"""What many fragments and versions cost, and what storing zones adds to computing them."""

import json
from collections.abc import Iterator
from functools import partial

from figures import Figure
from rig import BUILD, COLFS, Rig, remove, require, run, size, take_turns

FRAGMENT_ROWS = 10
SALES_FRAGMENTS = 234
VERSIONS = 10_000
MILLION = 1_000_000


def make(rig: Rig, fragments: int) -> str:
    store = f"fragments{fragments}.store"
    remove(rig.scratch / store)
    rig.sh(f"""
        (echo id,name; seq {fragments * FRAGMENT_ROWS} | sed 's/.*/&,n&/') |
            {COLFS} import {store}/t - --format csv --fragment-rows {FRAGMENT_ROWS}""")
    return store


def tail_and_append(rig: Rig, store: str, added: list[int]) -> float:
    with rig.mount(store) as daemon:
        before = daemon.memory("VmRSS")
        took = rig.timed("tail -1 mnt/t/name; echo 0,last >> mnt/t.csv")
        added.append(daemon.memory() - before)
        require(rig.sh("tail -1 mnt/t/name") == "last\n", "the appended row")
    return took


def beside_few(rig: Rig, name: str, store: str, few: str, targets: bool) -> Iterator[Figure]:
    added: list[int] = []
    large, small = take_turns(
        15, partial(tail_and_append, rig, store, added), partial(tail_and_append, rig, few, [])
    )
    name, goal = f"tail -1 and append, {name}", 2 if targets else None
    yield Figure(name, large, "s", "100 fragments", small, at_most=goal, share=True)
    yield Figure("  memory added", max(added) / 1e6, "MB", at_most=3 if targets else None)


def manifest(rig: Rig) -> Iterator[Figure]:
    """A fresh mount's `tail -1` and one-row append, as fragments and versions add up."""
    few = make(rig, 100)
    for fragments in 100_000, 1_000_000:
        store = make(rig, fragments)
        each = size(rig.scratch / store / "manifest.db") / fragments
        yield from beside_few(rig, f"{fragments:,} fragments", store, few, fragments == 100_000)
        yield Figure("  manifest for a fragment of two columns", each, "B")
        remove(rig.scratch / store)
    store = make(rig, 101)
    with rig.mount(store):
        rig.sh(f"for i in $(seq {VERSIONS}); do echo $i,n$i >> mnt/t.csv; done")
    yield from beside_few(rig, f"{VERSIONS:,} versions", store, few, False)


def many_fragments(rig: Rig) -> Iterator[Figure]:
    """The same among 20 million fragments of one row, which take some minutes and 3 GB to make."""
    store = rig.workloads / "fragments.store"
    if not store.exists():
        making = store.with_suffix(".making")
        remove(making)
        for start in range(0, 20 * MILLION, MILLION):
            rig.sh(f"""
                (echo id,name; seq {start + 1} {start + MILLION} | sed 's/.*/&,n&/') |
                    {COLFS} import {making}/t - --format csv --fragment-rows 1 --append""")
        making.rename(store)
    yield from beside_few(rig, "20 million fragments", str(store), make(rig, 100), True)


def zones(rig: Rig) -> Iterator[Figure]:
    """Zonemaps of sales in 234 fragments."""
    store = rig.scratch / "zones.store"
    fragment_rows = -(-rig.rows // SALES_FRAGMENTS)
    run(COLFS, "import", store / "sales", rig.workload("sales"), "--fragment-rows", fragment_rows)
    timed = json.loads(run(BUILD / "bench_zones", store, "sales"))
    storing, computing = timed["consolidate_seconds"], timed["compute_seconds"]
    yield Figure("consolidating zones", storing, "s", "computing", computing, None, 0.1, True)
    remove(store)
