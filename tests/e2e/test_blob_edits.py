"""Edits and holes in the files of a blob column."""

import os
import random

import pytest
from harness import colfs

MIB = 1 << 20


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_match_a_plain_file(store, files, tmp_path, seed):
    rng = random.Random(seed)
    paths = files / "f", tmp_path / "f"
    for _ in range(6):
        fds = [os.open(path, os.O_RDWR | os.O_CREAT) for path in paths]
        for _ in range(rng.randrange(1, 8)):
            size = os.fstat(fds[1]).st_size
            at = rng.choice([size, rng.randrange(size + 1), rng.randrange(4 * MIB)])
            data, kind = rng.randbytes(rng.choice([1, 5000, MIB + 1])), rng.randrange(7)
            for fd, path in zip(fds, paths, strict=True):
                if kind == 0:
                    os.ftruncate(fd, at)
                elif kind == 1:
                    store.sh(f"fallocate -p -o {at} -l {len(data)} {path}")
                elif kind == 2:
                    os.fsync(fd)
                else:
                    os.pwrite(fd, data, at)
        for fd in fds:
            os.close(fd)
        version = store.version("tree")
        assert (store.mnt / f"tree/.versions/{version}/files/f").read_bytes() == paths[
            1
        ].read_bytes()
    colfs("vacuum", store.path, "--keep", "1")
    store.remount()
    assert paths[0].read_bytes() == paths[1].read_bytes()
    colfs("verify", store.path)


def test_holes_cost_nothing_and_can_be_sought(store, files):
    with (files / "f").open("wb") as file:
        for island in range(600):
            file.seek(island << 30)
            file.write(b"%d" % island)
        file.truncate(1 << 40)
    with (files / "f").open("r+b") as file:
        file.seek(7 << 30)
        file.write(b"!")
    colfs("vacuum", store.path, "--keep", "1")
    store.remount()
    assert store.size() < MIB
    with (files / "f").open("rb") as file:
        assert os.pread(file.fileno(), 4, (599 << 30) - 1) == b"\x00599"
        assert os.pread(file.fileno(), 2, 7 << 30) == b"!\0"
        assert os.lseek(file.fileno(), 100, os.SEEK_DATA) == 1 << 30
        assert os.lseek(file.fileno(), 1 << 30, os.SEEK_HOLE) == (1 << 30) + 1
    colfs("verify", store.path)


def test_mkdir_and_rmdir_leave_a_table_as_it_was(store, mnt):
    store.sh("printf 'a\\n1\\n' > mnt/t.csv; mkdir mnt/t/x; rmdir mnt/t/x")
    store.sh("printf 'path,a\\np,1\\n' > mnt/u.csv; mkdir mnt/u/x; rmdir mnt/u/x")
    assert (store.scan("t"), store.scan("u")) == ("a\n1\n", "path,a\np,1\n")


def test_tools_work_beside_a_second_mount_and_a_command(store, files):
    script = """
        mkdir -p other src/deep; seq 500 > src/a; seq 9 > src/deep/b
        colfs mount store other; trap 'colfs unmount other' EXIT
        (for n in $(seq 15); do echo $n > other/tree/files/beside$n; done) & mounted=$!
        (for n in $(seq 15); do echo $n > src$n; tar -c src$n | colfs add store/tree/files -
        done) & added=$!
        f=mnt/tree/files; git="git -C $f/repo -c user.name=test -c user.email=test@example.org"
        rsync -a src/ $f/repo/; tar -c src | tar -xC $f
        $git init -q; $git add .; $git commit -q --no-gpg-sign -m One
        vim -u NONE -es -c '1s/1/edited/' -c wq $f/repo/a
        $git commit -qa --no-gpg-sign -m Two; $git fsck; wait $mounted; wait $added
        diff -r src other/tree/files/src; head -n 1 other/tree/files/repo/a
        cat $f/beside* $f/src[0-9]* | wc -l"""
    assert store.sh(script) == "edited\n30\n"
    colfs("verify", store.path)
