"""Ordinary tools write columns and tables: whole, or not at all."""

import errno
import mmap
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest
from harness import colfs

TABLE = "id,fare,note\n1,1.50,1.50\n2,2.25,NA\n3,4.00,TRUE\n"
EDITED = TABLE.replace("2.25", "9.75")
TYPES = [("id", "int64"), ("fare", "decimal(18,2)"), ("note", "string")]
VIM = "vim -es -u NONE -i NONE --cmd 'set nocompatible backupskip='"


@pytest.fixture
def t(store, mnt):
    (mnt / "t.csv").write_text(TABLE)
    return mnt / "t"


def types(dataset):
    lines = (dataset / ".schema").read_text().splitlines()[1:]
    return [tuple(line.split("\t")[:2]) for line in lines]


def refusals(store):
    return [line.split("\t") for line in (store.mnt / ".errors").read_text().splitlines()]


def assert_untouched(store):
    assert (store.mnt / "t.csv").read_text() == TABLE
    assert store.version("t") == 1


def python(code):
    return f'{sys.executable} -S -c "import os, sys, tempfile; f = sys.argv[1]; {code}" $F'


# Each makes $F, in the mount, hold what the file `new` holds.
WRITERS = {
    "redirect": "cat new > $F",
    "group": "{ head -n 1 new; tail -n +2 new; } > $F",
    "subshell": "(head -n 1 new; tail -n +2 new) > $F",
    "loop": 'while read -r line; do env echo "$line"; done < new > $F',
    "builtin loop": 'while read -r line; do echo "$line"; done < new > $F',
    "exec": "exec 3> $F; head -n 1 new >&3; exec 4>&3 3>&-; tail -n +2 new >&4; exec 4>&-",
    "reopened": "{ head -n 1 new; tail -n +2 new >> /dev/stdout; } > $F",
    "onto itself": "awk '{sub(/2.25/, \"9.75\")} 1' $F > $F",
    "cp": "cp new $F",
    "cp -a": "cp -a new $F",
    "install": "install -m 600 new $F",
    "mv": "cp new moved; mv moved $F",
    "tee": "tee $F < new",
    "sort -o": "sort -s -k 9,9 -o $F new",
    "dd in place": "dd if=new of=$F conv=notrunc,fsync bs=5",
    "sed -i": "sed -i s/2.25/9.75/ $F",
    "sed -i~": "sed -i~ s/2.25/9.75/ $F; grep 2.25 $F~; rm $F~",
    "sed -i.bak": "sed -i.bak s/2.25/9.75/ $F; grep 2.25 $F.bak; rm $F.bak",
    "rsync": "rsync -aI new $F",
    "rsync in place": "rsync -I --inplace new $F",
    "vim": f"{VIM} -c 'set writebackup' -c '%s/2.25/9.75/' -c wq $F",
    "vim renaming": f"{VIM} -c 'set backup bkc=no' -c '%s/2.25/9.75/' -c wq $F; rm $F~",
    "vim copying": f"{VIM} -c 'set writebackup bkc=yes' -c '%s/2.25/9.75/' -c wq $F",
    "python": python("open(f, 'w').write(open('new').read())"),
    "python r+": python(
        "h = open(f, 'r+'); s = h.read(); h.seek(s.index('2.25')); h.write('9.75')"
    ),
    "python replace": python(
        "h, n = tempfile.mkstemp(dir=os.path.dirname(f)); os.write(h, open('new', 'rb').read()); "
        "os.close(h); os.replace(n, f)"
    ),
    "python replace before close": python(
        "h, n = tempfile.mkstemp(dir=os.path.dirname(f)); os.replace(n, f); "
        "os.write(h, open('new', 'rb').read()); os.close(h)"
    ),
}


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize("target", ["t/fare", "t.csv"])
def test_every_writer_replaces_a_file_and_leaves_nothing_else(store, mnt, target, shell):
    (store.directory / "new").write_text(EDITED if target == "t.csv" else "1.50\n9.75\n4.00\n")
    for name, script in WRITERS.items():
        (mnt / "t.csv").write_text(TABLE)
        store.sh(script, shell, env={"F": f"mnt/{target}"})
        assert (mnt / "t.csv").read_text() == EDITED, name
        assert types(mnt / "t") == TYPES, name
        assert os.listdir(mnt / "t") == ["id", "fare", "note"], name
        assert sorted(os.listdir(mnt)) == [".errors", ".help", "t"], name
        assert refusals(store) == [], name


@pytest.mark.parametrize("name", ["group", "loop", "exec", "reopened", "sed -i", "rsync", "vim"])
def test_one_write_is_one_version(store, t, name):
    (store.directory / "new").write_text("1.50\n9.75\n4.00\n")
    store.sh(WRITERS[name], "dash", env={"F": "mnt/t/fare"})
    assert store.version("t") == 2


def test_sort_may_write_over_its_input(store, t):
    store.sh("sort -r -o mnt/t/id mnt/t/id")
    assert (t / "id").read_text() == "3\n2\n1\n"


def test_duckdb_copies_to_a_table_twice(mnt):
    for rows in (3, 5):
        duckdb.sql(f"COPY (SELECT range AS n FROM range({rows})) TO '{mnt}/t.csv'")
        assert (mnt / "t" / "n").read_text().split() == [str(n) for n in range(rows)]
        assert sorted(os.listdir(mnt)) == [".errors", ".help", "t"]


@pytest.mark.parametrize(
    "script",
    [
        "sed -i s/1.50/1.5/ note",
        "sed s/1.50/1.5/ note > tmp; mv tmp note",
        "touch tmp; sed s/1.50/1.5/ note > tmp; mv tmp note",
        "sed s/1.50/7/ note > tmp; sed s/1.50/1.5/ note > tmp; mv tmp note",
        "sed s/1.50/1.5/ note > tmp; cp id other; rm other; mv tmp next; mv next note",
    ],
)
def test_a_rename_over_strings_respells_nothing(store, t, script):
    (t / "note").write_text("1.50\nNA\n2.00\n")
    store.sh(f"cd mnt/t; {script}")
    assert (t / "note").read_text() == "1.5\nNA\n2.00\n"
    assert types(t) == TYPES


def test_sed_changes_only_what_it_is_told_to(store, t):
    store.sh("sed -i s/1.50/1.75/ mnt/t/note")
    assert (t / "note").read_text() == "1.75\nNA\nTRUE\n"


def test_a_column_that_changed_is_not_renamed_from_its_old_bytes(store, t):
    store.sh("seq 3 > mnt/t/tmp; colfs delete mnt/t --where id=1; echo 4,0,x,9 >> mnt/t.csv")
    store.sh("mv mnt/t/tmp mnt/t/note")
    assert (t / "note").read_text() == "2\n3\n9\n"


def test_a_column_made_again_by_one_process_regains_its_place_and_type(store, t):
    (t / "fare").unlink()
    (t / "fare").write_text("1\n2\n3\n")
    assert types(t) == TYPES
    (t / "fare").unlink()
    (t / "fare").write_text("a\nb\nc\n")
    assert types(t)[1] == ("fare", "string")
    store.sh("rm mnt/t/id; seq 3 > mnt/t/id")
    assert os.listdir(t) == ["fare", "note", "id"]


@pytest.mark.parametrize("lines", [2, 4])
@pytest.mark.parametrize(
    "script",
    [
        "mv fare mnt/t/",
        "install fare mnt/t/",
        "cp --remove-destination fare mnt/t/",
        "tar c fare | tar x -C mnt/t",
    ],
)
def test_a_column_removed_to_make_way_comes_back_if_the_new_one_is_refused(store, t, script, lines):
    store.sh(f"seq {lines} > fare; ! {{ {script}; }}")
    assert (store.mnt / "t.csv").read_text() == TABLE
    assert types(t) == TYPES
    assert [refusal[1] for refusal in refusals(store)] == ["t/fare"]


def test_bringing_a_column_back_never_undoes_another_change(store, t):
    (t / "fare").unlink()
    store.sh("seq 4 6 > mnt/t/id")
    with pytest.raises(OSError, match="Invalid"):
        (t / "fare").write_text("1\n")
    assert store.scan("t") == "id,note\n4,1.50\n5,NA\n6,TRUE\n"


def test_bringing_a_column_back_undoes_nothing_in_a_dataset_that_took_the_name(store, t):
    (t / "fare").unlink()
    store.sh("colfs mount store two; mv two/t two/old; colfs unmount two")
    store.sh("seq 0 1 > mnt/t.csv; echo 2 >> mnt/t.csv")
    before = store.scan("t")
    with pytest.raises(OSError, match="Invalid"):
        (t / "fare").write_text("1\n")
    assert store.scan("t") == before


def test_an_edit_with_a_backup_reports_no_refusal(store, t):
    store.sh("perl -pi~ -e s/2.25/9.75/ mnt/t/fare; colfs errors mnt")
    assert (store.mnt / "t.csv").read_text() == EDITED


def test_a_column_comes_back_from_a_scratch_name_as_it_was(store, t):
    (t / "note").write_text("1.50\nNA\n2.00\n")
    store.sh("cd mnt/t; mv note note~; test ! -e note; mv note~ note")
    assert (t / "note").read_text() == "1.50\nNA\n2.00\n"


def test_scratch_files_are_kept_as_they_are_outside_any_version(store, t):
    for name in (".notes", "../.notes", "fare~"):
        (t / name).write_bytes(b"\xff\x00" + name.encode())
    store.remount()
    for name in (".notes", "../.notes", "fare~"):
        assert (t / name).read_bytes() == b"\xff\x00" + name.encode()
    assert sorted(os.listdir(t)) == [".notes", "fare", "fare~", "id", "note"]
    assert not (t / ".versions/1/.notes").exists()
    assert_untouched(store)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "column, text", [("id", "4\n5\n6\n"), ("note", "\u0a0a\n\u4e0a\né\n"), ("new", "a\nb\nc\n")]
)
def test_a_column_may_be_written_in_utf16(t, column, text, encoding):
    (t / column).write_bytes(f"\ufeff{text}".encode(encoding))
    assert (t / column).read_text() == text


def test_a_new_empty_file_is_a_column_of_nulls(store, t):
    store.sh("rm mnt/t/fare; touch mnt/t/empty")
    assert (t / "empty").read_text() == "\\N\n" * 3


def test_the_only_column_sets_the_rows_and_may_grow(store, mnt):
    store.sh("mkdir mnt/d; seq 5 > mnt/d/n; seq 2 > mnt/d/n; echo 7 >> mnt/d/n; sed -i 1d mnt/d/n")
    assert (mnt / "d.csv").read_text() == "n\n2\n7\n"


def test_numbers_widen_when_they_must(t):
    (t / "id").write_text("1\n2.5\n3\n")
    assert (t / "id").read_text() == "1.0\n2.5\n3.0\n"


def test_an_append_takes_a_header_only_if_it_names_every_column(store, t):
    store.sh("echo 4,5.00,x >> mnt/t.csv; printf 'note,fare,id,more\ny,6.00,5,z\n' >> mnt/t.csv")
    assert store.scan("t", "--where", "id.gt.3") == "id,fare,note,more\n4,5.00,x,\n5,6.00,y,z\n"


def test_a_table_that_is_rewritten_behind_its_parser_is_parsed_again(mnt):
    with open(mnt / "big.csv", "wb", buffering=0) as file:
        file.write(b"a,b\n" + b"1,2\n" * 2_000_000)
        file.seek(0)
        file.write(b"x,y\n7")
    assert os.listdir(mnt / "big") == ["x", "y"]
    assert (mnt / "big" / "x").read_bytes() == b"7\n" + b"1\n" * 1_999_999


def test_a_large_table_is_refused_while_it_is_still_written(store, t):
    file = os.open(store.mnt / "t.csv", os.O_WRONLY | os.O_TRUNC)
    with pytest.raises(OSError, match="Invalid argument"):
        os.write(file, b"a,b\n" + b"1,2\n" * 1000 + b"1,2,3\n")
        for _ in range(2000):
            os.write(file, b"1,2\n" * 250_000)
    with pytest.raises(OSError, match="Invalid argument"):
        os.close(file)
    assert "line 1002" in refusals(store)[0][2]
    assert_untouched(store)


def test_a_mapped_column_can_be_edited(t):
    with open(t / "fare", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[5:9] = b"9.75"
    assert (t / "fare").read_text() == "1.50\n9.75\n4.00\n"


def test_an_edit_through_the_mapping_of_an_appender_is_not_taken_for_more_rows(store, t):
    with (
        pytest.raises(OSError, match="Invalid argument"),
        open(store.mnt / "t.csv", "a+b") as file,
        mmap.mmap(file.fileno(), 0) as mapped,
    ):
        mapped[13:14] = b"7"
    assert_untouched(store)
    assert "cannot be edited" in refusals(store)[0][2]


def test_a_new_file_exists_only_for_its_writer_until_it_closes(store, t):
    with open(t / "new", "w") as file:
        file.write("7\n8\n9\n")
        file.flush()
        assert (t / "new").stat().st_size == 6
        store.sh("test ! -e mnt/t/new")
        os.rename(t / "new", t / "id")
        assert (t / ".rows.csv").read_text() == TABLE
    with open(t / "gone", "w") as file:
        file.write("7\n8\n9\n")
        os.unlink(t / "gone")
    assert os.listdir(t) == ["id", "fare", "note"]
    assert (t / "id").read_text() == "7\n8\n9\n"


def test_fsync_commits_nothing_early(store, t):
    with open(t / "id", "wb", buffering=0) as file:
        file.write(b"7\n8\n9\n")
        os.fsync(file.fileno())
        assert_untouched(store)
    assert (t / "id").read_text() == "7\n8\n9\n"


@pytest.mark.parametrize(
    "script",
    [
        ": > t/fare",
        "false > t.csv || :",
        "truncate -s 5 t/fare t.csv",
        "touch t/id t.csv",
        "rm t.csv",
    ],
)
def test_writing_nothing_changes_nothing(store, t, script):
    store.sh(f"cd mnt; {script}")
    assert (store.mnt / "t.csv").exists() != script.startswith("rm")
    store.remount()
    assert_untouched(store)


def test_cutting_a_file_short_says_that_it_changed_nothing(store, t):
    store.sh("truncate -s 5 mnt/t/fare")
    os.truncate(store.mnt / "t.csv", 0)
    assert_untouched(store)
    assert [refusal[1] for refusal in refusals(store)] == ["t/fare", "t.csv"]


@pytest.mark.parametrize(
    "text, how, path, cause, in_write",
    [
        ("1\n2\n", ">", "t/fare", "3 rows", False),
        ("1\n2\n3\n4\n", ">", "t/fare", "line 4", True),
        ("1\nx\n3\n", ">", "t/fare", "line 2", True),
        ("4\n", ">>", "t/id", ">> t.csv", True),
        ("4,5.00\n", ">>", "t.csv", "line 1", True),
        ('a,b\n1,"2\n', ">", "t.csv", "line 2", False),
    ],
)
def test_a_bad_write_is_refused_and_its_bytes_are_kept(store, t, text, how, path, cause, in_write):
    (store.directory / "new").write_text(text)
    store.sh(f"dd if=new of=mnt/{path} {'oflag=append conv=notrunc' * (how == '>>')}", status=1)
    # The shell's own echo sees only an error from write.
    store.sh(f'echo "$(cat new)" {how} mnt/{path}', "dash", status=int(in_write))
    assert_untouched(store)
    assert len(refusals(store)) == 2
    for _, where, why, kept in refusals(store):
        assert where == path
        assert cause in why
        assert Path(kept).read_text() == text
    colfs("errors", store.mnt, "--clear")
    assert refusals(store) == []
    assert not Path(kept).exists()


@pytest.mark.parametrize("script", ["sed -i 1d t/fare", "sed -i d t/fare", "sed -i d t.csv"])
def test_a_refused_rename_fails_and_leaves_nothing(store, t, script):
    store.sh(f"cd mnt; {script}", status=4)
    assert_untouched(store)
    assert os.listdir(t) == ["id", "fare", "note"]


@pytest.mark.parametrize("name, cause", [("notes.txt", "blob column"), ("t.xlsx", "CSV")])
def test_a_file_that_is_no_table_is_refused_at_once(store, mnt, name, cause):
    with pytest.raises(OSError, match="Invalid argument"):
        os.open(mnt / name, os.O_WRONLY | os.O_CREAT)
    assert cause in refusals(store)[0][2]


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize(
    "script",
    [
        "sh -c 'cat new; kill -KILL $$' > mnt/t.csv",
        "{ sh -c 'echo a,b; kill -TERM $$' || :; echo 1,2; } > mnt/t.csv",
        "exec > mnt/t.csv; cat new; kill -INT $$",
        "sh -c 'echo 4,5.00,x; kill -KILL $$' >> mnt/t.csv",
        "sh -c 'seq 3; kill -SEGV $$' > mnt/t/new",
    ],
)
def test_a_killed_writer_commits_nothing(store, t, script, shell):
    (store.directory / "new").write_text(EDITED)
    store.sh(script, shell, status=None)
    assert_untouched(store)
    assert "killed" in refusals(store)[0][2]


def test_a_killed_bystander_does_no_harm(store, t):
    store.sh("{ sleep 60 & seq 7 9; kill $!; wait $! || :; } > mnt/t/id")
    assert (t / "id").read_text() == "7\n8\n9\n"


def test_a_killed_worker_that_outlives_the_close_does_no_harm(store, t):
    code = (
        "import multiprocessing; out = open(f, 'w'); "
        "pool = multiprocessing.get_context('fork').Pool(2); "
        "out.write('7\\n8\\n9\\n'); out.close(); pool.terminate()"
    )
    store.sh(python(code), env={"F": "mnt/t/id"})
    assert (t / "id").read_text() == "7\n8\n9\n"


def test_a_killed_job_that_was_yet_to_write_its_part_commits_nothing(store, t):
    before = store.scan("t")
    store.sh("mkfifo go; { echo id; (read < go; echo 7) & } > mnt/t.csv; kill -9 $!; wait $! || :")
    assert store.scan("t") == before


def test_a_program_that_exits_with_threads_running_is_not_taken_for_killed(store, t):
    code = (
        "import threading; threading.Thread(target=threading.Event().wait).start(); "
        "os.write(os.open(f, os.O_WRONLY | os.O_TRUNC), b'7\\n8\\n9\\n'); os._exit(0)"
    )
    store.sh(python(code), env={"F": "mnt/t/id"})
    assert (t / "id").read_text() == "7\n8\n9\n"


def test_a_writer_may_run_other_programs(t):
    with open(t / "id", "wb", buffering=0) as file:
        for number in (7, 8, 9):
            file.write(b"%d\n" % number)
            subprocess.run(["true"], close_fds=False, check=True, timeout=30)
    assert (t / "id").read_text() == "7\n8\n9\n"


@pytest.mark.parametrize("early", [True, False])
def test_a_write_that_raced_a_delete_is_stale(store, t, early):
    file = os.open(t / "id", os.O_WRONLY | os.O_TRUNC)
    if not early:
        os.write(file, b"7\n8\n")
    colfs("delete", t, "--where", "id=2")
    if early:
        with pytest.raises(OSError, match="Stale"):
            os.write(file, b"7\n8\n")
    with pytest.raises(OSError) as raised:
        os.close(file)
    assert raised.value.errno == errno.ESTALE
    assert (t / "id").read_text() == "1\n3\n"


SHIFT = "colfs delete store/t --where id=1; echo 4,0.00,x >> mnt/t.csv"


@pytest.mark.parametrize(
    "script",
    [
        f"sed -i '1e {SHIFT}' mnt/t/id",
        f"cp mnt/t/id mnt/t/.a; {SHIFT}; mv mnt/t/.a mnt/t/.b; mv mnt/t/.b mnt/t/id",
        f"exec 3> mnt/t/.a; cat mnt/t/id >&3; mv mnt/t/.a mnt/t/id; {SHIFT}; exec 3>&-",
    ],
)
def test_a_scratch_file_that_raced_a_change_of_rows_is_stale(store, t, script):
    store.sh(script, status=None)
    assert (t / "id").read_text() == "2\n3\n4\n"
    [refusal] = refusals(store)
    assert "rows were added or removed" in refusal[2]


def test_a_scratch_file_that_is_written_again_is_fresh(store, t):
    store.sh(f"seq 3 > mnt/t/.a; {SHIFT}; seq 7 9 > mnt/t/.a; mv mnt/t/.a mnt/t/id")
    assert (t / "id").read_text() == "7\n8\n9\n"


def test_the_first_columns_of_a_dataset_may_be_written_side_by_side(store, mnt):
    store.sh("mkdir mnt/e; seq 3 | tee mnt/e/a mnt/e/b")
    assert store.scan("e", "--columns", "a,b") == "a,b\n1,1\n2,2\n3,3\n"
    store.sh("mkdir mnt/f; exec 3> mnt/f/b; seq 3 > mnt/f/a; seq 2 >&3; exec 3>&-")
    assert store.scan("f") == "a\n1\n2\n3\n"


@pytest.mark.parametrize("crowd, pause", [(5, 0), (300, 0), (600, 1.1)])
def test_the_last_holder_is_found_among_hundreds_of_processes(store, t, crowd, pause):
    """The holder starts after the crowd, has written nothing yet, and outlives its parent."""
    with open(t / "id", "wb", buffering=0) as file:
        file.write(b"7\n")
        others = subprocess.Popen(
            ["dash", "-c", f"for n in $(seq {crowd}); do sleep 120 >&- & done; echo; wait"],
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        others.stdout.readline()
        holder = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file)
        time.sleep(pause)
    try:
        assert_untouched(store)
        holder.communicate(b"8\n9\n", timeout=30)
        assert store.scan("t", "--columns", "id") == "id\n7\n8\n9\n"
        with pytest.raises(OSError, match="Invalid argument"):
            (t / "id").write_text("1\n")
    finally:
        holder.kill()
        os.killpg(others.pid, signal.SIGKILL)
        others.communicate()
