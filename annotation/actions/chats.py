"""An annotator's messages in a live chat, and the replies that a worker saves."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.actions import pages
from annotation.actions.jobs import add_job
from annotation.actions.locking import in_turn
from annotation.models import Annotator, Job, Page, Study, System, Turn
from annotation.protocols import protocol_of
from annotation.protocols.material import Chat, Material
from annotation.protocols.ordering import balanced_order
from annotation.queries.pages import material_of
from corpora.errors import InputError

_LATENCIES_KEPT = 20
_MARGIN = 1.5


@in_turn()
def say(
    annotator: Annotator, page_id: int, chat: int, number: int, text: str, work: pages.Work
) -> Page:
    """Repeating a message changes nothing, except that a reply which failed is asked for again."""
    pages.save_draft(annotator, page_id, work)
    study, page = annotator.study, annotator.pages.get(pk=page_id)
    material = material_of(study, page)
    if chat >= len(material.chats) or page.status != Page.Status.OPEN:
        raise InputError(_("This page has no such chat."))
    if study.state == Study.State.CLOSED or annotator.left_out:
        raise InputError(_("This chat has ended."))
    turns = material.chats[chat].turns
    if number > len(turns):
        _add_turn(study, page, material, chat, number, text)
    elif not _is_stuck(study, turns[number - 1]):
        if turns[number - 1].message != text:
            raise pages.ConflictError(_("Another message was sent in its place."), page.revision)
        return page
    else:
        page.turns.filter(chat=chat, number=number).update(message=text, shown_at=None)
    study.jobs.filter(kind="chat", state=Job.State.DONE).delete()
    add_job("chat", "Reply in a chat", Job.Queue.LIVE, {}, study)
    return page


def chat_state(study: Study, chat: Chat) -> dict[str, object]:
    """For the browser. `number` is the message that it may send next, or again."""
    limits, last = study.chatting, chat.turns[-1] if chat.turns else None
    state = "open" if len(chat.turns) < limits.most_turns else "ended"
    if last and _is_stuck(study, last):
        state = "failed"
    elif last and not last.is_due:
        state = "waiting"
    return {
        "state": state,
        "number": len(chat.answered) + 1,
        "needed": max(limits.turns - len(chat.answered), 0),
        "message": last.message if last and state == "failed" else "",
    }


@transaction.atomic
def save_replies(
    study: Study,
    replies: Mapping[Turn, list[str]],
    latencies: Mapping[System, float],
    started: datetime,
) -> None:
    """All systems of a study seem to take the same time: as long as the slowest usually needs."""
    for system, seconds in latencies.items():
        system.latencies = [*system.latencies, round(seconds, 3)][-_LATENCIES_KEPT:]
        System.objects.filter(pk=system.pk).update(latencies=system.latencies)
    usual = max(map(_usual_worst, study.systems.values_list("latencies", flat=True)))
    pace = max(study.chatting.seconds, _MARGIN * usual * max(len(t.systems) for t in replies))
    beats = max(math.ceil((timezone.now() - started).total_seconds() / pace), 1)
    for turn, texts in replies.items():
        unanswered = Turn.objects.filter(pk=turn.pk, message=turn.message, shown_at=None)
        unanswered.update(replies=texts, shown_at=started + timedelta(seconds=beats * pace))


def _add_turn(
    study: Study, page: Page, material: Material, chat: int, number: int, text: str
) -> None:
    protocol, own = protocol_of(study), material.chats[chat]
    if number != len(own.answered) + 1:
        raise pages.ConflictError(_("The last message has no reply yet."), page.revision)
    if number > study.chatting.most_turns:
        raise InputError(_("This chat has ended."))
    for judged in protocol.judged(material, 0):
        if judged.key and judged.step == number - 1:
            answers = page.answers.get(judged.key, {})
            if any(criterion.key not in answers for criterion in study.criteria):
                raise InputError(_("Judge the last reply before you send another message."))
            kept = protocol.kept(study, answers, f"{study.seed}/{page.pk}/{number}")
            page.turns.filter(chat=chat, number=number - 1).update(kept=kept)
    # Sides change from turn to turn, so that the annotator cannot follow one system.
    places = balanced_order(len(own.systems), number - 1, f"{study.seed}/{page.pk}")
    systems = [own.systems[place] for place in places]
    page.turns.create(chat=chat, number=number, message=text, systems=systems)


def _is_stuck(study: Study, turn: Turn) -> bool:
    if turn.shown_at is not None:
        return turn.is_due and not turn.replies
    # Its job was cancelled, or lost every worker. The turn may also just have been answered.
    working = study.jobs.filter(kind="chat", finished_at=None).exists()
    return not working and Turn.objects.filter(pk=turn.pk, shown_at=None).exists()


def _usual_worst(latencies: Sequence[float]) -> float:
    """Once there are a few, one freak does not hold everyone up."""
    return sorted([0.0, *latencies])[-2 if len(latencies) >= 5 else -1]
