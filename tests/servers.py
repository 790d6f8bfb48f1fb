"""Servers on loopback: ours, Redis, any other program, and a stand-in that serves JSON."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    """What `condition` returns, once that is true. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, ConnectionError):
            if found := condition():
                return found
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


class Process:
    """A program and its children, with all that they print in `log`."""

    def __init__(self, command, folder, port, env=None):
        self.command, self.folder, self.port = [str(part) for part in command], folder, port
        self.env = {**os.environ, **(env or {})}
        self.start()

    def start(self):
        with (self.folder / "output.log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log, process_group=0
            )

    @property
    def log(self):
        return (self.folder / "output.log").read_text()

    def wait_until(self, condition):
        def running_and_true():
            assert self.process.poll() is None, self.log
            return condition()

        return eventually(running_and_true)

    def wait_for_port(self):
        self.wait_until(lambda: socket.create_connection(("127.0.0.1", self.port)).close() or True)

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Server(Process):
    """`visitscore-serve` with these arguments. `http` is a client of it."""

    def __init__(self, folder, *arguments, env=None, port=None):
        port = port or free_port()
        command = [sys.executable, "-m", "visitscore_service", *arguments, "--port", port]
        own = {"VISITSCORE_HOME": str(folder), "TMPDIR": str(folder)}
        super().__init__(command, folder, port, own | (env or {}))
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def ready(self):
        self.wait_until(lambda: self.http.get("/health/ready").is_success)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.kill()


@pytest.fixture
def serve(tmp_path_factory):
    """`serve("--models", folder)` is a ready `Server`, which lasts until the test ends."""
    with ExitStack() as stack:

        def start(*arguments, ready=True, **options):
            server = Server(tmp_path_factory.mktemp("server"), *arguments, **options)
            stack.enter_context(server)
            return server.ready() if ready else server

        yield start


@pytest.fixture(scope="session")
def clinic_server(clinic_models, tmp_path_factory):
    """The simulated clinic's models with default settings, shared by tests that change nothing."""
    with Server(tmp_path_factory.mktemp("server"), "--models", clinic_models) as server:
        yield server.ready()


@contextmanager
def redis_server(program, folder, *options):
    port = free_port()
    durable = ["--appendonly", "yes", "--appendfsync", "always"]
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, *durable]
    with Process([*command, *options], folder, port) as redis:
        redis.wait_for_port()
        redis.url = f"redis://127.0.0.1:{port}"
        yield redis


@pytest.fixture
def start_redis(program, tmp_path_factory):
    """`start_redis(*options)` is a `Process` with a `url`. By default it syncs every write."""
    with ExitStack() as stack:

        def start(*options):
            folder = tmp_path_factory.mktemp("redis")
            return stack.enter_context(redis_server(program, folder, *options))

        yield start


class Pages(BaseHTTPRequestHandler):
    """Answers each path, less its query, from `server.pages`. A string is a redirect."""

    def do_GET(self):
        self.server.calls.append((self.path, self.headers["authorization"]))
        page = self.server.pages.get(self.path.partition("?")[0])
        self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
        self.send_header("location", page if isinstance(page, str) else "")
        self.send_header(
            "content-type", "text/plain" if type(page) is bytes else "application/fhir+json"
        )
        self.end_headers()
        self.wfile.write(page if type(page) is bytes else json.dumps(page).encode())

    def log_message(self, *_):
        pass


@contextmanager
def json_server():
    """Stands in for a FHIR server or a token issuer, and notes its `calls`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.url, server.pages, server.calls = f"http://127.0.0.1:{server.server_port}", {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
