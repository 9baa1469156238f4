"""Answers that are points on a scale."""

from collections.abc import Iterator, Mapping, Sequence

from django.utils.translation import gettext as _

from annotation.models import Study, System
from annotation.protocols.answers import TAGS, Allowed, reply_key
from annotation.protocols.base import PracticePage, Protocol, Row
from annotation.protocols.material import Judged, Material, Shown, alternating
from corpora.briefing import TAG_SEPARATOR, Practice


class Rating(Protocol):
    pairwise = False

    def allowed(self, study: Study) -> Allowed:
        return {criterion.key: criterion.points for criterion in study.criteria}

    def instruction(self, end: int) -> str:
        if end:
            return _("This is an attention check. Give this row the highest rating on every scale.")
        return _("This is an attention check. Give this row the lowest rating on every scale.")

    def practice_pages(self, entries: Sequence[Practice]) -> list[PracticePage]:
        pages: dict[object, dict[str, list[Practice]]] = {}
        for entry in entries:
            page = pages.setdefault((entry.context, self.whole_dialogue and entry.reply), {})
            page.setdefault(entry.reply, []).append(entry)
        return [
            PracticePage(
                Material(
                    alternating(next(iter(page.values()))[0].context), [Shown((), t) for t in page]
                ),
                {
                    reply_key(position): [(e, range(e.low or 0, (e.high or 0) + 1)) for e in known]
                    for position, known in enumerate(page.values(), 1)
                },
            )
            for page in pages.values()
        ]

    def columns(self, criteria: Sequence[str]) -> list[str]:
        return [
            *("item", "system", "annotator", *criteria, "dialogue", "page", "reply", "position"),
            *("seconds", "status", "role", "common", "revision", "text", "comment"),
        ]

    def rows(
        self, judged: Judged, position: int, answers: Row, systems: Mapping[int, System]
    ) -> Iterator[Row]:
        (shown,) = judged.shown
        tags = f"{TAG_SEPARATOR} ".join(answers.get(TAGS, ()))
        for system in map(systems.__getitem__, shown.systems):
            yield {
                **answers,
                TAGS: tags,
                "system": system.name,
                "role": system.role,
                "reply": shown.reply,
                "position": None if judged.step else position,
                "text": shown.text,
            }
