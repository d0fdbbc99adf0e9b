"""Importing, reading and filtering tables, beside DuckDB and Parquet."""

import math
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import MIB, Figure
from rig import COLFS, FULL_ROWS, Rig, remove, require, run, size, take_turns

COLUMNS = ["price", "sold_at", "weight", "email"]
FILTERS = [
    ("day=2022-05-05", "day = DATE '2022-05-05'", 3.0),
    ("price.gt.199", "price > 199", 1.5),
]
SQL_TYPES = {"int64": "BIGINT", "float64": "DOUBLE", "string": "VARCHAR", "bool": "BOOLEAN"}
PARQUET = "FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v2"
TO_PIPE = "TO '/dev/stdout' (FORMAT csv, HEADER {})"
AS_CSV = """header = {}, quote = '"', escape = '"'"""
DATABASE = "sales.duckdb"


def sql_types(rig: Rig, name: str) -> dict[str, str]:
    """The types that colfs inferred, as DuckDB spells them."""
    with rig.mount(rig.store(name)):
        lines = (rig.scratch / "mnt" / name / ".schema").read_text().splitlines()[1:]
    fields = (line.split("\t") for line in lines)
    return {field[0]: SQL_TYPES.get(field[1], field[1]) for field in fields}


def to_parquet(rig: Rig, source: Path, options: str = "") -> str:
    return rig.duckdb(f"COPY (FROM read_csv('{source}'{options})) TO 'peer.parquet' ({PARQUET})")


def digest(rig: Rig, script: str, types: dict[str, str], options: str) -> str:
    """A hash of the typed values that a script prints: the sides spell some differently."""
    rig.sh(f"{script} | cat > answer.txt")
    rows = f"read_csv('answer.txt', columns = {types}, auto_detect = false, {options})"
    numbered = f"SELECT row_number() OVER (), * FROM {rows}"
    answer = rig.sh(rig.duckdb(f"SELECT count(*), sum(hash(t)) FROM ({numbered}) t"))
    remove(rig.scratch / "answer.txt")
    return answer


def copy_in(rig: Rig, source: Path, peaks: list[int]) -> float:
    remove(rig.scratch / "copied.store")
    with rig.mount("copied.store") as daemon:
        took = rig.timed(f"cp {shlex.quote(str(source))} mnt/")
        peaks.append(daemon.memory())
    return took


def imports(rig: Rig) -> Iterator[Figure]:
    """Importing through the mount, and the size of what is stored."""
    for name in "sales", "decimals":
        source, peaks = rig.workload(name), list[int]()
        peer = partial(rig.timed, to_parquet(rig, source))
        ours, theirs = take_turns(3, partial(copy_in, rig, source, peaks), peer)
        stored, inferred = size(rig.scratch / "copied.store"), size(rig.scratch / "peer.parquet")
        types = sql_types(rig, name)
        with rig.mount("copied.store"):
            read_back = digest(rig, f"cat mnt/{name}.csv", types, AS_CSV.format(True))
        printed = rig.duckdb(f"COPY (FROM 'peer.parquet') {TO_PIPE.format('true')}")
        require(read_back == digest(rig, printed, types, AS_CSV.format(True)), f"{name} read back")
        label, speed = f"cp {name}.csv mnt/", 3.5 if name == "sales" else 2
        yield Figure(label, ours, "s", "DuckDB", theirs, at_least=speed, charted=True)
        yield Figure(f"peak memory importing {name}", max(peaks) / MIB, "MiB", at_most=512)

        # Parquet gets the better of DuckDB's own types and ours.
        rig.sh(to_parquet(rig, source, f", types = {types}"))
        parquet = min(inferred, size(rig.scratch / "peer.parquet")) / MIB
        goal = 0.95 if name == "sales" else None
        yield Figure(
            f"size of {name}", stored / MIB, "MiB", "Parquet", parquet, at_most=goal, share=True
        )
        if name == "decimals" and rig.rows == FULL_ROWS:
            yield Figure("whole store of decimals", stored / MIB, "MiB", at_most=87)


def load_database(rig: Rig) -> dict[str, str]:
    types = sql_types(rig, "sales")
    if not (rig.scratch / DATABASE).exists():
        rows = f"read_csv('{rig.workload('sales')}', types = {types})"
        run("duckdb", rig.scratch / DATABASE, "-c", f"CREATE TABLE sales AS FROM {rows}")
    return types


def race(rig: Rig, path: str, query: str, types: dict[str, str], rounds: int) -> list[float]:
    """Check and time `wc -l` of a file of a fresh mount, and of DuckDB's COPY to a pipe."""
    store, table = rig.store("sales"), path.endswith(".csv")
    peer = rig.duckdb(f"COPY ({query}) {TO_PIPE.format(table)}", DATABASE)
    as_csv = AS_CSV.format(table)
    as_column = "header = false, delim = '\t', quote = '', nullstr = '\\N'"
    with rig.mount(store):
        ours = digest(rig, f"cat mnt/{path}", types, as_csv if table else as_column)
    require(ours == digest(rig, peer, types, as_csv), path)
    return take_turns(
        rounds,
        partial(rig.timed_on_fresh_mount, store, f"wc -l < mnt/{path}"),
        partial(rig.timed, f"{peer} | wc -l"),
    )


def fuse_ceiling(rig: Rig) -> float:
    """Bytes a second of a first read that has next to nothing to decode."""
    lines, width = max(rig.rows // 4, 1), 100
    rig.sh(
        f"(yes {'x' * (width - 1)} || true) | head -n {lines} |"
        f" {COLFS} import ceiling.store/t - --format text"
    )
    read = partial(rig.timed_on_fresh_mount, "ceiling.store", "wc -l < mnt/t/column_1")
    return lines * width / take_turns(5, read)[0]


def text_tools(rig: Rig, column: str, position: int, ours: float) -> Iterator[Figure]:
    with rig.mount(rig.store("sales")):
        rig.sh(f"zstd -qf -o column.zst < mnt/sales/{column}")
    unpacked, cut = take_turns(
        3,
        partial(rig.timed, "zstdcat column.zst | wc -l"),
        partial(rig.timed, f"cut -d, -f{position} {rig.workload('sales')} | wc -l"),
    )
    yield Figure("  beside its text, compressed", ours, "s", "zstdcat", unpacked)
    yield Figure("  beside the CSV", ours, "s", "cut", cut)


def reads(rig: Rig) -> Iterator[Figure]:
    """Printing columns and the whole table, through a fresh mount."""
    types, ceiling, ratios = load_database(rig), fuse_ceiling(rig), []
    yield Figure("first read of a constant column", ceiling / 1e9, "GB/s")
    for column in COLUMNS:
        query = f"SELECT {column} FROM sales"
        ours, theirs = race(rig, f"sales/{column}", query, {column: types[column]}, 7)
        with rig.mount(rig.store("sales")):
            speed = (rig.scratch / "mnt/sales" / column).stat().st_size / ours
        note = f"{speed / 1e9:.2f} GB/s, {speed / ceiling:.0%} of the constant column's"
        ratios.append(theirs / ours)
        yield Figure(
            f"wc -l {column}", ours, "s", "DuckDB", theirs, at_least=1.5, note=note, charted=True
        )
        yield from text_tools(rig, column, list(types).index(column) + 1, ours)
    mean = math.prod(ratios) ** (1 / len(ratios))
    yield Figure("geometric mean of the four columns", mean, "x", at_least=6)
    ours, theirs = race(rig, "sales.csv", "FROM sales", types, 3)
    yield Figure("all of sales as CSV", ours, "s", "DuckDB", theirs, at_least=2, charted=True)


def filters(rig: Rig) -> Iterator[Figure]:
    """One column of a filtered view, through a fresh mount."""
    types = {"paid": load_database(rig)["paid"]}
    for predicate, where, goal in FILTERS:
        query = f"SELECT paid FROM sales WHERE {where}"
        ours, theirs = race(rig, f"sales/.where/{predicate}/paid", query, types, 15)
        name = f"paid where {predicate}"
        yield Figure(name, ours, "s", "DuckDB", theirs, at_least=goal, charted=True)


def import_and_print(rig: Rig, rows: int) -> list[float]:
    source, peaks = rig.workload("sales", rows), list[int]()
    (importing,) = take_turns(3, partial(copy_in, rig, source, peaks))
    with rig.mount("copied.store") as daemon:
        printing = rig.timed("wc -l < mnt/sales.csv")
        return [importing, max(peaks) / MIB, printing, daemon.memory() / MIB]


def growth(rig: Rig) -> Iterator[Figure]:
    """Time and peak memory for all of sales, beside those for a tenth of its rows."""
    kinds = [("import", "s"), ("import memory", "MiB"), ("print", "s"), ("print memory", "MiB")]
    whole, tenth = import_and_print(rig, rig.rows), import_and_print(rig, max(rig.rows // 10, 1))
    for (name, unit), large, small in zip(kinds, whole, tenth, strict=True):
        yield Figure(name, large, unit, "a tenth", small, share=True)
