"""Pages as the browser is told about them, for annotators and for a researcher's preview."""

import hashlib
from typing import Any

from django.utils.translation import gettext as _
from pydantic_core import to_json

from annotation.actions.chats import chat_state
from annotation.actions.entry import Exercise, Marks, practice_pages
from annotation.actions.pages import Offer
from annotation.models import Annotator, Page, Study
from annotation.protocols import protocol_of
from annotation.protocols.attention import CHECK_KEY
from annotation.protocols.grounding import shown_grounding
from annotation.protocols.material import opening_of
from annotation.queries.pages import material_of
from annotation.queries.prolific import exit_link

MAX_COMMENT = 2000
MAX_MESSAGE = 1000
MOST_BUTTONS = 11  # A longer scale is a number field.
TEMPLATE = "annotator/rate.html"

_DRAFT = ("answers", "comment", "flagged", "seconds")


def layout_of(study: Study) -> str:
    """Changes with whatever the server drew into the page, so that a stale page reloads."""
    briefing = study.briefing
    drawn = to_json([study.protocol, study.rubric, briefing.tags, briefing.ties])
    return hashlib.sha256(drawn).hexdigest()[:8]


def page_context(study: Study) -> dict[str, Any]:
    protocol = protocol_of(study)
    allowed = protocol.allowed(study)
    # For each answer: its value, the key that gives it, and what it means.
    choices = {"left": (1, _("The first")), "tie": (0, _("A tie")), "right": (2, _("The second"))}
    scales = [
        (c, [(v, *choices.get(v, (v, c.levels.get(v, "")))) for v in allowed[c.key]])
        for c in study.criteria
    ]
    return {
        "study": study,
        "protocol": protocol,
        "briefing": study.briefing,
        "layout": layout_of(study),
        "max_comment": MAX_COMMENT,
        "max_message": MAX_MESSAGE,
        "most_buttons": MOST_BUTTONS,
        "scales": scales,
    }


def offer_json(annotator: Annotator, offer: Offer) -> dict[str, Any]:
    study = annotator.study
    if isinstance(offer, str):
        end = {"page": None, "reason": offer}
        return end | ({"exit": link} if (link := exit_link(annotator, offer)) else {})
    page = _exercise(study, offer) if isinstance(offer, Exercise) else _page(annotator, offer)
    return {"page": page | {"layout": layout_of(study)}}


def feedback_json(marks: Marks) -> dict[str, Any]:
    return {
        key: [
            {
                "criterion": entry.criterion,
                "low": accepted[0],
                "high": accepted[-1],
                "right": right,
                "feedback": entry.feedback,
            }
            for entry, accepted, right in entries
        ]
        for key, entries in marks.items()
    }


def _page(annotator: Annotator, page: Page) -> dict[str, Any]:
    study, protocol = annotator.study, protocol_of(annotator.study)
    material = material_of(study, page)
    shown = protocol.shown(material, protocol.judged(material, study.chatting.turns))
    if check := page.attention:
        row = {"key": CHECK_KEY, "text": protocol.instruction(check["end"])}
        # In a chat the rows come and go, so it waits until the page can be submitted.
        if all(len(chat.answered) >= study.chatting.turns for chat in material.chats):
            shown["replies"].insert(check["place"], row)
    if study.live:
        shown["chats"] = [chat_state(study, chat) for chat in material.chats]
        shown["suggestion"] = opening_of(page.item.context)[1]
    most = study.most_pages - annotator.pages_skipped
    return {
        "id": page.pk,
        "number": page.number,
        "revision": page.revision,
        "done": annotator.pages_taken - 1,
        "most": min(study.quota or most, most),
        **shown,
        "grounding": shown_grounding(page.item.grounding, only_goal=not study.briefing.grounding),
        "draft": {name: getattr(page, name) for name in _DRAFT},
    }


def _exercise(study: Study, exercise: Exercise) -> dict[str, Any]:
    protocol, material = protocol_of(study), exercise.page.material
    return {
        "id": f"practice-{exercise.attempt}-{exercise.number}",
        "attempt": exercise.attempt,
        "done": exercise.number - 1,
        "most": len(practice_pages(study)),
        **protocol.shown(material, protocol.judged(material, 0)),
        "grounding": [],
        "draft": {"answers": {}, "comment": "", "flagged": False, "seconds": None},
    }
