"""Runs the site under Granian, which is multi-process on every platform."""

import multiprocessing
import pkgutil
import threading
import time
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException

from django.db import connections
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from annotation.jobs.orphans import stop_with_parent

_THREADS = 4
_STOP_WITHIN_SECONDS = 5
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve_web(address: str, port: int, processes: int, when_ready: Callable[[], None]) -> None:
    connections.close_all()
    # This process has threads, so a fork of it could deadlock.
    multiprocessing.set_start_method("spawn", force=True)
    watch = (_LOOPBACK.get(address, address), port, when_ready)
    threading.Thread(target=_call_when_ready, args=watch, daemon=True).start()
    Granian(
        "rejoinder.wsgi:application",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=processes,
        blocking_threads=_THREADS,
        respawn_failed_workers=True,
        workers_kill_timeout=_STOP_WITHIN_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"loggers": {}},  # Its messages go the way of ours.
    ).serve(target_loader=_load)


def _load(target: str) -> Callable[..., object]:
    if parent := multiprocessing.parent_process():
        stop_with_parent(parent.join, 1)  # An orphan would hold the port against the next start.
    application: Callable[..., object] = pkgutil.resolve_name(target)
    return application


def _call_when_ready(address: str, port: int, when_ready: Callable[[], None]) -> None:
    while True:
        connection = HTTPConnection(address, port, timeout=10)
        try:
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            if connection.getresponse().status == 200:
                when_ready()
                return
        except (OSError, HTTPException):
            pass
        finally:
            connection.close()
        time.sleep(0.05)
