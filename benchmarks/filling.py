"""Fills a study with simulated ratings, much faster than annotators' requests could.

python -m benchmarks.filling STUDY PAGES
"""

import os
import sys
from random import Random

import django

_ANNOTATORS = 100
_COLUMNS = (
    *("annotator_id", "item_id", "slot_id", "number", "systems", "order", "status", "answers"),
    *("comment", "flagged", "revision", "seconds", "opened_at", "submitted_at"),
)


def fill(name: str, count: int) -> None:
    from django.db import transaction
    from django.utils import timezone

    from annotation.actions.annotators import invite
    from annotation.actions.locking import mark_changed
    from annotation.models import Annotator, Slot, Study
    from annotation.protocols.answers import reply_key
    from annotation.queries.pages import PAGES, order_for

    Study.objects.filter(name=name).update(simulated=True)
    study, rng = Study.objects.get(name=name), Random(0)
    people, now = invite(study, _ANNOTATORS), str(timezone.now().replace(tzinfo=None))
    scales = {criterion.key: criterion.points for criterion in study.criteria}
    ratings = [{key: rng.choice(points) for key, points in scales.items()} for _ in range(999)]
    slots = study.slots.filter(filled=False).order_by("rank")[:count]

    def row(index: int, slot: int, item: int, line: int) -> tuple[object, ...]:
        person, order = people[index % len(people)], order_for(study, item, "", line)
        person.pages_opened += 1
        answers = {reply_key(n + 1): rng.choice(ratings) for n in range(len(order))}
        page = (person.pk, item, slot, person.pages_opened, "", order, "counted", answers)
        return (*page, "", False, 1, round(rng.uniform(20, 90), 1), now, now)

    with transaction.atomic():
        chosen = list(slots.values_list("pk", "item", "row"))
        PAGES.insert_all(_COLUMNS, (row(index, *slot) for index, slot in enumerate(chosen)))
        Slot.objects.filter(study=study, page__status="counted").update(filled=True)
        Annotator.objects.bulk_update(people, ["pages_opened"])
        mark_changed(study)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "rejoinder.settings"
    django.setup()
    fill(sys.argv[1], int(sys.argv[2]))
