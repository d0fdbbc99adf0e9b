"""Importing JSON Lines, beside DuckDB."""

from collections.abc import Iterator
from functools import partial

from figures import Figure
from rig import COLFS, Rig, remove, require, take_turns
from tables import PARQUET, copy_in

ROWS = 1_000_000


def json_lines(rig: Rig) -> Iterator[Figure]:
    """A million rows of sales, copied into a mount."""
    source = rig.scratch / "sales.jsonl"
    scan = f"{COLFS} scan --format jsonl --limit {ROWS}"
    rig.sh(f"{scan} {rig.store('sales')}/sales > {source}")
    convert = rig.duckdb(f"COPY (FROM read_json('{source}')) TO 'peer.parquet' ({PARQUET})")
    ours, theirs = take_turns(3, partial(copy_in, rig, source, []), partial(rig.timed, convert))
    read_back = rig.sh(f"{scan} copied.store/sales | cksum")
    require(read_back == rig.sh(f"cksum < {source}"), "sales.jsonl read back")
    remove(source)
    yield Figure("cp sales.jsonl mnt/", ours, "s", "DuckDB", theirs, at_least=2, charted=True)
