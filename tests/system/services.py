"""Real processes on free loopback ports."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
import weakref
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg2
import pytest
from filelock import FileLock

_reserved = []


def free_port():
    """One that stays ours while a server is down: the system hands out none this low, and other
    test processes see the lock."""
    folder = Path(tempfile.gettempdir(), f"rejoinder-test-ports-{os.getuid()}")
    folder.mkdir(exist_ok=True)
    for port in range(21000, 30000):
        lock = FileLock(folder / str(port), blocking=False)
        with suppress(OSError):  # A lock's Timeout is one.
            lock.acquire()
            socket.create_server(("127.0.0.1", port)).close()
            _reserved.append(lock)
            return port
    raise AssertionError("no port is free")


def until(check, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def descendants(pid):
    """Of a process that the test started."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    pairs = [tuple(map(int, line.split())) for line in listing.splitlines()]
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in pairs if its_parent == parent]
    return found[1:]


def program(*names, also=()):
    found = next(filter(None, [*map(shutil.which, names), *also]), None)
    if not found:
        pytest.skip(f"{names[0]} is not installed")
    return Path(found)


@contextmanager
def running(command, stop=signal.SIGTERM, **options):
    process = subprocess.Popen([str(part) for part in command], stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.send_signal(stop)
        try:
            process.wait(30)
        finally:
            process.kill()


class Postgres:
    """A cluster of its own, which a test may stop and start."""

    def __init__(self, folder):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.initdb, self.port = program("initdb", also=found).resolve(), free_port()
        self.address = f"postgres://tests@127.0.0.1:{self.port}"
        self.options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            self.options["user"] = "nobody"
        setup = "-D data -U tests -A trust -E UTF8 --no-locale --no-sync"
        subprocess.run([self.initdb, *setup.split()], check=True, **self.options)
        self._running, self.process = ExitStack(), None

    def start(self):
        where = ["-h", "127.0.0.1", "-p", str(self.port)]
        server = [self.initdb.with_name("postgres"), "-D", "data", *where, "-k", ""]
        ready = [self.initdb.with_name("pg_isready"), "-q", *where]
        self.process = self._running.enter_context(running(server, signal.SIGINT, **self.options))
        until(lambda: subprocess.run(ready, check=False).returncode == 0)

    def stop(self, how=signal.SIGINT):
        if self.process:
            self.process.send_signal(how)
        self._running.close()

    def new_database(self):
        name = f"db{uuid.uuid4().hex}"
        with closing(psycopg2.connect(f"{self.address}/postgres")) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return f"{self.address}/{name}"


@contextmanager
def cluster():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        try:
            server.start()
            yield server
        finally:
            server.stop(signal.SIGQUIT)  # Its files are about to go, so it need not save them.


@contextmanager
def postgres():
    with cluster() as server:
        yield server.address


@contextmanager
def redis(port, *options):
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with running([*command, *options], stdout=subprocess.DEVNULL) as process:
        until(lambda: listening(port))
        yield process


class Site:
    """One installation, driven through the `rejoinder` command."""

    def __init__(self, folder, command=(sys.executable, "-m", "rejoinder"), **variables):
        self.folder, self.command, self.port = folder, command, free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        base = {"REJOINDER_HOME": str(folder / "home"), "DATABASE_URL": ""}
        self.env = os.environ | base | variables
        self._evaluator = self._evaluator_env = None
        self._open = ExitStack()
        weakref.finalize(self, self._open.close)

    def attempt(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(
            command,
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )

    def run(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start(self, *arguments, **options):
        return running([*self.command, *arguments], env=self.env, cwd=self.folder, **options)

    @contextmanager
    def serving(self, *options, **more):
        log = self.folder / "serve.log"
        with (
            log.open("w") as file,
            self.start("serve", "--port", self.port, *options, stdout=file, **more) as process,
        ):
            until(lambda: "Dashboard" in log.read_text() or process.poll() is not None)
            assert httpx.get(f"{self.address}/healthz").status_code == 200
            self.links = dict(line.split(": ") for line in log.read_text().splitlines())
            yield process

    def invite(self, study, count):
        return self.run("invite", study, "--count", count).split()

    def query(self, expression):
        """Evaluates with the models and `module(name)` in scope, inside the installation."""
        if self._evaluator_env != self.env:
            self._open.close()
            code = Path(__file__).with_name("evaluator.py").read_text()
            process = subprocess.Popen(
                [*self.command, "shell", "--no-imports", "-v", "0", "-c", code],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            self._evaluator, self._evaluator_env = self._open.enter_context(process), dict(self.env)
        print(json.dumps(expression), file=self._evaluator.stdin, flush=True)
        answer = json.loads(self._evaluator.stdout.readline())
        assert "value" in answer, answer["error"]
        return answer["value"]
