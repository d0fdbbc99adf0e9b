"""Folders of small images, real releases and checkpoints, beside bindfs, Lance and Git.

Lance is imported late, since it counts its processors when it is.
"""

import io
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import colfs
import pyarrow as pa
from figures import MIB, Figure
from revisions import check, commit_each, copy_in, own_history
from rig import COLFS, FULL_ROWS, Peak, Rig, remove, require, run, seconds, size, take_turns

IMAGES = 10_000
TAKES, TAKEN = 50, 64
RELEASES = 20
# Each package's last release that counts, so that the workload stays the same.
PACKAGES = {"eslint": "8.57.0", "axios": "1.7.9", "webpack": "5.97.1"}
MANY, FEW = 1_000_000, 1_000


def ml_workload(rig: Rig, name: str) -> Path:
    path = rig.workloads / name
    if not path.exists():
        run(sys.executable, Path(__file__).with_name("ml_workloads.py"), name, path)
        os.sync()
    return path


def some_images(rig: Rig) -> Path:
    """All of `images`, or a share of them when the benchmark has fewer rows."""
    whole = ml_workload(rig, "images")
    if rig.rows >= FULL_ROWS:
        return whole
    part = rig.scratch / "images"
    remove(part)
    for file in sorted(whole.rglob("*.png"))[: max(TAKEN, IMAGES * rig.rows // FULL_ROWS)]:
        (part / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, part / file.parent.name)
    return part


@contextmanager
def bindfs(rig: Rig) -> Iterator[None]:
    rig.sh("mkdir -p plain bound; bindfs plain bound")
    try:
        yield
    finally:
        rig.sh("fusermount3 -u bound")


def copy_to_bindfs(rig: Rig, tree: Path) -> float:
    remove(rig.scratch / "plain")
    with bindfs(rig):
        return rig.timed(f"mkdir bound/d; cp -r '{tree}' bound/d/")


def tar_from_bindfs(rig: Rig) -> float:
    with bindfs(rig):
        return rig.timed("tar -c -C bound/d images | wc -c")


def add(rig: Rig, tree: Path) -> float:
    remove(rig.scratch / "added.store")
    return seconds(lambda: run(COLFS, "add", rig.scratch / "added.store/d/file", tree))


def add_to_lance(rig: Rig, tree: Path) -> float:
    import lance

    def write() -> None:
        files = sorted(file for file in tree.rglob("*") if file.is_file())
        paths = [str(file.relative_to(tree)) for file in files]
        table = pa.table({"path": paths, "file": [file.read_bytes() for file in files]})
        lance.write_dataset(table, rig.scratch / "images.lance")

    remove(rig.scratch / "images.lance")
    return seconds(write)


def batch_reads(rig: Rig) -> Iterator[Figure]:
    import lance

    def ours() -> colfs.Dataset:
        return colfs.open(rig.scratch / "added.store/d").select(["path", "file"])

    def theirs() -> lance.LanceDataset:
        return lance.dataset(rig.scratch / "images.lance")

    table = ours().to_table()
    require(table.to_pylist() == theirs().to_table().to_pylist(), "the images")
    times = take_turns(
        7, lambda: seconds(lambda: ours().to_table()), lambda: seconds(lambda: theirs().to_table())
    )
    yield Figure(
        "images as an Arrow table", times[0], "s", "Lance", times[1], at_most=3, share=True
    )

    rng = random.Random(1)
    batches = [rng.sample(range(table.num_rows), TAKEN) for _ in range(TAKES)]

    def take(dataset: colfs.Dataset | lance.LanceDataset) -> float:
        return seconds(lambda: [dataset.take(rows) for rows in batches])

    times = take_turns(5, lambda: take(ours()), lambda: take(theirs()))
    name = f"{TAKES} takes of {TAKEN} images"
    yield Figure(name, times[0], "s", "Lance", times[1], at_most=1, share=True)


def share_of(name: str, store: Path, peer: str, theirs: int, goal: float) -> Figure:
    return Figure(name, size(store) / 1e6, "MB", peer, theirs / 1e6, at_most=goal, share=True)


def images(rig: Rig) -> Iterator[Figure]:
    """Small PNG files: copied in, added, archived, scanned and taken."""
    tree = some_images(rig)
    ours, theirs = take_turns(3, partial(copy_in, rig, tree), partial(copy_to_bindfs, rig, tree))
    yield Figure("cp -r of images", ours, "s", "bindfs", theirs, at_most=1.5, share=True)
    yield share_of("size of images", rig.scratch / "blobs.store", "their bytes", size(tree), 1.05)
    with rig.mount("blobs.store"):
        rig.sh(f"diff -r '{tree}' mnt/d/images")
    archive = partial(rig.timed_on_fresh_mount, "blobs.store", "tar -c -C mnt/d images | wc -c")
    ours, theirs = take_turns(3, archive, partial(tar_from_bindfs, rig))
    yield Figure("tar -c of images", ours, "s", "bindfs", theirs, at_most=1, share=True)
    ours, theirs = take_turns(5, partial(add, rig, tree), partial(add_to_lance, rig, tree))
    yield Figure("colfs add of images", ours, "s", "Lance", theirs, at_most=2, share=True)
    yield from batch_reads(rig)


def published(rig: Rig, package: str) -> Path:
    """A package's releases as directories, fetched once with npm."""
    tree, packed = rig.workloads / package, rig.scratch / "packed"
    if tree.exists():
        return tree
    listed = json.loads(run("npm", "view", package, "versions", "--json"))
    stable = [version for version in listed if "-" not in version]
    remove(packed)
    for number, version in enumerate(stable[: stable.index(PACKAGES[package]) + 1][-RELEASES:]):
        (packed / f"v{number:02}").mkdir(parents=True)
        name = run("npm", "pack", "--silent", f"{package}@{version}", cwd=rig.scratch).strip()
        rig.sh(f"tar -xzf {name} -C packed/v{number:02} --strip-components 1; rm {name}")
    shutil.move(packed, tree)
    return tree


def beside_git(rig: Rig, name: str, tree: Path) -> Iterator[Figure]:
    copy_in(rig, tree)
    commit_each(rig, tree)
    check(rig, tree)
    git = size(rig.scratch / "peer.git/objects")
    yield share_of(f"{name}, side by side", rig.scratch / "blobs.store", "Git after gc", git, 1.25)

    store, versions = rig.scratch / "added.store", {}
    remove(store)
    for release in sorted(tree.iterdir()):
        run(COLFS, "add", store / "d/files", release, "--delete")
        versions[release] = colfs.open(store / "d").version
    yield share_of(f"{name}, one over another", store, "Git after gc", git, 1)
    with rig.mount("added.store"):
        for release, version in versions.items():
            rig.sh(f"diff -r '{release}' mnt/d/.versions/{version}/files")


def releases(rig: Rig) -> Iterator[Figure]:
    """The size of twenty releases of real packages, and of this project's history."""
    for package in list(PACKAGES)[: len(PACKAGES) * rig.rows // FULL_ROWS]:
        yield from beside_git(rig, package, published(rig, package))
    if history := own_history(rig):
        yield from beside_git(rig, "colfs", history)


def checkpoints(rig: Rig) -> Iterator[Figure]:
    """The size of six checkpoints, each a few small steps after the last."""
    for folder, name, goal in ("F32", "float32", 0.68), ("BF16", "bfloat16", 0.33):
        tree = ml_workload(rig, "checkpoints") / folder
        copy_in(rig, tree)
        store = rig.scratch / "blobs.store"
        yield share_of(f"size of {name} checkpoints", store, "their bytes", size(tree), goal)
        with rig.mount("blobs.store"):
            rig.sh(f"diff -r '{tree}' mnt/d/{folder}")


def add_generated(store: Path, count: int) -> int:
    """Pipe a tar of small files, a thousand to a directory, into `add`; give its peak memory."""
    remove(store)
    rng, peak = random.Random(1), Peak(store.with_suffix(".peak"))
    add = peak.command(COLFS, "add", store / "d/files", "-")
    with (
        subprocess.Popen(add, stdin=subprocess.PIPE) as adding,
        tarfile.open(fileobj=adding.stdin, mode="w|", format=tarfile.USTAR_FORMAT) as tar,
    ):
        for number in range(count):
            member = tarfile.TarInfo(f"{number // FEW:04}/{number:07}.bin")
            member.size = 300
            tar.addfile(member, io.BytesIO(rng.randbytes(member.size)))
    require(adding.returncode == 0, "the outcome of colfs add")
    return peak.take()


def million(rig: Rig) -> Iterator[Figure]:
    """A million small files through `add`, and what a look or one more file then costs."""
    count = max(2 * FEW, MANY * rig.rows // FULL_ROWS)
    peak = add_generated(rig.scratch / "many.store", count)
    yield Figure(f"memory to add {count:,} files", peak / MIB, "MiB", at_most=512)
    add_generated(rig.scratch / "few.store", FEW)
    for name, script in (
        ("ls", "ls mnt/d/files/0000 | wc -l"),
        ("stat", "stat mnt/d/files/0000/0000500.bin"),
        ("one more file", "head -c 300 /dev/urandom > mnt/d/files/0000/new$RANDOM; sync mnt/d"),
    ):
        sides = (partial(rig.timed_on_fresh_mount, s, script) for s in ("many.store", "few.store"))
        many, few = take_turns(7, *sides)
        yield Figure(
            f"{name} among {count:,}", many, "s", f"among {FEW:,}", few, at_most=2, share=True
        )
