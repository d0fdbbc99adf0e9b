"""What is stored, and what `restore` undoes, follow from what programs did alone."""

import os
import shutil
import sys

import pytest
from harness import colfs

TABLE = "a,b,c\n1,x,p\n2,y,q\n"


@pytest.fixture
def t(mnt):
    (mnt / "t.csv").write_text(TABLE)
    return mnt / "t"


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_text() for p in folder.rglob("*")}


@pytest.mark.parametrize(
    "script",
    [
        "rsync -a new/ $F/",
        "tar -c -C new . | tar -x -C $F",
        "cp -a new/* $F/",
        "rm -r $F/*",
        "find $F -type f | xargs -n1 rm",
        "sed -i.bak s/old/new/ $F/x $F/d/y",
        "echo new > $F/tmp; mv $F/tmp $F/x",
        f"{sys.executable} -Sc \"import shutil; shutil.rmtree('$F/d')\"",
    ],
)
def test_one_run_of_a_tool_is_undone_whole_and_alone(store, files, script):
    store.sh("mkdir -p new/d; echo changed > new/x; echo 1 > new/d/z; touch -d 2020-01-01 new/x")
    store.sh("cd mnt/tree/files; mkdir -p d/e; for f in x d/y d/e/z; do echo old > $f; done")
    before = contents(files)
    store.sh(script, env={"F": "mnt/tree/files"})
    assert contents(files) != before
    colfs("restore", files.parent)
    assert contents(files) == before


def test_a_shell_that_becomes_a_tool_starts_a_run(store, files):
    store.sh("mkdir new; echo 1 > new/x; echo 2 > new/y")
    store.sh("F=mnt/tree/files; for f in a b c; do echo $f > $F/$f; done; exec cp new/* $F")
    colfs("restore", files.parent)
    assert contents(files) == {name: name + "\n" for name in "abc"}


@pytest.mark.parametrize("script", ["rm *", "sed -i.bak s/x/z/ b", "tr x z < b > n; mv n b"])
def test_one_change_to_columns_is_undone_whole(store, t, script):
    store.sh(f"cd mnt/t; {script}")
    colfs("restore", t)
    assert store.scan("t") == TABLE


def test_the_changes_of_a_shell_or_a_script_are_undone_one_by_one(store, t):
    store.sh("echo 3,z,r >> mnt/t.csv; echo 4,z,r >> mnt/t.csv; colfs restore mnt/t")
    assert store.scan("t") == TABLE + "3,z,r\n"
    os.unlink(t / "a")
    os.unlink(t / "b")
    colfs("restore", t)
    assert os.listdir(t) == ["b", "c"]


@pytest.mark.parametrize("rows", [2, 400_000])
def test_a_new_column_keeps_its_spelling_whatever_comes_between(store, mnt, rows):
    store.load("t", "s\n" + "x\n" * rows)
    text = "NA\n" + "".join(f"{n / 4:.15g}\n" if n % 1000 else "1.50\n" for n in range(1, rows))
    (mnt / "t/new").write_text(text)
    assert (mnt / "t/new").read_text() != text
    store.sh("colfs index mnt/t; colfs compact mnt/t; echo y,7 >> mnt/t.csv")
    store.remount()
    os.rename(mnt / "t/new", mnt / "t/s")
    assert (mnt / "t/s").read_text().splitlines()[:rows] == text.splitlines()
    assert not list((store.path / "scratch").iterdir())


def test_a_column_under_a_scratch_name_keeps_its_type_and_place(store, t):
    store.sh("cd mnt/t; printf '1.50\n1e3\n' > b; mv b b~")
    store.remount()
    store.sh("cd mnt/t; mv b~ .b; mv .b b")
    assert store.scan("t") == "a,b,c\n1,1.50,p\n2,1e3,q\n"


def test_a_process_remembers_every_column_that_it_removed(store, mnt):
    names = [f"c{n}" for n in range(300)]
    store.load("w", ",".join(["k", *names]) + "\n" + "x," * 300 + "x\n")
    for name in names:
        os.unlink(mnt / "w" / name)
    (mnt / "w/c0").write_text("1e3\n")
    assert store.scan("w") == "k,c0\nx,1e3\n"


@pytest.mark.parametrize(
    "script",
    [
        "{ cat mnt/t.csv; OTHER; } | cat > mnt/t.csv",
        "{ cat mnt/t.csv; OTHER; } > mnt/t.csv.tmp; mv mnt/t.csv.tmp mnt/t.csv",
        "sed -i '1e OTHER' mnt/t.csv",
    ],
)
@pytest.mark.parametrize("other", ["echo 3,z,z >> mnt/t.csv", "sed -i s/q/z/ mnt/t/c"])
def test_a_rewritten_table_undoes_no_change_that_overtook_it(store, t, script, other):
    waits = "head -c 200000 /dev/zero | tr '\\0' '\\n'; " if "| cat" in script else ""
    (store.directory / "other").write_text(waits + other)
    store.sh(script.replace("OTHER", "sh other"), status=None)
    assert "z" in (t / "c").read_text()
    colfs("errors", store.mnt, status=1)


def test_of_two_tables_written_at_once_the_later_wins(store, t):
    with open(store.mnt / "t.csv", "w") as file:
        store.sh("printf 'n\n1\n' > mnt/t.csv")
        file.write("m\n2\n")
    assert store.scan("t") == "m\n2\n"


@pytest.mark.parametrize(
    "script, cause",
    [
        ("mkdir u; ! mv u t", "cannot be moved into"),
        ("rm t.csv; ! echo 3,z,r >> t.csv", "looks like a row"),
        ("! echo oops,a/b,c >> t.csv", "oops"),
        ("grep nothing /dev/null > t.csv || :", "nothing was written"),
        ("! gzip -k t.csv", "outside the mount"),
    ],
)
def test_a_slip_in_a_script_does_no_harm_and_is_told(store, t, script, cause):
    store.sh(f"cd mnt; {script}")
    assert cause in (store.mnt / ".errors").read_text()
    assert (store.mnt / "t.csv").read_text() == TABLE


def test_a_removed_table_may_be_begun_again_with_its_header(store, t):
    store.sh("cd mnt; rm t.csv; echo a,b,c >> t.csv; echo 3,z,r >> t.csv")
    assert store.scan("t") == "a,b,c\n3,z,r\n"


def test_two_trees_that_a_script_removes_are_two_actions(store, files):
    store.sh("cd mnt/tree/files; mkdir a b; echo > a/1; echo > b/1; echo > b/2")
    shutil.rmtree(files / "a")
    shutil.rmtree(files / "b")
    colfs("restore", files.parent)
    assert sorted(contents(files)) == ["b", "b/1", "b/2"]
