"""How people come into a study, and how they and their ratings leave it."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from annotation.actions import slots
from annotation.actions.locking import check_hosted, lock, mark_changed
from annotation.actions.reports import purge_report
from annotation.models import Annotator, Page, Study
from annotation.models.pages import new_token

MAX_INVITES = 10_000


@transaction.atomic
def invite(study: Study, count: int) -> list[Annotator]:
    return _make(lock(study.pk), count)


@transaction.atomic
def set_open_link(study: Study, places: int) -> Study:
    """Keeps the link if there is one. With no places it stops working, for good."""
    check_hosted(study)
    study = lock(study.pk)
    study.token, study.places = (study.token or new_token()) if places else None, places
    study.save(update_fields=["token", "places"])
    return study


@transaction.atomic
def join(study: Study, prolific_id: str = "") -> Annotator | None:
    """None when every place is taken. A Prolific participant gets the same annotator again."""
    study = lock(study.pk)
    if prolific_id and (known := study.annotators.filter(prolific_id=prolific_id).first()):
        return known
    joined = study.annotators.filter(joined=True)
    if prolific_id:  # Prolific sends someone else for each person whom we asked to return.
        joined = joined.filter(withdrawn_at=None).exclude(passed=False)
    if joined.count() >= study.places:
        return None
    return _make(study, 1, joined=True, prolific_id=prolific_id)[0]


def revoke(annotator: Annotator) -> None:
    """Stop the link from working. What was rated through it still counts."""
    Annotator.objects.filter(pk=annotator.pk, revoked_at=None).update(revoked_at=timezone.now())


def exclude(annotator: Annotator) -> None:
    """Keep the annotator's ratings out of the analysis, and offer their slots to others."""
    _mark(annotator, "excluded_at", annotator.excluded_at or timezone.now())


def reinstate(annotator: Annotator) -> None:
    _mark(annotator, "excluded_at", None)


@transaction.atomic
def withdraw(annotator: Annotator) -> None:
    """The annotator's own exclusion, which also keeps their ratings out of every export."""
    _mark(annotator, "withdrawn_at", annotator.withdrawn_at or timezone.now())
    if annotator.pages_opened:
        purge_report(annotator.study)


def rejoin(annotator: Annotator) -> None:
    _mark(annotator, "withdrawn_at", None)


@transaction.atomic
def erase(annotator: Annotator) -> None:
    """Delete the person and all that they gave."""
    study = lock(annotator.study_id)
    slots.release(study, annotator.pages.all())
    annotator.pages.all().delete()
    annotator.delete()
    purge_report(study)


def _make(study: Study, count: int, **columns: str | bool) -> list[Annotator]:
    check_hosted(study)
    first = study.annotators_made + 1
    study.annotators_made += count
    study.save(update_fields=["annotators_made"])
    prefix = "simulated" if study.simulated else "annotator"
    return Annotator.objects.bulk_create(
        Annotator(study=study, pseudonym=f"{prefix}-{number:02}", **columns)
        for number in range(first, first + count)
    )


@transaction.atomic
def _mark(annotator: Annotator, column: str, when: datetime | None) -> None:
    study = lock(annotator.study_id)
    Annotator.objects.filter(pk=annotator.pk).update(**{column: when})
    annotator.refresh_from_db()
    if annotator.left_out:
        slots.release(study, annotator.pages.all())
    else:
        for page in annotator.pages.filter(status=Page.Status.EXCLUDED).select_related("item"):
            slots.seat(study, page)
    mark_changed(study)
