"""Attention checks: an extra reply that says, in so many words, how to rate it.

Prolific accepts no other kind as a ground for withholding pay.
"""

from random import Random
from typing import Any

from django.utils.translation import gettext as _

from annotation.models import Annotator, Study

FAILURES_THAT_COUNT = 2


def draw_check(study: Study, annotator: Annotator, replies: int) -> dict[str, Any] | None:
    """For the page being opened. One page in each run of `attention_every` has a check."""
    if not (every := study.briefing.attention_every):
        return None
    run, place = divmod(annotator.pages_taken - 1, every)
    rng = Random(f"{study.seed}/{annotator.pseudonym}/{run}")
    if place != rng.randrange(every):
        return None
    # The ends alternate, so that holding down one key cannot pass two checks in a row.
    return {"place": rng.randint(0, replies), "end": "low" if (run + annotator.pk) % 2 else "high"}


def instruction(check: dict[str, Any]) -> str:
    if check["end"] == "low":
        return _("This is an attention check. Give this reply the lowest rating on every scale.")
    return _("This is an attention check. Give this reply the highest rating on every scale.")


def is_followed(study: Study, check: dict[str, Any], ratings: dict[str, Any]) -> bool:
    return all(ratings[c.key] == getattr(c, check["end"]) for c in study.criteria)
