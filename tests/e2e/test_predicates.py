"""Filters through the command and the mount: against DuckDB, and where pruning tends to fail."""

import csv
import errno
import io
import json
import os
import random
import sys
from datetime import timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from harness import ROOT, colfs, run

LONG = bool(os.environ.get("COLFS_LONG"))
ROWS = 5_000_000 if LONG else 50_000
PREDICATES_PER_STAGE = 100
OPERATORS = {"eq": "=", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
SALES = {
    "day": "DATE",
    "sold_at": "TIMESTAMP",
    "ticket": "BIGINT",
    "item": "BIGINT",
    "customer": "BIGINT",
    "store": "VARCHAR",
    "quantity": "BIGINT",
    "price": "DECIMAL(18,2)",
    "paid": "DECIMAL(18,2)",
    "profit": "DECIMAL(18,2)",
    "weight": "DOUBLE",
    "returned": "BOOLEAN",
    "email": "VARCHAR",
    "note": "VARCHAR",
}


@pytest.fixture(scope="module")
def sales_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("workload") / "sales.csv"
    script = ROOT / "tools" / "benchmark" / "workloads.py"
    run(sys.executable, script, "sales", path, "--rows", ROWS, timeout=600)
    yield path
    path.unlink()


def where(predicates):
    return [word for predicate in predicates for word in ("--where", predicate)]


def zones(store, dataset, *predicates):
    """How many zones a filter reads, and how many there are."""
    done = colfs("scan", store.path / dataset, "--count", "--explain", *where(predicates))
    _, read, _, total = done.stderr.split()
    return int(read), int(total)


class Twin:
    """`sales` in colfs and in DuckDB, and seeded predicates in the language of each."""

    def __init__(self, store, source):
        self.store = store
        self.dataset = store.path / "sales"
        self.random = random.Random(5)
        self.db = duckdb.connect()
        self.db.execute(f"CREATE TABLE sales ({', '.join(map(' '.join, SALES.items()))})")
        self.append(source, "--fragment-rows", 1_000_000 if LONG else 9000)
        rows = self.db.execute(f"SELECT * FROM sales WHERE rowid % {ROWS // 500} = 0").fetchall()
        self.samples = {
            name: [value for value in values if value is not None]
            for name, values in zip(SALES, zip(*rows, strict=True), strict=True)
        }

    def append(self, source, *options):
        colfs("import", self.dataset, source, "--append", *options)
        self.db.execute(f"COPY sales FROM '{source}' (HEADER)")

    def delete(self, predicates, condition):
        colfs("delete", self.dataset, *where(predicates))
        assert self.db.execute(f"DELETE FROM sales WHERE {condition}").fetchone()[0] > 0

    def literal(self, column):
        """A value of the column or one just beside it, as a predicate and as SQL spell it."""
        value, kind = self.random.choice(self.samples[column]), SALES[column]
        if self.random.random() < 0.3:
            if kind == "BIGINT" or kind.startswith("DECIMAL"):
                value, kind = value + Decimal("0.005"), "DECIMAL(30,3)"
            elif kind == "DOUBLE":
                value = round(value, 1)
            elif kind == "DATE":
                value, kind = f"{value} 12:00:00", "TIMESTAMP"
            elif kind == "TIMESTAMP":
                value = self.random.choice([value.date(), value + timedelta(microseconds=1)])
            elif kind == "VARCHAR":
                value = value[:-1]
        return str(value).replace(",", "%2C"), f"'{value}'::{kind}"

    def predicate(self):
        column = self.random.choice(list(SALES))
        op = self.random.choice([*OPERATORS, *OPERATORS, "in", "in", "prefix", "null", "notnull"])
        if op in ("null", "notnull"):
            return f"{column}.{op}", f"{column} IS {'NOT' if op == 'notnull' else ''} NULL"
        if op == "in":
            count = self.random.choice([2, 4, 40])
            texts, values = zip(*(self.literal(column) for _ in range(count)), strict=True)
            return f"{column}.in.{','.join(texts)}", f"{column} IN ({', '.join(values)})"
        text, value = self.literal(column)
        if op == "prefix":
            start = text.split("%")[0][: self.random.randint(1, 7)]
            return f"{column}.prefix.{start}", f"starts_with({column}::VARCHAR, '{start}')"
        spelling = self.random.choice([f".{op}.", OPERATORS[op]])
        return f"{column}{spelling}{text}", f"{column} {OPERATORS[op]} {value}"

    def compare(self):
        sizes = set()
        for _ in range(PREDICATES_PER_STAGE):
            count = self.random.choice([1, 1, 2, 3])
            texts, conditions = zip(*(self.predicate() for _ in range(count)), strict=True)
            other = self.random.choice([name for name in SALES if name != "weight"])
            options = ["--columns", f"weight,{other}", "--format", "arrow", *where(texts)]
            got = pa.ipc.open_file(colfs("scan", self.dataset, *options).stdout).read_all()
            query = f"SELECT weight, {other} FROM sales WHERE {' AND '.join(conditions)}"
            want = pa.table(self.db.sql(f"{query} ORDER BY rowid"))
            assert got.equals(want.cast(got.schema)), texts
            sizes.add(got.num_rows)
        assert len(sizes) > PREDICATES_PER_STAGE // 3


def test_random_predicates_give_the_rows_that_duckdb_gives(store, sales_csv):
    twin = Twin(store, sales_csv)
    twin.compare()

    twin.delete(["quantity.le.7"], "quantity <= 7")
    twin.delete(
        ["day.ge.2021-01-01", "day.lt.2022-03-01"], "day BETWEEN '2021-01-01' AND '2022-02-28'"
    )
    twin.compare()

    for lines in (12_000, 30):
        store.sh(f"head -n {lines} {sales_csv} > more.csv")
        twin.append(store.directory / "more.csv")
    twin.compare()

    store.mount()
    store.sh("awk '{print $1 + 50}' mnt/sales/quantity > q && cp q mnt/sales/quantity")
    twin.db.execute("UPDATE sales SET quantity = quantity + 50")
    twin.compare()


def test_an_index_has_one_segment_a_column_and_finds_a_day_in_two_zones(store, sales_csv):
    dataset = store.path / "sales"
    colfs("import", dataset, sales_csv, "--fragment-rows", ROWS * 21400 // 5_000_000)
    colfs("index", dataset)
    info = json.loads(colfs("info", dataset, "--json").stdout)
    assert info["fragments"] == 234
    assert [column["zonemap_segments"] for column in info["columns"]] == [1] * len(SALES)
    day = store.scan("sales", "--columns", "day", "--where", "day.ge.2022-05-05", "--limit", 1)
    read, total = zones(store, "sales", f"day={day.split()[1]}")
    assert 1 <= read <= 2 and total >= 234


def load_pairs(store, kind, values):
    """Make dataset t with row numbers in i and the values in x, two rows to a zone."""
    text = "i,x\n" + "".join(f"{i},{value}\n" for i, value in enumerate(values))
    store.load("t", text, "--type", f"x={kind}", "--fragment-rows", 2)


def matches(store, *predicates):
    text = store.scan("t", "--columns", "i", "--format", "text", *where(predicates))
    return [int(line) for line in text.split()]


NINES = "9" * 38
STEM = "https://example.com/" + "a" * 60
HARD_CASES = {
    "nan": (
        "float64",
        [1, "NaN", "NaN", "NaN", 1, 1, "Infinity", ""],
        {
            "x.gt.5": [1, 2, 3, 6],
            "x.ne.1": [1, 2, 3, 6],
            "x.le.1": [0, 4, 5],
            "x=NaN": [1, 2, 3],
            "x.ne.NaN": [0, 4, 5, 6],
            "x.gt.Infinity": [1, 2, 3],
        },
    ),
    "signed zero": (
        "float32",
        ["-0", "-0", 0, 0, -1, "-0", 0, 1],
        {
            "x=0": [0, 1, 2, 3, 5, 6],
            "x=-0": [0, 1, 2, 3, 5, 6],
            "x.lt.0": [4],
            "x.gt.-0": [7],
            "x.ne.0": [4, 7],
        },
    ),
    "all null": (
        "int64",
        ["", "", 0, "", 5, 5],
        {
            "x=0": [2],
            "x.ne.5": [2],
            "x.le.5": [2, 4, 5],
            "x.null": [0, 1, 3],
            "x.notnull": [2, 4, 5],
        },
    ),
    "common prefix": (
        "string",
        [STEM + end for end in ("b", "d", "c", "c", "", "e")],
        {
            f"x={STEM}c": [2, 3],
            f"x.ne.{STEM}c": [0, 1, 4, 5],
            f"x.gt.{STEM}c": [1, 5],
            f"x.le.{STEM}": [4],
            f"x.prefix.{STEM}d": [1],
            f"x.gt.{STEM[:48]}": [0, 1, 2, 3, 4, 5],
        },
    ),
    "finer literal": (
        "decimal(5,2)",
        ["1.00", "1.00", "1.01", "1.01", "-1.00", "-1.01"],
        {
            "x=1.005": [],
            "x.ne.1.005": [0, 1, 2, 3, 4, 5],
            "x.ge.1.005": [2, 3],
            "x.le.-1.005": [5],
            "x=1.0000": [0, 1],
        },
    ),
    "literal out of range": (
        "uint8",
        [0, 0, 255, 255],
        {"x=256": [], "x=-1": [], "x.gt.-1": [0, 1, 2, 3], "x.lt.1e50": [0, 1, 2, 3]},
    ),
    "38 digits": (
        "decimal(38,0)",
        [f"-{NINES}", NINES, NINES[:-1] + "8", NINES[:-1] + "8", 2**64, 2**64 + 1],
        {
            f"x={NINES}": [1],
            f"x.gt.{NINES[:-1]}8.5": [1],
            f"x.lt.-{NINES[:-1]}8": [0],
            f"x.le.{2**64}": [0, 4],
            "x=0": [],
        },
    ),
}


@pytest.mark.parametrize("case", HARD_CASES)
def test_pruning_loses_and_adds_no_row(store, case):
    kind, values, expected = HARD_CASES[case]
    load_pairs(store, kind, values)
    assert zones(store, "t", "x.notnull")[1] == len(values) // 2
    assert {predicate: matches(store, predicate) for predicate in expected} == expected
    colfs("index", store.path / "t", "--rows-per-zone", 1)
    assert {predicate: matches(store, predicate) for predicate in expected} == expected


def test_zones_of_nulls_and_of_nans_are_skipped(store):
    load_pairs(store, "float64", ["", "", "NaN", "NaN", 1, 2])
    assert zones(store, "t", "x.le.9") == (1, 3)
    assert zones(store, "t", "x.null") == (1, 3)
    assert zones(store, "t", "x.gt.9") == (1, 3)


def test_a_column_added_later_is_null_in_older_fragments(store):
    load_pairs(store, "int64", [1, 2, 3, 4])
    store.load("t", "i,y\n4,0\n5,7\n", "--append", "--fragment-rows", 2)
    store.load("t", "i\n6\n", "--append")
    for _ in range(2):
        assert matches(store, "y.null") == [0, 1, 2, 3, 6]
        assert matches(store, "y.ne.7") == [4]
        assert matches(store, "x.null", "y.notnull") == [4, 5]
        assert zones(store, "t", "y=0")[0] == 1
        colfs("index", store.path / "t")


def test_zones_follow_a_change_of_type(store):
    load_pairs(store, "int32", [1, 2, 9, 10])
    colfs("alter", store.path / "t", "x", "--type", "decimal(9,2)")
    assert matches(store, "x.gt.2") == [2, 3]
    colfs("alter", store.path / "t", "x", "--type", "float64")
    assert matches(store, "x.lt.9.5") == [0, 1, 2]
    colfs("alter", store.path / "t", "x", "--type", "string")
    assert matches(store, "x.lt.2") == [0, 3]


@pytest.fixture
def trips(store, mnt):
    store.load("trips", 'city,fare,tip\nOslo,10,1\n"a/b,c",60,2\nOslo,70,\nRome,80,4\n')
    store.load("trips", "city,fare,tip\nOslo,90,5\n", "--append")
    return mnt / "trips"


def test_views_compose_in_any_order(trips):
    parts = [".versions/1", ".where/city=Oslo/fare.gt.50", ".select/tip,fare,city"]
    for order in ("012", "021", "102", "120", "201", "210"):
        view = trips.joinpath(*(parts[int(digit)] for digit in order))
        assert os.listdir(view) == ["tip", "fare", "city"]
        assert (view / ".rows.csv").read_text() == "tip,fare,city\n,70,Oslo\n"
        for name in ("tip", "fare", ".schema", ".rows.jsonl", ".rows.arrow", ".rows.txt"):
            assert (view / name).stat().st_size == len((view / name).read_bytes()) > 0
    assert (trips / ".where/city=Oslo/.where/fare>50/fare").read_text() == "70\n90\n"
    assert (trips / ".where/city.in.a%2Fb%2Cc,Rome/fare").read_text() == "60\n80\n"
    assert (trips / ".where/fare.gt.100/fare").read_text() == ""


def test_the_schema_of_a_view_describes_its_rows(store, trips):
    def ranges(view):
        rows = csv.DictReader(io.StringIO((view / ".schema").read_text()), delimiter="\t")
        return {row["name"]: (row["nulls"], row["min"], row["max"]) for row in rows}

    assert ranges(trips / ".where/city=Oslo/.select/tip") == {"tip": ("1", "1", "5")}
    colfs("delete", trips, "--where", "fare.in.70,90")
    assert ranges(trips)["tip"] == ("0", "1", "4")


def test_the_schema_gives_the_range_of_long_strings_whole(store, mnt):
    load_pairs(store, "string", [STEM + end for end in "dbeaac"])
    assert f"\t{STEM}a\t{STEM}e\t" in (mnt / "t/.schema").read_text()
    colfs("delete", mnt / "t", "--where", "i.in.2,3,4")
    assert f"\t{STEM}b\t{STEM}d\t" in (mnt / "t/.schema").read_text()


@pytest.mark.parametrize(
    "name", [".versions/1/.where/city=Oslo/fare", ".where/city=Oslo/.rows.csv"]
)
def test_views_are_read_only(trips, name):
    """All but the columns of a filter on the newest version."""
    with pytest.raises(OSError) as refusal:
        (trips / name).write_text("1\n2\n3\n")
    assert refusal.value.errno == errno.EROFS


def test_a_filter_picks_the_files_of_a_blob_column(store, mnt):
    store.sh("mkdir -p mnt/pets/photos/cats mnt/pets/photos/dogs")
    for path in ("cats/a", "cats/b", "dogs/c"):
        (mnt / "pets/photos" / path).write_text(path)
    (mnt / "pets.csv").write_text("path,age\ncats/a,1\ncats/b,9\ndogs/c,2\nlost,9\n")
    old = mnt / "pets/.where/age=9/photos"
    assert [str(path.relative_to(old)) for path in sorted(old.rglob("*"))] == ["cats", "cats/b"]
    assert not (old / "cats/a").exists()
    assert (mnt / "pets/.where/photos.null/path").read_text() == "lost\n"
    assert (mnt / "pets/.where/photos.notnull/age").read_text() == "1\n9\n2\n"


@pytest.mark.parametrize(
    ("predicate", "cause"),
    [
        ("town=Oslo", 'no column named "town"'),
        ("fare.gt.cheap", 'cannot read "cheap" as int64'),
        ("fare.in.1,,2", 'cannot read "" as int64'),
        ("fare.like.1", "expected COLUMN=VALUE"),
    ],
)
def test_a_bad_predicate_is_an_error_and_never_an_empty_result(store, trips, predicate, cause):
    with pytest.raises(FileNotFoundError):
        (trips / ".where" / predicate / "tip").read_text()
    assert cause in (store.mnt / ".errors").read_text()
    for command in ("scan", "delete"):
        done = colfs(command, trips, "--where", predicate, status=1)
        assert cause in done.stderr.decode() and not done.stdout
    assert store.scan("trips", "--count") == "5\n"
