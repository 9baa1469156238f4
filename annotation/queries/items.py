"""Items with everything that is known about them, for the item browser and the API."""

from collections import defaultdict
from collections.abc import Iterable
from math import isnan
from statistics import fmean
from typing import Any, Literal

from django.db.models import Exists, OuterRef, Q, QuerySet
from pydantic import BaseModel, Field

from annotation.models import Item, Page, Reply, Score, Study
from annotation.protocols.answers import TAGS, reply_key
from annotation.queries.studies import ratings_table
from corpora.ratings_file import ratings_from

Only = Literal["all", "rated", "unrated", "commented", "flagged"]


class Rating(BaseModel):
    annotator: str | None
    status: str
    values: dict[str, float | None]
    tags: list[str] = []


class RatedReply(BaseModel):
    system: str
    role: str
    text: str
    ratings: list[Rating] = []
    means: dict[str, float] = Field(default={}, description="by criterion, of counted ratings")
    scores: dict[str, float] = {}


class Remark(BaseModel):
    annotator: str
    comment: str
    flagged: bool
    skipped: bool


class RatedItem(BaseModel):
    id: str
    number: int
    dialogue: str
    context: list[dict[str, str]]
    references: list[str]
    grounding: dict[str, Any]
    replies: list[RatedReply]
    remarks: list[Remark]


def find_items(study: Study, text: str = "", only: Only = "all") -> QuerySet[Item]:
    items, pages = study.items.order_by("number"), _finished().filter(item=OuterRef("pk"))
    if text := text.strip().replace("\0", "")[:200]:
        replies = Reply.objects.filter(item=OuterRef("pk"), text__icontains=text)
        commented = Exists(pages.filter(comment__icontains=text))
        items = items.filter(Q(words__contains=text.casefold()) | Exists(replies) | commented)
    if only == "unrated":
        return items.exclude(Exists(pages.filter(status=Page.Status.COUNTED)))
    conditions = {
        "rated": Q(status=Page.Status.COUNTED),
        "commented": ~Q(comment=""),
        "flagged": Q(flagged=True) | Q(status=Page.Status.SKIPPED),
    }
    return items.filter(Exists(pages.filter(conditions[only]))) if only in conditions else items


def rated_items(study: Study, items: Iterable[Item]) -> list[RatedItem]:
    items = list(items)
    replies: dict[int, RatedReply] = {}
    by_item: dict[int, list[RatedReply]] = defaultdict(list)
    for row in Reply.objects.filter(item__in=items).select_related("system").order_by("system_id"):
        replies[row.pk] = RatedReply(system=row.system.name, role=row.system.role, text=row.text)
        by_item[row.item_id].append(replies[row.pk])
    for score in Score.objects.filter(reply__item__in=items).order_by("metric"):
        replies[score.reply_id or 0].scores[score.metric] = score.value

    remarks: dict[int, list[Remark]] = defaultdict(list)
    for page in _finished().filter(item__in=items).select_related("annotator").order_by("pk"):
        name, skipped = page.annotator.pseudonym, page.status == Page.Status.SKIPPED
        if page.comment or page.flagged or skipped:
            remarks[page.item_id].append(
                Remark(annotator=name, comment=page.comment, flagged=page.flagged, skipped=skipped)
            )
        for position, ids in enumerate([] if skipped else page.order, 1):
            values = dict(page.answers[reply_key(position)])
            tags = values.pop(TAGS, [])
            rating = Rating(annotator=name, status=page.status, values=values, tags=tags)
            for pk in ids:
                replies[pk].ratings.append(rating)
    if study.imported:
        _add_imported(study, {(i.name, r.system): r for i in items for r in by_item[i.pk]})

    for reply in replies.values():
        counted = [r.values for r in reply.ratings if r.status == Page.Status.COUNTED]
        for key in counted[0] if counted else ():
            if known := [value for values in counted if (value := values[key]) is not None]:
                reply.means[key] = fmean(known)
    return [
        RatedItem(
            id=item.name,
            number=item.number,
            dialogue=item.dialogue,
            context=[{"role": m["role"], "content": m["content"]} for m in item.context],
            references=item.references,
            grounding=item.grounding,
            replies=by_item[item.pk],
            remarks=remarks[item.pk],
        )
        for item in items
    ]


def _finished() -> QuerySet[Page]:
    return Page.objects.filter(annotator__withdrawn_at=None).exclude(status=Page.Status.OPEN)


def _add_imported(study: Study, replies: dict[tuple[str, str], RatedReply]) -> None:
    ratings = ratings_from(ratings_table(study), study.criteria)
    for row, key in enumerate(zip(ratings.item, ratings.system, strict=True)):
        if key in replies:
            values = {c: None if isnan(v[row]) else v[row] for c, v in ratings.values.items()}
            name = ratings.annotator[row] if ratings.annotator else None
            replies[key].ratings.append(Rating(annotator=name, status="counted", values=values))
