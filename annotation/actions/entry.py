"""What comes before rating: consent, guidelines, background questions and practice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from django.db import transaction
from django.utils import timezone

from annotation.actions.locking import lock
from annotation.models import Annotator, Page, Study
from annotation.protocols import protocol_of
from annotation.protocols.answers import check_answers
from annotation.protocols.base import PracticePage
from corpora.briefing import Practice

TRIES = 2  # Prolific's rule for a comprehension check.

Step = Literal["consent", "guidelines", "questions"]


@dataclass(frozen=True)
class Exercise:
    """One page of practice, on one try."""

    attempt: int  # from 1
    number: int  # from 1
    page: PracticePage


Marks = dict[str, list[tuple[Practice, Sequence[Any], bool]]]  # by key: accepted, and whether given


def practice_pages(study: Study) -> list[PracticePage]:
    return protocol_of(study).practice_pages(study.briefing.practice)


def pending_step(annotator: Annotator) -> Step | None:
    briefing = annotator.study.briefing
    if briefing.consent and not annotator.consented_at:
        return "consent"
    if annotator.pages_opened:
        return None
    if briefing.questions and annotator.background is None:
        # With no questions, the rating page opens on the guidelines.
        return "questions" if annotator.briefed else "guidelines"
    return None


def finish_step(annotator: Annotator, step: Step, background: Mapping[str, str]) -> None:
    changes: dict[Step, dict[str, object]] = {
        "consent": {"consent": annotator.study.briefing.consent, "consented_at": timezone.now()},
        "guidelines": {"briefed": True},
        "questions": {"background": dict(background)},
    }
    Annotator.objects.filter(pk=annotator.pk).update(**changes[step])


def pending_exercise(annotator: Annotator) -> Exercise | None:
    if annotator.pages_opened or annotator.passed is not None:
        return None
    if not (pages := practice_pages(annotator.study)):
        return None
    tries = annotator.practice or [[]]
    return Exercise(len(tries), len(tries[-1]) + 1, pages[len(tries[-1])])


def mark(study: Study, number: int, answers: object) -> Marks:
    if not 1 <= number <= len(pages := practice_pages(study)):
        raise Page.DoesNotExist
    expected, allowed = pages[number - 1].expected, protocol_of(study).allowed(study)
    given = check_answers(study, list(expected), allowed, answers, whole=True)
    return {
        key: [
            (entry, accepted, given[key][entry.criterion] in accepted) for entry, accepted in known
        ]
        for key, known in expected.items()
    }


@transaction.atomic
def practise(annotator: Annotator, attempt: int, number: int, answers: object) -> Marks:
    """Only the first answers to a page count, so a request may be repeated."""
    study = lock(annotator.study_id)
    annotator.refresh_from_db()
    annotator.study = study
    due = None if pending_step(annotator) else pending_exercise(annotator)
    is_due = due is not None and (attempt, number) == (due.attempt, due.number)
    is_past = any(number <= len(done) for done in annotator.practice[attempt - 1 : attempt])
    if not is_due and not is_past:
        raise Page.DoesNotExist  # Its feedback would give the answers away.
    marks = mark(study, number, answers)
    if is_due:
        met = [right for entries in marks.values() for *_, right in entries]
        annotator.practice = annotator.practice or [[]]
        annotator.practice[-1].append([sum(met), len(met)])
        if number == len(practice_pages(study)):
            _end_try(study, annotator)
        annotator.save(update_fields=["practice", "passed"])
    return marks


def _end_try(study: Study, annotator: Annotator) -> None:
    right, checked = map(sum, zip(*annotator.practice[-1], strict=True))
    if right / checked >= (study.briefing.pass_mark or 0):
        annotator.passed = True
    elif len(annotator.practice) >= TRIES:
        annotator.passed = False
    else:
        annotator.practice.append([])
