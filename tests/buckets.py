"""A MinIO server on loopback, and a proxy before it that counts, delays and spoils requests."""

from __future__ import annotations

import http.client
import os
import secrets
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow.fs
import pytest

LOOPBACK = "127.0.0.1"
HAS_MINIO = bool(shutil.which("minio"))
needs_minio = pytest.mark.skipif(not HAS_MINIO, reason="needs minio on PATH")


@dataclass
class Server:
    port: int
    key: str
    secret: str

    def environment(self, port: int, cache: Path) -> dict[str, str]:
        """Settings that reach the server through a port, whatever the user's own are."""
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith("AWS_")},
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "COLFS_CACHE_DIR": str(cache),
        }

    def files(self, port: int = 0) -> pyarrow.fs.S3FileSystem:
        """Another client, to make buckets and to look into them."""
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        return pyarrow.fs.S3FileSystem(
            access_key=self.key,
            secret_key=self.secret,
            region="us-east-1",
            endpoint_override=f"http://{LOOPBACK}:{port or self.port}",
            allow_bucket_creation=True,
        )


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def is_ready(port: int) -> bool:
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=5)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def minio(directory: Path) -> Iterator[Server]:
    server = Server(free_port(), "key" + secrets.token_hex(6), secrets.token_hex(16))
    (directory / "data").mkdir(parents=True)
    process = subprocess.Popen(
        ["minio", "server", "--quiet", "--address", f"{LOOPBACK}:{server.port}"]
        + ["--certs-dir", str(directory / "certs"), str(directory / "data")],
        env={
            "PATH": os.environ["PATH"],
            "HOME": str(directory),
            "MINIO_ROOT_USER": server.key,
            "MINIO_ROOT_PASSWORD": server.secret,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        },
        stdout=subprocess.DEVNULL,
    )
    try:
        deadline = time.monotonic() + 120
        while not is_ready(server.port):
            assert process.poll() is None and time.monotonic() < deadline, "minio did not start"
            time.sleep(0.05)
        yield server
    finally:
        process.kill()
        process.wait()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut: bool = False  # the connection ends half way through the body


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    port: int

    def forward(self) -> Reply:
        connection = http.client.HTTPConnection(LOOPBACK, self.port, timeout=60)
        try:
            connection.request(self.method, self.path, self.body or None, self.headers)
            answer = connection.getresponse()
            headers = {name.lower(): value for name, value in answer.getheaders()}
            return Reply(answer.status, answer.read(), headers)
        finally:
            connection.close()


def error(status: int, code: str, message: str = "as the test wishes") -> Reply:
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Reply(status, body.encode())


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def relay(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers.pop("transfer-encoding", None)
        request = Request(self.command, self.path, headers, self.read_body(), self.server.upstream)
        if len(request.body) < int(headers.get("content-length", 0)):
            return
        time.sleep(self.server.delay)
        reply = self.server.rule(request)
        self.server.log.append((request.method, request.path, len(request.body), 0))
        self.close_connection = reply is None or reply.cut
        if reply is None:
            return
        self.server.log.append(("reply", request.path, 0, len(reply.body)))
        reply.headers.pop("transfer-encoding", None)
        if self.command != "HEAD":
            reply.headers["content-length"] = str(len(reply.body))
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut else reply.body)

    do_GET = do_PUT = do_POST = do_DELETE = do_HEAD = relay

    def handle(self) -> None:
        with suppress(OSError):  # Tests kill their clients.
            super().handle()


class Proxy(ThreadingHTTPServer):
    """`rule` answers each request, or returns None to drop its connection."""

    request_queue_size = 256

    def __init__(self, upstream: int, delay: float = 0) -> None:
        super().__init__((LOOPBACK, 0), Relay)
        self.upstream, self.delay = upstream, delay
        self.rule: Callable[[Request], Reply | None] = Request.forward
        self.log: list[tuple[str, str, int, int]] = []

    @property
    def sent(self) -> int:
        return sum(entry[2] for entry in self.log)

    @property
    def fetched(self) -> int:
        return sum(entry[3] for entry in self.log)

    @property
    def requests(self) -> list[tuple[str, str]]:
        return [(method, path) for method, path, _, _ in self.log if method != "reply"]

    @contextmanager
    def running(self) -> Iterator[Proxy]:
        thread = threading.Thread(target=self.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield self
        finally:
            self.shutdown()
            thread.join()
            self.server_close()
