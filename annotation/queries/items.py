"""Items with everything that is known about them, for the item browser and the API."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from math import isnan
from statistics import fmean
from typing import Any

from pydantic import BaseModel, Field

from annotation.models import Item, Page, Reply, Score, Study
from annotation.protocols import protocol_of
from annotation.protocols.answers import TAGS
from annotation.queries.answers import answer_rows
from annotation.queries.search import remarked_pages
from annotation.queries.studies import ratings_table
from corpora.briefing import TAG_SEPARATOR
from corpora.errors import InputError
from corpora.ratings_file import ratings_from
from corpora.rubric import SIDES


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


class Comparison(BaseModel):
    annotator: str | None
    status: str
    left: str
    right: str
    values: dict[str, str]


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
    comparisons: list[Comparison]
    remarks: list[Remark]


def rated_items(study: Study, numbers: Iterable[int]) -> list[RatedItem]:
    items = list(study.items.filter(number__in=list(numbers)).order_by("number"))
    replies: dict[int, RatedReply] = {}
    by_item: dict[int, list[RatedReply]] = defaultdict(list)
    for row in Reply.objects.filter(item__in=items).select_related("system").order_by("system_id"):
        replies[row.pk] = RatedReply(system=row.system.name, role=row.system.role, text=row.text)
        by_item[row.item_id].append(replies[row.pk])
    for score in Score.objects.filter(reply__item__in=items).order_by("metric"):
        replies[score.reply_id or 0].scores[score.metric] = score.value

    remarks: dict[int, list[Remark]] = defaultdict(list)
    for page in (
        remarked_pages(study).filter(item__in=items).select_related("annotator").order_by("pk")
    ):
        name, skipped = page.annotator.pseudonym, page.status == Page.Status.SKIPPED
        remarks[page.item_id].append(
            Remark(annotator=name, comment=page.comment, flagged=page.flagged, skipped=skipped)
        )
    comparisons: dict[int, list[Comparison]] = defaultdict(list)
    for answer in answer_rows(study, [item.pk for item in items]):
        _add_answer(study, answer, by_item[answer["item_id"]], comparisons[answer["item_id"]])
    if study.imported and not protocol_of(study).pairwise:
        _add_imported(study, items, by_item)

    for reply in chain.from_iterable(by_item.values()):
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
            comparisons=comparisons[item.pk],
            remarks=remarks[item.pk],
        )
        for item in items
    ]


def _add_answer(
    study: Study, row: dict[str, Any], replies: list[RatedReply], comparisons: list[Comparison]
) -> None:
    def reply(system: str, role: str, text: str) -> RatedReply:
        """A live chat's replies are known only from its answers."""
        if not (same := [r for r in replies if (r.system, r.text) == (system, text)]):
            replies.append(RatedReply(system=system, role=role, text=text))
        return (same or replies)[-1]

    given = {"annotator": row["annotator"], "status": row["status"]}
    given["values"] = {criterion.key: row[criterion.key] for criterion in study.criteria}
    if "system" in row:
        tags = [tag for tag in row.get(TAGS, "").split(f"{TAG_SEPARATOR} ") if tag]
        reply(row["system"], row["role"], row["text"]).ratings.append(Rating(tags=tags, **given))
    else:
        for side in SIDES:
            reply(row[side], row[f"{side}_role"], row[f"{side}_text"])
        comparisons.append(Comparison(left=row["left"], right=row["right"], **given))


def _add_imported(study: Study, items: list[Item], by_item: dict[int, list[RatedReply]]) -> None:
    try:
        ratings = ratings_from(ratings_table(study, [item.pk for item in items]), study.criteria)
    except InputError:  # With no rubric, these few rows may hold no number at all.
        return
    replies = {(item.name, reply.system): reply for item in items for reply in by_item[item.pk]}
    for row, key in enumerate(zip(ratings.item, ratings.system, strict=True)):
        values = {c: None if isnan(v[row]) else v[row] for c, v in ratings.values.items()}
        name = ratings.annotator[row] if ratings.annotator else None
        replies[key].ratings.append(Rating(annotator=name, status="counted", values=values))
