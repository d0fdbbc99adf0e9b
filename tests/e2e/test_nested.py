"""Nested columns, durations and Arrow's metadata, through the command and the mount."""

import json

import pyarrow as pa
import pytest
from arrow_tables import assert_same, random_nested
from harness import colfs
from test_arrow_files import exported, ipc, load

POINT = pa.struct([("x", pa.int16()), ("note", pa.string())])


def mapped(path):
    return pa.ipc.open_file(path.read_bytes()).read_all()


def types_of(store):
    columns = json.loads(colfs("info", store.path / "t", "--json").stdout)["columns"]
    return [column["type"] for column in columns]


@pytest.mark.parametrize("seed", range(6))
def test_random_tables_survive_appends_deletion_and_compaction(store, seed):
    table = random_nested(1500, seed)
    table = table.append_column("n", pa.array([i % 7 for i in range(1500)]))
    load(store, ipc(table[:1400], rows=333, compression=[None, "zstd"][seed % 2]))
    colfs("import", store.path / "t", "-", "--format", "arrow", "--append", input=ipc(table[1400:]))
    assert_same(exported(store), table)
    colfs("delete", store.path / "t", "--where", "n.eq.3")
    kept = pa.concat_tables(table.slice(i, 1) for i in range(1500) if i % 7 != 3)
    mnt = store.mount()
    for _ in range(2):
        assert_same(mapped(mnt / "t.arrow"), kept)
        for path in [*(mnt / "t").glob("c*"), mnt / "t/.rows.txt", mnt / "t.csv", mnt / "t.jsonl"]:
            assert len(path.read_bytes()) == path.stat().st_size
        colfs("verify", store.path)
        colfs("compact", store.path / "t")


def test_a_column_file_is_json_lines_both_ways(store):
    points = pa.array([{"x": 1, "note": 'a\t"b"'}, None, {"x": None}], POINT)
    waits = pa.array([1500, None, -3_600_000], pa.duration("ms"))
    load(store, ipc(pa.table({"p": points, "wait": waits})))
    mnt = store.mount()
    assert (
        mnt / "t/p"
    ).read_text() == '{"x":1,"note":"a\\t\\"b\\""}\nnull\n{"x":null,"note":null}\n'
    assert (mnt / "t/wait").read_text() == "PT1.5S\n\\N\n-PT1H\n"
    assert store.scan("t").splitlines()[1] == '"{""x"":1,""note"":""a\\t\\""b\\""""}",PT1.5S'
    assert (mnt / "t/.rows.txt").read_text().splitlines()[:2] == [
        '{"x":1,"note":"a\\\\t\\\\"b\\\\""}\tPT1.5S',
        "\\N\t\\N",
    ]
    (mnt / "t/p").write_text('\\N\n{"note": "\\n", "x": 7}\nnull\n')
    assert exported(store)["p"].combine_chunks() == pa.array(
        [None, {"x": 7, "note": "\n"}, None], POINT
    )


def test_other_layouts_become_plain_ones(store):
    lists = [["a"], None, [], ["b", None, "a"]] * 3000
    plain = pa.array(lists)
    coded = pa.ListArray.from_arrays(
        plain.offsets, plain.values.dictionary_encode(), mask=plain.is_null()
    )
    forms = {
        "large": pa.array(lists, pa.large_list(pa.large_string())),
        "view": pa.array(lists, pa.list_view(pa.string_view())).take(list(range(12000))),
        "large_view": pa.array(lists, pa.large_list_view(pa.string())),
        "coded_items": coded,
        "coded_lists": pa.DictionaryArray.from_arrays([0, None, 2, 3] * 3000, plain[:4]),
    }
    load(store, ipc(pa.table(forms)))
    assert_same(exported(store), pa.table(dict.fromkeys(forms, plain)))


def test_what_lies_under_a_null_is_ignored(store):
    bad = pa.array([b"\xff", b"ok"]).view(pa.string())
    column = pa.StructArray.from_arrays([bad], ["s"], mask=pa.array([True, False]))
    load(store, ipc(pa.table({"c": column})))
    assert exported(store)["c"].to_pylist() == [None, {"s": "ok"}]


def test_metadata_and_extension_types_come_back(store):
    tensor = pa.fixed_shape_tensor(pa.float16(), [1, 2])
    inner = pa.field("at", pa.timestamp("s", "Asia/Tokyo"), False, {"k": b"\0v"})
    schema = pa.schema(
        [pa.field("t", tensor), pa.field("s", pa.list_(inner), metadata={"unit": "m"})],
        {"made by": "a test"},
    )
    storage = pa.array([[1.0, 2.0]], tensor.storage_type)
    table = pa.table([tensor.wrap_array(storage), [[5]]], schema=schema)
    load(store, ipc(table))
    assert exported(store).equals(table, check_metadata=True)
    assert exported(store).schema.field("s").type.value_field.name == "at"
    colfs("alter", store.path / "t", "t", "--type", "list<float64>")
    assert exported(store)["t"].to_pylist() == [[1.0, 2.0]]


def test_the_types_that_pandas_noted_go_when_one_changes(store):
    load(store, ipc(pa.table({"a": [1]}, metadata={"pandas": "{}", "pandas 2": "kept"})))
    assert len(exported(store).schema.metadata) == 2
    colfs("alter", store.path / "t", "a", "--type", "string")
    assert exported(store).schema.metadata == {b"pandas 2": b"kept"}


@pytest.mark.parametrize("repeats", [1, 2000])
def test_types_that_drift_widen_and_keep_their_pages(store, repeats):
    first = pa.table({"p": pa.array([{"x": 1, "note": "a"}] * 2000, POINT), "l": [[]] * 2000})
    load(store, ipc(first))
    pages = store.data_files()
    later = pa.table({"p": [{"z": True, "x": 70000}] * repeats, "l": [[0.5]] * repeats})
    colfs("import", store.path / "t", "-", "--format", "arrow", "--append", input=ipc(later))
    assert types_of(store) == ["struct<x:int64,note:string,z:bool>", "list<float64>"]
    assert exported(store).take([0, 2000]).to_pylist() == [
        {"p": {"x": 1, "note": "a", "z": None}, "l": []},
        {"p": {"x": 70000, "note": None, "z": True}, "l": [0.5]},
    ]
    colfs("vacuum", store.path, "--keep", "1")
    assert set(pages) <= set(store.data_files())
    colfs("verify", store.path)
    text = ipc(pa.table({"l": [["x"]]}))
    done = colfs(
        "import", store.path / "t", "-", "--format", "arrow", "--append", input=text, status=1
    )
    assert b'column l: the list<string> value "["x"]" does not fit list<float64>' in done.stderr
