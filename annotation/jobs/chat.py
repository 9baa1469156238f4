"""Answers every message that waits in a study's chats. Models stay loaded between jobs."""

import logging
import time
from dataclasses import replace
from typing import Any

from django.utils import timezone

from annotation.actions.chats import save_replies
from annotation.jobs.writing import writer_for
from annotation.models import Job, Study, System, Turn
from annotation.queries.pages import material_of
from corpora.errors import InputError
from corpora.items import Item, Message
from corpora.progress import Progress
from corpora.text import normalise
from generation.replies import Writer
from generation.settings import Hardware, SystemSpec

_WRITERS_KEPT = 8
_PROBE = Item("probe", (Message("user", "Hello. What can you help me with?"),))

logger = logging.getLogger(__name__)
_writers: dict[SystemSpec, Writer] = {}  # the most recently used last


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    study = Study.objects.get(jobs=job)
    waiting = Turn.objects.filter(page__annotator__study=study, shown_at=None)
    if not (turns := list(waiting.select_related("page__item"))):
        return {}  # An earlier job took them along.
    systems, items = list(study.systems.all()), {turn: _item(study, turn) for turn in turns}
    failures: list[str] = []
    # Loading and timing are done for all systems, so the wait for them gives none away.
    latencies = {}
    for system in systems:
        if SystemSpec(**system.spec or {}) not in _writers or not system.latencies:
            latencies[system] = _write(system, [_PROBE], len(systems), [])[1]
    started, texts = timezone.now(), {}
    for system in systems:
        if asked := [items[turn] for turn in turns if system.pk in turn.systems]:
            texts[system.pk], latencies[system] = _write(system, asked, len(systems), failures)
    replies = {turn: [texts[pk].get(items[turn].id) for pk in turn.systems] for turn in turns}
    whole = {
        turn: [] if None in found else list(map(str, found)) for turn, found in replies.items()
    }
    save_replies(study, whole, {s: t for s, t in latencies.items() if t is not None}, started)
    if failures:
        raise InputError(failures[0])
    return {}


def _write(
    system: System, items: list[Item], needed: int, failures: list[str]
) -> tuple[dict[str, str], float | None]:
    """Replies by item, and the seconds that they took. A failure affects only its own chats."""
    spec = SystemSpec(**system.spec or {})
    try:
        _writers[spec] = writer = _writers.pop(spec, None) or writer_for(spec, Hardware())[0]
        for stale in list(_writers)[: -max(_WRITERS_KEPT, needed)]:
            del _writers[stale]
        start = time.monotonic()
        written = list(writer.write(items, spec, f"{spec.seed}/{system.name}"))
    except Exception as error:
        if not isinstance(error, InputError):
            logger.exception("the system %s failed", system.name)
        failures.append(f"{system.name}: {error}")
        return {}, None
    failures += [f"{system.name}: {reply.failure}" for reply in written if reply.text is None]
    texts = {r.item: r.text.replace("\0", "") for r in written if r.text is not None}
    return texts, time.monotonic() - start if len(texts) == len(items) else None


def _item(study: Study, turn: Turn) -> Item:
    material = material_of(study, turn.page)
    said = [*(Message(**m) for m in material.context), *material.chats[turn.chat].messages()]  # type: ignore[arg-type]
    # A system gets what the annotator tells it, and not the goal or anything drawn from it.
    known = turn.page.item.grounding
    return Item(
        id=f"{turn.page_id}/{turn.chat}/{turn.number}",
        context=tuple(replace(m, delexicalised=normalise(m.content)) for m in said),
        grounding={"fact": known["fact"]} if "fact" in known else {},
    )
