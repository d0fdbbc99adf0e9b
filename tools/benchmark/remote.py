"""Reading from and copying to a bucket, beside pyarrow and rclone."""

import datetime
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
from figures import Figure
from rig import COLFS, FULL_ROWS, Rig, remove, require, run, seconds, take_turns
from tables import to_parquet

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from buckets import Proxy, Server, minio

DELAY = 0.03
DAY = datetime.date(2022, 5, 5)
# As many at once as colfs sends; rclone's default is 4.
RCLONE = ["rclone", "copy", "--config", os.devnull, "--transfers", "16", "--checkers", "16"]


def cold(rig: Rig, *words: object) -> float:
    remove(rig.scratch / "cache")
    return seconds(lambda: run(COLFS, *words, cwd=rig.scratch))


def reads(rig: Rig, server: Server, proxy: Proxy) -> Iterator[Figure]:
    cold(rig, "copy", rig.store("sales"), "s3://bench/sales")
    rig.sh(to_parquet(rig, rig.workload("sales")))
    with server.files().open_output_stream("bench/sales.parquet") as out:
        out.write((rig.scratch / "peer.parquet").read_bytes())
    answers: dict[str, pa.Table] = {}
    fetched: list[int] = []

    def ours(where: str) -> float:
        remove(rig.scratch / "cache")
        proxy.log.clear()
        scan = f"{COLFS} scan s3://bench/sales/sales --columns paid --format arrow {where}"
        took = rig.timed(f"{scan} > answer.arrow")
        fetched.append(proxy.fetched)
        answers["ours"] = pa.ipc.open_file((rig.scratch / "answer.arrow").read_bytes()).read_all()
        return took

    def theirs(filters: object) -> float:
        files = server.files(proxy.server_port)

        def read() -> None:
            answers["theirs"] = pq.read_table(
                "bench/sales.parquet", filesystem=files, columns=["paid"], filters=filters
            )

        return seconds(read)

    def compare(name: str, where: str, filters: object) -> Figure:
        mine, peer = take_turns(5, lambda: ours(where), lambda: theirs(filters))
        values = [table["paid"].cast(pa.float64()).to_numpy() for table in answers.values()]
        require(len(values[0]) == len(values[1]) and abs(values[0] - values[1]).max() < 1e-6, name)
        return Figure(name, mine, "s", "pyarrow", peer, at_least=1)

    yield compare("one day's paid, cold", f"--where day={DAY}", [("day", "=", DAY)])
    yield Figure("fetched for it", max(fetched) / 1e6, "MB", at_most=4)
    yield compare("all of paid, cold", "", None)


def images(rig: Rig) -> Path:
    """The workload, or as large a share of it as the benchmark's rows are of the full number."""
    folder = rig.scratch / "images to copy"
    run(sys.executable, Path(__file__).with_name("ml_workloads.py"), "images", folder)
    found = sorted(folder.rglob("*.png"), key=lambda path: path.name)
    for path in found[max(100, len(found) * rig.rows // FULL_ROWS) :]:
        path.unlink()
    return folder


def copies(rig: Rig, proxy: Proxy) -> Iterator[Figure]:
    folder, dataset, numbers = images(rig), "images.store/images", count()
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*.png"))
    (rig.scratch / "labels.csv").write_text(
        "path,label\n" + "".join(f"{path},{path.parent}\n" for path in paths)
    )
    remove(rig.scratch / "images.store")
    cold(rig, "add", f"{dataset}/image", folder)
    cold(rig, "import", dataset, "labels.csv", "--key", "path")

    def rclone(source: object, target: object) -> Callable[[], float]:
        return lambda: seconds(lambda: run(*RCLONE, source, target, cwd=rig.scratch))

    def up() -> float:
        return cold(rig, "copy", dataset, f"s3://bench/up{next(numbers)}/images")

    def down() -> float:
        remove(rig.scratch / "down.store")
        return cold(rig, "copy", "s3://bench/up0/images", "down.store/images")

    mine, peer = take_turns(3, up)[0], rclone(folder, ":s3:bench/plain")()
    yield Figure(f"copying {len(paths):,} images up", mine, "s", "rclone", peer, at_least=10)
    mine, peer = take_turns(3, down)[0], rclone(":s3:bench/plain", "down.plain")()
    with rig.mount("down.store"):
        rig.sh("diff -r down.plain mnt/images/image")
    yield Figure("and down", mine, "s", "rclone", peer, at_least=10)

    cold(
        rig,
        "update",
        dataset,
        "--where",
        f"path={paths[0]}".replace("/", "%2F"),
        "--set",
        "label=9",
    )
    proxy.log.clear()
    cold(rig, "copy", dataset, "s3://bench/up0/images")
    yield Figure("sent after one changed label", proxy.sent / 1000, "KB", at_most=200)
    labels = [run(COLFS, "scan", at, cwd=rig.scratch) for at in (dataset, "s3://bench/up0/images")]
    require(labels[0] == labels[1] and f"{paths[0]},9" in labels[0], "the changed label")


def remote(rig: Rig) -> Iterator[Figure]:
    """A MinIO server on loopback, with 30 ms added to each request."""
    with ExitStack() as stack:
        server = stack.enter_context(minio(rig.scratch / "minio"))
        proxy = stack.enter_context(Proxy(server.port, DELAY).running())
        settings = server.environment(proxy.server_port, rig.scratch / "cache")
        settings |= {
            "RCLONE_S3_PROVIDER": "Minio",
            "RCLONE_S3_ENDPOINT": settings["AWS_ENDPOINT_URL"],
            "RCLONE_S3_ACCESS_KEY_ID": server.key,
            "RCLONE_S3_SECRET_ACCESS_KEY": server.secret,
            "RCLONE_S3_NO_CHECK_BUCKET": "true",
            "RCLONE_S3_NO_HEAD": "true",
        }
        stack.enter_context(patch.dict(os.environ, settings, clear=True))
        server.files().create_dir("bench")
        yield from reads(rig, server, proxy)
        yield from copies(rig, proxy)
