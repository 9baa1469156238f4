"""Workers say that they are alive, so that the dashboard can say when none is."""

import os
import socket
from datetime import timedelta

from django.db.models.functions import Now

from annotation.models import Worker

_FORGOTTEN_AFTER = timedelta(days=1)


def worker_name(pid: int | None = None) -> str:
    return f"{socket.gethostname()}:{pid or os.getpid()}"


def check_in(queue: str, *, cut_off: bool) -> None:
    state = {"queue": queue, "cut_off": cut_off, "seen_at": Now()}
    if not Worker.objects.filter(name=worker_name()).update(**state):
        Worker.objects.filter(seen_at__lt=Now() - _FORGOTTEN_AFTER).delete()
        Worker.objects.create(name=worker_name(), **state)


def check_out(name: str) -> None:
    Worker.objects.filter(name=name).delete()
