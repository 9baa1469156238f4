"""Worker processes: one for each queue, so that a report never waits behind training."""

import logging
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection

from annotation.actions import jobs, presence
from annotation.jobs.orphans import stop_with_parent
from annotation.jobs.running import run_by_id

POLL_SECONDS = 0.25
TEND_SECONDS = 3
GRACE_SECONDS = 5
_NAMES_A_FOLDER = re.compile(r"(HF|XDG)_\w*(HOME|CACHE)|REJOINDER_\w+_MODEL|SSL_CERT_(FILE|DIR)")

logger = logging.getLogger(__name__)


def work(queue: str) -> None:
    """Run one queue's jobs in this process, which `worker_processes` started."""
    _leave_the_current_folder()
    threading.Thread(target=_forever, args=(_Tending(queue), TEND_SECONDS), daemon=True).start()
    # The parent writes nothing, so the read returns only when its end of the pipe closes.
    stop_with_parent(lambda: os.read(sys.stdin.fileno(), 1), GRACE_SECONDS)
    if settings.REDIS_URL:
        from annotation.jobs.broker import app

        # The solo pool never forks, and CUDA does not survive a fork.
        name = f"{queue}-{os.getpid()}@{socket.gethostname()}"
        options = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", f"--queues={queue}", f"--hostname={name}", *options])
    else:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        _forever(lambda: _run_waiting(queue), POLL_SECONDS)


@contextmanager
def worker_processes(queues: Sequence[str]) -> Iterator[None]:
    """Keep a worker alive for each queue while the block runs."""
    leaving = threading.Event()
    keepers = [threading.Thread(target=_keep, args=(queue, leaving)) for queue in queues]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        leaving.set()
        for keeper in keepers:
            keeper.join()


def _leave_the_current_folder() -> None:
    """transformers reads `owner/model` as a folder if it can, and no form may name a folder."""
    for name, value in os.environ.items():  # The operator may name folders.
        if _NAMES_A_FOLDER.fullmatch(name) and value and Path(value).exists():
            os.environ[name] = str(Path(value).absolute())
    empty = settings.REJOINDER_HOME / "empty"
    empty.mkdir(exist_ok=True)
    os.chdir(empty)


class _Tending:
    """What a worker does beside its job: check in, and look after the jobs that nobody has."""

    def __init__(self, queue: str) -> None:
        self._queue, self._checked_in_at = queue, 0.0

    def __call__(self) -> None:
        cut_off = False
        if settings.REDIS_URL:
            from annotation.jobs.broker import reachable

            cut_off = not reachable()
        presence.check_in(self._queue, cut_off=cut_off)
        # After an outage, or a laptop's sleep, every job looks silent until its next heartbeat.
        previous, self._checked_in_at = self._checked_in_at, time.time()
        if self._checked_in_at - previous < jobs.SILENT_FOR.total_seconds() / 2:
            jobs.sweep()
        if settings.REDIS_URL and not cut_off:
            jobs.resend(self._queue)


def _keep(queue: str, leaving: threading.Event) -> None:
    command = [
        sys.executable,
        "-P",
        "-m",
        "rejoinder",
        "worker",
        f"--queue={queue}",
        "--supervised",
    ]
    while not leaving.is_set():
        # Its own session, so that Ctrl-C reaches it as an orderly stop and not as an interrupt.
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
            while not leaving.wait(0.5) and process.poll() is None:
                pass
            code = process.poll()
            process.terminate()
            try:
                process.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
        _clear_up_after(process.pid, code)
        leaving.wait(0.5)


def _clear_up_after(pid: int, code: int | None) -> None:
    """Its job need not wait to fall silent."""
    name, death = presence.worker_name(pid), None
    if code:
        death = f"ended with status {code}"
        if code < 0:
            death = f"was killed by signal {-code}, perhaps for lack of memory"
        logger.warning("the worker %s %s", name, death)
    try:
        jobs.take_back(name, death)
        presence.check_out(name)
    except (DatabaseError, InterfaceError) as error:
        logger.warning("the database is away: %s", error)
    finally:
        connection.close()


def _run_waiting(queue: str) -> None:
    for job_id in jobs.waiting_on(queue).values_list("pk", flat=True):
        run_by_id(job_id)


def _forever(step: Callable[[], None], pause: float) -> None:
    while True:
        try:
            step()
        except (DatabaseError, InterfaceError) as error:
            logger.warning("the database is away: %s", error)
            connection.close()
            time.sleep(2)
        time.sleep(pause)
