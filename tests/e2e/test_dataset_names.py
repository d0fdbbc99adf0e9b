"""What the command takes as the name of a dataset."""

from harness import colfs


def test_a_path_inside_a_dataset_is_refused_and_leaves_no_errors(store, mnt):
    store.load("t", "i\n1\n")
    for path in ["t/.where/i=1", "t/.versions/1", "t/i"]:
        assert b"lies inside a dataset" in colfs("scan", mnt / path, status=1).stderr
    colfs("errors", mnt)


def test_a_new_dataset_does_not_hide_a_table_file(store, mnt):
    store.load("t", "i\n1\n")
    refusal = colfs("import", mnt / "t.csv", "-", input="j\n2\n", status=1)
    assert refusal.stderr.endswith(b"name it t\n")
    assert (mnt / "t.csv").read_text() == "i\n1\n"


def test_a_file_with_two_suffixes_keeps_the_first(store, mnt):
    (mnt / "export.json.csv").write_text("i\n1\n")
    store.load("export.json", "i\n2\n", "--append")
    assert (mnt / "export.json/i").read_text() == "1\n2\n"
