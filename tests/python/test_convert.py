"""python -m colfs, on Parquet and Lance."""

import sys
from datetime import date, datetime

import colfs
import lance
import pyarrow as pa
import pyarrow.parquet as pq
from arrow_tables import assert_same, every_type
from harness import colfs as command
from harness import run


def convert(*arguments, **options):
    return run(sys.executable, "-m", "colfs", *arguments, **options).stderr.decode()


def test_a_parquet_file_goes_in_and_out_unchanged(store, tmp_path):
    table = every_type(9000)
    # Parquet has no unit of seconds, and the extremes do not fit in milliseconds.
    table = table.drop_columns([n for n in table.column_names if n.startswith("timestamp[s")])
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=4000)
    convert("import", store.path / "t", tmp_path / "in.parquet")
    convert("export", store.path / "t", tmp_path / "out.parquet")
    assert_same(pq.read_table(tmp_path / "out.parquet"), pq.read_table(tmp_path / "in.parquet"))


def test_lance_goes_out_and_in_unchanged(store, tmp_path):
    colfs.write(every_type(1), store.path / "t")
    assert "zone +05:30" in convert("export", store.path / "t", tmp_path / "t.lance", status=1)
    table = every_type(9000).drop_columns(["timestamp[ns tz=+05:30]"])
    colfs.write(table, store.path / "t", mode="overwrite")
    convert("export", store.path / "t", tmp_path / "t.lance")
    assert_same(lance.dataset(tmp_path / "t.lance").to_table(), table)
    convert("import", store.path / "t", tmp_path / "t.lance", "--append")
    assert_same(colfs.open(store.path / "t").to_table(), pa.concat_tables([table, table]))


def test_export_takes_columns_predicates_and_a_version(store, tmp_path):
    colfs.write({"a": [1, 2], "b": ["x", "y"], "c": [0, 0]}, store.path / "t")
    colfs.write({"z": [0]}, store.path / "t", mode="overwrite")
    options = ["--columns", "b,a", "--where", "a.gt.1", "--version", "1", "--format", "parquet"]
    convert("export", store.path / "t", tmp_path / "out", *options)
    assert pq.read_table(tmp_path / "out") == pa.table({"b": ["y"], "a": [2]})


def test_a_partitioned_directory_keeps_every_column_and_spelling(store, tmp_path):
    for folder, columns in ("id=007/day=2024-03-01/n=1", "a"), ("id=8/day=2024-03-02/n=2", "ab"):
        (tmp_path / "in" / folder).mkdir(parents=True)
        pq.write_table(pa.table({c: [c] for c in columns}), tmp_path / "in" / folder / "part-0")
    (tmp_path / "in/_SUCCESS").touch()
    convert("import", store.path / "t", tmp_path / "in")
    assert colfs.open(store.path / "t").to_table().to_pylist() == [
        {"a": "a", "b": None, "id": "007", "day": date(2024, 3, 1), "n": 1},
        {"a": "a", "b": "b", "id": "8", "day": date(2024, 3, 2), "n": 2},
    ]


def test_no_part_of_a_directory_is_passed_over(store, tmp_path):
    for number, folder in enumerate(["in/k=1", "elsewhere"]):
        (tmp_path / folder).mkdir(parents=True)
        pq.write_table(pa.table({"a": [number]}), tmp_path / folder / "part-0")
    (tmp_path / "in/k=2").symlink_to("../elsewhere")
    convert("import", store.path / "t", tmp_path / "in")
    assert colfs.open(store.path / "t").to_table().to_pydict() == {"a": [0, 1], "k": [1, 2]}
    (tmp_path / "in/k=1/part-1").symlink_to("missing")
    assert "part-1" in convert("import", store.path / "t", tmp_path / "in", status=1)


def test_int96_timestamps_neither_wrap_around_nor_round(store, tmp_path):
    far = pa.table({"far": [datetime(9999, 12, 31), datetime(1, 1, 1)]})
    fine = pa.table({"fine": pa.array([1, -1], pa.timestamp("ns"))})
    file = tmp_path / "old.parquet"
    for table in far, fine:
        pq.write_table(table, file, use_deprecated_int96_timestamps=True)
        convert("import", store.path / "t", file)
        assert colfs.open(store.path / "t").to_table() == table
    pq.write_table(far.append_column("fine", fine[0]), file, use_deprecated_int96_timestamps=True)
    assert "needs nanoseconds" in convert("import", store.path / "t", file, status=1)


def test_failures_are_one_line_and_leave_nothing(store, tmp_path):
    (tmp_path / "bad.parquet").write_text("a,b\n")
    message = convert("import", store.path / "t", tmp_path / "bad.parquet", status=1)
    assert "bad.parquet" in message and message.count("\n") == 1
    colfs.write({"day": pa.array([2**32 * 86400_000], pa.date64())}, store.path / "t")
    convert("export", store.path / "t", tmp_path / "out.parquet", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.parquet", "store"]


def test_the_command_reads_parquet_itself(store, tmp_path):
    pq.write_table(pa.table({"a": [1]}), tmp_path / "t.parquet")
    command("import", store.path / "t", tmp_path / "t.parquet")
    assert store.scan("t") == "a\n1\n"
