"""Measures colfs beside DuckDB, Parquet, Git and Lance, and checks that the answers agree."""

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import batches
import changes
import chart
import files
import folders
import json_lines
import kernels
import manifest
import parquet
import queries
import real
import remote
import revisions
import scaling
import spark
import tables
from figures import Figure
from rig import COLFS, FULL_ROWS, Rig, run

PARTS: dict[str, Callable[[Rig], Iterator[Figure]]] = {
    "imports": tables.imports,
    "json": json_lines.json_lines,
    "reads": tables.reads,
    "filters": tables.filters,
    "growth": tables.growth,
    "batches": batches.batches,
    "parquet": parquet.parquet,
    "queries": queries.queries,
    "changes": changes.changes,
    "remote": remote.remote,
    "spark": spark.spark,
    "real": real.real,
    "revisions": revisions.revisions,
    "files": files.files,
    "images": folders.images,
    "releases": folders.releases,
    "checkpoints": folders.checkpoints,
    "million": folders.million,
    "scaling": scaling.scaling,
    "zones": manifest.zones,
    "manifest": manifest.manifest,
    "fragments": manifest.many_fragments,
    "kernels": kernels.kernels,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    add("--rows", type=int, default=FULL_ROWS, help="of sales and decimals (default 5,000,000)")
    add("--threads", type=int, help="processors for both sides (default all)")
    add("--table", type=Path, action="append", default=[], help="a further CSV file for `real`")
    add("--json", type=Path, metavar="FILE", help="write every figure here too")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios, as .svg or .png")
    add("--scratch", type=Path, metavar="DIR", help="keep workloads here for the next run")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if arguments.rows < 1 or (arguments.threads or 1) < 1:
        parser.error("--rows and --threads take a positive number")
    return arguments


def use_processors(count: int | None) -> int:
    """Confine this process and all that it starts, so that both sides have the same processors."""
    chosen = sorted(os.sched_getaffinity(0))[:count]
    os.sched_setaffinity(0, chosen)
    os.environ["COLFS_THREADS"] = os.environ["LANCE_CPU_THREADS"] = str(len(chosen))
    return len(chosen)


def describe(rig: Rig) -> dict[str, object]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line for line in lines if line.startswith("model name")]
    return {
        "processor": models[0].split(":", 1)[1].strip() if models else os.uname().machine,
        "threads": rig.threads,
        "rows": rig.rows,
        "colfs": " ".join(run(COLFS, "--version").split()),
        "duckdb": run("duckdb", "--version").split()[0],
        "git": run("git", "--version").split()[2],
    }


def main() -> None:
    arguments = parse_arguments()
    results: dict[str, list[Figure]] = {}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=arguments.scratch)))
        workloads = (arguments.scratch or scratch).resolve()
        extra = [table.resolve() for table in arguments.table]
        threads = use_processors(arguments.threads)
        rig = Rig(scratch.resolve(), workloads, arguments.rows, threads, extra)
        setting = describe(rig)
        print(", ".join(f"{key}: {value}" for key, value in setting.items()))
        for name in arguments.parts or PARTS:
            print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
            for figure in PARTS[name](rig):
                results.setdefault(name, []).append(figure)
                print(figure.line(), flush=True)

    figures = [figure for part in results.values() for figure in part]
    judged = [figure.met for figure in figures if figure.met is not None]
    print(f"\n{sum(judged)} of {len(judged)} targets met")
    if arguments.json:
        parts = {name: [figure.as_json() for figure in part] for name, part in results.items()}
        arguments.json.write_text(json.dumps({**setting, "parts": parts}, indent=1) + "\n")
    if arguments.chart:
        chart.draw(figures, arguments.chart)


if __name__ == "__main__":
    main()
