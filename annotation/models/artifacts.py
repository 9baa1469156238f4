from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models


class Artifact(models.Model):
    name = models.CharField(max_length=120, unique=True)
    digest = models.CharField(max_length=64)
    location = models.CharField(max_length=200)  # within the folder that all workers share
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> Path:
        return Path(settings.ARTIFACTS, self.location)


class Corpus(Artifact):
    class Meta:
        verbose_name_plural = "corpora"


class Checkpoint(Artifact):
    record = models.JSONField()

    @property
    def summary(self) -> dict[str, Any]:
        """The record without its loss curve."""
        return {key: value for key, value in self.record.items() if key != "curve"}
