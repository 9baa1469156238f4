"""The life of a job row. Each step is a conditional UPDATE, so workers need no other lock.

Times come from the database's clock, because workers on other machines have their own.
"""

import logging
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from annotation.actions.presence import worker_name
from annotation.models import Job, Study
from annotation.models.jobs import MAX_ATTEMPTS
from corpora.errors import InputError

SILENT_FOR = timedelta(seconds=60)
UNANSWERED_FOR = timedelta(seconds=3)

logger = logging.getLogger(__name__)


def add_job(
    kind: str, title: str, queue: Job.Queue, arguments: dict[str, Any], study: Study | None = None
) -> Job:
    job = Job.objects.create(
        kind=kind, title=title[:200], queue=queue, arguments=arguments, study=study, heartbeat=Now()
    )
    transaction.on_commit(partial(_announce, job))
    return job


def set_owner(job: Job, owner: User) -> Job:
    job.owner = owner
    job.save(update_fields=["owner"])
    return job


def claim(job_id: int) -> Job | None:
    with transaction.atomic():
        claimed = Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
            state=Job.State.RUNNING,
            attempt=F("attempt") + 1,
            worker=worker_name(),
            started_at=Now(),
            heartbeat=Now(),
        )
        return Job.objects.get(pk=job_id) if claimed else None


def beat(job: Job) -> bool:
    """Record progress. False means that the job was cancelled or given to another worker."""
    progress = {
        "done": job.done,
        "total": job.total,
        "note": storable(job.note)[:200],
        "log": job.log,
    }
    return bool(_held(job).update(heartbeat=Now(), **progress))


def save_chunk(job: Job, key: str, data: Any) -> Any:
    """Returns what is stored, which is another attempt's data if that got there first."""
    return job.chunks.get_or_create(key=key, defaults={"data": data})[0].data


def finish(job: Job, result: dict[str, Any]) -> None:
    done = {"done": job.total, "total": job.total, "note": storable(job.note)[:200], "error": ""}
    if _held(job).update(
        state=Job.State.DONE, result=result, finished_at=Now(), log=job.log, **done
    ):
        job.chunks.all().delete()


def fail(job: Job, error: str, *, retry: bool) -> None:
    error = storable(error)
    if retry and job.attempt < job.last_attempt:
        if _held(job).update(state=Job.State.QUEUED, error=error, log=job.log, heartbeat=Now()):
            transaction.on_commit(partial(_announce, job))
    else:
        _held(job).update(state=Job.State.FAILED, error=error, log=job.log, finished_at=Now())


def hand_back(job: Job) -> None:
    """For a stop that is not the job's fault: it may start again at once, with one more try."""
    more = {"last_attempt": F("last_attempt") + 1, "log": job.log}
    if _held(job).update(state=Job.State.QUEUED, heartbeat=Now(), **more):
        transaction.on_commit(partial(_announce, job))


def cancel(job: Job) -> None:
    unfinished = Job.objects.filter(pk=job.pk, finished_at=None)
    unfinished.update(state=Job.State.CANCELLED, finished_at=Now())


def withdraw(job: Job) -> bool:
    """Cancel it only if no worker has started it."""
    queued = Job.objects.filter(pk=job.pk, state=Job.State.QUEUED)
    return bool(queued.update(state=Job.State.CANCELLED, finished_at=Now()))


def retry(job: Job) -> None:
    """Queue a failed or cancelled job again. It carries on from what it had saved."""
    stopped = Job.objects.filter(pk=job.pk, state__in=(Job.State.FAILED, Job.State.CANCELLED))
    if not stopped.update(
        state=Job.State.QUEUED,
        last_attempt=F("attempt") + MAX_ATTEMPTS,
        error="",
        finished_at=None,
        heartbeat=Now(),
    ):
        raise InputError("only a job that failed or was cancelled can be retried")
    transaction.on_commit(partial(_announce, job))


def sweep() -> None:
    """Take jobs back from workers that fell silent."""
    for job in _running().filter(heartbeat__lt=Now() - SILENT_FOR):
        fail(job, f"The worker {job.worker} stopped answering.", retry=True)


def take_back(worker: str, death: str | None) -> None:
    """For a worker that is known to be gone. With no `death`, it was told to stop."""
    for job in _running().filter(worker=worker):
        if death:
            fail(job, f"The worker {worker} {death}.", retry=True)
        else:
            hand_back(job)


def resend(queue: str) -> None:
    """If this worker is idle while jobs wait, their messages were lost, or a busy worker has
    reserved them. Only idle workers resend, so Redis does not fill up behind a long job."""
    if _running().filter(worker=worker_name()).exists():
        return
    waiting = waiting_on(queue).filter(heartbeat__lt=Now() - UNANSWERED_FOR)
    for job in waiting:
        if waiting.filter(pk=job.pk).update(heartbeat=Now()):
            _announce(job)


def waiting_on(queue: str) -> QuerySet[Job]:
    return Job.objects.filter(queue=queue, finished_at=None, state=Job.State.QUEUED).order_by("pk")


def storable(text: str) -> str:
    """An error may quote anything, and a database takes neither NUL nor half a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _running() -> QuerySet[Job]:
    return Job.objects.filter(finished_at=None, state=Job.State.RUNNING)


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(
        pk=job.pk, state=Job.State.RUNNING, attempt=job.attempt, worker=job.worker
    )


def _announce(job: Job) -> None:
    if not settings.REDIS_URL:
        return  # Local workers read the table.
    from annotation.jobs.broker import send

    try:
        send(job)
    except Exception as error:  # Whatever Redis says, the row is saved, and a worker resends it.
        message = "Redis is away, so job %s waits until it is back: %s"
        logger.warning(message, job.pk, error, extra={"job": job.pk})
