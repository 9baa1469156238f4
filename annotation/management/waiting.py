"""Sees a job through from the command line."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import transaction
from tqdm import tqdm

from annotation.actions import jobs
from annotation.jobs.running import run
from annotation.models import Job
from corpora.errors import InputError
from corpora.progress import Progress


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on standard error. Quick work shows none."""
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(desc=title, total=1, delay=2, mininterval=1, miniters=0, bar_format=layout) as bar:

        def show(done: int, total: int, note: str) -> None:
            bar.total = total or 1
            bar.set_postfix_str(note, refresh=False)
            bar.update(done - bar.n)

        yield show


def complete(kind: str, title: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Wait for a Celery worker when there is a broker; otherwise do the job in this process."""
    with transaction.atomic():
        job = jobs.add_job(kind, title, Job.Queue.GPU, arguments)
        ours = None if settings.REDIS_URL else jobs.claim(job.pk)
    try:
        with progress_bar(title) as show:
            while True:
                if ours:
                    run(ours, show)
                job.refresh_from_db()
                queued = job.state == Job.State.QUEUED
                show(
                    job.done, job.total, f"waiting for a {job.queue} worker" if queued else job.note
                )
                if job.finished_at:
                    break
                time.sleep(0.5)
                ours = None if settings.REDIS_URL else jobs.claim(job.pk)
    except KeyboardInterrupt:
        jobs.cancel(job)
        raise
    if job.state != Job.State.DONE:
        raise InputError(job.error or "the job was cancelled")
    return dict(job.result)
