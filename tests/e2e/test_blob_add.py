"""colfs add, import --blob, and the guide's loader."""

import io
import os
import random
import signal
import struct
import subprocess
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import COLFS, colfs


def make(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def add(store, source, *options, **more):
    return colfs("add", store.path / "d/f", source, *options, **more)


def stored(store, *options):
    done = colfs("scan", store.path / "d", "--blobs", "--format", "arrow", *options)
    rows = (
        pa.ipc.open_file(done.stdout).read_all()
        if done.stdout[:6] == b"ARROW1"
        else pa.ipc.open_stream(done.stdout).read_all()
    )
    return {row["path"]: row["f"] and row["f"]["bytes"] for row in rows.to_pylist()}


def tar_of(*members, mode="w"):
    """Each member is a name and its bytes, or a name, a type and what it links to."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as tar:
        for name, *rest in members:
            info, data = tarfile.TarInfo(name), rest[0] if len(rest) == 1 else b""
            info.size = len(data)
            if len(rest) == 2:
                info.type, info.linkname = rest
            tar.addfile(info, io.BytesIO(data))
    return out.getvalue()


def test_a_directory_comes_back_as_it_was(store, tmp_path):
    rng = random.Random(1)
    source = make(tmp_path / "in", {"a": b"", "é/b": b"b", "x/y/big": rng.randbytes(3 << 20)})
    (source / "empty").mkdir()
    (source / "link").symlink_to("/nowhere")
    (source / "é/b").chmod(0o750)
    with (source / "sparse").open("wb") as file:
        file.seek(5 << 20)
        file.write(b"middle")
        file.truncate(9 << 20)
    os.mkfifo(source / "pipe")
    assert b"left out pipe" in add(store, source).stderr
    (source / "pipe").unlink()
    assert store.version("d") == 1
    store.mount()
    store.sh("diff -r --no-dereference in mnt/d/f")
    listing = "find . -mindepth 1 -printf '%p %y %m %T@\\n' | sort"
    assert store.sh(f"cd in; {listing}") == store.sh(f"cd mnt/d/f; {listing}")
    assert store.size() < 4 << 20


def test_only_what_differs_makes_a_version(store, tmp_path):
    files = {f"{n % 3}/{n}": b"%d" % n for n in range(3000)}
    source = make(tmp_path / "in", files)
    add(store, source)
    size = store.size()
    os.utime(source / "0/0", (1, 1))
    add(store, source, "--delete")
    assert (store.version("d"), store.size()) == (1, size)

    time = (source / "1/1").stat().st_mtime_ns
    make(source, {"1/1": b"X", "new": b"n"})
    os.utime(source / "1/1", ns=(time, time))
    (source / "2/2").unlink()
    add(store, source)
    newer = {**files, "1/1": b"X", "new": b"n"}
    assert stored(store) == newer
    assert stored(store, "--version", "1") == files
    colfs("restore", store.path / "d", "1")
    colfs("vacuum", store.path, "--keep", "1")
    assert stored(store) == files
    colfs("verify", store.path)


def test_delete_keeps_the_rows_that_have_values(store, tmp_path):
    add(store, "-", input=tar_of(("a", b"1"), ("b", b"2"), ("c/d", b"3"), ("e", b"4")))
    store.load("d", "path,label\na,cat\n")
    swapped = tar_of(("c", b"file"), ("e/f", b"5"))
    assert b"is stored as a" in add(store, "-", input=swapped, status=1).stderr
    add(store, "-", "--delete", input=swapped)
    assert stored(store) == {"a": None, "c": b"file", "e/f": b"5"}
    assert os.listdir(store.mount() / "d/f") == ["c", "e"]
    colfs("verify", store.path)


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_a_tar_has_links_repeats_and_untidy_names(store, mode):
    members = [
        ("./a//b", b"old"),
        ("h", tarfile.LNKTYPE, "a/b"),
        ("a/b", b"new"),
        ("e\u0301", b"x"),
    ]
    add(store, "-", input=tar_of(*members, ("a/s", tarfile.SYMTYPE, "../h"), mode=mode))
    assert stored(store) == {"a/b": b"new", "h": b"old", "e\u0301": b"x", "a/s": b"../h"}


def test_a_zip_is_read_from_a_file_or_a_pipe(store, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("dir/", b"")
        archive.writestr("dir/日本.txt", b"text" * 1000)
    data = (tmp_path / "in.zip").read_bytes()
    add(store, tmp_path / "in.zip")
    add(store, "-", input=data)
    add(store, "-", "--delete", input=data[:-30], status=1)
    assert (stored(store), store.version("d")) == ({"dir/日本.txt": b"text" * 1000}, 1)


@pytest.mark.parametrize(
    "member",
    [
        ("../out", b"x"),
        ("/out", b"x"),
        ("a/../../out", b"x"),
        ("out", tarfile.SYMTYPE, "../x"),
        ("out", tarfile.SYMTYPE, "/x"),
        ("out", tarfile.LNKTYPE, "../x"),
    ],
)
def test_a_member_that_points_outside_is_refused(store, member):
    add(store, "-", input=tar_of(("kept", b"1")))
    done = add(store, "-", input=tar_of(("big", os.urandom(1 << 20)), member), status=1)
    assert f'"{member[0]}"'.encode() in done.stderr
    assert (stored(store), store.version("d")) == ({"kept": b"1"}, 1)
    assert len(store.data_files()) <= 1
    assert store.size() < 1 << 19


@pytest.mark.parametrize("length", [0, 100, 600, 1024, 1600, 2048])
def test_a_tar_that_is_cut_short_is_refused(store, length):
    whole = tar_of(("a", b"1" * 500), ("b", b"2"))
    add(store, "-", input=whole)
    add(store, "-", "--delete", input=whole[:length], status=1)
    assert store.version("d") == 1


def test_what_is_no_column_of_files_is_refused(store, tmp_path):
    source = make(tmp_path / "in", {"a": b"1"})
    store.load("d", "n\n1\n")
    for target, words in (
        ("d/n", b"not a blob"),
        ("d/path", b"path"),
        ("d/f/sub", b"inside a store"),
    ):
        assert words in colfs("add", store.path / target, source, status=None).stderr
    assert store.version("d") == 1


def test_vacuum_spares_what_an_add_leans_on_and_a_kill_leaves_the_old_version(store):
    data = random.Random(1).randbytes(2 << 20)
    archive = tar_of(("again", data), ("padding", bytes(2 << 20)))
    add(store, "-", input=tar_of(("first", data)))
    add(store, "-", "--delete", input=tar_of(("other", b"1")))
    for kills in True, False:
        with subprocess.Popen(
            [COLFS, "add", store.path / "d/f", "-"], stdin=subprocess.PIPE
        ) as adding:
            adding.stdin.write(archive[: -(1 << 20)])
            adding.stdin.flush()
            if kills:
                adding.kill()
            else:
                colfs("vacuum", store.path, "--keep", "1")
                adding.stdin.write(archive[-(1 << 20) :])
        assert adding.returncode == (-signal.SIGKILL if kills else 0)
        assert stored(store).get("again") == (None if kills else data)
    colfs("verify", store.path)


@pytest.mark.parametrize("kind", ["f4", "f2", "f8"])
def test_checkpoints_cost_their_differences(store, tmp_path, kind):
    import numpy as np

    rng = np.random.default_rng(1)
    weights, files = rng.normal(0, 0.02, 700_001), {}
    for step in range(3):
        header = b'{"step":"%s"}' % (b"1" * (3 * step + 1))
        files[f"{step}/model"] = (
            struct.pack("<Q", len(header)) + header + weights.astype(kind).tobytes()
        )
        files[f"{step}/other"] = rng.bytes(2000)
        weights = (
            weights.astype(kind).view(f"u{kind[1]}")
            ^ rng.integers(0, 4, len(weights), dtype=f"u{kind[1]}")
        ).view(kind)
    add(store, make(tmp_path / "in", files))
    assert stored(store) == files
    assert store.size() < 1.6 * len(files["0/model"])


def import_blobs(store, table, *options, **more):
    out = io.BytesIO()
    with pa.ipc.new_stream(out, table.schema) as writer:
        writer.write_table(table)
    arguments = ["-", "--format", "arrow", "--blob", "f", *options]
    return colfs("import", store.path / "d", *arguments, input=out.getvalue(), **more)


def test_cells_become_files_named_by_path_struct_or_number(store):
    cells = [{"bytes": b"a", "path": "x/a"}, {"bytes": b"b", "path": None}, None]
    import_blobs(store, pa.table({"label": [1, 2, 3], "f": cells}))
    assert stored(store) == {"x/a": b"a", "2": b"b", "3": None}
    import_blobs(store, pa.table({"f": [b"c"]}), "--append")
    import_blobs(store, pa.table({"f": [b"A"], "path": ["x/a"]}))
    assert stored(store) == {"x/a": b"A", "2": b"b", "3": None, "4": b"c"}
    assert store.scan("d", "--columns", "label").split()[:4] == ["label", "1", "2", "3"]
    for paths in ["p", "p"], ["q", "../q"]:
        done = import_blobs(store, pa.table({"f": [b"1", b"2"], "path": paths}), status=1)
        assert b"row 2" in done.stderr
    assert store.version("d") == 3
    colfs("verify", store.path)


def test_nothing_of_a_struct_is_dropped_in_silence(store):
    def load(table, **how):
        pq.write_table(pa.table(table), store.directory / "t.parquet")
        words = store.path / "t", store.directory / "t.parquet", "--blob", "sound", "--append"
        return colfs("import", *words, **how).stderr.decode()

    cell = {"bytes": b"x", "path": "a.wav"}
    assert "other fields" in load({"sound": [{**cell, "rate": 8000}]}, status=1)
    assert "a column named path" in load({"sound": [cell, cell]}, status=1)
    assert "path of 1 file," in load({"sound": [cell, cell], "path": ["a.wav", "b.wav"]})
    assert "no file" not in load({"sound": [{**cell, "path": "c.wav"}]})
