from django.conf import settings
from django.db import models
from django.db.models import Q

from annotation.models.studies import Study

MAX_ATTEMPTS = 3


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Queue(models.TextChoices):
        # Training, generation and model-based metrics, whether or not the worker has a GPU.
        GPU = "gpu"
        CPU = "cpu"
        LIVE = "live"  # Chat, which must not wait behind either.

    kind = models.CharField(max_length=20)
    title = models.CharField(max_length=200)
    queue = models.CharField(max_length=10, choices=Queue)
    study = models.ForeignKey(Study, models.CASCADE, null=True, blank=True, related_name="jobs")
    # Who sees a job that belongs to no study. With none, the superusers do.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="jobs"
    )
    arguments = models.JSONField(default=dict, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0)
    last_attempt = models.PositiveIntegerField(default=MAX_ATTEMPTS)
    worker = models.CharField(max_length=200, blank=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    note = models.CharField(max_length=200, blank=True)
    error = models.TextField(blank=True)
    log = models.TextField(blank=True)
    result = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # The last sign of life: a worker's heartbeat or, while queued, the last message to Celery.
    heartbeat = models.DateTimeField()
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = (
            models.Index(fields=("queue", "id"), condition=Q(finished_at=None), name="unfinished"),
        )

    def __str__(self) -> str:
        return self.title


class Chunk(models.Model):
    """Part of a job's result, kept so that another attempt can carry on from it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="chunks", db_index=False)
    key = models.CharField(max_length=250)
    data = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("job", "key"), name="one_chunk_a_key"),)

    def __str__(self) -> str:
        return self.key


class Worker(models.Model):
    name = models.CharField(max_length=200, primary_key=True)  # as in Job.worker
    queue = models.CharField(max_length=10)
    cut_off = models.BooleanField(default=False)  # It cannot reach Redis.
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
