"""Arrow IPC files and streams, written and checked by pyarrow."""

import pyarrow as pa
import pytest
from arrow_tables import INT32, assert_same, every_type, other_forms
from harness import colfs


def ipc(table, new=pa.ipc.new_file, rows=None, **options):
    sink = pa.BufferOutputStream()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return sink.getvalue().to_pybytes()


def load(store, data, **options):
    return colfs("import", store.path / "t", "-", "--format", "arrow", input=data, **options)


def exported(store):
    return pa.ipc.open_file(colfs("scan", store.path / "t", "--format", "arrow").stdout).read_all()


def refusal(store, data):
    message = load(store, data, status=1).stderr.decode()
    colfs("scan", store.path / "t", status=1)
    return message


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_every_type_comes_back(store, new, compression):
    table = every_type(1000)
    load(store, ipc(table, new, 301, compression=compression))
    assert_same(exported(store), table)


def test_the_mount_takes_and_gives_every_type(mnt):
    table = every_type(9000)
    (mnt / "t.FEATHER").write_bytes(ipc(table))
    (mnt / "s.arrows").write_bytes(ipc(table, pa.ipc.new_stream))
    for name in "t.arrow", "s/.rows.arrow":
        with pa.memory_map(str(mnt / name)) as mapped:
            read = pa.ipc.open_file(mapped).read_all()
            assert_same(read, table)
            # Some readers need a mapped decimal to be aligned as a 128-bit integer.
            buffers = [b for column in read.columns for c in column.chunks for b in c.buffers()]
            assert {buffer.address % 16 for buffer in buffers if buffer} == {0}


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_a_batch_too_large_to_hold_is_read_in_parts(store, compression):
    numbers = pa.array(range(700_000))
    texts = numbers.cast(pa.string())
    views = pa.array(texts.to_pylist(), pa.string_view())
    table = pa.table({"n": numbers, "text": texts, "view": views})
    load(store, ipc(table, compression=compression))
    assert_same(exported(store), table.set_column(2, "view", texts))


def test_other_forms_become_the_plain_type(store):
    table, plain = other_forms(9000)
    assert b"float16: 16-bit values are stored as float32" in load(store, ipc(table)).stderr
    assert_same(exported(store), plain)


def test_the_null_type_stays_until_values_come(store):
    load(store, ipc(pa.table({"a": pa.nulls(3)})))
    assert exported(store) == pa.table({"a": pa.nulls(3)})
    store.load("t", "a\n7\n", "--append")
    assert exported(store)["a"].to_pylist() == [None, None, None, 7]


def test_dates_at_the_ends_of_their_range_print_and_read_back(store):
    table = pa.table({"day": pa.array([INT32[0], -719163, 2932897, INT32[1]], pa.date32())})
    load(store, ipc(table))
    text = store.scan("t")
    assert text.split() == ["day", "-5877641-06-23", "0000-12-31", "10000-01-01", "5881580-07-11"]
    store.load("t", text, "--type", "day=date")
    assert_same(exported(store), table)


def test_a_dictionary_may_repeat_a_value(store):
    indices = pa.array([0, 2, 1, None, 3, 4], pa.uint8())
    column = pa.DictionaryArray.from_arrays(indices, ["a", "b", "a", None, "b"])
    load(store, ipc(pa.table({"v": column})))
    assert exported(store)["v"].to_pylist() == ["a", "a", "b", None, None, "b"]
    assert store.scan("t", "--where", "v=a", "--count") == "2\n"


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_may_extend_or_replace_a_dictionary(store, deltas):
    parts = [["a", "b"], ["a", "b", "c"], ["z", "a"]]
    column = pa.chunked_array([pa.array(part).dictionary_encode() for part in parts])
    load(store, ipc(pa.table({"v": column}), pa.ipc.new_stream, emit_dictionary_deltas=deltas))
    assert exported(store)["v"].to_pylist() == list("ababcza")


def test_names_are_cleaned_and_reported(store):
    done = load(store, ipc(pa.table([[1]] * 4, ["a", "a", "a_2", "km/h"])))
    assert store.scan("t") == "a,a_3,a_2,km_h\n1,1,1,1\n"
    assert b"km_h" in done.stderr


@pytest.mark.parametrize(
    "column, cause",
    [
        (pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]), "union"),
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "interval"),
        (pa.array([[b"a"], [], [b"b", b"\xff"]]).view(pa.list_(pa.string())), "row 3: the string"),
        (pa.array([b"a", b"\xff"]).view(pa.string()), "row 2: the string is not UTF-8"),
        (pa.array([b"\xc3", b"\xa9"]).view(pa.string()), "row 1: the string is not UTF-8"),
        (pa.array([86400], pa.int32()).view(pa.time32("s")), "outside a day"),
        (pa.array([1]).view(pa.date64()), "whole days"),
        (pa.array([100], pa.decimal128(3)).view(pa.decimal128(2)), "too many digits"),
        (pa.array([10**38], pa.decimal256(40)), "too many digits"),
        (pa.DictionaryArray.from_arrays([1], ["a"], safe=False), "outside the dictionary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_stored_is_refused_by_name(store, column, cause):
    message = refusal(store, ipc(pa.table({"odd": column})))
    assert "column odd" in message and cause in message


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_cut_or_joined_data_is_refused(store, new):
    whole = ipc(pa.table({"n": range(1000)}), new)
    assert "truncated" in refusal(store, whole[:-100])
    assert "joined" in refusal(store, whole + whole)
