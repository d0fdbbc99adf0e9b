"""Files and directories, in any mix of formats, as one table."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import colfs


def make(store, files):
    for name, content in files.items():
        path = store.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        else:
            pq.write_table(pa.table(content), path)


def load(store, *arguments, **options):
    return colfs("import", "store/t", *arguments, cwd=store.directory, **options).stderr.decode()


def stored(store):
    return pa.ipc.open_file(colfs("scan", store.path / "t", "--format", "arrow").stdout).read_all()


def test_formats_mix_and_columns_match_by_name(store):
    make(
        store,
        {"a.csv": "n,s\n1,x\n", "b.parquet": {"s": ["y"], "n": [2.5]}, "c.jsonl": '{"t":true}\n'},
    )
    notes = load(store, "a.csv", "b.parquet", "c.jsonl", "-", input="n,s\n4,z\n")
    assert stored(store).to_pydict() == {
        "n": [1, 2.5, None, 4],
        "s": ["x", "y", None, "z"],
        "t": [None, None, True, None],
    }
    assert store.version("t") == 1 and "column t: is in 1 of 4 files" in notes


@pytest.mark.parametrize(
    "first, second, kind",
    [
        (pa.array([4], pa.int32()), pa.array([2**40]), pa.int64()),
        (pa.array([2**40]), pa.array([4], pa.int32()), pa.int64()),
        (pa.array([None]), pa.array([[1]]), pa.list_(pa.int64())),
        (pa.array([[1]], pa.list_(pa.int8())), pa.array([[0.5]]), pa.list_(pa.float64())),
        (pa.array([Decimal("1.5")]), pa.array([Decimal("22.25")]), pa.decimal128(18, 2)),
        (
            pa.array([datetime(9999, 1, 1)]),
            pa.array([1000], pa.timestamp("ns")),
            pa.timestamp("us"),
        ),
    ],
)
def test_types_widen_and_no_value_changes(store, first, second, kind):
    make(store, {"in/1.parquet": {"v": first}, "in/2.parquet": {"v": second}})
    load(store, "in")
    assert stored(store)["v"].combine_chunks() == pa.concat_arrays(
        [first.cast(kind), second.cast(kind)]
    )


def test_a_struct_gains_fields(store):
    make(store, {"in/1.parquet": {"v": [{"a": 1}]}, "in/2.parquet": {"v": [{"b": "x", "a": 2}]}})
    load(store, "in")
    assert stored(store)["v"].to_pylist() == [{"a": 1, "b": None}, {"a": 2, "b": "x"}]


def test_what_cannot_widen_is_refused_with_the_files(store):
    make(
        store,
        {"a.parquet": {"v": [2**62 + 1]}, "b.parquet": {"v": ["x"]}, "c.parquet": {"v": [1e300]}},
    )
    assert "column v is int64 in a.parquet, but string in b.parquet" in load(
        store, "a.parquet", "b.parquet", status=1
    )
    assert ".parquet: column v: the " in load(store, "a.parquet", "c.parquet", status=1)
    colfs("scan", store.path / "t", status=1)


def test_text_keeps_its_spelling_when_another_file_makes_it_a_string(store):
    late = "v\n" + "1000000000\n" * 300_000 + "n/b\n"
    make(store, {"in/1.csv": "v\n1.50\n2e3\n", "in/2.csv": late, "in/10.csv": "v\ntrue\n"})
    load(store, "in")
    values = stored(store)["v"].to_pylist()
    assert values == ["1.50", "2e3", *["1000000000"] * 300_000, "n/b", "true"]
    load(store, "in/2.csv", "--columns", "v")
    assert stored(store)["v"].to_pylist() == values[2:-1]


def test_folders_become_columns(store):
    null = "__HIVE_DEFAULT_PARTITION__"
    make(
        store,
        {
            "x=0/in/day=2024-03-01/id=007/n=9/part-0": {"v": [1]},
            f"x=0/in/day={null}/id=a%2Fb/n=10/part.csv": "v\n2\n",
            "x=0/in/_SUCCESS": "",
            "x=0/in/.part-0.crc": "junk",
        },
    )
    expected = {"v": [1, 2], "day": [date(2024, 3, 1), None], "id": ["007", "a/b"], "n": [9, 10]}
    load(store, "x=0/in/")
    assert stored(store).to_pydict() == expected
    store.sh("colfs import store/t x=0/in/*/*/*/part*")
    assert stored(store).to_pydict() == expected


def test_columns_picks_orders_and_spares_what_cannot_be_read(store):
    huge = pa.array([10**40], pa.decimal256(50, 0))
    make(store, {"in/k=1/a.parquet": {"a": [1], "huge": huge}, "in/k=2/b.csv": "b,a\n3,4\n"})
    load(store, "in", "--columns", "k,b,a")
    assert stored(store).to_pydict() == {"k": [1, 2], "b": [None, 3], "a": [1, 4]}
    assert "no column c" in load(store, "in", "--columns", "a,c", status=1)


@pytest.mark.parametrize(
    "kind, log",
    [
        ("Delta", "_delta_log/0.json"),
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Hudi", ".hoodie/a"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(store, kind, log):
    make(store, {"lake/t/data/k=1/a.parquet": {"v": [1]}, f"lake/t/{log}": "{}"})
    for path in "lake", "lake/t", "lake/t/data/k=1":
        assert kind in load(store, path, status=1)
    assert not store.path.exists()


def test_documents_beside_the_tables_are_skipped_with_a_note(store):
    documents = {
        "in/README.md": "# About\n",
        "in/LICENSE": "MIT\n",
        "in/train/dataset_info.json": '{"features":{}}',
        "in/train/state.json": '{"_data_files":[{"filename":"a"}]}',
    }
    make(store, documents | {"in/.gitattributes": "* lfs\n"})
    assert "no table files" in load(store, "in", status=1)
    tables = {"in/license.csv": "v\n1\n", "in/notice/a": {"v": [2]}, "in/state.json": '[{"v":3}]'}
    make(store, tables)
    notes = load(store, "in")
    assert all(f"skipped {name} as a document" in notes for name in documents)
    assert stored(store).to_pydict() == {"v": [1, 2, 3]}


def test_a_bad_file_is_named_and_nothing_changes(store):
    make(store, {"in/a.csv": "v\n1\n"})
    load(store, "in")
    for name, text in ("b.dat", "v\n2\n"), ("b.parquet", "PAR1"), ("c.csv", 'v\n"open\n'):
        make(store, {f"in/{name}": text})
        assert f"in/{name}" in load(store, "in", status=1)
        (store.directory / "in" / name).unlink()
    assert store.version("t") == 1
