"""The size of real tables, beside Parquet."""

import bz2
import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

from figures import Figure
from rig import COLFS, Rig, remove, run, size
from tables import AS_CSV, PARQUET, sql_types

OUI = Path("/usr/share/ieee-data/oui.csv")
UNICODE = Path("/usr/share/unicode")


def write_table(path: Path, lines: Iterable[str], separator: str) -> Path:
    rows = [line.rstrip("\n").split(separator) for line in lines if line[0] not in "#\n"]
    with path.open("w", newline="", encoding="utf-8") as out:
        csv.writer(out).writerows([[f"field{i}" for i in range(len(rows[0]))], *rows])
    return path


def debian_tables(scratch: Path) -> list[Path]:
    """From the packages ieee-data and unicode-data."""
    with (
        (UNICODE / "UnicodeData.txt").open(encoding="utf-8") as characters,
        bz2.open(UNICODE / "Unihan_Readings.txt.bz2", "rt", encoding="utf-8") as readings,
    ):
        return [
            OUI,
            write_table(scratch / "unicode.csv", characters, ";"),
            write_table(scratch / "unihan.csv", readings, "\t"),
        ]


def real(rig: Rig) -> Iterator[Figure]:
    """Real tables: the whole store, and its data files alone, beside Parquet of the same rows."""
    store = rig.scratch / "real.store"
    for table in debian_tables(rig.scratch) + rig.extra_tables:
        remove(store)
        run(COLFS, "import", store / "real", table)
        options = f"{AS_CSV.format(True)}, auto_detect = false, columns = {sql_types(rig, 'real')}"
        rows = f"read_csv('/dev/stdin', {options})"
        copy = rig.duckdb(f"COPY (FROM {rows}) TO 'peer.parquet' ({PARQUET})")
        rig.sh(f"{COLFS} scan real.store/real | {copy}")
        parquet = size(rig.scratch / "peer.parquet") / 1e3
        whole, data = size(store) / 1e3, size(store / "data") / 1e3
        yield Figure(table.name, whole, "kB", "Parquet", parquet, at_most=0.95, share=True)
        yield Figure("  its data files", data, "kB", "Parquet", parquet, share=True)
