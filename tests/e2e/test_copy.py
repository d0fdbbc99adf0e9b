"""colfs copy between stores on disk: backups, branches and lazy copies."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import threading

import pytest
from copies import contents, fill, load, log, versions
from harness import COLFS, ROOT, Store, colfs


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def away(tmp_path):
    return tmp_path / "away"


def rows(dataset, *options):
    return colfs("scan", dataset, "--no-header", *options).stdout.decode().split()


def test_every_version_and_tag_reads_the_same_there_and_back(tmp_path, home, away):
    fill(home)
    colfs("copy", home, away)
    colfs("copy", away, tmp_path / "back")
    for name in ("trips", "pets"):
        assert contents(tmp_path / "back" / name) == contents(away / name) == contents(home / name)
    colfs("verify", away)
    colfs("verify", tmp_path / "back")
    assert b"up to date" in colfs("copy", home, away).stderr
    assert b"up to date" in colfs("copy", away, home).stderr


def test_a_copy_can_be_written_and_copied_back(home, away):
    fill(home)
    colfs("copy", home, away)
    load(away / "pets", "path,age\nd/3.txt,7\n", "--key", "path")
    colfs("copy", away, home)
    assert rows(home / "pets", "--where", "age.eq.7") == ["d/3.txt,7"]
    assert contents(home / "pets") == contents(away / "pets")
    colfs("verify", home)


def test_a_branch_shares_data_and_can_be_promoted(home):
    fill(home)
    files = sorted((home / "data").iterdir())
    colfs("copy", home / "trips", home / "draft")
    assert sorted((home / "data").iterdir()) == files
    before = contents(home / "trips")
    colfs("delete", home / "draft", "--where", "id.lt.100")
    assert contents(home / "trips") == before
    colfs("copy", home / "draft", home / "trips")
    assert contents(home / "trips") == contents(home / "draft")
    colfs("vacuum", home, "--keep", "1")
    colfs("verify", home)


def test_a_diverged_target_is_refused_and_force_loses_nothing(home, away):
    load(home / "t", "n\n1\n")
    colfs("copy", home / "t", away / "t")
    load(away / "t", "n\n2\n", "--append")
    assert b"is ahead of" in colfs("copy", home / "t", away / "t", status=1).stderr
    load(away / "t", "n\n3\n", "--append")
    load(home / "t", "n,m\n4,x\n", "--append")
    assert b"has diverged" in colfs("copy", home / "t", away / "t", status=1).stderr
    colfs("copy", home / "t", away / "t", "--force")
    assert rows(away / "t", "--version", "3") == ["1", "2", "3"]
    assert rows(away / "t", "--version", "4") == rows(home / "t") == ["1,", "4,x"]
    # From then on the two follow each other, under different numbers.
    load(home / "t", "n,m\n5,y\n", "--append")
    colfs("tag", home / "t", "five")
    colfs("copy", home / "t", away / "t")
    assert rows(away / "t", "--version", "five") == rows(away / "t", "--version", "5")
    colfs("delete", away / "t", "--where", "n.eq.4")
    colfs("copy", away / "t", home / "t")
    assert (versions(home / "t"), rows(home / "t")) == ([1, 2, 3, 4], ["1,", "5,y"])
    colfs("verify", home)
    colfs("verify", away)


def test_an_ancestor_counts_although_it_is_vacuumed(home, away):
    fill(home)
    colfs("copy", home, away)
    before = contents(away / "trips")
    colfs("update", home / "trips", "--where", "id.lt.50", "--set", "city=none")
    load(home / "trips", "id,city\n-1,last\n", "--append")
    colfs("vacuum", home, "--keep", "1")
    colfs("copy", home, away)
    assert contents(away / "trips") == before | contents(home / "trips")
    colfs("verify", away)


def test_one_version_can_be_copied_and_followed(home, away):
    fill(home)
    colfs("copy", home / "trips", away / "trips", "--version", "clean")
    assert versions(away / "trips") == [3]
    assert rows(away / "trips") == rows(home / "trips", "--version", "clean")
    colfs("copy", home / "trips", away)
    assert contents(away / "trips").items() < contents(home / "trips").items()
    assert rows(away / "trips") == rows(home / "trips")
    colfs("verify", away)


def test_a_dropped_column_does_not_lend_its_cells_to_a_new_one(home, away):
    load(home / "t", "a\n1\n")
    load(home / "t", "a,secret\n2,x\n", "--append")
    mounted = Store(home.parent)
    mounted.path = home
    try:
        (mounted.mount() / "t/secret").unlink()
    finally:
        mounted.close()
    colfs("vacuum", home, "--keep", "1")
    colfs("copy", home / "t", away / "t")
    load(away / "t", "a,b\n3,y\n", "--append")
    assert rows(away / "t") == ["1,", "2,", "3,y"]


def test_a_lazy_copy_reads_from_its_source_until_it_is_completed(home, away):
    fill(home)
    expected = {name: contents(home / name) for name in ("trips", "pets")}
    colfs("copy", home, away, "--lazy")
    assert not list((away / "data").iterdir())
    assert {name: contents(away / name) for name in expected} == expected
    assert b"no backup" in colfs("info", away).stdout
    colfs("verify", away)
    colfs("copy", home, away)
    home.rename(home.with_name("gone"))
    assert {name: contents(away / name) for name in expected} == expected
    assert b"no backup" not in colfs("info", away).stdout
    colfs("verify", away)


def test_a_damaged_file_is_not_copied(home, away):
    fill(home)
    largest = max((home / "data").iterdir(), key=lambda path: path.stat().st_size)
    sound = largest.read_bytes()
    largest.write_bytes(sound[:100] + bytes([sound[100] ^ 1]) + sound[101:])
    assert b"is damaged" in colfs("copy", home, away, status=1).stderr
    colfs("verify", away)
    largest.write_bytes(sound)
    # What an interrupted copy left may be damaged too.
    (away / "staging" / largest.name).write_bytes(b"x" * 50)
    colfs("copy", home, away)
    assert contents(away / "trips") == contents(home / "trips")


def test_the_other_datasets_of_a_store_are_copied_when_one_is_refused(home, away):
    for store, name in ((home, "a"), (home, "b"), (away, "a")):
        load(store / name, "n\n1\n")
    assert b"away/a has diverged" in colfs("copy", home, away, status=1).stderr
    assert rows(away / "b") == ["1"]


def test_wrong_operands_make_nothing(home, away):
    load(home / "t", "n\n1\n")
    for words in ([home / "nope", away / "t"], [home, home / "t"], [home / "t", home]):
        colfs("copy", *words, status=1)
    colfs("copy", home, away, "--version", "1", status=1)
    assert not away.exists()


def test_copies_beside_a_writer_and_vacuum_are_whole(home, away):
    def batch(n):
        return "n,text\n" + "".join(f"{n},{'x' * 40}{i}\n" for i in range(9000))

    def write():
        for n in range(1, 7):
            load(home / "t", batch(n))
            colfs("vacuum", home, "--keep", "1")

    load(home / "t", batch(0))
    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        colfs("copy", home / "t", away / "t")
    colfs("copy", home / "t", away / "t")
    assert json.loads(colfs("info", away / "t", "--json").stdout)["version"] == 7
    for number in versions(away / "t"):
        assert rows(away / "t", "--version", number) == batch(number - 1).split()[1:]


def test_a_store_of_format_1_is_copied_before_and_after_its_migration(home, away):
    shutil.copytree(ROOT / "tests/fixture/store", home)
    (home / "staging").mkdir()
    listed = json.loads(colfs("info", home, "--json").stdout)["datasets"]
    names = [dataset["name"] for dataset in listed if not dataset["dropped"]]
    colfs("copy", home, away)
    colfs("verify", away)
    load(home / "new", "n\n1\n")
    assert b"copied 1 version" in colfs("copy", home, away).stderr
    for name in names:
        assert log(away / name) == log(home / name)
        assert rows(away / name) == rows(home / name)
    assert names


def test_a_branch_does_not_take_a_version_that_a_vacuum_has_just_removed(home):
    for last in 50_000, 50_001:
        load(home / "d", "n\n" + "".join(f"{n * n % last}\n" for n in range(last)))
    before = set((home / "data").iterdir())
    with open(home / "lock", "r+b") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX, 1)
        copy = subprocess.Popen([COLFS, "copy", home / "d", home / "b"], stderr=subprocess.PIPE)
        assert b"waiting" in copy.stderr.readline()
        copy.send_signal(signal.SIGSTOP)
        os.waitpid(copy.pid, os.WUNTRACED)
    try:
        colfs("vacuum", home, "--keep", "1")
    finally:
        copy.send_signal(signal.SIGCONT)
    copy.communicate()
    assert copy.returncode == 0 and before - set((home / "data").iterdir())
    assert contents(home / "b") == contents(home / "d")
    assert b"lazy" not in colfs("info", home).stdout
