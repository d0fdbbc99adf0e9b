"""Predicates and chains of views, against DuckDB and NumPy."""

import collections
import datetime
import decimal
import fcntl
import json
import math
import os
import pty
import random
import struct
import termios

import colfs
import duckdb
import numpy as np
import pyarrow as pa
import pytest
from harness import COLFS, Store, run

ROWS = 20_000
WORDS = ["", "a", "ab", "abc", "b,c", "zz", "fizz", "x/y", "50%", "é", "Oslo", "a" * 60 + "z"]
PATTERNS = ["^a", "^ab?c?$", "z+$", "^.$", "[0-9]%", "a|é", "^a{60}z", "(?i)oslo", "^b,"]


def command(*arguments, **options):
    return run(COLFS, *arguments, **options)


def mixed_table(rng):
    def column(make):
        return [None if rng.random() < 0.1 else make(i) for i in range(ROWS)]

    day = datetime.date(2024, 1, 1)
    return pa.table(
        {
            "id": range(ROWS),
            "n": column(lambda _: rng.randrange(-5, 6)),
            "f": column(lambda _: rng.choice([math.nan, math.inf, -0.0, 0.0, 0.5, -1.5, 2.0])),
            "d": pa.array(
                column(lambda _: decimal.Decimal(rng.randrange(300)) / 100), pa.decimal128(5, 2)
            ),
            "day": column(lambda i: day + datetime.timedelta(i // 1000)),
            "s": column(lambda _: rng.choice(WORDS)),
            "sorted": [sorted(WORDS)[i * len(WORDS) // ROWS] for i in range(ROWS)],
            "tags": column(
                lambda _: [rng.choice([None, 1, 2, 3]) for _ in range(rng.randrange(3))]
            ),
            "box": column(lambda _: {"x": rng.choice([None, 1, 2]), "in": {"y": rng.randrange(3)}}),
        }
    )


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A dataset with two fragments, a tail and deleted rows, and DuckDB with the same as `t`."""
    path = tmp_path_factory.mktemp("views") / "store/t"
    table = mixed_table(random.Random(1))
    for start, end in (0, 11_000), (11_000, ROWS - 20), (ROWS - 20, ROWS):
        colfs.write(table[start:end], path, "append")
    command("delete", path, "--where", "n=3")
    db = duckdb.connect(config={"threads": 1})
    db.sql('create table t as select * from (from "table") where n is distinct from 3')
    return path, db


def escaped(text):
    return text.replace("%", "%25").replace(",", "%2C").replace("/", "%2F")


def random_predicate(rng):
    """A predicate, and the same in SQL."""
    values = {
        "id": lambda: (str(rng.randrange(ROWS)), "bigint"),
        "n": lambda: (str(rng.randrange(-6, 7)), "bigint"),
        "f": lambda: (rng.choice(["NaN", "Infinity", "0", "0.5", "-2"]), "double"),
        "d": lambda: (f"{rng.randrange(3000) / 1000}", "decimal(9,3)"),
        "day": lambda: (f"2024-01-{rng.randrange(1, 23):02}", "date"),
        "s": lambda: (rng.choice(WORDS), "text"),
        "sorted": lambda: (rng.choice(WORDS), "text"),
        "box.x": lambda: (str(rng.randrange(3)), "bigint"),
        "box.in.y": lambda: (str(rng.randrange(3)), "bigint"),
    }
    name = rng.choice([*values, "tags"])
    column = ".".join(f'"{part}"' for part in name.split("."))
    if rng.random() < 0.1:
        return rng.choice(
            [(f"{name}.null", f"{column} is null"), (f"{name}.notnull", f"{column} is not null")]
        )
    if name == "tags":
        item = rng.randrange(4)
        return f"tags.contains.{item}", f"list_contains(tags, {item})"
    if name in ("s", "sorted") and rng.random() < 0.6:
        word, pattern = rng.choice(WORDS), rng.choice(PATTERNS)
        return rng.choice(
            [
                (f"{name}.contains.{escaped(word)}", f"contains({column}, '{word}')"),
                (f"{name}.match.{escaped(pattern)}", f"regexp_matches({column}, '{pattern}')"),
            ]
        )
    signs = {"eq": "=", "ne": "<>", "lt": "<", "ge": ">=", "in": "in", "notin": "not in"}
    test = rng.choice(list(signs))
    listed = [values[name]() for _ in range(rng.choice([1, 3, 30]) if "in" in test else 1)]
    sql = ", ".join(f"'{text}'::{type}" for text, type in listed)
    text = ",".join(escaped(text) for text, _ in listed)
    return f"{name}.{test}.{text}", f"{column} {signs[test]} ({sql})"


def ids(path, *options):
    done = command("scan", path, "--columns", "id", "--format", "text", *options)
    return [int(line) for line in done.stdout.split()]


@pytest.mark.parametrize("seed", range(30 if os.environ.get("COLFS_LONG") else 2))
def test_random_chains_give_the_rows_that_duckdb_gives(mixed, seed):
    path, db = mixed
    rng = random.Random(seed)
    for _ in range(25):
        options, sql = [], "from t"
        for _ in range(rng.randrange(1, 5)):
            kind = rng.random()
            if kind < 0.7:
                either = [random_predicate(rng) for _ in range(rng.choice([1, 2, 3]))]
                for at, (text, _) in enumerate(either):
                    options += ["--or" if at else "--where", text]
                sql = f"from ({sql}) where " + " or ".join(clause for _, clause in either)
            elif kind < 0.87:
                first, count = rng.choice([1, 7, 3000]), rng.choice([1, 500, 12_000])
                options += ["--range", f"{first}-{first + count - 1}"]
                sql = f"from ({sql}) order by id limit {count} offset {first - 1}"
            else:
                count = rng.choice([5, 900, 15_000])
                options += ["--sample", f"{count},{seed}"]
                before = {row for (row,) in db.sql(f"select id from ({sql})").fetchall()}
                sample = ids(path, *options)
                assert len(set(sample)) == min(count, len(before)), options
                assert set(sample) <= before, options
                name = f"sample{len(options)}"
                db.register(name, pa.table({"id": pa.array(sample, pa.int64())}))
                sql = f"from ({sql}) where id in (from {name})"
        wanted = [row for (row,) in db.sql(f"select id from ({sql}) order by id").fetchall()]
        assert ids(path, *options) == wanted, options
        assert int(command("scan", path, "--count", *options).stdout) == len(wanted), options


def test_a_field_of_a_struct_can_be_selected(mixed):
    path, db = mixed
    got = colfs.open(path).to_table(["box.in.y", "box.x"], "id.lt.9000")
    wanted = db.sql('select box."in".y, box.x from t where id < 9000 order by id').fetchall()
    assert list(zip(*got.to_pydict().values(), strict=True)) == wanted


def test_where_in_reads_the_lines_of_a_column_file(store, tmp_path):
    path = store.path / "t"
    colfs.write({"id": range(5), "s": ["a,b", "x\ny", "50%25", None, ""]}, path)
    assert ids(path, "--where-in", "s=-") == []
    (tmp_path / "list").write_bytes(b"a,b\r\nx\\ny\n\\N\n50%25")
    assert ids(path, "--where-in", f"s={tmp_path}/list") == [0, 1, 2]
    assert ids(path, "--where-in", f"s={tmp_path}/list", "--or", "id=4") == [0, 1, 2, 4]
    done = command("scan", path, "--where-in", "id=-", input="1\nx\n", status=1)
    assert b"line 2" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--where", "s.match.(a"], "missing closing parenthesis"),
        (["--where", "s.match.^(a+)+$"], "too much work"),
        (["--where", "tags=1"], ".contains"),
        (["--where", ".or", "--where", "id=1"], "each side"),
        (["--range", "0-5"], "from 1"),
        (["--range", "9-5"], "before the first"),
        (["--range", "5"], "FIRST-LAST"),
        (["--sample", "3,x"], "N,SEED"),
    ],
)
def test_a_bad_stage_is_an_error_with_its_cause(mixed, options, cause):
    assert cause in command("scan", mixed[0], "--count", *options, status=1).stderr.decode()


@pytest.mark.parametrize("count", [3, 40])
def test_samples_are_uniform(store, count):
    """Each way of drawing is tried, and the bound is that of chi-squared at 1 in 10,000."""
    dataset, seeds = colfs.write({"id": range(100)}, store.path / "t"), 1500
    seen = collections.Counter()
    for seed in range(seeds):
        seen.update(dataset.sample(count, seed).to_table()["id"].to_pylist())
    mean = seeds * count / 100
    spread = sum((seen[row] - mean) ** 2 for row in range(100)) / mean / (1 - count / 100)
    assert 52 < spread < 161


def test_a_seed_always_gives_the_same_sample(store):
    colfs.write({"id": range(1000)}, store.path / "t")
    first = (store.mount() / "t/.sample/5,7/id").read_text()
    assert (store.remount() / "t/.sample/5,7/id").read_text() == first
    assert ids(store.path / "t", "--sample", "5,7") == [int(row) for row in first.split()]
    assert (store.mnt / "t/.sample/5,8/id").read_text() != first


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    path = tmp_path_factory.mktemp("near") / "store/v"
    values = np.random.default_rng(1).normal(size=(9000, 37)).astype(np.float32)
    fixed = pa.FixedSizeListArray.from_arrays(values.ravel(), 37)
    small = [None if i % 7 == 0 else [i % 50, 1 + i % 11] for i in range(9000)]
    colfs.write({"id": range(9000), "v": fixed, "small": small}, path)
    command("delete", path, "--where", "id.lt.100")
    return path, values.astype(np.float64)


def ranking(values, probe, metric="cosine"):
    distances = {
        "cosine": 1 - values @ probe / np.linalg.norm(values, axis=1) / np.linalg.norm(probe),
        "l2": np.linalg.norm(values - probe, axis=1),
        "dot": -(values @ probe),
    }[metric]
    return [int(row) for row in np.argsort(distances, kind="stable") if row >= 100], distances


@pytest.mark.parametrize("metric", ["cosine", "l2", "dot"])
def test_neighbours_agree_with_numpy_on_every_kernel(vectors, metric):
    path, values = vectors
    order, distances = ranking(values, values[5], metric)
    search = ["--near", "v", "--vector", "-", "--limit", "5000", "--metric", metric]
    printed = {
        command(
            *("scan", path, "--columns", "id", "--format", "jsonl", *search),
            input=json.dumps(values[5].tolist()),
            env=env,
        ).stdout
        for env in ({}, {"COLFS_SIMD": "portable"})
    }
    assert len(printed) == 1
    rows = [json.loads(line) for line in printed.pop().splitlines()]
    assert [row["id"] for row in rows] == order[:5000]
    assert [row["_distance"] for row in rows] == pytest.approx(distances[order[:5000]], abs=1e-12)


def test_later_views_keep_the_order_of_a_search(vectors):
    path, values = vectors
    order = ranking(values, values[300])[0][:6000]
    store = Store(path.parent.parent)
    try:
        near = store.mount() / "v/.near/v,6000,id.ge.300"
        for below, wanted in {
            "id": order,
            ".range/2-4/id": order[1:4],
            ".where/id.lt.500/.or/id.gt.8000/.range/1-9/id": [
                row for row in order if not 500 <= row <= 8000
            ][:9],
        }.items():
            text = "".join(f"{row}\n" for row in wanted)
            assert ((near / below).stat().st_size, (near / below).read_text()) == (len(text), text)
        assert pa.ipc.open_file(near / ".rows.arrow").read_all()["id"].to_pylist() == order
    finally:
        store.close()


def test_a_search_leaves_out_nulls_and_refuses_a_bad_vector(vectors):
    dataset = colfs.open(vectors[0])
    found = dataset.nearest("small", np.array([3, 4]), 9000, where="id.lt.200", metric="l2")
    assert len(found) == sum(row % 7 != 0 for row in range(100, 200))
    assert found["_distance"].to_pylist() == [
        math.dist(small, (3, 4)) for small in found["small"].to_pylist()
    ]
    for column, vector, cause in [
        ("v", [1, 2], "has 2 items"),
        ("small", [1, 2, 3], "has 3 items"),
        ("small", [0, 0], "all zeros"),
        ("small", [1, math.nan], "not finite"),
        ("id", [1], "not a list of numbers"),
    ]:
        with pytest.raises(colfs.Error, match=cause):
            dataset.nearest(column, vector, 3)


def test_stats_are_exact_for_few_values(mixed):
    path, db = mixed
    stats = json.loads(command("stats", path, "--json", "--where", "id.ge.50").stdout)
    by_name = {column["name"]: column for column in stats}
    for name in "id", "n", "d":
        wanted = db.sql(
            f"select count(*) - count({name}), count(distinct {name}), min({name}), max({name}), "
            f"avg({name}), quantile_disc({name}, 0.25), quantile_disc({name}, 0.5), "
            f"quantile_disc({name}, 0.75) from t where id >= 50"
        ).fetchone()
        keys = "nulls", "distinct", "min", "max", "mean", "q1", "median", "q3"
        assert [by_name[name][key] for key in keys] == pytest.approx([float(x) for x in wanted])
    top = db.sql("select count(*) c from t where id >= 50 and s notnull group by s order by c desc")
    assert [(top["count"],) for top in by_name["s"]["commonest"]] == top.fetchall()[:3]
    assert by_name["f"]["distinct"] == 6
    assert not any(column["estimated"] for column in stats)


def test_stats_mark_their_estimates(store):
    values = [None if row % 10 == 0 else -1 if row % 10 == 1 else row for row in range(200_000)]
    (column,) = colfs.write({"n": values}, store.path / "t").stats()
    assert column["estimated"]
    assert column["distinct"] == pytest.approx(160_001, rel=0.03)
    assert column["median"] == pytest.approx(87_500, rel=0.03)
    assert column["commonest"] == [{"value": -1, "count": pytest.approx(20_000, rel=0.1)}]
    cells = command("stats", store.path / "t").stdout.decode().splitlines()[1].split("\t")
    assert [cell.startswith("~") for cell in cells[2:10]] == [0, 1, 0, 0, 0, 1, 1, 1]


def test_a_table_fits_the_terminal_and_says_what_it_leaves_out(store):
    rows = {"n": range(100), "text": ["日本語\x1b[2J" * 9] * 100, "wide": [10**18] * 100}
    colfs.write(rows, store.path / "t")
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 12, 38, 0, 0))
    script = f"unset COLUMNS; colfs scan store/t --format table > {os.ttyname(theirs)}"
    store.sh(script)
    os.close(theirs)
    shown = b""
    while b"column" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    lines = shown.decode().splitlines()
    assert lines[2] == "0  " + "日本語\\x1b[2J" * 2 + "日本語…"
    assert lines[9:] == ["93 more rows, and 1 more column: wide"]


def test_a_slip_is_noted_and_refused_where_it_would_delete_too_much(store):
    store.load("t", "city,code\nOslo,10\nLima,9\n'Ayr',n/a?\n")
    path = store.path / "t"
    for slip, meant in {
        "city==Oslo": "city=Oslo",
        "city='Oslo'": "city=Oslo",
        "city=Oslo,Lima": "city.in.Oslo,Lima",
        "city.in.Oslo, Lima": "city.in.Oslo,Lima",
    }.items():
        assert f"did you mean {meant}?" in command("scan", path, "--where", slip).stderr.decode()
    assert b'such as "n/a?"' in command("scan", path, "--where", "code.gt.9").stderr
    assert command("scan", path, "--where", "city='Ayr'").stderr == b""
    for slip in "city!='Oslo'", 'city.ne."Oslo"', "city!=Oslo,Lima", "code>'9'":
        assert b"did you mean" in command("delete", path, "--where", slip, status=1).stderr
    assert store.version("t") == 1


def test_a_dictionary_is_searched_for_the_rows_that_are_kept(store):
    words = ["Oslo", "Lima", None, "", "a" * 40 + "!", "Köln"]
    cities = [words[i * i // 7 % 6] for i in range(20_000)]
    table = {"id": list(range(len(cities))), "city": cities}
    path = colfs.write(table, store.path / "t").path
    with pytest.raises(colfs.Error, match="too much work"):
        colfs.open(path).count_rows("city.match.^(a+)+$")
    colfs.delete(path, "city.prefix.aa")
    for where, wanted in [
        (["city.match.^(a+)+$|ö"], ["Köln"]),
        (["city.contains.l", "city.ne.Köln"], ["Oslo"]),
        (["city.null", ".or", "city=", ".or", "city.match.^L"], [None, "", "Lima"]),
        (["city.notin.Oslo,Lima"], ["", "Köln"]),
    ]:
        rows = [{"id": i, "city": city} for i, city in enumerate(cities) if city in wanted]
        assert rows and colfs.open(path).to_table(where=where).to_pylist() == rows


def test_where_in_takes_a_name_that_holds_an_equals_sign(store):
    dataset = colfs.write({"x": ["a", "b"], "x=y": ["b", "a"], "%3D": ["a", "b"]}, store.path / "t")
    assert dataset.where_in("x=y", ["a"]).to_table()["x"].to_pylist() == ["b"]
    assert dataset.where_in("%3D", ["a"]).to_table()["x"].to_pylist() == ["a"]
