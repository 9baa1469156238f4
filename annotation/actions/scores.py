from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import transaction

from annotation.actions.jobs import add_job, cancel
from annotation.actions.locking import in_turn, lock, mark_changed
from annotation.models import CachedScore, Job, MetricChoices, Reply, Score, Study
from annotation.queries.studies import (
    has_references,
    metrics_under_way,
    reply_ids,
    scored_metrics,
    system_scores,
)
from annotation.rows import Rows
from corpora.errors import InputError
from corpora.ratings_file import ReplyScores
from metrics.automatic.base import Key, ReplyValues, Row, in_chunks
from metrics.automatic.needs import REFERENCES
from metrics.automatic.registry import METRICS, check_names, entry_of, for_rubric
from metrics.automatic.scoring import SystemScore, Value, system_means

UPLOADED = "uploaded"

_SCORES, _SCORES_A_PART = Rows(Score), 10_000
_COLUMNS = ("reply_id", "system_id", "metric", "value", "signature", "truncated", "n", "missing")


@transaction.atomic
def request_scores(study: Study, metrics: Sequence[str]) -> list[Job]:
    """Add the metrics to the study, and queue a job for each that is neither done nor under way."""
    names = check_names(metrics)
    add_metrics(study, names)
    waiting = metrics_under_way(study)
    return [
        add_job(
            "score",
            f"Score {entry_of(name).label}",
            Job.Queue.GPU if entry_of(name).needs_model else Job.Queue.CPU,
            {"metric": name},
            study,
        )
        for name in unscored(study, names)
        if name not in waiting
    ]


@transaction.atomic
def add_metrics(study: Study, names: Sequence[str]) -> None:
    study.metrics = list(dict.fromkeys([*lock(study.pk).metrics, *names]))
    study.save(update_fields=["metrics"])


@transaction.atomic
def choose_options(study: Study, options: dict[str, Any]) -> None:
    choices, _ = MetricChoices.objects.get_or_create(study=lock(study.pk))
    choices.options |= options
    choices.save()


def unscored(study: Study, names: Sequence[str]) -> list[str]:
    """Those of the metrics that have no values yet. Without references, some never can."""
    done = scored_metrics(study)
    missing = [name for name in for_rubric(names, study.criteria) if name not in done]
    if missing and not has_references(study):
        return [name for name in missing if REFERENCES not in entry_of(name).needs]
    return missing


def save_reply_scores(
    ids: Mapping[Key, tuple[int, int]], metric: str, signature: str, values: Mapping[Key, Value]
) -> None:
    rows = [
        (*ids[key], metric, value, signature, int(truncated), 1, 0)
        for key, (value, truncated) in values.items()
        if value is not None
    ]
    for part in in_chunks(rows, _SCORES_A_PART):
        with in_turn():
            _SCORES.insert_all(_COLUMNS, part, " ON CONFLICT DO NOTHING")


@transaction.atomic
def finish_scores(
    study: Study, metric: str, scores: Mapping[str, SystemScore], replies: int | None = None
) -> None:
    """These rows mark the metric as finished, so they are saved last.

    They are not saved if the study no longer has that many `replies`. Whatever added to it has
    also queued a job.
    """
    lock(study.pk)
    if replies is not None and Reply.objects.filter(system__study=study).count() != replies:
        return
    system_scores(study).filter(metric=metric).delete()
    Score.objects.bulk_create(
        Score(system=system, metric=metric, **vars(scores[system.name]))
        for system in study.systems.order_by("pk")
        if system.name in scores
    )
    mark_changed(study)


@transaction.atomic
def drop_scores(study: Study, metric: str) -> None:
    lock(study.pk)
    Score.objects.filter(system__study=study, metric=metric).delete()
    mark_changed(study)


def outdate_scores(study: Study) -> None:
    """For when replies are added: scores by system no longer cover all. Those by reply hold."""
    for job in study.jobs.filter(kind="score", finished_at=None):
        cancel(job)
    system_scores(study).exclude(signature=UPLOADED).delete()
    mark_changed(study)


@transaction.atomic
def add_scores(study: Study, scores: ReplyScores, source: str) -> None:
    """Store a researcher's own metrics, replacing any uploaded before under the same names."""
    lock(study.pk)
    ids = reply_ids(study)
    for metric, values in scores.items():
        if metric in METRICS or metric in for_rubric(METRICS, study.criteria):
            raise InputError(f"Rejoinder computes {metric} itself; rename that column", source)
        if len(metric) > 50 or not metric.isprintable():
            raise InputError("a metric's name should be at most 50 printable characters", source)
        if strays := [key for key in values if key not in ids]:
            item, system = strays[0]
            raise InputError(f"the study has no reply from {system} for item {item}", source)
        drop_scores(study, metric)
        save_finished(study, metric, UPLOADED, values)


def save_finished(study: Study, metric: str, signature: str, values: ReplyValues) -> None:
    """Store values computed elsewhere. A system's score is the mean of its replies'."""
    save_reply_scores(reply_ids(study), metric, signature, {k: Value(v) for k, v in values.items()})
    finish_scores(study, metric, system_means(values, signature))


class ScoreCache:
    """Shared by all studies, files and workers. With `fresh`, it is written but not read."""

    def __init__(self, *, fresh: bool = False) -> None:
        self._fresh = fresh

    def load(self, keys: Collection[str]) -> dict[str, Row]:
        found: dict[str, Row] = {}
        for chunk in in_chunks([] if self._fresh else list(keys), 900):
            found.update(CachedScore.objects.filter(key__in=chunk).values_list("key", "row"))
        return found

    def save(self, rows: Mapping[str, Row]) -> None:
        CachedScore.objects.bulk_create(
            (CachedScore(key, row) for key, row in sorted(rows.items())),
            update_conflicts=True,
            unique_fields=["key"],
            update_fields=["row"],
            batch_size=2000,
        )
