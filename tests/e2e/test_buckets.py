"""Stores in buckets, against MinIO behind a proxy. Every request stays on loopback."""

import errno
import itertools
import os
import random
import shutil
import signal
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.fs
import pytest
from buckets import LOOPBACK, Proxy, Reply, Request, error, free_port, minio, needs_minio
from copies import contents, fill, load, versions
from harness import COLFS, ROOT, colfs, run

pytestmark = needs_minio

LONG = bool(os.environ.get("COLFS_LONG"))
NUMBERS = itertools.count()
PACKAGE = {
    "PYTHONPATH": str(ROOT / "tools/python"),
    "COLFS_LIBRARY": str(COLFS.with_name("libcolfs.so")),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("minio")
    with minio(directory) as running:
        running.files().create_dir("tests")
        yield running
    shutil.rmtree(directory)


@pytest.fixture(autouse=True)
def proxy(server, tmp_path, monkeypatch):
    with Proxy(server.port).running() as running:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in server.environment(running.server_port, tmp_path / "cache").items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def far():
    """The address of a store that is not there yet."""
    return fresh()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def fresh():
    return f"s3://tests/a b+c=é/{next(NUMBERS)}"


def objects(server, address, folder=""):
    selector = pyarrow.fs.FileSelector(f"{address[5:]}/{folder}", True, recursive=True)
    return {info.path: info.size for info in server.files().get_file_info(selector) if info.is_file}


def rows(dataset, *options, **more):
    return colfs("scan", dataset, "--no-header", *options, **more).stdout.decode().split()


def table(count, seed=0):
    """Too large for the tail, so that it makes a data file."""
    chance = random.Random(seed)
    return "n,noise\n" + "".join(f"{n},{chance.getrandbits(60)}\n" for n in range(count))


def forget(tmp_path):
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)


def fails(*words, **more):
    return colfs(*words, status=1, **more).stderr.decode()


def test_every_version_and_tag_reads_the_same_there_and_back(tmp_path, home, far):
    fill(home)
    colfs("copy", home, far)
    colfs("copy", far, tmp_path / "back")
    for name in ("trips", "pets"):
        assert contents(tmp_path / "back" / name) == contents(home / name)
        assert contents(f"{far}/{name}") == contents(home / name)
    colfs("verify", far)
    colfs("verify", tmp_path / "back")
    assert far.encode() in colfs("info", far).stdout
    assert b"added" in colfs("diff", f"{far}/trips", "1", "2").stdout


def test_only_what_is_new_is_sent(server, proxy, home, far):
    load(home / "t", table(60_000))
    colfs("copy", home / "t", f"{far}/t")
    colfs("update", home / "t", "--where", "n.eq.7", "--set", "n=8")
    proxy.log.clear()
    colfs("copy", home / "t", f"{far}/t")
    assert 0 < proxy.sent < 20_000
    proxy.log.clear()
    colfs("copy", home / "t", f"{far}/t")
    assert {method for method, _ in proxy.requests} == {"GET"}
    colfs("vacuum", far, "--keep", "1")
    data = objects(server, far, "data")
    colfs("copy", f"{far}/t", f"{far}/branch")
    assert objects(server, far, "data") == data
    assert rows(f"{far}/branch") == rows(home / "t")


def test_a_long_history_keeps_a_short_head(tmp_path, proxy, far):
    for n in range(30):
        load(f"{far}/t", f"n\n{n}\n", "--append")
        if n % 11 == 0:
            assert len(rows(f"{far}/t")) == n + 1
    assert rows(f"{far}/t") == [str(n) for n in range(30)]
    forget(tmp_path)
    proxy.log.clear()
    assert rows(f"{far}/t", "--version", "12") == [str(n) for n in range(12)]
    assert len(proxy.requests) < 15


def test_a_read_fetches_little_and_the_cache_is_bounded(tmp_path, proxy, home, far):
    text = table(500_000)
    load(home / "t", text)
    colfs("copy", home, far)
    proxy.log.clear()
    assert rows(f"{far}/t", "--where", "n.eq.300000") == [text.split()[300_001]]
    assert proxy.fetched < 600_000
    proxy.log.clear()
    rows(f"{far}/t", "--where", "n.eq.300000")
    assert proxy.fetched < 2_000
    for block in (tmp_path / "cache/blocks").iterdir():
        block.write_bytes(block.read_bytes()[::-1])
    (manifest,) = (tmp_path / "cache/stores").glob("*/manifest.db")
    manifest.write_bytes(manifest.read_bytes()[::-1])
    assert rows(f"{far}/t") == text.split()[1:]
    small = tmp_path / "small"
    assert rows(f"{far}/t", "--cache-dir", small, "--cache-size", "1M") == text.split()[1:]
    assert 0 < sum(block.stat().st_size for block in (small / "blocks").iterdir()) <= 1 << 20


def test_a_lazy_copy_is_corrected_and_sent_back(proxy, tmp_path, home, far):
    load(home / "t", table(300_000))
    colfs("copy", home, far)
    lazy = tmp_path / "lazy"
    proxy.log.clear()
    colfs("copy", f"{far}/t", lazy / "t", "--lazy")
    colfs("update", lazy / "t", "--where", "n.eq.7", "--set", "noise=0")
    colfs("vacuum", lazy, "--keep", "1")
    colfs("verify", lazy)
    colfs("copy", lazy / "t", f"{far}/t")
    assert proxy.fetched + proxy.sent < 800_000
    assert rows(f"{far}/t", "--where", "noise.eq.0") == ["7,0"]
    expected = rows(f"{far}/t")
    colfs("copy", f"{far}/t", lazy / "t")
    forget(tmp_path)
    proxy.rule = lambda request: None
    assert rows(lazy / "t") == expected


def test_a_lazy_copy_says_when_a_vacuum_has_stranded_it(tmp_path, far):
    load(f"{far}/t", table(20_000))
    colfs("copy", far, tmp_path / "lazy", "--lazy")
    load(f"{far}/t", table(20_000, seed=1))
    colfs("vacuum", far, "--keep", "1")
    assert "a vacuum there removed it" in fails("scan", tmp_path / "lazy/t")
    assert "should be vacuumed" in fails("copy", far, tmp_path / "lazy")
    assert rows(tmp_path / "lazy/t") == rows(f"{far}/t")


def test_a_mount_reads_follows_and_fails_with_eio(proxy, store, home, far):
    fill(home)
    load(home / "big", table(100_000))
    colfs("copy", home, far)
    store.path = far
    mnt = store.mount()
    assert (mnt / "trips.csv").read_bytes() == colfs("scan", home / "trips").stdout
    assert (mnt / "pets/files/d/0.txt").read_bytes() == random.Random(1).randbytes(1_200_000)
    assert rows(mnt / "trips") == rows(home / "trips")
    with pytest.raises(OSError, match="Read-only"):
        (mnt / "new.csv").write_text("n\n1\n")
    load(f"{far}/later", "n\n1\n")
    deadline = time.monotonic() + 60
    while "later" not in os.listdir(mnt):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    proxy.rule = lambda request: error(403, "AccessDenied")
    with pytest.raises(OSError) as refused:
        (mnt / "big/noise").read_bytes()
    assert refused.value.errno == errno.EIO
    proxy.rule = Request.forward
    assert (mnt / "big.csv").read_text() == table(100_000)


def test_a_dataset_is_removed_through_a_lazy_copy(server, store, far):
    load(f"{far}/t", table(20_000))
    colfs("copy", far, store.path, "--lazy")
    store.mount()
    store.sh("rm -r mnt/t")
    colfs("copy", store.mnt, far)
    colfs("vacuum", far, "--keep", "1")
    assert not objects(server, far, "data")
    load(f"{far}/t", "n\n1\n")
    assert (versions(f"{far}/t"), rows(f"{far}/t")) == ([1], ["1"])


def test_six_writers_lose_no_row(tmp_path, far):
    def append(writer):
        cache = {"COLFS_CACHE_DIR": str(tmp_path / f"machine{writer}")}
        for n in range(10 if LONG else 2):
            load(f"{far}/t", f"who\nw{writer}.{n}\n", "--append", env=cache)
        return [f"w{writer}.{n}" for n in range(10 if LONG else 2)]

    with ThreadPoolExecutor(6) as pool:
        written = list(itertools.chain(*pool.map(append, range(6))))
    assert sorted(rows(f"{far}/t")) == sorted(written)
    colfs("verify", far)


def before_head_write(proxy, action, lose_reply=False):
    """Runs an action during the next write of a head: before it, or between it and its reply."""

    def rule(request):
        if request.method != "PUT" or not request.path.endswith("/head"):
            return request.forward()
        proxy.rule = Request.forward
        if lose_reply:
            request.forward()
        action()
        return None if lose_reply else request.forward()

    proxy.rule = rule


@pytest.mark.parametrize("others", [0, 1])
def test_a_commit_whose_reply_is_lost_happens_once(proxy, far, others):
    load(f"{far}/t", "n\n1\n")
    before_head_write(proxy, lambda: others and load(f"{far}/t", "n\n3\n", "--append"), True)
    load(f"{far}/t", "n\n2\n", "--append")
    assert rows(f"{far}/t") == ["1", "2", "3"][: 2 + others]


IN_PYTHON = """
import multiprocessing, pickle, sys, colfs, pyarrow as pa, pyarrow.compute

def total(_):
    return pa.compute.sum(dataset.to_table()["n"]).as_py()

once = pa.table({"n": range(30_000), "noise": range(30_000)}).to_reader()
colfs.write(once, sys.argv[1], mode="append")
dataset = pickle.loads(pickle.dumps(colfs.open(sys.argv[1])))
print(total(0), *multiprocessing.get_context("fork").Pool(2).map(total, range(2)))
"""


def test_python_appends_after_a_lost_race_and_reads_in_forked_workers(proxy, far):
    load(f"{far}/t", table(20_000))
    before_head_write(proxy, lambda: load(f"{far}/t", "n,noise\n7,0\n", "--append"))
    printed = run(sys.executable, "-c", IN_PYTHON, f"{far}/t", env=PACKAGE).stdout.split()
    assert list(map(int, printed)) == [sum(range(20_000)) + 7 + sum(range(30_000))] * 3


BUSY_STREAM = """
import ctypes, errno, sys, pyarrow as pa
from colfs._library import ArrowStruct, call, write_options

stream = ArrowStruct()
pa.table({"n": [1]}).to_reader()._export_to_c(ctypes.addressof(stream))
busy = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda *_: errno.EAGAIN)
get_next = ctypes.addressof(stream) + ctypes.sizeof(ctypes.c_void_p)
ctypes.c_void_p.from_address(get_next).value = ctypes.cast(busy, ctypes.c_void_p).value
try:
    call("write", sys.argv[1].encode(), write_options("overwrite", None, None, 0), stream)
except OSError as error:
    print(errno.errorcode[error.errno])
"""


def test_a_stream_that_fails_with_eagain_is_no_lost_race(far):
    load(f"{far}/t", "n\n7\n")
    assert run(sys.executable, "-c", BUSY_STREAM, f"{far}/t", env=PACKAGE).stdout == b"EIO\n"
    assert rows(f"{far}/t") == ["7"]


def test_a_vacuum_and_a_push_cannot_hurt_each_other(tmp_path, proxy, home, far):
    load(f"{far}/old", table(20_000, seed=1))
    load(home / "t", table(20_000))
    before_head_write(proxy, lambda: colfs("vacuum", far, "--keep", "1"))
    colfs("copy", home / "t", f"{far}/t")
    before_head_write(proxy, lambda: colfs("copy", home / "t", f"{far}/u"))
    colfs("vacuum", far, "--keep", "1")
    forget(tmp_path)
    colfs("verify", far)
    assert rows(f"{far}/t") == rows(f"{far}/u") == rows(home / "t")


def test_a_diverged_bucket_is_refused_even_if_it_diverges_during_the_copy(proxy, home, far):
    load(home / "t", "n\n1\n")
    colfs("copy", home, far)
    load(home / "t", "n\n2\n", "--append")
    before_head_write(proxy, lambda: load(f"{far}/t", "n\n3\n", "--append"))
    assert "has diverged" in fails("copy", home / "t", f"{far}/t")
    colfs("copy", home / "t", f"{far}/t", "--force")
    assert (rows(f"{far}/t", "--version", "2"), rows(f"{far}/t")) == (["1", "3"], ["1", "2"])


def test_vacuum_keeps_tags_and_strangers_and_pages_its_listing(server, proxy, far):
    for seed in range(4):
        load(f"{far}/t", table(20_000, seed))
    colfs("tag", f"{far}/t", "first", "1")
    colfs("tag", f"{far}/t", "second", "2")
    assert rows(f"{far}/t", "--version", "second") == table(20_000, 1).split()[1:]
    colfs("tag", f"{far}/t", "second", "--delete")
    assert colfs("tag", f"{far}/t").stdout == b"first\t1\n"
    server.files().open_output_stream(f"{far[5:]}/data/1/notes.txt").close()
    before = objects(server, far)
    assert b"2 versions" in colfs("vacuum", far, "--keep", "1", "--dry-run").stdout
    assert objects(server, far) == before

    def one_key_a_page(request):
        if "list-type" not in request.path:
            return request.forward()
        prefix = request.path.rpartition("%2F")[0].rpartition("%2F")[2]
        keys = sorted(path[6:] for path in before if f"/{prefix}/" in path)
        at = int(request.path.partition("token=")[2].partition("%")[0] or 0)
        body = f"<IsTruncated>{str(at + 1 < len(keys)).lower()}</IsTruncated>"
        body += f"<NextContinuationToken>{at + 1}&amp;=/</NextContinuationToken>"
        return Reply(
            200, f"{body}<Contents><Key>{keys[at]}</Key><Size>1</Size></Contents>".encode()
        )

    proxy.rule = one_key_a_page
    assert b"2 files" in colfs("vacuum", far, "--keep", "1").stdout
    assert versions(f"{far}/t") == [1, 4]
    assert (len(objects(server, far, "data")), len(objects(server, far, "log"))) == (3, 1)
    colfs("verify", far)


def interrupt(proxy, step, how, *words):
    """Runs a command and ends it at one of its requests. Returns whether it got that far."""
    counter, reached = itertools.count(), threading.Event()
    started = threading.Event()

    def rule(request):
        if next(counter) < step:
            return request.forward()
        first = not reached.is_set()
        reached.set()
        if how == "refuse" or not first:
            return error(403, "AccessDenied")
        request.forward()
        started.wait()
        process.send_signal(signal.SIGKILL)
        return None

    proxy.rule = rule
    process = subprocess.Popen([COLFS, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    started.set()
    process.communicate(timeout=120)
    proxy.rule = Request.forward
    assert process.returncode in ((0, 1, -signal.SIGKILL) if reached.is_set() else (0,))
    return reached.is_set()


@pytest.mark.parametrize("how", ["kill", "refuse"] if LONG else ["kill"])
@pytest.mark.parametrize("work", ["push", "append", "vacuum", "pull"])
def test_an_interruption_at_each_request_leaves_a_sound_store(tmp_path, proxy, home, work, how):
    texts = [table(9_000, seed) for seed in range(2)]
    (tmp_path / "more.csv").write_text(texts[1])
    old, new = (text.split()[1:] for text in texts)
    load(home / "t", texts[0])
    colfs("copy", home, tmp_path / "first")
    load(home / "t", texts[1])
    for step in itertools.count():
        far, near = fresh(), tmp_path / f"near{step}"
        colfs("copy", tmp_path / "first" if work in ("push", "append") else home, far)
        colfs("copy", tmp_path / "first", near)
        words, target, states = {
            "push": (["copy", home, far], far, [old, new]),
            "append": (
                ["import", f"{far}/t", tmp_path / "more.csv", "--append"],
                far,
                [old, old + new],
            ),
            "vacuum": (["vacuum", far, "--keep", "1"], far, [new]),
            "pull": (["copy", far, near], near, [old, new]),
        }[work]
        forget(tmp_path)
        reached = interrupt(proxy, step, how, *words)
        colfs("verify", target)
        state = rows(f"{target}/t")
        assert state in states
        if work != "append" or state == old:
            colfs(*words)
        assert rows(f"{target}/t") == states[-1]
        if not reached:
            break
    assert step >= 4
    assert not list((tmp_path / "cache/work").glob("*"))


def test_each_request_may_fail_in_passing(tmp_path, proxy, home, far):
    load(home / "t", table(20_000))
    counter, failed = itertools.count(), set()

    def rule(request):
        name = (request.method, request.path, request.headers.get("if-match"))
        if name in failed:
            failed.remove(name)
            return request.forward()
        failed.add(name)
        way = next(counter) % 4
        if way < 2:
            return [error(500, "InternalError"), error(503, "SlowDown")][way]
        reply = request.forward()
        reply.cut = True
        return reply if way == 2 and reply.body else None

    proxy.rule = rule
    colfs("copy", home, far)
    load(f"{far}/t", "n,noise\n1,2\n", "--append")
    colfs("vacuum", far, "--keep", "1")
    colfs("copy", far, tmp_path / "back")
    assert rows(tmp_path / "back/t") == rows(home / "t") + ["1,2"]


def test_a_large_file_goes_in_parts_and_carries_on(tmp_path, proxy, home, far):
    noise = pa.table({"b": [random.Random(n).randbytes(1 << 20) for n in range(18)]})
    with pa.ipc.new_file(tmp_path / "noise.arrow", noise.schema) as writer:
        writer.write(noise)
    colfs("import", home / "t", tmp_path / "noise.arrow")

    def completion(answer):
        return lambda request: (
            answer()
            if request.method == "POST" and "uploadId" in request.path
            else request.forward()
        )

    proxy.rule = completion(lambda: error(200, "InvalidPart"))
    assert "InvalidPart" in fails("copy", home, far)
    assert sum("partNumber" in path for _, path in proxy.requests) == 3

    def once():
        proxy.rule = Request.forward
        return error(200, "InternalError")

    proxy.rule = completion(once)
    proxy.log.clear()
    colfs("copy", home, far)
    assert proxy.sent < 100_000
    (stored,) = (home / "data").iterdir()
    load(tmp_path / "back/other", "n\n1\n")
    (tmp_path / "back/staging" / stored.name).write_bytes(stored.read_bytes()[: 15 << 20])
    proxy.log.clear()
    colfs("copy", far, tmp_path / "back")
    assert proxy.fetched < 4 << 20
    assert (tmp_path / "back/data" / stored.name).read_bytes() == stored.read_bytes()


@pytest.mark.parametrize("header", ["if-match", "if-none-match"])
def test_a_server_that_ignores_a_condition_is_only_read(proxy, far, header):
    load(f"{far}/t", "n\n1\n")

    def rule(request):
        request.headers.pop(header, None)
        return request.forward()

    proxy.rule = rule
    assert "ignores conditional writes" in fails("tag", f"{far}/t", "x")
    assert "ignores conditional writes" in fails("vacuum", far)
    assert rows(f"{far}/t") == ["1"]


def test_a_head_that_vanishes_is_not_written_over(server, proxy, far):
    load(f"{far}/t", "n\n1\n")

    def as_amazon_does(request):
        if "if-match" not in request.headers or not request.path.endswith("/head"):
            return request.forward()
        server.files().delete_file(f"{far[5:]}/head")
        return error(404, "NoSuchKey")

    proxy.rule = as_amazon_does
    assert "there is no such store" in fails("tag", f"{far}/t", "x")


def test_a_head_that_is_put_back_is_believed(server, far):
    load(f"{far}/t", "n\n1\n")
    head = server.files().open_input_stream(f"{far[5:]}/head").read()
    load(f"{far}/t", "n\n2\n", "--append")
    assert rows(f"{far}/t") == ["1", "2"]
    with server.files().open_output_stream(f"{far[5:]}/head") as out:
        out.write(head)
    assert rows(f"{far}/t") == ["1"]
    load(f"{far}/t", "n\n3\n", "--append")
    assert rows(f"{far}/t") == ["1", "3"]


@pytest.mark.parametrize("part", ["/head", "/log/", "/data/"])
@pytest.mark.parametrize("harm", ["flip", "cut", "lose"])
def test_a_damaged_object_is_named(tmp_path, server, far, part, harm):
    load(f"{far}/t", table(20_000))
    (key,) = (path for path in objects(server, far) if part in path)
    sound = server.files().open_input_stream(key).read()
    middle = len(sound) // 2
    with server.files().open_output_stream(key) as out:
        out.write(sound[:middle])
        if harm == "flip":
            out.write(bytes([sound[middle] ^ 1]) + sound[middle + 1 :])
    if harm == "lose":
        server.files().delete_file(key)
    name = "no such store" if (part, harm) == ("/head", "lose") else key.rpartition("/")[2]
    for words in (["scan", f"{far}/t"], ["copy", far, tmp_path / "back"], ["verify", far]):
        done = colfs(*words, status=1)
        assert name.encode() in done.stderr + done.stdout


def test_failures_give_their_cause_and_no_secret(tmp_path, server, proxy, far):
    load(f"{far}/t", "n\n1\n")
    scan = ("scan", f"{far}/t")
    assert "SignatureDoesNotMatch" in fails(*scan, env={"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert "InvalidAccessKeyId" in fails(*scan, env={"AWS_ACCESS_KEY_ID": "nobody"})
    assert "unsigned" in fails(*scan, env={"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""})
    assert "no such bucket" in fails("scan", "s3://absent/store/t")
    assert "no such store" in fails("scan", f"{fresh()}/t")
    assert "nope" in fails("scan", f"{far}/nope")
    assert "whole store" in fails("scan", far)
    assert "hush" not in fails("scan", "s3://key:hush@tests/t")
    assert "connect" in fails(*scan, env={"AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{free_port()}"})
    proxy.rule = lambda request: error(400, "Bad", request.headers["x-amz-security-token"])
    assert "hush" not in fails(*scan, env={"AWS_SESSION_TOKEN": "hush"})
    elsewhere = {"x-amz-bucket-region": "eu-west-1", "location": f"http://{LOOPBACK}:{server.port}"}
    proxy.rule = lambda request: Reply(301, headers=dict(elsewhere))
    assert "region eu-west-1" in fails(*scan)
    proxy.rule = Request.forward
    colfs("copy", far, tmp_path / "lazy", "--lazy")
    for path in tmp_path.rglob("*"):
        assert not path.is_file() or server.secret.encode() not in path.read_bytes()


def test_keys_come_from_a_profile(tmp_path, server, far):
    (tmp_path / "keys").write_text(
        f"[work]\naws_access_key_id = {server.key}\naws_secret_access_key = {server.secret}\n"
    )
    settings = {
        "AWS_ACCESS_KEY_ID": "",
        "AWS_SECRET_ACCESS_KEY": "",
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "keys"),
        "AWS_PROFILE": "work",
    }
    load(f"{far}/t", "n\n1\n", env=settings)
    assert "no such profile" in fails("scan", f"{far}/t", env=settings | {"AWS_PROFILE": "play"})


def test_tls_is_verified(tmp_path, server, far):
    load(f"{far}/t", "n\n1\n")
    for name, address in (("right", LOOPBACK), ("wrong", "127.0.0.2")):
        certificate = tmp_path / f"{name}.pem"
        run(
            *("openssl", "req", "-x509", "-nodes"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-subj", "/CN=test", "-addext", f"subjectAltName=IP:{address}"),
            *("-keyout", tmp_path / "key.pem", "-out", certificate),
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, tmp_path / "key.pem")
        secure = Proxy(server.port)
        secure.socket = context.wrap_socket(secure.socket, server_side=True)
        with secure.running():
            settings = {"AWS_ENDPOINT_URL": f"https://{LOOPBACK}:{secure.server_port}"}
            assert "AWS_CA_BUNDLE" in fails("scan", f"{far}/t", env=settings)
            settings["AWS_CA_BUNDLE"] = str(certificate)
            colfs("scan", f"{far}/t", env=settings, status=int(name == "wrong"))


@pytest.mark.skipif(not LONG, reason="waits for two time-outs; set COLFS_LONG=1")
def test_a_silent_server_is_given_up(proxy, far):
    over = threading.Event()
    proxy.rule = lambda request: over.wait(100) and None
    try:
        assert "too slow" in fails("scan", f"{far}/t", timeout=90)
    finally:
        over.set()


@pytest.mark.parametrize(
    ("silent_on", "call"),
    [
        ("/head", "open(sys.argv[1])"),
        ("/data/", "open(sys.argv[1]).open('f', 'a').read()"),
        ("/data/", "write(pa.table({'b': [os.urandom(1 << 21)]}), sys.argv[1] + '2')"),
    ],
)
def test_ctrl_c_does_not_wait_for_a_silent_server(tmp_path, proxy, far, silent_on, call):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a").write_bytes(random.Random(1).randbytes(1_200_000))
    colfs("add", tmp_path / "home/t/f", tmp_path / "in")
    colfs("copy", tmp_path / "home", far)
    forget(tmp_path)
    asked, over = threading.Event(), threading.Event()

    def rule(request):
        if silent_on not in request.path:
            return request.forward()
        asked.set()
        over.wait(100)

    proxy.rule = rule
    script = f"import colfs, os, sys, pyarrow as pa; colfs.{call}"
    reader = subprocess.Popen(
        [sys.executable, "-c", script, f"{far}/t"], env=os.environ | PACKAGE, stderr=subprocess.PIPE
    )
    try:
        assert asked.wait(30)
        reader.send_signal(signal.SIGINT)
        # Less than the time after which a request is given up anyway.
        assert b"KeyboardInterrupt" in reader.communicate(timeout=10)[1]
    finally:
        over.set()
        reader.kill()
