"""Other users see nothing, and names and values are only ever data."""

import os
import re
import tempfile
from pathlib import Path

import pytest
from harness import COLFS, Store, colfs, run

NOBODY = 65534
AWKWARD = ["x'); DROP TABLE version;--", 'a"b', "$(touch ran) `touch ran`", "%s%n?#", "manifest.db"]


@pytest.fixture
def public_store():
    """A store in a directory that anyone may read, made under a mask that hides nothing."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    mask = os.umask(0)
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        store = Store(Path(directory))
        yield store
        store.close()
    os.umask(mask)


def stranger_reads(path):
    done = run("cat", path, user=NOBODY, group=NOBODY, extra_groups=[], status=None)
    return done.returncode == 0


def test_another_user_reads_neither_the_mount_nor_the_store(public_store):
    store = public_store
    store.mount()
    store.sh("""
        echo public > note; mkdir mnt/t; seq 20000 > mnt/t/secret
        { seq 3 > mnt/t/refused; } 2>/dev/null || true
        colfs compact store/t; colfs vacuum store --keep 1
    """)
    assert stranger_reads(store.directory / "note")
    stored = [path for path in store.path.rglob("*") if path.is_file()]
    assert not any(map(stranger_reads, [store.mnt / "t/secret", store.mnt / ".errors", *stored]))
    assert [path for path in [store.path, *stored] if path.stat().st_mode & 0o077] == []


def test_a_store_that_was_opened_to_others_stays_open(public_store):
    store = public_store
    store.load("t", "id\n1\n")
    store.sh(f"cp {COLFS} colfs; chmod -R go+rX store")
    store.mount()
    store.sh("echo note > mnt/t/.notes; ! echo x 2>/dev/null > mnt/t/id")
    stranger = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    assert "t" in store.sh("./colfs info store", **stranger).split()
    assert "t/id" in store.sh("./colfs errors store", status=1, **stranger)


def test_names_and_values_are_only_data(store, mnt):
    for name in AWKWARD:
        (mnt / name / "files").mkdir(parents=True)
        (mnt / name / "files" / name).write_text(name)
        (mnt / name / name).write_text(name + "\n")
        colfs("compact", store.path / name, cwd=store.directory)
    colfs("vacuum", store.path, "--keep", "1", cwd=store.directory)
    colfs("verify", store.path)
    store.remount()
    for name in AWKWARD:
        assert (mnt / name / "files" / name).read_text() == name
        assert (mnt / name / ".where" / f"{name}={name.replace('%', '%25')}" / "path").read_text()
    own = r"manifest\.db(-wal|-shm)?|lock|reserve|staging|tmp|refused(/log)?|data(/[0-9a-f]+)?"
    assert all(re.fullmatch(own, str(p.relative_to(store.path))) for p in store.path.rglob("*"))
    assert sorted(os.listdir(store.directory)) == ["mnt", "store"]


def test_a_line_break_in_a_name_forges_no_line(store, mnt):
    (mnt / "t/files").mkdir(parents=True)
    (mnt / "t/files/a\nforged").write_text("bytes")
    assert not (mnt / "t/.where/a\nforged=1").exists()
    for listing in (mnt / "t/.log", mnt / ".errors"):
        lines = listing.read_text().splitlines()
        assert any("a\\nforged" in line for line in lines)
        assert not any(line.startswith("forged") for line in lines)
