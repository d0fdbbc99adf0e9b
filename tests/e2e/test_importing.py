"""Files as people save them, through the command (from a file and a pipe) and the mount."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import re
import subprocess
import zipfile

import pyarrow as pa
import pyarrow.feather
import pytest
from cells import read_column, read_schema
from harness import ROOT, Store, colfs, run

CASES = ROOT / "tests" / "cases"
SAMPLE = [
    ["id", "name", "price", "ratio", "day", "active"],
    ["1", "Åsa Öberg", "1250.50", "0.5", "2024-03-25", "true"],
    ["2", 'Lee, Ann; "Annie"', "12.00", "1.25", "2024-01-02", "false"],
    ["3", "two\nlines", "", "3", "2023-12-31", "true"],
]
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Store(tmp_path_factory.mktemp("importing"))
    made.mount()
    yield made
    made.close()


class Importer:
    """Imports files into a dataset of their own, by one of the three ways."""

    def __init__(self, store, way, directory):
        self.store, self.way, self.directory = store, way, directory
        self.name = directory.name
        self.dataset = store.mnt / self.name

    def write(self, data, suffix=".csv", *options):
        """Return whether it was taken, and what was reported or why it was refused."""
        file = self.directory / (self.name + suffix)
        file.write_bytes(data.encode() if isinstance(data, str) else data)
        target = self.store.path / self.name
        if self.way == "file":
            done = colfs("import", target, file, *options, status=None)
        elif self.way == "pipe":
            done = colfs("import", target, "-", *options, input=file.read_bytes(), status=None)
        else:
            done = run("cp", file, self.store.mnt, status=None)
            if done.returncode == 0:
                return True, (self.dataset / ".log").read_text()
            errors = (self.store.mnt / ".errors").read_text().splitlines()
            return False, next(line for line in errors if self.name in line)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode == 0, done.stderr.decode()

    def load(self, *arguments):
        taken, said = self.write(*arguments)
        assert taken, said
        return said

    def refuse(self, *arguments):
        taken, said = self.write(*arguments)
        assert not taken and not self.dataset.exists()
        return said

    def types(self):
        return {field["name"]: field["type"] for field in read_schema(self.dataset)}

    def rows(self):
        columns = [read_column(self.dataset / name) for name in self.types()]
        return [list(row) for row in zip(*columns, strict=True)]


@pytest.fixture(params=["file", "pipe", "mount"])
def importer(request, shared, tmp_path_factory):
    return Importer(shared, request.param, tmp_path_factory.mktemp(f"t{id(request):x}_"))


@pytest.fixture(params=["file", "pipe"])
def command(request, shared, tmp_path_factory):
    return Importer(shared, request.param, tmp_path_factory.mktemp(f"c{id(request):x}_"))


@pytest.mark.parametrize(
    "case", sorted(p.name.split(".")[0] for p in CASES.glob("*.expected.json"))
)
def test_each_case_gives_its_expected_result(importer, case):
    expected = json.loads((CASES / f"{case}.expected.json").read_text())
    (source,) = (p for p in CASES.glob(f"{case}.*") if "expected" not in p.name)
    arguments = source.read_bytes(), source.name.removeprefix(case)
    if source.suffix == ".txt" and importer.way == "mount":
        arguments = source.read_bytes(), ".csv"
    if "refuse" in expected:
        said = importer.refuse(*arguments)
        assert all(word in said for word in expected["refuse"]), said
        return
    taken, said = importer.write(*arguments)
    if not taken:
        assert "or_refuse" in expected and all(w in said for w in expected["or_refuse"]), said
        return
    types, rows = importer.types(), importer.rows()
    assert list(types) == expected["columns"]
    assert [re.sub(r"\d.*|\(.*|tz", "", kind) for kind in types.values()] == expected["types"]
    tail = expected.get("rows", expected.get("last_rows"))
    assert len(rows) == expected.get("row_count", len(tail))
    assert rows[len(rows) - len(tail) :] == tail


def saved(pattern=None, spelling=None, rows=SAMPLE, **dialect):
    """The sample as CSV, with the cells that match a pattern spelled another way."""
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    for row in rows:
        writer.writerow(re.sub(f"^{pattern}$", spelling, c) if pattern else c for c in row)
    return text.getvalue()


def dates(spelling):
    return saved(r"(\d{4})-(\d\d)-(\d\d)", spelling)


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def as_json(row):
    bare = {"id", "price", "ratio", "active"}
    cells = zip(SAMPLE[0], row, strict=True)
    pairs = (f'"{k}": {(v or "null") if k in bare else json.dumps(v)}' for k, v in cells)
    return "{" + ", ".join(pairs) + "}"


CLEAN = saved().encode()
LINES = "\n".join(map(as_json, SAMPLE[1:]))
QUOTED = {"quoting": csv.QUOTE_ALL}
RESAVED = {
    "clean": (CLEAN, ".csv", ""),
    "semicolons": (saved(delimiter=";"), ".csv", "semicolon"),
    "pipes": (saved(delimiter="|"), ".csv", "pipe"),
    "tabs": (saved(delimiter="\t"), ".TSV", ""),
    "sep line": ("sep=;\r\n" + saved(delimiter=";"), ".csv", "sep="),
    "decimal commas": (saved(r"(\d+)\.(\d+)", r"\1,\2", delimiter=";"), ".csv", "commas"),
    "all quoted": (saved(**QUOTED), ".csv", "as null"),
    "CRLF": (saved(lineterminator="\r\n"), ".csv", ""),
    "CR": (saved(lineterminator="\r", **QUOTED), ".csv", ""),
    "no last line end": (CLEAN.rstrip(), ".csv", ""),
    "UTF-8 with a mark": (saved().encode("utf-8-sig"), ".csv", ""),
    "UTF-16": (saved(delimiter="\t").encode("utf-16"), ".csv", "UTF-16"),
    "UTF-16 with no mark": (saved().encode("utf-16-be"), ".csv", "UTF-16BE"),
    "Windows-1252": (saved().encode("cp1252"), ".csv", "Windows-1252"),
    "capitals": (saved("true|false", lambda m: m[0].upper()), ".CSV", ""),
    "dotted dates": (dates(r"\3.\2.\1"), ".csv", "dates"),
    "day first": (dates(r"\3/\2/\1"), ".csv", "day first"),
    "month first": (dates(r"\2/\3/\1"), ".csv", "month first"),
    "named months": (dates(lambda m: f"{int(m[3])} {MONTHS[int(m[2]) - 1]} {m[1]}"), ".csv", ""),
    "blank rows": (saved(rows=[[], *SAMPLE[:2], [], *SAMPLE[2:], []]), ".csv", "3 blank rows"),
    "title": (saved(rows=[["Sales"], *SAMPLE]), ".csv", "title: Sales"),
    "padded title": (saved(rows=[["Sales", *[""] * 5], *SAMPLE]), ".csv", "title: Sales"),
    "gzip members": (gzip.compress(CLEAN[:50]) + gzip.compress(CLEAN[50:]), ".csv.gz", ""),
    "zstd frames": (zstd(CLEAN[:50]) + zstd(CLEAN[50:]), ".csv.ZST", ""),
    "newline after gzip": (gzip.compress(CLEAN) + b"\n", ".csv.gz", ""),
    "bzip2 streams": (bz2.compress(CLEAN[:50]) + bz2.compress(CLEAN[50:]), ".csv.bz2", ""),
    "xz": (lzma.compress(CLEAN), ".csv.xz", ""),
    "zip": (zipped({"d/t.csv": CLEAN, "__MACOSX/._t.csv": "x"}), ".zip", ""),
    "zip with notes": (zipped({"README": "x", "t.json": LINES}), ".zip", "skipped 1 other"),
    "grouped": (saved("1250.50", "1,250.50"), ".csv", "groups of digits"),
    "wrapped JSON": ('{"rows": [' + LINES.replace("\n", ",") + "]}", ".json", "under rows"),
    "JSON Lines": (LINES, ".ndjson", ""),
    "packed JSON Lines": (gzip.compress(LINES.encode("utf-16")), ".jsonl.gz", "UTF-16"),
    "JSON array": ("[" + LINES.replace("\n", ",\n") + "]", ".json", ""),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_resaved_sample_gives_the_clean_result_and_says_what_was_guessed(importer, way):
    data, suffix, words = RESAVED[way]
    assert words in importer.load(data, suffix)
    kinds = ["int64", "string", "decimal(18,2)", "float64", "date", "bool"]
    assert importer.types() == dict(zip(SAMPLE[0], kinds, strict=True))
    assert importer.rows() == [[cell or None for cell in row] for row in SAMPLE[1:]]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("01/02/2024", "--date-order"),
        ("25/02/24", "two-digit years"),
        ("1,250", "--decimal"),
        ("555 123 456", "groups of digits"),
    ],
)
def test_what_is_ambiguous_stays_as_written_and_the_cause_is_named(importer, cell, cause):
    assert cause in importer.load(f"a\tb\n{cell}\tx\n")
    assert importer.types()["a"] == "string" and importer.rows() == [[cell, "x"]]


def test_a_value_that_comes_late_decides_the_type(importer):
    importer.load("n,code,rare\n" + "10,7,\n" * 100_000 + "0.25,007,true\n")
    assert list(importer.types().values()) == ["float64", "string", "bool"]
    assert importer.rows() == [["10", "7", None]] * 100_000 + [["0.25", "007", "true"]]


def test_a_key_that_comes_late_is_a_column(importer):
    importer.load('{"a":1}\n' * 50_000 + '{"b":"late","a":2}\n{"a":3}\n', ".jsonl")
    assert importer.rows() == [["1", None]] * 50_000 + [["2", "late"], ["3", None]]


def test_a_code_that_resembles_a_date_stays_a_code(importer):
    importer.load("batch,made\n2024_01_02,2024-01-02\n")
    assert importer.types() == {"batch": "string", "made": "date"}
    assert importer.rows() == [["2024_01_02", "2024-01-02"]]


def test_a_made_up_name_leaves_a_given_one_alone(importer):
    assert "a_3" in importer.load("a,a,a_2\n1,2,3\n")
    assert list(importer.types()) == ["a", "a_3", "a_2"]
    assert (importer.dataset / "a_2").read_text() == "3\n"


@pytest.mark.parametrize(
    ("data", "suffix", "words"),
    [
        pytest.param("a\n1,2\n3,4\n", ".csv", "line 2", id="one name"),
        pytest.param("a,b\n" + "x,y,z\n" * 99, ".csv", "line 2", id="narrow header"),
        pytest.param("a,b\n1,2\n" + "3,4,5\n" * 99, ".csv", "line 3", id="wider soon"),
        pytest.param("a\n" + "x\n" * 20_000 + "y,z\n" * 9, ".csv", "line 20002", id="wider late"),
        pytest.param("a,b\n1\n", ".csv", "--ragged pad", id="short row"),
        pytest.param(gzip.compress(CLEAN)[:-5], ".csv.gz", "truncated", id="cut gzip"),
        pytest.param(zstd(CLEAN)[:-5], ".csv.zst", "truncated", id="cut zstd"),
        pytest.param(bz2.compress(CLEAN)[:-5], ".csv.bz2", "truncated", id="cut bzip2"),
        pytest.param(lzma.compress(CLEAN)[:-5], ".csv.xz", "truncated", id="cut xz"),
        pytest.param(flipped(gzip.compress(CLEAN, 0), 70), ".csv.gz", "damaged", id="bad gzip"),
        pytest.param(flipped(zipped({"t.csv": CLEAN}), 15), ".zip", "damaged", id="bad zip"),
        pytest.param(bz2.compress(CLEAN) + b"BZx9", ".csv.bz2", "damaged", id="bad stream"),
        pytest.param(zipped({"a.csv": CLEAN, "b.csv": CLEAN}), ".zip", "2 files", id="two tables"),
        pytest.param(zipped({"[Content_Types].xml": ""}), ".csv", "as CSV", id="workbook"),
        pytest.param(b"PK\x03\x04\x14\0", ".csv", "save it as CSV", id="spreadsheet"),
        pytest.param(b"PAR1\x15\x04", ".csv", "Parquet", id="Parquet"),
        pytest.param(b"\x7fELF\x02\x01\x01\0", ".csv", "not a table", id="program"),
        pytest.param("[[1, 2]]", ".json", "not a JSON object", id="JSON of arrays"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(importer, data, suffix, words):
    assert words in importer.refuse(data, suffix)


@pytest.mark.parametrize(
    ("options", "data", "rows", "words"),
    [
        ("--type a=string --type b=uint8", "a,b\n1.0,007\n", [["1.0", "7"]], ""),
        ("--type a=float64", "a\n0.10000000000000001\n", [["0.1"]], ""),
        ("--type a=binary", "a\n\\x00ff\n", [["\\x00ff"]], ""),
        ("--delimiter :", "a:b\n1;2:3\n", [["1;2", "3"]], ""),
        ("--delimiter ,", "a;b\n1;2\n", [["1;2"]], ""),
        ("--decimal ,", "a\tb\n1,250\tx\n", [["1.250", "x"]], ""),
        ("--decimal .", "a;b\n1,5;x\n", [["1,5", "x"]], ""),
        ("--encoding Shift_JIS", "a\n奈良\n".encode("shift_jis"), [["奈良"]], ""),
        ("--null -9 --null ?", "a,b\n1,x\n-9,?\n", [["1", "x"], [None, None]], ""),
        ("--skip 2", 'x,"y\nz\na,b\n1,2\n', [["1", "2"]], ""),
        ("--no-header", "1,2\n3,4\n", [["1", "2"], ["3", "4"]], ""),
        ("--date-order dmy", "a\n01/02/2024\n", [["2024-02-01"]], ""),
        ("--date-order mdy", "a,b\n01/02/2024,01.02.2024\n", [["2024-01-02"] * 2], ""),
        ("--quote '", "a,b\n'x,''y',\"\n", [["x,'y", '"']], ""),
        ("--quote none", 'a,b\n"x,y"\n', [['"x', 'y"']], ""),
        ("--ragged pad", "a,b\n1\n2,x\n", [["1", None], ["2", "x"]], "padded 1 short row"),
        ("--ragged skip", "a,b\n1\n2,x\n3,y,z\n", [["2", "x"]], "line 2, line 4"),
        ("--delimiter spaces", "a b\nx y\n", [["x", "y"]], ""),
        ("--trim", "a,b\n x , y\n", [["x", "y"]], ""),
        ("--backslash", "a,b\nx\\\\,y\n", [["x\\", "y"]], ""),
        ("--backslash", "a,b\n\\\\N,\\N\nx,y\n", [["\\N", None], ["x", "y"]], ""),
        ("--backslash --quote none", 'a\nx\\\ny\n"z\n', [["x\ny"], ['"z']], ""),
        ("--backslash --quote none", 'a,b\nx\\,",""\n', [['x,"', '""']], ""),
        ("--skip-footer 5", "a,b\n1,2\n", [], "as a footer"),
        ("--comment ;", "a,b\n;x,y\n1,2\n", [["1", "2"]], "1 comment"),
        ("--skip-footer 1", "a,b\n1,2\n3\n", [["1", "2"]], "line 3 as a footer: 3"),
        ("--header", "5,7\n1,2\n", [["1", "2"]], ""),
        ("--units-row", "a,b\nx,y\n1,2\n", [["1", "2"]], "as units"),
        ("--row-names", "a\nr,1\n", [["r", "1"]], ""),
        ("--format json --records b", '{"a":[{"x":1}],"b":[{"x":2}]}', [["2"]], ""),
        ("--format text", "x\\ty\t\\N\n", [["x\ty", None]], ""),
        ("--format tsv", "a,b\nx,y\n", [["x,y"]], ""),
        ("--format jsonl", '{"a":1}', [["1"]], ""),
    ],
    ids=lambda value: value if str(value).startswith("--") else "",
)
def test_each_override(command, options, data, rows, words):
    assert words in command.load(data, ".csv", *options.split())
    assert command.rows() == rows


@pytest.mark.parametrize(
    ("options", "data", "words"),
    [
        ("--type a=int64", "a\n1\n1.5\n", 'column a: line 3: "1.5" does not fit int64'),
        ("--type a=decimal(4,1)", "a\n1.25\n", "line 2"),
        ("--type a=float64", "a\n9007199254740993\n", "line 2"),
        ("--type a=date", "a\n01/02/2024\n", "--date-order"),
        ("--type b=int64", "a\n1\n", '"b", which the file lacks'),
        ("--type b=int64 --format jsonl", '{"a":1}', '"b", which the file lacks'),
        ("--ragged pad", "a,b\n1,2,3\n", "--ragged skip"),
        ("--skip-footer 1", 'a,b\n1,x\n2,"y\nz"\n', "line 3: --skip-footer would cut"),
        pytest.param(
            "--skip-footer 2", "a\nb\n" + ("x" * 200_000 + "\n") * 2, "too long", id="long footer"
        ),
        ("--encoding UTF-8", b"a\ncaf\xe9\n", "line 2"),
    ],
)
def test_no_override_changes_a_value(command, options, data, words):
    assert words in command.refuse(data, ".csv", *options.split())


def test_an_append_is_read_as_the_columns_it_joins(command):
    command.load("code,n\n007,1\n")
    command.load("n;code;new\r\n2,5;1.50;NA\r\n", ".csv", "--append")
    command.load("TRUE,NA,x\n", ".csv", "--append", "--no-header")
    assert command.rows() == [["007", "1.0", None], ["1.50", "2.5", "NA"], ["TRUE", None, "x"]]


@pytest.mark.parametrize("header", ["a ,a", "a/b,a_b"])
def test_names_that_are_cleaned_alike_are_appended_to_the_columns_they_made(command, header):
    command.load(f"{header}\n1,2\n")
    command.load(f"{header}\n3,4\n", ".csv", "--append")
    assert command.rows() == [["1", "2"], ["3", "4"]]


def json_rows(importer):
    done = colfs("scan", importer.store.path / importer.name, "--format", "jsonl")
    return [json.loads(line) for line in done.stdout.splitlines()]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_nested_json_comes_back_as_it_was(command):
    first = {"v": [], "s": {"a": None, 'q"': "2024-01-02"}, "text": "[1]", "mixed": [1]}
    last = {"v": [1, 2.5, None], "s": {"a": [{"b": True}], 'q"': "x\n"}, "text": "[]"}
    rows = [first] * 9000 + [last | {"mixed": ["x"]}]
    assert "mixed: kept as a string" in command.load(json_lines(rows), ".jsonl", "--nested")
    assert command.types()["v"] == "list<float64>"
    assert json_rows(command) == [
        row | {"mixed": json.dumps(row["mixed"], separators=",:")} for row in rows
    ]


def test_text_is_read_as_a_nested_type_that_is_named_or_stored(command):
    types = "--type", "s=struct<a:int64,d:date>", "--type", "t=duration(s)"
    command.load('s,t\n"{""a"": 1, ""d"": ""2024-01-02""}",PT5S\n,\n', ".csv", *types)
    command.load('{"s":{"a":0.5,"new":[1]},"t":"PT1.5S"}', ".jsonl", "--append")
    assert json_rows(command) == [
        {"s": {"a": 1, "d": "2024-01-02", "new": None}, "t": "PT5S"},
        {"s": None, "t": None},
        {"s": {"a": 0.5, "d": None, "new": [1]}, "t": "PT1.5S"},
    ]
    taken, said = command.write('{"s":null}\n{"s":[1]}', ".jsonl", "--append")
    assert not taken and "column s: line 2" in said


def test_a_nested_column_file_is_not_escaped_twice(shared):
    shared.sh("colfs import store/lists - --nested", input='{"v":["a"]}\n{"v":[]}\n{"v":[]}')
    (shared.mnt / "lists" / "v").write_text('["a\\tb\\\\"]\nnull\n\\N\n')
    assert (shared.mnt / "lists" / "v").read_text() == '["a\\tb\\\\"]\nnull\nnull\n'


@pytest.mark.filterwarnings("ignore:.*[Ff]eather")
@pytest.mark.parametrize("categorical", [False, True])
def test_feather_version_1_keeps_strings_that_fill_several_batches(command, categorical):
    texts = pa.array(None if n % 7 == 0 else f"{n:03}" * (100_000 + n) for n in range(203))
    columns = {
        "flag": [n % 3 == 0 for n in range(203)],
        "s": texts.dictionary_encode() if categorical else texts,
    }
    table, data = pa.table(columns), io.BytesIO()
    pyarrow.feather.write_feather(table, data, version=1)
    command.load(data.getvalue(), ".feather")
    done = colfs("scan", command.store.path / command.name, "--format", "arrow")
    assert pa.ipc.open_file(done.stdout).read_all().to_pylist() == table.to_pylist()


@pytest.mark.filterwarnings("ignore:.*[Ff]eather")
def test_feather_version_1_keeps_its_values_and_is_refused_when_cut(command):
    moment = datetime.datetime(2024, 3, 1, 12, 30)
    columns = {
        "n": pa.array([1, None, -3], pa.int16()),
        "s": ["é", None, ""],
        "large": pa.array(["a", "b", None], pa.large_string()),
        "flag": [True, False, None],
        "day": [moment.date(), None, None],
        "at": pa.array([moment, None, moment], pa.timestamp("ms", "Europe/Oslo")),
        "kind": pa.array(["x", None, "y"]).dictionary_encode(),
    }
    table, data = pa.concat_tables([pa.table(columns)] * 3000).combine_chunks(), io.BytesIO()
    pyarrow.feather.write_feather(table, data, version=1)
    assert "truncated" in command.refuse(data.getvalue()[:-9], ".feather")
    command.load(data.getvalue(), ".feather")
    done = colfs("scan", command.store.path / command.name, "--format", "arrow")
    assert pa.ipc.open_file(done.stdout).read_all().to_pylist() == table.to_pylist()
