"""The daemon: how it starts and ends, whom it serves, and what it holds on to."""

import errno
import os
import signal
import subprocess
import time
from pathlib import Path

import crashes
import pytest
from harness import COLFS, colfs, run

TABLE = "id,name\n1,a\n2,b\n"
NOBODY = 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can set this up")


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_mounted(store):
    return f" {store.mnt} " in Path("/proc/self/mounts").read_text()


@pytest.fixture
def daemon(store):
    """A daemon in the foreground, with a dataset t."""
    store.load("t", TABLE)
    process = subprocess.Popen([COLFS, "mount", "-f", store.path, store.mnt])
    wait_until(lambda: is_mounted(store))
    yield process
    store.mounted = is_mounted(store)
    store.close()
    store.mounted = False
    assert process.wait(30) in (0, -signal.SIGKILL)


def test_a_listing_shows_each_stored_value_once(store, mnt):
    store.load("t", TABLE)
    store.sh("mkdir mnt/t/files; echo x > mnt/t/files/a")
    found = store.sh("cd mnt; find . -type f").split()
    assert found == ["./.help", "./.errors", "./t/id", "./t/name", "./t/path", "./t/files/a"]


def test_help_fits_one_screen(mnt):
    lines = (mnt / ".help").read_text().splitlines()
    assert 10 < len(lines) <= 24
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    "script, cause",
    [
        ("echo x > .errors", "Read-only"),
        ("rm -f .help", "Read-only"),
        ("echo x > t/.rows.csv", "Read-only"),
        ("mv t/id t/.schema", "Read-only"),
        ("rmdir t/.versions", "Read-only"),
        ("rmdir t", "not empty"),
        ("mkdir u.csv", "Invalid"),
        ("mkdir t/.git", "Invalid"),
        ("ln -s id t/link", "not permitted"),
        ("mkfifo t/pipe", "not permitted"),
        (f"touch t/{'x' * 256}", "too long"),
    ],
)
def test_what_has_no_meaning_is_refused(store, mnt, script, cause):
    store.load("t", TABLE)
    assert cause in store.sh(f"cd mnt; ! {{ {script}; }} 2>&1")
    assert store.version("t") == 1


def test_a_removed_table_is_only_hidden_until_it_is_written(store, mnt):
    store.load("t", TABLE)
    store.sh("rm mnt/t.csv; test ! -e mnt/t.csv; test -e mnt/t.tsv; printf 'x\n1\n' >> mnt/t.csv")
    assert (mnt / "t.csv").read_text() == "x\n1\n"


def test_a_column_moves_between_datasets(store, mnt):
    store.load("t", TABLE)
    store.sh("mkdir mnt/u; mv mnt/t/name mnt/u/")
    assert (store.scan("t"), store.scan("u")) == ("id\n1\n2\n", "name\na\nb\n")


def test_a_name_cannot_forge_a_line_of_errors(mnt):
    with pytest.raises(OSError, match="Invalid argument"):
        (mnt / "a\nb\tc").touch()
    (line,) = (mnt / ".errors").read_text().splitlines()
    assert line.split("\t")[1] == "a\\nb\\tc"


def test_a_read_only_mount_reads_and_refuses_every_write(store):
    store.load("t", TABLE)
    mnt = store.mount("--read-only")
    assert (mnt / "t.csv").read_text() == TABLE
    for change in ((mnt / "t/id").unlink, (mnt / "u").mkdir, (mnt / "t/.x").touch):
        with pytest.raises(OSError) as raised:
            change()
        assert raised.value.errno == errno.EROFS


def test_a_busy_mount_point_says_what_to_do(store, mnt):
    assert b"colfs unmount" in colfs("mount", store.path, mnt, status=1).stderr
    assert b"not empty" in colfs("mount", store.path, store.directory, status=1).stderr
    assert b"inside the store" in colfs("mount", store.path, store.path / "m", status=1).stderr
    with open(mnt / ".help"):
        assert b"in use" in colfs("unmount", mnt, status=1).stderr


def test_an_unknown_option_is_named(store):
    assert b"nonsense" in colfs("mount", store.path, store.mnt, "-o", "nonsense", status=1).stderr


@needs_root
def test_a_missing_device_says_what_to_do(store):
    script = f"mount -t tmpfs none /dev; {COLFS} mount store mnt"
    done = run("unshare", "--mount", "sh", "-c", script, cwd=store.directory, status=1)
    assert b"modprobe fuse" in done.stderr
    assert not store.path.exists()


@needs_root
@pytest.mark.parametrize("shared", [False, True])
def test_a_mount_is_private_unless_it_is_shared(store, shared):
    store.load("t", TABLE)
    store.mount(*["-o", "allow_other"] * shared)
    store.directory.chmod(0o755)
    store.sh("mkdir mnt/t/files; umask 077; echo secret > mnt/t/files/a")

    def allowed(script):
        done = run("sh", "-c", script, cwd=store.directory, user=NOBODY, group=NOBODY, status=None)
        return done.returncode == 0

    assert allowed("cat mnt/t/id") == shared
    assert not any(map(allowed, ["ls store", "cat mnt/t/files/a", "rm -f mnt/t/id", ": > mnt/t/x"]))


def test_no_option_hides_the_store_from_commands(store):
    store.path = store.directory / "a b,c\\d"
    store.mount("-o", "fsname=elsewhere,subtype=other")
    colfs("import", store.mnt / "t", "-", "--format", "csv", input=TABLE, cwd=store.directory)
    assert store.scan("t") == TABLE


def test_sigterm_unmounts_and_keeps_the_bytes_of_an_open_write(store, daemon):
    (store.mnt / "t/id").write_text("3\n4\n")
    file = os.open(store.mnt / "t/id", os.O_WRONLY | os.O_TRUNC)
    os.write(file, b"5\n6\n")
    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait(30) == 0
    with pytest.raises(OSError, match="not connected"):
        os.close(file)
    wait_until(lambda: not is_mounted(store))
    assert store.scan("t") == "id,name\n3,a\n4,b\n"
    kept = colfs("errors", store.path, status=1).stdout.decode().split("\t")[3]
    assert Path(kept.strip()).read_text() == "5\n6\n"


def test_a_killed_daemon_loses_no_write_and_frees_its_mount_point(store, daemon):
    (store.mnt / "t/id").write_text("3\n4\n")
    daemon.kill()
    daemon.wait(30)
    assert (store.mount() / "t/id").read_text() == "3\n4\n"


def test_an_idle_mount_pins_no_version_and_holds_no_descriptor(store, daemon):
    def held():
        links = [os.path.realpath(link) for link in Path(f"/proc/{daemon.pid}/fd").iterdir()]
        return [link for link in links if "/store/lock" in link or "/store/tmp/" in link]

    store.sh("""cd mnt; mkdir t/files
        for n in $(seq 30); do
            echo $n > t/files/$n; seq $((n + 2)) > t/id; echo x > t/.swap
            cat t.csv t/files/* t/.schema t/.where/id=1/name t/.versions/$n/id; ls -lR t
        done""")
    wait_until(lambda: not held())
    colfs("vacuum", store.path, "--keep", "1")
    assert os.listdir(store.mnt / "t/.versions") == [str(store.version("t"))]


@needs_root
def test_a_writer_that_the_daemon_cannot_see_commits_just_after_its_close(store):
    # The leak checker cannot find the threads in another namespace's /proc either.
    command = ["env", "LSAN_OPTIONS=detect_leaks=0", "unshare", "--pid", "--fork", "--kill-child"]
    daemon = subprocess.Popen([*command, COLFS, "mount", "-f", store.path, store.mnt])
    try:
        wait_until(lambda: is_mounted(store))
        store.mounted = True
        (store.mnt / "t.csv").write_text(TABLE)
        for number in range(50):
            store.sh(f"{{ echo {number}; seq 1; }} > mnt/t/id")
            assert (store.mnt / "t/id").read_text() == f"{number}\n1\n"
        (store.mnt / "t/id").write_text("1\n")
        assert "t/id" in (store.mnt / ".errors").read_text()
        store.sh("colfs errors mnt --clear; (echo n; seq 1000000) > big; cp big mnt/big.csv")
        assert store.sh("cat big >> mnt/big.csv; colfs scan mnt/big --count") == "2000000\n"
        store.sh("cat big >> mnt/big.csv; mv mnt/big mnt/b; colfs errors mnt")
        store.sh("seq 2999999 > mnt/b/short; colfs errors mnt", status=1)
        script = "mkdir -p mnt/p/files; cp big mnt/p/files/; cat mnt/p/path; rm -r mnt/p"
        assert store.sh(script) == "big\n"
        store.unmount()
        assert daemon.wait(30) == 0
    finally:
        daemon.kill()


def test_the_list_of_errors_stays_small_but_forgets_no_kept_file(store, mnt):
    store.load("t", TABLE)
    with pytest.raises(OSError, match="Invalid argument"):
        (mnt / "t/id").write_text("1\n")
    for number in range(600):
        assert not (mnt / f"t/.where/{'x' * 240}{number}=1").exists()
    text = (mnt / ".errors").read_text()
    lines = text.splitlines()
    assert len(text) < 300_000
    assert len(lines) < 600
    assert Path(lines[0].split("\t")[3]).read_text() == "1\n"
    assert "x599=1" in lines[-1]


@needs_root
def test_a_forced_unmount_commits_no_open_write(store, daemon):
    file = os.open(store.mnt / "t/id", os.O_WRONLY | os.O_TRUNC)
    os.write(file, b"5\n6\n")
    run("umount", "--force", "--lazy", store.mnt)
    assert daemon.wait(30) == 0
    with pytest.raises(OSError, match="not connected"):
        os.close(file)
    assert store.scan("t") == TABLE


def test_the_harness_notices_a_daemon_that_crashes(store, sanitizer_reports):
    before = set(crashes.children())
    store.mount()
    (daemon,) = set(crashes.children()) - before
    os.kill(daemon, signal.SIGABRT)
    os.waitid(os.P_PID, daemon, os.WEXITED | os.WNOWAIT)
    assert "colfs died of SIGABRT" in crashes.collect(sanitizer_reports)
