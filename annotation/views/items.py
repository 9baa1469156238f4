"""The item browser: replies, ratings, scores and comments side by side."""

from collections import Counter
from typing import Any, cast, get_args

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from annotation.models import Study
from annotation.protocols import protocol_of
from annotation.protocols.grounding import shown_grounding
from annotation.queries.access import study_for
from annotation.queries.items import RatedItem, rated_items
from annotation.queries.search import Only, find_items
from corpora.rubric import label_for
from metrics.automatic.registry import metric_label

_MOST_RATINGS_LISTED = 12


@require_safe
def item_list(request: HttpRequest, name: str) -> HttpResponse:
    study, text = study_for(request.user, name), request.GET.get("q", "")
    only = cast(Only, request.GET.get("only", "all"))
    page = Paginator(find_items(study, text, only), 10).get_page(request.GET.get("page"))
    context = {
        "study": study,
        "page": page,
        "text": text,
        "only": only,
        "choices": () if study.imported else get_args(Only),
        "items": [_laid_out(study, item) for item in rated_items(study, page)],
    }
    return render(request, "items.html", context)


def _laid_out(study: Study, item: RatedItem) -> dict[str, Any]:
    rated = (key for reply in item.replies for rating in reply.ratings for key in rating.values)
    labels = {c.key: c.label for c in study.criteria} or {key: label_for(key) for key in rated}
    counted_pairs = [pair for pair in item.comparisons if pair.status == "counted"]
    pairs = [
        (pair, [getattr(pair, pair.values[key], "tie") for key in labels]) for pair in counted_pairs
    ]
    questions = list(labels.values())
    labels = {} if protocol_of(study).pairwise else labels
    metrics = list(dict.fromkeys(metric for reply in item.replies for metric in reply.scores))
    rows = []
    for reply in item.replies:
        counted = [rating for rating in reply.ratings if rating.status == "counted"]
        listed = counted if 1 < len(counted) <= _MOST_RATINGS_LISTED else []
        rows.append(
            {
                "reply": reply,
                "tags": Counter(tag for rating in counted for tag in rating.tags).most_common(),
                "ratings": [
                    (reply.means.get(key), [(r.annotator, r.values[key]) for r in listed])
                    for key in labels
                ],
                "scores": [reply.scores.get(metric) for metric in metrics],
            }
        )
    return {
        "item": item,
        "grounding": shown_grounding(item.grounding),
        "heads": [*labels.values(), *map(metric_label, metrics)],
        "rows": rows,
        "pairs": pairs,
        "questions": questions,
        "raters": len(
            {
                r.annotator or n
                for x in item.replies
                for n, r in enumerate(x.ratings, 1)
                if r.status == "counted"
            }
            | {pair.annotator for pair in counted_pairs if pair.annotator}
        ),
    }
