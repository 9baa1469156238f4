"""The table of a study's answers: ratings, or comparisons."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations, groupby
from typing import NamedTuple

import orjson
from django.db.models import Count, Q

from annotation.models import Page, Reply, Study, Turn
from annotation.protocols import protocol_of
from annotation.protocols.answers import TAGS
from annotation.protocols.base import Row
from annotation.protocols.comparing import TIE
from annotation.protocols.material import Judged, Material, Shown, stored_texts
from annotation.rows import fetch
from corpora.items import ITEMS_A_PART

_ATTENTION = {None: None, True: "passed", False: "failed"}


_STRETCH = "item.study_id = %s AND item.number >= %s AND item.number < %s"
_PAGES = """
    SELECT page.id, item_id, name, dialogue, pseudonym, CAST("order" AS TEXT),
        CAST(answers AS TEXT), page.number, attentive, seconds, status, revision, comment,
        flagged, round
    FROM annotation_item item
    JOIN annotation_page page ON item_id = item.id
    JOIN annotation_annotator annotator ON annotator.id = annotator_id
    WHERE {among} AND submitted_at IS NOT NULL AND withdrawn_at IS NULL
    ORDER BY item.number, annotator_id, page.id"""
_REPLIES = """
    SELECT reply.id, system_id, text
    FROM annotation_item item JOIN annotation_reply reply ON item_id = item.id
    WHERE {among} AND EXISTS (SELECT 1 FROM annotation_page WHERE item_id = item.id)"""


class _Page(NamedTuple):
    id: int
    item_id: int
    name: str
    dialogue: str
    pseudonym: str
    order: str
    answers: str
    number: int
    attentive: bool | None
    seconds: float | None
    status: str
    revision: int
    comment: str
    flagged: bool
    round: int | None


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
    """From every submitted page of those who have not withdrawn. For `items`, with `item_id`."""
    protocol, blank = protocol_of(study), dict.fromkeys(answer_columns(study))
    systems = {system.pk: (system.name, system.role) for system in study.systems.all()}
    unasked = {"": {criterion.key: TIE for criterion in study.criteria}}
    blank |= {"simulated": True} if study.simulated else {}
    for page, material in _pages(study, items):
        # Every live chat is a dialogue of its own.
        name = f"{page.name}/{page.id}" if study.live else page.name
        shared = blank | {
            "item": name,
            "annotator": page.pseudonym,
            "dialogue": name if study.live else page.dialogue,
            "page": page.id,
            "seconds": page.seconds,
            "status": page.status,
            "common": page.number <= study.common_pages,
            "revision": page.revision,
            "comment": page.comment,
            "flagged": bool(page.flagged),
            "attention": _ATTENTION[page.attentive],
        }
        if study.budget:
            shared["round"] = page.round
        if items is not None:
            shared["item_id"] = page.item_id
        answers = orjson.loads(page.answers) | unasked
        yield from protocol.rows(protocol.judged(material, 0), answers, shared, systems)
    if protocol.pairwise and not study.live and items is None:
        for about, pair in _identical_pairs(study):
            yield from protocol.rows([pair] * study.overlap, unasked, blank | about, systems)


def _pages(study: Study, items: Collection[int] | None) -> Iterator[tuple[_Page, Material]]:
    """By item, a stretch of items at a time, so that nothing large is sorted or held."""
    if items is not None:
        stretches = [(f"item.id IN ({', '.join(['%s'] * len(items))})", [*items])] if items else []
    else:
        starts = range(0, study.item_count, ITEMS_A_PART)
        stretches = [(_STRETCH, [study.pk, start, start + ITEMS_A_PART]) for start in starts]
    for among, values in stretches:
        pages = list(map(_Page._make, fetch(_PAGES.format(among=among), *values)))
        if pages and study.live:
            yield from _with_chats(study, pages)
        elif pages:
            rows = fetch(_REPLIES.format(among=among), *values)
            replies = {pk: (system, text) for pk, system, text in rows}
            for page in pages:
                yield page, Material([], stored_texts(orjson.loads(page.order), replies))


def _with_chats(study: Study, pages: list[_Page]) -> Iterator[tuple[_Page, Material]]:
    turns, chats = defaultdict(list), protocol_of(study).chats
    on_items = Turn.objects.filter(page__item__in={page.item_id for page in pages})
    for turn in on_items.order_by("number"):
        turns[turn.page_id].append(turn)
    return ((p, Material([], chats=chats(orjson.loads(p.order), turns[p.id]))) for p in pages)


def _identical_pairs(study: Study) -> Iterator[tuple[Row, Judged]]:
    """Ties that nobody is asked about. They are given `overlap` times each, like any other pair.

    While the study runs, the same share of them is given as of the others has been judged. All of
    them at once would make systems look more alike than they are.
    """
    slots = study.slots.filter(rank__gte=0).aggregate(
        n=Count("pk"), filled=Count("pk", Q(filled=True))
    )
    replies = Reply.objects.filter(item__study=study).order_by("item__number", "system_id")
    fields = ("item__name", "item__dialogue", "item__number", "text", "system_id")
    found = []
    for (name, dialogue, number), rows in groupby(
        replies.values_list(*fields).iterator(), lambda row: row[:3]
    ):
        about = {"item": name, "dialogue": dialogue, "common": number < study.common}
        by_text = defaultdict(list)
        for *_, text, system in rows:
            by_text[text].append(Shown([system], text))
        found += [
            (about | {"status": Page.Status.COUNTED.value}, Judged("", pair))
            for alike in by_text.values()
            for pair in combinations(alike, 2)
        ]
    return iter(found[: len(found) * slots["filled"] // slots["n"]] if slots["n"] else found)
