from collections.abc import Mapping, Sequence

from django.db import transaction

from annotation.actions.jobs import add_job
from annotation.actions.locking import lock, mark_changed
from annotation.models import Job, Score, Study
from annotation.queries.studies import has_references, metrics_under_way, reply_ids, scored_metrics
from corpora.errors import InputError
from corpora.ratings_file import ReplyScores
from metrics.automatic.registry import METRICS, check_names
from metrics.automatic.scoring import ReplyValues, SystemScore, system_means

UPLOADED = "uploaded"


@transaction.atomic
def request_scores(study: Study, metrics: Sequence[str]) -> list[Job]:
    """Add the metrics to the study, and queue a job for each that is neither done nor under way."""
    names = check_names(metrics)
    add_metrics(study, names)
    waiting = metrics_under_way(study)
    return [
        add_job(
            "score",
            f"Score {METRICS[name].label}",
            Job.Queue.GPU if METRICS[name].needs_model else Job.Queue.CPU,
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


def unscored(study: Study, names: Sequence[str]) -> list[str]:
    """Those of the metrics that have no values yet. Without references they never can."""
    done = scored_metrics(study)
    missing = [name for name in dict.fromkeys(names) if name not in done]
    return missing if missing and has_references(study) else []


def save_reply_scores(
    ids: Mapping[tuple[str, str], tuple[int, int]], metric: str, signature: str, values: ReplyValues
) -> None:
    Score.objects.bulk_create(
        (
            Score(
                reply_id=ids[key][0],
                system_id=ids[key][1],
                metric=metric,
                value=v,
                signature=signature,
            )
            for key, v in values.items()
        ),
        ignore_conflicts=True,
        batch_size=2000,
    )


@transaction.atomic
def save_system_scores(study: Study, metric: str, scores: Mapping[str, SystemScore]) -> None:
    """These rows mark the metric as finished, so they are saved last."""
    Score.objects.bulk_create(
        (
            Score(system=system, metric=metric, **vars(scores[system.name]))
            for system in study.systems.order_by("pk")
            if system.name in scores
        ),
        ignore_conflicts=True,
    )
    mark_changed(study)


@transaction.atomic
def add_scores(study: Study, scores: ReplyScores, source: str) -> None:
    """Store a researcher's own metrics, replacing any uploaded before under the same names."""
    lock(study.pk)
    ids = reply_ids(study)
    for metric, values in scores.items():
        if metric in METRICS:
            raise InputError(f"Rejoinder computes {metric} itself; rename that column", source)
        if len(metric) > 50 or not metric.isprintable():
            raise InputError("a metric's name should be at most 50 printable characters", source)
        if strays := [key for key in values if key not in ids]:
            item, system = strays[0]
            raise InputError(f"the study has no reply from {system} for item {item}", source)
        Score.objects.filter(system__study=study, metric=metric).delete()
        save_finished(study, metric, UPLOADED, values)


def save_finished(study: Study, metric: str, signature: str, values: ReplyValues) -> None:
    """Store values computed elsewhere. A system's score is the mean of its replies'."""
    save_reply_scores(reply_ids(study), metric, signature, values)
    save_system_scores(study, metric, system_means(values, signature))
