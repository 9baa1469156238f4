from django.db import models
from django.db.models import Q

from annotation.models.artifacts import Artifact
from annotation.models.studies import Reply, Study, System


class Score(models.Model):
    """A metric's value for one reply or, with no reply, for all of a system's replies."""

    system = models.ForeignKey(System, models.CASCADE, related_name="scores", db_index=False)
    reply = models.ForeignKey(
        Reply, models.CASCADE, null=True, blank=True, related_name="scores", db_index=False
    )
    metric = models.CharField(max_length=100)
    value = models.FloatField()
    n = models.PositiveIntegerField(default=1)  # replies behind the value
    signature = models.TextField()
    truncated = models.PositiveIntegerField(default=0)  # replies that a model read only in part
    missing = models.PositiveIntegerField(default=0)  # those that had the input, yet got no value

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("reply", "metric"), name="one_score_a_reply"),
            models.UniqueConstraint(
                fields=("system", "metric"), condition=Q(reply=None), name="one_score_a_system"
            ),
        )
        indexes = (models.Index(fields=("system", "metric"), name="scores_of_a_system"),)

    def __str__(self) -> str:
        return f"{self.metric} {self.value:.2f}"


class CachedScore(models.Model):
    """What a model-based metric gave, under a digest of its signature and its input."""

    key = models.CharField(max_length=64, primary_key=True)
    row = models.JSONField()

    def __str__(self) -> str:
        return self.key


class MetricChoices(models.Model):
    """The options that a study was scored with, so that replies added later get the same."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="+")
    options = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"metric options of {self.study}"


class UsrModel(Artifact):
    """Its digest is that of the examples it was trained on."""

    record = models.JSONField()

    class Meta:
        verbose_name = "USR model"


class StoredReport(models.Model):
    """The latest report, so that the dashboard never computes one inside a request."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="report")
    study_version = models.PositiveBigIntegerField()
    software_version = models.CharField(max_length=40)
    json = models.TextField()
    body = models.TextField()  # HTML, figures included
    bundle = models.BinaryField(null=True)  # made last, because it takes longest
    built_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"report of {self.built_at:%Y-%m-%d %H:%M}"
