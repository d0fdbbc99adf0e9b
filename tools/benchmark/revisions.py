"""Revisions of a tree of files in a blob column, beside Git."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import Figure
from rig import Rig, remove, require, run, size, take_turns

PROJECT = Path(__file__).parents[2]
HISTORY_COMMITS = 40
GIT = "git -c user.name=bench -c user.email=bench@example.org -c commit.gpgsign=false -c gc.auto=0"


def copy_in(rig: Rig, tree: Path) -> float:
    remove(rig.scratch / "blobs.store")
    with rig.mount("blobs.store"):
        return rig.timed(f"mkdir mnt/d; cp -r '{tree}' mnt/d/")


def commit_each(rig: Rig, tree: Path) -> float:
    remove(rig.scratch / "peer.git")
    rig.sh("git init -q --bare peer.git")
    return rig.timed(f"""
        for revision in '{tree}'/*; do
            {GIT} --git-dir peer.git --work-tree "$revision" add -A -f
            {GIT} --git-dir peer.git --work-tree "$revision" commit -q --allow-empty -m revision
        done
        git --git-dir peer.git -c pack.threads={rig.threads} gc -q""")


def check(rig: Rig, tree: Path) -> None:
    with rig.mount("blobs.store"):
        rig.sh(f"diff -r '{tree}' mnt/d/{tree.name}")
    rig.sh("mkdir last; git --git-dir peer.git archive HEAD | tar -x -C last")
    require(not rig.sh(f"diff -r last '{max(tree.iterdir())}'"), "Git's last revision")
    remove(rig.scratch / "last")


def sizes(rig: Rig, name: str, goal: float | None) -> Figure:
    ours, theirs = size(rig.scratch / "blobs.store"), size(rig.scratch / "peer.git/objects")
    return Figure(name, ours / 1e6, "MB", "Git after gc", theirs / 1e6, at_most=goal, share=True)


def own_history(rig: Rig) -> Path | None:
    """Evenly spaced commits of this project as directories, if it is a Git checkout."""
    if not (PROJECT / ".git").exists():
        return None
    commits = run("git", "rev-list", "--reverse", "HEAD", cwd=PROJECT).split()
    tree = rig.scratch / "history"
    remove(tree)
    for number, commit in enumerate(commits[:: -(-len(commits) // HISTORY_COMMITS)]):
        (tree / f"v{number:02}").mkdir(parents=True)
        rig.sh(f"git -C '{PROJECT}' archive {commit} | tar -x -C history/v{number:02}")
    os.sync()
    return tree


def revisions(rig: Rig) -> Iterator[Figure]:
    """Copying revisions in, their size, and reading them all."""
    tree = rig.workload("revisions")
    ours, theirs = take_turns(3, partial(copy_in, rig, tree), partial(commit_each, rig, tree))
    check(rig, tree)
    yield Figure("cp -r of revisions", ours, "s", "Git", theirs, at_least=2, charted=True)
    yield sizes(rig, "size of revisions", 1)

    archives = "git --git-dir peer.git rev-list HEAD | xargs -n 1 git --git-dir peer.git archive"
    ours, theirs = take_turns(
        3,
        partial(rig.timed_on_fresh_mount, "blobs.store", "tar -c -C mnt/d revisions | wc -c"),
        partial(rig.timed, f"{archives} | wc -c"),
    )
    yield Figure("tar -c of revisions", ours, "s", "Git", theirs, at_least=1.5, charted=True)
