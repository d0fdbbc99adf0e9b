"""Mounts made by mount(8), and a daemon and its users that are not root."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from harness import COLFS, Store, colfs, run
from test_writing import EDITED, TABLE, WRITERS

NOBODY = 65534

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can set this up")


class NobodysStore(Store):
    def sh(self, script, shell="bash", env=None, **options):
        env = {"PATH": f"{self.directory}/bin:/usr/bin:/bin", "HOME": "/", **(env or {})}
        return super().sh(script, shell, env=env, user=NOBODY, group=NOBODY, **options)


@pytest.fixture
def nobodys():
    """mount.fuse3 opens the device as root, so its permissions do not matter."""
    with tempfile.TemporaryDirectory() as folder:
        store = NobodysStore(Path(folder))
        for name in ("bin", "mnt"):
            (store.directory / name).mkdir()
        shutil.copy(COLFS, store.directory / "bin/colfs")
        os.chown(folder, NOBODY, NOBODY)
        options = "drop_privileges,setuid=nobody,allow_other,default_permissions"
        path = {"PATH": f"{folder}/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
        run("mount.fuse3", store.path, store.mnt, "-t", "colfs", "-o", options, env=path)
        store.mounted = True
        yield store
        store.close()


@pytest.mark.parametrize("target", ["t/fare", "t.csv"])
def test_every_writer_works_without_privilege(nobodys, target):
    (nobodys.directory / "new").write_text(EDITED if target == "t.csv" else "1.50\n9.75\n4.00\n")
    (nobodys.directory / "old").write_text(TABLE)
    for name, script in WRITERS.items():
        # The tests' own Python may lie where only root can go.
        script = script.replace(sys.executable, "python3")
        shown = nobodys.sh(
            f"cp old mnt/t.csv; {{ {script}; }} > log; colfs errors mnt; cat mnt/t.csv",
            env={"F": f"mnt/{target}"},
        )
        assert shown == EDITED, name
    assert {path.lstat().st_uid for path in nobodys.path.rglob("*")} == {NOBODY}


def test_files_refusals_and_undo_work_without_privilege(nobodys):
    shown = nobodys.sh("""mkdir -p mnt/d src/e; echo 1 > src/a; echo 2 > src/e/b
        rsync -a src/ mnt/d/f/; { echo x; env echo y; } > mnt/d/label
        echo z | dd of=mnt/d/path status=none 2> said || echo refused
        sh -c 'echo p; echo q; kill -9 $$' > mnt/d/label || :
        rm -r mnt/d/f/*; colfs restore mnt/d; diff -r src mnt/d/f; colfs scan mnt/d""")
    assert shown == "refused\npath,label\na,x\ne/b,y\n"


def test_roots_writes_land_though_the_daemon_cannot_examine_it(nobodys):
    script = (
        "echo n > mnt/t.csv; for n in $(seq 20); do { echo $n; env echo 0; } >> mnt/t.csv; done"
    )
    Store.sh(nobodys, script)
    assert len((nobodys.mnt / "t/n").read_text().split()) == 40


def test_roots_cp_brings_files_before_path_though_the_daemon_cannot_examine_it(nobodys):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as out:
        run("bash", "-ec", "mkdir f; touch f/a f/b; printf 'b\\na\\n' > path; seq 2 > n", cwd=out)
        run("cp", "-r", out, nobodys.mnt / "d")
    assert (nobodys.mnt / "d.csv").read_text() == "path,n\nb,1\na,2\n"


@pytest.mark.parametrize("options", ["defaults,nofail,_netdev", "ro,max_read=8192,nested"])
def test_a_line_of_fstab_mounts_a_store(store, options):
    store.load("t", "n\n" + "1234567\n" * 9000)
    store.mnt.mkdir()
    fstab = store.directory / "fstab"
    # mount(8) gives its helper a PATH of its own, so the type is not enough here.
    fstab.write_text(f"{COLFS}#{store.path} {store.mnt} fuse {options} 0 0\n")
    run("mount", "--fstab", fstab, store.mnt)
    store.mounted = True
    assert (store.mnt / "t/n").read_text() == "1234567\n" * 9000
    assert colfs("scan", store.mnt / "t", "--count").stdout == b"9000\n"
    store.sh("mkdir mnt/u", status=int(options.startswith("ro")))
