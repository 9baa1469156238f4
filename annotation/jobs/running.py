"""Runs one job. Celery workers, local workers and commands all come through here."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from importlib import import_module

from django.db import DatabaseError, InterfaceError, OperationalError, connection

from annotation.actions import jobs
from annotation.jobs.log import JobLog
from annotation.models import Job
from corpora.errors import InputError
from corpora.progress import Progress, unwatched

# Imported only when one runs, so that nothing else pays for torch.
KINDS = {
    "train": "annotation.jobs.train",
    "generate": "annotation.jobs.generate",
    "add_system": "annotation.jobs.add_system",
    "part": "annotation.jobs.part",
    "tables": "annotation.jobs.tables",
    "chat": "annotation.jobs.chat",
    "self_chat": "annotation.jobs.simulate",
    "target_guided": "annotation.jobs.simulate",
    "extrinsic": "annotation.jobs.extrinsic",
    "score": "annotation.jobs.score",
    "train_usr": "annotation.jobs.train_usr",
    "report": "annotation.jobs.report",
}
HEARTBEAT_SECONDS = 2
_PATIENCE_SECONDS = 600
_MOST_ATTEMPTS = 20  # in case it is the job that brings the database down


logger = logging.getLogger(__name__)


class _NoLongerOursError(Exception):
    pass


def run_by_id(job_id: int) -> bool:
    """False when another worker has the job, as after a message that arrived twice."""
    if job := jobs.claim(job_id):
        logger.info("job %s started: %s", job.pk, job.title, extra={"job": job.pk})
        run(job)
    return job is not None


def run(job: Job, watch: Progress = unwatched) -> None:
    """Do a claimed job and record how it ended."""
    ended, lost = threading.Event(), threading.Event()
    log, about = JobLog(job), {"job": job.pk}
    log.write(f"attempt {job.attempt} started on {job.worker}")

    def progress(done: int, total: int, note: str) -> None:
        if lost.is_set():
            raise _NoLongerOursError
        job.done, job.total, job.note = done, total, note
        log.progress(done, total, note)
        watch(done, total, note)

    heart = threading.Thread(target=_beat, args=(job, ended, lost), daemon=True)
    heart.start()
    try:
        with log.listening():
            result = import_module(KINDS[job.kind]).perform(job, progress)
        log.write("finished")
        _patiently(partial(jobs.finish, job, result))
    except _NoLongerOursError:
        logger.info("job %s was cancelled or taken over", job.pk, extra=about)
    except InputError as error:
        log.write(f"failed: {error}")
        _patiently(partial(jobs.fail, job, str(error), retry=False))
    except SystemExit:
        jobs.hand_back(job)
        raise
    except Exception as error:
        logger.exception("job %s failed on attempt %s", job.pk, job.attempt, extra=about)
        log.write(traceback.format_exc().rstrip())
        if _lost_the_database(error) and job.attempt < _MOST_ATTEMPTS:
            _patiently(partial(jobs.hand_back, job))
        else:
            _patiently(partial(jobs.fail, job, f"{type(error).__name__}: {error}", retry=True))
    finally:
        ended.set()
        heart.join()


def _lost_the_database(error: Exception) -> bool:
    connected = connection.connection is not None and connection.is_usable()
    return isinstance(error, OperationalError | InterfaceError) and not connected


def _patiently(record: Callable[[], None]) -> None:
    """Hours of work must not be done again because the database was restarting at the end."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return record()
        except (OperationalError, InterfaceError):
            if time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(1)


def _beat(job: Job, ended: threading.Event, lost: threading.Event) -> None:
    while not ended.wait(HEARTBEAT_SECONDS):
        try:
            if not jobs.beat(job):
                lost.set()
        except (DatabaseError, InterfaceError) as error:
            logger.warning("job %s missed a heartbeat: %s", job.pk, error)
            connection.close()
    connection.close()
