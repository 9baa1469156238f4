"""The Celery app. A message says only which job row to try."""

from celery import Celery
from kombu import Connection

from annotation.jobs.running import run_by_id
from annotation.models import Job

TASK = "rejoinder.run_job"

app = Celery("rejoinder")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.task(name=TASK)(run_by_id)


def send(job: Job) -> None:
    # No retries: a request must not wait for Redis, and an idle worker sends the job again.
    with _connection() as connection:
        app.send_task(
            TASK, (job.pk,), queue=str(job.queue), connection=connection, ignore_result=True
        )


def reachable() -> bool:
    try:
        with _connection() as connection:
            connection.connect()
    except Exception:  # kombu passes some of Redis's errors on as they are.
        return False
    return True


def _connection() -> Connection:
    # A Redis that hangs must not hang its caller. A worker's own connection waits by design.
    return app.connection_for_write(transport_options={"max_retries": 0, "socket_timeout": 2})
