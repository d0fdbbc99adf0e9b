"""Parquet in and out, against pyarrow, DuckDB and Polars."""

import os
import random
import struct

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from arrow_tables import assert_same, every_type
from harness import colfs
from parquet_tables import LEAVES, assert_equal, assert_every_output, random_table, scanned

SEEDS = range(200 if os.environ.get("COLFS_LONG") else 3)
BLOCK = 8192


def load(store, table, dataset="t", **options):
    pq.write_table(table, store.directory / "in.parquet", **options)
    return colfs("import", store.path / dataset, store.directory / "in.parquet").stderr.decode()


def load_arrow(store, table):
    with pa.ipc.new_file(store.directory / "in.arrow", table.schema) as writer:
        writer.write_table(table)
    colfs("import", store.path / "t", store.directory / "in.arrow")


def as_arrow(store, dataset="t", *options):
    data = colfs("scan", store.path / dataset, "--format", "arrow", *options).stdout
    return pa.ipc.open_file(data).read_all()


def refusal(store, data):
    (store.directory / "bad.parquet").write_bytes(data)
    done = colfs("import", store.path / "t", store.directory / "bad.parquet", status=1)
    colfs("scan", store.path / "t", status=1)
    return done.stderr.decode()


def written(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def leaves(rows):
    rng = random.Random(rows)
    return pa.table(
        {
            str(kind): pa.array([draw(rng) if i % 7 else None for i in range(rows)], kind)
            for kind, draw in LEAVES.items()
        }
    )


def by_pyarrow(table, file, rng):
    pq.write_table(
        table,
        file,
        row_group_size=rng.choice([97, 5000]),
        data_page_size=rng.choice([64, 1 << 20]),
        write_batch_size=rng.choice([7, 1024]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        use_dictionary=rng.random() < 0.5,
        use_compliant_nested_type=rng.random() < 0.5,
    )


def by_duckdb(table, file, rng):
    version = rng.choice(["v1", "v2"])
    duckdb.connect().from_arrow(table).query("t", f"COPY t TO '{file}' (PARQUET_VERSION {version})")


def by_polars(table, file, rng):
    pl.from_arrow(table).write_parquet(file, row_group_size=rng.choice([97, 5000]))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_nested_tables_come_back_from_each_writer(store, mnt, seed):
    table = random_table(seed, 9000 if seed % 8 == 7 else 300)
    for write in by_pyarrow, by_duckdb, by_polars:
        file = store.directory / "in.parquet"
        write(table, file, random.Random(seed))
        (mnt / "t.parquet").write_bytes(file.read_bytes())
        assert_every_output(store, pq.read_table(file))
        # The others change some types, and DuckDB the sign of a zero.
        if write is by_pyarrow:
            assert_equal(scanned(store), table)
        ours, theirs = (duckdb.read_parquet(str(f)) for f in (mnt / "t.parquet", file))
        assert_equal(ours.to_arrow_table(), theirs.to_arrow_table())
        assert pl.read_parquet(mnt / "t.parquet").equals(pl.read_parquet(file))


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_every_codec_and_both_page_versions(store, codec):
    table = leaves(500)
    for version in "1.0", "2.0":
        load(store, table, compression=codec, data_page_version=version, write_page_checksum=True)
        assert_same(as_arrow(store), table)


@pytest.mark.parametrize(
    "encoding, kinds",
    [
        ("DELTA_BINARY_PACKED", ["int8", "int32", "uint32", "int64", "uint64", "timestamp[ns]"]),
        ("BYTE_STREAM_SPLIT", ["int32", "float", "double", "decimal128(38, 10)"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["string", "binary"]),
        ("DELTA_BYTE_ARRAY", ["string", "binary", "decimal128(38, 10)"]),
        ("RLE", ["bool"]),
    ],
)
def test_every_encoding(store, encoding, kinds):
    table = leaves(BLOCK + 900).select(kinds)
    load(store, table, use_dictionary=False, column_encoding=encoding)
    assert_same(as_arrow(store), table)


def test_every_type_comes_back_from_our_own_files(store, mnt):
    table = every_type(BLOCK + 10)
    far = [name for name in table.column_names if name.startswith(("timestamp[s", "date64"))]
    table = table.drop_columns(far)
    for kind in pa.timestamp("s", "Asia/Tokyo"), pa.duration("s"), pa.date64():
        table = table.append_column(
            str(kind).replace("/", " "), pa.repeat(pa.scalar(86400_000, kind), len(table))
        )
    load_arrow(store, table)
    store.sh("cp mnt/t.parquet mnt/a.parquet; colfs scan mnt/t --format parquet > mnt/b.parquet")
    assert_same(as_arrow(store, "a"), table)
    assert_same(as_arrow(store, "b"), table)


def test_names_sizes_zones_and_metadata_come_back(store, mnt):
    inner = pa.field("when", pa.timestamp("ms", "Europe/Oslo"), metadata={"unit": "local"})
    fields = [
        pa.field("vector", pa.list_(pa.field("x", pa.float16(), False), 2), metadata={"a": "b"}),
        pa.field("events", pa.list_(pa.field("event", pa.struct([inner])))),
        pa.field("took", pa.duration("us")),
        pa.field("image", pa.fixed_shape_tensor(pa.int8(), [2, 1])),
    ]
    schema = pa.schema(fields, {"source": "camera"})
    halves = pa.FixedSizeListArray.from_arrays(
        pa.array([0.5, 2]).cast(pa.float16()), type=fields[0].type
    )
    tensor = pa.ExtensionArray.from_storage(
        fields[3].type, pa.array([[1, 2]], pa.list_(pa.int8(), 2))
    )
    table = pa.table([halves, [[{"when": 5}]], [7], tensor], schema=schema)
    load(store, table, use_compliant_nested_type=False)
    for got in as_arrow(store), scanned(store), pq.read_table(mnt / "t.parquet"):
        assert got.equals(table, check_metadata=True)


def test_a_null_vector_is_readable_by_pyarrow_and_keeps_its_size_for_us(store, mnt):
    table = pa.table({"v": pa.array([[1, 2], None], pa.list_(pa.int8(), 2))})
    load_arrow(store, table)
    assert pq.read_table(mnt / "t.parquet").to_pydict() == table.to_pydict()
    store.sh("cp mnt/t.parquet mnt/again.parquet")
    assert as_arrow(store, "again").equals(table, check_metadata=True)


def test_repeated_strings_get_a_dictionary_within_their_plain_size(store, mnt):
    rows = 18 * BLOCK
    n = pa.array(range(rows))
    cities = pa.array(["Oslo", None, "", "Llanfairpwllgwyngyllgogerych"]).take(
        pc.bit_wise_and(n, 3)
    )
    # These take little room in the store too, but never repeat.
    table = pa.table({"city": cities, "key": pc.utf8_lpad(n.cast(pa.string()), 9, "k"), "n": n})
    load(store, table)
    colfs("delete", store.path / "t", "--where", "n.lt.2")
    file, table = mnt / "t.parquet", table.slice(2)
    assert "RLE_DICTIONARY" in pq.read_metadata(file).row_group(0).column(0).encodings
    assert file.read_bytes().count(b"Oslo") < 10
    assert pq.read_table(file).equals(table)
    assert duckdb.read_parquet(str(file)).to_arrow_table().equals(table)
    assert pl.read_parquet(file).equals(pl.from_arrow(table))


def test_the_schema_that_spark_kept_does_not_outlive_the_columns(store):
    key = b"org.apache.spark.sql.parquet.row.metadata"
    load(store, pa.table({"a": [1], "b": [2]}, metadata={key: "stale", "geo": "{}"}))
    data = colfs("scan", store.path / "t", "--format", "parquet", "--columns", "a").stdout
    assert set(pq.read_metadata(pa.BufferReader(data)).metadata) == {b"geo", b"ARROW:schema"}


def test_a_named_range_index_becomes_a_column_once(store):
    frame = pd.DataFrame({"tons": [5, 8, 13]}, index=pd.RangeIndex(30, 0, -10, name="depth"))
    load(store, pa.table(frame))
    load(store, scanned(store), "again")
    assert scanned(store, "again").to_pandas().equals(frame.reset_index()[["tons", "depth"]])
    load(store, pa.table(frame.reset_index(drop=True)))
    assert scanned(store).column_names == ["tons"]


def test_a_period_is_explained_and_comes_back_to_pandas(store):
    frame = pd.DataFrame({"month": pd.period_range("2031-01", periods=2, freq="M")})
    assert "column month: a pandas Period" in load(store, pa.table(frame))
    assert scanned(store).to_pandas().equals(frame)


def test_long_cells_cut_batches_short_in_every_column_alike(store):
    rows = 300
    long = pa.array([chr(97 + i % 2) * 200_000 for i in range(rows)])
    table = pa.table({"n": range(rows), "text": long, "list": [[i] * (i % 3) for i in range(rows)]})
    load(store, table, row_group_size=170)
    assert as_arrow(store).to_pydict() == table.to_pydict()


def test_bad_files_are_refused_with_their_cause(store):
    table = pa.table({"id": range(100), "name": ["elm"] * 100})
    data = written(table, compression="none", write_page_checksum=True, write_statistics=False)
    assert "truncated" in refusal(store, data[:-5])
    assert "longer than the file" in refusal(store, data[:-8] + struct.pack("<I", 2**31) + b"PAR1")
    assert "encrypted" in refusal(store, b"PARE" + data[4:-4] + b"PARE")
    message = refusal(store, data.replace(b"elm", b"oak"))
    assert "column name" in message and "checksum" in message
    unchecked = written(table, compression="none", write_statistics=False)
    assert "not UTF-8" in refusal(store, unchecked.replace(b"elm", b"\xfflm"))
    wide = pa.table({"sum": pa.array([10**40], pa.decimal256(50, 0))})
    assert "column sum" in refusal(store, written(wide))


def test_a_time_too_far_for_parquet_is_refused_on_the_way_out(store):
    load_arrow(store, pa.table({"at": pa.array([2**62], pa.timestamp("s"))}))
    message = colfs("scan", store.path / "t", "--format", "parquet", status=1).stderr.decode()
    assert "column at" in message and "too far" in message


def awkward(rows):
    """Each row group has its own range of values, so that statistics decide what is read."""
    n = pa.array(range(rows))
    group = pc.divide(n, 16 * BLOCK)
    digits = pc.utf8_lpad(n.cast(pa.string()), 7, "0")
    return pa.table(
        {
            "n": n,
            "real": pc.if_else(pc.equal(n, 5), float("nan"), pc.multiply(group.cast("f8"), -1.0)),
            "big": pc.add(n.cast(pa.uint64()), pa.scalar(2**63 - 16 * BLOCK - 9, pa.uint64())),
            "word": pc.add(n.cast(pa.uint32()), pa.scalar(2**31 - 16 * BLOCK - 9, pa.uint32())),
            "long": pc.binary_join_element_wise("x" + "é" * 40, digits, ""),
            "point": pa.StructArray.from_arrays([n, group], ["x", "y"]),
        }
    )


def test_filters_on_the_mounted_file_give_the_rows_of_the_source(store, mnt):
    table = awkward(33 * BLOCK)
    load(store, table)
    colfs("delete", store.path / "t", "--where", "n.lt.3")
    table, long = table.slice(3), "x" + "é" * 40 + "0200000"
    store.sh("colfs scan mnt/t --format parquet > out.parquet")
    assert pq.read_metadata(mnt / "t.parquet").num_row_groups == 2
    n, real, field = pl.col("n"), pl.col("real"), pc.field
    filters = [
        ("real > 0", real > 0, field("real") > 0),
        ("real = 0", real == 0, field("real") == 0),
        ("real != 0", real != 0, field("real") != 0),
        (f"big < {2**63}", pl.col("big") < 2**63, field("big") < pa.scalar(2**63, pa.uint64())),
        (f"word > {2**31}", pl.col("word") > 2**31, field("word") > 2**31),
        (f"long >= '{long}'", pl.col("long") >= long, field("long") >= long),
        ("point.y = 1", pl.col("point").struct["y"] == 1, field("point", "y") == 1),
        ("n < 9", n < 9, field("n") < 9),
    ]
    frame, database = pl.from_arrow(table), duckdb.connect()
    database.from_arrow(table).create("source")
    for file in mnt / "t.parquet", store.directory / "out.parquet":
        for sql, polars, arrow in filters:
            query = "SELECT count(*), sum(n), min(n) FROM {} WHERE " + sql
            got = database.sql(query.format(f"'{file}'")).fetchall()
            assert got == database.sql(query.format("source")).fetchall() and got[0][0], sql
            got = pl.scan_parquet(file).filter(polars).select("n").collect()
            assert got.equals(frame.filter(polars).select("n")), sql
            assert (
                pq.read_table(file, columns=["n"], filters=arrow)["n"] == table.filter(arrow)["n"]
            ), sql
        assert database.sql(f"SELECT min(n), max(long) FROM '{file}'").fetchall() == [
            (3, table["long"][-1].as_py())
        ]


def test_views_appends_and_new_columns_have_their_parquet_file(store, mnt):
    table = pa.concat_tables([random_table(7, 103, 3)] * 80).append_column(
        "n", pa.array(range(8240))
    )
    load(store, table)
    store.load("t", "n,late\n-1,x\n", "--append")
    colfs("delete", store.path / "t", "--where", "n.in.4,8200")
    views = [".where/n.gt.8000", ".where/n.lt.-5", ".select/late,c0,n", ".sample/9", ".versions/1"]
    for view in ".", *views:
        expected = pa.ipc.open_file(mnt / "t" / view / ".rows.arrow").read_all()
        assert_equal(pq.read_table(mnt / "t" / view / ".rows.parquet"), expected)


def test_any_offset_reads_as_the_whole_file_does(store, mnt):
    load(store, leaves(2 * BLOCK + 5))
    whole = (mnt / "t.parquet").read_bytes()
    store.remount()
    rng = random.Random(1)
    with open(mnt / "t.parquet", "rb") as file:
        for offset in rng.sample(range(len(whole)), 20):
            assert os.pread(file.fileno(), 5000, offset) == whole[offset : offset + 5000]


def test_the_size_and_other_columns_need_none_of_a_damaged_one(store):
    noise = pa.FixedSizeListArray.from_arrays(pc.random(300_000, initializer=1), 3)
    load(store, pa.table({"n": range(100_000), "noise": noise}))
    (data,) = store.data_files()
    with open(data, "r+b") as file:
        file.seek(data.stat().st_size * 3 // 4)
        file.write(b"damage")
    mnt = store.mount()
    assert pq.read_table(mnt / "t.parquet", columns=["n"])["n"].to_pylist() == list(range(100_000))
    with pytest.raises(OSError):
        pq.read_table(mnt / "t.parquet")


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_blobs_leave_with_their_paths(store, files, format):
    (files / "cats").mkdir()
    (files / "cats/a.png").write_bytes(b"\x89PNG")
    (files / "empty").touch()
    (files.parent / "masks").mkdir()
    (files.parent / "masks/empty").write_bytes(b"mask")
    read = scanned if format == "parquet" else as_arrow
    assert sorted(read(store, "tree", "--blobs").to_pylist(), key=lambda row: row["path"]) == [
        {"path": "cats/a.png", "files": {"bytes": b"\x89PNG", "path": "cats/a.png"}, "masks": None},
        {
            "path": "empty",
            "files": {"bytes": b"", "path": "empty"},
            "masks": {"bytes": b"mask", "path": "empty"},
        },
    ]
    selected = pq.read_table(files.parent / ".select/path,masks/.rows.parquet").sort_by("path")
    assert selected["masks"].to_pylist() == [None, b"mask"]
    assert pq.read_table(store.mnt / "tree.parquet").column_names == ["path"]


def test_a_uuid_becomes_its_bytes_with_a_note(store):
    value = bytes(range(16))
    notes = load(store, pa.table({"u": pa.array([value], pa.uuid()), "b": [value]}))
    assert "column u: a UUID" in notes and "column b" not in notes
    assert as_arrow(store).to_pydict() == {"u": [value], "b": [value]}
