"""The colfs command: each option, where its words go, and its exit status."""

import json
import os
import pty
import re
import subprocess
import time

import pytest
from harness import COLFS, ROOT, colfs, run

COMMANDS = [
    "mount",
    "unmount",
    "import",
    "scan",
    "info",
    "log",
    "update",
    "delete",
    "tag",
    "diff",
    "alter",
    "restore",
    "index",
    "compact",
    "vacuum",
    "verify",
    "errors",
    "add",
    "copy",
    "stats",
]
# Options that the manual describes once, by the name of their section.
SHARED = {
    "choosing rows": ["--where", "--or", "--where-in"],
    "making a version": ["--message", "--if-version"],
    "using a bucket": ["--cache-dir", "--cache-size"],
}
TRIPS = "city,fare,tip\nOslo,10.50,1\nBergen,60.00,\nOslo,75.25,3\n"


@pytest.fixture
def trips(store):
    """A dataset in a store that is not mounted."""
    store.load("trips", TRIPS)
    return store.path / "trips"


def out(*arguments, **options):
    return colfs(*arguments, **options).stdout.decode()


def failure(*arguments, status=1, **options):
    """Run a command that must fail with nothing on standard output, and return its message."""
    done = colfs(*arguments, status=status, **options)
    assert done.stdout == b""
    assert done.stderr.startswith(b"colfs: ")
    return done.stderr.decode()


def info(path):
    return json.loads(out("info", path, "--json"))


def types(dataset):
    return {column["name"]: column["type"] for column in info(dataset)["columns"]}


def options_of(command):
    return re.findall(r"^  (?:-\w,)? +(--[a-z-]+)", out(command, "--help"), re.MULTILINE)


def test_help_lists_every_command_and_is_an_error_without_one():
    assert re.findall(r"^  (\w+) +[A-Z]", out("--help"), re.MULTILINE) == COMMANDS
    assert colfs(status=2).stderr.decode() == out("--help") == out("help")


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_and_the_reference_have_every_option(command):
    assert out(command, "--help") == out("help", command) == out(command, "-h")
    manual = (ROOT / "tools/cli/colfs.1.in").read_text().replace("\\-", "-")
    reference = (ROOT / "docs/commands.md").read_text()
    for text, heading in ((manual, "\n.SS colfs "), (reference, "\n## ")):
        section = " ".join(text.split(heading + command)[1].split(heading)[0].split())
        shared = [name for title, names in SHARED.items() if title in section for name in names]
        described = {*re.findall("--[a-z-]+", section), *shared}
        assert set(options_of(command)) - described == {"--help"}
        assert all(name in options_of(command) and name in text for name in shared)


def test_the_manual_and_the_reference_have_every_variable():
    folders = ("codec", "src", "fs", "tools/cli")
    code = "".join(file.read_text() for name in folders for file in (ROOT / name).rglob("*.c"))
    variables = set(re.findall(r'"((?:COLFS|AWS|XDG)_[A-Z0-9_]+)"', code))
    assert "COLFS_SIMD" in variables
    for page in "tools/cli/colfs.1.in", "docs/commands.md":
        assert variables <= set(re.findall(r"(?:COLFS|AWS|XDG)_\w+", (ROOT / page).read_text()))


def test_version_names_the_kernel():
    assert re.match(r"colfs \d+\.\d+\.\d+ .*(portable|avx2|avx512)", out("--version"))
    assert "portable" in out("--version", env={"COLFS_SIMD": "portable"})
    assert "COLFS_SIMD" in failure("--version", env={"COLFS_SIMD": "mmx"}, status=2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("frobnicate", "unknown command frobnicate"),
        ("--frob", "unknown option --frob"),
        ("mount s", "needs STORE MNT"),
        ("mount s m --cache lots", "256M"),
        ("scan s/d extra", "unexpected argument extra"),
        ("scan s/d --lim 1", "unknown option --lim"),
        ("scan s/d --limit", "needs a value"),
        ("scan s/d --limit -1", "whole number"),
        ("scan s/d --limit 1 --limit 2", "twice"),
        ("scan s/d --count=yes", "takes no value"),
        ("scan s/d --version 0", "from 1"),
        ("scan s/d --format xml", "csv|tsv"),
        ("scan s/d --format jsonl --excel", "--excel goes with"),
        ("import s/d - --format xml", "csv|tsv"),
        ("import s/d - --type a", "COLUMN=TYPE"),
        ("import s/d - --type a=number", "unknown type"),
        ("import s/d - --delimiter ab", "one ASCII character"),
        ("import s/d - --delimiter ; --quote ;", "must differ"),
        ("import s/d - --date-order ymd", "dmy|mdy"),
        ("import s/d - --ragged yes", "pad|skip"),
        ("import s/d - --fragment-rows 0", "from 1"),
        ("delete s/d", "needs --where"),
        ("alter s/d a", "--type or --delta-depth"),
        ("alter s/d a --delta-depth 256", "0 to 255"),
        ("restore s/d last", "VERSION"),
        ("index s/d --rows-per-zone 0", "from 1"),
        ("vacuum s --keep 0", "from 1"),
        ("vacuum s --older-than 30", "30d"),
    ],
)
def test_wrong_usage_exits_2_and_makes_nothing(tmp_path, line, cause):
    message = failure(*line.split(), status=2, cwd=tmp_path)
    assert cause in message
    assert "--help" in message
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "line",
    ["scan", "info", "log", "delete --where a=1", "alter a --type int8", "restore", "index"]
    + ["compact"],
)
def test_a_missing_dataset_or_store_is_named(store, trips, line):
    command, *rest = line.split()
    assert "absent" in failure(command, store.path / "absent", *rest)
    assert "nowhere" in failure(command, store.directory / "nowhere" / "trips", *rest)
    assert not (store.directory / "nowhere").exists()


def test_a_directory_of_other_files_is_not_a_store(store):
    store.path.mkdir()
    (store.path / "mine").touch()
    for line in ("mount store mnt", "import store/d -", "info store/d", "verify store"):
        assert "not a" in failure(*line.split(), cwd=store.directory, input=TRIPS)
    assert "not a" in failure("vacuum", store.path)
    assert os.listdir(store.path) == ["mine"]


def test_a_dataset_has_many_names(store, trips):
    mnt = store.mount()
    (store.directory / "link").symlink_to(mnt)
    for name in ("store/trips", "store/trips/", "mnt/trips", "./mnt//trips//", "link/trips"):
        assert out("scan", name, cwd=store.directory) == TRIPS
    assert out("scan", "trips", cwd=mnt) == out("scan", ".", cwd=mnt / "trips") == TRIPS
    assert info(mnt)["store"] == str(store.path)
    assert "name a dataset" in failure("scan", mnt)


def test_paths_may_have_spaces_and_commas(store):
    store.path, store.mnt = store.directory / "my, store", store.directory / "my, mount"
    store.mount()
    colfs("import", store.mnt / "a b", "-", input=TRIPS)
    assert store.scan("a b") == TRIPS


def test_mount_makes_a_private_store_and_unmount_ends_it(store):
    mnt = store.mount("--cache", "8M", "-o", "noatime")
    assert os.path.ismount(mnt)
    assert store.path.stat().st_mode & 0o777 == 0o700
    assert "mount" in failure("mount", store.path, mnt)
    with open(mnt / ".help"):
        assert re.search("busy|in use", failure("unmount", mnt))
    store.unmount()
    assert os.listdir(mnt) == []
    assert "not" in failure("unmount", mnt)


def test_a_foreground_mount_returns_after_the_unmount(store):
    daemon = subprocess.Popen([COLFS, "mount", "-f", store.path, store.mnt])
    try:
        deadline = time.monotonic() + 30
        while not os.path.ismount(store.mnt) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert daemon.poll() is None
        store.unmount()
        assert daemon.wait(30) == 0
    finally:
        daemon.terminate()


def test_a_read_only_mount_refuses_commands_that_write(store, trips):
    mnt = store.mount("--read-only")
    assert out("scan", mnt / "trips") == TRIPS
    assert "read-only" in failure("delete", mnt / "trips", "--where", "city=Oslo")
    assert "Read-only" in store.sh("! rm mnt/trips/tip 2>&1")


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ("--format tsv", "a\tb\n1,5x\t2\n", 'a,b\n"1,5x",2\n'),
        ("--format jsonl", '{"a":1}\n{"b":true}\n', "a,b\n1,\n,true\n"),
        ("--format json", '[{"a":1},{"a":2}]', "a\n1\n2\n"),
        ("--format text", "x\\ty\t\\N\n", "column_1,column_2\nx\ty,\n"),
        ("--type a=float64 --type b=string", "a,b\n1.50,TRUE\n", "a,b\n1.5,TRUE\n"),
        ("--delimiter :", "a:b\n1:2\n", "a,b\n1,2\n"),
        ("--delimiter \\t", "a,x\tb\n1,x\t2\n", '"a,x",b\n"1,x",2\n'),
        ("--decimal ,", "a;b\n1,500;x\n", "a,b\n1.500,x\n"),
        ("--quote '", "a,b\n'x,y',2\n", 'a,b\n"x,y",2\n'),
        ("--quote none", 'a,b\n"x,2\n', 'a,b\n"""x",2\n'),
        ("--encoding koi8-r", "a\nда\n".encode("koi8-r"), "a\nда\n"),
        ("--null ? --null -", "a,b\n?,x\n1,-\n", "a,b\n,x\n1,\n"),
        ("--skip 2", "x,y\nz,w\na,b\n1,2\n", "a,b\n1,2\n"),
        ("--no-header", "1,2\n", "column_1,column_2\n1,2\n"),
        ("--date-order dmy", "a\n01/02/2024\n", "a\n2024-02-01\n"),
        ("--date-order=mdy", "a\n01/02/2024\n", "a\n2024-01-02\n"),
        ("--ragged pad", "a,b\n1,2\n3\n", "a,b\n1,2\n3,\n"),
        ("--ragged skip", "a,b\n1,2\n3\n4,5,6\n7,8\n", "a,b\n1,2\n7,8\n"),
    ],
)
def test_import_options(store, options, text, expected):
    assert out("import", store.path / "t", "-", *options.split(), input=text) == ""
    assert store.scan("t") == expected


def test_import_reads_files_and_pipes(store):
    (store.directory / "t.csv").write_text(TRIPS)
    store.sh(
        """
        gzip -k t.csv
        colfs import store/plain t.csv
        colfs import store/packed t.csv.gz
        colfs import store/piped <(cat t.csv.gz)
        colfs scan store/plain --format arrow | colfs import store/arrow -
        """
    )
    assert {store.scan(name) for name in ("plain", "packed", "piped", "arrow")} == {TRIPS}


def test_import_replaces_or_appends(store, trips):
    store.load("trips", "tip,city,note\n4,Bodø,new\n", "--append")
    store.load("trips", "Alta,1.00,5,last\n", "--append", "--no-header")
    assert store.scan("trips").splitlines()[3:] == [
        "Oslo,75.25,3,",
        "Bodø,,4,new",
        "Alta,1.00,5,last",
    ]
    store.load("trips", "n\n1\n2\n3\n4\n5\n", "--fragment-rows", "2")
    assert (info(trips)["fragments"], store.scan("trips")) == (3, "n\n1\n2\n3\n4\n5\n")


def test_import_reports_its_guesses_and_is_otherwise_silent(store):
    assert colfs("import", store.path / "t", "-", input=TRIPS).stderr == b""
    assert b"a_2" in colfs("import", store.path / "t", "-", input="a,a\n1,2\n").stderr
    assert "a_2" in out("log", store.path / "t")


def test_a_refused_import_names_the_cause_and_changes_nothing(store, trips):
    message = failure("import", trips, "-", input="a,b\n1,2\n3\n")
    assert all(word in message for word in ("trips", "line 3", "--ragged"))
    assert "line 2" in failure("import", trips, "-", "--type", "a=int8", input="a\n300\n")
    assert "nope" in failure("import", trips, "-", "--type", "nope=int8", input="a\n1\n")
    assert "klingon" in failure("import", trips, "-", "--encoding", "klingon", input="a\n1\n")
    assert "absent.csv" in failure("import", trips, "absent.csv")
    assert "cp -r" in failure("import", trips, store.directory)
    failure("import", trips, "-", input="")
    assert (store.version("trips"), store.scan("trips")) == (1, TRIPS)


def test_a_terminal_is_told_what_was_imported_and_spared_arrow(store):
    terminal, device = pty.openpty()
    command = [COLFS, "import", store.path / "t", "-"]
    subprocess.run(command, input=TRIPS.encode(), stderr=device, check=True, timeout=60)
    assert b"imported 3 rows" in os.read(terminal, 4096)
    command = [COLFS, "scan", store.path / "t", "--format", "arrow"]
    assert subprocess.run(command, stdout=device, stderr=device, timeout=60).returncode == 2
    os.close(terminal)
    os.close(device)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--columns tip,city --limit 2", "tip,city\n1,Oslo\n,Bergen\n"),
        ("--where city=Oslo --where fare.gt.50", "city,fare,tip\nOslo,75.25,3\n"),
        ("--where city=Alta", "city,fare,tip\n"),
        ("--limit 0", "city,fare,tip\n"),
        ("--count", "3\n"),
        ("--count --where tip.null", "1\n"),
        ("--count --limit 2", "2\n"),
        ("--format tsv --limit 1", "city\tfare\ttip\nOslo\t10.50\t1\n"),
        ("--format text --where tip.null", "Bergen\t60.00\t\\N\n"),
        ("--format jsonl --where tip.null", '{"city":"Bergen","fare":60.00,"tip":null}\n'),
    ],
)
def test_scan_options(store, trips, options, expected):
    assert store.scan("trips", *options.split()) == expected


def test_scan_takes_escaped_names_and_disarms_formulas(store):
    store.load("t", '"a,b",n\n=1+1,-1\n')
    assert store.scan("t", "--columns", "a%2Cb") == '"a,b"\n=1+1\n'
    assert store.scan("t", "--excel") == '\ufeff"a,b",n\n\'=1+1,-1\n'


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--columns", "city,nope", "nope"),
        ("--where", "nope=1", "nope"),
        ("--where", "fare.gt.much", "much"),
        ("--version", "9", "9"),
    ],
)
def test_scan_never_answers_a_mistake_with_no_rows(trips, option, value, cause):
    assert cause in failure("scan", trips, option, value)


def test_scan_stops_quietly_at_a_closed_pipe_and_loudly_at_a_full_disk(store):
    store.load("t", "n\n" + "".join(f"{n}\n" for n in range(100_000)))
    assert store.sh("{ colfs scan store/t | head -1; } 2>&1") == "n\n"
    for command in ("scan", "info", "log"):
        assert "No space" in store.sh(f"colfs {command} store/t 2>&1 > /dev/full", status=1)


def test_index_sets_the_zones_that_explain_counts(store):
    store.load("t", "n\n" + "".join(f"{n}\n" for n in range(20_000)))
    scan = ("scan", store.path / "t", "--where", "n=5", "--explain")
    assert (colfs(*scan).stdout, colfs(*scan).stderr) == (b"n\n5\n", b"zones: 1 of 3\n")
    colfs("index", store.path / "t", "--rows-per-zone", "1000")
    assert colfs(*scan).stderr == b"zones: 1 of 20\n"
    assert info(store.path / "t")["columns"][0]["zonemap_segments"] == 1


def test_info_describes_a_dataset_and_a_store(store, trips):
    described = info(trips)
    assert (described["rows"], described["version"], described["fragments"]) == (3, 1, 1)
    assert [(c["name"], c["type"], c["nulls"]) for c in described["columns"]] == [
        ("city", "string", 0),
        ("fare", "decimal(18,2)", 0),
        ("tip", "int64", 1),
    ]
    assert all(column["bytes"] > 0 for column in described["columns"])
    assert re.search(r"^tip +int64 +1 ", out("info", trips), re.MULTILINE)
    store.load('q"\\é', "a\n1\n")
    assert [(d["name"], d["rows"]) for d in info(store.path)["datasets"]] == [
        ('q"\\é', 1),
        ("trips", 3),
    ]
    assert "history" in out("info", store.path)


def test_info_counts_the_room_of_equal_files_once(store, mnt):
    store.sh("mkdir -p mnt/d/files; cd mnt/d/files; head -c 100000 /dev/urandom | tee a > b")
    assert 100_000 <= info(mnt / "d")["columns"][1]["bytes"] < 101_000


def test_info_describes_what_is_empty(mnt):
    assert info(mnt)["datasets"] == []
    (mnt / "d").mkdir()
    assert (info(mnt / "d")["rows"], info(mnt / "d")["columns"]) == (0, [])


def test_log_is_newest_first_and_folds_file_writes(store, trips):
    colfs("delete", trips, "--where", "tip.null")
    assert [entry["version"] for entry in json.loads(out("log", trips, "--json"))] == [2, 1]
    store.mount()
    store.sh("mkdir mnt/trips/files; touch mnt/trips/files/{1..20}")
    log = out("log", trips)
    assert log == (store.mnt / "trips" / ".log").read_text()
    assert len(log.splitlines()) <= 5
    assert log.index("delete") < log.index("import")


def test_delete_and_restore(store, trips):
    done = colfs("delete", trips, "--where", "city=Oslo", "--where", "tip.gt.1")
    assert (done.stdout, done.stderr) == (b"", b"colfs: trips: deleted 1 row\n")
    assert b"deleted 0 rows" in colfs("delete", trips, "--where", "city=Alta").stderr
    assert "nope" in failure("delete", trips, "--where", "nope=1")
    deleted = store.scan("trips")
    assert deleted == TRIPS.replace("Oslo,75.25,3\n", "")
    assert store.scan("trips", "--version", "1") == TRIPS
    assert b"restored version 1" in colfs("restore", trips).stderr
    assert (store.version("trips"), store.scan("trips")) == (3, TRIPS)
    colfs("restore", trips, "2")
    assert store.scan("trips") == deleted
    assert "99" in failure("restore", trips, "99")


def test_alter_changes_a_type_but_no_value(store, trips):
    colfs("alter", trips, "tip", "--type", "int8")
    colfs("alter", trips, "fare", "--type", "string")
    assert "fare" in failure("alter", trips, "fare", "--type", "int64")
    assert "nope" in failure("alter", trips, "nope", "--type", "int64")
    assert "blob" in failure("alter", trips, "tip", "--delta-depth", "2")
    assert types(trips) == {"city": "string", "fare": "string", "tip": "int8"}
    assert store.scan("trips") == TRIPS


def test_alter_sets_the_delta_depth_of_a_blob_column(store, mnt):
    store.sh("mkdir -p mnt/d/files")
    assert info(mnt / "d")["columns"][1]["delta_depth"] == 4
    colfs("alter", mnt / "d", "files", "--delta-depth", "0")
    assert info(mnt / "d")["columns"][1]["delta_depth"] == 0
    assert "files" in failure("alter", mnt / "d", "files", "--type", "string")


def test_compact_merges_fragments_and_purges_rows(store):
    store.load("t", "n\n" + "".join(f"{n}\n" for n in range(100)), "--fragment-rows", "10")
    dataset = store.path / "t"
    colfs("delete", dataset, "--where", "n.lt.5")
    before = store.scan("t")
    assert b"10 fragments into 1, 5 deleted rows" in colfs("compact", dataset).stderr
    assert (info(dataset)["fragments"], info(dataset)["deleted_rows"]) == (1, 0)
    assert store.scan("t") == before
    assert b"compact already" in colfs("compact", dataset).stderr


def test_vacuum_keeps_what_it_is_told_to(store, trips):
    def kept():
        return [entry["version"] for entry in json.loads(out("log", trips, "--json"))]

    for _ in range(3):
        store.load("trips", TRIPS)
    assert "removed 0 versions" in out("vacuum", store.path)
    assert "would remove 3 versions" in out("vacuum", store.path, "--keep", "1", "--dry-run")
    colfs("vacuum", store.path, "--keep", "1", "--older-than", "1h")
    assert kept() == [4, 3, 2, 1]
    assert "removed 2 versions" in out("vacuum", store.path, "--keep", "2")
    assert kept() == [4, 3]
    colfs("vacuum", store.path, "--older-than", "0")
    assert kept() == [4]
    failure("scan", trips, "--version", "1")
    assert store.scan("trips") == TRIPS


def test_verify_names_what_is_damaged(store):
    store.load("t", "squares\n" + "".join(f"{n * n}\n" for n in range(20_000)))
    assert out("verify", store.path).startswith("ok: 1 dataset")
    (data,) = (store.path / "data").iterdir()
    damaged = bytearray(data.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    data.write_bytes(damaged)
    done = colfs("verify", store.path, status=1)
    assert b"squares" in done.stdout
    assert b"damaged" in done.stderr
    assert b"squares" in colfs("scan", store.path / "t", status=1).stderr


def test_errors_lists_refusals_until_they_are_cleared(store, trips):
    mnt = store.mount()
    assert out("errors", mnt) == ""
    store.sh("echo 1 > mnt/trips/tip", status=None)
    (line,) = out("errors", mnt, status=1).splitlines()
    assert line + "\n" == (mnt / ".errors").read_text()
    kept = store.path / line.split("\t")[-1]
    assert kept.read_text() == "1\n"
    assert out("errors", mnt, "--clear") == line + "\n"
    assert (out("errors", mnt), kept.exists()) == ("", False)


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("v", "vacuum verify"),
        ("help un", "unmount"),
        ("scan store/trips --co", "--columns --count"),
        ("mount --f", "--foreground"),
        ("scan store/trips --format t", "tsv text table"),
        ("scan store/t", "store/trips"),
        ("scan --limit 5 store/trips --columns city,f", "city,fare"),
        ("scan --where city = Oslo store/trips --where t", "tip"),
        ("restore store/trips f", "first"),
        ("scan store/trips --version f", "first"),
        ("copy store/trips store/t", "store/trips"),
        ("alter store/trips c", "city"),
        ("alter store/trips tip --type = fl", "float32 float64"),
    ],
)
def test_completion(store, trips, line, offers):
    colfs("tag", trips, "first")
    script = f"""
        source '{ROOT}/tools/cli/completion.bash'
        COMP_WORDS=(colfs {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _colfs colfs "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}"
    """
    assert run("bash", "-c", script, cwd=store.directory).stdout.decode() == offers + "\n"
