"""Files as rows: labels merge on `path`, and stay with their files."""

import itertools
import os
import random
import tempfile

import pytest
from harness import colfs

LABELLED = "path,label\na,dog\nb,cat\nsub/c,dog\nd,\n"


@pytest.fixture
def pets(store, mnt):
    """Four files that hold their own names, three of them labelled."""
    store.sh("mkdir -p mnt/pets/photos/sub; cd mnt/pets/photos")
    for name in ("a", "b", "sub/c", "d"):
        (mnt / "pets" / "photos" / name).write_text(name + "\n")
    store.load("pets", "path,label\nsub/c,dog\nb,cat\na,dog\n")
    return mnt / "pets"


@pytest.fixture
def out():
    """A folder whose inode numbers rise as names are made, since cp copies in their order."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield folder + "/out"


def table(store, dataset="pets"):
    return (store.mnt / f"{dataset}.csv").read_text()


def listing(store, directory):
    return store.sh(f"cd '{directory}'; find . -mindepth 1 -printf '%P\\n' | sort").split()


def refusal(store, script):
    """Run a script that must change nothing, and return the refusals."""
    version = store.version("pets")
    store.sh(script, status=None)
    assert store.version("pets") == version
    return colfs("errors", store.mnt, status=1).stdout.decode()


def test_a_table_moved_from_another_filesystem_labels_the_files(store, pets):
    store.sh("printf 'age,path\\n3,d\\n5,a\\n' > labels.csv; mv labels.csv mnt/pets.csv")
    store.remount()
    assert table(store) == "path,label,age\na,dog,5\nb,cat,\nsub/c,dog,\nd,,3\n"
    assert listing(store, "mnt/pets/photos") == ["a", "b", "d", "sub", "sub/c"]


def test_a_path_with_no_file_adds_a_row_that_its_file_finds_later(store, pets):
    done = colfs("import", pets, "-", input="path,label\nz,eel\nb,lynx\ny,\n")
    assert b'2 paths match no file, such as "z"; added 2 rows' in done.stderr
    assert "match no file" in (pets / ".log").read_text()
    store.sh("touch mnt/pets/photos/{x,y,z}")
    assert table(store) == LABELLED.replace("cat", "lynx") + "z,eel\ny,\nx,\n"


def test_appending_a_table_merges_too(store, pets):
    store.sh("echo d,fox >> mnt/pets.csv")
    assert table(store) == LABELLED.replace("d,\n", "d,fox\n")


def test_paths_that_look_like_numbers_are_not_respelled(store, pets):
    store.sh("touch mnt/pets/photos/{1.0,2.25}")
    store.load("pets", "path,label\n2.25,y\n1.0,x\n")
    store.sh("cd mnt/pets; rm -r photos/{a,b,d,sub}; colfs delete . --where label.in.cat,dog")
    store.sh("cp -r mnt/pets mnt/copy")
    assert table(store) == table(store, "copy") == "path,label\n1.0,x\n2.25,y\n"


def test_a_merge_widens_numbers_and_refuses_other_misfits(store, pets):
    store.load("pets", "path,age\na,1\nb,2\n")
    store.load("pets", "path,age\nb,2.5\n")
    assert (pets / "age").read_text().split() == ["1.0", "2.5", "\\N", "\\N"]
    assert b"age" in colfs("import", pets, "-", input="path,age\na,old\n", status=1).stderr


def test_a_merge_reaches_rows_in_every_page_after_a_late_change_of_type(store, pets):
    numbers = list(range(30_000))
    store.load("pets", "path\n" + "".join(f"n/{n}\n" for n in numbers))
    random.Random(1).shuffle(numbers)
    store.load("pets", "path,n\n" + "".join(f"n/{n},{n}\n" for n in numbers) + "a,late\n")
    expected = ["late", "\\N", "\\N", "\\N", *map(str, range(30_000))]
    assert (pets / "n").read_text().split() == expected
    store.sh("cd mnt/pets/photos; mkdir n; touch n/{7,9000,29999}; mv n m")
    assert store.scan("pets", "--where", "path.prefix.m", "--columns", "path,n").split() == [
        "path,n",
        "m/7,7",
        "m/9000,9000",
        "m/29999,29999",
    ]
    colfs("verify", store.path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,label\na,x\n", "no column called path"),
        ("path,label\na,x\nb,y\na,z\n", "duplicate"),
        ("path,label\nnew,x\nnew,y\n", "duplicate"),
        ("path,label\n../x,x\n", "escapes"),
        ("path,label\nsub/../../x,x\n", "escapes"),
        ("path,label\n/etc/x,x\n", "escapes"),
        ("path,label\n./a,x\n", "not ./a/b"),
        ("path,label\nsub//c,x\n", "slash"),
        ("path,label\na,x\n,y\n", "row 2"),
        ("path,photos\na,x\n", "photos"),
    ],
)
def test_a_table_that_cannot_be_merged_is_refused(store, pets, text, cause):
    (store.directory / "in.csv").write_text(text)
    assert cause in refusal(store, "cp in.csv mnt/pets.csv")
    assert table(store) == LABELLED


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("a b sub/c d a", "duplicate"),
        ("a b sub/c d ../x", "escapes"),
        ("a b sub/c e f", "leaves out the file photos/d"),
        ("a b sub/c d", "5"),
    ],
)
def test_a_bad_path_column_is_refused(store, pets, lines, cause):
    store.load("pets", "path\nspare\n")
    assert cause in refusal(store, f"printf '%s\\n' {lines} > mnt/pets/path")
    assert table(store) == LABELLED + "spare,\n"


@pytest.mark.parametrize("lines", [3, 5])
def test_a_column_of_the_wrong_length_is_refused(store, pets, lines):
    store.sh("rm mnt/pets/label")
    assert "4" in refusal(store, f"seq {lines} > mnt/pets/n")


def test_path_keeps_its_name_and_type_while_files_need_it(store, pets):
    assert "path" in refusal(store, "mv mnt/pets/path mnt/pets/name")
    assert "path" in refusal(store, "mv mnt/pets/label mnt/pets/path")
    colfs("alter", pets, "path", "--type", "binary", status=1)
    assert table(store) == LABELLED


def test_files_stay_with_their_paths_when_path_is_rewritten(store, pets):
    store.sh("printf '%s\\n' d b sub/c a > mnt/pets/path; rm mnt/pets/photos/a")
    assert table(store) == "path,label\nd,dog\nb,cat\nsub/c,dog\n"
    assert (pets / "photos" / "d").read_text() == "d\n"


def test_a_blob_column_joins_the_rows_of_a_table(store, mnt):
    store.load("pets", "path,label\n1,dog\n2,cat\n")
    store.load("bare", "label\ndog\n")
    store.sh("mkdir mnt/{pets,bare}/photos; touch mnt/{pets,bare}/photos/{3,2}")
    assert table(store) == "path,label\n1,dog\n2,cat\n3,\n"
    assert table(store, "bare") == "label,path\ndog,\n,3\n,2\n"


def test_a_table_with_repeated_paths_cannot_gain_a_blob_column(store, mnt):
    store.load("pets", "path\nx\nx\n")
    assert "duplicate" in refusal(store, "mkdir mnt/pets/photos")


@pytest.mark.parametrize(
    ("script", "rows"),
    [
        ("rm a", "a,dog b,cat sub/c,dog d,"),
        ("rm d", "a,dog b,cat sub/c,dog"),
        ("mv a e", "e,dog b,cat sub/c,dog d,"),
        ("mv a b", "a,dog b,cat sub/c,dog d,"),
        ("mv d b", "a,dog b,cat sub/c,dog"),
        ("mv sub other", "a,dog b,cat other/c,dog d,"),
        ("mv a e; touch a", "e,dog b,cat sub/c,dog d, a,"),
        ("ln a e; ln -s a f", "a,dog b,cat sub/c,dog d, e, f,"),
        ("mkdir ../more; touch ../more/{a,d}; rm d; mv a e", "a,dog b,cat sub/c,dog d, e,"),
    ],
)
def test_rows_follow_their_files(store, pets, script, rows):
    store.sh(f"cd mnt/pets/photos; {script}")
    assert table(store).split()[1:] == rows.split()


EDITS = {
    "sed": "sed -i s/^/new/ $f",
    "sed with a backup": "sed -i.bak s/^/new/ $f; rm $f.bak",
    "sed over a backup": "sed -i.bak s/^/w/ $f; sed -i.bak s/^/ne/ $f; rm $f.bak",
    "vim": "vim -es -u NONE -i NONE -c 'set nocp backupskip= bkc=no wb' -c s/^/new/ -c wq $f",
    "removal": "perl -e '$f = shift; unlink $f; open F, qq(>$f); print F qq(new$f\\n)' $f",
    "rsync": "echo new$f > ../../../new; rsync ../../../new $f",
}


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_file_keeps_its_row(store, pets, edit, compacted):
    store.sh("touch mnt/pets/photos/last")
    if compacted:
        store.load("pets", "path\n" + "".join(f"{n}\n" for n in range(9000)))
        colfs("compact", pets)
    before = table(store)
    store.sh(f"cd mnt/pets/photos; for f in a d; do {EDITS[edit]}; done")
    assert store.sh("cat mnt/pets/photos/{a,d}") == "newa\nnewd\n"
    assert table(store) == before
    colfs("verify", store.path)


def test_a_backup_gets_a_row_of_its_own(store, pets):
    store.sh("sed -i.bak s/a/b/ mnt/pets/photos/a")
    assert table(store) == LABELLED + "a.bak,\n"


def test_one_process_that_renames_in_a_chain_moves_each_label_along(store, pets):
    (pets / "photos" / "b").rename(pets / "photos" / "c")
    (pets / "photos" / "a").rename(pets / "photos" / "b")
    assert table(store) == "path,label\nb,dog\nc,cat\nsub/c,dog\nd,\n"


def test_a_row_that_moved_in_a_compaction_is_not_mistaken_for_a_former_one(store, pets):
    (pets / "photos" / "b").rename(pets / "photos" / "e")
    colfs("delete", pets, "--where", "path=a")
    colfs("compact", pets)
    (pets / "photos" / "b").touch()
    assert table(store) == "path,label\ne,cat\nsub/c,dog\nd,\nb,\n"


@pytest.mark.parametrize(
    "copy",
    [
        "cp -r mnt/pets mnt/copy",
        "cp -a mnt/pets $OUT; cp -a $OUT mnt/copy",
        "rsync -a mnt/pets/ mnt/copy",
        "mkdir mnt/copy; tar -C mnt/pets -c . | tar -C mnt/copy -x",
    ],
)
def test_a_copy_of_a_dataset_keeps_each_label_with_its_file(store, pets, out, copy):
    store.load("pets", "path,label,age\nabsent,eel,1\nb,cat,2\n")
    store.sh(copy, env={"OUT": out})
    store.sh("diff -r mnt/pets mnt/copy")


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["path", "label", "photos"])), ids="-".join
)
def test_columns_may_be_copied_in_any_order(store, pets, order):
    store.sh("mkdir mnt/copy; cd mnt/pets; cp -r " + " ".join(order) + " ../copy/")
    store.sh("diff -r mnt/pets mnt/copy; touch mnt/copy/photos/a")
    assert store.scan("copy", "--columns", "path,label") == LABELLED


@pytest.mark.parametrize("tool", ["cp -r", "cp -a", "mv"])
@pytest.mark.parametrize("order", ["photos path label", "photos label path", "label photos path"])
def test_a_folder_whose_files_come_before_path_becomes_a_dataset(store, pets, out, order, tool):
    store.sh(f"mkdir {out}; for name in {order}; do cp -r mnt/pets/$name {out}; done")
    names = sorted(os.scandir(out), key=os.DirEntry.inode)
    assert [entry.name for entry in names] == order.split()
    store.sh(f"{tool} {out} mnt/copy; diff -r mnt/pets mnt/copy")
    assert store.scan("copy", "--columns", "path,label") == LABELLED
    with pytest.raises(FileExistsError):
        (store.mnt / "copy/path").touch(exist_ok=False)


def test_files_may_be_copied_between_two_columns_of_labels(store, pets):
    store.load("pets", "path,age\nabsent,1\nb,2\n")
    store.sh("mkdir mnt/copy; cd mnt/pets; cp -r label photos age path ../copy/")
    store.sh("diff -r mnt/pets mnt/copy")


def test_a_filtered_view_holds_just_the_files_of_its_rows(store, pets):
    assert listing(store, "mnt/pets/.where/label=dog/photos") == ["a", "sub", "sub/c"]
    assert listing(store, "mnt/pets/.where/label=cat/photos") == ["b"]
    assert listing(store, "mnt/pets/.where/label=eel/photos") == []
    assert (pets / ".where/label=dog/photos/sub/c").read_text() == "sub/c\n"
    assert not (pets / ".where/label=dog/photos/b").exists()
    assert "Read-only" in store.sh("! rm mnt/pets/.where/label=dog/photos/a 2>&1")


def test_old_versions_keep_their_files_and_can_be_restored(store, pets):
    version = store.version("pets")
    store.sh("cd mnt/pets/photos; echo changed > a; rm d; mv sub bus; touch new")
    assert listing(store, f"mnt/pets/.versions/{version}/photos") == ["a", "b", "d", "sub", "sub/c"]
    assert (pets / f".versions/{version}/.where/label=dog/photos/a").read_text() == "a\n"
    colfs("restore", pets, version)
    store.sh("cd mnt/pets/photos; mv sub/c c; touch new")
    assert table(store) == LABELLED.replace("sub/", "") + "new,\n"
    assert store.sh("cat mnt/pets/photos/{a,d}") == "a\nd\n"


def test_sizes_stay_right_as_files_go_one_by_one_and_a_type_changes(store, mnt):
    rows = {f"{n:04}": n * 37 if n % 100 else None for n in range(3000)}
    store.sh("mkdir in; cd in; touch {0000..2999}; colfs add ../mnt/t/files .")
    store.load("t", "path,n\n" + "".join(f"{name},{n or ''}\n" for name, n in rows.items()))
    colfs("compact", mnt / "t")
    names = iter(list(rows)[::100])
    for kind, suffix in ("int64", ""), ("decimal(12,1)", ".0"), ("decimal(12,3)", ".000"):
        colfs("alter", mnt / "t", "n", "--type", kind)
        for name in itertools.islice(names, 10):
            (mnt / "t/files" / name).unlink()
            del rows[name]
        lines = [f"{n}{suffix}\n" if n else "\\N\n" for n in rows.values()]
        assert (mnt / "t/n").read_text() == "".join(lines)
    colfs("verify", store.path)


def test_deleting_rows_removes_their_files(store, pets):
    colfs("delete", pets, "--where", "label=dog")
    assert listing(store, "mnt/pets/photos") == ["b", "d", "sub"]
    store.sh("touch mnt/pets/photos/a")
    assert table(store) == "path,label\nb,cat\nd,\na,\n"


def test_removing_path_waits_until_no_file_needs_it(store, pets):
    (pets / "path").unlink()
    assert os.listdir(pets) == ["path", "photos", "label"]
    assert (pets / "path").read_text() == "a\nb\nsub/c\nd\n"
    assert (pets / ".where/path=b/label").read_text() == "cat\n"
    assert "\npath\t" in (pets / ".schema").read_text()
    assert table(store) == store.scan("pets") == LABELLED
    store.sh("mv mnt/pets/photos/{a,e}")
    assert listing(store, "mnt/pets/.where/label=dog/photos") == ["e", "sub", "sub/c"]
    store.sh("rm -r mnt/pets/photos")
    assert os.listdir(pets) == ["label"]
    assert (pets / "label").read_text() == "dog\ncat\ndog\n"


@pytest.mark.parametrize("last", ["rm photos/b", "colfs delete . --where path=b"])
def test_a_removed_path_goes_with_the_last_file(store, pets, last):
    store.sh("cd mnt/pets; rm path photos/{sub/c,d,a}")
    assert "path" in os.listdir(pets)
    store.sh(f"cd mnt/pets; {last}")
    assert os.listdir(pets) == ["photos", "label"]
    colfs("verify", store.path)


def test_a_new_file_calls_off_the_removal_of_path(store, pets):
    store.sh("cd mnt/pets; rm path; touch photos/e; rm -r photos")
    assert table(store) == "path,label\na,dog\nb,cat\nsub/c,dog\n"


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["path", "label", "photos"])), ids="-".join
)
def test_columns_may_be_removed_in_any_order(store, pets, order):
    store.sh(f"cp -a mnt/pets before; (cd mnt/pets; rm -r {' '.join(order)}); rmdir mnt/pets")
    colfs("restore", pets)
    store.sh("diff -r before mnt/pets")


@pytest.mark.parametrize(
    "edit",
    [
        "mv ../../path path",
        "install ../../path path",
        "tar -C ../.. -c path | tar -x",
        "rsync -I ../../path path",
        "sed -i 'y/ab/ba/;s/sua/sub/' path",
        "vim -es -u NONE -i NONE -c 'set nocp backupskip= bkc=no wb' -c 1m2 -c wq path",
    ],
)
def test_path_can_be_replaced_by_programs_that_remove_it_first(store, pets, edit):
    store.sh(f"printf '%s\\n' b a sub/c d > path; cd mnt/pets; {edit}; rm -r photos")
    assert table(store) == "path,label\nb,dog\na,cat\nsub/c,dog\n"
    colfs("errors", store.mnt)


@pytest.mark.parametrize("removed", ["pets", "pets/photos"])
def test_a_removed_dataset_or_column_comes_back_whole(store, pets, removed):
    store.sh(f"cp -a mnt/pets before; rm -r mnt/{removed}; test ! -e mnt/{removed}")
    colfs("restore", pets)
    store.sh("diff -r before mnt/pets; mv mnt/pets/photos/{a,e}")
    assert table(store) == LABELLED.replace("\na,", "\ne,")


@pytest.mark.parametrize(
    ("earlier", "change"),
    [
        ("rm d", "rm -r sub"),
        ("rm d", "rm a"),
        ("echo new > a", "sed -i s/^/x/ a"),
        (":", "rsync -a b sub/c"),
        ("echo new > e", "mv e f"),
        ("echo new > a", "mv a b"),
    ],
)
def test_restore_undoes_one_whole_command_among_files(store, pets, earlier, change):
    store.sh(f"cd mnt/pets/photos; {earlier}; cp -a .. ../../../before; {change}")
    colfs("restore", pets)
    store.sh("diff -r before mnt/pets")


def test_a_text_scan_says_that_it_leaves_files_out(pets):
    assert colfs("scan", pets).stderr == b""
    done = colfs("scan", pets, "--columns", "photos,path", "--limit", "1")
    assert done.stdout == b"path\na\n"
    assert b"photos is left out" in done.stderr


def test_arrow_has_the_files_as_cells(store, pets):
    store.sh("rm mnt/pets/photos/b; : > mnt/pets/photos/d; ln -s a mnt/pets/photos/link")
    store.sh("colfs scan mnt/pets --columns photos --format arrow | colfs import mnt/cells -")
    cells = [b"a\n", None, b"sub/c\n", b"", b"a"]
    expected = ["\\N" if cell is None else "\\\\x" + cell.hex() for cell in cells]
    assert (store.mnt / "cells" / "photos").read_text().split() == expected


def test_a_write_to_path_that_raced_a_rename_is_refused(store, pets):
    paths = (pets / "path").read_bytes()
    descriptor = os.open(pets / "path", os.O_WRONLY | os.O_TRUNC)
    os.write(descriptor, paths)
    store.sh("cd mnt/pets/photos; mv a x; mv b y; mv x b; mv y a")
    with pytest.raises(OSError, match="Stale"):
        os.close(descriptor)
    assert (pets / "photos/b").read_text() == "a\n"
    assert table(store) == "path,label\nb,dog\na,cat\nsub/c,dog\nd,\n"
