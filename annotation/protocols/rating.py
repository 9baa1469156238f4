"""Answers that are points on a scale."""

from collections.abc import Iterator, Mapping, Sequence

from django.utils.translation import gettext as _

from annotation.models import Study
from annotation.protocols.answers import TAGS, Allowed, reply_key
from annotation.protocols.base import PracticePage, Protocol, Row, Systems, at_step
from annotation.protocols.material import Judged, Material, Shown, plain
from corpora.briefing import TAG_SEPARATOR, Practice
from corpora.fields import context_of


class Rating(Protocol):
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
                    plain(context_of([*next(iter(page.values()))[0].context])),
                    [Shown((), t) for t in page],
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
        self, judged: Sequence[Judged], answers: Mapping[str, Row], shared: Row, systems: Systems
    ) -> Iterator[Row]:
        for position, (key, ((writers, text, reply),), step) in enumerate(judged, 1):
            for system in writers:
                row = shared | answers[key]
                row["system"], row["role"] = systems[system]
                row["reply"], row["text"] = reply, text
                if step:
                    row |= at_step(row, step)
                else:
                    row["position"] = position
                if TAGS in row:
                    row[TAGS] = f"{TAG_SEPARATOR} ".join(row[TAGS] or ())
                yield row
