"""The table of a study's answers: ratings, or comparisons."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, islice
from typing import Any

from django.db.models import Count, Q

from annotation.models import Page, Reply, Study, System, Turn
from annotation.protocols import protocol_of
from annotation.protocols.answers import TAGS
from annotation.protocols.base import Row
from annotation.protocols.comparing import TIE
from annotation.protocols.material import Judged, Material, Shown, stored_texts

_ATTENTION = {None: None, True: "passed", False: "failed"}
_AS_STORED = ("seconds", "status", "revision", "comment", "flagged", "round")
_PAGES_AT_ONCE = 500


def answer_columns(study: Study) -> list[str]:
    protocol = protocol_of(study)
    optional = {
        "step": study.live and not protocol.whole_dialogue,
        "round": study.budget,
        TAGS: study.briefing.tags,
        "simulated": study.simulated,
    }
    own = protocol.columns([criterion.key for criterion in study.criteria])
    return [*own, "flagged", "attention", *(name for name in optional if optional[name])]


def answer_rows(study: Study, items: Collection[int] | None = None) -> Iterator[Row]:
    """From every submitted page of those who have not withdrawn. Rows also have an `item_id`."""
    protocol, systems = protocol_of(study), study.systems.in_bulk()
    ties = {criterion.key: TIE for criterion in study.criteria}
    for page, material in _pages(study, items):
        # Every live chat is a dialogue of its own, and each of its turns an item.
        name = f"{page['item__name']}/{page['pk']}" if study.live else page["item__name"]
        shared = {
            "item": name,
            "item_id": page["item_id"],
            "annotator": page["annotator__pseudonym"],
            "dialogue": name if study.live else page["item__dialogue"],
            "page": page["pk"],
            "common": page["number"] <= study.common_pages,
            "simulated": study.simulated,
            "attention": _ATTENTION[page["attentive"]],
            **{key: page[key] for key in _AS_STORED},
        }
        for position, judged in enumerate(protocol.judged(material, 0), 1):
            if judged.step:
                shared |= {"item": f"{name}/{judged.step}", "step": judged.step}
            for row in protocol.rows(
                judged, position, page["answers"].get(judged.key, ties), systems
            ):
                yield shared | row
    if protocol.pairwise and not study.live and items is None:
        yield from _identical_pairs(study, systems, ties)


def _pages(study: Study, items: Collection[int] | None) -> Iterator[tuple[Row, Material]]:
    found = Page.objects.filter(
        annotator__study=study, annotator__withdrawn_at=None, submitted_at__isnull=False
    )
    pages = (
        (found if items is None else found.filter(item__in=items))
        .order_by("item__number", "annotator_id", "pk")
        .values(
            *("pk", "order", "answers", "number", "attentive", "item_id", *_AS_STORED),
            *("item__name", "item__dialogue", "annotator__pseudonym"),
        )
        .iterator(_PAGES_AT_ONCE)
    )
    while chunk := list(islice(pages, _PAGES_AT_ONCE)):
        yield from _with_material(study, chunk)


def _with_material(study: Study, pages: list[Any]) -> Iterator[tuple[Row, Material]]:
    if study.live:
        turns = defaultdict(list)
        for turn in Turn.objects.filter(page__in=[p["pk"] for p in pages]).order_by("number"):
            turns[turn.page_id].append(turn)
        chats = protocol_of(study).chats
        return ((p, Material([], chats=chats(p["order"], turns[p["pk"]]))) for p in pages)
    found = Reply.objects.filter(item_id__in={page["item_id"] for page in pages})
    replies = {row[0]: row[1:] for row in found.values_list("pk", "system_id", "text")}
    return ((page, Material([], stored_texts(page["order"], replies))) for page in pages)


def _identical_pairs(study: Study, systems: Mapping[int, System], ties: Row) -> Iterator[Row]:
    """Ties that nobody is asked about, `overlap` times each, like any other pair.

    While the study runs, the same share of them is given as of the others has been judged. All of
    them at once would make systems look more alike than they are.
    """
    slots = study.slots.filter(rank__gte=0).aggregate(
        n=Count("pk"), filled=Count("pk", Q(filled=True))
    )
    by_text: dict[tuple[str, str, int, str], list[int]] = defaultdict(list)
    replies = Reply.objects.filter(system__study=study).order_by("item__number", "system_id")
    fields = ("item__name", "item__dialogue", "item__number", "text", "system_id")
    for name, dialogue, number, text, system in replies.values_list(*fields).iterator():
        by_text[name, dialogue, number, text].append(system)
    pairs = [(*key, pair) for key, ids in by_text.items() for pair in combinations(ids, 2)]
    due = len(pairs) * slots["filled"] // slots["n"] if slots["n"] else len(pairs)
    for name, dialogue, number, text, pair in pairs[:due]:
        shared = {"item": name, "dialogue": dialogue, "status": Page.Status.COUNTED.value}
        shared |= {"common": number < study.common, "simulated": study.simulated}  # type: ignore[dict-item]
        judged = Judged("", [Shown([system], text) for system in pair])
        for row in protocol_of(study).rows(judged, 1, ties, systems):
            yield from [shared | row] * study.overlap
