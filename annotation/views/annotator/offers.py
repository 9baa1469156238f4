"""Pages as the browser is told about them, for annotators and for a researcher's preview."""

import hashlib
import json
from typing import Any

from annotation.actions.entry import Exercise, Marks
from annotation.actions.pages import Offer
from annotation.models import Annotator, Page, Study
from annotation.protocols import protocol_of
from annotation.protocols.answers import reply_key
from annotation.queries.prolific import exit_link

MAX_COMMENT = 2000
MOST_BUTTONS = 11  # A longer scale is a number field.


def layout_of(study: Study) -> str:
    """Changes with whatever the server drew into the page, so that a stale page reloads."""
    drawn = json.dumps([study.rubric, study.briefing.tags], sort_keys=True)
    return hashlib.sha256(drawn.encode()).hexdigest()[:8]


def page_context(study: Study) -> dict[str, Any]:
    return {
        "study": study,
        "briefing": study.briefing,
        "layout": layout_of(study),
        "max_comment": MAX_COMMENT,
        "most_buttons": MOST_BUTTONS,
        "scales": [(c, [(p, c.levels.get(p, "")) for p in c.points]) for c in study.criteria],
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
            entry.model_dump(include={"criterion", "low", "high", "feedback"}) | {"right": right}
            for entry, right in entries
        ]
        for key, entries in marks.items()
    }


def _page(annotator: Annotator, page: Page) -> dict[str, Any]:
    study = annotator.study
    most = study.item_count - annotator.pages_skipped
    return {
        "id": page.pk,
        "number": page.number,
        "revision": page.revision,
        "done": annotator.pages_taken - 1,
        "most": min(study.quota or most, most),
        **protocol_of(study).shown(study, page),
        "draft": {
            name: getattr(page, name) for name in ("answers", "comment", "flagged", "seconds")
        },
    }


def _exercise(study: Study, exercise: Exercise) -> dict[str, Any]:
    turns = exercise.page.context
    return {
        "id": f"practice-{exercise.attempt}-{exercise.number}",
        "attempt": exercise.attempt,
        "done": exercise.number - 1,
        "most": len(study.briefing.practice_pages),
        "context": [
            {"role": "user" if (len(turns) - index) % 2 else "assistant", "content": turn}
            for index, turn in enumerate(turns)
        ],
        "grounding": [],
        "replies": [
            {"key": reply_key(position), "text": text}
            for position, text in enumerate(exercise.page.replies, 1)
        ],
        "draft": {"answers": {}, "comment": "", "flagged": False, "seconds": None},
    }
