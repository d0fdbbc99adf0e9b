"""Merges by key, updates, tags and diffs, through the command."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import COLFS, colfs

TABLE = "id,name,score\n1,a,1.5\n2,b,2.5\n3,c,\n"


@pytest.fixture
def t(store):
    store.load("t", TABLE)
    return store.path / "t"


def write(dataset, text, *options, **how):
    return colfs("import", dataset, "-", *options, input=text, **how).stderr.decode()


def diff(*arguments):
    return colfs("diff", *arguments).stdout.decode()


def log(dataset):
    return json.loads(colfs("log", dataset, "--json").stdout)


def test_a_merge_keeps_places_appends_the_rest_and_counts(store, t):
    said = write(t, "id,score,note\n9,1,new\n2,7.5,fixed\n1,1.5,\n", "--key", "id")
    assert "1 row added, 1 changed, 0 removed, 2 left" in said
    assert store.scan("t") == "id,name,score,note\n1,a,1.5,\n2,b,7.5,fixed\n3,c,,\n9,,1.0,new\n"
    assert store.version("t") == 2


def test_a_correction_that_adds_a_column_says_so_even_in_a_dry_run(t):
    assert "added the column nmae" in write(t, "id,nmae\n1,x\n", "--key", "id", "--dry-run")


def test_a_field_of_a_struct_is_not_mistaken_for_a_column(store):
    t = store.path / "t"
    write(t, '{"id":1,"to":{"zip":"a"}}\n', "--format", "jsonl", "--nested")
    said = colfs("update", t, "--where", "id=1", "--set", "to.zip=b", status=1).stderr.decode()
    assert "a struct is set whole" in said
    colfs("update", t, "--where", "id=1", "--set", 'to={"zip":"b"}')
    assert store.scan("t", "--columns", "to.zip") == "to.zip\nb\n"
    assert "no field of the struct to" in write(t, "id,to.zip\n1,c\n", "--key", "id")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("id,name\n2,x\n5,y\n2,z\n", [], ["line 2 and line 4", "key 2 is repeated"]),
        ('id,name\n7,"x\ny"\n,z\n', [], ["line 4", "null"]),
        ("id,name\n2,x\n5,y\n", ["--update-only"], ["line 3", "key 5 is not in"]),
        ("name\nx\n", [], ["column id"]),
        ("id,score\n2,high\n", [], ["line 2", "high"]),
        ("id,score,name\n2,1.25,b\n", ["--strict"], ["score would change"]),
    ],
)
def test_a_refused_merge_says_where_and_changes_nothing(store, t, text, options, words):
    said = write(t, text, "--key", "id", *options, status=1)
    assert all(word in said for word in words), said
    assert (store.scan("t"), store.version("t")) == (TABLE, 1)


def test_a_key_that_is_stored_twice_is_refused_only_when_it_is_matched(store, t):
    write(t, "id\n2\n", "--append")
    assert "repeated in the dataset" in write(t, "id,name\n2,x\n", "--key", "id", status=1)
    write(t, "id,name\n1,x\n", "--key", "id")
    assert store.scan("t", "--columns", "name") == "name\nx\nb\nc\n\n"


def test_keys_match_across_types_and_columns(store, t):
    write(t, "name,id,score\nb,2.0,9\nb,2.5,8\n", "--key", "id,name")
    assert store.scan("t") == "id,name,score\n1.0,a,1.5\n2.0,b,9.0\n3.0,c,\n2.5,b,8.0\n"


def test_update_takes_values_as_they_are_typed(store, t):
    colfs(
        "update",
        t,
        "--where",
        "id=1",
        "--or",
        "id=3",
        "--set",
        r"name=C:\n=1",
        "--set",
        r"score=\N",
    )
    assert store.scan("t") == "id,name,score\n1,C:\\n=1,\n2,b,2.5\n3,C:\\n=1,\n"
    assert (
        b"no column nam" in colfs("update", t, "--where", "id=1", "--set", "nam=x", status=1).stderr
    )
    colfs("update", t, "--where", "id=1", "--set", "score=high", status=1)
    colfs("update", t, "--where", "id=2", "--set", "name=b")
    assert store.version("t") == 2


def test_a_dry_run_counts_and_changes_nothing(store, t):
    files = store.data_files()
    assert "1 row added, 1 changed" in write(t, "id,name\n1,x\n4,y\n", "--key", "id", "--dry-run")
    assert b"2 removed, 1 left" in colfs("delete", t, "--where", "id.gt.1", "--dry-run").stderr
    assert (
        b"1 changed" in colfs("update", t, "--where", "id=1", "--set", "id=8", "--dry-run").stderr
    )
    assert (store.scan("t"), store.version("t"), store.data_files()) == (TABLE, 1, files)


def test_a_load_with_replace_can_be_run_again(store, t):
    for version in 2, 3:
        write(t, "id,name\n3,x\n4,y\n", "--replace", "id.ge.3")
        assert store.scan("t", "--columns", "id,name") == "id,name\n1,a\n2,b\n3,x\n4,y\n"
        assert store.version("t") == version


def test_a_strict_append_needs_the_same_table(store, t):
    for text in "id,name\n4,d\n", "id,name,score,x\n4,d,1,1\n", "id,name,score\n4.5,d,1\n":
        assert "--strict" in write(t, text, "--append", "--strict", status=1)
    write(store.path / "missing", TABLE, "--append", "--strict", status=1)
    write(t, "score,id,name\n1,4,d\n", "--append", "--strict")
    assert store.version("t") == 2


def test_a_change_of_type_is_announced_and_logged(t):
    words = "column score changed from decimal(18,1) to decimal(18,2)"
    assert words in write(t, "score\n0.25\n", "--append")
    assert words in log(t)[0]["detail"]


def test_a_dataset_remembers_how_its_text_is_read(store):
    t = store.path / "t"
    write(t, "k,day,v\n1,01/02/2024,-999\n", "--null", "-999", "--date-order", "mdy")
    colfs("delete", t, "--where", "k=1")
    colfs("compact", t)
    write(t, "k,day,v\n2,03/04/2024,-999\n", "--append")
    write(t, "k,day,v\n3,05/06/2024,-999\n", "--key", "k")
    assert store.scan("t") == "k,day,v\n2,2024-03-04,\n3,2024-05-06,\n"
    write(t, "v\n1\n")
    write(t, "v\n-999\n", "--append")
    assert store.scan("t") == "v\n1\n-999\n"


def test_restoring_columns_leaves_the_others(store, t):
    colfs("update", t, "--where", "id=1", "--set", "name=x", "--set", "score=9")
    colfs("restore", t, "--columns", "name")
    assert store.scan("t") == TABLE.replace("1.5", "9.0")
    colfs("delete", t, "--where", "id=3")
    assert b"no longer line up" in colfs("restore", t, 1, "--columns", "score", status=1).stderr


def test_a_tagged_version_outlives_vacuum_and_the_rest_is_freed(store, t):
    colfs("tag", t, "run-42")
    write(t, "n\n" + "".join(f"{n * n}\n" for n in range(20_000)))
    untagged = set(store.data_files())
    write(t, "n\n1\n", "-m", "start afresh")
    colfs("vacuum", store.path, "--keep", 1)
    assert store.scan("t", "--version", "run-42") == TABLE
    assert len(untagged - set(store.data_files())) == 1
    assert [(v["version"], v.get("message"), v.get("tags")) for v in log(t)] == [
        (3, "start afresh", None),
        (1, None, ["run-42"]),
    ]
    colfs("tag", t, "run-42", status=1)
    colfs("tag", t, "42nd", status=1)
    colfs("tag", t, "run-42", "--force")
    assert colfs("tag", t).stdout == b"run-42\t3\n"
    colfs("tag", t, "run-42", "--delete")
    assert b"no tag run-42" in colfs("scan", t, "--version", "run-42", status=1).stderr


def test_a_time_names_the_newest_version_then(store, t):
    assert store.scan("t", "--version", "@" + log(t)[0]["time"]) == TABLE
    assert store.scan("t", "--version", "@2200-01-01") == TABLE
    assert b"as early as" in colfs("scan", t, "--version", "@2001-01-01T18:00", status=1).stderr
    colfs("scan", t, "--version", "@yesterday", status=2)


def test_of_writers_that_expect_one_version_just_one_wins(store, t):
    def attempt(version, n):
        options = ["--key", "id", "--if-version", version]
        return colfs("import", t, "-", *options, input=f"id\n{version}0{n}\n", status=None)

    with ThreadPoolExecutor(4) as pool:
        for version in range(1, 9):
            codes = [done.returncode for done in pool.map(attempt, [version] * 4, range(4))]
            assert sorted(codes) == [0, 1, 1, 1]
    assert store.scan("t", "--count") == "11\n"


def test_diff_by_key_and_by_whole_row(store, t):
    write(t, "id,score\n2,9\n4,1\n", "--key", "id")
    colfs("delete", t, "--where", "id=1")
    head = "change,id,name,score\n"
    assert diff(t) == head + "removed,1,a,1.5\n"
    keyed = "removed,1,a,1.5\nbefore,2,b,2.5\nafter,2,b,9.0\nadded,4,,1.0\n"
    assert diff(t, 1, "--key", "id") == head + keyed
    assert diff(t, 1) == head + keyed.replace("before", "removed").replace("after", "added")
    assert diff(t, 1, "--key", "id", "--summary") == "added: 1\nremoved: 1\nchanged: 1\n"
    assert diff(t, 2, 2) == head
    colfs("diff", t, "--key", "nope", status=1)


def test_diff_compares_values_whatever_their_types_and_order(store, t):
    store.load("u", "score,id,name,more\n,3,c,\n1.5,1,a,\n2.5,2,b,x\n")
    assert diff(t, "--with", store.path / "u", "--key", "id", "--summary") == (
        "added: 0\nremoved: 0\nchanged: 1\ncolumn more added (string)\n"
    )
    store.load("v", "id,name,score\n01,a,1.5\n2,b,2.5\n3,c,\n")
    assert diff(t, "--with", store.path / "v") == (
        "change,id,name,score\nremoved,1,a,1.5\nadded,01,a,1.5\n"
    )


def test_diff_does_not_read_what_two_versions_share(store):
    store.load("t", "n\n" + "".join(f"{n}\n" for n in range(20_000)))
    (shared,) = store.data_files()
    store.load("t", "n\n-1\n", "--append")
    shared.write_bytes(b"")
    assert diff(store.path / "t") == "change,n\nadded,-1\n"


def test_diff_shows_files_by_their_hashes(store, files):
    for name in "same", "edited", "gone":
        (files / name).write_text(name)
    colfs("tag", files.parent, "before")
    store.sh("cd mnt/tree/files; touch same; rm gone; echo more >> edited; echo new > new")
    lines = [line.split(",") for line in diff(files.parent, "before").splitlines()]
    assert [line[:2] for line in lines[1:]] == [
        ["before", "edited"],
        ["after", "edited"],
        ["removed", "gone"],
        ["added", "new"],
    ]
    assert lines[-1][2] == store.sh("sha256sum mnt/tree/files/new").split()[0]


def test_changing_one_cell_stores_one_page(store, mnt):
    store.sh("(echo n; shuf -i 1-1000000000 -n 1000000) > n.csv")
    store.sh("colfs import store/one n.csv; paste -d, n.csv n.csv | colfs import store/two -")
    for dataset in "one", "two":
        before = set(store.data_files())
        store.sh(f"sed -i '500000s/.*/7/' mnt/{dataset}/n")
        assert sum(file.stat().st_size for file in set(store.data_files()) - before) < 300_000
        assert "added: 1\nremoved: 1\n" in diff(store.path / dataset, 1, "--summary")


def test_a_kill_at_any_write_of_a_merge_leaves_one_version_or_the_other(store):
    def table(label):
        return "id,label\n" + "".join(f"{n},{label}{n}\n" for n in range(20_000))

    store.load("t", table("old"))
    (store.directory / "new.csv").write_text(table("new"))
    merge = [COLFS, "import", store.path / "t", store.directory / "new.csv", "--key", "id"]
    for call in range(1, 200):
        inject = f"inject=pwrite64,fsync,fdatasync:signal=KILL:when={call}"
        command = ["strace", "-f", "-o", "/dev/null", "-e", inject, *merge]
        finished = subprocess.run(command, env={"ASAN_OPTIONS": "detect_leaks=0"}, check=False)
        assert store.scan("t") in (table("old"), table("new"))
        colfs("verify", store.path)
        if store.version("t") > 1 or finished.returncode == 0:
            break
    assert call > 1
    assert store.scan("t") == table("new")


def test_alter_reads_flags_compact_dates_and_utc_only_on_request(store):
    path = store.path / "t"
    rows = "flag,day,at,n\n0,20120101,2020-01-01 10:00:00,1\n1,20121231,,20121301\n,,,\n"
    write(path, rows)
    for column, type in ("flag", "bool"), ("day", "date"), ("at", "timestamptz"):
        colfs("alter", path, column, "--type", type)
    assert colfs("scan", path).stdout.decode().splitlines()[1:] == [
        "false,2012-01-01,2020-01-01 10:00:00+00,1",
        "true,2012-12-31,,20121301",
        ",,,",
    ]
    for type, misfit in ("bool", b"line 2"), ("date", b"line 1"):
        assert misfit in colfs("alter", path, "n", "--type", type, status=1).stderr


def test_diff_says_when_an_older_version_stands_in(store, t):
    colfs("tag", t, "first")
    for name in "xy":
        colfs("update", t, "--where", "id=1", "--set", f"name={name}")
    assert colfs("diff", t).stderr == b""
    colfs("vacuum", t, "--keep", "1")
    assert b"comparing with version 1" in colfs("diff", t).stderr


def test_compact_takes_a_message_and_a_version(t):
    colfs("delete", t, "--where", "id=2")
    assert b"version" in colfs("compact", t, "--if-version", "1", status=1).stderr
    colfs("compact", t, "--if-version", "2", "-m", "tidy")
    assert [entry["version"] for entry in log(t) if entry.get("message") == "tidy"] == [3]


def test_replacing_rows_never_takes_their_files(store, files):
    (files / "a").write_text("kept")
    said = write(files.parent, "path,label\na,x\n", "--replace", "path=a", status=1)
    assert "--key path" in said
    assert (files / "a").read_text() == "kept"
