"""Every output of every kind of view, against text made here from the same Python values."""

import datetime
import json
import math
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pytest
from cells import assert_random_reads
from harness import colfs

EPOCH = datetime.datetime(1970, 1, 1)
AWKWARD = [
    "",
    " ",
    "NA",
    "null",
    "\\N",
    "007",
    "true",
    '"',
    ",",
    ";",
    "|",
    "\t",
    "\n",
    "\r",
    "\r\n",
]
AWKWARD += ["\\", "\x01", "\x1f", "=1", "é", "😀", "\u2028", "\ufeff", "word", "x" * 70]
FLOATS = [0.0, -0.0, math.inf, -math.inf, math.nan, 1e16, 1e-5, 1e-4, 5e-324, 1e23, 2.0]
ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
SCAN_FORMATS = {"txt": "text", "csv": "csv", "tsv": "tsv", "jsonl": "jsonl", "arrow": "arrow"}


def random_float(rng):
    anything = struct.unpack("d", rng.randbytes(8))[0]
    short = round(rng.uniform(-1000, 1000), rng.randrange(5))
    return rng.choice(
        [anything, short, rng.random() * 10 ** rng.randint(-9, 20), rng.choice(FLOATS)]
    )


def random_moment(rng):
    micros = rng.choice([0, 250_000, rng.randrange(10**6)])
    return EPOCH + datetime.timedelta(
        rng.randint(-719_000, 2_932_000), rng.randrange(86_400), micros
    )


def random_digits(rng, most):
    return rng.choice([-1, 1]) * rng.randrange(10 ** rng.randint(1, most))


# Each column's name, its type in colfs and in Arrow, and how to draw a value.
COLUMNS = {
    "flag": ("bool", pa.bool_(), lambda rng: rng.random() < 0.5),
    "tiny": ("int8", pa.int8(), lambda rng: rng.randint(-128, 127)),
    "whole": ("int64", pa.int64(), lambda rng: random_digits(rng, 18)),
    "large": ("uint64", pa.uint64(), lambda rng: rng.getrandbits(64)),
    "money": (
        "decimal(7,2)",
        pa.decimal128(7, 2),
        lambda rng: Decimal(f"{random_digits(rng, 7)}e-2"),
    ),
    "fine": (
        "decimal(38,20)",
        pa.decimal128(38, 20),
        lambda rng: Decimal(f"{random_digits(rng, 38)}e-20"),
    ),
    "single": ("float32", pa.float32(), lambda rng: rng.randint(-4000, 4000) / 8),
    "real": ("float64", pa.float64(), random_float),
    "day": ("date", pa.date32(), lambda rng: random_moment(rng).date()),
    "clock": ("time", pa.time64("us"), lambda rng: random_moment(rng).time()),
    "at": ("timestamp", pa.timestamp("us"), random_moment),
    "utc": (
        "timestamptz",
        pa.timestamp("us", "UTC"),
        lambda rng: random_moment(rng).replace(tzinfo=datetime.timezone.utc),
    ),
    "text": ("string", pa.string(), lambda rng: "".join(rng.choices(AWKWARD, k=rng.randint(1, 3)))),
    'say "a\\b", é': ("binary", pa.binary(), lambda rng: rng.randbytes(rng.randrange(6))),
}


def make_rows(seed, count, names=tuple(COLUMNS)):
    rng = random.Random(seed)
    return [
        {name: None if rng.random() < 0.1 else COLUMNS[name][2](rng) for name in names}
        for _ in range(count)
    ]


def load_rows(store, dataset, rows, *arguments, names=tuple(COLUMNS)):
    schema = pa.schema(
        (name, COLUMNS[name][1] if name in COLUMNS else pa.int64()) for name in names
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(pa.Table.from_pylist(rows, schema))
    data = sink.getvalue().to_pybytes()
    colfs("import", store.path / dataset, "-", "--format", "arrow", *arguments, input=data)


def canonical(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace("nan", "NaN").replace("inf", "Infinity")
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, datetime.datetime | datetime.time):
        text = str(value.replace(tzinfo=None))
        return (text.rstrip("0") if value.microsecond else text) + ("+00" if value.tzinfo else "")
    return str(value)


def column_cell(value):
    return "\\N" if value is None else canonical(value).translate(ESCAPES)


def csv_cell(value, separator):
    if value is None:
        return ""
    text = canonical(value)
    if text and not set(text) & {separator, '"', "\n", "\r"}:
        return text
    return '"' + text.replace('"', '""') + '"'


def json_cell(value):
    if isinstance(value, int | float | Decimal) and math.isfinite(value):
        return canonical(value)
    return "null" if value is None else json.dumps(canonical(value), ensure_ascii=False)


def expected_text(rows, names, suffix):
    if suffix == "txt":
        lines = ["\t".join(column_cell(row[name]) for name in names) for row in rows]
    elif suffix == "jsonl":
        keys = {name: json_cell(name) + ":" for name in names}
        lines = ["{" + ",".join(keys[n] + json_cell(row[n]) for n in names) + "}" for row in rows]
    else:
        separator = {"csv": ",", "tsv": "\t"}[suffix]
        table = [names, *([row[name] for name in names] for row in rows)]
        lines = [separator.join(csv_cell(value, separator) for value in row) for row in table]
    return "".join(line + "\n" for line in lines).encode()


def read_arrow(data):
    table = pa.ipc.open_file(data).read_all()
    table.validate(full=True)
    return table


def assert_lines(got, wanted):
    """Compare by lines, since pytest takes minutes to show how two long strings differ."""
    for got_line, wanted_line in zip(got.split(b"\n"), wanted.split(b"\n"), strict=True):
        assert got_line == wanted_line


def assert_holds(data, rows, names, suffix):
    if suffix == "arrow":
        table = read_arrow(data)
        assert table.column_names == names
        data, suffix = expected_text(table.to_pylist(), names, "txt"), "txt"
    assert_lines(data, expected_text(rows, names, suffix))


def assert_view(store, view, options, rows, names):
    for suffix, output in SCAN_FORMATS.items():
        whole = colfs("scan", store.path / "t", "--format", output, *options).stdout
        assert_holds(whole, rows, names, suffix)
        path = store.mnt / "t" / view / f".rows.{suffix}"
        assert path.stat().st_size == len(whole), path
        if whole:
            assert_random_reads(path, whole, count=12)
        assert path.read_bytes() == whole, path
    for name in names:
        assert_holds((store.mnt / "t" / view / name).read_bytes(), rows, [name], "txt")


@pytest.mark.parametrize(
    ("count", "fragment_rows", "cache"), [(8500, 100_000, "128M"), (1000, 7, "64K")]
)
def test_each_format_of_each_view_is_exact_at_any_offset(store, count, fragment_rows, cache):
    """The small cache makes the indexes of filtered views leave blocks out."""
    names = ["id", *COLUMNS]
    rows = [{"id": n, **row} for n, row in enumerate(make_rows(count, count + 5))]
    load_rows(store, "t", rows[:count], "--fragment-rows", fragment_rows, names=names)
    load_rows(store, "t", rows[count:], "--append", names=names)
    colfs("delete", store.path / "t", "--where", "tiny.lt.-64")
    live = [row for row in rows if row["tiny"] is None or row["tiny"] >= -64]
    store.mount("--cache", cache)

    assert_view(store, ".", [], live, names)
    flagged = [row for row in live if row["flag"]]
    assert_view(store, ".where/flag=true", ["--where", "flag=true"], flagged, names)
    assert_view(store, ".where/id.lt.0", ["--where", "id.lt.0"], [], names)
    options = ["--version", "1", "--where", "id.ge.700", "--columns", "text,id"]
    view = ".versions/1/.where/id.ge.700/.select/text,id"
    assert_view(store, view, options, rows[700:count], ["text", "id"])


@pytest.mark.parametrize("suffix", SCAN_FORMATS)
def test_a_limit_cuts_each_format_at_a_row(store, suffix):
    rows = make_rows(1, 9000, ["text"])
    load_rows(store, "t", rows, names=["text"])
    for limit in [0, 1, 8192, 8193, 9001]:
        done = colfs("scan", store.path / "t", "--format", SCAN_FORMATS[suffix], "--limit", limit)
        assert_holds(done.stdout, rows[:limit], ["text"], suffix)


@pytest.mark.parametrize("suffix", SCAN_FORMATS)
def test_any_table_survives_export_and_import(store, mnt, suffix):
    rng = random.Random(suffix)
    shapes = [(list(COLUMNS), 2000), (["text"], 300), (["whole"], 300), (["text", "real"], 300)]
    shapes += [(rng.sample(list(COLUMNS), rng.randint(1, 5)), rng.randint(1, 9)) for _ in range(25)]
    for seed, (names, count) in enumerate(shapes):
        rows = make_rows(seed, count, names)
        load_rows(store, f"t{seed}", rows, names=names)
        exported = (mnt / f"t{seed}" / f".rows.{suffix}").read_bytes()
        options = ["--format", SCAN_FORMATS[suffix]]
        # Text has no header, so its columns come back numbered.
        given = [f"column_{n + 1}" if suffix == "txt" else name for n, name in enumerate(names)]
        if suffix != "arrow":
            pairs = zip(given, names, strict=True)
            options += [f"--type={new}={COLUMNS[name][0]}" for new, name in pairs]
        colfs("import", store.path / f"back{seed}", "-", *options, input=exported)
        back = read_arrow((mnt / f"back{seed}.arrow").read_bytes())
        assert back.column_names == given
        assert back.schema.types == [COLUMNS[name][1] for name in names]
        assert_lines(
            expected_text(back.to_pylist(), given, "txt"), expected_text(rows, names, "txt")
        )


def test_excel_gets_a_mark_and_no_formulas(store):
    store.load("t", '=s,n\n=1+1,-1\n"@a,b",2\n-x,\n+1,4\n"\tz",5\na=b,6\n,7\n"",8\n')
    assert store.scan("t", "--excel") == (
        "\ufeff'=s,n\n'=1+1,-1\n\"'@a,b\",2\n'-x,\n'+1,4\n'\tz,5\na=b,6\n,7\n\"\",8\n"
    )


def test_a_scan_takes_a_delimiter_a_null_and_no_header(store):
    store.load("t", 'a;b,n\nx;y,1.5\n"NULL",\n"",2.5\n')
    styled = store.scan("t", "--delimiter", ";", "--null", "NULL")
    assert styled == '"a;b";n\n"x;y";1.5\n"NULL";NULL\n"";2.5\n'
    assert (
        store.scan("t", "--columns", "n", "--no-header", "--delimiter", ".") == '"1.5"\n\n"2.5"\n'
    )
    for options in ["--null", "a,b"], ["--delimiter", '"'], ["--format", "jsonl", "--no-header"]:
        assert colfs("scan", store.path / "t", *options, status=None).returncode in (1, 2)


def test_a_nested_column_is_json_in_every_text_file(store, mnt):
    values = [{"s": ['a\t"b\\', None]}, None, {"s": []}] * 3000
    table = pa.table({"v": values, "n": range(9000)})
    with open(mnt / "t.arrow", "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
    for view, kept in (".", values), (".where/n.ge.8190", values[8190:]):
        lines = [json.dumps(value, separators=(",", ":")) for value in kept]
        escaped = [r"\N" if line == "null" else line.replace("\\", r"\\") for line in lines]
        quoted = ["" if line == "null" else '"' + line.replace('"', '""') + '"' for line in lines]
        for name, expected in [
            ("v", lines),
            (".select/v/.rows.txt", escaped),
            (".select/v/.rows.csv", ["v", *quoted]),
            (".select/v/.rows.jsonl", [f'{{"v":{line}}}' for line in lines]),
        ]:
            file = mnt / "t" / view / name
            text = "".join(line + "\n" for line in expected)
            assert (file.stat().st_size, file.read_text() == text) == (len(text), True), name


def test_arrow_alone_has_the_blob_columns_that_are_selected(store, mnt):
    files = {"a": b"", "b": b"x" * (9 << 20), "c": b"y" * (9 << 20), "d": b"small"}
    (mnt / "t" / "files").mkdir(parents=True)
    for name, content in files.items():
        (mnt / "t" / "files" / name).write_bytes(content)
    store.load("t", "path,n\nmissing,1\n")
    view = mnt / "t" / ".select" / "files,path"

    whole = (view / ".rows.arrow").read_bytes()
    table = read_arrow(whole)
    assert table.schema.types == [pa.large_binary(), pa.string()]
    assert table["path"].to_pylist() == [*files, "missing"]
    assert table["files"].to_pylist() == [*files.values(), None]
    assert table["files"].num_chunks == 2
    assert_random_reads(view / ".rows.arrow", whole, count=8)
    scanned = colfs("scan", store.path / "t", "--columns=files", "--format=arrow", "--limit=1")
    assert read_arrow(scanned.stdout).to_pylist() == [{"files": b""}]
    assert (view / ".rows.csv").read_text() == "path\na\nb\nc\nd\nmissing\n"
    assert read_arrow((mnt / "t.arrow").read_bytes()).column_names == ["path", "n"]
