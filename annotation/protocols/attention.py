"""Attention checks: an extra row that says, in so many words, how to answer it.

Prolific accepts no other kind as a ground for withholding pay.
"""

from random import Random
from typing import Any

from annotation.models import Annotator, Study

CHECK_KEY = "r0"
FAILURES_THAT_COUNT = 2


def draw_check(study: Study, annotator: Annotator, replies: int) -> dict[str, Any] | None:
    """For the page being opened. One page in each run of `attention_every` has a check.

    Its `end` is the index of the answer that it asks for: 0 or −1.
    """
    if not (every := study.briefing.attention_every):
        return None
    run, place = divmod(annotator.pages_taken - 1, every)
    rng = Random(f"{study.seed}/{annotator.pseudonym}/{run}")
    if place != rng.randrange(every):
        return None
    # The ends alternate, so that holding down one key cannot pass two checks in a row.
    return {"place": rng.randint(0, replies), "end": -((run + annotator.pk) % 2)}
