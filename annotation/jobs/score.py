from typing import Any

from annotation.actions.scores import ScoreCache, drop_scores, finish_scores, save_reply_scores
from annotation.models import Job, Score, Study
from annotation.queries.scoring import inputs_of
from annotation.queries.studies import reply_ids, scored_metrics
from corpora.errors import InputError
from corpora.progress import Progress
from metrics.automatic.registry import metric_label
from metrics.automatic.scoring import Scores, Scoring, Value


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    score_study(Study.objects.get(jobs=job), job.arguments["metric"], progress)
    return {}


def score_study(study: Study, name: str, progress: Progress) -> None:
    if name not in scored_metrics(study):
        progress(0, 0, "loading")
        refresh_scores(study, Scoring(inputs_of(study, [name]), ScoreCache()), name, progress)


def refresh_scores(
    study: Study, scoring: Scoring, name: str, progress: Progress, *, fresh: bool = False
) -> Scores:
    """Only replies that have no score under the metric's present signature are scored."""
    signature, ids = scoring.signature(name), reply_ids(study)
    saved = Score.objects.filter(system__study=study, metric=name)
    if fresh or saved.exclude(reply=None).exclude(signature=signature).exists():
        drop_scores(study, name)
    rows = saved.exclude(reply=None).values_list(
        "reply__item__name", "system__name", "value", "truncated"
    )
    values = {(item, system): Value(value, bool(cut)) for item, system, value, cut in rows}
    for chunk in scoring.by_reply(name, progress, known=set(values)):
        save_reply_scores(ids, name, signature, chunk)
        values |= chunk
    found = scoring.by_system(name, values, progress)
    if not found.systems:
        system, cause = next(iter(found.undefined.items()))
        raise InputError(f"{metric_label(name)} scores no system. For {system}, {cause}")
    progress(1, 1, "")
    finish_scores(study, name, found.systems, sum(len(i.replies) for i in scoring.inputs.items))
    return found
