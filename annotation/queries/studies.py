"""A study's rows, as the plain values that the lower layers work on."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import cast

from django.db.models import Q, QuerySet

from annotation.models import ImportedRow, Page, Reply, Score, Study
from annotation.models import Item as ItemRow
from annotation.queries.answers import answer_columns, answer_rows
from corpora.config import Design, StudyConfig
from corpora.errors import InputError
from corpora.items import ITEMS_A_PART, Item, ItemSet, Message, Role, System
from corpora.ratings_file import ReplyScores
from corpora.records import Row
from corpora.tables import Table
from metrics.automatic.registry import metric_label
from metrics.automatic.scoring import SystemScore, spread_over
from metrics.statistics.report import MetricInfo


def study_named(name: str) -> Study:
    if study := Study.objects.filter(name=name, storing=False).first():
        return study
    known = ", ".join(
        Study.objects.filter(storing=False).order_by("name").values_list("name", flat=True)[:20]
    )
    raise InputError(f"there is no study named {name} (studies: {known or 'none yet'})")


def config_of(study: Study) -> StudyConfig:
    systems = study.systems.order_by("pk")
    return StudyConfig.model_validate(
        {
            "title": study.title,
            "seed": study.seed,
            "protocol": study.protocol,
            "live": study.live,
            "metrics": study.metrics,
            "design": {name: getattr(study, name) for name in Design.model_fields},
            "exclude": study.exclusions,
            "systems": {system.name: system.role for system in systems},
            "criteria": study.criteria,
            "briefing": study.briefing,
            "chat": study.chat | {"systems": {s.name: s.spec for s in systems if s.spec}},
        }
    )


def items_of(study: Study, among: QuerySet[ItemRow] | None = None) -> list[Item]:
    replies: dict[int, dict[str, str]] = defaultdict(dict)
    rows = Reply.objects.filter(Q(system__study=study) if among is None else Q(item__in=among))
    rows = rows.order_by("system_id")
    for item_id, system, text in rows.values_list("item_id", "system__name", "text").iterator():
        replies[item_id][system] = text
    return [
        Item(
            id=item.name,
            context=tuple(Message(**message) for message in item.context),
            replies=replies[item.pk],
            references=tuple(item.references),
            dialogue=item.dialogue,
            grounding=item.grounding,
        )
        for item in (study.items if among is None else among).order_by("number").iterator()
    ]


def item_parts(study: Study) -> Iterator[ItemSet]:
    rows = study.systems.order_by("pk").values_list("name", "role", "provenance")
    systems = {name: System(cast(Role, role), provenance) for name, role, provenance in rows}
    for start in range(0, study.item_count, ITEMS_A_PART):
        among = study.items.filter(number__gte=start, number__lt=start + ITEMS_A_PART)
        yield ItemSet(items_of(study, among), systems)


def roles_in(study: Study) -> dict[str, Role]:
    return dict(study.systems.order_by("pk").values_list("name", "role"))  # type: ignore[arg-type]


def has_started(study: Study) -> bool:
    """From the first page on, a browser may hold answers that the server has not seen yet."""
    return Page.objects.filter(annotator__study=study).exists()


def rating_rows(
    study: Study, items: Collection[int] | None = None
) -> tuple[list[str], Iterator[Row]]:
    """The ratings table's columns and rows; or only the rows of some items."""
    if not study.imported:
        return answer_columns(study), answer_rows(study, items)
    rows = study.imported_rows if items is None else ImportedRow.objects.filter(item__in=items)
    found, columns = rows.order_by("pk").values_list("cells", flat=True), study.imported_columns
    return columns, (dict(zip(columns, cells, strict=True)) for cells in found.iterator())


def ratings_table(study: Study, items: Collection[int] | None = None) -> Table:
    return Table.of(study.name, *rating_rows(study, items))


def reply_ids(study: Study) -> dict[tuple[str, str], tuple[int, int]]:
    """By item and system name: the reply's id and the system's."""
    rows = Reply.objects.filter(system__study=study)
    fields = rows.values_list("item__name", "system__name", "pk", "system_id")
    return {(item, system): (pk, system_id) for item, system, pk, system_id in fields}


def reply_scores(study: Study) -> ReplyScores:
    """Only the metrics that are finished, so that no figure rests on half of the replies.

    For a metric of whole systems, each reply has its system's score.
    """
    finished = scored_metrics(study)
    scores: ReplyScores = {metric: {} for metric in finished}
    rows = Score.objects.filter(system__study=study, metric__in=scores, reply__isnull=False)
    fields = rows.order_by("reply_id").values_list(
        "metric", "reply__item__name", "system__name", "value"
    )
    for metric, item, system, value in fields.iterator():
        scores[metric][item, system] = value
    if of_systems := [metric for metric, values in scores.items() if not values]:
        keys = sorted((ids := reply_ids(study)), key=ids.__getitem__)
        for metric in of_systems:
            scores[metric] = spread_over(keys, finished[metric].systems)
    return scores


def system_scores(study: Study) -> QuerySet[Score]:
    return Score.objects.filter(system__in=study.systems.all(), reply=None)


def scored_metrics(study: Study) -> dict[str, MetricInfo]:
    found: dict[str, MetricInfo] = {}
    for score in system_scores(study).select_related("system").order_by("pk"):
        if score.metric not in found:
            by_reply = score.system.scores.filter(metric=score.metric, reply__isnull=False)
            signature = next(iter(by_reply.values_list("signature", flat=True)[:1]), None)
            found[score.metric] = MetricInfo(
                name=metric_label(score.metric), signature=signature or score.signature
            )
        found[score.metric].systems[score.system.name] = SystemScore(
            **{field: getattr(score, field) for field in SystemScore.model_fields}
        )
    return found


def metrics_under_way(study: Study) -> set[str]:
    return {job.arguments["metric"] for job in study.jobs.filter(kind="score", finished_at=None)}


def has_references(study: Study) -> bool:
    return study.items.exclude(references=[]).exists()
