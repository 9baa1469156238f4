"""Computing a study's metrics, and uploading one's own."""

from typing import Any

from django.http import HttpRequest

from annotation.actions import scores
from annotation.actions.locking import check_hosted
from annotation.actions.uploads import staged_briefly
from annotation.models import Study
from annotation.queries.access import researcher
from annotation.queries.studies import metrics_under_way, scored_metrics
from annotation.views.actions import study_action
from corpora.errors import InputError
from corpora.ratings_file import read_scores
from metrics.automatic.registry import METRICS, for_rubric, metric_label


def metrics_context(study: Study) -> dict[str, Any]:
    scored, waiting = scored_metrics(study), metrics_under_way(study)
    return {
        "scored": scored.values(),
        "waiting": sorted(map(metric_label, waiting)),
        "unscored": {
            name: entry
            for name, entry in METRICS.items()
            if {*for_rubric([name], study.criteria)} - {*scored, *waiting}
        },
    }


@study_action("study", "metrics")
def compute(request: HttpRequest, study: Study) -> None:
    check_hosted(study)
    if not scores.request_scores(study, request.POST.getlist("metric")):
        raise InputError("there is nothing new to compute, or no item has a reference")


@study_action("study", "metrics")
def upload(request: HttpRequest, study: Study) -> str:
    with staged_briefly(researcher(request), request.FILES.getlist("scores")) as staged:
        found = read_scores(staged.only_file)
        scores.add_scores(study, found, staged.only_file.name)
    return f"Added {', '.join(found)}. The report now includes it."
