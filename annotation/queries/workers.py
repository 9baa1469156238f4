import socket
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now

from annotation.models import Job, Worker

GONE_AFTER = timedelta(seconds=30)


@dataclass
class Crew:
    """The live workers of one queue."""

    queue: str
    idle: int = 0
    busy: int = 0
    cut_off: int = 0  # from Redis

    @property
    def working(self) -> bool:
        return bool(self.idle or self.busy)


def crews() -> dict[str, Crew]:
    found = {queue: Crew(queue) for queue in Job.Queue.values}
    held = Job.objects.filter(finished_at=None, state=Job.State.RUNNING, worker=OuterRef("name"))
    alive = _alive().filter(queue__in=found)
    for queue, cut_off, busy in alive.values_list("queue", "cut_off", Exists(held)):
        found[queue].cut_off += cut_off
        found[queue].busy += busy and not cut_off
        found[queue].idle += not busy and not cut_off
    return found


def working_here() -> bool:
    return _alive().filter(name__startswith=f"{socket.gethostname()}:", cut_off=False).exists()


def _alive() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=Now() - GONE_AFTER)
