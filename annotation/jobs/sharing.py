"""Lets idle workers write parts of a large job's replies.

Each part is a job, so it has a heartbeat and outlives its worker like any other, and it saves into
the whole job's chunks. A reply's draws depend only on the seed and its item, not on who writes it.
"""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from pydantic import TypeAdapter

from annotation.actions import jobs
from annotation.models import Job
from annotation.queries.workers import crews
from corpora.items import Item
from corpora.progress import Progress
from generation.replies import Written

KIND, ITEMS = "part", "items"
AS_JSON = TypeAdapter(list[Item])

_SMALLEST_PART = 128  # items; any fewer are not worth loading a model for
_PARTS_A_WORKER = 3  # so that a quicker worker can take more

# Writes those of the items that have no saved reply, and returns them with all that is saved.
Collect = Callable[[Sequence[Item], Progress], dict[str, Written]]

logger = logging.getLogger(__name__)


def share(
    job: Job, task: dict[str, Any], items: Sequence[Item], collect: Collect, progress: Progress
) -> dict[str, Written]:
    """What `collect(items, progress)` gives. `task` tells a part what to write with."""
    # Without Redis, any other worker is on this machine, and would only compete for it.
    helpers = crews()[job.queue].idle if settings.REDIS_URL else 0
    count = min(_PARTS_A_WORKER * (helpers + 1), len(items) // _SMALLEST_PART)
    parts = Job.objects.filter(kind=KIND, arguments__job=job.pk)
    if job.attempt > 1:
        parts.delete()  # What they saved stays.
    if not helpers or count < 2:
        return collect(items, progress)

    def show(done: int, total: int, note: str) -> None:
        progress(done, len(items), note)

    try:
        pieces = {}
        for number in range(count):
            piece, title = items[number::count], f"{job.title}, part {number + 1} of {count}"
            pieces[_add_part(job, title, task, piece).pk] = piece
        failed = _work_through(parts, pieces, collect, show, lambda: show(job.done, 0, job.note))
    finally:
        parts.delete()
    # This also writes any part that its worker could not.
    return failed | collect([item for item in items if item.id not in failed], show)


@transaction.atomic
def _add_part(job: Job, title: str, task: dict[str, Any], items: Sequence[Item]) -> Job:
    part = jobs.add_job(KIND, title, Job.Queue(job.queue), task | {"job": job.pk}, job.study)
    # As text, because PostgreSQL reorders an object's keys.
    jobs.save_chunk(
        part, ITEMS, AS_JSON.dump_json([replace(i, replies={}) for i in items]).decode()
    )
    return jobs.set_owner(part, job.owner) if job.owner else part


def _work_through(
    parts: QuerySet[Job],
    pieces: dict[int, Sequence[Item]],
    collect: Collect,
    show: Progress,
    still_ours: Callable[[], None],
) -> dict[str, Written]:
    """Take back each part that nobody has started, and wait for the rest. Returns the failures."""
    failed: dict[str, Written] = {}
    while unfinished := list(parts.filter(finished_at=None).order_by("-pk")):
        if ours := next((part for part in unfinished if jobs.withdraw(part)), None):
            written = collect(pieces[ours.pk], show)
            failed |= {key: reply for key, reply in written.items() if reply.text is None}
        else:
            still_ours()
            time.sleep(0.2)
    for part in parts.filter(state=Job.State.DONE):
        logger.info("%s: %s by %s", part.title, part.note, part.worker)
        failed |= {row[0]: Written(*row) for row in part.result["failed"]}
    return failed
