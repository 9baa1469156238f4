"""Answers that choose between two."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from random import Random

from django.utils.translation import gettext as _

from annotation.models import Study, System
from annotation.protocols.answers import Allowed, reply_key
from annotation.protocols.base import PracticePage, Protocol, Row
from annotation.protocols.material import Judged, Material, Shown, alternating
from corpora.briefing import Practice

SIDES = ("left", "right")
TIE = "tie"


class Comparing(Protocol):
    pairwise = True

    def groups(self, texts: Mapping[int, str | None]) -> list[tuple[int, ...]]:
        pairs = combinations(sorted(texts), 2)
        return [(a, b) for a, b in pairs if texts[a] is None or texts[a] != texts[b]]

    def allowed(self, study: Study) -> Allowed:
        choices = ("left", TIE, "right") if study.briefing.ties else SIDES
        return {criterion.key: choices for criterion in study.criteria}

    def instruction(self, end: int) -> str:
        cause = _("This is an attention check. In this row, choose %d for every question.")
        return cause % (2 if end else 1)

    def practice_pages(self, entries: Sequence[Practice]) -> list[PracticePage]:
        pairs: dict[tuple[tuple[str, ...], frozenset[str]], list[Practice]] = {}
        for entry in entries:
            texts = frozenset((entry.reply, entry.worse or ""))
            pairs.setdefault((entry.context, texts), []).append(entry)
        pages = []
        for (context, texts), known in pairs.items():
            sides = Random(repr(sorted(texts))).sample(sorted(texts), 2)
            material = Material(alternating(context), [Shown((), text) for text in sides])
            expected = [(entry, [SIDES[sides.index(entry.reply)]]) for entry in known]
            pages.append(PracticePage(material, {reply_key(1): list(expected)}))
        return pages

    def columns(self, criteria: Sequence[str]) -> list[str]:
        return [
            *("item", "annotator", *SIDES, *criteria, "dialogue", "page", "seconds", "status"),
            *("left_role", "right_role", "common", "revision", "left_text", "right_text"),
            *("identical", "comment"),
        ]

    def rows(
        self, judged: Judged, position: int, answers: Row, systems: Mapping[int, System]
    ) -> Iterator[Row]:
        row = {**answers, "identical": not judged.key}
        for side, shown in zip(SIDES, judged.shown, strict=True):
            system = systems[shown.systems[0]]
            row |= {side: system.name, f"{side}_role": system.role, f"{side}_text": shown.text}
        yield row if judged.key else row | {"annotator": None}
