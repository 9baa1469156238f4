"""A job's own log, which the heartbeat saves with its progress."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from annotation.actions.jobs import storable
from annotation.models import Job

MAX_CHARACTERS = 40_000  # The end is kept.
_PROGRESS_EVERY_SECONDS = 10


class JobLog(logging.Handler):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job, self._thread = job, threading.get_ident()
        self._noted_at = -float("inf")

    def write(self, text: str) -> None:
        line = storable(f"{timezone.now():%Y-%m-%d %H:%M:%S} {text}\n")
        self._job.log = (self._job.log + line)[-MAX_CHARACTERS:]

    def progress(self, done: int, total: int, note: str) -> None:
        if time.monotonic() - self._noted_at >= _PROGRESS_EVERY_SECONDS or 0 < total == done:
            self._noted_at = time.monotonic()
            self.write(f"{done:,} of {total:,}: {note}" if total else note)

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.write(record.getMessage())

    @contextmanager
    def listening(self) -> Iterator[None]:
        logging.root.addHandler(self)
        try:
            yield
        finally:
            logging.root.removeHandler(self)
