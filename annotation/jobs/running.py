"""Runs one job. Celery workers, local workers and commands all come through here."""

import logging
import threading
import traceback
from collections.abc import Callable
from importlib import import_module

from django.db import DatabaseError, InterfaceError, connection

from annotation.actions import jobs
from annotation.jobs.log import JobLog
from annotation.models import Job
from corpora.errors import InputError

# Imported only when one runs, so that nothing else pays for torch.
KINDS = {
    "train": "annotation.jobs.train",
    "generate": "annotation.jobs.generate",
    "add_system": "annotation.jobs.add_system",
    "tables": "annotation.jobs.tables",
    "chat": "annotation.jobs.chat",
    "score": "annotation.jobs.score",
    "train_usr": "annotation.jobs.train_usr",
    "report": "annotation.jobs.report",
}
HEARTBEAT_SECONDS = 2

Progress = Callable[[int, int, str], None]

logger = logging.getLogger(__name__)


class _NoLongerOursError(Exception):
    pass


def run_by_id(job_id: int) -> bool:
    """False when another worker has the job, as after a message that arrived twice."""
    if job := jobs.claim(job_id):
        logger.info("job %s started: %s", job.pk, job.title)
        run(job)
    return job is not None


def run(job: Job, watch: Progress = lambda done, total, note: None) -> None:
    """Do a claimed job and record how it ended."""
    ended, lost = threading.Event(), threading.Event()
    log = JobLog(job)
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
        jobs.finish(job, result)
    except _NoLongerOursError:
        logger.info("job %s was cancelled or taken over", job.pk)
    except InputError as error:
        log.write(f"failed: {error}")
        jobs.fail(job, str(error), retry=False)
    except SystemExit:
        jobs.hand_back(job)
        raise
    except Exception as error:
        logger.exception("job %s failed on attempt %s", job.pk, job.attempt)
        log.write(traceback.format_exc().rstrip())
        jobs.fail(job, f"{type(error).__name__}: {error}", retry=True)
    finally:
        ended.set()
        heart.join()


def _beat(job: Job, ended: threading.Event, lost: threading.Event) -> None:
    while not ended.wait(HEARTBEAT_SECONDS):
        try:
            if not jobs.beat(job):
                lost.set()
        except (DatabaseError, InterfaceError) as error:
            logger.warning("job %s missed a heartbeat: %s", job.pk, error)
            connection.close()
    connection.close()
