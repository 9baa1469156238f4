"""Answers that choose between two."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from random import Random

from django.utils.translation import gettext as _

from annotation.models import Study
from annotation.protocols.answers import Allowed, reply_key
from annotation.protocols.base import PracticePage, Protocol, Row, Systems, at_step
from annotation.protocols.material import Judged, Material, Shown, plain
from corpora.briefing import Practice
from corpora.fields import context_of
from corpora.rubric import SIDES

TIE = "tie"


class Comparing(Protocol):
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
            material = Material(plain(context_of([*context])), [Shown((), text) for text in sides])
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
        self, judged: Sequence[Judged], answers: Mapping[str, Row], shared: Row, systems: Systems
    ) -> Iterator[Row]:
        for key, pair, step in judged:
            row = shared | answers[key] | (at_step(shared, step) if step else {})
            row["identical"], row["annotator"] = not key, row["annotator"] if key else None
            for side, shown in zip(SIDES, pair, strict=True):
                row[side], row[f"{side}_role"] = systems[shown.systems[0]]
                row[f"{side}_text"] = shown.text
            yield row
