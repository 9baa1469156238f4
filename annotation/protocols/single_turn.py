"""Each reply to one context is rated on every criterion."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import Any

from annotation.models import Page, Reply, Study
from annotation.protocols.answers import TAGS, Answers, check_answers, reply_key
from annotation.protocols.attention import instruction, is_followed
from annotation.protocols.base import Protocol
from annotation.protocols.grounding import shown_grounding
from annotation.protocols.ordering import balanced_order
from corpora.briefing import TAG_SEPARATOR

_BEFORE = ("item", "system", "annotator")
_AFTER = (
    *("dialogue", "page", "reply", "position", "seconds", "status"),
    *("role", "common", "revision", "text", "comment", "flagged", "attention"),
)
_ATTENTION = {None: None, True: "passed", False: "failed"}
_PAGES_AT_ONCE = 500


def _check_key(page: Page) -> str:
    return reply_key(len(page.order) + 1)


class SingleTurn(Protocol):
    template = "annotator/rate.html"

    def order(self, study: Study, item_id: int, row: int) -> list[list[int]]:
        found = Reply.objects.filter(item_id=item_id).order_by("system_id")
        replies = list(found.values_list("pk", "text"))
        seed = f"{study.seed}/{study.name}"
        by_text = defaultdict(list)
        for place, index in enumerate(balanced_order(len(replies), row, seed)):
            by_text[replies[index][1]].append((place, replies[index][0]))
        # A shared text takes any one of its places. Always the first would move it up the page.
        rng = Random(f"{seed}/shared/{row}")
        placed = [(rng.choice(g)[0], sorted(pk for _, pk in g)) for g in by_text.values()]
        return [ids for _, ids in sorted(placed)]

    def shown(self, study: Study, page: Page) -> dict[str, Any]:
        texts = dict(Reply.objects.filter(item_id=page.item_id).values_list("pk", "text"))
        replies = [
            {"key": reply_key(position), "text": texts[ids[0]]}
            for position, ids in enumerate(page.order, 1)
        ]
        if check := page.attention:
            replies.insert(check["place"], {"key": _check_key(page), "text": instruction(check)})
        return {
            "context": [{"role": m["role"], "content": m["content"]} for m in page.item.context],
            "grounding": shown_grounding(page.item.grounding) if study.briefing.grounding else [],
            "replies": replies,
        }

    def check(self, study: Study, page: Page, answers: object, *, whole: bool) -> Answers:
        return check_answers(study, len(page.order) + bool(page.attention), answers, whole=whole)

    def attentive(self, study: Study, page: Page) -> bool:
        return is_followed(study, page.attention or {}, page.answers[_check_key(page)])

    def columns(self, study: Study) -> list[str]:
        optional = {TAGS: study.briefing.tags, "simulated": study.simulated}
        criteria = (criterion.key for criterion in study.criteria)
        return [*_BEFORE, *criteria, *_AFTER, *(name for name in optional if optional[name])]

    def rows(self, study: Study) -> Iterator[dict[str, Any]]:
        systems = {system.pk: system for system in study.systems.all()}
        submitted = Page.objects.filter(
            annotator__study=study, annotator__withdrawn_at=None, submitted_at__isnull=False
        )
        pages = (
            submitted.order_by("item__number", "annotator_id")
            .values(
                *("pk", "order", "answers", "seconds", "status", "revision", "comment", "item_id"),
                *("item__name", "item__number", "item__dialogue", "annotator__pseudonym"),
                *("flagged", "attentive"),
            )
            .iterator(_PAGES_AT_ONCE)
        )
        while chunk := list(islice(pages, _PAGES_AT_ONCE)):
            found = Reply.objects.filter(item_id__in={page["item_id"] for page in chunk})
            replies = {row[0]: row[1:] for row in found.values_list("pk", "system_id", "text")}
            for page in chunk:
                shared = {
                    "item": page["item__name"],
                    "annotator": page["annotator__pseudonym"],
                    "dialogue": page["item__dialogue"],
                    "page": page["pk"],
                    "common": page["item__number"] < study.common,
                    "simulated": study.simulated,
                    "flagged": page["flagged"],
                    "attention": _ATTENTION[page["attentive"]],
                    **{key: page[key] for key in ("seconds", "status", "revision", "comment")},
                }
                for position, ids in enumerate(page["order"], 1):
                    ratings = page["answers"][reply_key(position)]
                    for system_id, text in (replies[pk] for pk in ids):
                        yield {
                            **shared,
                            **ratings,
                            TAGS: f"{TAG_SEPARATOR} ".join(ratings.get(TAGS, ())),
                            "system": systems[system_id].name,
                            "role": systems[system_id].role,
                            "reply": ids[0],
                            "position": position,
                            "text": text,
                        }
